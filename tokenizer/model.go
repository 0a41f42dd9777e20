package tokenizer

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weft/weft"
)

// part is a token of a word, with the bytes of the word that it covers.
type part struct {
	id int32
	span
}

// model appends the tokens of a word. It fails if it needs an unknown token, and has none.
type model interface {
	tokenize(parts []part, word []byte, s *scratch) ([]part, bool)
}

// scratch is the working memory of the models.
type scratch struct {
	parts    []part
	spelling []byte
	symbols  []symbol
	queue    mergeQueue
	paths    []path
}

// noToken is the id of a token that the vocabulary lacks.
const noToken = -1

type vocabulary struct {
	ids    map[string]int32
	tokens []string // By id, the added ones too.
	count  int      // The entries of the model's list, which may repeat a token.
}

// maxGap bounds how far ids may run beyond the size of the vocabulary, since they index a slice.
const maxGap = 1 << 21

func (v *vocabulary) name(id int32, token string) {
	v.tokens = append(v.tokens, make([]string, max(0, int(id)+1-len(v.tokens)))...)
	v.tokens[id] = token
}

func (v *vocabulary) id(token string) int32 {
	if id, ok := v.ids[token]; ok {
		return id
	}
	return noToken
}

// byteTokens returns the ids of <0x00> to <0xFF>, if the model falls back on bytes.
func (v *vocabulary) byteTokens(o object) (ids byteTokens) {
	if optional(o, "byte_fallback", false) {
		for b := range 256 {
			ids = append(ids, v.id(fmt.Sprintf("<0x%02X>", b)))
		}
	}
	return ids
}

type byteTokens []int32

func (ids byteTokens) cover(text []byte) bool {
	return ids != nil && !slices.ContainsFunc(text, func(b byte) bool { return ids[b] == noToken })
}

func (v *vocabulary) readIDs(o object) {
	vocab := o.require("vocab")
	if !vocab.is('{') {
		o.fail(weft.ErrFormat, `has a "vocab" that is not an object of tokens and ids`)
		return
	}
	size := vocab.count() / 2
	v.ids, v.tokens = make(map[string]int32, size), make([]string, 0, size)
	for token, number := range vocab.members() {
		id, err := strconv.ParseUint(string(number), 10, 32)
		if err != nil {
			o.fail(weft.ErrFormat, "gives the token %q the id %.40s", token, number)
			return
		}
		if id > uint64(size+maxGap) {
			o.fail(weft.ErrLimit, "gives the token %q the id %d, and has only %d tokens", token, id, size)
			return
		}
		v.ids[token] = int32(id)
		v.name(int32(id), token)
	}
	v.count = len(v.ids)
}

func (v *vocabulary) readModel(o object) model {
	kind := "Unigram"
	if o.has("type") || !o.require("vocab").is('[') {
		kind = o.kind("merges", "BPE", "max_input_chars_per_word", "WordPiece", "vocab", "WordLevel")
	}
	switch kind {
	case "BPE":
		return v.readBPE(o)
	case "WordPiece":
		return v.readWordPiece(o)
	case "WordLevel":
		v.readIDs(o)
		return wordLevel{v.ids, v.id(field[string](o, "unk_token"))}
	case "Unigram":
		return v.readUnigram(o)
	}
	o.refuse(kind)
	return nil
}

// modelStep is the last step, which emits the tokens of each word.
func (t *Tokenizer) modelStep(m model) step {
	// Python spells Unigram's unknown token as the text that it covers, and trims offsets by that.
	verbatim := int32(noToken)
	if u, ok := m.(*unigram); ok {
		verbatim = u.unknown
	}
	return func(s *stage, word piece) {
		parts, ok := s.words.parts[string(word.text)]
		if !ok {
			parts, ok = m.tokenize(s.scratch.parts[:0], word.text, &s.scratch)
			if !ok {
				s.fail(fmt.Errorf("%w: the vocabulary cannot spell %.40q, at byte %d, and has no unknown token",
					weft.ErrArgument, word.text, word.spans[0].start))
				return
			}
			s.scratch.parts = parts
			s.words.add(word.text, parts)
		}
		for _, p := range parts {
			found := token{id: p.id, span: span{word.spans[p.start].start, word.spans[p.end-1].end}}
			if t.trims && p.id == verbatim {
				found.countSpaces(string(word.text[p.start:p.end]))
			} else if t.trims {
				found.countSpaces(t.tokens[p.id])
			}
			s.tokens = append(s.tokens, found)
		}
	}
}

// wordCache remembers the tokens of short words. Each encoder has its own, so it needs no lock.
type wordCache struct {
	parts map[string][]part
	bytes int
}

const (
	maxCachedWord  = 96
	maxCacheBytes  = 4 << 20
	cacheEntrySize = 64 // The map's slot, with its slack.
	partSize       = 12
)

func (c *wordCache) add(word []byte, parts []part) {
	if len(word) > maxCachedWord {
		return
	}
	if c.parts == nil || c.bytes > maxCacheBytes {
		*c = wordCache{parts: map[string][]part{}}
	}
	c.parts[string(word)] = slices.Clone(parts)
	c.bytes += cacheEntrySize + len(word) + partSize*len(parts)
}
