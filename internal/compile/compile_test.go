package compile_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/testing/spy"
)

type tensor = *weft.Tensor

const width = 32

// spied is a function of a matrix with any number of rows, compiled for a spy.
type spied struct {
	t         *testing.T
	fn        func(tensor) tensor
	program   *spy.Program
	tolerance float64
}

func spyOn(t *testing.T, fn func(tensor) tensor) spied {
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float32, "rows", width)},
		func(in weft.Values) weft.Values {
			return weft.Values{"y": fn(in["x"])}
		})
	if err != nil {
		t.Fatal(err)
	}
	return spied{t, fn, spy.On(g), 1e-5}
}

func matrix(seed, rows, cols int) tensor { return weft.RandomNormal(seed, weft.Float32, rows, cols) }

// record requires the eager result for an input, and returns what the run asked of the device.
func (s spied) record(x tensor) spy.Record {
	s.t.Helper()
	got := spy.OutcomeOf(s.program.Run(s.t.Context(), weft.Values{"x": x}, false))
	if got.Err != nil {
		s.t.Fatal(got.Err)
	}
	record := s.program.Take()
	defer s.program.Take() // The comparison runs on the result's device too.
	y, want := got.Values["y"], s.fn(x)
	near, err := weft.Item[bool](y.IsClose(want, s.tolerance, s.tolerance).All())
	if !near || !slices.Equal(y.Shape(), want.Shape()) {
		s.t.Fatalf("compiled gives %v, and eager %v (%v)", y, want, err)
	}
	return record
}

// run is record for the tasks that were prepared.
func (s spied) run(x tensor) []*device.Task {
	s.t.Helper()
	return s.record(x).Prepared
}

func kinds(tasks []*device.Task) (kinds []device.Kind) {
	for _, t := range tasks {
		kinds = append(kinds, t.Kind)
	}
	return kinds
}

func TestFusionLeavesOneTask(t *testing.T) {
	w, bias := matrix(1, width, 24), matrix(2, 1, 24)
	for name, c := range map[string]struct {
		kind device.Kind
		fn   func(tensor) tensor
	}{
		"a chain of elementwise ops": {device.Map, func(x tensor) tensor {
			return x.Mul(2).Add(x.Abs()).Tanh().Maximum(0.1)
		}},
		"views and casts": {device.Map, func(x tensor) tensor {
			return x.Exp().Transpose().Flip(0).Cast(weft.Float64).Add(1)
		}},
		"a product and its epilogue": {device.MatMul, func(x tensor) tensor { return x.MatMul(w).Add(bias).Relu() }},
		"a reduction and its terms": {device.Reduce, func(x tensor) tensor {
			return x.Sub(1).Square().Sum(weft.Axes(0))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := kinds(spyOn(t, c.fn).run(matrix(3, 50, width))); !slices.Equal(got, []device.Kind{c.kind}) {
				t.Errorf("the tasks are of kinds %v, want one of kind %v", got, c.kind)
			}
		})
	}
}

func TestCommonSubexpressionsAreComputedOnce(t *testing.T) {
	tasks := spyOn(t, func(x tensor) tensor {
		root := func() tensor { return x.MatMul(x.Transpose()).Abs().Sqrt() }
		return root().Add(root())
	}).run(matrix(1, 50, width))
	products, roots := 0, 0
	for _, task := range tasks {
		if task.Kind == device.MatMul {
			products++
		}
		for i := 0; task.Program != nil && i < len(task.Program.Code); i++ {
			if task.Program.Code[i].Op == kernel.Sqrt {
				roots++
			}
		}
	}
	if products != 1 || roots != 1 {
		t.Errorf("the plan has %d products and %d square roots, want one of each", products, roots)
	}
}

func TestWeightsArePackedOnceForAllShapes(t *testing.T) {
	// Those of float16 are first folded to float32.
	for _, element := range []weft.DType{weft.Float32, weft.Float16} {
		w, packs := matrix(1, 40, width).Cast(element), 0
		s := spyOn(t, func(x tensor) tensor { return x.MatMul(w.Mul(2).Transpose()) })
		for _, rows := range []int{1, 20, 21, 2, 64, 300} {
			packs += s.record(matrix(2, rows, width)).Packs
			if packs != 1 {
				t.Fatalf("after a run on %d rows, weights of %v have been packed %d times", rows, element, packs)
			}
		}
	}
}

func TestOnlyRecentPlansAreKept(t *testing.T) {
	const shapes = 10000
	// No curve fits a square root, so each length has a plan of its own.
	s := spyOn(t, func(x tensor) tensor { return x.Slice(weft.At(0)).Div(x.Dim(0).Cast(weft.Float32).Sqrt()) })
	planned := func(rows int) bool { return len(s.run(weft.Ones(weft.Float32).BroadcastTo(rows, width))) > 0 }
	for rows := 1; rows <= shapes; rows++ {
		planned(rows)
	}
	if planned(shapes) {
		t.Error("the latest shape was planned again")
	}
	if !planned(1) {
		t.Errorf("the oldest of %d plans is still kept", shapes)
	}
}

func TestAShapeFromDataReplansOnlyWhatFollows(t *testing.T) {
	s := spyOn(t, func(x tensor) tensor { return x.Sum(weft.Axes(1)).Greater(0).NonZero()[0].Mul(2).Add(1) })
	run := func(positive ...float32) []device.Kind {
		return kinds(s.run(weft.FromSlice(positive, len(positive), 1).Mul(weft.Ones(weft.Float32, width))))
	}
	if got := run(1, 0, 1); !slices.Contains(got, device.Reduce) || got[len(got)-1] != device.Map {
		t.Errorf("the first run prepared tasks of kinds %v, want both segments", got)
	}
	if got := run(0, 1, 1); len(got) > 0 {
		t.Errorf("as many results as before prepared tasks of kinds %v", got)
	}
	if got := run(1, 1, 1); !slices.Equal(got, []device.Kind{device.Map}) {
		t.Errorf("more results prepared tasks of kinds %v, want the last segment's alone", got)
	}
}
