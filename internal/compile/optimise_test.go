package compile_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/nn"
)

// temporaries returns the bytes that the first run on x allocates beside its output.
func (s spied) temporaries(x tensor) int {
	s.t.Helper()
	return s.record(x).Allocated - 4*s.fn(x).Size()
}

func TestArgMaxOfLongLinesIsTwoReductions(t *testing.T) {
	tasks := spyOn(t, func(x tensor) tensor { return x.Exp().ArgMax(weft.Axes(0)) }).run(matrix(1, 200, width))
	got := slices.DeleteFunc(kinds(tasks), func(k device.Kind) bool { return k == device.Map })
	if !slices.Equal(got, []device.Kind{device.Reduce, device.Reduce}) {
		t.Errorf("the tasks are of kinds %v", kinds(tasks))
	}
}

func TestWorkThatNoOutputNeedsIsDropped(t *testing.T) {
	// The graph needs the product for its shape, and a plan does not.
	s := spyOn(t, func(x tensor) tensor { return x.Add(x.MatMul(x.Transpose()).Sort(0, weft.Ascending).Dim(1)) })
	if got := kinds(s.run(matrix(1, 50, width))); !slices.Equal(got, []device.Kind{device.Map}) {
		t.Errorf("the tasks are of kinds %v, want the sum alone", got)
	}
}

func TestTemporariesShareMemoryOnceTheyAreDead(t *testing.T) {
	x := matrix(1, 100, width)
	s := spyOn(t, func(x tensor) tensor {
		for range 12 {
			x = x.Sort(1, weft.Ascending).Sort(0, weft.Descending)
		}
		return x
	})
	if bytes, one := s.temporaries(x), 4*x.Size(); bytes > 5*one {
		t.Errorf("24 sorts of %d bytes need %d", one, bytes)
	}
}

func TestElementwiseWorkOverwritesADeadOperand(t *testing.T) {
	x := matrix(1, 100, width)
	s := spyOn(t, func(x tensor) tensor { return x.CumSum(0).Sin().CumSum(0) })
	if bytes, one := s.temporaries(x), 4*x.Size(); bytes > one*3/2 {
		t.Errorf("two intermediates of %d bytes need %d", one, bytes)
	}
}

func TestAProductIsLaidOutForTheReshapeThatFollows(t *testing.T) {
	const heads = 4
	w := weft.RandomNormal(1, weft.Float32, heads, width, 8)
	s := spyOn(t, func(x tensor) tensor { return x.MatMul(w).Transpose(1, 0, 2).ReshapeTo(x.Dim(0), -1).CumSum(1) })
	s.tolerance = 1e-4
	tasks := s.run(matrix(2, 50, width))
	if !slices.Equal(kinds(tasks), []device.Kind{device.MatMul, device.Routine}) || tasks[0].Program != nil {
		t.Errorf("the tasks are of kinds %v, want no copy between the two, nor one as an epilogue", kinds(tasks))
	}
}

func TestChannelsStayInnermostBetweenConvolutions(t *testing.T) {
	w := weft.RandomNormal(1, weft.Float32, 8, 8, 1, 1).Div(3)
	tasks := spyOn(t, func(x tensor) tensor {
		y := nn.Conv(x.Reshape(1, 8, -1, width), w)
		return nn.Conv(y.Sub(y.Max()), w)
	}).run(matrix(2, 48, width))
	products := slices.DeleteFunc(tasks, func(t *device.Task) bool { return t.Kind != device.Conv })
	if len(products) != 2 || products[1].Operands[1].Strides[1] != 1 {
		t.Errorf("%d convolutions, of which the last reads %v",
			len(products), products[len(products)-1].Operands[1].Layout)
	}
}

func TestPositionsAndMasksAreNeverStored(t *testing.T) {
	const rows = 1000
	for name, fn := range map[string]func(tensor) tensor{
		"positions": func(x tensor) tensor {
			return weft.Arange(0, x.Dim(0).Mul(x.Dim(0)), 1).Remainder(7).Max().Add(x.Max())
		},
		"a mask with two users": func(x tensor) tensor {
			at, column := weft.Arange(0, x.Dim(0), 1), x.Slice(weft.All(), weft.At(0))
			mask := at.ExpandDims(1).Add(3).GreaterEqual(at).And(at.ExpandDims(1).Less(at.Add(9)))
			return weft.Where(mask, column, 0).Max().Add(weft.Where(mask, 0, column).Min())
		},
	} {
		s, before := spyOn(t, fn), spy.LiveBytes()
		record := s.record(matrix(1, rows, width))
		if live := spy.LiveBytes(s) - before; max(record.Allocated, record.Written, live) > rows*rows/4 {
			t.Errorf("%s: a run allocated %d bytes, wrote %d elements and left %d bytes",
				name, record.Allocated, record.Written, live)
		}
	}
}

func TestAProductOfOneRowReadsThePackedWeights(t *testing.T) {
	w := matrix(1, width, 40)
	tasks := spyOn(t, func(x tensor) tensor { return x.MatMul(w) }).run(matrix(2, 1, width))
	if len(tasks) != 1 || tasks[0].Weights == nil {
		t.Errorf("the tasks are %v, want one product with packed weights", tasks)
	}
}

func TestAGradientSharesAForwardPassThatUsesPositions(t *testing.T) {
	w := matrix(1, width, width)
	s := spyOn(t, func(x tensor) tensor {
		loss, grad := weft.Grad(func(x tensor) tensor { return x.Tril(0).MatMul(w).Square().Sum() }, x)
		return grad.Div(loss)
	})
	products := slices.DeleteFunc(kinds(s.run(matrix(2, 50, width))), func(k device.Kind) bool {
		return k != device.MatMul
	})
	if len(products) != 2 {
		t.Errorf("there are %d products, want one forward and one backward", len(products))
	}
}
