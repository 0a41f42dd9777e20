package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Det", 11, "F -> F", plain(func(c *call) *value { return eliminated(c.in[0], false) }))
	define(microsoft+"Inverse", 1, "F -> F", plain(func(c *call) *value { return eliminated(c.in[0], true) }))
}

// eliminated returns the determinant or the inverse of each matrix, in float64.
func eliminated(x *value, invert bool) *value {
	dims := ranked(x, "the input", 2, shape.MaxRank)
	batch, size := dims[:len(dims)-2], dims[len(dims)-1]
	require(dims[len(batch)] == size, fault.Shape, "the matrices of %v are not square", dims)
	width := either(invert, 2*size, size) // The identity goes beside a matrix, and becomes its inverse.
	result := either(invert, dims, batch)
	return routine(dtype.Float64, result, func(x device.Executor, out array.Array, in []array.Array) error {
		matrices, results := array.Elements[float64](in[0]), array.Elements[float64](out)
		room, err := device.Scratch[float64](x, size*width)
		pace := device.NewPace(x.Context())
		for i := 0; i < shape.Size(batch) && err == nil; i++ {
			clear(room)
			rows := slices.Collect(slices.Chunk(room, max(width, 1)))
			for j, row := range rows {
				if copy(row[:size], matrices[(i*size+j)*size:]); invert {
					row[size+j] = 1
				}
			}
			var determinant float64
			var singular bool
			determinant, singular, err = eliminate(pace, rows, invert)
			switch {
			case !invert:
				results[i] = determinant
			case singular:
				return fault.New(fault.Arithmetic, "matrix %d is singular", i)
			default:
				for j, row := range rows {
					for k, y := range row[size:] {
						results[(i*size+j)*size+k] = y / row[j]
					}
				}
			}
		}
		return err
	}, op.As(x, dtype.Float64))
}

// eliminate clears what is below the diagonal, and if asked what is above it, with partial pivoting.
// The cleared elements are left as they were.
func eliminate(pace *device.Pace, rows [][]float64, above bool) (determinant float64, singular bool, err error) {
	determinant = 1
	for k := range rows {
		for i := k + 1; i < len(rows); i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[k][k]) {
				rows[i], rows[k], determinant = rows[k], rows[i], -determinant
			}
		}
		pivot := rows[k]
		if pivot[k] == 0 {
			return 0, true, nil
		}
		determinant *= pivot[k]
		if err := pace.Step(len(rows) * (len(pivot) - k)); err != nil {
			return 0, false, err
		}
		for i, row := range rows {
			if i == k || i < k && !above {
				continue
			}
			factor := row[k] / pivot[k]
			for j := k + 1; j < len(row); j++ {
				row[j] -= factor * pivot[j]
			}
		}
	}
	return determinant, false, nil
}
