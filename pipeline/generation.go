package pipeline

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft"
)

// defaultMaxTokens ends the text of a model that never does so itself.
const defaultMaxTokens = 1024

// generation is the settings of one call, under their names in generation_config.json.
type generation struct {
	Start             *int64       `json:"bos_token_id"`
	Ends              list[int64]  `json:"eos_token_id"`
	MaxTokens         int          `json:"max_new_tokens"`
	Stops             list[string] `json:"stop_strings"`
	Sample            bool         `json:"do_sample"`
	Temperature       float64      `json:"temperature"`
	TopK              int          `json:"top_k"`
	TopP              float64      `json:"top_p"`
	MinP              float64      `json:"min_p"`
	RepetitionPenalty float64      `json:"repetition_penalty"`
	Suppressed        []int64      `json:"suppress_tokens"`

	seed   *uint64
	report *Report
}

// unimplemented has the other settings that change what transformers generates, with the values that do not.
// max_length is left out: files have it as a leftover default, which would cut every answer short.
var unimplemented = map[string]any{
	"num_beams": 1.0, "no_repeat_ngram_size": 0.0, "min_length": 0.0, "min_new_tokens": 0.0, "typical_p": 1.0,
	"epsilon_cutoff": 0.0, "eta_cutoff": 0.0, "penalty_alpha": 0.0, "guidance_scale": 1.0,
	"encoder_repetition_penalty": 1.0, "encoder_no_repeat_ngram_size": 0.0, "token_healing": false,
	"bad_words_ids": nil, "force_words_ids": nil, "begin_suppress_tokens": nil, "sequence_bias": nil,
	"forced_bos_token_id": nil, "forced_eos_token_id": nil, "exponential_decay_length_penalty": nil,
	"dola_layers": nil, "watermarking_config": nil,
}

// generation returns the folder's settings, which older models have in config.json.
func (f *folder) generation(ctx context.Context) (generation, error) {
	s := generation{Temperature: 1, TopK: 50, TopP: 1, RepetitionPenalty: 1} // Those of transformers.
	for _, name := range []string{"generation_config.json", "config.json"} {
		var all map[string]any
		found, err := f.decode(ctx, name, &s, &all)
		if err != nil {
			return s, err
		}
		for _, key := range slices.Sorted(maps.Keys(unimplemented)) {
			if items, isList := all[key].([]any); isList && len(items) == 0 {
				continue
			}
			if all[key] != nil && all[key] != unimplemented[key] {
				return s, failf(weft.ErrUnsupported,
					"%s has a %s of %v, which is not implemented: remove it to generate without", name, key, all[key])
			}
		}
		if found {
			break
		}
	}
	s.TopK = max(s.TopK, 0) // Some files have -1 for no limit.
	return s, nil
}

// with returns the settings as options change them, if those are in range.
func (s generation) with(opts []GenerateOption) (generation, error) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	refuse := func(format string, args ...any) (generation, error) {
		return s, failf(weft.ErrArgument, format, args...)
	}
	switch {
	case s.MaxTokens < 0:
		return refuse("the greatest number of tokens cannot be %d", s.MaxTokens)
	case !(s.Temperature >= 0) || math.IsInf(s.Temperature, 1):
		return refuse("the temperature must be finite and at least 0, not %v", s.Temperature)
	case s.TopK < 0:
		return refuse("top-k cannot be %d", s.TopK)
	case !(s.TopP >= 0 && s.TopP <= 1):
		return refuse("top-p must be from 0 to 1, not %v", s.TopP)
	case s.RepetitionPenalty <= 0:
		return refuse("the repetition penalty must be above 0, not %v", s.RepetitionPenalty)
	case slices.ContainsFunc(s.Stops, func(stop string) bool { return stop == "" || !utf8.ValidString(stop) }):
		return refuse("a stop string must be text, and not empty")
	}
	return s, nil
}

// GenerateOption changes one call of [Generator.Generate] or [Generator.Continue].
//
// A model takes its likeliest token each time, unless its folder asks for sampling, or one of
// [Temperature], [TopK] and [TopP] does.
type GenerateOption struct{ apply func(*generation) }

// MaxTokens ends the text after so many tokens. Without it, or with 0, the limit is the folder's, or else 1,024.
func MaxTokens(n int) GenerateOption {
	return GenerateOption{func(s *generation) { s.MaxTokens = cmp.Or(n, s.MaxTokens) }}
}

// Temperature divides the logits before a token is drawn. With 0, the likeliest token is always taken.
func Temperature(t float64) GenerateOption {
	return GenerateOption{func(s *generation) { s.Temperature, s.Sample = t, true }}
}

// TopK draws from the k likeliest tokens, or with 0 from all. Unless the folder says otherwise, k is 50.
func TopK(k int) GenerateOption {
	return GenerateOption{func(s *generation) { s.TopK, s.Sample = k, true }}
}

// TopP draws from the fewest tokens whose probabilities add up to p.
func TopP(p float64) GenerateOption {
	return GenerateOption{func(s *generation) { s.TopP, s.Sample = p, true }}
}

// Seed makes the draws repeatable. Without it, each call draws anew.
func Seed(seed uint64) GenerateOption {
	return GenerateOption{func(s *generation) { s.seed = &seed }}
}

// Stop ends the text just before the first of these strings, which is not given out.
func Stop(stops ...string) GenerateOption {
	return GenerateOption{func(s *generation) { s.Stops = slices.Concat(s.Stops, stops) }}
}

// Record has the call fill in a report, which is whole when the loop over its pieces has ended.
func Record(report *Report) GenerateOption {
	return GenerateOption{func(s *generation) { s.report = report }}
}
