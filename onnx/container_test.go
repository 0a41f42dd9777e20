package onnx_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// appending is a model that adds a vector to a sequence of them, and passes an optional on.
func appending() *weft.Graph {
	g := graphOf("list x maybe -> longer given same", nodeOf("longer = SequenceInsert list x"),
		nodeOf("given = OptionalHasElement maybe"), nodeOf("same = Identity maybe"))
	vector := typeOf(float32Code, "n")
	list := &pb.Type{Sequence: &pb.ContainerType{Element: vector}}
	maybe := &pb.Type{Optional: &pb.ContainerType{Element: vector}}
	g.Inputs[0].Type, g.Inputs[2].Type, g.Outputs[0].Type, g.Outputs[2].Type = list, maybe, list, maybe
	return must(onnx.LoadBytes(modelOf(18, g).Encode()))
}

func TestSequencesAndOptionalsAreInputsAndOutputs(t *testing.T) {
	p, list := must(appending().Compile(t.Context())), weft.Sequence()
	for n := 1; n <= 4; n++ {
		in, given := weft.Values{"list": list, "x": counting(n)}, n%2 == 0
		if given {
			in["maybe"] = counting(3)
		}
		out := must(p.Run(t.Context(), in))
		list = out["longer"]
		items, is := list.Sequence()
		if !is || len(items) != n {
			t.Fatalf("step %d gives %v", n, list)
		}
		for i, item := range items {
			if !must(weft.Item[bool](item.Equal(counting(i+1)).All())) || item.Size() != i+1 {
				t.Errorf("after step %d, item %d is %v", n, i, item)
			}
		}
		if _, passed := out["same"]; passed != given || must(weft.Item[bool](out["given"])) != given {
			t.Errorf("an optional that is given (%v) leads to %v", given, out)
		}
	}
}

func TestASequenceIsNoTensor(t *testing.T) {
	p := must(appending().Compile(t.Context()))
	for phrase, in := range map[string]weft.Values{
		`"list"`: {"list": f32(1), "x": f32(1)},
		"int64":  {"list": weft.Sequence(i64(1)), "x": f32(1)},
		"item 1": {"list": weft.Sequence(f32(1), i64(1)), "x": f32(1)},
	} {
		_, err := p.Run(t.Context(), in)
		fails(t, err, weft.ErrDType, phrase)
	}
	fails(t, weft.Sequence(f32(1)).Add(1).Err(), weft.ErrDType, "sequence")
}

func TestASequenceCannotBeAssigned(t *testing.T) {
	fails(t, f32(1).Assign(weft.Sequence(f32(1))), weft.ErrDType, "sequence")
	fails(t, weft.Sequence(f32(1)).Assign(1), weft.ErrDType, "sequence")
}
