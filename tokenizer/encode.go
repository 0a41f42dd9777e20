package tokenizer

import (
	"fmt"
	"math"
)

// Encoding is the tokens of a text or a pair. Its slices have one length, and belong to the caller.
type Encoding struct {
	IDs     []int64
	TypeIDs []int64 // BERT's are 0 for the first text of a pair and 1 for the second.
	Mask    []int64 // The attention mask: 1 for a token, and 0 for padding.

	// Offsets are each token's start and end, in bytes of the text that it came from. They cover whole characters,
	// so tokens that share a character overlap. Padding and the special tokens that were added have 0 and 0.
	Offsets [][2]int
}

// Encode tokenizes a text. The file's own truncation and padding apply, unless options replace them. Text that is
// not UTF-8 is an error that matches [weft.ErrArgument] and gives the byte's offset.
func (t *Tokenizer) Encode(text string, opts ...Option) (Encoding, error) {
	return t.encode(t.settings(opts), text)
}

// EncodePair tokenizes two texts as one input, such as a query and a passage. It is otherwise like [Tokenizer.Encode].
func (t *Tokenizer) EncodePair(first, second string, opts ...Option) (Encoding, error) {
	return t.encode(t.settings(opts), first, second)
}

// EncodeBatch encodes each text, on the calling goroutine. It pads them to the longest if the file or [Pad] says so.
func (t *Tokenizer) EncodeBatch(texts []string, opts ...Option) ([]Encoding, error) {
	s := t.settings(opts)
	batch := make([]Encoding, len(texts))
	for i, text := range texts {
		e, err := t.encode(s, text)
		if err != nil {
			return nil, fmt.Errorf("text %d: %w", i, err)
		}
		batch[i] = e
	}
	if s.padding.length == Longest {
		s.padding.even(batch)
	}
	return batch, nil
}

// maxPooledText is the longest text whose working memory is kept for the next call.
const maxPooledText = 1 << 16

func (t *Tokenizer) encode(s settings, texts ...string) (Encoding, error) {
	if err := s.check(); err != nil {
		return Encoding{}, err
	}
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = newEncoder(t.steps)
	}
	defer func() {
		if cap(e.input.text) <= maxPooledText {
			t.encoders.Put(e)
		}
	}()

	// What follows the cut need not be tokenized, but how a pair is cut depends on both lengths.
	enough := math.MaxInt
	if cut := s.truncation; cut.on && !cut.left && cut.strategy == "LongestFirst" && len(texts) == 1 {
		enough = cut.length
	}
	var tokens [2][]token
	e.asText = s.asText
	for i, text := range texts {
		e.tokens = e.spare[i][:0]
		if err := e.run(text, enough); err != nil {
			if len(texts) == 2 {
				err = fmt.Errorf("the %s text: %w", [...]string{"first", "second"}[i], err)
			}
			return Encoding{}, err
		}
		tokens[i], e.spare[i] = e.tokens, e.tokens
	}

	layout := t.layouts[len(texts)-1][1]
	if s.noSpecial {
		layout = t.layouts[len(texts)-1][0]
	}
	if err := s.truncation.cut(tokens[:len(texts)], layout.special()); err != nil {
		return Encoding{}, err
	}
	return layout.fill(texts, tokens, s.padding), nil
}
