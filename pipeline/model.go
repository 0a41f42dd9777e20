package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/weft/weft"
)

// Model is a graph, with the pipelines for texts that it can be. They share its weights.
type Model struct {
	// Name is that of the model's folder or repository.
	Name  string
	Graph *weft.Graph

	// Each of these is nil unless the model is of that kind. One with one or two labels both classifies and reranks.
	Embedder   *Embedder
	Classifier *Classifier
	Reranker   *Reranker
	Generator  *Generator
	// NoText says why a model that takes tokens has none of those, such as the lack of a tokenizer.
	NoText error
}

// Open opens a model of any kind, for a program that is not told which. Its outputs decide: vectors make an
// [Embedder], logits for each text a [Classifier], and logits for each token a [Generator].
func Open(ctx context.Context, model string, opts ...Option) (*Model, error) {
	return open(ctx, model, opts, func(f *folder) (*Model, error) {
		m := &Model{Name: f.Name(), Graph: f.graph}
		if !slices.ContainsFunc(f.graph.Inputs(), func(p weft.Port) bool { return p.Name == "input_ids" }) {
			return m, nil
		}
		err := f.pipelines(ctx, m)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, weft.ErrUnsupported) || errors.Is(err, weft.ErrShape) {
			m.NoText, err = err, nil
		}
		return m, err
	})
}

func (f *folder) pipelines(ctx context.Context, m *Model) (err error) {
	outputs := f.graph.Outputs()
	at := slices.IndexFunc(outputs, func(p weft.Port) bool { return p.Name == "logits" })
	if at < 0 {
		m.Embedder, err = f.embedder(ctx)
		return err
	}
	sizes := outputs[at].Type.Shape()
	if len(sizes) != 2 {
		m.Generator, err = f.generator(ctx)
		return err
	}
	scorer, err := f.scorer(ctx)
	if err != nil {
		return err
	}
	m.Classifier = &Classifier{config: f.config, texts: scorer}
	if sizes[1] <= 2 {
		m.Reranker = &Reranker{scorer}
	}
	return nil
}
