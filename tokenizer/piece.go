package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/pattern"
)

// span is a range of bytes.
type span struct{ start, end int32 }

// piece is valid UTF-8 on its way to the model. Each byte has the span of the original text that it came from.
type piece struct {
	text  []byte
	spans []span
}

func (p piece) slice(start, end int) piece { return piece{p.text[start:end], p.spans[start:end]} }

func (p *piece) reset() { p.text, p.spans = p.text[:0], p.spans[:0] }

// keep appends a part of another piece.
func (p *piece) keep(from piece, start, end int) {
	p.text = append(p.text, from.text[start:end]...)
	p.spans = append(p.spans, from.spans[start:end]...)
}

// align gives a span to the bytes that were appended to the text alone.
func (p *piece) align(origin span) {
	for len(p.spans) < len(p.text) {
		p.spans = append(p.spans, origin)
	}
}

// put appends a string, all of which came from one span.
func (p *piece) put(text string, origin span) {
	p.text = append(p.text, text...)
	p.align(origin)
}

// token is a token of a text, before truncation and the post-processor.
type token struct {
	id int32
	span
	leading, trailing int32 // The spaces that it starts and ends with, which a post-processor may trim.
}

// step is a normaliser, a pre-tokenizer, a search for added tokens or the model. It passes any number of pieces
// on, in order, and each goes through all later steps before the next is made. It never writes to the piece it gets.
type step func(s *stage, p piece)

// stage is a step with its working memory.
type stage struct {
	*encoder
	step   step
	next   *stage
	passed int // The bytes of this text that went to the next stage.
	out    piece
	edits  []edit
	search pattern.Search
}

// encoder is the working memory of one call.
type encoder struct {
	stages  []stage
	input   piece
	tokens  []token
	spare   [2][]token // The memory for the tokens of each text of a pair.
	asText  [][2]int   // As in settings.
	section int32      // Where the text after the last added token starts.
	enough  int        // The count of tokens at which to stop.
	budget  int        // The most bytes that a stage may pass on.
	err     error
	words   wordCache
	scratch scratch
}

func newEncoder(steps []step) *encoder {
	e := &encoder{stages: make([]stage, len(steps))}
	for i, step := range steps {
		e.stages[i] = stage{encoder: e, step: step}
		if i > 0 {
			e.stages[i-1].next = &e.stages[i]
		}
	}
	return e
}

const (
	maxText = 1 << 26
	// NFKC makes at most 11 bytes of one, and ByteLevel 2, but a file can chain steps to grow a text without end.
	maxGrowth     = 32
	minBudget     = 1 << 16
	maxNormalized = 1 << 28
)

// run appends the tokens of a text to e.tokens. It may stop once there are enough.
func (e *encoder) run(text string, enough int) error {
	if len(text) > maxText {
		return fmt.Errorf("%w: the text has %d bytes, and the most is %d", weft.ErrLimit, len(text), maxText)
	}
	e.input.text = append(e.input.text[:0], text...)
	spans := slices.Grow(e.input.spans[:0], len(text))[:len(text)]
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("%w: the text is not UTF-8: byte %d is %#02x", weft.ErrArgument, i, text[i])
		}
		character := span{int32(i), int32(i + size)}
		for ; i < int(character.end); i++ {
			spans[i] = character
		}
	}
	e.input.spans = spans
	e.err, e.enough = nil, enough
	e.budget = minBudget + maxGrowth*min(len(text), maxNormalized/maxGrowth)
	for i := range e.stages {
		e.stages[i].passed = 0
	}
	if text != "" {
		e.stages[0].step(&e.stages[0], e.input)
	}
	return e.err
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err, e.enough = err, 0
	}
}

func (e *encoder) done() bool { return len(e.tokens) >= e.enough }

// affords reports whether the stage may pass on that many more bytes, and fails if not.
func (s *stage) affords(bytes int) bool {
	if s.passed+bytes > s.budget {
		s.fail(fmt.Errorf("%w: the tokenizer makes more than %d bytes of this text", weft.ErrLimit, s.budget))
	}
	return s.err == nil
}

// pass hands a piece to the next stage, unless it is empty.
func (s *stage) pass(p piece) {
	if len(p.text) > 0 && !s.done() && s.affords(len(p.text)) {
		s.passed += len(p.text)
		s.next.step(s.next, p)
	}
}

func (s *stage) find(p pattern.Pattern, text []byte) []pattern.Match {
	matches, err := s.search.Find(p, text)
	if err != nil {
		s.fail(err)
		return nil
	}
	return matches
}

// spanBefore returns the span that text inserted at an offset of p gets.
func (s *stage) spanBefore(p piece, offset int) span {
	if offset == 0 {
		return span{s.section, s.section}
	}
	return p.spans[offset-1]
}

// edit is a character of a rewritten text. Spans are handed out by counting, as Python's tokenizers does it, so
// they stay in order even where characters move.
type edit struct {
	r     rune
	takes int32 // How many old characters it stands for. It gets the span of the first, or with 0 of the last taken.
	class uint8 // Its combining class, for the normal forms.
}

// passEdits passes on what s.edits make of p.
func (s *stage) passEdits(p piece) {
	s.out.reset()
	at := 0
	for _, e := range s.edits {
		s.out.text = utf8.AppendRune(s.out.text, e.r)
		if e.takes == 0 {
			s.out.align(s.spanBefore(p, at))
			continue
		}
		s.out.align(p.spans[at])
		for range e.takes {
			_, size := utf8.DecodeRune(p.text[at:])
			at += size
		}
	}
	s.pass(s.out)
}
