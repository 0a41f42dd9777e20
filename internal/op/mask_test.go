package op_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// A mask is read in words of 64 cells, and shared among threads in parts of 8192.
func TestEverySetCellOfAMaskIsListedInOrder(t *testing.T) {
	r, devices := rand.New(rand.NewPCG(5, 6)), hosts(t)
	for _, dims := range [][]int{
		{0, 3}, {7, 9}, {8, 8}, {5, 13}, {3, 43}, {8191, 1}, {64, 128}, {3, 2731}, {127, 129}, {13, 8197},
	} {
		for _, density := range []float64{0, 0.0002, 0.5, 1} {
			mask := make([]bool, dims[0]*dims[1])
			var flat, rows, columns, pairs []float64
			for i := range mask {
				mask[i] = r.Float64() < density || density > 0 && i == len(mask)-1
				if mask[i] {
					row, column := float64(i/dims[1]), float64(i%dims[1])
					flat, pairs = append(flat, float64(i)), append(pairs, row, column)
					rows, columns = append(rows, row), append(columns, column)
				}
			}
			for _, d := range devices {
				x := graph.FromArray(array.Wrap(mask, dims)).To(d)
				got := slices.Concat(op.FlatNonZero.All(x), op.NonZero.All(x), op.ArgWhere.All(x))
				for i, want := range [][]float64{flat, rows, columns, pairs} {
					if a, _ := got[i].Data(); !a.IsDense() || !slices.Equal(numbers(t, got[i]), want) {
						t.Errorf("%v at density %v: result %d is wrong, or not dense", dims, density, i)
					}
				}
			}
		}
	}
}
