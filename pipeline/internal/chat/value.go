package chat

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft"
)

// A value is nil, a bool, an int, a float64, a string, a *loop, or one of these.
type (
	// undefined prints as nothing and iterates as empty. Most other uses of it fail.
	undefined struct{ name string }
	// markup is a string that the filter safe has marked. It escapes the HTML in what is added to it.
	markup    string
	namespace struct{ *dict }
	function  func(*render, arguments) any

	sequence struct {
		kind  sequenceKind
		items []any
	}
	// dict keeps its keys in the order of their arrival.
	dict struct {
		keys   []any
		values map[any]any
	}
)

// sequenceKind is the name of a type in Python.
type sequenceKind string

const (
	list      sequenceKind = "list"
	tuple     sequenceKind = "tuple"
	numbers   sequenceKind = "range"
	view      sequenceKind = "view"      // Of a dict. It has a length, but no indices.
	generator sequenceKind = "generator" // It has neither, is always true, and is used up as it is read.
)

func listOf(items ...any) *sequence  { return &sequence{list, items} }
func tupleOf(items ...any) *sequence { return &sequence{tuple, items} }

func (s *sequence) hasIndices() bool { return s.kind != view && s.kind != generator }

func (r *render) newDict() *dict {
	r.spend(12, valueCost)
	return &dict{values: map[any]any{}}
}

// key returns the same for values that are equal.
func (r *render) key(v any) any {
	if text, ok := asString(v); ok {
		r.spend(len(text), 1)
		return text
	}
	if x, ok := v.(float64); ok && x == math.Trunc(x) && math.Abs(x) < math.MaxInt {
		return int(x)
	}
	if n, ok := asInt(v); ok {
		return n
	}
	switch v.(type) {
	case nil, float64:
		return v
	case undefined:
		return undefined{}
	}
	return unsupported("%s as a key", describe(v))
}

func (r *render) put(d *dict, key, value any) {
	r.spend(3, valueCost)
	if _, ok := r.get(d, key); !ok {
		d.keys = append(d.keys, key)
	}
	d.values[r.key(key)] = value
}

func (r *render) get(d *dict, key any) (any, bool) {
	value, ok := d.values[r.key(key)]
	return value, ok
}

// pairs returns a dict's keys and values as tuples.
func (r *render) pairs(d *dict) []any {
	r.spend(3*len(d.keys), valueCost)
	return each(d.keys, func(key any) any { return tupleOf(key, d.values[r.key(key)]) })
}

func each[T any](items []T, f func(T) any) []any {
	results := make([]any, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func asString(v any) (string, bool) {
	if m, ok := v.(markup); ok {
		return string(m), true
	}
	text, ok := v.(string)
	return text, ok
}

func asInt(v any) (int, bool) {
	if v == true {
		return 1, true
	}
	n, ok := v.(int)
	return n, ok || v == false
}

func asFloat(v any) (float64, bool) {
	if n, ok := asInt(v); ok {
		return float64(n), true
	}
	x, ok := v.(float64)
	return x, ok
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// need is for a conversion that must succeed.
func need[T any](convert func(any) (T, bool), v any) T {
	result, ok := convert(v)
	if !ok {
		invalid("expected %s, not %s", describe(result), describe(v))
	}
	return result
}

func as[T any](v any) (T, bool) {
	result, ok := v.(T)
	return result, ok
}

// describe names a value's type in a message.
func describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case undefined:
		return "the undefined " + strconv.Quote(v.name)
	case bool:
		return "a boolean"
	case int:
		return "an integer"
	case float64:
		return "a float"
	case string, markup:
		return "a string"
	case *sequence:
		return "a " + string(v.kind)
	case *dict:
		return "a dict"
	case namespace:
		return "a namespace"
	case *loop:
		return "a loop"
	}
	return "a function"
}

func truth(v any) bool {
	switch v := v.(type) {
	case nil, undefined:
		return false
	case *sequence:
		return len(v.items) > 0 || v.kind == generator
	case *dict:
		return len(v.keys) > 0
	}
	x, isNumber := asFloat(v)
	text, isString := asString(v)
	return x != 0 || text != "" || !isNumber && !isString
}

// items returns what a loop over a value would see. The caller must not write to it.
func (r *render) items(v any) (items []any) {
	if text, ok := asString(v); ok {
		r.spend(len(text), 2*valueCost)
		return each(strings.Split(text, ""), func(c string) any { return c })
	}
	switch v := v.(type) {
	case undefined:
	case *dict:
		items = v.keys
	case *sequence:
		items = v.items
		if v.kind == generator {
			v.items = nil
		}
	default:
		invalid("%s is not iterable", describe(v))
	}
	r.spend(len(items), valueCost)
	return items
}

func (r *render) length(v any) any {
	if text, ok := asString(v); ok {
		r.spend(len(text), 1)
		return utf8.RuneCountInString(text)
	}
	switch v := v.(type) {
	case undefined:
		return 0
	case *dict:
		return len(v.keys)
	case *loop:
		return v.length()
	case *sequence:
		if v.kind != generator {
			return len(v.items)
		}
	}
	return invalid("%s has no length", describe(v))
}

// fromGo copies one of the caller's values, and adds to the budget for its size.
func (r *render) fromGo(value any) any {
	r.budget += budgetPerByte * valueCost
	r.enter()
	defer r.leave()
	if raw, ok := value.(json.RawMessage); ok {
		if !json.Valid(raw) {
			fail(weft.ErrArgument, "a variable is not valid JSON")
		}
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		return r.fromJSON(decoder)
	}
	if number, ok := value.(json.Number); ok {
		if strings.ContainsAny(number.String(), ".eE") {
			return toFloat(number.String(), nil)
		}
		return toInt(number.String(), nil)
	}
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return nil
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.Kind() == reflect.String:
		r.budget += budgetPerByte * int64(v.Len())
		return v.String()
	case v.CanInt() && v.Int() == int64(int(v.Int())):
		return int(v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt:
		return int(v.Uint())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = r.fromGo(v.Index(i).Interface())
		}
		return listOf(items...)
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		keys, d := v.MapKeys(), r.newDict()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		if i := slices.IndexFunc(keys, func(key reflect.Value) bool { return key.String() == "role" }); i > 0 {
			keys = slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
		}
		for _, key := range keys {
			r.put(d, key.String(), r.fromGo(v.MapIndex(key).Interface()))
		}
		return d
	}
	fail(weft.ErrArgument, "a variable holds a %T", value)
	return nil
}

// fromJSON reads a value that is known to be valid.
func (r *render) fromJSON(decoder *json.Decoder) any {
	first, _ := decoder.Token()
	if !is[json.Delim](first) {
		return r.fromGo(first)
	}
	r.budget += budgetPerByte * valueCost
	var items []any
	for decoder.More() {
		items = append(items, r.fromJSON(decoder))
	}
	_, _ = decoder.Token()
	if first == json.Delim('[') {
		return listOf(items...)
	}
	d := r.newDict()
	for pair := range slices.Chunk(items, 2) {
		r.put(d, pair[0], pair[1])
	}
	return d
}
