package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft"
)

// Decode returns the text of some ids. It skips ids outside the vocabulary, and special tokens unless
// [KeepSpecial] is given. Bytes that are not UTF-8 become U+FFFD. It fails only if the file's decoder has a pattern
// that backtracks too much, or makes far more text than its tokens have.
func (t *Tokenizer) Decode(ids []int64, opts ...Option) (string, error) {
	s := t.newStream(opts, false)
	s.write(ids...)
	text := s.Flush()
	if s.err != nil {
		return "", s.err
	}
	return text, nil
}

// Stream decodes ids one at a time. It is for one goroutine.
type Stream struct {
	tokenizer   *Tokenizer
	keepSpecial bool
	eager       bool // Whether text is wanted before the last id.
	sinks       []sink
	budget      int    // How many more bytes a decoder may add to the text.
	text        []byte // What is decoded, and not yet returned.
	owed        string // The text of the context that the decoders still hold.
	err         error
}

// NewStream returns a stream that goes on after the ids of a context, such as a prompt. The context's own text
// is not returned, but it decides whether the next token starts with a space, and it may begin a character.
// Ids are skipped as [Tokenizer.Decode] skips them.
func (t *Tokenizer) NewStream(context []int64, opts ...Option) *Stream {
	s, ended := t.newStream(opts, true), t.newStream(opts, true)
	s.write(context...)
	ended.write(context...)
	all := ended.Flush()
	s.owed, s.text = all[min(len(s.text), len(all)):], nil
	return s
}

func (t *Tokenizer) newStream(opts []Option, eager bool) *Stream {
	s := &Stream{tokenizer: t, keepSpecial: t.settings(opts).keepSpecial, eager: eager, budget: minBudget}
	s.sinks = make([]sink, len(t.decoders)+1)
	s.sinks[len(t.decoders)].write = func(text string, _ bool) { s.text = append(s.text, text...) }
	for i, d := range slices.Backward(t.decoders) {
		s.sinks[i] = d(s, s.sinks[i+1].write)
	}
	return s
}

func (s *Stream) write(ids ...int64) {
	for _, id := range ids {
		token, ok := s.tokenizer.Token(id)
		if ok && s.err == nil && (s.keepSpecial || !s.tokenizer.added.special[token]) {
			s.budget = min(s.budget+maxGrowth*(1+len(token)), maxNormalized)
			s.sinks[0].write(token, true)
		}
	}
}

// affords reports whether a decoder may add that many bytes, and fails if not.
func (s *Stream) affords(bytes int) bool {
	s.budget -= max(bytes, 0)
	if s.budget < 0 && s.err == nil {
		s.err = fmt.Errorf("%w: the decoder makes too much text of these tokens", weft.ErrLimit)
	}
	return s.err == nil
}

// Next returns the text that an id adds, which is "" while a character is incomplete. Its cost does not grow
// with the ids that came before.
func (s *Stream) Next(id int64) string {
	s.write(id)
	return s.take()
}

// Flush ends the stream, and returns what it still holds back. An incomplete character becomes U+FFFD.
func (s *Stream) Flush() string {
	for _, sink := range s.sinks {
		if sink.flush != nil {
			sink.flush()
		}
	}
	return s.take()
}

// Err returns the error that [Tokenizer.Decode] would have returned. After one, the stream skips every id.
func (s *Stream) Err() error { return s.err }

// take returns the new text, less what belongs to the context.
func (s *Stream) take() string {
	text := string(s.text)
	s.text = s.text[:0]
	for text != "" && s.owed != "" {
		_, size := utf8.DecodeRuneInString(s.owed)
		if !strings.HasPrefix(text, s.owed[:size]) {
			s.owed = ""
			break
		}
		text, s.owed = text[size:], s.owed[size:]
	}
	return text
}
