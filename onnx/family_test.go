package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

type ints = []int64

var nan = float32(math.NaN())

func reals(list ...float32) pb.Attribute {
	return pb.Attribute{Kind: pb.KindFloats, Floats: list}
}

func words(list ...string) pb.Attribute {
	return pb.Attribute{Kind: pb.KindTexts, Texts: list}
}

func strs(list ...string) *weft.Tensor { return weft.From(list) }

// inDomain is [example.model] where the opset is that of the node's own domain.
func (e example) inDomain(static bool) (m *pb.Model, in, want weft.Values) {
	m, in, want = e.model(static)
	m.Opsets[0].Domain = e.node.Domain
	return m, in, want
}

func (e example) holds(t *testing.T) {
	t.Run(e.node.OpType, func(t *testing.T) {
		for _, static := range []bool{false, true} {
			m, in, want := e.inDomain(static)
			gives(t, m, in, want)
		}
	})
}

func allHold(t *testing.T, examples ...example) {
	for _, e := range examples {
		e.holds(t)
	}
}

func TestImagesAreResizedAndSampledWhereTheirCoordinatesSay(t *testing.T) {
	const transform = "coordinate_transformation_mode"
	image, point := counting(1, 1, 2, 2), func(x, y float32) *weft.Tensor { return f32(x, y).Reshape(1, 1, 1, 2) }
	cell := func(v float32) *weft.Tensor { return f32(v).Reshape(1, 1, 1, 1) }
	allHold(t,
		row(9, nodeOf("y = Upsample x scales"), counting(2, 2), f32(1, 2), f32(0, 0, 1, 1, 2, 2, 3, 3).Reshape(2, 4)),
		row(10, nodeOf("y = Resize x scales"), counting(4), f32(0.6), f32(0, 2)),
		row(13, nodeOf("y = Resize x _ scales", "mode", "linear"), f32(0, 4), f32(2), f32(0, 1, 3, 4)),
		row(13, nodeOf("y = Resize x _ scales", "mode", "linear", transform, "align_corners"),
			counting(5), f32(0.5), f32(0, 4)),
		row(13, nodeOf("y = Resize x _ _ sizes", "mode", "cubic", "cubic_coeff_a", -0.5),
			f32(0, 0, 16, 0), i64(1), f32(9)),
		row(18, nodeOf("y = Resize x _ _ sizes", "mode", "linear", "antialias", 1, "exclude_outside", 1),
			f32(7, 0, 0, 14), i64(2), f32(3, 6)),
		row(18, nodeOf("y = Resize x _ _ sizes", "keep_aspect_ratio_policy", "not_larger"),
			counting(1, 2), i64(9, 4), f32(0, 0, 1, 1, 0, 0, 1, 1).Reshape(2, 4)),
		row(13, nodeOf("y = Resize x roi _ sizes", transform, "tf_crop_and_resize", "extrapolation_value", 9.0),
			counting(3), f32(0.5, 1.5), i64(3), f32(1, 2, 9)),
		row(20, nodeOf("y = GridSample x grid"), image, point(1, 0), cell(1)),
		row(20, nodeOf("y = GridSample x grid", "padding_mode", "border"), image, point(1, 0), cell(2)),
		row(20, nodeOf("y = GridSample x grid", "padding_mode", "reflection", "align_corners", 1),
			image, point(2, -1), cell(0.5)),
		row(20, nodeOf("y = AffineGrid theta size"),
			f32(2, 0, 1, 0, 1, 3).Reshape(1, 2, 3), i64(1, 1, 1, 2), f32(0, 3, 2, 3).Reshape(1, 1, 2, 2)),
		row(16, nodeOf("y = RoiAlign x rois batch"), image, f32(0, 0, 2, 2).Reshape(1, 4), i64(0), cell(1.5)),
		row(19, nodeOf("y = DeformConv x w offset", "strides", ints{2, 2}),
			image, cell(2), f32(1, 0.5).Reshape(1, 2, 1, 1), cell(5)),
		row(18, nodeOf("y = Col2Im x image block"), counting(1, 2, 2), i64(3), i64(2), f32(0, 3, 3).Reshape(1, 1, 3)),
		row(11, nodeOf("y = NonMaxSuppression boxes scores most overlap"),
			f32(0, 0, 2, 2, 2, 3, 0, 0, 5, 5, 6, 6).Reshape(1, 3, 4),
			f32(2, 3, 1).Reshape(1, 1, 3), i64(9), f32(0.5), i64(0, 0, 1, 0, 0, 2).Reshape(2, 3)),
	)
}

func TestQuantisedOperatorsRoundToEvenSaturateAndSumExactly(t *testing.T) {
	u8 := func(v ...uint8) *weft.Tensor { return weft.From(v) }
	i8 := func(v ...int8) *weft.Tensor { return weft.From(v) }
	const many = 301 // So many products of 255 and 255 sum to an odd number that float32 lacks.
	full, sum := u8(slices.Repeat([]uint8{255}, many)...), weft.From([]int32{many * 255 * 255})
	allHold(t,
		row(13, nodeOf("y = QuantizeLinear x scale zero"), f32(1, 3, -900, 900), f32(2), i8(1), i8(1, 3, -128, 127)),
		row(21, nodeOf("y = DequantizeLinear x scale zero", "axis", 0, "block_size", 2),
			u8(1, 2, 3), f32(2, 10), u8(0, 5), f32(2, 4, -20)),
		row(11, nodeOf("y scale zero = DynamicQuantizeLinear x"),
			f32(-10, 500), u8(0, 255), weft.From(float32(2)), weft.From(uint8(5))),
		row(10, nodeOf("y = MatMulInteger a b az bz"),
			u8(1, 2, 3, 4).Reshape(2, 2), i8(5, -6).Reshape(2, 1), u8(1, 4), i8(-1), weft.From([][]int32{{-5}, {-6}})),
		row(10, nodeOf("y = MatMulInteger a b"), full.Reshape(1, many), full, sum),
		row(10, nodeOf("y = ConvInteger x w"),
			full.Reshape(1, many, 1), full.Reshape(1, many, 1), sum.Reshape(1, 1, 1)),
		row(10, nodeOf("y = QLinearConv x xs xz w ws wz ys yz b"),
			u8(5).Reshape(1, 1, 1), f32(2), u8(1), i8(3).Reshape(1, 1, 1), f32(1), i8(0),
			f32(4), u8(100), weft.From([]int32{8}), u8(110).Reshape(1, 1, 1)),
	)
}

func TestAttentionLooksOnlyWhereItMay(t *testing.T) {
	// Equal scores average the values that can be seen.
	flat, values := weft.Zeros(weft.Float32, 1, 3, 1), f32(3, 6, 12).Reshape(1, 3, 1)
	out := func(v ...float32) *weft.Tensor { return f32(v...).Reshape(1, 3, 1) }
	oneHead := []any{"q_num_heads", 1, "kv_num_heads", 1}
	allHold(t,
		row(23, nodeOf("y = Attention q k v", append(oneHead, "is_causal", 1)...), flat, flat, values, out(3, 4.5, 7)),
		row(24, nodeOf("y = Attention q k v mask", append(oneHead, "softcap", 2.0)...), flat, flat, values,
			weft.From([][]bool{{false, true}, {false, false}, {true, true}}), out(6, 0, 4.5)),
		row(1, nodeOf("y = com.microsoft:Attention x w _ mask", "num_heads", 1),
			values, f32(0, 0, 1).Reshape(1, 3), weft.From([]int32{3, 1}), out(9, 9, 9)),
		row(1, nodeOf("y = com.microsoft:MultiHeadAttention q k v bias mask", "num_heads", 1),
			flat, flat, values, f32(0, 0, 1), weft.From([][]int32{{1, 0, 1}}), out(8.5, 8.5, 8.5)),
		row(27, nodeOf("y state = LinearAttention q k v", append(oneHead, "update_rule", "linear")...),
			out(1, 1, 2), out(1, 0, 1), values, out(3, 3, 30), f32(15).Reshape(1, 1, 1, 1)),
		row(27, nodeOf("y state = CausalConvWithState x w"),
			values.Reshape(1, 1, 3), f32(10, 1).Reshape(1, 1, 2),
			f32(3, 36, 72).Reshape(1, 1, 3), f32(12).Reshape(1, 1, 1)),
		row(23, nodeOf("y = RotaryEmbedding x cos sin at", "interleaved", 1, "rotary_embedding_dim", 2),
			f32(1, 2, 3, 4).Reshape(1, 1, 1, 4),
			f32(1, 0).Reshape(2, 1), f32(0, 1).Reshape(2, 1), i64(1).Reshape(1, 1),
			f32(-2, 1, 3, 4).Reshape(1, 1, 1, 4)),
		row(1, nodeOf("y = com.microsoft:SkipLayerNormalization x skip gamma beta"),
			f32(1, 2), f32(0, 3), f32(2, 3), f32(1, 1), f32(-1, 4)),
	)
}

// stump is a tree with one test of feature 0 against 1. Its leaves vote for target 0.
func stump(prefix, mode string, yes, no float32, attributes ...any) []any {
	return append(attributes,
		"nodes_treeids", ints{0, 0, 0}, "nodes_nodeids", ints{0, 1, 2}, "nodes_featureids", ints{0, 0, 0},
		"nodes_modes", words(mode, "LEAF", "LEAF"), "nodes_values", reals(1, 0, 0),
		"nodes_truenodeids", ints{1, 0, 0}, "nodes_falsenodeids", ints{2, 0, 0},
		prefix+"_treeids", ints{0, 0}, prefix+"_nodeids", ints{1, 2},
		prefix+"_ids", ints{0, 0}, prefix+"_weights", reals(yes, no))
}

func TestTreesCompareAsTheirModesSayAndRouteMissingValues(t *testing.T) {
	x := f32(0, 1, 2, nan).Reshape(4, 1)
	for mode, want := range map[string][]float32{
		"LEQ": {1, 1, 0, 0}, "LT": {1, 0, 0, 0}, "GTE": {0, 1, 1, 0}, "GT": {0, 0, 1, 0},
		"EQ": {0, 1, 0, 0}, "NEQ": {1, 0, 1, 1},
	} {
		for _, missingIsYes := range []int64{0, 1} {
			want[3] = max(want[3], float32(missingIsYes))
			attributes := stump("target", "BRANCH_"+mode, 1, 0,
				"nodes_missing_value_tracks_true", ints{missingIsYes, 0, 0})
			row(3, nodeOf("y = ai.onnx.ml:TreeEnsembleRegressor x", attributes...),
				x, f32(want...).Reshape(4, 1)).holds(t)
		}
	}
}

func TestTreesFindMembersOfSetsOfAnySize(t *testing.T) {
	const member = 6
	inf := float32(math.Inf(1))
	values := []float32{nan, -inf, -3, float32(math.Copysign(0, -1)), 0, 0.5, 1, 2, 3, 7, 8, 100, inf}
	x := f32(values...).Reshape(-1, 1)
	for size, set := 0, []float32{7, 0, inf, 2, 7, -3, 1, -inf}; size <= len(set); size++ {
		for _, missingIsYes := range []int64{0, 1} {
			want := make([]float32, len(values))
			for i, v := range values {
				if slices.Contains(set[:size], v) || i == 0 && missingIsYes == 1 {
					want[i] = 1
				}
			}
			row(5, nodeOf("y = ai.onnx.ml:TreeEnsemble x", "n_targets", 1, "tree_roots", ints{0},
				"nodes_modes", weft.From([]uint8{member}), "nodes_featureids", ints{0}, "nodes_splits", f32(0),
				"nodes_truenodeids", ints{0}, "nodes_trueleafs", ints{1},
				"nodes_falsenodeids", ints{1}, "nodes_falseleafs", ints{1},
				"nodes_missing_value_tracks_true", ints{missingIsYes},
				"membership_values", f32(append(slices.Clone(set[:size]), nan)...),
				"leaf_targetids", ints{0, 0}, "leaf_weights", f32(1, 0)), x, f32(want...).Reshape(-1, 1)).holds(t)
		}
	}
}

func TestSuppressionTellsScoresApartInTheirOwnType(t *testing.T) {
	boxes := f32(0, 0, 1, 1).Cast(weft.Float64).BroadcastTo(1, 2, 4)
	in := weft.Values{"boxes": boxes, "scores": weft.From([][][]float64{{{1, 1 + 1e-9}}}), "most": i64(1)}
	g := graphOf("boxes scores most -> y", nodeOf("y = NonMaxSuppression boxes scores most"))
	gives(t, modelOf(17, g), in, weft.Values{"y": i64(0, 0, 1).Reshape(1, 3)})
}

func TestMalformedTreesAreRefusedAtLoad(t *testing.T) {
	for phrase, change := range map[string][]any{
		"cycle": {"nodes_truenodeids", ints{0, 0, 0}}, "no node 7": {"nodes_falsenodeids", ints{7, 0, 0}},
		"target 3": {"target_ids", ints{0, 3}}, "differ in length": {"nodes_values", reals(1)},
	} {
		attributes := stump("target", "BRANCH_LEQ", 1, 0)
		at := slices.IndexFunc(attributes, func(a any) bool { name, _ := a.(string); return name == change[0] })
		attributes[at+1] = change[1]
		m, _, _ := row(3, nodeOf("y = ai.onnx.ml:TreeEnsembleRegressor x", attributes...)).inDomain(false)
		fails(t, loadError(m), weft.ErrFormat, phrase)
	}
}

func TestClassicalModelsGiveLabelsAndScores(t *testing.T) {
	x, ln3, labels := f32(0, 2).Reshape(2, 1), float32(math.Log(3)), []any{"classlabels_strings", words("no", "yes")}
	both, odds := strs("no", "yes"), f32(0.75, 0.25, 0.25, 0.75).Reshape(2, 2)
	const trees = "label p = ai.onnx.ml:TreeEnsembleClassifier x"
	allHold(t,
		row(3, nodeOf(trees, stump("class", "BRANCH_LEQ", 0.25, 0.75, labels...)...), x, both, odds),
		row(3, nodeOf(trees,
			stump("class", "BRANCH_LEQ", -ln3, ln3, append(labels, "post_transform", "LOGISTIC")...)...),
			x, both, odds),
		row(1, nodeOf("label p = ai.onnx.ml:LinearClassifier x", append(labels,
			"coefficients", reals(0, ln3), "intercepts", reals(ln3, 0), "post_transform", "SOFTMAX")...),
			x, both, odds),
		row(1, nodeOf("label p = ai.onnx.ml:SVMClassifier x", append(labels,
			"vectors_per_class", ints{1, 1}, "support_vectors", reals(0, 2),
			"coefficients", reals(1, -1), "rho", reals(1))...), x, both, f32(-1, 1, 3, -3).Reshape(2, 2)),
		row(1, nodeOf("y = ai.onnx.ml:Scaler x", "offset", reals(1, 2), "scale", reals(3)), i64(2, 0), f32(3, -6)),
		row(1, nodeOf("y = ai.onnx.ml:Normalizer x", "norm", "L2"),
			f32(3, -4, 0, 0).Reshape(2, 2), f32(0.6, -0.8, 0, 0).Reshape(2, 2)),
		row(1, nodeOf("y = ai.onnx.ml:Imputer x", "imputed_value_floats", reals(7, 8),
			"replaced_value_float", math.NaN()),
			f32(1, nan), f32(1, 8)),
		row(1, nodeOf("y = ai.onnx.ml:OneHotEncoder x", "cats_strings", words("b", "a")),
			strs("a", "z"), f32(0, 1, 0, 0).Reshape(2, 2)),
		row(4, nodeOf("y = ai.onnx.ml:LabelEncoder x", "keys_floats", reals(1, nan),
			"values_strings", words("one", "none")),
			f32(nan, 1, 2), strs("none", "one", "_Unused")),
		row(1, nodeOf("y = ai.onnx.ml:FeatureVectorizer a b", "inputdimensions", ints{1, 2}),
			f32(1, 2), f32(3), f32(1, 3, 0).Reshape(1, 3)),
	)
	m, in, want := row(1, nodeOf("p = ai.onnx.ml:ZipMap x", "classlabels_strings", words(`"no"`, "yes")),
		odds, odds).inDomain(false)
	gives(t, m, in, want)
	if got := must(onnx.LoadBytes(m.Encode())).Metadata()["weft.labels.p"]; got != `["\"no\"","yes"]` {
		t.Errorf("the labels are %s", got)
	}
}

// votingStump is a classifier of "no" and "yes" whose two leaves vote for the given classes.
func votingStump(classes ints, low, high float32, attributes ...any) *pb.Node {
	attributes = stump("class", "BRANCH_LEQ", low, high,
		append(attributes, "classlabels_strings", words("no", "yes"))...)
	attributes[len(attributes)-3] = classes
	return nodeOf("label p = ai.onnx.ml:TreeEnsembleClassifier x", attributes...)
}

func TestScoresHaveTheirClassesWithoutAZipMap(t *testing.T) {
	for after, want := range map[string]string{"ai.onnx.ml:Normalizer": `["no","yes"]`, "Neg": ""} {
		m := modelOf(17, graphOf("x->y", votingStump(ints{0, 0}, 0.5, 1), nodeOf("y = "+after+" p")))
		m.Opsets = append(m.Opsets, &pb.Opset{Domain: "ai.onnx.ml", Version: 3})
		if got := must(onnx.LoadBytes(m.Encode())).Metadata()["weft.labels.y"]; got != want {
			t.Errorf("after %s the labels are %q", after, got)
		}
	}
}

func TestTwoClassesAreScoredAsExportersMean(t *testing.T) {
	const transform, base = "post_transform", "base_values"
	x, ln3, both := f32(0, 2).Reshape(2, 1), float32(math.Log(3)), strs("no", "yes")
	scores := func(v ...float32) *weft.Tensor { return f32(v...).Reshape(2, 2) }
	odds := scores(0.75, 0.25, 0.25, 0.75)
	allHold(t,
		// A forest gives a tie to the first class.
		row(3, votingStump(ints{0, 0}, 0.5, 1), x, both, scores(0.5, 0.5, 0, 1)),
		// A transform, a base or a negative leaf each makes the score a margin.
		row(3, votingStump(ints{0, 0}, 0, ln3-1, transform, "LOGISTIC"),
			x, both, scores(0.5, 0.5, math.E/(3+math.E), 3/(3+math.E))),
		row(3, votingStump(ints{0, 0}, 0, 0.5, base, reals(-0.25)), x, both, scores(0.25, -0.25, -0.25, 0.25)),
		row(3, votingStump(ints{0, 0}, -1, 0.25), x, both, scores(1, -1, -0.25, 0.25)),
		// Otherwise each class has its own votes and base.
		row(3, votingStump(ints{0, 1}, ln3+1, ln3-1, base, reals(1, 2), transform, "SOFTMAX"), x, both, odds),
		row(3, votingStump(ints{1, 1}, -1, 0.25), x, both, scores(0, -1, 0, 0.25)),
		row(1, nodeOf("label p = ai.onnx.ml:LinearClassifier x", "classlabels_strings", words("no", "yes"),
			"coefficients", reals(ln3), "intercepts", reals(-ln3), transform, "LOGISTIC"), x, both, odds),
	)
}

func TestAmbiguousClassifiersAreRefusedAtLoad(t *testing.T) {
	const transform, labels = "post_transform", "classlabels_ints"
	for _, node := range []*pb.Node{
		votingStump(ints{0, 0}, -1, 1, "base_values", reals(1, 2)),
		votingStump(ints{1, 1}, -1, 1, "base_values", reals(1)),
		votingStump(ints{0, 0}, -1, 1, transform, "SOFTMAX"),
		nodeOf("label p = ai.onnx.ml:LinearClassifier x", labels, ints{0, 1},
			"coefficients", reals(1), "intercepts", reals(0), transform, "PROBIT"),
		nodeOf("label p = ai.onnx.ml:SVMClassifier x", labels, ints{0, 1},
			"vectors_per_class", ints{1, 1}, "support_vectors", reals(0, 2),
			"coefficients", reals(1, -1), "rho", reals(1), transform, "LOGISTIC"),
	} {
		m, _, _ := row(3, node).inDomain(false)
		fails(t, loadError(m), weft.ErrUnsupported, "ambiguous")
	}
}

func TestATargetWithoutVotesKeepsItsBase(t *testing.T) {
	attributes := stump("target", "BRANCH_LEQ", 1, 0, "n_targets", 2, "base_values", reals(10, 20))
	row(3, nodeOf("y = ai.onnx.ml:TreeEnsembleRegressor x", attributes...), f32(0), f32(11, 20).Reshape(1, 2)).holds(t)
}

func TestTokenizerKeepsLongEnoughTokensAndPadsThem(t *testing.T) {
	tokenizer := func(mark, shortest int, attributes ...any) *pb.Node {
		return nodeOf("y = com.microsoft:Tokenizer x",
			append(attributes, "mark", mark, "mincharnum", shortest, "pad_value", "#")...)
	}
	allHold(t,
		row(1, tokenizer(0, 2, "tokenexp", `\pL|\pL+`),
			strs("é to, be", "."), strs("to", "be", "#", "#").Reshape(2, 2)),
		row(1, tokenizer(0, 1, "separators", words(" ", "[,;]")),
			strs("a, b;c").Reshape(1, 1), strs("a", "b", "c").Reshape(1, 1, 3)),
		row(1, tokenizer(1, 1, "separators", words("")),
			strs("éa", ""), strs("\x02", "é", "a", "\x03", "\x02", "\x03", "#", "#").Reshape(2, 4)),
	)
}

func TestTextsAreSplitMatchedAndCounted(t *testing.T) {
	allHold(t,
		row(20, nodeOf("y = StringConcat a b"), strs("a", "b"), strs("!"), strs("a!", "b!")),
		row(20, nodeOf("y n = StringSplit x", "maxsplit", 1),
			strs(" a  b c", "d"), strs("a", "b c", "d", "").Reshape(2, 2), i64(2, 1)),
		row(20, nodeOf("y = RegexFullMatch x", "pattern", "a|ab"),
			strs("ab", "abc", "cab"), weft.From([]bool{true, false, false})),
		row(10, nodeOf("y = StringNormalizer x", "stopwords", words("the"), "case_change_action", "UPPER"),
			strs("The", "été"), strs("ÉTÉ")),
		row(9, nodeOf("y = TfIdfVectorizer x", "mode", "TF",
			"min_gram_length", 1, "max_gram_length", 2, "max_skip_count", 1,
			"pool_strings", words("a", "a", "b"), "ngram_counts", ints{0, 1}, "ngram_indexes", ints{1, 0}),
			strs("a", "a", "b", "a"), f32(2, 3)),
	)
}
