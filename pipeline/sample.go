package pipeline

import (
	"math"
	"math/rand/v2"

	"github.com/weft/weft"
)

// sampler chooses tokens. Its steps come in the order of transformers'.
type sampler struct {
	generation
	rng *rand.Rand
}

func newSampler(s generation) sampler {
	seed := rand.Uint64()
	if s.seed != nil {
		seed = *s.seed
	}
	return sampler{s, rand.New(rand.NewPCG(seed, 0))}
}

// next returns the token that follows some others, given its logits, which it may change.
func (s sampler) next(logits []float32, earlier []int64) (int64, error) {
	s.penalize(logits, earlier)
	all := weft.Wrap(logits)
	best, err := weft.Item[int64](all.ArgMax())
	if err != nil {
		return 0, err
	}
	if greatest := float64(logits[best]); math.IsNaN(greatest) || math.IsInf(greatest, 0) {
		return 0, failf(weft.ErrArithmetic, "the model gives a logit of %v after %d tokens", greatest, len(earlier))
	}
	if !s.Sample || s.Temperature == 0 {
		return best, nil
	}
	likeliest, ids := all.TopK(leastPositive(s.TopK, len(logits)), 0)
	weights, err := weft.View[float64](likeliest.Cast(weft.Float64).Sub(logits[best]).Div(s.Temperature).Exp())
	if err != nil {
		return 0, err
	}
	return weft.ItemAt[int64](ids, s.draw(weights))
}

func (s sampler) penalize(logits []float32, earlier []int64) {
	known := func(id int64) bool { return id >= 0 && id < int64(len(logits)) }
	if penalty := float32(s.RepetitionPenalty); penalty != 1 {
		seen := make([]bool, len(logits))
		for _, id := range earlier {
			switch {
			case !known(id) || seen[id]:
			case logits[id] < 0:
				logits[id], seen[id] = logits[id]*penalty, true
			default:
				logits[id], seen[id] = logits[id]/penalty, true
			}
		}
	}
	for _, id := range s.Suppressed {
		if known(id) {
			logits[id] = float32(math.Inf(-1))
		}
	}
}

// draw returns a position among falling weights, of which the first is 1.
func (s sampler) draw(weights []float64) int {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	kept, mass := 1, weights[0]
	for kept < len(weights) && mass < s.TopP*total && weights[kept] >= s.MinP {
		kept, mass = kept+1, mass+weights[kept]
	}
	left := s.rng.Float64() * mass
	for i, w := range weights[:kept-1] {
		if left -= w; left < 0 {
			return i
		}
	}
	return kept - 1
}
