package compile_test

import (
	"errors"
	"testing"

	"github.com/weft/weft"
)

// recur returns the states of a recurrence over the rows of x.
func recur(seed int, x, start tensor) tensor {
	w := matrix(seed, width, width).Div(width)
	_, states := weft.Scan(func(h, row tensor) (tensor, tensor) {
		h = h.MatMul(w).Add(row).Tanh()
		return h, h
	}, start, x.Mul(float32(seed)).CumSum(1))
	return states
}

func TestScansRunSideBySideOnlyIfTheyAreIndependent(t *testing.T) {
	zero := weft.Zeros(weft.Float32, width)
	for name, c := range map[string]struct {
		serial bool
		fn     func(x tensor) tensor
	}{
		"alone":      {false, func(x tensor) tensor { return recur(1, x, zero) }},
		"stacked":    {false, func(x tensor) tensor { return recur(2, recur(1, x, zero).Div(8), zero) }},
		"handing on": {false, func(x tensor) tensor { return recur(2, x, recur(1, x, zero).Mean(weft.Axes(0))) }},
		"both ways":  {true, func(x tensor) tensor { return recur(1, x, zero).Add(recur(2, x.Flip(0), zero)) }},
		"three": {true, func(x tensor) tensor {
			a, b, c := recur(1, x, zero), recur(2, x, zero), recur(3, x, zero)
			return a.Mul(b).Add(c)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := spyOn(t, c.fn)
			s.tolerance = 1e-4
			serial := false
			for _, rows := range []int{700, 1, 2, 3, 40, 41, 42, 300} {
				serial = s.record(matrix(rows, rows, width)).Chained > 0 || serial
			}
			if serial != c.serial {
				t.Errorf("bodies were prepared for one thread: %t", serial)
			}
		})
	}
}

func TestAFailureInEitherScanOfAPairIsReported(t *testing.T) {
	table := matrix(1, 10, width)
	sum := func(ids tensor) tensor {
		total, _ := weft.Scan(func(total, id tensor) (tensor, tensor) {
			return total.Add(table.Take(id, 0)), nil
		}, weft.Zeros(weft.Float32, width), ids)
		return total
	}
	both := weft.Compile(func(ids []tensor) tensor { return sum(ids[0]).Add(sum(ids[1])) })
	good, bad := weft.Zeros(weft.Int64, 5000), weft.Arange(0, 5000, 1)
	for _, ids := range [][]tensor{{good, bad}, {bad, good}} {
		if _, err := both.Run(t.Context(), ids); !errors.Is(err, weft.ErrIndex) {
			t.Errorf("an index out of range gives %v", err)
		}
	}
}
