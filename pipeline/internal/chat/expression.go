package chat

import (
	"slices"
	"strconv"
	"strings"
)

type expression func(*render) any

// step is what follows a value and acts on it: a subscript, a call, a filter or a test.
type step func(*render, any) any

var literals = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func constant(v any) expression { return func(*render) any { return v } }

func (r *render) eval(e expression) any {
	r.enter()
	v := e(r)
	r.leave()
	return v
}

func (r *render) evalAll(es []expression) []any {
	values := make([]any, len(es))
	for i, e := range es {
		values[i] = r.eval(e)
	}
	return values
}

func (r *render) apply(v any, steps []step) any {
	for _, s := range steps {
		r.spend(1, valueCost)
		v = s(r, v)
	}
	return v
}

func applying(e expression, steps []step) expression {
	if steps == nil {
		return e
	}
	return func(r *render) any { return r.apply(r.eval(e), steps) }
}

// separated reads items with commas between them, and the bracket that ends them.
func (p *parser) separated(end string, item func()) {
	for !p.accept(end) {
		item()
		if !p.sees(end) && !p.accept(",") {
			p.unexpected(end)
		}
	}
}

// tuple reads one item, or several with commas.
func (p *parser) tuple(item func() expression) expression {
	items := []expression{item()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && !p.sees("}}", "%}", ")") {
		items = append(items, item())
	}
	return func(r *render) any { return tupleOf(r.evalAll(items)...) }
}

func (p *parser) expression() expression {
	defer p.nest()()
	e := p.or()
	for p.accept("if") {
		then, condition, otherwise := e, p.or(), constant(undefined{"the missing else"})
		if p.accept("else") {
			otherwise = p.expression()
		}
		e = func(r *render) any {
			if truth(r.eval(condition)) {
				return r.eval(then)
			}
			return r.eval(otherwise)
		}
	}
	return e
}

func (p *parser) or() expression  { return p.logical("or", p.and) }
func (p *parser) and() expression { return p.logical("and", p.not) }

func (p *parser) logical(op string, operand func() expression) expression {
	e := operand()
	var steps []step
	for p.accept(op) {
		right := operand()
		steps = append(steps, func(r *render, left any) any {
			if truth(left) == (op == "or") {
				return left
			}
			return r.eval(right)
		})
	}
	return applying(e, steps)
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.nest()()
	e := p.not()
	return func(r *render) any { return !truth(r.eval(e)) }
}

func (p *parser) comparison() expression {
	first := p.binary(0)
	var ops []string
	var operands []expression
	for p.sees("==", "!=", "<", "<=", ">", ">=", "in") || p.sees("not") && p.tokens[1].is("in") {
		op := p.next().text
		if op == "not" {
			op += " " + p.next().text
		}
		ops, operands = append(ops, op), append(operands, p.binary(0))
	}
	if ops == nil {
		return first
	}
	return func(r *render) any {
		left := r.eval(first)
		for i, op := range ops {
			right := r.eval(operands[i])
			if !r.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

// precedence lists the binary operators, loosest first. Unlike Python's, ** groups to the left.
var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) binary(level int) expression {
	if level == len(precedence) {
		return applying(p.unary(), p.steps("|", "is", "("))
	}
	e := p.binary(level + 1)
	var steps []step
	for p.sees(precedence[level]...) {
		op, right := p.next().text, p.binary(level+1)
		steps = append(steps, func(r *render, left any) any { return r.arithmetic(op, left, r.eval(right)) })
	}
	return applying(e, steps)
}

func (p *parser) unary() expression {
	if !p.sees("-", "+") {
		return p.operand()
	}
	defer p.nest()()
	sign := map[string]int{"-": -1, "+": 1}[p.next().text]
	e := p.unary()
	return func(r *render) any { return calculate("*", r.eval(e), sign) }
}

func (p *parser) operand() expression { return applying(p.primary(), p.steps(".", "[", "(")) }

func (p *parser) variable(name string) expression {
	p.reads++
	p.current.mentioned[name], p.lastRead[name] = true, p.reads
	return func(r *render) any { return r.lookup(name) }
}

func (p *parser) primary() expression {
	var items []expression
	switch t := p.tokens[0]; {
	case t.kind == nameToken:
		if v, ok := literals[p.next().text]; ok {
			return constant(v)
		}
		return p.variable(t.text)
	case t.kind == stringToken:
		var text strings.Builder
		for p.tokens[0].kind == stringToken {
			text.WriteString(p.next().text)
		}
		return constant(text.String())
	case t.kind == numberToken:
		return constant(p.number())
	case p.accept("("):
		if p.accept(")") {
			return constant(tupleOf())
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		p.separated("]", func() { items = append(items, p.expression()) })
		return func(r *render) any { return listOf(r.evalAll(items)...) }
	case p.accept("{"):
		p.separated("}", func() {
			items = append(items, p.expression())
			p.expect(":")
			items = append(items, p.expression())
		})
		return func(r *render) any {
			d := r.newDict()
			for pair := range slices.Chunk(r.evalAll(items), 2) {
				r.put(d, pair[0], pair[1])
			}
			return d
		}
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) number() any {
	text := strings.ReplaceAll(p.next().text, "_", "")
	if float().MatchString(text) {
		x, _ := strconv.ParseFloat(text, 64) // What is too large is infinite, as in Python.
		return x
	}
	n, err := strconv.ParseInt(text, 0, 0)
	if err != nil {
		return tooLarge()
	}
	return int(n)
}

// steps reads for as long as one of starts comes next.
func (p *parser) steps(starts ...string) (steps []step) {
	for p.sees(starts...) {
		var s step
		switch {
		case p.accept("|"):
			s = p.filter()
		case p.accept("is"):
			s = p.test()
		case p.accept("["):
			s = p.subscript()
			p.expect("]")
		case !p.accept("."):
			a := p.arguments()
			s = func(r *render, v any) any { return r.call(v, a(r)) }
		case p.tokens[0].kind == numberToken:
			index := p.number()
			s = func(r *render, v any) any { return r.item(v, index) }
		default:
			name := p.name()
			s = func(r *render, v any) any { return r.attribute(v, name) }
		}
		steps = append(steps, s)
	}
	return steps
}

func (p *parser) subscript() step {
	bounds := []expression{constant(nil), constant(nil), constant(nil)}
	if !p.sees(":") {
		bounds[0] = p.expression()
	}
	if !p.sees(":") {
		return func(r *render, v any) any { return r.item(v, r.eval(bounds[0])) }
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if !p.sees(":", "]") {
			bounds[i] = p.expression()
		}
	}
	return func(r *render, v any) any { return r.slice(v, r.evalAll(bounds)) }
}

// arguments reads those in parentheses, if any come next.
func (p *parser) arguments() func(*render) arguments {
	var values []expression
	var labels []string // A name, *, ** or nothing, for each value.
	if p.accept("(") {
		p.separated(")", func() {
			label := ""
			if p.sees("*", "**") {
				label = p.next().text
			} else if p.tokens[0].kind == nameToken && p.tokens[1].is("=") {
				label = p.name()
				p.next()
			}
			values, labels = append(values, p.expression()), append(labels, label)
		})
	}
	return func(r *render) (a arguments) {
		var named []any
		for i, v := range r.evalAll(values) {
			switch labels[i] {
			case "":
				a.values = append(a.values, v)
			case "*":
				a.values = append(a.values, r.items(v)...)
			case "**":
				for _, key := range r.items(need(as[*dict], v)) {
					a.names, named = append(a.names, need(asString, key)), append(named, r.item(v, key))
				}
			default:
				a.names, named = append(a.names, labels[i]), append(named, v)
			}
		}
		a.values = append(a.values, named...)
		return a
	}
}

// filter looks its name up only when it runs, as Jinja2 does within an if.
func (p *parser) filter() step {
	name, a := p.name(), p.arguments()
	return func(r *render, v any) any { return r.filter(name, v, a(r)) }
}

func (p *parser) test() step {
	defer p.nest()()
	negated, name := p.accept("not"), p.name()
	var a func(*render) arguments
	if t := p.tokens[0]; t.is("[", "{") || (t.kind == nameToken || t.kind == numberToken || t.kind == stringToken) &&
		!t.is("else", "or", "and") {
		e := p.operand()
		a = func(r *render) arguments { return arguments{values: []any{r.eval(e)}} }
	} else {
		a = p.arguments()
	}
	return func(r *render, v any) any { return r.test(name, v, a(r)) != negated }
}
