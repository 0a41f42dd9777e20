package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// wordLevel has a token for each word that it knows.
type wordLevel struct {
	ids     map[string]int32
	unknown int32
}

func (m wordLevel) tokenize(parts []part, word []byte, _ *scratch) ([]part, bool) {
	id, ok := m.ids[string(word)]
	if !ok {
		id = m.unknown
	}
	return wholeWord(parts, word, id)
}

func wholeWord(parts []part, word []byte, id int32) ([]part, bool) {
	return append(parts, part{id, span{0, int32(len(word))}}), id != noToken
}

// wordPiece takes the longest token at each point. If there is none at some point, the whole word is unknown.
type wordPiece struct {
	first, later  *trie
	unknown       int32
	maxCharacters int
}

func (v *vocabulary) readWordPiece(o object) model {
	v.readIDs(o)
	prefix, later := field[string](o, "continuing_subword_prefix"), map[string]int32{}
	for token, id := range v.ids {
		if rest, ok := strings.CutPrefix(token, prefix); ok {
			later[rest] = id
		}
	}
	unknown := v.id(field[string](o, "unk_token"))
	return &wordPiece{newTrie(v.ids), newTrie(later), unknown, o.count("max_input_chars_per_word")}
}

func (m *wordPiece) tokenize(parts []part, word []byte, _ *scratch) ([]part, bool) {
	if len(word) > m.maxCharacters && utf8.RuneCount(word) > m.maxCharacters {
		return wholeWord(parts, word, m.unknown)
	}
	before := len(parts)
	for at, tokens := 0, m.first; at < len(word); tokens = m.later {
		id, length := tokens.longest(word[at:])
		if length == 0 {
			return wholeWord(parts[:before], word, m.unknown)
		}
		parts = append(parts, part{id, span{int32(at), int32(at + length)}})
		at += length
	}
	return parts, true
}
