package onnx_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// example is a node with its inputs and then its outputs, worked out from the
// operator's specification.
type example struct {
	opset  int64
	node   *pb.Node
	values []*weft.Tensor
}

func row(opset int64, node *pb.Node, values ...*weft.Tensor) example {
	return example{opset, node, values}
}

// model returns the node as a model, in which all inputs but the first are constants if static.
func (e example) model(static bool) (m *pb.Model, in, want weft.Values) {
	names := slices.DeleteFunc(slices.Clone(e.node.Inputs), func(name string) bool { return name == "" })
	in, want, constants := weft.Values{}, weft.Values{}, weft.Values{}
	for i, value := range e.values {
		switch {
		case i >= len(names):
			want[e.node.Outputs[i-len(names)]] = value
		case static && i > 0:
			constants[names[i]] = value
		default:
			in[names[i]] = value
		}
	}
	g := graphOf(strings.Join(names, " ")+"->"+strings.Join(e.node.Outputs, " "), e.node)
	return modelOf(e.opset, withConstants(g, constants)), in, want
}

func examples() []example {
	type list = []int64
	one := func(v float32) *weft.Tensor { return weft.From(v) }
	bools := func(v ...bool) *weft.Tensor { return weft.FromSlice(v) }
	inf, ln2 := float32(math.Inf(1)), float32(math.Ln2)
	return []example{
		row(6, nodeOf("y = Add a b", "broadcast", 1, "axis", 0),
			counting(2, 2), f32(10, 20), f32(10, 11, 22, 23).Reshape(2, 2)),
		row(7, nodeOf("y = Add a b"), counting(2, 2), f32(10, 20), f32(10, 21, 12, 23).Reshape(2, 2)),
		row(14, nodeOf("y = Div a b"), i64(-7, 7), i64(2), i64(-3, 3)),
		row(13, nodeOf("y = Mod a b"), i64(-7, 7), i64(3, -3), i64(2, -2)),
		row(13, nodeOf("y = Mod a b", "fmod", 1), i64(-7, 7), i64(3, -3), i64(-1, 1)),
		row(15, nodeOf("y = Pow a b"), f32(-2, 3), i64(3), f32(-8, 27)),
		row(15, nodeOf("y = Pow a b"), i64(2, -1, 3), i64(-1, -3, 2), i64(0, -1, 9)),
		row(13, nodeOf("y = Mean a b c"), one(3), f32(0, 3), f32(6), f32(3, 4)),
		row(13, nodeOf("y = IsInf x", "detect_negative", 0), f32(-inf, 0, inf), bools(false, false, true)),
		row(6, nodeOf("y = Clip x", "max", 1.0), f32(-5, 5), f32(-5, 1)),
		row(13, nodeOf("y = Clip x _ max"), i64(-5, 5), weft.From(1), i64(-5, 1)),
		row(6, nodeOf("y = PRelu x slope"),
			f32(-1, -1, -1, 1).Reshape(1, 2, 2), f32(2, 3), f32(-2, -2, -3, 1).Reshape(1, 2, 2)),
		row(13, nodeOf("y = HardSigmoid x"), f32(-3, 1, 3), f32(0, 0.7, 1)),
		row(11, nodeOf("y = Softmax x"), f32(0, 0, 0, 0).Reshape(1, 2, 2), f32(.25, .25, .25, .25).Reshape(1, 2, 2)),
		row(13, nodeOf("y = Softmax x"), f32(0, 0, 0, 0).Reshape(1, 2, 2), f32(.5, .5, .5, .5).Reshape(1, 2, 2)),
		row(13, nodeOf("y = Hardmax x"), f32(1, 3, 3), f32(0, 1, 0)),
		row(13, nodeOf("y = Cast x", "to", stringCode),
			f32(0.5, -inf, 1e6), weft.From([]string{"0.5", "-INF", "1000000"})),
		row(13, nodeOf("y = Cast x", "to", int64Code),
			weft.From([]string{"9007199254740993", "-2.7"}), i64(9007199254740993, -2)),
		row(26, nodeOf("y = BitCast x", "to", float32Code), weft.From(int32(0x3f800000)), one(1)),
		row(13, nodeOf("y = ConstantOfShape dims", "value", i64(7)), i64(2), i64(7, 7)),
		row(11, nodeOf("y = Range a b c"), one(1), one(0), one(-0.4), f32(1, 0.6, 0.2)),
		row(11, nodeOf("y = OneHot x depth values"), i64(-1, 5), i64(2), f32(3, 4), f32(3, 4, 3, 3).Reshape(2, 2)),
		row(15, nodeOf("y = Shape x", "start", -2), counting(2, 3, 4), i64(3, 4)),
		row(13, nodeOf("y = Reshape x dims"), counting(2, 3, 2), i64(0, -1), counting(2, 6)),
		row(14, nodeOf("y = Reshape x dims", "allowzero", 1), counting(3, 0), i64(0, 2), counting(0, 2)),
		row(13, nodeOf("y = Flatten x", "axis", 2), counting(2, 3), counting(6, 1)),
		row(11, nodeOf("y = Squeeze x", "axes", list{-1}), counting(1, 2, 1), counting(1, 2)),
		row(13, nodeOf("y = Unsqueeze x axes"), counting(2), i64(-1, 0), counting(1, 2, 1)),
		row(13, nodeOf("y = Expand x dims"), counting(2, 1), i64(2), f32(0, 0, 1, 1).Reshape(2, 2)),
		row(13, nodeOf("y = Slice x from to _ step"), counting(5), i64(-1), i64(math.MinInt64), i64(-2), f32(4, 2, 0)),
		row(18, nodeOf("a b = Split x", "num_outputs", 2), counting(3), f32(0, 1), f32(2)),
		row(13, nodeOf("y = Concat a b", "axis", 1), counting(0), counting(1, 2), counting(1, 2)),
		row(19, nodeOf("y = Pad x pads", "mode", "reflect"), counting(4), i64(-1, 2), f32(1, 2, 3, 2, 1)),
		row(18, nodeOf("y = CenterCropPad x dims"), counting(1, 5), i64(2, 2), f32(1, 2, 0, 0).Reshape(2, 2)),
		row(13, nodeOf("y = DepthToSpace x", "blocksize", 2),
			counting(1, 8, 1, 1), f32(0, 2, 4, 6, 1, 3, 5, 7).Reshape(1, 2, 2, 2)),
		row(14, nodeOf("y = Trilu x k", "upper", 0), counting(2, 2), weft.From(-1), f32(0, 0, 2, 0).Reshape(2, 2)),
		row(10, nodeOf("y = ReverseSequence x lengths"),
			counting(3, 2), i64(3, 2), f32(4, 3, 2, 1, 0, 5).Reshape(3, 2)),
		row(13, nodeOf("y = Gather x at", "axis", 1), counting(2, 3), weft.From(-1), f32(2, 5)),
		row(13, nodeOf("y = GatherElements x at", "axis", 1),
			counting(2, 3), i64(2, 0).Reshape(1, 2), f32(2, 0).Reshape(1, 2)),
		row(13, nodeOf("y = GatherND x at", "batch_dims", 1), counting(2, 3), i64(1, -1).Reshape(2, 1), f32(1, 5)),
		row(18, nodeOf("y = ScatterND x at new", "reduction", "add"),
			counting(3), i64(1, 1).Reshape(2, 1), f32(10, 20), f32(0, 31, 2)),
		row(13, nodeOf("y = ArgMax x", "select_last_index", 1), f32(3, 3, 1), i64(1)),
		row(11, nodeOf("y at = TopK x k", "largest", 0), f32(3, 1, 1), i64(2), f32(1, 1), i64(1, 2)),
		row(13, nodeOf("y = NonZero x"), f32(0, 1, 1, 0).Reshape(2, 2), i64(0, 1, 1, 0).Reshape(2, 2)),
		row(11, nodeOf("y = Compress x keep"), counting(2, 2), bools(false, true, true), f32(1, 2)),
		row(11, nodeOf("y first back count = Unique x", "sorted", 0),
			f32(2, 1, 2), f32(2, 1), i64(0, 1), i64(0, 1, 0), i64(2, 1)),
		row(13, nodeOf("y = ReduceMean x", "axes", list{1}, "keepdims", 0), i64(-1, -2).Reshape(1, 2), i64(-1)),
		row(18, nodeOf("y = ReduceSumSquare x", "noop_with_empty_axes", 1), f32(2, 3), f32(4, 9)),
		row(20, nodeOf("y = ReduceMax x"), counting(0), f32(-inf)),
		row(14, nodeOf("y = CumSum x axis", "exclusive", 1, "reverse", 1), f32(1, 2, 3), weft.From(0), f32(5, 3, 0)),
		row(13, nodeOf("y = Gemm a b c", "transB", 1, "alpha", 2.0, "beta", 3.0),
			counting(1, 2), counting(2, 2), f32(1), f32(5, 9).Reshape(1, 2)),
		row(11, nodeOf("y = Det x"), counting(2, 2), one(-2)),
		row(11, nodeOf("y = Conv x w", "auto_pad", "SAME_LOWER"),
			f32(1, 2, 3).Reshape(1, 1, 3), f32(10, 1).Reshape(1, 1, 2), f32(1, 12, 23).Reshape(1, 1, 3)),
		row(11, nodeOf("y = ConvTranspose x w", "strides", list{2}, "output_shape", list{5}),
			f32(1, 2).Reshape(1, 1, 2), f32(10, 1).Reshape(1, 1, 2), f32(10, 1, 20, 2, 0).Reshape(1, 1, 5)),
		row(12, nodeOf("y at = MaxPool x", "kernel_shape", list{2}, "strides", list{2}, "ceil_mode", 1),
			f32(-1, -1, -3).Reshape(1, 1, 3), f32(-1, -3).Reshape(1, 1, 2), i64(0, 2).Reshape(1, 1, 2)),
		row(11, nodeOf("y = AveragePool x", "kernel_shape", list{2}, "pads", list{1, 0}),
			f32(2, 4).Reshape(1, 1, 2), f32(2, 3).Reshape(1, 1, 2)),
		row(11, nodeOf("y = LpPool x", "kernel_shape", list{2}), f32(3, -4).Reshape(1, 1, 2), f32(5).Reshape(1, 1, 1)),
		row(11, nodeOf("y = MaxRoiPool x regions", "pooled_shape", list{1, 2}),
			counting(1, 1, 3, 4), f32(0, 0, 0, 3, 1).Reshape(1, 5), f32(5, 7).Reshape(1, 1, 1, 2)),
		row(9, nodeOf("y = BatchNormalization x scale bias mean variance", "epsilon", 0.0),
			f32(5).Reshape(1, 1), f32(3), f32(1), f32(1), f32(4), f32(7).Reshape(1, 1)),
		row(17, nodeOf("y mean inverse = LayerNormalization x scale", "epsilon", 0.0),
			f32(1, 5), f32(1, 3), f32(-1, 3), f32(3), f32(0.5)),
		row(18, nodeOf("y = GroupNormalization x scale bias", "num_groups", 1, "epsilon", 0.0),
			f32(1, 5).Reshape(1, 2), f32(2), f32(1), f32(-1, 3).Reshape(1, 2)),
		row(13, nodeOf("y = SoftmaxCrossEntropyLoss x labels", "ignore_index", -100),
			f32(1, 1, 0, 9).Reshape(2, 2), i64(1, -100), one(ln2)),
		row(8, nodeOf("y = Affine x", "alpha", 2.0, "beta", 1.0), f32(-1, 3), f32(-1, 7)),
		row(8, nodeOf("y = Scale x", "scale", 2.0), f32(-1, 3), f32(-2, 6)),
		row(8, nodeOf("y = ScaledTanh x", "alpha", 5.0, "beta", 0.5), f32(2*ln2), f32(3)),
		row(8, nodeOf("y = ParametricSoftplus x", "alpha", 2.0, "beta", 3.0), f32(0), f32(2*ln2)),
		row(8, nodeOf("y = DynamicSlice x starts ends"), counting(5), i64(1), i64(-1), f32(1, 2, 3)),
		// NumPy's RandomState(0) starts with 0.549, 0.715, 0.603, 0.545 and 0.424.
		row(13, nodeOf("y = Dropout x ratio training", "seed", 0),
			f32(1, 1, 1, 1, 1), one(0.6), weft.From(true), f32(0, 2.5, 2.5, 0, 0)),
	}
}

func TestOperatorsFollowTheirOpsets(t *testing.T) {
	for _, e := range examples() {
		t.Run(e.node.OpType, func(t *testing.T) {
			for _, static := range []bool{false, true} {
				m, in, want := e.model(static)
				gives(t, m, in, want)
			}
		})
	}
}

func TestBadOperandsAreErrorsThatNameTheNode(t *testing.T) {
	for _, test := range []struct {
		example
		kind   error
		phrase string
	}{
		{row(14, nodeOf("y = Add a b"), f32(1), i64(1)), weft.ErrDType, "input 1 is int64, and must be float32"},
		{row(14, nodeOf("y = Sqrt x"), i64(4)), weft.ErrDType, "only floats"},
		{row(14, nodeOf("y = Add a b"), counting(2), counting(3)), weft.ErrShape, "cannot broadcast"},
		{row(14, nodeOf("y = Gather x at"), counting(2), i64(0, 2)), weft.ErrIndex, "2"},
		{row(14, nodeOf("y = GatherND x at"), counting(2, 2), i64(0, 2)), weft.ErrIndex, "2"},
		{row(14, nodeOf("y = Cast x", "to", float32Code), weft.From("one")), weft.ErrArgument, `"one"`},
		{row(14, nodeOf("a b = Split x sizes"), counting(3), i64(1, 1)), weft.ErrShape, "do not add up"},
		{row(14, nodeOf("y = ConstantOfShape dims"), i64(1<<20, 1<<20, 2)), weft.ErrLimit, ""},
	} {
		t.Run(test.node.OpType, func(t *testing.T) {
			m, in, _ := test.model(false)
			err := runError(t, m, in)
			fails(t, err, test.kind, test.phrase)
			if !strings.Contains(err.Error(), "("+test.node.OpType+", opset 14)") && test.phrase != "" {
				t.Errorf("%q does not name the node", err)
			}
		})
	}
}

func TestUnseededOperatorsDrawAnewOnEachRun(t *testing.T) {
	g := graphOf("x -> y", nodeOf("y = RandomUniform", "shape", []int64{64}, "low", 2.0, "high", 3.0))
	program := must(must(onnx.LoadBytes(modelOf(13, g).Encode())).Compile(t.Context()))
	draw := func() []float32 {
		return must(weft.ToSlice[float32](must(program.Run(t.Context(), weft.Values{"x": f32(0)}))["y"]))
	}
	if first, second := draw(), draw(); slices.Equal(first, second) || slices.Min(first) < 2 || slices.Max(first) > 3 {
		t.Errorf("two runs give %v and %v", first, second)
	}
}

func TestModelsDifferentiate(t *testing.T) {
	proto := graphOf("x -> y",
		nodeOf("h = Gemm x w"), nodeOf("r = Relu h"), nodeOf("y = ReduceSumSquare r", "keepdims", 0))
	constants := weft.Values{"w": f32(1, -1, 2, -2).Reshape(2, 2)}
	g := must(onnx.LoadBytes(modelOf(13, withConstants(proto, constants)).Encode()))
	_, gradient := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
		return must(g.Call(t.Context(), weft.Values{"x": x}))["y"]
	}, f32(1, 1).Reshape(1, 2))
	// y is (x₀ + 2x₁)² there.
	if got := must(weft.ToSlice[float32](gradient)); !slices.Equal(got, []float32{6, 12}) {
		t.Errorf("the gradient is %v, want [6 12]", got)
	}
}
