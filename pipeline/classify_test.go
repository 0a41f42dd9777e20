package pipeline_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
)

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func sameLabels(got, want []pipeline.Label, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b pipeline.Label) bool {
		return a.Name == b.Name && math.Abs(a.Score-b.Score) <= tolerance
	})
}

func TestScoresFollowTheKindOfProblem(t *testing.T) {
	for problem, want := range map[string][2]float64{
		"single_label_classification": {sigmoid(2), sigmoid(-2)},
		"multi_label_classification":  {sigmoid(3), sigmoid(1)},
		"regression":                  {3, 1},
	} {
		files := toy.Files{"config.json": `{"id2label": {"1": "bee"}, "problem_type": "` + problem + `"}`}
		c := opened(t, pipeline.OpenClassifier, toyFolder(t, masked, toy.Counter(4, 5), files))
		got, err := c.Classify(t.Context(), []string{"a", "b a b b"})
		noError(t, err)
		if !sameLabels(got[1], []pipeline.Label{{"bee", want[0]}, {"LABEL_0", want[1]}}, 1e-12) {
			t.Errorf("%s: got %v, want the scores %v", problem, got[1], want)
		}
		_, err = c.ClassifyImages(t.Context(), nil)
		wantFailure(t, err, weft.ErrArgument, "classifies texts")
	}
}

func TestImagesOfAnySizeArePreparedAsTheFolderSays(t *testing.T) {
	brightness := func(in weft.Values) weft.Values {
		return weft.Values{"logits": in["pixel_values"].Mean(weft.Axes(2, 3))}
	}
	c := opened(t, pipeline.OpenClassifier, toyFolder(t,
		weft.Types{"pixel_values": weft.Shaped(weft.Float32, 2, 3, 4, 4)}, brightness, toy.Files{
			"config.json": `{"id2label": {"0": "red", "1": "green", "2": "blue"},
				"problem_type": "regression"}`,
			"preprocessor_config.json": `{"image_processor_type": "ViTImageProcessor", "size": 4}`,
		}))
	got, err := c.ClassifyImages(t.Context(), []*weft.Tensor{
		weft.From([]uint8{0, 51, 255}).BroadcastTo(9, 30, 3), weft.From([]uint8{255, 0, 51}).BroadcastTo(2, 1, 3),
	})
	noError(t, err)
	want := []pipeline.Label{{"blue", 1}, {"green", -0.6}, {"red", -1}}
	if !sameLabels(got[0], want, 1e-6) || got[1][0].Name != "red" {
		t.Errorf("got %v", got)
	}
	_, err = c.ClassifyImages(t.Context(), []*weft.Tensor{weft.Zeros(weft.Uint8, 1, 1, 3), weft.From(0.5)})
	wantFailure(t, err, weft.ErrArgument, "image 1")
	_, err = c.Classify(t.Context(), []string{"a"})
	wantFailure(t, err, weft.ErrArgument, "classifies images")
}

func TestAClassifierOfEachTokenIsRefused(t *testing.T) {
	each := func(in weft.Values) weft.Values { return weft.Values{"logits": toy.Encoder(in)["last_hidden_state"]} }
	c := opened(t, pipeline.OpenClassifier, toyFolder(t, masked, each, nil))
	_, err := c.Classify(t.Context(), []string{"a"})
	wantFailure(t, err, weft.ErrUnsupported, "one row of logits")
}

func TestARankingGoesByLogitsEvenWhereTheirScoresAreEqual(t *testing.T) {
	types := toy.Tokens("input_ids", "attention_mask", "token_type_ids")
	files := toy.Files{"config.json": `{"max_position_embeddings": 99, "pad_token_id": 0}`}
	texts := []string{"c", strings.Repeat("a ", 50), "a c a", strings.Repeat("a ", 60), "d"}
	want := []pipeline.Ranked{{3, 1, 60}, {1, 1, 50}, {2, sigmoid(2), 2}, {0, 0.5, 0}, {4, 0.5, 0}}
	for _, counted := range [][]int64{{4}, {5, 4}} {
		r := opened(t, pipeline.OpenReranker, toyFolder(t, types, toy.Counter(counted...), files))
		got, err := r.Rerank(t.Context(), "a a b", texts)
		noError(t, err)
		if !sameRanking(got, want, 1e-12) || got[0].Logit != want[0].Logit {
			t.Errorf("with %d labels, got %v", len(counted), got)
		}
	}
	r := opened(t, pipeline.OpenReranker, toyFolder(t, types, toy.Counter(4, 5, 6), files))
	_, err := r.Rerank(t.Context(), "a", texts)
	wantFailure(t, err, weft.ErrUnsupported, "3 labels")
}

func sameRanking(got, want []pipeline.Ranked, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b pipeline.Ranked) bool {
		return a.Index == b.Index && math.Abs(a.Score-b.Score) <= tolerance
	})
}
