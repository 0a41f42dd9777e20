package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// arguments are those of a call. The names belong to the last of the values.
type arguments struct {
	values []any
	names  []string
}

type omission struct{}

// omitted stands for an argument that is not given. It is never a value in a template.
var omitted any = omission{}

func orElse(v, otherwise any) any {
	if v == omitted {
		return otherwise
	}
	return v
}

func (a arguments) positional() []any { return a.values[:len(a.values)-len(a.names)] }
func (a arguments) named() []any      { return a.values[len(a.values)-len(a.names):] }

// shift takes off the first argument.
func (a arguments) shift() (any, arguments) {
	if len(a.positional()) == 0 {
		invalid("an argument is missing")
	}
	return a.values[0], arguments{a.values[1:], a.names}
}

// match returns a value for each parameter, or omitted.
func (a arguments) match(parameters []string) []any {
	values := slices.Repeat([]any{omitted}, len(parameters))
	if n := len(a.positional()); copy(values, a.positional()) < n {
		invalid("%d arguments are more than the %d that it takes", n, len(parameters))
	}
	for i, name := range a.names {
		at := slices.Index(parameters, name)
		if at < 0 || values[at] != omitted {
			invalid("unexpected argument %q", name)
		}
		values[at] = a.named()[i]
	}
	return values
}

// bind is match for the name and the default of each parameter in turn. One whose default is omitted is required.
func (a arguments) bind(signature ...any) []any {
	var parameters []string
	for pair := range slices.Chunk(signature, 2) {
		parameters = append(parameters, pair[0].(string))
	}
	values := a.match(parameters)
	for i := range values {
		values[i] = orElse(values[i], signature[2*i+1])
		if values[i] == omitted {
			invalid("the argument %q is missing", parameters[i])
		}
	}
	return values
}

func (r *render) call(v any, a arguments) any {
	f, ok := v.(function)
	if !ok {
		invalid("%s cannot be called", describe(v))
	}
	return f(r, a)
}

var globals = map[string]function{
	"range":     (*render).numbers,
	"dict":      func(r *render, a arguments) any { return r.dictOf(a) },
	"namespace": func(r *render, a arguments) any { return namespace{r.dictOf(a)} },
	"raise_exception": func(r *render, a arguments) any {
		fail(weft.ErrArgument, "%s", r.text(a.bind("message", omitted)[0]))
		return nil
	},
	"strftime_now": func(r *render, a arguments) any {
		return r.strftime(need(asString, a.bind("format", omitted)[0]))
	},
	"cycler": func(*render, arguments) any { return unsupported("cycler") },
	"joiner": func(*render, arguments) any { return unsupported("joiner") },
	"lipsum": func(*render, arguments) any { return unsupported("lipsum") },
}

func (r *render) numbers(a arguments) any {
	if len(a.values) == 1 {
		a.values = []any{0, a.values[0]}
	}
	v := a.bind("", omitted, "", omitted, "", 1)
	start, stop, step := need(asInt, v[0]), need(asInt, v[1]), need(asInt, v[2])
	count := -calculate("//", calculate("-", start, stop), step).(int)
	const longestRange = 100_000 // The sandbox's own.
	if count > longestRange {
		fail(weft.ErrLimit, "a range has more than %d items", longestRange)
	}
	r.spend(max(count, 0), valueCost)
	items := make([]any, max(count, 0))
	for i := range items {
		items[i] = start + i*step
	}
	return &sequence{numbers, items}
}

func (r *render) dictOf(a arguments) *dict {
	d := r.newDict()
	source := arguments{values: a.positional()}.bind("", listOf())[0]
	if from, ok := source.(*dict); ok {
		source = listOf(r.pairs(from)...)
	} else if is[undefined](source) {
		invalid("%s has no keys", describe(source))
	}
	for _, item := range r.items(source) {
		pair := arguments{values: r.items(item)}.bind("key", omitted, "value", omitted)
		r.put(d, pair[0], pair[1])
	}
	for i, name := range a.names {
		r.put(d, name, a.named()[i])
	}
	return d
}

// dateLayouts has strftime's directives in the C locale.
var dateLayouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "d": "02", "-d": "2", "e": "_2", "j": "002",
	"m": "01", "-m": "1", "y": "06", "Y": "2006", "H": "15", "I": "03", "-I": "3", "M": "04", "S": "05", "p": "PM",
	"F": "2006-01-02", "D": "01/02/06", "x": "01/02/06", "T": "15:04:05", "X": "15:04:05", "R": "15:04",
	"c": "Mon Jan _2 15:04:05 2006", "%": "%",
	"z": "", "Z": "", // Python's now has no zone.
}

var dateDirective = pattern(`(?s)%-?.?`)

func (r *render) strftime(format string) string {
	r.spend(len(format), valueCost)
	return dateDirective().ReplaceAllStringFunc(format, func(directive string) string {
		layout, ok := dateLayouts[directive[1:]]
		if !ok {
			unsupported("%q in a date", directive)
		}
		return r.now.Format(layout)
	})
}

var (
	percentField = pattern(`(?s)%.?`)
	braceField   = pattern(`\{\{|\}\}|\{\w*\}|[{}]`)
)

// percent is Python's format % values, for %s, %r and %d.
func (r *render) percent(format string, v any) string {
	values := []any{v}
	if s, ok := v.(*sequence); ok && s.kind == tuple {
		values = s.items
	}
	r.spend(len(format), valueCost)
	rest := arguments{values: values}
	text := percentField().ReplaceAllStringFunc(format, func(field string) (text string) {
		if field == "%%" {
			return "%"
		}
		v, rest = rest.shift()
		switch field {
		case "%s":
			text = r.text(v)
		case "%r":
			text = r.repr(v)
		case "%d", "%i":
			text = fmt.Sprint(need(asInt, v))
		default:
			unsupported("%q in a format", field)
		}
		r.spend(len(text), 2)
		return text
	})
	rest.bind()
	return text
}

// format is the method of that name, for {}, {0} and {name}.
func (r *render) format(format string, a arguments) string {
	r.spend(len(format), valueCost*(1+len(a.names)))
	next := 0
	return braceField().ReplaceAllStringFunc(format, func(field string) string {
		if field == "{{" || field == "}}" {
			return field[1:]
		}
		name := strings.Trim(field, "{}")
		index, from := slices.Index(a.names, name), a.named()
		switch {
		case len(field) == 1:
			unsupported("a format with more than a name in its braces")
		case name == "":
			index, from = next, a.positional()
			next++
		case index < 0:
			index, from = toInt(name, -1).(int), a.positional()
		}
		if index < 0 || index >= len(from) {
			invalid("there is no argument for %s", field)
		}
		text := r.text(from[index])
		r.spend(len(text), 2)
		return text
	})
}
