package tokenizer

import (
	"bytes"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/charset"
	"github.com/weft/weft/tokenizer/internal/pattern"
)

func readPreTokenizer(o object) []step {
	among := func(table string) pattern.Pattern { return pattern.Characters(charset.Named(table).Has) }
	kind := o.kind()
	switch kind {
	case "BertPreTokenizer":
		return []step{split(among("space"), removed, false), split(among("split/punctuation"), isolated, false)}
	case "Whitespace":
		return []step{split(pattern.Words(), removed, true)}
	case "WhitespaceSplit":
		return []step{split(among("space"), removed, false)}
	case "Punctuation":
		return []step{split(among("split/punctuation"), readBehavior(o), false)}
	case "Digits":
		if field[bool](o, "individual_digits") {
			return []step{split(among("split/digit"), isolated, false)}
		}
		return []step{split(among("split/digit"), contiguous, false)}
	case "CharDelimiterSplit":
		return []step{split(pattern.Literal(o.character("delimiter")), removed, false)}
	case "Split":
		p, _ := o.pattern()
		o.require("behavior")
		return []step{split(p, readBehavior(o), field[bool](o, "invert"))}
	case "ByteLevel":
		var steps []step
		if field[bool](o, "add_prefix_space") {
			steps = append(steps, prepend(" ", func(p piece) bool { return p.text[0] != ' ' }))
		}
		if optional(o, "use_regex", true) {
			steps = append(steps, split(pattern.GPT2(), isolated, false))
		}
		return append(steps, spellBytes)
	case "Metaspace":
		return metaspace(o)
	case "UnicodeScripts":
		return []step{splitScripts(charset.TableNamed("split/script"))}
	case "FixedLength":
		length := optional[uint64](o, "length", 5)
		if length == 0 {
			o.fail(weft.ErrFormat, "has the length 0")
		}
		return []step{splitEvery(length)}
	}
	o.refuse(kind)
	return nil
}

// behavior is what becomes of the delimiters of a split.
type behavior int

const (
	isolated behavior = iota
	removed
	mergedWithPrevious
	mergedWithNext
	contiguous
)

func readBehavior(o object) behavior {
	names := []string{"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"}
	return behavior(slices.Index(names, o.choice("behavior", names...)))
}

// joins reports whether two neighbours stay together, given which of them are delimiters.
func (b behavior) joins(first, second bool) bool {
	switch b {
	case mergedWithPrevious:
		return !first && second
	case mergedWithNext:
		return first && !second
	}
	return b == contiguous && first == second
}

// split cuts at delimiters, which are the matches of a pattern or, if it is inverted, the text between them.
func split(delimiters pattern.Pattern, b behavior, invert bool) step {
	return func(s *stage, p piece) {
		start, end, last := 0, 0, false // The piece in hand, and whether it ends with a delimiter.
		take := func(next int, delimiter bool) {
			if !b.joins(last, delimiter) {
				s.pass(p.slice(start, end))
				start = end
			}
			if b == removed && delimiter {
				start = next
			}
			end, last = next, delimiter
		}
		for _, m := range s.find(delimiters, p.text) {
			if m.Start > end {
				take(m.Start, invert)
			}
			take(m.End, !invert)
		}
		if end < len(p.text) {
			take(len(p.text), invert)
		}
		s.pass(p.slice(start, end))
	}
}

// prependScheme reads when a Metaspace starts a text with its replacement. Old files have add_prefix_space.
func prependScheme(o object) string {
	if optional(o, "add_prefix_space", true) {
		return o.choice("prepend_scheme", "always", "first", "never")
	}
	return o.choice("prepend_scheme", "never")
}

func metaspace(o object) []step {
	replacement, scheme := o.character("replacement"), prependScheme(o)
	prefix := []byte(replacement)
	steps := []step{
		replace(pattern.Literal(" "), replacement),
		prepend(replacement, func(p piece) bool {
			wanted := scheme == "always" || scheme == "first" && p.spans[0].start == 0
			return wanted && !bytes.HasPrefix(p.text, prefix)
		}),
	}
	if optional(o, "split", true) {
		steps = append(steps, split(pattern.Literal(replacement), mergedWithNext, false))
	}
	return steps
}

// splitScripts cuts where the script changes. Spaces and unassigned characters have none, and are lost at the start.
func splitScripts(scripts charset.Table) step {
	return func(s *stage, p piece) {
		start, current := 0, rune(0)
		for at, r := range string(p.text) {
			script := scripts.Value(r)
			if script == 0 || script == current {
				continue
			}
			if current != 0 {
				s.pass(p.slice(start, at))
			}
			start, current = at, script
		}
		if current != 0 {
			s.pass(p.slice(start, len(p.text)))
		}
	}
}

func splitEvery(characters uint64) step {
	return func(s *stage, p piece) {
		start, count := 0, uint64(0)
		for at := range string(p.text) {
			if count == characters {
				s.pass(p.slice(start, at))
				start, count = at, 0
			}
			count++
		}
		s.pass(p.slice(start, len(p.text)))
	}
}
