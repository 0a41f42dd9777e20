package onnx_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// These tests hold what exporters and ONNX Runtime do where ONNX's reference differs or is silent.

func TestAlignedCornersAreTheInputsCornersWhateverTheScale(t *testing.T) {
	const transform = "coordinate_transformation_mode"
	for _, opset := range []int64{11, 18, 19, 23} {
		resize := func(mode string, x *weft.Tensor, scale float32, want *weft.Tensor) example {
			return row(opset, nodeOf("y = Resize x _ scales", "mode", mode, transform, "align_corners"),
				x, f32(scale), want)
		}
		allHold(t,
			resize("linear", f32(0, 3, 9), 1.5, f32(0, 2, 5, 9)),
			resize("nearest", counting(5), 0.7, f32(0, 2, 4)),
			resize("cubic", f32(1, 0, 5, 0, 9), 0.7, f32(1, 5, 9)),
		)
	}
}

func TestResizeThatChangesNoSizeIsACopy(t *testing.T) {
	x := f32(0, 1, 4, 9, 16)
	for _, mode := range []string{"nearest", "linear", "cubic"} {
		for _, transform := range []string{"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"} {
			row(19, nodeOf("y = Resize x _ scales", "mode", mode, "coordinate_transformation_mode", transform),
				x, f32(1.19), x).holds(t)
		}
	}
}

func TestResizeOfIntegersRoundsToTheNearest(t *testing.T) {
	row(19, nodeOf("y = Resize x _ scales", "mode", "linear"),
		weft.From([]uint8{0, 255}), f32(2), weft.From([]uint8{0, 64, 191, 255})).holds(t)
}

func TestUnpoolingPutsEachMaximumBackWhereItWas(t *testing.T) {
	window := []any{"kernel_shape", ints{2, 2}, "strides", ints{2, 2}}
	g := graphOf("x -> y", nodeOf("top at = MaxPool x", window...), nodeOf("dims = Shape x"),
		nodeOf("y = MaxUnpool top at dims", window...))
	gives(t, modelOf(13, g), weft.Values{"x": counting(1, 2, 3, 3)},
		weft.Values{"y": f32(0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 13, 0, 0, 0, 0).Reshape(1, 2, 3, 3)})
}

func TestPoolsWithWindowsBeyondTheInputCostNoMoreThanIt(t *testing.T) {
	const huge = 1 << 20 // A padded plane would take terabytes.
	x, one := f32(1, 2, 2, 4).Reshape(1, 1, 2, 2), func(v float32) *weft.Tensor { return f32(v).Reshape(1, 1, 1, 1) }
	for _, window := range [][]any{
		{"kernel_shape", ints{huge, huge}, "strides", ints{huge, huge}, "ceil_mode", 1},
		{"kernel_shape", ints{huge, huge}, "strides", ints{huge, huge}},
		{"kernel_shape", ints{huge, huge}, "strides", ints{2, 2}, "auto_pad", "SAME_UPPER"},
		{"kernel_shape", ints{huge, 2}, "pads", ints{huge - 2, 0, 0, 0}},
	} {
		allHold(t,
			row(19, nodeOf("y = AveragePool x", window...), x, one(2.25)),
			row(19, nodeOf("y = LpPool x", window...), x, one(5)),
			row(19, nodeOf("y at = MaxPool x", window...), x, one(4), i64(3).Reshape(1, 1, 1, 1)),
		)
	}
	row(19, nodeOf("y = AveragePool x", "kernel_shape", ints{huge, huge}, "count_include_pad", 1,
		"pads", ints{huge - 2, 1, 0, huge - 3}), x.Mul(huge).Mul(huge), one(9)).holds(t)
}

func TestPoolsGiveWhatEachOfTheirWindowsHolds(t *testing.T) {
	x := []float32{3, -1, 4}
	for code := range 6 * 4 * 3 * 5 * 5 {
		size, stride, dilation, before, after := 1+code%6, 1+code/6%4, 1+code/24%3, code/72%5, code/360
		var means, peaks []float32
		for start := -before; start+(size-1)*dilation < len(x)+after; start += stride {
			total, cells, peak := float32(0), float32(0), float32(math.Inf(-1))
			for k := range size {
				if at := start + k*dilation; at >= 0 && at < len(x) {
					total, cells, peak = total+x[at], cells+1, max(peak, x[at])
				}
			}
			means, peaks = append(means, total/cells), append(peaks, peak)
		}
		if means == nil {
			continue
		}
		window := []any{
			"kernel_shape", ints{int64(size)}, "strides", ints{int64(stride)},
			"dilations", ints{int64(dilation)}, "pads", ints{int64(before), int64(after)},
		}
		g := graphOf("x -> mean peak", nodeOf("mean = AveragePool x", window...), nodeOf("peak = MaxPool x", window...))
		gives(t, modelOf(19, g), weft.Values{"x": f32(x...).Reshape(1, 1, -1)},
			weft.Values{"mean": f32(means...).Reshape(1, 1, -1), "peak": f32(peaks...).Reshape(1, 1, -1)})
	}
}

func TestCausalQueriesAreTheLastPositionsOfAStaticCache(t *testing.T) {
	// Equal scores average the values that can be seen.
	keys, values := weft.Zeros(weft.Float32, 2, 1, 5, 2), counting(2, 1, 5, 1).Add(1)
	attend := func(queries int, lengths *weft.Tensor, want ...float32) example {
		return row(24, nodeOf("y = Attention q k v _ _ _ lengths", "is_causal", 1),
			weft.Zeros(weft.Float32, 2, 2, queries, 2), keys, values, lengths,
			f32(want...).Reshape(2, 1, queries, 1).BroadcastTo(2, 2, queries, 1))
	}
	allHold(t,
		attend(1, i64(3, 5), 2, 8),
		attend(2, i64(4, 2), 2, 2.5, 6, 6.5),
		attend(3, i64(2, 0), 0, 1, 1.5, 0, 0, 0),
	)
}

func TestNaNIsInNoCategory(t *testing.T) {
	x, want := f32(nan, 0, 1), f32(0, 0, 1, 0, 0, 1).Reshape(3, 2)
	allHold(t,
		row(1, nodeOf("y = ai.onnx.ml:OneHotEncoder x", "cats_int64s", ints{0, 1}), x, want),
		row(11, nodeOf("y = OneHot x depth values"), x, i64(2), f32(0, 1), want),
	)
	strict := nodeOf("y = ai.onnx.ml:OneHotEncoder x", "cats_int64s", ints{0, 1}, "zeros", 0)
	m, in, _ := row(1, strict, x).inDomain(false)
	fails(t, runError(t, m, in), weft.ErrArgument, "not one of the categories")
}

func TestAnEmptyTextSplitsIntoNoParts(t *testing.T) {
	allHold(t,
		row(20, nodeOf("y n = StringSplit x", "delimiter", ","),
			strs("", ",", "a"), strs("", "", "", "", "a", "").Reshape(3, 2), i64(0, 2, 1)),
		row(20, nodeOf("y n = StringSplit x", "delimiter", ",", "maxsplit", 1),
			strs(""), strs().Reshape(1, 0), i64(0)),
	)
}

func TestFiveOutputsOfBatchNormalizationAskForTraining(t *testing.T) {
	for _, opset := range []int64{7, 9, 13} {
		row(opset, nodeOf("y mean variance saved inverse = BatchNormalization x scale bias m v",
			"epsilon", 0.0, "momentum", 0.75),
			f32(1, 5).Reshape(2, 1), f32(3), f32(1), f32(7), f32(8),
			f32(-2, 4).Reshape(2, 1), f32(6), f32(7), f32(3), f32(0.5)).holds(t)
	}
}

func TestSkipNormsGiveTheirStatistics(t *testing.T) {
	allHold(t,
		row(1, nodeOf("y mean inverse sum = com.microsoft:SkipLayerNormalization x skip gamma"),
			f32(1, 2), f32(0, 3), f32(2, 3), f32(-2, 3), f32(3), f32(0.5), f32(1, 5)),
		row(1, nodeOf("y mean inverse sum = com.microsoft:SkipSimplifiedLayerNormalization x skip gamma"),
			f32(1, 4), f32(0, 3), f32(5, 10), f32(1, 14), f32(4), f32(0.2), f32(1, 7)),
	)
}

func TestADomainThatIsNotImportedHasItsNewestOpset(t *testing.T) {
	g := graphOf("x -> y", nodeOf("h = com.microsoft:QuickGelu x", "alpha", 0.0),
		nodeOf("y = ai.onnx.ml:LabelEncoder h", "keys_floats", reals(1, 2), "values_int64s", ints{7, 8}))
	gives(t, modelOf(12, g), weft.Values{"x": f32(4, 2)}, weft.Values{"y": i64(8, 7)})
}

func TestFusedGemmTakesEveryActivationThatItsOptimiserFuses(t *testing.T) {
	softplus := func(x float64) float64 { return math.Log1p(math.Exp(x)) }
	for name, want := range map[string][2]float64{
		"Relu": {0, 3}, "LeakyRelu": {-2, 3}, "ThresholdedRelu": {0, 3}, "HardSigmoid": {0, 1},
		"Elu": {2 * math.Expm1(-1), 3}, "Selu": {10 * math.Expm1(-1), 15}, "Celu": {2 * math.Expm1(-0.5), 3},
		"Softsign": {-0.5, 0.75}, "Sigmoid": {1 / (1 + math.E), 1 / (1 + math.Exp(-3))},
		"Tanh": {math.Tanh(-1), math.Tanh(3)}, "ScaledTanh": {2 * math.Tanh(-0.5), 2 * math.Tanh(1.5)},
		"Softplus": {softplus(-1), softplus(3)}, "ParametricSoftplus": {2 * softplus(-0.5), 2 * softplus(1.5)},
	} {
		node := nodeOf("y = com.microsoft:FusedGemm a b", "activation", name,
			"activation_alpha", 2.0, "activation_beta", 0.5, "activation_gamma", 5.0)
		t.Run(name, row(1, node, f32(-1, 3).Reshape(2, 1), f32(1).Reshape(1, 1),
			f32(float32(want[0]), float32(want[1])).Reshape(2, 1)).holds)
	}
}

func TestDictVectorizerTakesAMatrixWithLabelledColumns(t *testing.T) {
	vectorize := func(output string, keys ...string) *pb.Node {
		return nodeOf(output+" = ai.onnx.ml:DictVectorizer x", "string_vocabulary", words(keys...))
	}
	m := modelOf(13, graphOf("x -> y", vectorize("h", "age", "city=Oslo"), nodeOf("y = Neg h")))
	m.Graph.Inputs[0].Type = &pb.Type{Map: &pb.MapType{Key: stringCode, Value: typeOf(float32Code)}}
	g := must(onnx.LoadBytes(m.Encode()))
	graphGives(t, g, weft.Values{"x": counting(3, 2)}, weft.Values{"y": counting(3, 2).Neg()})
	const want = `float32[? ?] map[weft.labels.x:["age","city=Oslo"]]`
	if got := fmt.Sprint(g.Inputs()[0].Type, g.Metadata()); got != want {
		t.Errorf("the input and the metadata are %s", got)
	}
	fails(t, runError(t, m, weft.Values{"x": counting(1, 3)}), weft.ErrShape, "each of 2 keys")

	var file bytes.Buffer
	check(t, onnx.Write(&file, g))
	if must(pb.DecodeModel(file.Bytes())).Graph.Inputs[0].Type.Map == nil {
		t.Error("the saved model does not take a map")
	}
	m.Graph.Nodes = append(m.Graph.Nodes, vectorize("other", "city=Oslo", "age"))
	fails(t, loadError(m), weft.ErrUnsupported, "two lists of labels")
}

func TestConstantFillTakesItsShapeFromAnAttributeOrAnInput(t *testing.T) {
	sevens := func(dims ...int) *weft.Tensor { return weft.Full(7, weft.Float32, dims...) }
	allHold(t,
		row(8, nodeOf("y = ConstantFill", "value", 7.0, "shape", ints{2, 3}), sevens(2, 3)),
		row(8, nodeOf("y = ConstantFill x", "value", 7.0, "extra_shape", ints{3}), i64(4, 5), sevens(2, 3)),
		row(8, nodeOf("y = ConstantFill x", "input_as_shape", 1, "dtype", 7), i64(2), i64(0, 0)),
	)
}
