package chat

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func (r *render) filter(name string, v any, a arguments) any {
	r.enter() // The filter map calls others.
	defer r.leave()
	if text, ok := asString(v); ok {
		r.spend(len(text), 1)
	}
	switch name {
	case "default", "d":
		options := a.bind("default_value", "", "boolean", false)
		if is[undefined](v) || truth(options[1]) && !truth(v) {
			return options[0]
		}
		return v
	case "tojson":
		return r.toJSON(v, a)
	case "trim":
		return like(v, r.strip(r.text(v), "strip", a.bind("chars", nil)[0]))
	case "upper", "lower", "capitalize":
		return like(v, r.stringMethod(r.text(v), name, a).(string))
	case "replace":
		options := a.bind("old", omitted, "new", omitted, "count", nil)
		if options[2] == nil {
			options[2] = -1
		}
		return r.replace(r.text(v), r.text(options[0]), r.text(options[1]), need(asInt, options[2]))
	case "indent":
		if is[markup](v) {
			unsupported("the filter indent after the filter safe")
		}
		return r.indentLines(need(asString, v), a)
	case "format":
		if a.names != nil || is[markup](v) {
			unsupported("this use of the filter format")
		}
		return r.percent(r.text(v), tupleOf(a.values...))
	case "int":
		return toInt(v, a.bind("default", 0)[0])
	case "float":
		return toFloat(v, a.bind("default", 0.0)[0])
	case "join":
		options := a.bind("d", "", "attribute", nil)
		var parts []string
		for _, item := range r.items(v) {
			parts = append(parts, r.text(r.follow(item, options[1], nil)))
		}
		return r.join(r.text(options[0]), parts...)
	case "sum":
		options := a.bind("attribute", nil, "start", 0)
		total := options[1]
		for _, item := range r.items(v) {
			total = r.arithmetic("+", total, r.follow(item, options[0], nil))
		}
		return total
	case "map", "select", "reject", "selectattr", "rejectattr":
		if !truth(v) {
			return &sequence{kind: generator}
		} else if name == "map" {
			return &sequence{generator, r.mapItems(r.items(v), a)}
		}
		return &sequence{generator, r.selectItems(name, r.items(v), a)}
	case "sort", "dictsort", "unique", "min", "max":
		return r.keyedFilter(name, v, a)
	}
	return r.plainFilter(name, v, a)
}

// plainFilter has those that take no arguments.
func (r *render) plainFilter(name string, v any, a arguments) (result any) {
	switch name {
	case "length", "count":
		result = r.length(v)
	case "string":
		result = like(v, r.text(v))
	case "safe":
		result = markup(r.text(v))
	case "escape", "e":
		result = r.escape(v)
	case "title":
		result = r.titleFilter(r.text(v))
	case "abs":
		result = calculate("+", v, 0)
		if math.Signbit(need(asFloat, v)) {
			result = calculate("-", 0, v)
		}
	case "list":
		result = listOf(r.items(v)...)
	case "items":
		result = &sequence{kind: generator}
		if !is[undefined](v) {
			result = &sequence{generator, r.pairs(need(as[*dict], v))}
		}
	case "first", "last":
		if s, ok := v.(*sequence); ok && s.kind == generator && name == "last" {
			invalid("a generator has no last item")
		} else if is[markup](v) {
			unsupported("the filter %s after the filter safe", name)
		}
		result = undefined{name}
		if items := r.items(v); len(items) > 0 {
			result = map[string]any{"first": items[0], "last": items[len(items)-1]}[name]
			giveBack(v, items[1:])
		}
	case "reverse":
		if _, ok := asString(v); ok {
			result = r.slice(v, []any{nil, nil, -1})
		} else if s, ok := v.(*sequence); ok && s.kind == generator {
			result = listOf(sliced(r.items(v), nil, nil, -1)...)
		} else {
			result = &sequence{generator, sliced(r.items(v), nil, nil, -1)}
		}
	default:
		unsupported("the filter %q", name)
	}
	a.bind()
	return result
}

func (r *render) indentLines(text string, a arguments) string {
	options := a.bind("width", 4, "first", false, "blank", false)
	indentation, lines := r.indentation(options[0]), r.lines(text+"\n", false)
	for i, line := range lines {
		if i == 0 && truth(options[1]) || i > 0 && (line != "" || truth(options[2])) {
			lines[i] = r.join("", indentation, line)
		}
	}
	return r.join("\n", lines...)
}

// follow takes a path such as "function.name" from v. A nil path leads to v, and a nil fallback is none.
func (r *render) follow(v, path, fallback any) any {
	keys := []any{path}
	if text, ok := asString(path); ok {
		r.spend(len(text), 1)
		keys = r.split(text, ".", -1, false).items
	} else if path == nil {
		return v
	}
	for _, key := range keys {
		if text, ok := key.(string); ok && strings.Trim(text, "0123456789") == "" {
			key = toInt(text, text)
		}
		v = r.item(v, key)
		if fallback != nil && is[undefined](v) {
			v = fallback
		}
	}
	return v
}

func (r *render) mapItems(items []any, a arguments) []any {
	if len(a.positional()) == 0 {
		options := a.bind("attribute", omitted, "default", nil)
		return each(items, func(item any) any { return r.follow(item, options[0], options[1]) })
	}
	name, a := a.shift()
	return each(items, func(item any) any { return r.filter(need(asString, name), item, a) })
}

func (r *render) selectItems(filter string, items []any, a arguments) (kept []any) {
	var path any
	if strings.HasSuffix(filter, "attr") {
		path, a = a.shift()
	}
	passes := truth
	if len(a.values) > 0 {
		name, a := a.shift()
		passes = func(v any) bool { return r.test(need(asString, name), v, a) }
	}
	for _, item := range items {
		if passes(r.follow(item, path, nil)) == strings.HasPrefix(filter, "select") {
			kept = append(kept, item)
		}
	}
	return kept
}

// keyedFilter has those that compare items, by default without regard to case.
func (r *render) keyedFilter(name string, v any, a arguments) any {
	var reverse, caseSensitive, path any
	switch name {
	case "sort":
		options := a.bind("reverse", false, "case_sensitive", false, "attribute", nil)
		reverse, caseSensitive, path = options[0], options[1], options[2]
		if text, _ := asString(path); strings.Contains(text, ",") {
			unsupported("sorting by several attributes")
		}
	case "dictsort":
		options := a.bind("case_sensitive", false, "by", "key", "reverse", false)
		reverse, caseSensitive = options[2], options[0]
		path = map[string]any{"key": 0, "value": 1}[need(asString, options[1])]
		if path == nil {
			invalid(`dictsort sorts by "key" or by "value"`)
		}
		v = listOf(r.pairs(need(as[*dict], v))...)
	default:
		options := a.bind("case_sensitive", false, "attribute", nil)
		reverse, caseSensitive, path = name == "max", options[0], options[1]
	}
	type keyed struct{ key, item any }
	var rows []keyed
	seen := r.newDict()
	for _, item := range r.items(v) {
		key := r.follow(item, path, nil)
		if text, ok := asString(key); ok && !truth(caseSensitive) {
			key = r.lower(text)
		}
		if name == "unique" {
			if _, again := r.get(seen, key); again {
				continue
			}
			r.put(seen, key, nil)
		} else if name == "sort" {
			key = listOf(key) // In a list, equal keys need no order.
		}
		rows = append(rows, keyed{key, item})
	}
	if name != "unique" {
		slices.SortStableFunc(rows, func(a, b keyed) int {
			if truth(reverse) {
				a, b = b, a
			}
			return r.order(a.key, b.key)
		})
	}
	items := each(rows, func(row keyed) any { return row.item })
	switch name {
	case "unique":
		return &sequence{generator, items}
	case "min", "max":
		return append(items, undefined{name})[0]
	}
	return listOf(items...)
}

var decimal = pattern(`^[-+]?(?i:inf|infinity|nan|(\d+(_\d+)*\.?(\d+(_\d+)*)?|\.\d+(_\d+)*)(e[-+]?\d+(_\d+)*)?)$`)

func toFloat(v, fallback any) any {
	if x, ok := asFloat(v); ok {
		return x
	}
	if is[undefined](v) {
		invalid("%s is not a number", describe(v))
	}
	text, _ := asString(v)
	text = strings.TrimFunc(text, isSpace)
	if strings.ContainsFunc(text, func(c rune) bool { return c > '9' && unicode.IsDigit(c) }) {
		unsupported("a number in digits other than ASCII's")
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || !decimal().MatchString(text) {
		return fallback
	}
	return x
}

func toInt(v, fallback any) any {
	if n, ok := asInt(v); ok {
		return n
	}
	text, _ := asString(v)
	if n, err := strconv.Atoi(strings.TrimFunc(text, isSpace)); err == nil {
		return n
	}
	x, ok := toFloat(v, nil).(float64)
	if !ok || math.IsNaN(x) {
		return fallback
	}
	if math.Abs(x) >= min(1<<53, math.MaxInt) {
		return tooLarge()
	}
	return int(x)
}
