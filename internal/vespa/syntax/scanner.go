package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/fault"
)

// MaxNesting is how deeply brackets, calls and prefix operators may nest.
const MaxNesting = 500

// scanner reads characters. There are no tokens, since what a word is depends
// on where it stands: 1e1 is a number, a label or two hex bytes.
//
// The first error sticks, and moves to the end of the text so that all loops stop.
type scanner struct {
	text  string
	at    int
	depth int
	nodes int
	err   error
	errAt int
}

// parse reads the whole of a text with a rule.
func parse[T any](text string, rule func(*scanner) T) (T, error) {
	s := &scanner{text: text}
	result := rule(s)
	if s.peek(); s.at < len(text) {
		s.expected("the end")
	}
	if s.err != nil {
		var none T
		return none, fmt.Errorf("%s: %w", Where(text, s.errAt), s.err)
	}
	return result, nil
}

// Where describes an offset in a text, for errors.
func Where(text string, offset int) string {
	before := text[:offset]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	if line := strings.Count(before, "\n"); line > 0 {
		return fmt.Sprintf("line %d, column %d", line+1, column)
	}
	return fmt.Sprintf("column %d", column)
}

func (s *scanner) check(err error) {
	if err != nil && s.err == nil {
		s.err, s.errAt, s.at = err, s.at, len(s.text)
	}
}

func (s *scanner) fail(kind error, format string, args ...any) {
	s.check(fault.New(kind, format, args...))
}

func (s *scanner) expected(what string) {
	if s.peek(); s.at == len(s.text) {
		s.fail(fault.Format, "expected %s, but the text ends", what)
	} else {
		s.fail(fault.Format, "expected %s, not %.12q", what, s.text[s.at:])
	}
}

// nest runs a rule one level deeper.
func (s *scanner) nest(rule func()) {
	if s.depth++; s.depth > MaxNesting {
		s.fail(fault.Limit, "nesting is above the limit of %d", MaxNesting)
	} else {
		rule()
	}
	s.depth--
}

// peek skips space and comments, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for comment := false; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '#' || c == '\n':
			comment = c == '#'
		case !comment && c != ' ' && c != '\t' && c != '\r':
			return c
		}
	}
	return 0
}

func (s *scanner) accept(symbol string) bool {
	if s.peek() != symbol[0] || !strings.HasPrefix(s.text[s.at:], symbol) {
		return false
	}
	s.at += len(symbol)
	return true
}

func (s *scanner) expect(symbol string) {
	if !s.accept(symbol) {
		s.expected(strconv.Quote(symbol))
	}
}

// ahead reports whether a rule matches, and reads nothing.
func (s *scanner) ahead(rule func() bool) bool {
	saved := *s
	matches := rule() && s.err == nil
	*s = saved
	return matches
}

// list reads items, with commas between them, inside brackets.
func (s *scanner) list(open, end string, item func()) {
	if s.expect(open); s.accept(end) {
		return
	}
	for more := true; more; more = s.accept(",") {
		item()
	}
	s.expect(end)
}

// run reads the longest run of bytes of a class, which may be empty.
func (s *scanner) run(class func(byte) bool) string {
	s.peek()
	start := s.at
	s.skip(class)
	return s.text[start:s.at]
}

func (s *scanner) skip(class func(byte) bool) {
	for s.at < len(s.text) && class(s.text[s.at]) {
		s.at++
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inName(c byte) bool { return isDigit(c) || 'a' <= c|' ' && c|' ' <= 'z' || c == '_' }

func inLabel(c byte) bool {
	return inName(c) || c >= utf8.RuneSelf || strings.IndexByte("@$-+.", c) >= 0
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// IsName reports whether text can name a dimension, a function or a constant.
func IsName(text string) bool {
	return text != "" && !isDigit(text[0]) && (&scanner{text: text}).run(inName) == text
}

func (s *scanner) name() string {
	if c := s.peek(); !inName(c) || isDigit(c) {
		s.expected("a name")
	}
	return s.run(inName)
}

func (s *scanner) keyword(word string) bool {
	start := s.at
	if s.run(inName) == word {
		return true
	}
	s.at = start
	return false
}

// label reads a word or a quoted string.
func (s *scanner) label() string {
	if isQuote(s.peek()) {
		return s.quoted()
	}
	word := s.run(inLabel)
	if word == "" {
		s.expected("a label")
	}
	return word
}

func (s *scanner) quoted() string {
	quote := s.text[s.at]
	var text []byte
	for s.at++; s.at < len(s.text); s.at++ {
		c := s.text[s.at]
		if c == quote {
			s.at++
			return string(text)
		}
		if rest := s.text[s.at:]; c == '\\' && len(rest) > 1 {
			s.at++
			c = rest[1]
			if i := strings.IndexByte("fnrt", c); i >= 0 {
				c = "\f\n\r\t"[i]
			} else if n, err := strconv.ParseUint(rest[2:min(4, len(rest))], 16, 8); c == 'x' && err == nil &&
				len(rest) >= 4 {
				c, s.at = byte(n), s.at+2
			}
		}
		text = append(text, c)
	}
	s.expected("a closing quote")
	return ""
}

// quote is the inverse of [scanner.quoted].
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c == 0x7f:
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// labelText writes a label, in quotes unless it is a name or a whole number.
func labelText(label string) string {
	if n, err := strconv.ParseUint(label, 10, 31); IsName(label) || err == nil && strconv.FormatUint(n, 10) == label {
		return label
	}
	return quote(label)
}
