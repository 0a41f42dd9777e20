package onnx_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/cancel"
	"github.com/weft/weft/onnx"
)

// runNode runs a model of one node, on a device with a memory limit.
func runNode(ctx context.Context, n *pb.Node, limit int64, inputs ...*weft.Tensor) error {
	d, in := must(weft.OpenDevice("cpu", weft.MemoryLimit(limit))), weft.Values{}
	for i, x := range inputs {
		in[n.Inputs[i]] = x.To(d)
	}
	g := graphOf(strings.Join(n.Inputs, " ")+"->"+strings.Join(n.Outputs, " "), n)
	_, err := must(must(onnx.LoadBytes(modelOf(20, g).Encode())).Compile(ctx, weft.On(d))).Run(ctx, in)
	return err
}

// tiles returns boxes of which none overlap.
func tiles(count int) *weft.Tensor { return counting(1, count, 1).Add(f32(0, 0, 1, 1)) }

func TestOneLongOperatorStopsWhenItsRunIsCancelled(t *testing.T) {
	type in = []*weft.Tensor
	long, words := counting(200_000).Sin(), weft.FromSlice([]string{"a b"}).BroadcastTo(1000)
	image, region := counting(1, 1, 400, 400), f32(0, 0, 0, 399, 399).Reshape(1, 5)
	corners := f32(0, 0, 399, 399).Reshape(1, 4)
	for _, test := range []struct {
		node   *pb.Node
		in     in
		inside string
	}{
		{nodeOf("y = Unique a"), in{long}, "divide"},
		{nodeOf("y = Unique a"), in{long}, "device.Sort"},
		{nodeOf("y z = TopK a b"), in{long, i64(100_000)}, "divide"},
		{nodeOf("y = NonMaxSuppression a b c"), in{tiles(1000), counting(1, 1, 1000), i64(1000)}, "Pace"},
		{nodeOf("y = Det a"), in{counting(100, 100).Pow(2).Sin()}, "eliminate"},
		{nodeOf("y = RegexFullMatch a", "pattern", "a*"), in{words}, "eachElement"},
		{nodeOf("y = StringSplit a"), in{words}, "eachElement"},
		{nodeOf("y = Cast a", "to", stringCode), in{long}, "eachElement"},
		{nodeOf("y = RandomNormalLike a"), in{long}, "InOrder"},
		{nodeOf("y = MaxRoiPool a b", "pooled_shape", []int64{2, 2}), in{image, region}, "poolRegions"},
		{nodeOf("y = RoiAlign a b c"), in{image, corners, i64(0)}, "foldAlong"},
	} {
		t.Run(test.node.OpType, func(t *testing.T) {
			fails(t, runNode(cancel.Inside(test.inside), test.node, 0, test.in...), context.Canceled)
		})
	}
}

func TestScratchOfOperatorsCountsAgainstTheMemoryLimit(t *testing.T) {
	const limit, boxes = 1 << 20, 58_000
	type in = []*weft.Tensor
	text := weft.FromSlice([]string{strings.Repeat("a ", limit/16)})
	alike := tiles(1).BroadcastTo(1, boxes, 4)
	for _, test := range []struct {
		node *pb.Node
		in   in
	}{
		{nodeOf("y = NonMaxSuppression a b c"), in{alike, counting(1, 1, boxes), i64(boxes)}},
		{nodeOf("y = StringConcat a b"), in{text.BroadcastTo(8), text}},
		{nodeOf("y = StringNormalizer a", "case_change_action", "UPPER"), in{text.BroadcastTo(16)}},
		{nodeOf("y = StringSplit a"), in{text}},
		{nodeOf("y = Cast a", "to", stringCode), in{counting(limit / 20).Sin()}},
	} {
		t.Run(test.node.OpType, func(t *testing.T) {
			fails(t, runNode(t.Context(), test.node, limit, test.in...), weft.ErrLimit)
			check(t, runNode(t.Context(), test.node, 8*limit, test.in...))
		})
	}
}
