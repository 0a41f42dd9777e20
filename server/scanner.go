package server

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/weft/weft"
)

// scanner reads the JSON of a request for tensors. Package json takes longer over a row than a model does, and
// refuses the NaN that Python writes for a missing value. After an error, each method returns at once.
type scanner struct {
	text  []byte
	at    int
	depth int
	err   error
}

// maxDepth has room for a request around the lists of a tensor.
const maxDepth = 2 * maxRank

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = badRequest("at byte %d: %s", s.at, fmt.Sprintf(format, args...))
	}
}

// peek returns the next byte that is not a space, or 0 at the end and after an error.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text) && s.err == nil; s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail("the JSON needs %q here", c)
	}
}

func (s *scanner) end() error {
	if s.peek(); s.at < len(s.text) {
		s.fail("more follows the JSON")
	}
	return s.err
}

// items calls item for each between two brackets. Null has none.
func (s *scanner) items(open, shut byte, item func()) {
	if s.peek() == 'n' && bytes.HasPrefix(s.text[s.at:], []byte("null")) {
		s.at += len("null")
		return
	}
	if s.expect(open); s.take(shut) {
		return
	}
	s.depth++
	if s.depth > maxDepth {
		s.fail("the JSON is nested deeper than %d levels", maxDepth)
	}
	for more := s.err == nil; more; more = s.take(',') {
		item()
	}
	s.depth--
	s.expect(shut)
}

func (s *scanner) list(item func()) { s.items('[', ']', item) }

// object calls member for each key, and that must read the value.
func (s *scanner) object(member func(key string)) {
	s.items('{', '}', func() {
		key := s.string()
		s.expect(':')
		member(key)
	})
}

// endsWord has the bytes that cannot be in a number or in a word such as true.
var endsWord = [256]bool{
	' ': true, '\n': true, '\r': true, '\t': true, ',': true, ':': true,
	'[': true, ']': true, '{': true, '}': true, '"': true,
}

// word returns a scalar as it is written.
func (s *scanner) word() []byte {
	first := s.peek()
	text, n := s.text[s.at:], 0
	if first == '"' {
		for n = 1; n < len(text) && text[n] != '"'; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		n++
		if n > len(text) {
			s.fail("a string is not closed")
		}
	} else {
		for n < len(text) && !endsWord[text[n]] {
			n++
		}
	}
	if n == 0 {
		s.fail("the JSON needs a number, a bool or a string here")
	}
	if s.err != nil {
		return nil
	}
	s.at += n
	return text[:n]
}

func (s *scanner) string() (text string) {
	switch word := s.word(); {
	case s.err != nil:
	case word[0] != '"':
		s.fail("%.40s is not a string", word)
	case bytes.IndexByte(word, '\\') < 0:
		text = string(word[1 : len(word)-1])
	case json.Unmarshal(word, &text) != nil:
		s.fail("%.40s is not a valid string", word)
	}
	return text
}

// scan reads a scalar that must be what is named.
func scan[T any](s *scanner, parse func([]byte) (T, bool), what string) T {
	word := s.word()
	value, ok := parse(word)
	if !ok {
		s.fail("%.40s is not %s", word, what)
	}
	return value
}

func (s *scanner) integer() int64 { return scan(s, parseInteger[int64], "an integer") }

func (s *scanner) bool() bool { return scan(s, parseBool, "true or false") }

func (s *scanner) skip() {
	switch s.peek() {
	case '[':
		s.list(s.skip)
	case '{':
		s.object(func(string) { s.skip() })
	default:
		s.word()
	}
}

// scanElements reads the data of a tensor, which is flat or nested as its shape is.
func scanElements[T weft.Element](s *scanner, shape []int, count int, element func() T) (*weft.Tensor, error) {
	elements := make([]T, 0, min(count, len(s.text)-s.at))
	var list func(axis, size int)
	list = func(axis, size int) {
		start := len(elements)
		s.list(func() {
			switch {
			case s.peek() == '[' && axis+1 < len(shape):
				list(axis+1, size/max(shape[axis], 1))
			case len(elements) == count:
				s.fail("the data has more elements than the shape %v", shape)
			default:
				elements = append(elements, element())
			}
		})
		if len(elements)-start != size {
			s.fail("a list has %d elements, where the shape %v needs %d", len(elements)-start, shape, size)
		}
	}
	list(0, count)
	return weft.Wrap(elements), s.err
}
