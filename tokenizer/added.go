package tokenizer

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/tokenizer/internal/charset"
)

// addedToken is a token that is found in the text before the pre-tokenizer and the model see it.
type addedToken struct {
	content                                         string
	id                                              int32
	singleWord, lstrip, rstrip, normalized, special bool
}

type addedVocabulary struct {
	ids     map[string]int32
	special map[string]bool
	fresh   int // How many of them the model lacks.
}

// readAdded returns the steps that find added tokens before normalisation, and after it. Like Python, it ignores
// the ids in the file: a token has the model's id, or else the next after the model's.
func (t *Tokenizer) readAdded(root object, normalizers []step) (raw, normalized step) {
	t.added = addedVocabulary{ids: map[string]int32{}, special: map[string]bool{}}
	var listed []object
	if root.has("added_tokens") {
		listed = root.objects("added_tokens")
	}
	byID := map[int32]addedToken{}
	var special, ordinary []addedToken
	for _, o := range listed {
		a := addedToken{
			content: field[string](o, "content"), singleWord: field[bool](o, "single_word"),
			lstrip: field[bool](o, "lstrip"), rstrip: field[bool](o, "rstrip"),
			normalized: field[bool](o, "normalized"), special: field[bool](o, "special"),
		}
		if a.content == "" {
			continue
		}
		id, ok := t.ID(a.content)
		if !ok {
			id = int64(t.count + t.added.fresh)
			t.added.fresh++
		}
		a.id = int32(id)
		t.name(a.id, a.content)
		t.added.ids[a.content], byID[a.id] = a.id, a
		if a.special {
			t.added.special[a.content], special = true, append(special, a)
		} else {
			ordinary = append(ordinary, a)
		}
	}

	var spelling string
	speller := newEncoder(append(slices.Clone(normalizers), func(_ *stage, p piece) { spelling = string(p.text) }))
	before, after := map[string]int32{}, map[string]int32{}
	// Of the tokens that have one spelling, the first special one wins.
	for _, a := range slices.Backward(slices.Concat(special, ordinary)) {
		if !a.normalized {
			before[a.content] = a.id
			continue
		}
		spelling = ""
		if err := speller.run(a.content, math.MaxInt); err != nil {
			root.record(fmt.Errorf("the added token %q: %w", a.content, err))
			break
		}
		after[spelling] = a.id
	}
	return t.findAdded(newTrie(before), byID), t.findAdded(newTrie(after), byID)
}

// findAdded emits the leftmost and longest added tokens, and passes on the text between them.
func (t *Tokenizer) findAdded(spellings *trie, tokens map[int32]addedToken) step {
	word := charset.Named("split/word")
	return func(s *stage, p piece) {
		pass := func(start, end int) {
			if start < end {
				s.section = p.spans[start].start
				s.pass(p.slice(start, end))
			}
		}
		passed, blankEnd := 0, 0
		for at := 0; at < len(p.text) && len(spellings.nodes) > 1; {
			if spellings.top[p.text[at]] == 0 {
				at++
				continue
			}
			id, length := spellings.longest(p.text[at:])
			start, end := at, at+length
			at += max(length, 1)
			if length == 0 {
				continue
			}
			a := tokens[id]
			if a.special && s.isText(span{p.spans[start].start, p.spans[end-1].end}) {
				continue
			}
			if a.singleWord {
				before, _ := utf8.DecodeLastRune(p.text[:start])
				after, _ := utf8.DecodeRune(p.text[end:])
				if word.Has(before) || word.Has(after) {
					continue
				}
			}
			if a.lstrip {
				start = passed + len(bytes.TrimRightFunc(p.text[passed:max(start, passed)], unicode.IsSpace))
			}
			if a.rstrip {
				// The search goes on inside these spaces, so each run of them is measured once.
				blankEnd = len(p.text) - len(bytes.TrimLeftFunc(p.text[max(end, blankEnd):], unicode.IsSpace))
				end = blankEnd
			}
			pass(passed, start)
			if s.done() {
				return
			}
			if start < end {
				found := token{id: id, span: span{p.spans[start].start, p.spans[end-1].end}}
				if t.trims {
					found.countSpaces(string(p.text[start:end]))
				}
				s.tokens = append(s.tokens, found)
			}
			passed = end
		}
		pass(passed, len(p.text))
	}
}

// isText says whether a span of the text overlaps a range that was given to [AsText].
func (e *encoder) isText(s span) bool {
	i := sort.Search(len(e.asText), func(i int) bool { return e.asText[i][1] > int(s.start) })
	return i < len(e.asText) && e.asText[i][0] < int(s.end)
}
