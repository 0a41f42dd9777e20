package chat

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	textToken             // What stands between tags.
	symbolToken           // An operator, or one of {{ }} {% %}.
	nameToken
	numberToken
	stringToken // Its escapes have been replaced.
)

type token struct {
	kind tokenKind
	text string
	line int
}

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	tagStart = pattern(`\{[{%#][-+]?`)
	rawStart = pattern(`^\s*raw\s*(-?)%\}`)
	rawEnd   = pattern(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	name     = pattern(`^[\pL_][\pL\pN_]*`)
	integer  = pattern(`^(?i:0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	float    = pattern(`^(\d+_)*\d+((\.(\d+_)*\d+)?[eE][-+]?(\d+_)*\d+|\.(\d+_)*\d+)`)
	operator = pattern(`^(//|\*\*|[=!<>]=|[-+*/%~\[\](){}<>=.:|,;])`)
)

// isSpace is Python's, which takes in the four separators of ASCII.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

type lexer struct {
	source string
	at     int
	line   *int
	tokens []token
}

func lex(source string, line *int) []token {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	l := &lexer{source: strings.TrimSuffix(source, "\n"), line: line}
	*line = 1
	for l.rest() != "" {
		span := tagStart().FindStringIndex(l.rest())
		if span == nil {
			l.take(textToken, len(l.rest()))
			break
		}
		tag := l.rest()[span[0]:span[1]]
		l.text(span[0], tag[2:], tag[1] != '{')
		l.advance(len(tag))
		switch raw := rawStart().FindStringSubmatch(l.rest()); {
		case tag[1] == '#':
			l.comment()
		case tag[1] == '{':
			l.tag("{{", "}}")
		case raw != nil:
			l.advance(len(raw[0]))
			l.trimAfter(raw[1], false)
			l.raw()
		default:
			l.tag("{%", "%}")
		}
	}
	l.emit(endToken, "")
	return l.tokens
}

func (l *lexer) rest() string { return l.source[l.at:] }

func (l *lexer) advance(n int) {
	*l.line += strings.Count(l.rest()[:n], "\n")
	l.at += n
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind, text, *l.line})
}

func (l *lexer) take(kind tokenKind, n int) {
	l.emit(kind, l.rest()[:n])
	l.advance(n)
}

func (l *lexer) skipSpace() { l.advance(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), isSpace))) }

// text takes the n bytes before a tag. A block that starts its line takes the indentation with it.
func (l *lexer) text(n int, sign string, isBlock bool) {
	text := l.rest()[:n]
	lineStart := strings.LastIndexByte(text, '\n') + 1
	startsLine := lineStart > 0 || l.at == 0 || l.source[l.at-1] == '\n'
	if sign == "-" {
		text = strings.TrimRightFunc(text, isSpace)
	} else if sign == "" && isBlock && startsLine && strings.TrimFunc(text[lineStart:], isSpace) == "" {
		text = text[:lineStart]
	}
	if text != "" {
		l.emit(textToken, text)
	}
	l.advance(n)
}

func (l *lexer) trimAfter(sign string, isBlock bool) {
	if sign == "-" {
		l.skipSpace()
	} else if sign != "+" && isBlock && strings.HasPrefix(l.rest(), "\n") {
		l.advance(1)
	}
}

func (l *lexer) comment() {
	body, _, closed := strings.Cut(l.rest(), "#}")
	if !closed {
		invalid("a comment is not closed")
	}
	l.advance(len(body) + len("#}"))
	l.trimAfter(body[max(len(body)-1, 0):], true)
}

func (l *lexer) raw() {
	rest := l.rest()
	m := rawEnd().FindStringSubmatchIndex(rest)
	if m == nil {
		invalid("endraw is missing")
	}
	l.text(m[0], rest[m[2]:m[3]], true)
	l.advance(m[1] - m[0])
	l.trimAfter(rest[m[4]:m[5]], true)
}

func (l *lexer) tag(opening, closing string) {
	l.emit(symbolToken, opening)
	isBlock, brackets := closing == "%}", 0
	for {
		l.skipSpace()
		for _, sign := range []string{"", "-", "+"} {
			if brackets == 0 && (isBlock || sign != "+") && strings.HasPrefix(l.rest(), sign+closing) {
				l.emit(symbolToken, closing)
				l.advance(len(sign + closing))
				l.trimAfter(sign, isBlock)
				return
			}
		}
		if l.rest() == "" {
			invalid("%s is missing", closing)
		}
		switch l.rest()[0] {
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets--
		}
		l.word()
	}
}

func (l *lexer) word() {
	match := func(kind tokenKind, p *regexp.Regexp) bool {
		n := len(p.FindString(l.rest()))
		if n > 0 {
			l.take(kind, n)
		}
		return n > 0
	}
	switch {
	case l.rest()[0] == '"' || l.rest()[0] == '\'':
		l.quoted()
	case match(nameToken, name()), match(symbolToken, operator()):
	case l.source[l.at-1] != '.' && match(numberToken, float()): // In a.0.1, both numbers are indices.
	case !match(numberToken, integer()):
		invalid("unexpected %.1q", l.rest())
	}
}

// quoted takes a string, which has Python's escapes.
func (l *lexer) quoted() {
	var text strings.Builder
	quote, rest := l.rest()[0], l.rest()[1:]
	for len(rest) > 1 && rest[0] != quote {
		c := rest[1]
		switch {
		case rest[0] != '\\':
			text.WriteByte(rest[0])
			rest = rest[1:]
		case c == '\n':
			rest = rest[2:]
		case c >= '0' && c <= '7':
			digits := rest[1:min(4, len(rest))]
			digits = digits[:len(digits)-len(strings.TrimLeft(digits, "01234567"))]
			code, _ := strconv.ParseInt(digits, 8, 32) // They are octal digits.
			text.WriteRune(rune(code))
			rest = rest[1+len(digits):]
		case strings.IndexByte(`abfnrtvxuUN\'"`, c) >= 0 || c >= utf8.RuneSelf:
			code, _, tail, err := strconv.UnquoteChar(rest, c)
			if err != nil {
				unsupported("the escape at %.6q", rest)
			}
			text.WriteRune(code)
			rest = tail
		default:
			text.WriteString(rest[:2])
			rest = rest[2:]
		}
	}
	if rest == "" || rest[0] != quote {
		invalid("a string is not closed")
	}
	l.emit(stringToken, text.String())
	l.advance(len(l.rest()) - len(rest) + 1)
}
