package op_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/op"
)

// Sums of float64 are compensated after every 16 terms, and not at all in shorter lines.
func TestRunningSumsCarryOnFromOneGroupOfTermsToTheNext(t *testing.T) {
	r, lengths := rand.New(rand.NewPCG(6, 7)), []int{2, 15, 16, 17, 32, 33}
	for _, rows := range lengths {
		for _, columns := range lengths {
			data, x := digits(r, rows, columns)
			down, along := slices.Clone(data), slices.Clone(data)
			for i := range data {
				if i >= columns {
					down[i] += down[i-columns]
				}
				if i%columns > 0 {
					along[i] += along[i-1]
				}
			}
			wantClose(t, "down the columns", op.CumSum.Of(x, 0), down)
			wantClose(t, "along the rows", op.CumSum.Of(x, 1), along)
		}
	}
}
