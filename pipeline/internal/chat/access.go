package chat

import (
	"slices"
	"strings"
)

// attribute is v.name, which prefers a method to a key.
func (r *render) attribute(v any, name string) any {
	r.spend(len(name), 1)
	switch v := v.(type) {
	case undefined:
		return invalid("%q is undefined, and has no %q", v.name, name)
	case *loop:
		return v.attribute(name)
	case namespace:
		if value, ok := v.values[name]; ok && !strings.HasPrefix(name, "_") {
			return value
		}
	case string, markup:
		if isStringMethod(name) {
			return function(func(r *render, a arguments) any {
				if is[markup](v) {
					unsupported("the method %q after the filter safe", name)
				}
				return r.stringMethod(v.(string), name, a)
			})
		}
	case *sequence:
		if v.hasIndices() && (name == "index" || name == "count" || name == "copy" && v.kind == list) {
			return function(func(r *render, a arguments) any { return r.listMethod(v, name, a) })
		}
		if v.kind == numbers && slices.Contains([]string{"start", "stop", "step"}, name) {
			unsupported("a range's %s", name)
		}
	case *dict:
		switch name {
		case "get", "items", "keys", "values", "copy", "fromkeys":
			return function(func(r *render, a arguments) any { return r.dictMethod(v, name, a) })
		case "clear", "pop", "popitem", "setdefault", "update": // The sandbox hides what would change a value.
		default:
			if value, ok := v.values[name]; ok {
				return value
			}
		}
	case bool, int, float64:
		if slices.Contains([]string{"real", "imag", "numerator", "denominator"}, name) {
			unsupported("a number's %s", name)
		}
	}
	return undefined{name}
}

// item is v[key], which prefers a key to a method.
func (r *render) item(v, key any) any {
	if d, ok := v.(*dict); ok {
		if value, ok := r.get(d, key); ok {
			return value
		}
	}
	if name, ok := asString(key); ok {
		return r.attribute(v, name)
	}
	if u, ok := v.(undefined); ok {
		invalid("%q is undefined, and has no items", u.name)
	}
	if i, ok := asInt(key); ok {
		if s, ok := v.(*sequence); ok && s.hasIndices() && inRange(&i, len(s.items)) {
			return s.items[i]
		}
		if text, ok := asString(v); ok {
			if runes := r.runes(text); inRange(&i, len(runes)) {
				return like(v, string(runes[i]))
			}
		}
	}
	return undefined{"item"}
}

// inRange counts a negative index from the end.
func inRange(index *int, length int) bool {
	if *index < 0 {
		*index += length
	}
	return *index >= 0 && *index < length
}

func (r *render) runes(text string) []rune {
	r.spend(len(text), 4)
	return []rune(text)
}

// like returns text as markup if model is.
func like(model any, text string) any {
	if is[markup](model) {
		return markup(text)
	}
	return text
}

func (r *render) slice(v any, bounds []any) any {
	if text, ok := asString(v); ok {
		return like(v, string(sliced(r.runes(text), bounds[0], bounds[1], bounds[2])))
	}
	if s, ok := v.(*sequence); ok && s.hasIndices() {
		items := sliced(s.items, bounds[0], bounds[1], bounds[2])
		r.spend(len(items), valueCost)
		return &sequence{s.kind, items}
	}
	return invalid("%s cannot be sliced", describe(v))
}

func sliced[T any](items []T, start, stop, step any) (part []T) {
	n, by := len(items), 1
	if step != nil {
		by = max(-n-1, min(need(asInt, step), n+1))
	}
	if by == 0 {
		invalid("a slice's step cannot be zero")
	}
	low, high := 0, n
	from, to := low, high
	if by < 0 {
		low, high = -1, n-1
		from, to = high, low
	}
	clamp := func(bound any, absent int) int {
		if bound == nil {
			return absent
		}
		i := need(asInt, bound)
		inRange(&i, n)
		return max(low, min(i, high))
	}
	to = clamp(stop, to)
	for i := clamp(start, from); by > 0 && i < to || by < 0 && i > to; i += by {
		part = append(part, items[i])
	}
	return part
}

func (r *render) listMethod(s *sequence, name string, a arguments) any {
	if name == "copy" {
		a.bind()
		return listOf(s.items...)
	}
	want, count := a.bind("value", omitted)[0], 0
	for i, item := range s.items {
		if r.equal(item, want) {
			if name == "index" {
				return i
			}
			count++
		}
	}
	if name == "index" {
		invalid("the value is not in the %s", s.kind)
	}
	return count
}

func (r *render) dictMethod(d *dict, name string, a arguments) any {
	if name == "get" {
		v := a.bind("key", omitted, "default", nil)
		if value, ok := r.get(d, v[0]); ok {
			return value
		}
		return v[1]
	}
	a.bind()
	switch name {
	case "items":
		return &sequence{view, r.pairs(d)}
	case "keys":
		return &sequence{view, d.keys}
	case "values":
		return &sequence{view, each(r.items(d), func(key any) any { return d.values[r.key(key)] })}
	case "copy":
		return &dict{d.keys, d.values}
	}
	return unsupported("the method %q", name)
}
