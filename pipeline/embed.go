package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer"
)

// Embedder makes vectors of texts, as sentence-transformers does.
type Embedder struct {
	encoder *encoder
	head    head
	config  sentenceConfig
}

// OpenEmbedder opens a model that gives a vector for each token or for each text. It pools, projects
// and normalises as the folder's modules.json says, or else takes the mean and scales it to length 1.
func OpenEmbedder(ctx context.Context, model string, opts ...Option) (*Embedder, error) {
	return open(ctx, model, opts, func(f *folder) (*Embedder, error) { return f.embedder(ctx) })
}

func (f *folder) embedder(ctx context.Context) (e *Embedder, err error) {
	e = new(Embedder)
	if e.config, err = f.sentenceConfig(ctx); err != nil {
		return nil, err
	}
	if e.head, err = f.head(ctx); err != nil {
		return nil, err
	}
	if e.encoder, err = f.encoder(ctx, e.head.output, e.config.length()); err != nil {
		return nil, err
	}
	return e, nil
}

// EmbedOption changes one call of [Embedder.Embed].
type EmbedOption struct {
	prompt string
	counts *[]int
}

// Prompt puts the folder's prompt of this name, such as "query" or "document", before each text.
// Without it, the folder's default applies, if there is one.
func Prompt(name string) EmbedOption { return EmbedOption{prompt: name} }

// CountTokens has the call append to counts how many tokens the model reads of each text.
func CountTokens(counts *[]int) EmbedOption { return EmbedOption{counts: counts} }

// Embed returns float32 [texts, width], with a row for each text. A text that is too long is cut short.
func (e *Embedder) Embed(ctx context.Context, texts []string, opts ...EmbedOption) (*weft.Tensor, error) {
	name, counts := e.config.DefaultPrompt, new([]int)
	for _, opt := range opts {
		name, counts = cmp.Or(opt.prompt, name), cmp.Or(opt.counts, counts)
	}
	prompt, found := e.config.Prompts[name]
	if !found && name != "" {
		return nil, failf(weft.ErrArgument, "the model has no prompt %q: it has %q",
			name, slices.Sorted(maps.Keys(e.config.Prompts)))
	}
	if len(texts) == 0 {
		one, err := e.Embed(ctx, []string{"."}, Prompt(name)) // Only a run shows the width.
		if err != nil {
			return nil, err
		}
		return one.Slice(weft.Range(0, 0)), nil
	}
	skipped, err := e.unpooled(prompt)
	if err != nil {
		return nil, err
	}
	encodings, err := e.encoder.encode(ctx, len(texts), func(i int) (tokenizer.Encoding, error) {
		return e.tokenize(prompt + texts[i])
	})
	if err != nil {
		return nil, err
	}
	for _, encoding := range encodings {
		*counts = append(*counts, len(encoding.IDs))
	}
	return e.encoder.rows(ctx, encodings, func(y, mask *weft.Tensor) (*weft.Tensor, error) {
		y, err := e.head.apply(y, mask.With(0, weft.All(), weft.Range(0, skipped)))
		if e.config.Width > 0 {
			y = y.Slice(weft.All(), weft.Range(0, e.config.Width))
		}
		return y, err
	})
}

func (e *Embedder) tokenize(text string) (tokenizer.Encoding, error) {
	if e.config.Lowercase {
		text = strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // Python keeps that dot.
	}
	return e.encoder.tokenizer.Encode(text, e.encoder.options...)
}

// unpooled returns how many tokens at the start of each text the pooling leaves out.
func (e *Embedder) unpooled(prompt string) (int, error) {
	if prompt == "" || e.head.poolsPrompt {
		return 0, nil
	}
	encoding, err := e.tokenize(prompt)
	n := len(encoding.IDs)
	if n > 0 && encoding.Offsets[n-1] == [2]int{} {
		n-- // The token that closes the prompt comes after the text.
	}
	return n, err
}
