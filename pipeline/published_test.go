package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

// reference is what testdata/reference.py prints.
type reference struct {
	Texts, Photos       []string
	Query               string
	Vectors, Varied     [][]float32
	Ranking             []pipeline.Ranked
	Sentiments, Classes [][]pipeline.Label
	Turns               []struct {
		Chat    []pipeline.Message
		IDs     []int64
		Text    string
		Penalty float64
	}
}

func TestPublishedModelsGivePythonsAnswers(t *testing.T) {
	python, exports := os.Getenv("WEFT_HUB_PYTHON"), os.Getenv("WEFT_EXPORTS")
	if python == "" || exports == "" || testing.Short() {
		t.Skip("it needs WEFT_HUB_PYTHON, WEFT_EXPORTS and downloads, which .ci/run gives it")
	}
	dir, log := t.TempDir(), new(strings.Builder)
	script := exec.CommandContext(t.Context(), python, "testdata/reference.py", dir)
	script.Stderr = log
	printed, err := script.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	var want reference
	noError(t, json.Unmarshal(printed, &want))
	exported := func(name string) string { return filepath.Join(exports, name) }

	t.Run("embed", func(t *testing.T) {
		got, err := opened(t, pipeline.OpenEmbedder, "hf:Xenova/all-MiniLM-L6-v2").Embed(t.Context(), want.Texts)
		noError(t, err)
		wefttest.Equal(t, got, want.Vectors, wefttest.Absolute(1e-5))
		varied := opened(t, pipeline.OpenEmbedder, filepath.Join(dir, "varied"))
		got, err = varied.Embed(t.Context(), want.Texts, pipeline.Prompt("query"))
		noError(t, err)
		wefttest.Equal(t, got, want.Varied, wefttest.Absolute(1e-5))
	})
	t.Run("rerank", func(t *testing.T) {
		r := opened(t, pipeline.OpenReranker, exported("ms-marco-MiniLM-L6-v2"))
		got, err := r.Rerank(t.Context(), want.Query, want.Texts)
		if err != nil || !sameRanking(got, want.Ranking, 1e-5) {
			t.Errorf("got %v and the error %v, want %v", got, err, want.Ranking)
		}
	})
	t.Run("texts", func(t *testing.T) {
		c := opened(t, pipeline.OpenClassifier, exported("distilbert-base-uncased-finetuned-sst-2-english"))
		got, err := c.Classify(t.Context(), want.Texts)
		noError(t, err)
		for i, labels := range want.Sentiments {
			if !sameLabels(got[i], labels, 1e-5) {
				t.Errorf("text %d: got %v, want %v", i, got[i], labels)
			}
		}
	})
	t.Run("photos", func(t *testing.T) { classifiesPhotos(t, exported("resnet-50"), want) })
	t.Run("chat", func(t *testing.T) { chats(t, exported("SmolLM2-135M-Instruct"), want) })
}

func classifiesPhotos(t *testing.T, model string, want reference) {
	images := make([]*weft.Tensor, len(want.Photos))
	for i, path := range want.Photos {
		var err error
		images[i], err = tensorio.LoadTensor(path, tensorio.Upright())
		noError(t, err)
	}
	got, err := opened(t, pipeline.OpenClassifier, model).ClassifyImages(t.Context(), images)
	noError(t, err)
	for i, labels := range want.Classes {
		tolerance := 0.05 // The decoders of a lossy file differ in how they enlarge its colours.
		if filepath.Ext(want.Photos[i]) == ".png" {
			tolerance = 1e-4
		}
		if !sameLabels(got[i][:1], labels, tolerance) {
			t.Errorf("%s: got %v, want %v", want.Photos[i], got[i][0], labels)
		}
	}
}

func chats(t *testing.T, model string, want reference) {
	g := opened(t, pipeline.OpenGenerator, model)
	read := 0
	for i, turn := range want.Turns {
		if turn.Penalty != 1 {
			g, read = opened(t, pipeline.OpenGenerator, withPenalty(t, model, turn.Penalty)), 0
		}
		var report pipeline.Report
		text, err := joined(g.Generate(t.Context(), turn.Chat, pipeline.MaxTokens(32), pipeline.Record(&report)))
		if err != nil || text != turn.Text || !slices.Equal(report.IDs, turn.IDs) || report.CachedTokens != read {
			t.Errorf("turn %d: got %q, %+v and the error %v; want %q, with %d tokens cached",
				i, text, report, err, turn.Text, read)
		}
		read = report.PromptTokens + len(report.IDs) - 1
	}
}

// withPenalty returns a folder with the model's files, and a repetition penalty.
func withPenalty(t *testing.T, model string, penalty float64) string {
	dir := t.TempDir()
	for _, name := range []string{"model.onnx", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"} {
		noError(t, os.Symlink(filepath.Join(model, name), filepath.Join(dir, name)))
	}
	config := fmt.Appendf(nil, `{"repetition_penalty": %v}`, penalty)
	noError(t, os.WriteFile(filepath.Join(dir, "generation_config.json"), config, 0o600))
	return dir
}
