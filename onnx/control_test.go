package onnx_test

import (
	"context"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// choosing gives x+x if p and q, x*k if only p, and else k. The outer If comes
// before the node whose result its inner one uses.
func choosing() *pb.Model {
	inner := nodeOf("v = If q",
		"then_branch", graphOf("-> twice"), "else_branch", graphOf("-> u", nodeOf("u = Mul x k")))
	g := graphOf("p q x -> y",
		nodeOf("y = If p", "then_branch", graphOf("-> v", inner), "else_branch", graphOf("-> k")),
		nodeOf("twice = Add x x"))
	return modelOf(16, withConstants(g, weft.Values{"k": f32(10)}))
}

func TestBranchesSeeAllEnclosingGraphs(t *testing.T) {
	for conditions, want := range map[[2]bool]float32{{true, true}: 6, {true, false}: 30, {false, true}: 10} {
		gives(t, choosing(), weft.Values{"p": weft.From(conditions[0]), "q": weft.From(conditions[1]), "x": f32(3)},
			weft.Values{"y": f32(want)})
	}
}

// summing adds x to itself for n trips while the sum is below limit, and lists the trips.
func summing(constants weft.Values) *pb.Model {
	body := graphOf("i going sum -> more next i", nodeOf("next = Add sum x"), nodeOf("more = Less next limit"))
	body.Inputs[0].Type, body.Outputs[2].Type = typeOf(int64Code), typeOf(int64Code)
	constants["yes"] = weft.From(true)
	loop := nodeOf("y trips = Loop n yes x", "body", body)
	return modelOf(16, withConstants(graphOf("n x limit -> y trips", loop), constants))
}

func TestLoopEndsAtItsCountOrItsCondition(t *testing.T) {
	for _, test := range []struct{ count, limit, trips int }{{0, 99, 0}, {3, 99, 3}, {9, 3, 2}, {500, 1000, 500}} {
		count, in := weft.From(test.count), weft.Values{"x": f32(1), "limit": f32(float32(test.limit))}
		want := weft.Values{"y": f32(float32(1 + test.trips)), "trips": counting(test.trips).Cast(weft.Int64)}
		gives(t, summing(weft.Values{"n": count}), in, want)
		in["n"] = count
		gives(t, summing(weft.Values{}), in, want)
	}
}

func TestEndlessLoopStopsWhenCancelled(t *testing.T) {
	g := graphOf("x -> y", nodeOf("y = Loop _ _ x", "body", graphOf("i going v -> going v")))
	program := must(must(onnx.LoadBytes(modelOf(16, g).Encode())).Compile(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := program.Run(ctx, weft.Values{"x": f32(1)})
	fails(t, err, context.DeadlineExceeded)
}

func accumulating() *pb.Graph {
	return graphOf("sum item -> next next", nodeOf("next = Add sum item"))
}

func TestScanFollowsItsAxesAndDirections(t *testing.T) {
	scan := nodeOf("y sums = Scan start x", "body", accumulating(), "num_scan_inputs", 1,
		"scan_input_axes", []int64{1}, "scan_input_directions", []int64{1}, "scan_output_axes", []int64{-1})
	gives(t, modelOf(11, graphOf("start x -> y sums", scan)),
		weft.Values{"start": f32(0, 0), "x": counting(2, 3)},
		weft.Values{"y": f32(3, 12), "sums": f32(2, 3, 3, 5, 9, 12).Reshape(2, 3)})
}

func TestScanOfOpset8PadsShortSequences(t *testing.T) {
	scan := nodeOf("y sums = Scan lengths start x", "body", accumulating(), "num_scan_inputs", 1)
	gives(t, modelOf(8, graphOf("lengths start x -> y sums", scan)),
		weft.Values{"lengths": i64(3, 2), "start": f32(0, 0), "x": counting(2, 3)},
		weft.Values{"y": f32(3, 7), "sums": f32(0, 1, 3, 3, 7, 0).Reshape(2, 3)})
}

func sequencing() *pb.Model {
	appending := graphOf("i going list -> going longer", nodeOf("longer = SequenceInsert list x"))
	return modelOf(18, graphOf("x n -> y length",
		nodeOf("parts = SplitToSequence x"),
		nodeOf("negated = SequenceMap parts", "body", graphOf("part -> minus", nodeOf("minus = Neg part"))),
		nodeOf("fewer = SequenceErase negated"),
		nodeOf("all = Loop n _ fewer", "body", appending),
		nodeOf("length = SequenceLength all"),
		nodeOf("y = ConcatFromSequence all", "axis", 0)))
}

func TestSequencesPassThroughLoops(t *testing.T) {
	gives(t, sequencing(), weft.Values{"x": f32(1, 2), "n": weft.From(2)},
		weft.Values{"y": f32(-1, 1, 2, 1, 2), "length": weft.From(3)})
}

func TestSplittingByOneMayDropTheAxis(t *testing.T) {
	g := graphOf("x one -> y", nodeOf("rows = SplitToSequence x one", "keepdims", 0), nodeOf("y = SequenceAt rows one"))
	gives(t, modelOf(11, g), weft.Values{"x": counting(2, 2), "one": weft.From(1)}, weft.Values{"y": f32(2, 3)})
}

func TestEmptyOptionalDiffersFromEmptySequence(t *testing.T) {
	g := graphOf("-> a b", nodeOf("none = Optional"), nodeOf("a = OptionalHasElement none"),
		nodeOf("empty = SequenceEmpty"), nodeOf("some = Optional empty"), nodeOf("b = OptionalHasElement some"))
	gives(t, modelOf(18, g), nil, weft.Values{"a": weft.From(false), "b": weft.From(true)})
}

// calling uses a function with and without its optional input and its attribute.
func calling() *pb.Model {
	m := modelOf(13, graphOf("x top -> a b",
		nodeOf("a = local:Leaky x top", "slope", 2.0), nodeOf("b = local:Leaky x")))
	m.Functions = []*pb.Function{{
		Domain: "local", Name: "Leaky", Inputs: []string{"x", "most"}, Outputs: []string{"y"},
		Defaults: nodeOf("= Defaults", "slope", 3.0).Attributes,
		Nodes: []*pb.Node{
			nodeOf("a = LeakyRelu x", "alpha", pb.Attribute{Ref: "slope"}),
			nodeOf("y = Clip a _ most"),
		},
	}}
	return m
}

func TestFunctionsTakeTheCallersInputsAndAttributes(t *testing.T) {
	gives(t, calling(), weft.Values{"x": f32(-1, 9), "top": f32(5)}, weft.Values{"a": f32(-2, 5), "b": f32(-3, 9)})
}
