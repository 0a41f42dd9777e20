package pipeline

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer"
)

// Generator continues texts and chats with a decoder-only language model.
//
// It keeps the caches of its last few calls. A prompt that begins as an earlier text did, as the next turn
// of a chat does, is read only from where the two differ.
type Generator struct {
	tokenizer *tokenizer.Tokenizer
	decoder   *decoder
	chat      *chatFormat // It is nil without a template.
	defaults  generation
	maxLength int // It is 0 without a limit.
}

// Message is one turn of a chat. The usual roles are "system", "user" and "assistant".
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Report says what one call of [Generator.Generate] or [Generator.Continue] did.
type Report struct {
	// IDs are the generated tokens, including one that has ended the text or completed a stop string.
	IDs []int64
	// PromptTokens is the length of the prompt, of which the first CachedTokens were not read again.
	PromptTokens, CachedTokens int
	// Truncated says that a limit on the tokens has ended the text.
	Truncated bool
	// PromptTime is the time to the first token, and GenerateTime that of the others, without the caller's own.
	PromptTime, GenerateTime time.Duration
}

// OpenGenerator opens a decoder, with or without a cache of keys and values. Its generation_config.json gives
// the tokens that end a text, and the defaults for each [GenerateOption].
func OpenGenerator(ctx context.Context, model string, opts ...Option) (*Generator, error) {
	return open(ctx, model, opts, func(f *folder) (*Generator, error) { return f.generator(ctx) })
}

func (f *folder) generator(ctx context.Context) (g *Generator, err error) {
	g = &Generator{maxLength: cmp.Or(f.maxLength, f.config.positions())}
	if g.decoder, err = f.decoder(ctx); err != nil {
		return nil, err
	}
	if g.tokenizer, err = f.tokenizer(ctx); err != nil {
		return nil, err
	}
	special, err := f.specialTokens(ctx)
	if err != nil {
		return nil, err
	}
	if g.chat, err = f.chatFormat(ctx, special); err != nil {
		return nil, err
	}
	if g.defaults, err = f.generation(ctx); err != nil {
		return nil, err
	}
	if id, found := g.tokenizer.ID(special["eos_token"]); found && len(g.defaults.Ends) == 0 {
		g.defaults.Ends = []int64{id}
	}
	return g, nil
}

// Chats reports whether the folder has a chat template, which [Generator.Generate] needs.
func (g *Generator) Chats() bool { return g.chat != nil }

// Generate yields the assistant's answer to a chat, piece by piece as the tokens come. Each piece is whole
// characters. An error is the last that it yields. Leaving the loop stops the work.
//
// A message's content stays text, even where it spells one of the model's special tokens.
func (g *Generator) Generate(ctx context.Context, chat []Message, opts ...GenerateOption) iter.Seq2[string, error] {
	return g.stream(ctx, opts, func() ([]int64, error) {
		if !g.Chats() {
			return nil, failf(weft.ErrUnsupported, "the model has no chat template, so it can only continue a text")
		}
		return g.chat.prompt(ctx, g.tokenizer, chat)
	})
}

// Continue is [Generator.Generate] for a plain text, without a template. Special tokens in it count as such.
func (g *Generator) Continue(ctx context.Context, text string, opts ...GenerateOption) iter.Seq2[string, error] {
	return g.stream(ctx, opts, func() ([]int64, error) {
		encoding, err := encodeWhole(g.tokenizer, text)
		if len(encoding.IDs) == 0 && g.defaults.Start != nil {
			return []int64{*g.defaults.Start}, err
		}
		return encoding.IDs, err
	})
}

func (g *Generator) stream(ctx context.Context, opts []GenerateOption,
	prompt func() ([]int64, error)) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		settings, err := g.defaults.with(opts)
		settings.report = cmp.Or(settings.report, new(Report))
		*settings.report = Report{}
		var ids []int64
		if err == nil {
			ids, err = prompt()
		}
		wanted := true
		if err == nil {
			err = g.write(ctx, settings, ids, func(piece string) bool {
				wanted = wanted && (piece == "" || yield(piece, nil))
				return wanted
			})
		}
		if err != nil && wanted {
			yield("", err)
		}
	}
}

// write continues the tokens of a prompt for as long as emit wants more.
func (g *Generator) write(ctx context.Context, s generation, tokens []int64, emit func(string) bool) error {
	room := cmp.Or(s.MaxTokens, defaultMaxTokens)
	switch {
	case len(tokens) == 0:
		return failf(weft.ErrArgument, "the prompt has no tokens")
	case g.maxLength > 0 && len(tokens) >= g.maxLength:
		return failf(weft.ErrLimit,
			"the prompt has %d tokens, and the limit of %d leaves no room for an answer", len(tokens), g.maxLength)
	case g.maxLength > 0:
		room = min(room, g.maxLength-len(tokens))
	}
	start, state := time.Now(), g.decoder.resume(tokens)
	defer g.decoder.keep(state)
	report := s.report
	report.PromptTokens, report.CachedTokens = len(tokens), len(state.tokens)
	sampler, text, stops := newSampler(s), g.tokenizer.NewStream(tokens), stopper{stops: s.Stops}
	for ; ; start = time.Now() {
		logits, err := g.decoder.advance(ctx, state, tokens)
		if err != nil {
			return err
		}
		id, err := sampler.next(logits, tokens)
		if err != nil {
			return err
		}
		tokens, report.IDs = append(tokens, id), append(report.IDs, id)
		ended, full, piece := slices.Contains(s.Ends, id), len(report.IDs) == room, ""
		if !ended {
			piece = text.Next(id)
		}
		if ended || full {
			piece += text.Flush()
		}
		if err := text.Err(); err != nil {
			return err
		}
		piece, stopped := stops.pass(piece, ended || full)
		report.Truncated = full && !ended && !stopped
		if len(report.IDs) == 1 {
			report.PromptTime = time.Since(start)
		} else {
			report.GenerateTime += time.Since(start)
		}
		if !emit(piece) || ended || full || stopped {
			return nil
		}
	}
}
