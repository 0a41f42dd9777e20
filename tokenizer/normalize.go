package tokenizer

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weft/weft/tokenizer/internal/charset"
	"github.com/weft/weft/tokenizer/internal/pattern"
)

func readNormalizer(o object) []step {
	kind := o.kind("clean_text", "BertNormalizer", "strip_left", "Strip", "precompiled_charsmap", "Precompiled",
		"pattern", "Replace", "prepend", "Prepend")
	switch kind {
	case "BertNormalizer", "Bert":
		return bertNormalizer(o)
	case "NFC":
		return []step{normalForm(norm.NFC)}
	case "NFD":
		return []step{normalForm(norm.NFD)}
	case "NFKC":
		return []step{normalForm(norm.NFKC)}
	case "NFKD":
		return []step{normalForm(norm.NFKD)}
	case "Lowercase":
		return []step{lowercase()}
	case "StripAccents":
		return []step{remove(charset.Named("normal/mark"))}
	case "Nmt":
		controls := charset.Of(1, 8, 0xb, 0xb, 0xe, 0x1f, 0x7f, 0x7f, 0x8f, 0x8f, 0x9f, 0x9f)
		spaces := charset.Of('\t', '\r', 0x1680, 0x1680, 0x200b, 0x200f, 0x2028, 0x2029, '▁', '▁', 0xfeff, 0xfeff,
			0xfffd, 0xfffd)
		return []step{remove(controls), blank(spaces)}
	case "Strip":
		return []step{strip(field[bool](o, "strip_left"), field[bool](o, "strip_right"))}
	case "Replace":
		p, _ := o.pattern()
		return []step{replace(p, field[string](o, "content"))}
	case "Prepend":
		return []step{prepend(field[string](o, "prepend"), func(piece) bool { return true })}
	case "Precompiled":
		return []step{readCharacterMap(o).normalize}
	case "ByteLevel":
		return []step{spellBytes}
	}
	o.refuse(kind)
	return nil
}

func bertNormalizer(o object) (steps []step) {
	if field[bool](o, "clean_text") {
		steps = append(steps, remove(charset.Named("bert/control")), blank(charset.Named("space")))
	}
	if field[bool](o, "handle_chinese_chars") {
		// The gap before 0x2b920 is the library's.
		chinese := charset.Of(0x3400, 0x4dbf, 0x4e00, 0x9fff, 0xf900, 0xfaff, 0x20000, 0x2a6df, 0x2a700, 0x2b81f,
			0x2b920, 0x2ceaf, 0x2f800, 0x2fa1f)
		steps = append(steps, rewrite(chinese, func(text []byte, r rune) []byte {
			return append(utf8.AppendRune(append(text, ' '), r), ' ')
		}))
	}
	lower := field[bool](o, "lowercase")
	if optional(o, "strip_accents", lower) {
		steps = append(steps, normalForm(norm.NFD), remove(charset.Named("bert/accent")))
	}
	if lower {
		steps = append(steps, lowercase())
	}
	return steps
}

// rewrite replaces each character of a set by what a function appends for it.
func rewrite(set charset.Set, with func(text []byte, r rune) []byte) step {
	var changes [utf8.RuneSelf]bool
	for r := range rune(utf8.RuneSelf) {
		changes[r] = set.Has(r) && string(with(nil, r)) != string(r)
	}
	return func(s *stage, p piece) {
		s.out.reset()
		kept := 0
		for at := 0; at < len(p.text); {
			if b := p.text[at]; b < utf8.RuneSelf && !changes[b] {
				at++
				continue
			}
			r, size := utf8.DecodeRune(p.text[at:])
			if set.Has(r) {
				s.out.keep(p, kept, at)
				s.out.text = with(s.out.text, r)
				s.out.align(p.spans[at])
				kept = at + size
			}
			at += size
		}
		s.passRest(p, kept)
	}
}

// passRest passes on s.out, followed by the rest of p from an offset.
func (s *stage) passRest(p piece, offset int) {
	if offset > 0 || len(s.out.text) > 0 {
		s.out.keep(p, offset, len(p.text))
		p = s.out
	}
	s.pass(p)
}

func remove(set charset.Set) step {
	return rewrite(set, func(text []byte, _ rune) []byte { return text })
}

func blank(set charset.Set) step {
	return rewrite(set, func(text []byte, _ rune) []byte { return append(text, ' ') })
}

// lowercase looks at one character at a time, so a final Σ becomes σ.
func lowercase() step {
	distances := charset.TableNamed("normal/lower")
	return rewrite(charset.Named("normal/lower"), func(text []byte, r rune) []byte {
		if r == 'İ' {
			return append(text, "i\u0307"...)
		}
		return utf8.AppendRune(text, r+distances.Value(r))
	})
}

func strip(left, right bool) step {
	return func(s *stage, p piece) {
		if left {
			p = p.slice(len(p.text)-len(bytes.TrimLeftFunc(p.text, unicode.IsSpace)), len(p.text))
		}
		if right {
			p = p.slice(0, len(bytes.TrimRightFunc(p.text, unicode.IsSpace)))
		}
		s.pass(p)
	}
}

// replace gives the content the span of the last character that it replaces.
func replace(old pattern.Pattern, content string) step {
	return func(s *stage, p piece) {
		s.out.reset()
		kept := 0
		for _, m := range s.find(old, p.text) {
			if !s.affords(len(s.out.text)) {
				return
			}
			s.out.keep(p, kept, m.Start)
			s.out.put(content, s.spanBefore(p, m.End))
			kept = m.End
		}
		s.passRest(p, kept)
	}
}

// prepend gives the prefix the span of the first character.
func prepend(prefix string, when func(piece) bool) step {
	return func(s *stage, p piece) {
		s.out.reset()
		if when(p) {
			s.out.put(prefix, p.spans[0])
		}
		s.passRest(p, 0)
	}
}
