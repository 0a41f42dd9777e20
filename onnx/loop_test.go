package onnx_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

// planned returns the tasks of a model's first plan, and whether its run needs no other.
func planned(t *testing.T, m *pb.Model, in weft.Values) (tasks []*device.Task, whole bool) {
	t.Helper()
	program := spy.On(must(onnx.LoadBytes(m.Encode())))
	check(t, program.Warm(t.Context(), must(graph.Arrange(program.Graph(), in, bridge.Value))))
	tasks = program.Take().Prepared
	_, err := program.Run(t.Context(), in, false)
	check(t, err)
	return tasks, len(program.Take().Prepared) == 0
}

const units = 16

// layer is a model of one recurrent node, with an input x of 3 features.
func layer(ports, node string, gates int, attributes ...any) *pb.Model {
	weights := func(seed uint64, dims ...int) *weft.Tensor {
		_, values := noise(seed, dims...)
		return values.Mul(0.3)
	}
	constants := weft.Values{"w": weights(1, 1, gates*units, 3), "r": weights(2, 1, gates*units, units)}
	return modelOf(14, withConstants(graphOf(ports, nodeOf(node, attributes...)), constants))
}

func TestARecurrentLayerHasAFewTasksForAnyLength(t *testing.T) {
	for _, c := range []struct {
		model *pb.Model
		tasks int // With the projection, and a copy of each initial state.
	}{
		{layer("x -> h", "_ h = RNN x w r", 1), 3},
		{layer("x -> h", "_ h = GRU x w r", 3, "linear_before_reset", 1), 4},
		{layer("x -> h", "_ h = LSTM x w r", 4), 6},
		{layer("x -> h", "y h = LSTM x w r", 4), 6},
		{layer("x -> y", "y = LSTM x w r", 4, "direction", "reverse"), 7},
		{layer("x n -> y", "y = LSTM x w r _ n", 4), 13},
	} {
		node := c.model.Graph.Nodes[0]
		for _, steps := range []int{10, 3000} {
			_, x := noise(3, steps, 2, 3)
			in := weft.Values{"x": x}
			if slices.Contains(node.Inputs, "n") {
				in["n"] = weft.From([]int32{int32(steps), 4})
			}
			tasks, whole := planned(t, c.model, in)
			if len(tasks) > c.tasks || !whole {
				t.Errorf("%v = %s of %d steps has %d tasks, and whole is %v",
					node.Outputs, node.OpType, steps, len(tasks), whole)
			}
			for _, task := range tasks {
				recurs := task.Kind == device.MatMul && task.Operands[1].Size() == 2*units
				if recurs && task.Weights == nil {
					t.Errorf("the weights of %s are not packed", node.OpType)
				}
			}
		}
	}
}

func TestARecurrentLayerIsDifferentiatedAndSavedAsALoop(t *testing.T) {
	model := must(onnx.LoadBytes(layer("x n -> y", "y = LSTM x w r _ n", 4, "direction", "reverse").Encode()))
	loss := func(x *weft.Tensor) *weft.Tensor {
		return must(model.Call(t.Context(), weft.Values{"x": x, "n": weft.From([]int32{5, 3})}))["y"].Sin().Sum()
	}
	data, x := noise(3, 5, 2, 3)
	slopes := make([]float64, len(data))
	for i, at := range data {
		const step = 1e-6
		data[i] = at + step
		above := must(weft.Item[float64](loss(x)))
		data[i] = at - step
		slopes[i], data[i] = (above-must(weft.Item[float64](loss(x))))/(2*step), at
	}
	g := must(weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float64, 5, 2, 3)}, func(in weft.Values) weft.Values {
		value, grad := weft.Grad(loss, in["x"])
		return weft.Values{"value": value, "grad": grad}
	}))
	in, want := weft.Values{"x": x}, weft.Values{"value": loss(x), "grad": weft.FromSlice(slopes, 5, 2, 3)}
	graphGives(t, g, in, want)

	var file bytes.Buffer
	check(t, onnx.Write(&file, g))
	saved := must(pb.DecodeModel(file.Bytes()))
	if !slices.ContainsFunc(saved.Graph.Nodes, func(n *pb.Node) bool { return n.OpType == "Scan" }) {
		t.Error("the saved model has no Scan")
	}
	gives(t, saved, in, want)
}

// looping is a model of one Loop over x, with a count n and a condition yes.
func looping(ports, node string, trips int, body *pb.Graph) *pb.Model {
	constants := weft.Values{"yes": weft.From(true), "one": f32(1), "zero": i64(0)}
	if trips >= 0 {
		constants["n"] = weft.From(trips)
	}
	return modelOf(16, withConstants(graphOf(ports, nodeOf(node, "body", body)), constants))
}

func TestLoopsThatKeepTheirTypesArePartOfOnePlan(t *testing.T) {
	const trips = 1000
	adding := []*pb.Node{nodeOf("next = Add v one"), nodeOf("more = Less next top")}
	for name, c := range map[string]struct {
		model *pb.Model
		want  weft.Values
	}{
		"a known count": {
			looping("x top -> y all numbers", "y all numbers = Loop n yes x", trips,
				graphOf("i going v -> going next v i", adding...)),
			weft.Values{"y": f32(trips), "all": counting(trips, 1), "numbers": counting(trips).Cast(weft.Int64)},
		},
		"a condition": {
			looping("x top -> y", "y = Loop _ yes x", 0, graphOf("i going v -> more next", adding...)),
			weft.Values{"y": f32(700)},
		},
		"both": {
			looping("x top -> y", "y = Loop n yes x", 600, graphOf("i going v -> more next", adding...)),
			weft.Values{"y": f32(600)},
		},
		"an ignored condition": {
			looping("x top -> y", "y = Loop n _ x", trips, graphOf("i going v -> more next", adding...)),
			weft.Values{"y": f32(trips)},
		},
		"a count that is an input": {
			looping("x top n -> y", "y = Loop n _ x", -1, graphOf("i going v -> more next", adding...)),
			weft.Values{"y": f32(800)},
		},
		"a scan": {
			modelOf(16, withConstants(graphOf("x top -> y",
				nodeOf("y _ = Scan x items", "body", accumulating(), "num_scan_inputs", 1)),
				weft.Values{"items": weft.Ones(weft.Float32, trips, 1)})),
			weft.Values{"y": f32(trips)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := weft.Values{"x": f32(0), "top": f32(700)}
			if len(c.model.Graph.Inputs) > 2 {
				in["n"] = weft.From(800)
			}
			gives(t, c.model, in, c.want)
			if tasks, whole := planned(t, c.model, in); len(tasks) > 12 || !whole {
				t.Errorf("there are %d tasks, and whole is %v", len(tasks), whole)
			}
		})
	}
}

func TestLoopsMayChangeShapesFromTripToTrip(t *testing.T) {
	growing := graphOf("i going v -> going longer", nodeOf("longer = Concat v one", "axis", 0))
	// It sums the first i elements of x.
	prefixes := graphOf("i going -> going sum",
		nodeOf("end = Unsqueeze i zero"), nodeOf("part = Slice x zero end"),
		nodeOf("sum = ReduceSum part", "keepdims", 0))
	for _, trips := range []int{3, 300} {
		ones := weft.Ones(weft.Float32, trips+1)
		gives(t, looping("x -> y", "y = Loop n yes x", trips, growing),
			weft.Values{"x": f32(1)}, weft.Values{"y": ones})
		gives(t, looping("x -> y", "y = Loop n yes", trips, prefixes),
			weft.Values{"x": ones}, weft.Values{"y": counting(trips)})
	}
}

func TestALongLoopOverSizesIsNotPlannedTripByTrip(t *testing.T) {
	growing := graphOf("i going v -> going longer", nodeOf("longer = Concat v size", "axis", 0))
	g := graphOf("x -> y", nodeOf("size = Shape x"), nodeOf("n = Size x"), nodeOf("y = Loop n _ size", "body", growing))
	in := weft.Values{"x": counting(300)}
	gives(t, modelOf(16, g), in, weft.Values{"y": weft.Full(300, weft.Int64, 301)})
	if tasks, _ := planned(t, modelOf(16, g), in); len(tasks) > 2 {
		t.Errorf("the plan has %d tasks", len(tasks))
	}
}

func TestOnlySmallBranchesArePlannedBeforeTheyAreTaken(t *testing.T) {
	for size, wantWhole := range map[int]bool{4: true, 200: false} {
		// Where it is not taken, the first branch has an index that is out of range.
		then := graphOf("-> u", nodeOf("row = Gather table i"), nodeOf("u = Add row x"))
		g := graphOf("x i p -> y",
			nodeOf("y = If p", "then_branch", then, "else_branch", graphOf("-> v", nodeOf("v = Neg x"))))
		m, x := modelOf(16, withConstants(g, weft.Values{"table": counting(size, size)})), counting(size)
		gives(t, m, weft.Values{"x": x, "i": weft.From(0), "p": weft.From(true)}, weft.Values{"y": x.Mul(2)})
		in := weft.Values{"x": x, "i": weft.From(math.MaxInt32), "p": weft.From([]bool{false})}
		gives(t, m, in, weft.Values{"y": x.Neg()})
		if _, whole := planned(t, m, in); whole != wantWhole {
			t.Errorf("with a table of %d rows, whole is %v", size, whole)
		}
	}
}

func TestBranchesMayDifferInShape(t *testing.T) {
	doubling := graphOf("-> u", nodeOf("u = Concat x x", "axis", 0))
	m := modelOf(16, graphOf("x p -> y", nodeOf("y = If p", "then_branch", doubling, "else_branch", graphOf("-> x"))))
	gives(t, m, weft.Values{"x": f32(1), "p": weft.From(true)}, weft.Values{"y": f32(1, 1)})
	gives(t, m, weft.Values{"x": f32(1), "p": weft.From(false)}, weft.Values{"y": f32(1)})
}

func TestEachTripDrawsItsOwnRandomNumbers(t *testing.T) {
	body := graphOf("i going -> going drawn", nodeOf("drawn = RandomUniform", "shape", []int64{1}, "dtype", 11))
	for _, trips := range []int{5, 300} {
		g := must(onnx.LoadBytes(looping("x -> y", "y = Loop n yes", trips, body).Encode()))
		y := must(must(g.Compile(t.Context())).Run(t.Context(), weft.Values{"x": f32(0)}))["y"]
		drawn := slices.Sorted(slices.Values(must(weft.ToSlice[float64](y))))
		if distinct := len(slices.Compact(drawn)); distinct < trips-1 {
			t.Errorf("%d trips draw only %d numbers", trips, distinct)
		}
	}
}

func TestASeededNodeDrawsAnewOnEachTripAndAlikeOnEachRun(t *testing.T) {
	draw := nodeOf("drawn = RandomUniform", "shape", []int64{1}, "dtype", 11, "seed", 3.0)
	trip := func(n *pb.Node) *pb.Graph { return graphOf("i going -> going "+n.Outputs[0], n) }
	branch := nodeOf("picked = If yes", "then_branch", graphOf("-> drawn", draw), "else_branch", graphOf("-> x"))
	scan := nodeOf("y = Scan x", "body", graphOf("row -> drawn", draw), "num_scan_inputs", 1)
	inner := nodeOf("row = Loop n yes", "body", trip(draw))
	batched := nodeOf("y = Scan _ x", "body", graphOf("row -> drawn", draw), "num_scan_inputs", 1)
	for name, c := range map[string]struct {
		model *pb.Model
		draws int
	}{
		"unrolled": {looping("x -> y", "y = Loop n yes", 5, trip(draw)), 5},
		"long":     {looping("x -> y", "y = Loop n yes", 300, trip(draw)), 300},
		"branch":   {looping("x -> y", "y = Loop n yes", 5, trip(branch)), 5},
		"nested":   {looping("x -> y", "y = Loop n yes", 20, trip(inner)), 400},
		"scan":     {modelOf(16, graphOf("x -> y", scan)), 3},
		"batched":  {modelOf(8, graphOf("x -> y", batched)), 12},
	} {
		t.Run(name, func(t *testing.T) {
			g, in := must(onnx.LoadBytes(c.model.Encode())), weft.Values{"x": counting(3, 4)}
			y := must(g.Call(t.Context(), in))["y"]
			graphGives(t, g, in, weft.Values{"y": y})
			drawn := slices.Sorted(slices.Values(must(weft.ToSlice[float64](y))))
			if distinct := len(slices.Compact(drawn)); distinct != c.draws {
				t.Errorf("%d trips draw %d numbers", c.draws, distinct)
			}
		})
	}
}

func TestAScanOfNoStepsGivesEmptyOutputsOfTheBodysShape(t *testing.T) {
	scan := nodeOf("y sums = Scan start x", "body", accumulating(), "num_scan_inputs", 1,
		"scan_output_axes", []int64{1})
	gives(t, modelOf(11, graphOf("start x -> y sums", scan)),
		weft.Values{"start": f32(1, 2), "x": counting(0, 2)}, weft.Values{"y": f32(1, 2), "sums": counting(2, 0)})
}

func TestALoopOfNoTripsGivesItsStart(t *testing.T) {
	body := graphOf("i going v -> going next", nodeOf("next = Add v one"))
	for _, in := range []weft.Values{
		{"n": weft.From(0), "go": weft.From(true)}, {"n": i64(5), "go": weft.From([]bool{false})},
	} {
		in["x"] = f32(3)
		gives(t, looping("x n go -> y", "y = Loop n go x", -1, body), in, weft.Values{"y": f32(3)})
	}
}

func TestLoopsNestAndAreDifferentiated(t *testing.T) {
	inner := nodeOf("next = Loop n _ v", "body", graphOf("j on u -> on w", nodeOf("w = Mul u x")))
	outer := looping("x -> y", "y = Loop n yes one", 3, graphOf("i going v -> going next", inner))
	g := must(onnx.LoadBytes(outer.Encode()))
	both := must(weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float32, 1)}, func(in weft.Values) weft.Values {
		power := func(x *weft.Tensor) *weft.Tensor { return must(g.Call(t.Context(), weft.Values{"x": x}))["y"] }
		y, slope := weft.Grad(power, in["x"])
		return weft.Values{"y": y, "slope": slope}
	}))
	in, want := weft.Values{"x": f32(2)}, weft.Values{"y": f32(512), "slope": f32(9 * 256)}
	graphGives(t, both, in, want)
	var file bytes.Buffer
	check(t, onnx.Write(&file, both))
	graphGives(t, must(onnx.LoadBytes(file.Bytes())), in, want)
}

func TestOneProgramRunsLoopsOfManyLengths(t *testing.T) {
	// The trips come from the length, and so does what each adds.
	counted := func(ports, node, body string) *pb.Model {
		m := looping(ports, node, -1, graphOf(body, nodeOf("more = Less i bound"), nodeOf("next = Add v size")))
		m.Graph.Nodes = append(m.Graph.Nodes,
			nodeOf("n = Size x"), nodeOf("size = Cast n", "to", 11), nodeOf("sum = ReduceSum x", "keepdims", 0))
		withConstants(m.Graph, weft.Values{"bound": weft.From(100)})
		return m
	}
	for _, m := range []*pb.Model{
		layer("x -> y h", "y h = LSTM x w r", 4, "direction", "reverse"),
		layer("x -> h", "_ h = GRU x w r", 3),
		counted("x -> y all", "y all = Loop n yes sum", "i going v -> going next v"),
		counted("x -> y", "y = Loop n yes sum", "i going v -> more next"),
	} {
		g := must(onnx.LoadBytes(m.Encode()))
		program := must(g.Compile(t.Context()))
		for steps := range 45 {
			_, x := noise(3, 1+steps, 1, 3)
			got := must(program.Run(t.Context(), weft.Values{"x": x}))
			for name, want := range must(g.Call(t.Context(), weft.Values{"x": x})) {
				tolerance := cases.Tolerance{Relative: 1e-9, Absolute: 1e-9}
				check(t, tolerance.Compare(name, bridge.Value(got[name]), bridge.Value(want)))
			}
		}
	}
}
