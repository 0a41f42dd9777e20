package tokenizer

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weft/weft/tokenizer/internal/charset"
)

// Hangul syllables are composed by arithmetic, of a leading consonant, a vowel and an optional trailing consonant.
const (
	firstSyllable, lastSyllable = 0xac00, 0xd7a3
	firstLeading                = 0x1100
	firstVowel, vowels          = 0x1161, 21
	noTrailing, trailings       = 0x11a7, 28
)

// normalForm takes only the characters' properties from package norm. Its own normalisation tells no offsets, puts
// a joiner into long runs of marks, and changes characters that are newer than the Unicode 9 of Python's tokenizers.
func normalForm(form norm.Form) step {
	known := charset.Named("normal/form")
	return func(s *stage, p piece) {
		if form.QuickSpan(p.text) == len(p.text) {
			s.pass(p)
			return
		}
		s.edits = decompose(s.edits[:0], p.text, form, known)
		sortMarks(s.edits)
		if form == norm.NFC || form == norm.NFKC {
			s.edits = compose(s.edits, known)
		}
		s.passEdits(p)
	}
}

func decompose(edits []edit, text []byte, form norm.Form, known charset.Set) []edit {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		first := len(edits)
		switch {
		case !known.Has(r):
			edits = append(edits, edit{r: r})
		case firstSyllable <= r && r <= lastSyllable:
			n := r - firstSyllable
			edits = append(edits, edit{r: firstLeading + n/trailings/vowels}, edit{r: firstVowel + n/trailings%vowels})
			if n%trailings > 0 {
				edits = append(edits, edit{r: noTrailing + n%trailings})
			}
		default:
			parts := form.Properties(text).Decomposition()
			if parts == nil {
				parts = text[:size]
			}
			for i, part := range string(parts) {
				edits = append(edits, edit{r: part, class: form.Properties(parts[i:]).CCC()})
			}
		}
		edits[first].takes = 1
		text = text[size:]
	}
	return edits
}

func sortMarks(edits []edit) {
	for start := 0; start < len(edits); start++ {
		end := start
		for end < len(edits) && edits[end].class != 0 {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(edits[start:end], func(a, b edit) int { return cmp.Compare(a.class, b.class) })
		}
		start = end
	}
}

// compose joins each character to the last starter, in place, unless one between them has as high a class.
func compose(edits []edit, known charset.Set) []edit {
	out, starter := edits[:0], -1
	var pair, joined []byte
	for _, e := range edits {
		last := len(out) - 1
		if starter >= 0 && known.Has(e.r) && (starter == last || out[last].class < e.class) {
			pair = utf8.AppendRune(utf8.AppendRune(pair[:0], out[starter].r), e.r)
			joined = norm.NFC.Append(joined[:0], pair...)
			if r, size := utf8.DecodeRune(joined); size == len(joined) && known.Has(r) {
				out[starter].r = r
				out[starter].takes += e.takes
				continue
			}
		}
		if e.class == 0 {
			starter = len(out)
		}
		out = append(out, e)
	}
	return out
}
