package expr

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/fault"
)

// position is a place in the source, counted in characters from 1.
type position struct {
	line, column int
	multiline    bool // Whether the source has several lines.
}

func (p position) String() string {
	if p.multiline || p.line > 1 {
		return fmt.Sprintf("line %d, column %d", p.line, p.column)
	}
	return "column " + strconv.Itoa(p.column)
}

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	literalToken
	symbolToken // An operator, a bracket or a keyword.
)

type token struct {
	kind  tokenKind
	text  string
	value any // Of a literal.
	at    position
}

func (t token) String() string {
	switch {
	case t.kind == endToken:
		return "the end"
	case t.text == "\n":
		return "the end of the line"
	default:
		return quote(t.text)
	}
}

// quote returns a user's text for a message, which a huge token must not swamp.
func quote(text string) string {
	const longest = 40
	if utf8.RuneCountInString(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return strconv.Quote(text)
}

var (
	keywords = map[string]bool{"and": true, "or": true, "not": true, "if": true, "else": true}
	literals = map[string]any{"True": true, "False": false, "None": nil, "...": ellipsis{}}
	nesting  = map[string]int{"(": 1, "[": 1, ")": -1, "]": -1}

	// symbols lists each symbol before those that it begins with.
	symbols = append(strings.Fields("**= //= <<= >>= += -= *= /= %= @= &= |= ^= "+
		"... ** // << >> <= >= == != + - * / % @ & | ^ ~ < > ( ) [ ] , : . = ;"), "\n")

	// numberText takes in trailing letters, so that 2x is refused as a whole.
	numberText    = regexp.MustCompile(`^(0[xX]\w*|(\d[\d_]*\.?|\.\d)[\d_]*([eE][+-]?)?\w*)`)
	integerForm   = regexp.MustCompile(`^(0[xXoObB]\w+|[1-9][\d_]*|0[0_]*)$`)
	floatForm     = regexp.MustCompile(`^[\d_]*[.eE][^jJ]*$`)
	imaginaryForm = regexp.MustCompile(`^[\d_.eE+-]+[jJ]$`)
)

// scanner splits the source into tokens.
type scanner struct {
	rest string
	at   position
	// lines makes a symbol of each line break outside brackets, which is otherwise a space.
	lines    bool
	brackets int
}

func (s *scanner) take(n int) string {
	text := s.rest[:n]
	for _, r := range text {
		if s.at.column++; r == '\n' {
			s.at.line, s.at.column = s.at.line+1, 1
		}
	}
	s.rest = s.rest[n:]
	return text
}

func (s *scanner) takeWhile(accept func(rune) bool) string {
	return s.take(len(s.rest) - len(strings.TrimLeftFunc(s.rest, accept)))
}

func isLetter(r rune) bool { return r == '_' || unicode.IsLetter(r) }

// skip passes over spaces, comments and the line breaks that end nothing.
func (s *scanner) skip() {
	for {
		s.takeWhile(func(r rune) bool { return unicode.IsSpace(r) && (r != '\n' || !s.lines || s.brackets > 0) })
		switch {
		case strings.HasPrefix(s.rest, "#"):
			s.takeWhile(func(r rune) bool { return r != '\n' })
		case strings.HasPrefix(s.rest, "\\\n"):
			s.take(2)
		default:
			return
		}
	}
}

func (s *scanner) next() (t token, err error) {
	s.skip()
	t.at = s.at
	first, _ := utf8.DecodeRuneInString(s.rest)
	afterPoint := strings.TrimPrefix(s.rest, ".")
	switch {
	case s.rest == "":
	case afterPoint != "" && '0' <= afterPoint[0] && afterPoint[0] <= '9':
		t.kind, t.text = literalToken, s.take(len(numberText.FindString(s.rest)))
		t.value, err = parseNumber(t.text)
	case first == '"' || first == '\'':
		t.kind = literalToken
		t.text, t.value, err = s.quoted()
	case isLetter(first):
		t.kind = nameToken
		if t.text = s.takeWhile(func(r rune) bool { return isLetter(r) || unicode.IsDigit(r) }); keywords[t.text] {
			t.kind = symbolToken
		}
	default:
		t.kind = symbolToken
		t.text, err = s.symbol(first)
		s.brackets += nesting[t.text]
	}
	if value, ok := literals[t.text]; ok {
		t.kind, t.value = literalToken, value
	}
	return t, err
}

func (s *scanner) symbol(first rune) (string, error) {
	for _, symbol := range symbols {
		if strings.HasPrefix(s.rest, symbol) {
			return s.take(len(symbol)), nil
		}
	}
	return "", fault.New(fault.Format, "unexpected character %q", first)
}

// quoted reads a string, and returns its source and its value.
func (s *scanner) quoted() (source, value string, err error) {
	mark, rest := s.rest[0], s.rest[1:]
	var b strings.Builder
	for rest != "" && rest[0] != mark && rest[0] != '\n' {
		// Python lets either quotation mark be escaped, and Go only the one in use.
		if strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`) {
			b.WriteByte(rest[1])
			rest = rest[2:]
			continue
		}
		var r rune
		if r, _, rest, err = strconv.UnquoteChar(rest, mark); err != nil {
			return "", "", fault.New(fault.Format, `the string has an unknown escape; write \\ for a backslash`)
		}
		b.WriteRune(r)
	}
	if rest == "" || rest[0] != mark {
		return "", "", fault.New(fault.Format, "the string is never closed")
	}
	return s.take(len(s.rest) - len(rest) + 1), b.String(), nil
}

// parseNumber returns a *big.Int, a float64 or a complex128.
func parseNumber(text string) (any, error) {
	// A number that is too large is infinite, which ParseFloat gives with its error.
	x, err := strconv.ParseFloat(strings.TrimRight(text, "jJ"), 64)
	decimal := err == nil || x > 0
	switch {
	case len(text) > maxIntegerBits:
		return nil, fault.New(fault.Limit, "the number has more than %d digits", maxIntegerBits)
	case integerForm.MatchString(text):
		if n, ok := new(big.Int).SetString(text, 0); ok {
			return n, nil
		}
	case decimal && imaginaryForm.MatchString(text):
		return complex(0, x), nil
	case decimal && floatForm.MatchString(text):
		return x, nil
	}
	return nil, fault.New(fault.Format, "%s is not a number", quote(text))
}
