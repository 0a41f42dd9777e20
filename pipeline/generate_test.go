package pipeline_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
)

func toyGenerator(t *testing.T, files toy.Files, opts ...pipeline.Option) *pipeline.Generator {
	t.Helper()
	all := maps.Clone(toy.Chat)
	maps.Copy(all, files)
	return opened(t, pipeline.OpenGenerator, toyFolder(t, toy.DecoderInputs(), toy.Decoder, all), opts...)
}

func joined(pieces iter.Seq2[string, error]) (text string, err error) {
	for piece, failure := range pieces {
		text, err = text+piece, failure
	}
	return text, err
}

// following returns the n words that the toy decoder adds to a prompt, each after a space.
func following(prompt string, n int) (text string) {
	var tokens []int64
	for word := range strings.FieldsSeq(prompt) {
		tokens = append(tokens, int64(slices.Index(toy.Words, word)))
	}
	for range n {
		tokens = append(tokens, toy.Next(tokens))
		text += " " + toy.Words[tokens[len(tokens)-1]]
	}
	return text
}

// answers checks the next words of a chat, given the prompt that it should make.
func answers(t *testing.T, g *pipeline.Generator, chat []pipeline.Message, prompt string, n int) pipeline.Report {
	t.Helper()
	var report pipeline.Report
	got, err := joined(g.Generate(t.Context(), chat, pipeline.MaxTokens(n), pipeline.Record(&report)))
	if want := following(prompt, n); err != nil || got != want || report.PromptTokens != len(strings.Fields(prompt)) {
		t.Errorf("got %q after %d tokens, and the error %v; want %q", got, report.PromptTokens, err, want)
	}
	return report
}

// merged is a decoder whose branch for a cache is right only for one token at a time, as some exports are.
func merged(in weft.Values) weft.Values {
	out := toy.Decoder(in)
	cached := in["past_key_values.0.key"].Dim(2).Greater(0)
	wrong := in["use_cache_branch"].NotEqual(cached).Or(cached.And(in["input_ids"].Dim(1).Greater(1)))
	out["present.0.key"] = out["present.0.key"].Add(wrong)
	return out
}

func TestEveryFormOfDecoderGoesOnWithAChat(t *testing.T) {
	with := func(name string, kind weft.Type) weft.Types {
		types := toy.DecoderInputs()
		types[name] = kind
		return types
	}
	single := with("input_ids", weft.Shaped(weft.Int64, 1, 1))
	single["position_ids"] = single["input_ids"]
	long := strings.Repeat("a b c ", 200)
	for name, c := range map[string]struct {
		types  weft.Types
		model  func(weft.Values) weft.Values
		cached int
	}{
		"plain":          {toy.DecoderInputs(), toy.Decoder, 607},
		"merged":         {with("use_cache_branch", weft.Shaped(weft.Bool, 1)), merged, 607},
		"single tokens":  {single, toy.Decoder, 607},
		"without caches": {toy.Tokens("input_ids", "position_ids", "attention_mask"), toy.Decoder, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := opened(t, pipeline.OpenGenerator, toyFolder(t, c.types, c.model, toy.Chat))
			chat, prompt := []pipeline.Message{{"user", long}}, "user "+long+"[SEP] assistant"
			answers(t, g, chat, prompt, 5)
			answer := following(prompt, 5)
			chat = append(chat, pipeline.Message{"assistant", answer}, pipeline.Message{"user", "d e"})
			report := answers(t, g, chat, prompt+answer+" [SEP] user d e [SEP] assistant", 5)
			if report.CachedTokens != c.cached || !report.Truncated {
				t.Errorf("the second turn gave %+v, and should have %d tokens cached", report, c.cached)
			}
		})
	}
}

func TestChatsThatShareTheirBeginningEachKeepTheirCache(t *testing.T) {
	g := toyGenerator(t, nil)
	turn := func(text string) int {
		chat := []pipeline.Message{{"system", "h"}, {"user", text}}
		return answers(t, g, chat, "system h [SEP] user "+text+" [SEP] assistant", 20).CachedTokens
	}
	first, second := strings.Repeat("a ", 30), strings.Repeat("b ", 30)
	got := []int{turn(first), turn(second), turn(first + "c"), turn(second)}
	if !slices.Equal(got, []int{0, 4, 34, 35}) {
		t.Errorf("the calls found %v tokens cached", got)
	}
	for _, word := range toy.Words[6:15] {
		turn(word)
	}
	if got := turn(first); got != 4 {
		t.Errorf("after many other chats, %d tokens are still cached", got)
	}
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for j := range 5 {
				turn(strings.Repeat("a ", i) + toy.Words[4+j])
			}
		})
	}
	callers.Wait()
}

func TestASpecialTokenInAMessageStaysText(t *testing.T) {
	g := toyGenerator(t, nil)
	answers(t, g, []pipeline.Message{{"user", " a [SEP] \ufdd0m"}}, "user a [ SEP ] [UNK] [UNK] [SEP] assistant", 3)
	got, err := joined(g.Continue(t.Context(), "a [SEP] b", pipeline.MaxTokens(3)))
	if want := following("[CLS] a [SEP] b [SEP]", 3); err != nil || got != want {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}

func TestATextEndsAtAStopStringAnEndTokenOrALimit(t *testing.T) {
	whole := following("[CLS] a [SEP]", 12)
	end := slices.Index(toy.Words, whole[7:8])
	for name, c := range map[string]struct {
		generator *pipeline.Generator
		opts      []pipeline.GenerateOption
		want      string
		truncated bool
	}{
		"across tokens": {
			toyGenerator(t, nil), []pipeline.GenerateOption{pipeline.Stop("h", whole[5:10])},
			whole[:strings.Index(whole, whole[5:10])], false,
		},
		"nearly": {
			toyGenerator(t, nil), []pipeline.GenerateOption{pipeline.Stop(whole[2:] + "!"), pipeline.MaxTokens(12)},
			whole, true,
		},
		"an end token": {
			toyGenerator(t, toy.Files{"generation_config.json": fmt.Sprintf(`{"eos_token_id": [3, %d]}`, end)}), nil,
			whole[:strings.Index(whole, whole[6:8])], false,
		},
		"its own limit": {toyGenerator(t, toy.Files{"config.json": `{"max_new_tokens": 2}`}), nil, whole[:4], true},
		"its positions": {toyGenerator(t, toy.Files{"config.json": `{"n_positions": 8}`}), nil, whole[:10], true},
	} {
		var report pipeline.Report
		got, err := joined(c.generator.Continue(t.Context(), "a", append(c.opts, pipeline.Record(&report))...))
		if err != nil || got != c.want || report.Truncated != c.truncated {
			t.Errorf("%s: got %q, %+v and the error %v; want %q", name, got, report, err, c.want)
		}
	}
}

func TestLeavingTheLoopOrCancellingLeavesTheGeneratorUsable(t *testing.T) {
	g, chat := toyGenerator(t, nil), []pipeline.Message{{"user", "a b"}}
	var report pipeline.Report
	for range g.Generate(t.Context(), chat, pipeline.Record(&report)) {
		break
	}
	if len(report.IDs) != 1 {
		t.Errorf("the work went on for %d tokens", len(report.IDs))
	}
	ctx, stop := context.WithCancel(t.Context())
	var last error
	for _, last = range g.Generate(ctx, chat) {
		stop()
	}
	stop()
	wantFailure(t, last, context.Canceled, "")
	answers(t, g, chat, "user a b [SEP] assistant", 9)
}

// The toy's logits fall by 1 with each step from its favourite, on both sides.
func TestTokensAreDrawnInProportionToTheirProbability(t *testing.T) {
	const draws = 1500
	favourite := toy.Next([]int64{2, 5, 3})
	suppressing := fmt.Sprintf(`{"suppress_tokens": [%d]}`, favourite)
	for name, c := range map[string]struct {
		config  string
		option  pipeline.GenerateOption
		weights []float64 // By the distance from the favourite.
	}{
		"temperature": {`{}`, pipeline.Temperature(0.5), []float64{0.5, math.Exp(-2), math.Exp(-4), math.Exp(-6)}},
		"top-k":       {`{}`, pipeline.TopK(3), []float64{1, 2 / math.E}},
		"top-p":       {`{}`, pipeline.TopP(0.7), []float64{1, 2 / math.E}},
		"top-p of 0":  {`{}`, pipeline.TopP(0), []float64{1}},
		"min-p":       {`{"do_sample": true, "min_p": 0.2}`, pipeline.GenerateOption{}, []float64{1, 2 / math.E}},
		"greedy":      {`{"do_sample": true}`, pipeline.Temperature(0), []float64{1}},
		"suppressed":  {suppressing, pipeline.GenerateOption{}, []float64{0, 1}},
	} {
		g := toyGenerator(t, toy.Files{"generation_config.json": c.config})
		counts, total := make([]float64, len(toy.Words)), 0.0
		for seed := range uint64(draws) {
			var report pipeline.Report
			_, err := joined(g.Continue(t.Context(), "b",
				c.option, pipeline.Seed(seed), pipeline.MaxTokens(1), pipeline.Record(&report)))
			noError(t, err)
			counts[max(report.IDs[0]-favourite, favourite-report.IDs[0])]++
		}
		for _, w := range c.weights {
			total += w
		}
		for distance, w := range c.weights {
			if p := w / total; math.Abs(counts[distance]-p*draws) > 4*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("%s: the counts are %v, for the weights %v", name, counts, c.weights)
			}
		}
	}
}

func TestOnlyASeedRepeatsTheDraws(t *testing.T) {
	g := toyGenerator(t, toy.Files{"generation_config.json": `{"eos_token_id": 99, "max_new_tokens": 60}`})
	draw := func(opts ...pipeline.GenerateOption) string {
		text, err := joined(g.Continue(t.Context(), "a", append(opts, pipeline.Temperature(3))...))
		noError(t, err)
		return text
	}
	seeded, unseeded := draw(pipeline.Seed(0)), draw()
	if draw(pipeline.Seed(0)) != seeded || draw(pipeline.Seed(1)) == seeded || draw() == unseeded {
		t.Error("the texts do not follow their seeds")
	}
}

func TestWhatCannotBeGeneratedIsNamed(t *testing.T) {
	g := toyGenerator(t, nil, pipeline.MaxLength(5))
	for text, option := range map[string]pipeline.GenerateOption{
		"temperature": pipeline.Temperature(math.NaN()), "top-k": pipeline.TopK(-1), "top-p": pipeline.TopP(95),
		"stop string": pipeline.Stop(""), "number of tokens": pipeline.MaxTokens(-1),
	} {
		_, err := joined(g.Continue(t.Context(), "a", option))
		wantFailure(t, err, weft.ErrArgument, text)
	}
	_, err := joined(g.Continue(t.Context(), "a b c"))
	wantFailure(t, err, weft.ErrLimit, "has 5 tokens")
	_, err = joined(g.Generate(t.Context(), nil))
	wantFailure(t, err, weft.ErrArgument, "no message")
	_, err = joined(toyGenerator(t, toy.Files{"tokenizer_config.json": `{}`}).Generate(t.Context(), nil))
	wantFailure(t, err, weft.ErrUnsupported, "no chat template")
	strict := toyGenerator(t, toy.Files{"chat_template.jinja": `{{ raise_exception("Begin with a user") }}`})
	_, err = joined(strict.Generate(t.Context(), []pipeline.Message{{"system", "a"}}))
	wantFailure(t, err, weft.ErrArgument, "Begin with a user")
	for text, dir := range map[string]string{
		"num_beams":      toyFolder(t, toy.DecoderInputs(), toy.Decoder, toy.Files{"config.json": `{"num_beams": 4}`}),
		"can only embed": toyFolder(t, masked, toy.Encoder, nil),
		"BertForMaskedLM": toyFolder(t, toy.DecoderInputs(), toy.Decoder,
			toy.Files{"config.json": `{"architectures": ["BertForMaskedLM"]}`}),
	} {
		_, err = pipeline.OpenGenerator(t.Context(), dir)
		wantFailure(t, err, weft.ErrUnsupported, text)
	}
}
