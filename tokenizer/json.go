package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weft/weft"
)

// value is the text of a valid JSON value. Vocabularies are walked in this form, since encoding/json would
// validate their megabytes again at each level.
type value []byte

func (v value) is(opening byte) bool { return len(v) > 0 && v[0] == opening }

// items yields the elements of an array, or the names and values of an object in turn. Other values have none.
func (v value) items() iter.Seq[value] {
	return func(yield func(value) bool) {
		if !v.is('[') && !v.is('{') {
			return
		}
		for at := 1; at < len(v)-1; {
			if isSeparator(v[at]) {
				at++
				continue
			}
			end := at + v[at:].length()
			if !yield(v[at:end]) {
				return
			}
			at = end
		}
	}
}

func (v value) count() (items int) {
	for range v.items() {
		items++
	}
	return items
}

func isSeparator(b byte) bool { return b <= ' ' || b == ',' || b == ':' }

var structural = [256]bool{'"': true, '[': true, ']': true, '{': true, '}': true}

// length measures the value that v starts with. The bracket that closes its parent comes later in v.
func (v value) length() int {
	i := 0
	if !structural[v[0]] {
		for !structural[v[i]] && !isSeparator(v[i]) {
			i++
		}
		return i
	}
	for depth := 0; i == 0 || depth > 0; i++ {
		for !structural[v[i]] {
			i++
		}
		switch v[i] {
		case '"':
			for i++; v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		default:
			depth--
		}
	}
	return i
}

// members yields the names and values of an object.
func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		var key value
		for item := range v.items() {
			if key == nil {
				key = item
				continue
			}
			name, _ := key.text()
			if !yield(name, item) {
				return
			}
			key = nil
		}
	}
}

// pair returns the elements of an array of two, or else nothing.
func (v value) pair() (first, second value) {
	if !v.is('[') {
		return nil, nil
	}
	for item := range v.items() {
		if first != nil {
			return nil, nil
		}
		first, second = second, item
	}
	if first == nil {
		return nil, nil
	}
	return first, second
}

func (v value) text() (string, bool) {
	if !v.is('"') {
		return "", false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1]), true
	}
	var s string
	err := json.Unmarshal(v, &s)
	return s, err == nil
}

// score reads a number as Rust's serde_json does: the digits as an integer, scaled by a power of ten. That can be
// one unit in the last place from the nearest float, which decides between spellings of a word that otherwise tie.
func (v value) score() (float64, bool) {
	digits, negative := bytes.CutPrefix(v, []byte("-"))
	if len(digits) == 0 || digits[0] < '0' || digits[0] > '9' {
		return 0, false
	}
	var whole uint64
	exponent, fraction, full := 0, false, false
	for i, b := range digits {
		if b == 'e' || b == 'E' {
			n, _ := strconv.ParseInt(string(digits[i+1:]), 10, 16) // It saturates.
			exponent += int(n)
			break
		}
		if b == '.' {
			fraction = true
			continue
		}
		digit := uint64(b - '0')
		full = full || whole > (math.MaxUint64-digit)/10
		if !full {
			whole = 10*whole + digit
		}
		if fraction && !full {
			exponent--
		} else if full && !fraction {
			exponent++
		}
	}
	x := float64(whole)
	if exponent < 0 {
		x /= math.Pow10(-exponent)
	} else {
		x *= math.Pow10(exponent)
	}
	if negative {
		x = -x
	}
	return x, math.Abs(x) <= math.MaxFloat64
}

// object is a JSON object of the file. Reading goes on after an error, with zero values, and the first one is kept.
type object struct {
	path   string
	fields map[string]value // Those that are null are nil.
	err    *error
}

func parse(file []byte) object {
	root := object{path: "the file", err: new(error)}
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	switch {
	case err != nil || !utf8.Valid(file):
		root.fail(weft.ErrFormat, "is not UTF-8 text, as a tokenizer.json is")
	case !json.Valid(file):
		err := json.Unmarshal(file, new(struct{}))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%w at byte %d", err, syntax.Offset)
		}
		root.fail(weft.ErrFormat, "is not JSON: %w", err)
	default:
		root = root.child(root.path, bytes.TrimSpace(file))
	}
	return root
}

// fail records an error. The message goes on from the object's path.
func (o object) fail(kind error, format string, args ...any) {
	o.record(fmt.Errorf("%w: %s %w", kind, o.path, fmt.Errorf(format, args...)))
}

func (o object) record(err error) {
	if *o.err == nil {
		*o.err = err
	}
}

func (o object) child(path string, v value) object {
	c := object{path, map[string]value{}, o.err}
	if !v.is('{') {
		c.fail(weft.ErrFormat, "is not a JSON object")
		return c
	}
	for name, field := range v.members() {
		if field.is('n') {
			field = nil
		}
		c.fields[name] = field
	}
	return c
}

func (o object) has(name string) bool { return o.fields[name] != nil }

func (o object) require(name string) value {
	if !o.has(name) {
		o.fail(weft.ErrFormat, "has no %q", name)
	}
	return o.fields[name]
}

func (o object) pathTo(name string) string {
	if o.path == "the file" {
		return name
	}
	return o.path + "." + name
}

func (o object) object(name string) object { return o.child(o.pathTo(name), o.require(name)) }

// list yields the elements of an array.
func (o object) list(name string) iter.Seq[value] {
	v := o.require(name)
	if !v.is('[') {
		o.fail(weft.ErrFormat, "has a %q that is not a list", name)
		v = nil
	}
	return v.items()
}

func (o object) objects(name string) (all []object) {
	for v := range o.list(name) {
		all = append(all, o.child(fmt.Sprintf("%s[%d]", o.pathTo(name), len(all)), v))
	}
	return all
}

func field[T any](o object, name string) (x T) {
	o.require(name)
	return optional(o, name, x)
}

func optional[T any](o object, name string, x T) T {
	if o.has(name) && json.Unmarshal(o.fields[name], &x) != nil {
		o.fail(weft.ErrFormat, "has a bad %q: %.40s", name, o.fields[name])
	}
	return x
}

// count reads a number that is not negative. One beyond any length saturates.
func (o object) count(name string) int { return int(min(field[uint64](o, name), math.MaxInt32)) }

func (o object) character(name string) string {
	s := field[string](o, name)
	if utf8.RuneCountInString(s) != 1 {
		o.fail(weft.ErrFormat, "has a %q that is not one character: %q", name, s)
	}
	return s
}

// choice reads one of some words. The first is the default.
func (o object) choice(name string, words ...string) string {
	s := optional(o, name, words[0])
	if slices.Contains(words, s) {
		return s
	}
	o.fail(weft.ErrUnsupported, "has the %s %q", name, s)
	return words[0]
}
