package tokenizer

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft"
)

// unigram spells a word with the tokens whose scores have the highest sum.
type unigram struct {
	ids          map[string]int32
	tokens       *trie
	scores       []float64
	unknown      int32
	unknownScore float64
	bytes        byteTokens
}

// unknownPenalty is how far an unknown character scores below the worst token, as in SentencePiece.
const unknownPenalty = 10

func (v *vocabulary) readUnigram(o object) model {
	v.count = o.require("vocab").count()
	v.ids, v.tokens = make(map[string]int32, v.count), make([]string, 0, v.count)
	m := &unigram{ids: v.ids, scores: make([]float64, 0, v.count), unknown: noToken, unknownScore: math.Inf(1)}
	for entry := range o.list("vocab") {
		first, second := entry.pair()
		token, isText := first.text()
		score, isNumber := second.score()
		if !isText || !isNumber {
			o.fail(weft.ErrFormat, `has %.40s in its "vocab", which is not a token and a score`, entry)
			return nil
		}
		v.ids[token] = int32(len(v.tokens))
		v.tokens, m.scores = append(v.tokens, token), append(m.scores, score)
		m.unknownScore = min(m.unknownScore, score-unknownPenalty)
	}
	if o.has("unk_id") {
		m.unknown = int32(o.count("unk_id"))
		if int(m.unknown) >= v.count {
			o.fail(weft.ErrFormat, "has the unk_id %d, and only %d tokens", m.unknown, v.count)
		}
	}
	m.tokens, m.bytes = newTrie(v.ids), v.byteTokens(o)
	return m
}

// path is the best spelling so far of the word up to some byte.
type path struct {
	score      float64
	id, length int32 // Its last token. The length is 0 until there is one.
}

func (m *unigram) tokenize(parts []part, word []byte, s *scratch) ([]part, bool) {
	s.paths = append(s.paths[:0], make([]path, len(word)+1)...)
	if !m.search(s.paths, word) {
		return nil, false
	}
	before := len(parts)
	for end := int32(len(word)); end > 0; {
		id, start := s.paths[end].id, end-s.paths[end].length
		covered := span{start, end}
		if id == m.unknown {
			// A run of unknown characters is one token, or else its bytes, each of which covers it all.
			for covered.start > 0 && s.paths[covered.start].id == m.unknown {
				covered.start -= s.paths[covered.start].length
			}
			parts = m.appendUnknown(parts, word[covered.start:end], covered)
		} else {
			parts = append(parts, part{id, covered})
		}
		end = covered.start
	}
	slices.Reverse(parts[before:])
	return parts, true
}

// search is Viterbi's algorithm. Of paths that tie, the one with the longest last token wins.
func (m *unigram) search(paths []path, word []byte) bool {
	for at := 0; at < len(word); {
		_, size := utf8.DecodeRune(word[at:])
		offer := func(id int32, length int, score float64) bool {
			score += paths[at].score
			best := &paths[at+length]
			better := best.length == 0 || score > best.score
			if better {
				*best = path{score, id, int32(length)}
			}
			return better
		}
		known, node := false, int32(0)
		for i, b := range word[at:] {
			node = m.tokens.child(node, b)
			if node == 0 {
				break
			}
			if id := m.tokens.nodes[node].value; id >= 0 {
				offer(id, i+1, m.scores[id])
				known = known || i+1 == size
			}
		}
		if !known && offer(m.unknown, size, m.unknownScore) && m.unknown == noToken {
			return false
		}
		at += size
	}
	return true
}

// appendUnknown appends the tokens of unknown text, the last one first.
func (m *unigram) appendUnknown(parts []part, text []byte, covered span) []part {
	if id, ok := m.ids[string(text)]; ok {
		return append(parts, part{id, covered})
	}
	if !m.bytes.cover(text) {
		return append(parts, part{m.unknown, covered})
	}
	for _, b := range slices.Backward(text) {
		parts = append(parts, part{m.bytes[b], covered})
	}
	return parts
}
