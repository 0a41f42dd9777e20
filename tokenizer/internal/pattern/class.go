package pattern

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/charset"
)

// property returns the characters of \p{name}, or nil.
func property(name string) charset.Set {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	name = strings.ToLower(plain.Replace(name))
	for long, short := range unicode.CategoryAliases {
		if strings.EqualFold(plain.Replace(long), name) {
			name = strings.ToLower(short)
		}
	}
	var parts string
	switch name {
	case "any":
		return charset.Of(0, unicode.MaxRune)
	case "l":
		parts = "lu ll lt lm lo"
	case "lc":
		parts = "lu ll lt"
	case "m":
		parts = "mn mc me"
	case "n":
		parts = "nd nl no"
	case "p":
		parts = "pc pd ps pe pi pf po"
	case "s":
		parts = "sm sc sk so"
	case "z":
		parts = "zs zl zp"
	case "c":
		parts = "cc cf co cn"
	case "alphabetic", "lowercase", "uppercase":
		parts = name[:len("alpha")]
	case "whitespace":
		parts = "space"
	default:
		if strings.Contains(name, "/") {
			return nil // Those tables are not properties.
		}
		return charset.Named(name)
	}
	var set charset.Set
	for part := range strings.FieldsSeq(parts) {
		set.AddSet(charset.Named(part))
	}
	return set
}

func (t *translator) property(name string, negated bool) charset.Set {
	name, caret := strings.CutPrefix(name, "^")
	set := property(name)
	if set == nil {
		t.fail(weft.ErrUnsupported, "the property "+name)
	}
	if negated != caret {
		return set.Complement()
	}
	return set
}

// namedClass reads the likes of \d and \p{L} after the backslash. Oniguruma's \w has a few more characters
// outside brackets than inside, so the caller names its table.
func (t *translator) namedClass(word string) (set charset.Set, ok bool) {
	switch {
	case t.eat("p{"):
		return t.property(t.until("}"), false), true
	case t.eat("P{"):
		return t.property(t.until("}"), true), true
	case t.rest == "":
		return nil, false
	}
	i := strings.IndexByte("dhswDHSW", t.rest[0])
	if i < 0 {
		return nil, false
	}
	set = charset.Named([]string{"nd", "xdigit", "space", word}[i%4])
	if unicode.IsUpper(t.next()) {
		set = set.Complement()
	}
	return set, true
}

// bracket reads a class after its [.
func (t *translator) bracket() charset.Set {
	defer func(depth int) { t.depth = depth }(t.depth)
	t.descend()
	negated := t.eat("^")
	var set, excluded charset.Set // Each operand of && excludes what it lacks.
	if t.eat("]") {
		set.Add(']', ']')
	}
	for t.err == nil && !t.eat("]") {
		if t.eat("&&") {
			excluded.AddSet(set.Complement())
			set = nil
		} else {
			t.member(&set)
		}
	}
	if excluded != nil {
		excluded.AddSet(set.Complement())
		set = excluded.Complement()
	}
	if t.anyCase {
		set = withCases(set)
	}
	if negated {
		return set.Complement()
	}
	return set
}

// member reads a character, a range or a class inside brackets, and adds it.
func (t *translator) member(set *charset.Set) {
	if name, _, ok := strings.Cut(t.rest, ":]"); ok && strings.HasPrefix(name, "[:") && !strings.Contains(name, "]") {
		t.until(":]")
		name, negated := strings.CutPrefix(name[2:], "^")
		class := t.property(name, false)
		if name == "punct" {
			class = charset.Named("posix/punct")
		}
		if negated {
			class = class.Complement()
		}
		set.AddSet(class)
		return
	}
	if t.eat("[") {
		outer := t.flags
		t.anyCase = false // Cases are added once, to the outermost class.
		set.AddSet(t.bracket())
		t.flags = outer
		return
	}
	first, class := t.characterOrClass()
	if class != nil {
		set.AddSet(class)
		return
	}
	last := first
	if !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-&&") && t.eat("-") {
		last, class = t.characterOrClass()
		if class != nil || last < first {
			t.fail(weft.ErrFormat, "a bad range from "+string(first))
		}
	}
	set.Add(first, last)
}

func (t *translator) characterOrClass() (rune, charset.Set) {
	if !t.eat(`\`) {
		return t.next(), nil
	}
	if set, ok := t.namedClass("word"); ok {
		return 0, set
	}
	return t.escapedCharacter(), nil
}

// withCases returns a new set that also has the other cases of each character.
func withCases(set charset.Set) (all charset.Set) {
	all.AddSet(set)
	for first, last := range set.Ranges() {
		for _, cased := range unicode.CaseRanges {
			for r := max(first, rune(cased.Lo)); r <= min(last, rune(cased.Hi)); r++ {
				for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
					all.Add(other, other)
				}
			}
		}
	}
	return all
}

// spell writes a set as ranges.
func (t *translator) spell(set charset.Set) string {
	var ranges []byte
	for first, last := range set.Ranges() {
		ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, first, last)
	}
	t.spelled += len(ranges)
	if t.spelled > maxTranslation {
		t.fail(weft.ErrLimit, "too many large classes")
	}
	if ranges == nil {
		return "(?!)"
	}
	return "[" + string(ranges) + "]"
}
