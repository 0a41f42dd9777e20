package tokenizer

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/charset"
)

// characterMap is SentencePiece's compiled normalisation: a double-array trie whose values are offsets of strings.
type characterMap struct {
	units        []uint32
	replacements []byte    // Each ends with a zero.
	plain        [256]bool // The ASCII characters that stay as they are, unless a mark follows.
	graphemes    *charset.Graphemes
}

func readCharacterMap(o object) *characterMap {
	m := &characterMap{graphemes: charset.NewGraphemes()}
	blob := field[[]byte](o, "precompiled_charsmap")
	if len(blob) >= 4 {
		size := binary.LittleEndian.Uint32(blob) &^ 3
		if uint64(size) <= uint64(len(blob)-4) {
			m.replacements = bytes.Clone(blob[4+size:])
			for at := uint32(4); at <= size; at += 4 {
				m.units = append(m.units, binary.LittleEndian.Uint32(blob[at:]))
			}
		}
	}
	if len(m.units) == 0 || !utf8.Valid(m.replacements) {
		o.fail(weft.ErrFormat, "has a damaged precompiled_charsmap")
		return m
	}
	for b := range byte(utf8.RuneSelf) {
		_, changes := m.lookup([]byte{b})
		m.plain[b] = !changes && b != '\r'
	}
	return m
}

// lookup returns the replacement of the shortest prefix of key that has one.
func (m *characterMap) lookup(key []byte) ([]byte, bool) {
	const hasLeaf, isLeaf, farOffset = 1 << 8, 1 << 31, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & farOffset >> 6) }
	size := uint32(len(m.units))
	at := offset(m.units[0])
	for _, b := range key {
		at ^= uint32(b)
		if b == 0 || at >= size || m.units[at]&(isLeaf|0xff) != uint32(b) {
			break
		}
		unit := m.units[at]
		at ^= offset(unit)
		if unit&hasLeaf != 0 && at < size {
			start := min(int(m.units[at]&^isLeaf), len(m.replacements))
			replacement, _, _ := bytes.Cut(m.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

// maxWholeGrapheme is the most bytes of a grapheme that is looked up as a whole.
const maxWholeGrapheme = 5

// normalize follows Python's tokenizers where that differs from SentencePiece: a short grapheme is replaced as a
// whole if any prefix of it has a replacement, and a long one character by character.
func (m *characterMap) normalize(s *stage, p piece) {
	s.edits = s.edits[:0]
	changed := false
	substitute := func(old []byte) bool {
		replacement, ok := m.lookup(old)
		if ok && s.affords(len(s.edits)) {
			s.edits, changed = appendReplacement(s.edits, utf8.RuneCount(old), replacement), true
		}
		return ok
	}
	for text := p.text; len(text) > 0; {
		if m.plain[text[0]] && (len(text) == 1 || text[1] < utf8.RuneSelf) {
			s.edits, text = append(s.edits, edit{r: rune(text[0]), takes: 1}), text[1:]
			continue
		}
		grapheme := text[:m.graphemes.First(text)]
		text = text[len(grapheme):]
		if len(grapheme) <= maxWholeGrapheme && substitute(grapheme) {
			continue
		}
		for at, r := range string(grapheme) {
			size := utf8.RuneLen(r)
			if size == len(grapheme) || !substitute(grapheme[at:at+size]) {
				s.edits = append(s.edits, edit{r: r, takes: 1})
			}
		}
	}
	if changed {
		s.passEdits(p)
	} else {
		s.pass(p)
	}
}

// appendReplacement pairs new characters with old ones, and the last edit takes the old ones that are left over.
// At the start of a text there may be no such edit, and all offsets then shift, as they do in Python.
func appendReplacement(edits []edit, old int, replacement []byte) []edit {
	for _, r := range string(replacement) {
		takes := min(old, 1)
		edits, old = append(edits, edit{r: r, takes: int32(takes)}), old-takes
	}
	if len(edits) > 0 {
		edits[len(edits)-1].takes += int32(old)
	}
	return edits
}
