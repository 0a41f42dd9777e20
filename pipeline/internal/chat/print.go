package chat

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// text is Python's str.
func (r *render) text(v any) string {
	if text, ok := asString(v); ok || is[undefined](v) {
		return text
	}
	return r.repr(v)
}

func (r *render) repr(v any) string {
	p := printer{render: r, comma: ", ", colon: ": "}
	p.value(v, 0)
	return p.out.String()
}

// toJSON is transformers' filter, which is Python's json.dumps and escapes no HTML.
func (r *render) toJSON(v any, a arguments) string {
	options := a.bind("ensure_ascii", false, "indent", nil, "separators", nil, "sort_keys", false)
	p := printer{render: r, json: true, ascii: truth(options[0]), sorted: truth(options[3]), comma: ", ", colon: ": "}
	if options[1] != nil {
		p.indented, p.indent, p.comma = true, r.indentation(options[1]), ","
	}
	if options[2] != nil {
		separators := arguments{values: r.items(options[2])}.bind("item", omitted, "key", omitted)
		p.comma, p.colon = need(asString, separators[0]), need(asString, separators[1])
	}
	p.value(v, 0)
	return p.out.String()
}

// indentation takes a string as it is, and a number for so many spaces.
func (r *render) indentation(width any) string {
	if text, ok := asString(width); ok {
		return text
	}
	return r.repeat(" ", need(asInt, width))
}

// printer writes a value as Python or as JSON.
type printer struct {
	*render
	out                           strings.Builder
	json, ascii, sorted, indented bool
	indent, comma, colon          string
}

var jsonWords = map[string]string{
	"None": "null", "True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

// scalar returns "" for what is not one.
func (p *printer) scalar(v any) (text string) {
	switch v := v.(type) {
	case nil:
		text = "None"
	case bool:
		text = map[bool]string{true: "True", false: "False"}[v]
	case int:
		text = strconv.Itoa(v)
	case float64:
		text = formatFloat(v)
	}
	if word, ok := jsonWords[text]; ok && p.json {
		return word
	}
	return text
}

func formatFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case size != 0 && size < 1e-4 || size >= 1e16:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (p *printer) value(v any, level int) {
	p.enter()
	defer p.leave()
	text, isString := asString(v)
	s, isSequence := v.(*sequence)
	d, isDict := v.(*dict)
	item := func(item any) { p.value(item, level+1) }
	switch scalar := p.scalar(v); {
	case scalar != "":
		p.write(&p.out, scalar)
	case isString && (p.json || !is[markup](v)):
		p.quote(text)
	case is[undefined](v) && !p.json:
		p.write(&p.out, "Undefined")
	case isDict:
		keys := p.items(d)
		if p.sorted {
			keys = slices.SortedFunc(slices.Values(keys), p.order)
		}
		p.container("{", "}", keys, level, func(key any) {
			if name := p.scalar(key); p.json && name != "" {
				p.quote(name)
			} else {
				item(key)
			}
			p.write(&p.out, p.colon)
			item(d.values[p.key(key)])
		})
	case isSequence && (s.kind == list || s.kind == tuple && p.json):
		p.container("[", "]", s.items, level, item)
	case isSequence && s.kind == tuple && len(s.items) == 1:
		p.container("(", ",)", s.items, level, item)
	case isSequence && s.kind == tuple:
		p.container("(", ")", s.items, level, item)
	case p.json:
		invalid("%s cannot be written as JSON", describe(v))
	default:
		unsupported("printing %s", describe(v))
	}
}

func (p *printer) container(opening, closing string, items []any, level int, write func(any)) {
	newLine := func(level int) {
		if p.indented && len(items) > 0 {
			p.write(&p.out, "\n", p.repeat(p.indent, level))
		}
	}
	p.write(&p.out, opening)
	for i, item := range items {
		if i > 0 {
			p.write(&p.out, p.comma)
		}
		newLine(level + 1)
		write(item)
	}
	newLine(level)
	p.write(&p.out, closing)
}

func (p *printer) quote(text string) {
	p.spend(len(text)+1, 6) // No byte takes more.
	quote, special, letters := '"', "\n\r\t\b\f", "nrtbf"
	if !p.json {
		special = "\n\r\t"
		if !strings.Contains(text, "'") || strings.Contains(text, `"`) {
			quote = '\''
		}
	}
	p.out.WriteRune(quote)
	for _, c := range text {
		switch i := strings.IndexRune(special, c); {
		case c == quote || c == '\\':
			p.out.WriteString(`\` + string(c))
		case i >= 0:
			p.out.WriteString(`\` + letters[i:i+1])
		case p.json && c >= ' ' && (c <= '~' || !p.ascii) || !p.json && unicode.IsPrint(c):
			p.out.WriteRune(c)
		case p.json:
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&p.out, `\u%04x`, unit)
			}
		case c <= 0xff:
			fmt.Fprintf(&p.out, `\x%02x`, c)
		case c <= 0xffff:
			fmt.Fprintf(&p.out, `\u%04x`, c)
		default:
			fmt.Fprintf(&p.out, `\U%08x`, c)
		}
	}
	p.out.WriteRune(quote)
}
