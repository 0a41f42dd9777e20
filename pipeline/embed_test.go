package pipeline_test

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

var masked = toy.Tokens("input_ids", "attention_mask")

// pooledBy is the files of a model that pools and does no more.
func pooledBy(config string) toy.Files {
	return toy.Files{
		"modules.json":  `[{"path": "", "type": "a.Transformer"}, {"path": "p", "type": "a.b.Pooling"}]`,
		"p/config.json": config, "config.json": `{"max_position_embeddings": 500}`,
	}
}

func embeds(t *testing.T, e *pipeline.Embedder, texts []string, want [][]float64, opts ...pipeline.EmbedOption) {
	t.Helper()
	got, err := e.Embed(t.Context(), texts, opts...)
	if err != nil {
		t.Error(err)
		return
	}
	if err := wefttest.Diff(got, weft.From(want).Cast(weft.Float32), wefttest.Relative(1e-6)); err != nil {
		t.Error(err)
	}
}

// The texts are the ids 2 8 4 3 and 2 5 3.
func TestEachPoolingLeavesOutThePadding(t *testing.T) {
	for config, want := range map[string][][]float64{
		`{}`:                               {{17. / 4, 1.5}, {10. / 3, 1}},
		`{"pooling_mode_cls_token": true}`: {{2, 0}, {2, 0}},
		`{"pooling_mode": "max"}`:          {{8, 3}, {5, 2}},
		`{"pooling_mode": "mean_sqrt_len_tokens"}`:   {{17. / 2, 3}, {10 / math.Sqrt(3), math.Sqrt(3)}},
		`{"pooling_mode_weightedmean_tokens": true}`: {{4.2, 2}, {3.5, 8. / 6}},
		`{"pooling_mode": ["lasttoken", "cls"]}`:     {{3, 3, 2, 0}, {3, 2, 2, 0}},

		`{"pooling_mode_lasttoken": true, "pooling_mode_max_tokens": true}`: {{8, 3, 3, 3}, {5, 2, 3, 2}},
	} {
		t.Run(config, func(t *testing.T) {
			e := opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, toy.Encoder, pooledBy(config)))
			embeds(t, e, []string{"e a", "b"}, want)
		})
	}
}

func TestWithoutModulesTheMeanHasLengthOne(t *testing.T) {
	e := opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, toy.Encoder, nil))
	embeds(t, e, []string{"a"}, [][]float64{{3 / math.Sqrt(10), 1 / math.Sqrt(10)}})
	none, err := e.Embed(t.Context(), nil)
	noError(t, err)
	wefttest.Equal(t, none, weft.Zeros(weft.Float32, 0, 2))
}

func TestAnExportThatPoolsItselfIsTakenAsItIs(t *testing.T) {
	whole := func(in weft.Values) weft.Values {
		out := toy.Encoder(in)
		out["sentence_embedding"] = out["last_hidden_state"].Slice(weft.All(), weft.At(1))
		return out
	}
	embeds(t, opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, whole, nil)), []string{"c"}, [][]float64{{6, 1}})
	narrow := toy.Files{"config_sentence_transformers.json": `{"truncate_dim": 1}`}
	embeds(t, opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, whole, narrow)), []string{"c"}, [][]float64{{6}})
}

func TestDenseLayersFollowThePooling(t *testing.T) {
	dir := toyFolder(t, masked, toy.Encoder, toy.Files{
		"modules.json":  `[{"path": "p", "type": "Pooling"}, {"path": "d", "type": "Dense"}]`,
		"p/config.json": `{"pooling_mode": "max"}`,
		"d/config.json": `{"activation_function": "torch.nn.modules.activation.Tanh"}`,
	})
	noError(t, tensorio.Save(filepath.Join(dir, "d", "model.safetensors"), weft.Values{
		"linear.weight": weft.From([][]float32{{0.25, -1}}), "linear.bias": weft.From([]float32{0.5}),
	}))
	embeds(t, opened(t, pipeline.OpenEmbedder, dir), []string{"a"}, [][]float64{{math.Tanh(-0.5)}})
}

func TestPromptsComeFromTheFolder(t *testing.T) {
	files := pooledBy(`{"include_prompt": false}`)
	files["config_sentence_transformers.json"] = `{"prompts": {"query": "h h ", "document": "g "},
		"default_prompt_name": "document"}`
	e := opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, toy.Encoder, files))
	embeds(t, e, []string{"b"}, [][]float64{{4, 2.5}})
	embeds(t, e, []string{"b"}, [][]float64{{4, 3.5}}, pipeline.Prompt("query"))
	_, err := e.Embed(t.Context(), []string{"b"}, pipeline.Prompt("passage"))
	wantFailure(t, err, weft.ErrArgument, `["document" "query"]`)
}

func TestTheLengthComesFromTheMostSpecificFile(t *testing.T) {
	for _, c := range []struct {
		files  toy.Files
		option int
		want   float64
	}{
		{toy.Files{"config.json": `{}`}, 0, 6},
		{toy.Files{"config.json": `{"max_position_embeddings": 12, "model_type": "roberta"}`}, 0, 10},
		{toy.Files{"tokenizer_config.json": `{"model_max_length": 1000000000000000019884624838656}`}, 0, 500},
		{toy.Files{"tokenizer_config.json": "\ufeff" + `{"model_max_length": 9}`}, 0, 9},
		{toy.Files{"tokenizer_config.json": `{"model_max_length": 9}`,
			"sentence_bert_config.json": `{"max_seq_length": 11}`}, 0, 11},
		{toy.Files{"sentence_bert_config.json": `{"max_seq_length": 11}`}, 20, 20},
		{toy.Files{"sentence_bert_config.json": `{"processing_kwargs": {"text": {"max_length": 7}}}`}, 0, 7},
		{toy.Files{"config.json": `{"n_positions": 8.0, "limit": [-Infinity, "NaN"], "pad_token_id": [0, 1]}`}, 0, 8},
	} {
		files := pooledBy(`{"pooling_mode": "lasttoken"}`)
		maps.Copy(files, c.files)
		e := opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, toy.Encoder, files), pipeline.MaxLength(c.option))
		embeds(t, e, []string{strings.Repeat("a ", 600)}, [][]float64{{3, c.want - 1}})
	}
}

func TestEachTextGetsItsOwnRowWhateverTheBatchesAndTheCallers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	texts, want := make([]string, 300), make([][]float64, 300)
	for i := range texts {
		length, sum := rng.IntN(1+rng.IntN(60)), 2+3
		for range length {
			id := 4 + rng.IntN(8)
			texts[i], sum = texts[i]+" "+toy.Words[id], sum+id
		}
		want[i] = []float64{float64(sum) / float64(length+2), float64(length+1) / 2}
	}
	fixed := weft.Shaped(weft.Int32, 3, 64)
	// This one would show any padding, which it cannot be told about.
	unmasked := func(in weft.Values) weft.Values {
		return weft.Values{"sentence_embedding": toy.Encoder(in)["last_hidden_state"].Mean(weft.Axes(1))}
	}
	for name, dir := range map[string]string{
		"open":     toyFolder(t, masked, toy.Encoder, pooledBy(`{}`)),
		"fixed":    toyFolder(t, weft.Types{"input_ids": fixed, "attention_mask": fixed}, toy.Encoder, pooledBy(`{}`)),
		"unmasked": toyFolder(t, toy.Tokens("input_ids"), unmasked, pooledBy(`{}`)),
	} {
		t.Run(name, func(t *testing.T) {
			e := opened(t, pipeline.OpenEmbedder, dir)
			var callers sync.WaitGroup
			for from := range 3 {
				callers.Go(func() { embeds(t, e, texts[from*100:], want[from*100:]) })
			}
			callers.Wait()
		})
	}
}

func TestWhatCannotBeEmbeddedIsNamed(t *testing.T) {
	refusal := func(types weft.Types, model func(weft.Values) weft.Values, files toy.Files) error {
		_, err := pipeline.OpenEmbedder(t.Context(), toyFolder(t, types, model, files))
		return err
	}
	withFiles := func(files toy.Files) error { return refusal(masked, toy.Encoder, files) }
	wantFailure(t, withFiles(toy.Files{"modules.json": `[{"type": "x.LSTM"}]`}), weft.ErrUnsupported, "x.LSTM")
	unpooled := toy.Files{"modules.json": `[{"type": "Pooling", "path": "p"}]`}
	wantFailure(t, withFiles(unpooled), weft.ErrFormat, "p/config")
	wantFailure(t, withFiles(pooledBy(`{"pooling_mode": "median"}`)), weft.ErrUnsupported, "median")
	wantFailure(t, withFiles(toy.Files{"config.json": `{"n_positions": "9"}`}), weft.ErrFormat, "n_positions cannot be")
	chatty := toy.Files{"sentence_bert_config.json": `{"modality_config": {"message": {}}}`}
	wantFailure(t, withFiles(chatty), weft.ErrUnsupported, "modality message")
	wantFailure(t, refusal(toy.Tokens("input_ids", "bbox"), toy.Encoder, nil), weft.ErrUnsupported, "bbox")
	wantFailure(t, refusal(masked, toy.Counter(4), nil), weft.ErrUnsupported, "feature-extraction")

	dir := toyFolder(t, masked, toy.Encoder, pooledBy(`{}`))
	_, err := pipeline.OpenEmbedder(t.Context(), dir, pipeline.MaxLength(501))
	wantFailure(t, err, weft.ErrArgument, "500 positions")
	e := opened(t, pipeline.OpenEmbedder, dir)
	_, err = e.Embed(t.Context(), []string{"a", "caf\xe9"})
	wantFailure(t, err, weft.ErrArgument, "text 1")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = e.Embed(stopped, []string{"a"})
	wantFailure(t, err, context.Canceled, "")
	noError(t, os.Remove(filepath.Join(dir, "tokenizer.json")))
	_, err = pipeline.OpenEmbedder(t.Context(), dir)
	wantFailure(t, err, os.ErrNotExist, "tokenizer.json")
}
