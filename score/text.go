package score

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// textsAtOnce is enough for a pipeline to find texts of similar length for its batches.
const textsAtOnce = 512

func ofTexts(outputs []port, run func(context.Context, []string) (weft.Values, error)) *Model {
	return &Model{
		inputs: []port{{name: "text", dtype: weft.String}}, outputs: outputs, rowsAtOnce: textsAtOnce,
		run: func(ctx context.Context, in weft.Values) (weft.Values, error) {
			texts, err := weft.ToSlice[string](in["text"])
			if err != nil {
				return nil, err
			}
			return run(ctx, texts)
		},
	}
}

func embedding(e *pipeline.Embedder) *Model {
	return ofTexts([]port{{name: "embedding"}}, func(ctx context.Context, texts []string) (weft.Values, error) {
		vectors, err := e.Embed(ctx, texts)
		return weft.Values{"embedding": vectors}, err
	})
}

// ranking gives the score of a text for a query. Adjacent rows that have one query run together.
func ranking(r *pipeline.Reranker) *Model {
	run := func(ctx context.Context, in weft.Values) (weft.Values, error) {
		queries, badQueries := weft.ToSlice[string](in["query"])
		texts, err := weft.ToSlice[string](in["text"])
		if err = cmp.Or(badQueries, err); err != nil {
			return nil, err
		}
		scores := make([]float32, len(texts))
		for start, end := 0, 0; start < len(texts); start = end {
			for end < len(texts) && queries[end] == queries[start] {
				end++
			}
			ranks, err := r.Rerank(ctx, queries[start], texts[start:end])
			if err != nil {
				return nil, err
			}
			for _, rank := range ranks {
				scores[start+rank.Index] = float32(rank.Score)
			}
		}
		return weft.Values{"score": weft.Wrap(scores)}, nil
	}
	inputs := []port{{name: "query", dtype: weft.String}, {name: "text", dtype: weft.String}}
	return &Model{inputs: inputs, outputs: []port{{name: "score"}}, run: run, rowsAtOnce: textsAtOnce}
}

// classifying gives the likeliest label, and the score of each in the order of their names.
// A model with one label is a cross-encoder.
func classifying(ctx context.Context, model *pipeline.Model) (*Model, error) {
	c := model.Classifier
	sample, err := c.Classify(ctx, []string{"."})
	if err != nil {
		return nil, err
	}
	if len(sample[0]) == 1 && model.Reranker != nil {
		return ranking(model.Reranker), nil
	}
	var names []string
	for _, label := range sample[0] {
		names = append(names, label.Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) < max(len(sample[0]), 1) {
		return nil, failf(weft.ErrFormat, "the model's labels must each have a name of their own")
	}
	outputs := []port{{name: "label"}, {name: "score", labels: names}}
	return ofTexts(outputs, func(ctx context.Context, texts []string) (weft.Values, error) {
		all, err := c.Classify(ctx, texts)
		best, scores := make([]string, len(all)), make([]float32, len(all)*len(names))
		for row, labels := range all {
			best[row] = labels[0].Name
			for _, label := range labels {
				column, _ := slices.BinarySearch(names, label.Name)
				scores[row*len(names)+column] = float32(label.Score)
			}
		}
		return weft.Values{"label": weft.Wrap(best), "score": weft.Wrap(scores, len(all), len(names))}, err
	}), nil
}
