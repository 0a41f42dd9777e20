package chat

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

func tooLarge() any { return unsupported("an integer that large") }

func (r *render) arithmetic(op string, a, b any) any {
	if _, isCount := asInt(a); op == "*" && isCount {
		a, b = b, a
	}
	x, isString := asString(a)
	y, isStringToo := asString(b)
	s, isSequence := a.(*sequence)
	t, isSequenceToo := b.(*sequence)
	isSequence = isSequence && (s.kind == list || s.kind == tuple)
	switch {
	case op == "~":
		return r.join("", r.text(a), r.text(b))
	case op == "+" && isString && isStringToo && (is[markup](a) || is[markup](b)):
		return markup(r.join("", string(r.escape(a)), string(r.escape(b))))
	case op == "+" && isString && isStringToo:
		return r.join("", x, y)
	case op == "+" && isSequence && isSequenceToo && s.kind == t.kind:
		r.spend(len(s.items)+len(t.items), valueCost)
		return &sequence{s.kind, slices.Concat(s.items, t.items)}
	case op == "*" && isString:
		return like(a, r.repeat(x, need(asInt, b)))
	case op == "*" && isSequence:
		count := max(need(asInt, b), 0)
		r.spend(count, len(s.items)*valueCost)
		return &sequence{s.kind, slices.Repeat(s.items, count)}
	case op == "%" && is[string](a):
		return r.percent(x, b)
	}
	return calculate(op, a, b)
}

func (r *render) join(separator string, parts ...string) string {
	r.spend(len(parts), len(separator))
	for _, part := range parts {
		r.spend(len(part), 1)
	}
	return strings.Join(parts, separator)
}

func (r *render) repeat(text string, count int) string {
	r.spend(max(count, 0), len(text))
	return strings.Repeat(text, max(count, 0))
}

func (r *render) escape(v any) markup {
	if m, ok := v.(markup); ok {
		return m
	}
	text := r.text(v)
	for _, e := range [][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {`"`, "&#34;"}} {
		text = r.replace(text, e[0], e[1], -1)
	}
	return markup(text)
}

func calculate(op string, a, b any) any {
	x, isNumber := asFloat(a)
	y, isNumberToo := asFloat(b)
	m, isInt := asInt(a)
	n, isIntToo := asInt(b)
	switch {
	case !isNumber || !isNumberToo:
		return invalid("%s does not apply to %s and %s", op, describe(a), describe(b))
	case y == 0 && (op == "/" || op == "//" || op == "%") || op == "**" && x == 0 && y < 0:
		return invalid("division by zero")
	case isInt && isIntToo && op != "/" && (op != "**" || n >= 0):
		return calculateInt(op, m, n)
	}
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return unsupported("a power that is a float") // Its last digit would depend on the C library.
	}
	remainder := math.Mod(x, y)
	quotient := math.Round((x - remainder) / y)
	if remainder != 0 && remainder < 0 != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if op == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(quotient, x/y)
}

func calculateInt(op string, m, n int) any {
	x, y := big.NewInt(int64(m)), big.NewInt(int64(n))
	switch op {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		if x.BitLen() > 1 && n > 64 {
			return tooLarge()
		}
		x.Exp(x, y, nil)
	default:
		x, y = x.QuoRem(x, y, new(big.Int))
		if y.Sign() != 0 && y.Sign() < 0 != (n < 0) {
			x.Sub(x, big.NewInt(1))
			y.Add(y, big.NewInt(int64(n)))
		}
		if op == "%" {
			x = y
		}
	}
	if x.CmpAbs(big.NewInt(math.MaxInt)) > 0 {
		return tooLarge()
	}
	return int(x.Int64())
}

func (r *render) compare(op string, a, b any) bool {
	switch op {
	case "==", "!=":
		return r.equal(a, b) == (op == "==")
	case "in", "not in":
		return r.contains(b, a) == (op == "in")
	}
	order := r.order(a, b)
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == len("<=")
}

func (r *render) equal(a, b any) bool {
	r.enter()
	defer r.leave()
	if x, ok := asString(a); ok {
		y, ok := asString(b)
		r.spend(min(len(x), len(y)), 1)
		return ok && x == y
	}
	if _, ok := asFloat(a); ok {
		_, ok := asFloat(b)
		return ok && r.key(a) == r.key(b)
	}
	switch a := a.(type) {
	case undefined:
		return is[undefined](b)
	case function:
		return is[function](b) && truth(unsupported("comparing functions"))
	case *sequence:
		b, ok := b.(*sequence)
		if ok && !a.hasIndices() && !b.hasIndices() {
			unsupported("comparing %s with %s", describe(a), describe(b))
		}
		return ok && a.kind == b.kind && slices.EqualFunc(a.items, b.items, r.equal)
	case *dict:
		b, ok := b.(*dict)
		return ok && len(a.keys) == len(b.keys) && !slices.ContainsFunc(a.keys, func(key any) bool {
			value, ok := r.get(b, key)
			return !ok || !r.equal(a.values[r.key(key)], value)
		})
	}
	return a == b
}

func (r *render) order(a, b any) int {
	r.enter()
	defer r.leave()
	if x, ok := asString(a); ok {
		y := need(asString, b)
		r.spend(min(len(x), len(y)), 1)
		return strings.Compare(x, y)
	}
	if is[int](a) && is[int](b) {
		return cmp.Compare(a.(int), b.(int))
	}
	if x, ok := asFloat(a); ok {
		y := need(asFloat, b)
		if math.IsNaN(x) || math.IsNaN(y) {
			unsupported("ordering NaN")
		}
		return cmp.Compare(x, y)
	}
	s, ok := a.(*sequence)
	t, okToo := b.(*sequence)
	if !ok || !okToo || s.kind != t.kind || s.kind != list && s.kind != tuple {
		invalid("%s and %s have no order", describe(a), describe(b))
	}
	return slices.CompareFunc(s.items, t.items, func(a, b any) int {
		if r.equal(a, b) {
			return 0
		}
		return r.order(a, b)
	})
}

func (r *render) contains(container, v any) bool {
	if text, ok := asString(container); ok {
		r.spend(len(text), 1)
		return strings.Contains(text, need(asString, v))
	}
	if d, ok := container.(*dict); ok {
		_, ok := r.get(d, v)
		return ok
	}
	items := r.items(container)
	i := slices.IndexFunc(items, func(item any) bool { return r.equal(item, v) })
	if i >= 0 {
		giveBack(container, items[i+1:])
	}
	return i >= 0
}

// giveBack returns to a generator the items that were taken from it and not needed.
func giveBack(v any, unread []any) {
	if s, ok := v.(*sequence); ok && s.kind == generator {
		s.items = unread
	}
}
