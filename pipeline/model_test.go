package pipeline_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
)

func TestOutputsDecideWhichPipelinesAModelIs(t *testing.T) {
	for want, folder := range map[[4]bool]string{
		{true, false, false, false}: toyFolder(t, masked, toy.Encoder, nil),
		{false, true, true, false}:  toyFolder(t, masked, toy.Counter(4), nil),
		{false, true, false, false}: toyFolder(t, masked, toy.Counter(4, 5, 6), nil),
		{false, false, false, true}: toyFolder(t, toy.DecoderInputs(), toy.Decoder, toy.Chat),
		{}:                          toyFolder(t, toy.Tokens("x"), func(in weft.Values) weft.Values { return in }, nil),
	} {
		m := opened(t, pipeline.Open, folder)
		got := [4]bool{m.Embedder != nil, m.Classifier != nil, m.Reranker != nil, m.Generator != nil}
		if got != want || m.NoText != nil || m.Name != filepath.Base(folder) || m.Graph == nil {
			t.Errorf("got %+v, want the pipelines %v", m, want)
		}
	}
}

func TestAMissingTokenizerLeavesTheGraphAndADamagedOneIsAnError(t *testing.T) {
	folder := toyFolder(t, masked, toy.Encoder, toy.Files{"tokenizer.json": `{"model": `})
	_, err := pipeline.Open(t.Context(), folder)
	wantFailure(t, err, weft.ErrFormat, "tokenizer.json")

	noError(t, os.Remove(filepath.Join(folder, "tokenizer.json")))
	m := opened(t, pipeline.Open, folder)
	wantFailure(t, m.NoText, fs.ErrNotExist, "tokenizer.json")
	if m.Embedder != nil {
		t.Error("there is an embedder")
	}
}

func TestTokensAreCountedAsTheModelReadsThem(t *testing.T) {
	e := opened(t, pipeline.OpenEmbedder, toyFolder(t, masked, toy.Encoder, nil), pipeline.MaxLength(5))
	var counts []int
	for _, texts := range [][]string{{"a", "", "a b c d e"}, {}} {
		_, err := e.Embed(t.Context(), texts, pipeline.CountTokens(&counts))
		noError(t, err)
	}
	if !slices.Equal(counts, []int{3, 2, 5}) {
		t.Errorf("the counts are %v", counts)
	}
}
