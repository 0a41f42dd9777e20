package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer"
)

// Reranker orders texts by how well they answer a query, with a model that reads the two together.
type Reranker struct{ encoder *encoder }

// Ranked is a text's place in the list that was given, and its score.
type Ranked struct {
	Index int     `json:"index"`
	Score float64 `json:"score"`
	Logit float64 `json:"-"` // The score is its sigmoid.
}

// OpenReranker opens a cross-encoder: a classifier of pairs with one logit, or with two of which the
// second is for a relevant text.
func OpenReranker(ctx context.Context, model string, opts ...Option) (*Reranker, error) {
	return open(ctx, model, opts, func(f *folder) (*Reranker, error) {
		e, err := f.scorer(ctx)
		return &Reranker{e}, err
	})
}

// Rerank returns all the texts, the best first. A score is the sigmoid of the model's logit, from 0 to 1.
// If a pair is too long, the longer of the two is cut short.
func (r *Reranker) Rerank(ctx context.Context, query string, texts []string) ([]Ranked, error) {
	ranking := make([]Ranked, len(texts))
	if len(texts) == 0 {
		return ranking, nil
	}
	logits, err := r.encoder.logits(ctx, len(texts), func(i int) (tokenizer.Encoding, error) {
		return r.encoder.tokenizer.EncodePair(query, texts[i], r.encoder.options...)
	})
	if err != nil {
		return nil, err
	}
	switch labels := logits.Shape()[1]; labels {
	case 1:
	case 2:
		logits = logits.Diff(1)
	default:
		return nil, failf(weft.ErrUnsupported, "the model has %d labels, and a reranker has one or two", labels)
	}
	raw, err := weft.ToSlice[float64](logits)
	if err != nil {
		return nil, err
	}
	scores, err := weft.ToSlice[float64](logits.Sigmoid())
	for i, score := range scores {
		ranking[i] = Ranked{i, score, raw[i]}
	}
	// Far from 0, different logits have one sigmoid, so they give the order.
	slices.SortStableFunc(ranking, func(a, b Ranked) int { return cmp.Compare(b.Logit, a.Logit) })
	return ranking, err
}
