package tokenizer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft"
)

// Option changes one call. A call ignores the options that do not concern it.
type Option func(*settings)

// Longest is the length for [Pad] that means that of the longest encoding in the batch.
const Longest = -1

// maxPadding keeps a wrong length from taking all memory. No model reads this many tokens.
const maxPadding = 1 << 24

// Truncate keeps at most length tokens, the special ones included, whatever length the file has. With 0, nothing
// is cut. Of a pair the longer text is cut first, unless the file has another strategy.
func Truncate(length int) Option {
	return func(s *settings) { s.truncation.on, s.truncation.length = length != 0, length }
}

// TruncateLeft makes truncation drop the start of a text, and not its end.
func TruncateLeft() Option { return func(s *settings) { s.truncation.left = true } }

// Pad fills encodings up to a length, or to [Longest], whatever length the file has. With 0, nothing is padded.
// The side and the token are the file's. If it has none, they are the right, and "[PAD]", "<pad>" or else id 0.
func Pad(length int) Option {
	return func(s *settings) { s.padding.length, s.padding.multiple = length, 0 }
}

// NoSpecial encodes without adding special tokens. Those that the text spells out are still recognised.
func NoSpecial() Option { return func(s *settings) { s.noSpecial = true } }

// AsText encodes as ordinary text each special token that overlaps one of these ranges of bytes. It keeps what a
// user has typed from passing for a part of the prompt around it.
func AsText(ranges ...[2]int) Option {
	return func(s *settings) {
		s.asText = slices.Concat(s.asText, ranges)
		slices.SortFunc(s.asText, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
		for i := 1; i < len(s.asText); i++ {
			s.asText[i][1] = max(s.asText[i][1], s.asText[i-1][1])
		}
	}
}

// KeepSpecial decodes special tokens too.
func KeepSpecial() Option { return func(s *settings) { s.keepSpecial = true } }

type settings struct {
	truncation             truncation
	padding                padding
	noSpecial, keepSpecial bool
	asText                 [][2]int // Both the starts and the ends rise.
}

func (t *Tokenizer) settings(opts []Option) settings {
	if len(opts) == 0 {
		return t.defaults // The copy below is allocated.
	}
	s := t.defaults
	for _, o := range opts {
		if o != nil {
			o(&s)
		}
	}
	return s
}

func (s settings) check() error {
	switch {
	case s.truncation.length < 0:
		return fmt.Errorf("%w: cannot truncate to %d tokens", weft.ErrArgument, s.truncation.length)
	case s.padding.length < Longest:
		return fmt.Errorf("%w: cannot pad to %d tokens", weft.ErrArgument, s.padding.length)
	case max(s.padding.length, s.padding.multiple) > maxPadding:
		return fmt.Errorf("%w: cannot pad to more than %d tokens", weft.ErrLimit, maxPadding)
	}
	return nil
}

func (t *Tokenizer) readSettings(root object) {
	t.defaults.truncation.strategy = "LongestFirst"
	if root.has("truncation") {
		o := root.object("truncation")
		t.defaults.truncation = truncation{
			on:       true,
			length:   o.count("max_length"),
			left:     o.choice("direction", "Right", "Left") == "Left",
			strategy: o.choice("strategy", "LongestFirst", "OnlyFirst", "OnlySecond"),
		}
	}
	p := &t.defaults.padding
	if !root.has("padding") {
		id, ok := t.ID("[PAD]")
		if !ok {
			id, _ = t.ID("<pad>")
		}
		p.id = id
		return
	}
	o := root.object("padding")
	p.id, p.typeID = int64(field[uint32](o, "pad_id")), int64(field[uint32](o, "pad_type_id"))
	p.left = o.choice("direction", "Right", "Left") == "Left"
	if o.has("pad_to_multiple_of") {
		p.multiple = o.count("pad_to_multiple_of")
	}
	if o.require("strategy").is('{') {
		p.length = o.object("strategy").count("Fixed")
	} else {
		o.choice("strategy", "BatchLongest")
		p.length = Longest
	}
}
