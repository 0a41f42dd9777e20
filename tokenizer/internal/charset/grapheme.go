package charset

import "unicode/utf8"

// The values of the table grapheme/kind.
const (
	other = iota
	control
	extend
	joiner
	spacingMark
	prepend
	regional
	leading
	vowel
	trailing
	openSyllable
	closedSyllable
)

const nonJoiner = 0x200c

// Graphemes finds extended grapheme clusters, by the rules of Unicode's annex 29.
type Graphemes struct {
	kinds                                  Table
	special, pictograph, consonant, linker Set
}

// NewGraphemes loads the tables.
func NewGraphemes() *Graphemes {
	return &Graphemes{
		kinds: TableNamed("grapheme/kind"), special: Named("grapheme/kind"), pictograph: Named("extendedpictographic"),
		consonant: Named("grapheme/consonant"), linker: Named("grapheme/linker"),
	}
}

func (g *Graphemes) kind(r rune) rune {
	switch {
	case r == '\r' || r == '\n':
		return control
	case g.special.Has(r):
		return g.kinds.Value(r)
	}
	return other
}

// First returns the length of the first cluster of text, which is not empty.
func (g *Graphemes) First(text []byte) int {
	if len(text) > 1 && text[0] == '\r' && text[1] == '\n' {
		return 2
	}
	var (
		before                       rune
		emoji, conjunct, linked, odd bool // What the cluster so far ends with.
	)
	for end := 0; end < len(text); {
		r, size := utf8.DecodeRune(text[end:])
		kind := g.kind(r)
		joins := together(before, kind) || odd && kind == regional ||
			emoji && before == joiner && g.pictograph.Has(r) || linked && g.consonant.Has(r)
		if end > 0 && !joins {
			return end
		}
		if kind == extend || kind == joiner {
			emoji = emoji && before != joiner
			conjunct = conjunct && r != nonJoiner
			linked = conjunct && (linked || g.linker.Has(r))
		} else {
			emoji, conjunct, linked = g.pictograph.Has(r), g.consonant.Has(r), false
		}
		odd = kind == regional && !odd
		before, end = kind, end+size
	}
	return len(text)
}

// together applies the rules that look at two neighbours alone.
func together(a, b rune) bool {
	switch {
	case a == control || b == control:
		return false
	case a == prepend || b == extend || b == joiner || b == spacingMark:
		return true
	case a == leading:
		return b == leading || b == vowel || b == openSyllable || b == closedSyllable
	case a == vowel || a == openSyllable:
		return b == vowel || b == trailing
	}
	return (a == trailing || a == closedSyllable) && b == trailing
}
