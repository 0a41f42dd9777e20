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
	define("MatMul", 1, "N, N -> N", plain(func(c *call) *value { return op.MatMul.Of(c.in[0], c.in[1]) }))
	define("Gemm", 1, "N, N, N? -> N", func(n *Node) kernel {
		n.ignore("broadcast") // Before opset 7 it permits what is now always allowed.
		alpha, beta := n.float("alpha", 1), n.float("beta", 1)
		transposed := [2]bool{n.flag("transA", false), n.flag("transB", false)}
		return func(c *call) *value {
			var factors [2]*value
			for i := range factors {
				ranked(c.in[i], "a factor", 2, 2)
				factors[i] = widened(c.in[i])
				if transposed[i] {
					factors[i] = op.Transpose.Of(factors[i])
				}
			}
			y := checked(scaled(op.MatMul.Of(factors[0], factors[1]), alpha))
			if c.in[2] == nil || beta == 0 {
				return y
			}
			check(shape.CheckStretch(c.in[2].Shape(), y.Shape()))
			return op.Add.Of(y, scaled(widened(c.in[2]), beta))
		}
	})
	define("Einsum", 12, "N... -> N", func(n *Node) kernel {
		n.need("equation")
		equation := n.text("equation", "")
		return func(c *call) *value { return op.Einsum.Of(equation, c.in) }
	})
	define("Det", 11, "F -> F", plain(func(c *call) *value {
		dims := ranked(c.in[0], "the input", 2, shape.MaxRank)
		batch, size := dims[:len(dims)-2], dims[len(dims)-1]
		require(dims[len(batch)] == size, fault.Shape, "the matrices of %v are not square", dims)
		return routine(dtype.Float64, batch, func(x device.Executor, out array.Array, in []array.Array) error {
			matrices, results := array.Elements[float64](in[0]), array.Elements[float64](out)
			matrix, err := device.Scratch[float64](x, size*size)
			pace := device.NewPace(x.Context())
			for i := 0; i < len(results) && err == nil; i++ {
				copy(matrix, matrices[i*size*size:])
				results[i], err = determinant(pace, matrix, size)
			}
			return err
		}, op.As(c.in[0], dtype.Float64))
	}))
}

// determinant eliminates with partial pivoting, in place.
func determinant(pace *device.Pace, matrix []float64, size int) (float64, error) {
	rows, product := slices.Collect(slices.Chunk(matrix, max(size, 1))), 1.0
	for k := range rows {
		for i := k + 1; i < size; i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[k][k]) {
				rows[i], rows[k], product = rows[k], rows[i], -product
			}
		}
		if rows[k][k] == 0 {
			return 0, nil
		}
		product *= rows[k][k]
		if err := pace.Step((size - k) * (size - k)); err != nil {
			return 0, err
		}
		for _, row := range rows[k+1:] {
			factor := row[k] / rows[k][k]
			for j := k + 1; j < size; j++ {
				row[j] -= factor * rows[k][j]
			}
		}
	}
	return product, nil
}
