// Package pattern finds the matches of the strings and regular expressions in a tokenizer.json.
package pattern

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/weft/weft"
)

// Match is a range of bytes.
type Match struct{ Start, End int }

// Search holds the memory that one search after another reuses.
type Search struct {
	matches []Match
	runes   []rune
}

// Pattern adds the matches in a text to a search. It is safe for concurrent use.
type Pattern func(s *Search, text []byte) error

// Find returns the matches of p in valid UTF-8, in order. They last until the next call. An empty text has none.
func (s *Search) Find(p Pattern, text []byte) ([]Match, error) {
	if len(text) == 0 {
		return nil, nil
	}
	s.matches = s.matches[:0]
	err := p(s, text)
	return s.matches, err
}

func (s *Search) add(start, end int) { s.matches = append(s.matches, Match{start, end}) }

// Literal matches a string. The empty string matches around each character.
func Literal(literal string) Pattern {
	want := []byte(literal)
	return func(s *Search, text []byte) error {
		for at := 0; at <= len(text); {
			skip := bytes.Index(text[at:], want)
			if skip < 0 {
				break
			}
			at += skip
			if at == len(text) || utf8.RuneStart(text[at]) {
				s.add(at, at+len(want))
			}
			at += max(1, len(want))
		}
		return nil
	}
}

// Characters matches each character that passes a test.
func Characters(test func(rune) bool) Pattern {
	var ascii [utf8.RuneSelf]bool
	for r := range ascii {
		ascii[r] = test(rune(r))
	}
	return func(s *Search, text []byte) error {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRune(text[at:])
			if size == 1 && ascii[r] || size > 1 && test(r) {
				s.add(at, at+size)
			}
			at += size
		}
		return nil
	}
}

// Regexp matches a regular expression in Oniguruma's syntax.
func Regexp(source string) (Pattern, error) {
	if known := wellKnown(source); known != nil {
		return known, nil
	}
	return backtracking(source, 5*time.Second)
}

// maxBacktracking bounds the words of the matcher's stack. A repeated group takes a few for each repeat.
const maxBacktracking = 1 << 24

// backtracking gives up when one match takes longer than patience, or all take that much for each megabyte.
func backtracking(source string, patience time.Duration) (Pattern, error) {
	translated, err := translate(source)
	if err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(translated, regexp2.OptionMaxBacktrackingStackSize(maxBacktracking))
	if err != nil {
		// The matcher's message would quote the translation, which is long and not what the file says.
		return nil, fmt.Errorf("%w: the pattern %.200q does not compile", weft.ErrFormat, source)
	}
	re.MatchTimeout = patience
	return func(s *Search, text []byte) error {
		s.runes = s.runes[:0]
		for _, r := range string(text) {
			s.runes = append(s.runes, r)
		}
		runes, offset := 0, 0
		advance := func(to int) int {
			for ; runes < to; runes++ {
				offset += utf8.RuneLen(s.runes[runes])
			}
			return offset
		}
		began, late := time.Now(), false
		err := re.FindRunesMatches(s.runes, -1, func(m regexp2.MatchView) bool {
			at, length, _ := m.GroupRange(0)
			// An empty match does not count where another has just ended.
			if length > 0 || at > runes || len(s.matches) == 0 {
				s.add(advance(at), advance(at+length))
			}
			late = time.Since(began) > patience*time.Duration(1+len(text)>>20)
			return !late
		})
		if err != nil || late {
			return fmt.Errorf("%w: the pattern %.200q backtracks too much on this text", weft.ErrLimit, source)
		}
		return nil
	}, nil
}
