package pattern

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/charset"
)

const (
	maxSource      = 1 << 16
	maxTranslation = 1 << 21
	maxDepth       = 100
	maxRepeat      = 100_000 // As in Oniguruma.
)

// translator rewrites Oniguruma's syntax in regexp2's. The two read the same
// text differently in many places, so nothing is passed through unread, and
// each class is spelled out as ranges of characters.
type translator struct {
	source, rest string
	flags
	depth, spelled int
	err            error
}

type flags struct{ anyCase, dotAll, extended bool }

func translate(source string) (string, error) {
	t := translator{source: source, rest: source}
	if len(source) > maxSource {
		t.fail(weft.ErrLimit, "too many characters")
	}
	out := t.alternatives()
	if t.rest != "" {
		t.fail(weft.ErrFormat, "an unmatched )")
	}
	return out, t.err
}

// fail keeps the first error, and drops the rest of the source so that every loop ends.
func (t *translator) fail(kind error, what string) {
	if t.err == nil {
		t.err = fmt.Errorf("%w: the pattern %.200q has %s", kind, t.source, what)
	}
	t.rest = ""
}

func (t *translator) eat(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	if size == 0 {
		t.fail(weft.ErrFormat, "an unfinished group, class or escape")
	}
	t.rest = t.rest[size:]
	return r
}

// until consumes up to and including a delimiter, and returns what came before it.
func (t *translator) until(delimiter string) string {
	before, after, ok := strings.Cut(t.rest, delimiter)
	t.rest = after
	if !ok {
		t.fail(weft.ErrFormat, "no closing "+delimiter)
	}
	return before
}

func (t *translator) descend() {
	t.depth++
	if t.depth > maxDepth {
		t.fail(weft.ErrLimit, "too many levels")
	}
}

// more skips comments, and reports whether the group goes on.
func (t *translator) more() bool {
	for t.rest != "" {
		switch {
		case t.eat("(?#"):
			t.until(")")
		case t.extended && t.eat("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.extended && strings.IndexByte(" \t\n\r\f", t.rest[0]) >= 0:
			t.next()
		default:
			return t.rest[0] != ')'
		}
	}
	return false
}

// alternatives reads to the end of a group.
func (t *translator) alternatives() string {
	defer func(outer flags, depth int) { t.flags, t.depth = outer, depth }(t.flags, t.depth)
	t.descend()
	var out strings.Builder
	for t.more() {
		if t.eat("|") {
			out.WriteByte('|')
		} else {
			out.WriteString(t.repeated(t.atom()))
		}
	}
	return out.String()
}

// repeated applies the quantifiers that follow. After braces, + is another
// quantifier, and does not make them possessive; nor does ? make {n} lazy.
func (t *translator) repeated(atom string) string {
	defer func(depth int) { t.depth = depth }(t.depth)
	for ; t.more(); t.descend() {
		quantifier, possessive := t.rest[:1], false
		if strings.Contains("*+?", quantifier) {
			t.next()
			possessive = t.eat("+")
		} else if quantifier = t.interval(); quantifier == "" {
			break
		}
		atom = "(?:" + atom + ")" + quantifier
		exact := quantifier[0] == '{' && !strings.Contains(quantifier, ",")
		if possessive {
			atom = "(?>" + atom + ")"
		} else if !exact && t.eat("?") {
			atom += "?"
		}
	}
	return atom
}

// interval reads {n}, {n,}, {,m} or {n,m}. Any other brace is a literal.
func (t *translator) interval() string {
	if t.rest[0] != '{' {
		return ""
	}
	after := strings.TrimLeft(t.rest[1:], "0123456789,")
	body := t.rest[1 : len(t.rest)-len(after)]
	low, high, comma := strings.Cut(body, ",")
	if !strings.HasPrefix(after, "}") || low+high == "" || strings.Contains(high, ",") {
		return ""
	}
	t.rest = after[1:]
	least, _ := strconv.Atoi(low) // It is 0 if absent, and the largest int if too large.
	most, _ := strconv.Atoi(high)
	if max(least, most) > maxRepeat || high != "" && least > most {
		t.fail(weft.ErrUnsupported, "the interval {"+body+"}")
	}
	if comma && low == "" {
		body = "0" + body
	}
	return "{" + body + "}"
}

func (t *translator) atom() string {
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		return t.spell(t.bracket())
	case '\\':
		return t.escape()
	case '.':
		if t.dotAll {
			return `(?s:.)`
		}
		return `[^\n]`
	case '^':
		return `(?:\A|(?<=\n)(?!\z))`
	case '$':
		return `(?=\n|\z)`
	case '*', '+', '?':
		t.fail(weft.ErrFormat, "nothing for "+string(r)+" to repeat")
		return ""
	default:
		return t.literal(r)
	}
}

func (t *translator) literal(r rune) string {
	if t.anyCase {
		return t.spell(withCases(charset.Of(r, r)))
	}
	return fmt.Sprintf(`\x{%x}`, r)
}

func (t *translator) group() string {
	body := func(opening string) string {
		inner := t.alternatives()
		t.next()
		return opening + inner + ")"
	}
	if !t.eat("?") {
		return body("(")
	}
	for _, kind := range []string{":", "=", "!", ">", "<=", "<!"} {
		if t.eat(kind) {
			return body("(?" + kind)
		}
	}
	if t.eat("<") {
		return body("(?<" + t.groupName() + ">")
	}
	defer func(outer flags) { t.flags = outer }(t.flags)
	for on := true; t.err == nil; {
		switch r := t.next(); r {
		case '-':
			on = false
		case 'i':
			t.anyCase = on
		case 'm':
			t.dotAll = on
		case 'x':
			t.extended = on
		case ':':
			return body("(?:")
		case ')':
			// The flags open a group that runs to the end of the enclosing one: a(?i)b|c is a(?i:b|c).
			return "(?:" + t.alternatives() + ")"
		default:
			t.fail(weft.ErrUnsupported, "the group (?"+string(r))
		}
	}
	return ""
}

func (t *translator) groupName() string {
	name := t.until(">")
	if strings.ContainsFunc(name, func(r rune) bool { return !charset.Named("word").Has(r) }) {
		t.fail(weft.ErrUnsupported, "the group name "+name)
	}
	return name
}

// escape reads what follows a backslash outside brackets.
func (t *translator) escape() string {
	if set, ok := t.namedClass("bare/word"); ok {
		return t.spell(set)
	}
	reference := ""
	start := t.rest
	switch r := t.next(); r {
	case 'A', 'z', 'Z':
		return `\` + string(r)
	case 'b', 'B':
		word := t.spell(charset.Named("bare/word"))
		if r == 'b' {
			return fmt.Sprintf(`(?:(?<=%[1]s)(?!%[1]s)|(?<!%[1]s)(?=%[1]s))`, word)
		}
		return fmt.Sprintf(`(?:(?<=%[1]s)(?=%[1]s)|(?<!%[1]s)(?!%[1]s))`, word)
	case 'R':
		return `(?>\r\n|[\n-\r\x85\u2028\u2029])`
	case 'N':
		return `[^\n]`
	case 'O':
		return `(?s:.)`
	case 'k':
		if t.eat("<") {
			reference = t.groupName()
		}
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		if strings.TrimLeft(t.rest, "0123456789") != t.rest {
			t.fail(weft.ErrUnsupported, "a reference of several digits")
		}
		reference = string(r)
	}
	switch {
	case reference != "" && t.anyCase:
		return `(?i:\k<` + reference + `>)`
	case reference != "":
		return `\k<` + reference + `>`
	}
	t.rest = start
	return t.literal(t.escapedCharacter())
}

// escapedCharacter reads what follows a backslash and stands for one character.
func (t *translator) escapedCharacter() rune {
	start := t.rest
	// number reads up to some digits.
	number := func(base, digits int, most uint64) rune {
		alphabet := "0123456789abcdefABCDEF"
		if base == 8 {
			alphabet = alphabet[:8]
		}
		n := min(digits, len(t.rest)-len(strings.TrimLeft(t.rest, alphabet)))
		value, err := strconv.ParseUint(t.rest[:n], base, 32)
		t.rest = t.rest[n:]
		if err != nil || value > most {
			t.fail(weft.ErrUnsupported, `the escape \`+start[:len(start)-len(t.rest)])
			return 0
		}
		return rune(value)
	}
	r := t.next()
	if i := strings.IndexRune("abefnrtv", r); i >= 0 {
		return rune("\a\b\x1b\f\n\r\t\v"[i])
	}
	switch {
	case r == 'x' && t.eat("{"):
		r = number(16, 8, utf8.MaxRune)
		if !t.eat("}") {
			t.fail(weft.ErrFormat, "no closing }")
		}
	case r == 'x':
		// Above ASCII this is a byte of UTF-8, and not a character.
		return number(16, 2, utf8.RuneSelf-1)
	case r == 'u':
		return number(16, 4, utf8.MaxRune)
	case '0' <= r && r <= '7':
		t.rest = start
		return number(8, 3, utf8.RuneSelf-1)
	case strings.ContainsRune("cCgGkKMoXyY", r):
		t.fail(weft.ErrUnsupported, `the escape \`+string(r))
	}
	return r
}
