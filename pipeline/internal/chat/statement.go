package chat

import (
	"slices"

	"github.com/weft/weft"
)

// flow says how a statement ended.
type flow int

const (
	onward flow = iota
	broke
	continued
)

type statement func(*render) flow

type parser struct {
	tokens []token
	line   int
	depth  int

	reads    int // Counts the uses of variables.
	lastRead map[string]int

	current  *block
	branches int  // How many ifs are open in the current block.
	inLoop   bool // Within the current macro.
}

func (p *parser) next() token {
	t := p.tokens[0]
	p.line = t.line
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether the next token is one of these keywords or symbols.
func (p *parser) sees(texts ...string) bool { return p.tokens[0].is(texts...) }

func (t token) is(texts ...string) bool {
	return (t.kind == symbolToken || t.kind == nameToken) && slices.Contains(texts, t.text)
}

func (p *parser) accept(text string) bool { return p.sees(text) && p.next().kind != endToken }

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(text)
	}
}

func (p *parser) unexpected(want string) {
	if t := p.next(); t.kind != endToken {
		invalid("expected %s, not %.20q", want, t.text)
	}
	invalid("expected %s before the end", want)
}

func (p *parser) name() string {
	if p.tokens[0].kind != nameToken {
		p.unexpected("a name")
	}
	return p.next().text
}

// nest counts a level of recursion, until its result is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > deepestSyntax {
		fail(weft.ErrLimit, "it is nested too deeply")
	}
	return func() { p.depth-- }
}

// assigns notes that the current block sets a name.
func (p *parser) assigns(name string) {
	if !p.current.mentioned[name] && p.branches == 0 {
		p.current.fresh = append(p.current.fresh, name)
	}
	p.current.mentioned[name] = true
}

// block is statements in a scope of their own, which starts with the names in parameters.
func (p *parser) block(parameters []string, ends ...string) *block {
	b := &block{mentioned: map[string]bool{}}
	for _, name := range parameters {
		b.mentioned[name] = true
	}
	outer, branches := p.current, p.branches
	p.current, p.branches = b, 0
	b.body = p.statements(ends...)
	p.current, p.branches = outer, branches
	return b
}

// statements reads the whole template or, from the end of an opening tag, up to one of the keywords in ends.
func (p *parser) statements(ends ...string) statement {
	defer p.nest()()
	if ends != nil {
		p.accept(":")
		p.expect("%}")
	}
	var body []statement
	var lines []int
	for {
		t := p.next()
		if t.kind == endToken && ends != nil {
			p.unexpected(ends[len(ends)-1])
		}
		if t.kind == endToken || t.is("{%") && p.sees(ends...) {
			break
		}
		body, lines = append(body, p.statement(t)), append(lines, t.line)
	}
	return func(r *render) (next flow) {
		r.enter()
		for i := 0; i < len(body) && next == onward; i++ {
			r.spend(1, valueCost)
			r.line = lines[i]
			next = body[i](r)
		}
		r.leave()
		return next
	}
}

func printing(e expression) statement {
	return func(r *render) flow {
		r.write(r.out, r.text(r.eval(e)))
		return onward
	}
}

func (p *parser) statement(first token) (s statement) {
	if first.kind == textToken {
		return printing(constant(first.text))
	}
	if first.is("{{") {
		s = printing(p.tuple(p.expression))
		p.expect("}}")
		return s
	}
	switch keyword := p.name(); keyword {
	case "if":
		s = p.ifStatement()
	case "for":
		s = p.forStatement()
	case "set":
		s = p.setStatement()
	case "macro":
		s = p.macroStatement()
	case "filter":
		s = p.capturing(p.filters(true), "endfilter", func(r *render, v any) { r.write(r.out, r.text(v)) })
	case "generation":
		b := p.callable(nil, "endgeneration")
		s = func(r *render) flow { return r.run(b, nil) }
	case "break", "continue":
		if !p.inLoop {
			invalid("%s is outside a loop", keyword)
		}
		next := map[string]flow{"break": broke, "continue": continued}[keyword]
		s = func(*render) flow { return next }
	case "include", "import", "from", "extends", "block", "call", "with", "autoescape", "print":
		unsupported("the tag %q", keyword)
	default:
		invalid("unexpected tag %q", keyword)
	}
	p.expect("%}")
	return s
}

func (p *parser) ifStatement() statement {
	var conditions []expression
	var bodies []statement
	p.branches++
	for more := true; more; more = p.accept("elif") {
		conditions = append(conditions, p.tuple(p.or))
		bodies = append(bodies, p.statements("elif", "else", "endif"))
	}
	if p.accept("else") {
		conditions, bodies = append(conditions, constant(true)), append(bodies, p.statements("endif"))
	}
	p.branches--
	p.expect("endif")
	return func(r *render) flow {
		for i, condition := range conditions {
			if truth(r.eval(condition)) {
				return bodies[i](r)
			}
		}
		return onward
	}
}

// target reads what a value is assigned to: a name, or several that it is unpacked into.
func (p *parser) target() (assign func(*render, any), names []string) {
	defer p.nest()()
	var parts []func(*render, any)
	unpacks := false
	for more := true; more && (parts == nil || !p.sees("in", "=", ")")); unpacks = unpacks || more {
		if p.accept("(") {
			part, inner := p.target()
			parts, names = append(parts, part), append(names, inner...)
			p.expect(")")
		} else {
			name := p.name()
			if _, ok := literals[name]; ok {
				invalid("%s cannot be assigned to", name)
			}
			parts, names = append(parts, func(r *render, v any) { r.set(name, v) }), append(names, name)
		}
		more = p.accept(",")
	}
	if !unpacks {
		return parts[0], names
	}
	return func(r *render, v any) {
		items := r.items(v)
		if len(items) != len(parts) {
			invalid("%d values cannot be unpacked into %d", len(items), len(parts))
		}
		for i, part := range parts {
			part(r, items[i])
		}
	}, names
}

func (p *parser) forStatement() statement {
	assign, names := p.target()
	p.expect("in")
	source, condition := p.tuple(p.or), expression(nil)
	if p.accept("if") {
		outer := p.current
		p.current = &block{mentioned: map[string]bool{}}
		condition, p.current = p.expression(), outer
	}
	if p.sees("recursive") {
		unsupported("a recursive loop")
	}
	inLoop := p.inLoop
	p.inLoop = true
	body, otherwise := p.block(append(names, "loop"), "else", "endfor"), (*block)(nil)
	p.inLoop = inLoop
	if p.accept("else") {
		otherwise = p.block(nil, "endfor")
	}
	p.expect("endfor")
	return func(r *render) flow {
		l, outer := &loop{pending: r.items(r.eval(source))}, r.scope
		if condition != nil {
			l.admits = func(item any) bool {
				inner := r.scope
				r.scope = outer
				r.push(nil)
				assign(r, item)
				admitted := truth(r.eval(condition))
				r.scope = inner
				return admitted
			}
		}
		completed := false // Jinja2 does not count a turn that break or continue has cut short.
		for next := onward; next != broke && l.has(l.index); l.index++ {
			next = r.run(body, func() {
				r.set("loop", l)
				assign(r, l.items[l.index])
			})
			completed = completed || next == onward
		}
		if completed || otherwise == nil {
			return onward
		}
		return r.run(otherwise, nil)
	}
}

func (p *parser) setStatement() statement {
	var assign func(*render, any)
	var names []string
	if p.tokens[0].kind == nameToken && p.tokens[1].is(".") {
		holder := p.variable(p.name())
		p.expect(".")
		name := p.name()
		assign = func(r *render, v any) {
			ns, ok := r.eval(holder).(namespace)
			if !ok {
				invalid("only a namespace's attributes can be set")
			}
			r.put(ns.dict, name, v)
		}
	} else {
		assign, names = p.target()
	}
	defer func() {
		for _, name := range names {
			p.assigns(name)
		}
	}()
	if !p.accept("=") {
		return p.capturing(p.filters(false), "endset", assign)
	}
	value := p.tuple(p.expression)
	return func(r *render) flow {
		assign(r, r.eval(value))
		return onward
	}
}

// filters reads those of a set or filter block. The first may come without its bar.
func (p *parser) filters(bare bool) (chain []step) {
	for ; bare || p.accept("|"); bare = false {
		chain = append(chain, p.filter())
	}
	return chain
}

// capturing reads a block whose text goes through filters to use.
func (p *parser) capturing(filters []step, end string, use func(*render, any)) statement {
	b := p.block(nil, end)
	p.expect(end)
	return func(r *render) flow {
		text, next := r.capture(b, nil)
		if next == onward {
			use(r, r.apply(text, filters))
		}
		return next
	}
}

// callable reads a block that Jinja2 makes a function of, so that no loop reaches into it.
func (p *parser) callable(parameters []string, end string) *block {
	inLoop := p.inLoop
	p.inLoop = false
	b := p.block(parameters, end)
	p.inLoop = inLoop
	p.expect(end)
	return b
}

func (p *parser) macroStatement() statement {
	name := p.name()
	var parameters []string
	var defaults []expression
	p.expect("(")
	p.separated(")", func() {
		parameter := p.name()
		value := constant(undefined{parameter})
		if p.accept("=") {
			value = p.expression()
		}
		parameters, defaults = append(parameters, parameter), append(defaults, value)
	})
	start := p.reads
	b := p.callable(parameters, "endmacro")
	for _, special := range []string{"varargs", "kwargs", "caller"} {
		if p.lastRead[special] > start && !slices.Contains(parameters, special) {
			unsupported("%s in a macro", special)
		}
	}
	p.assigns(name)
	return func(r *render) flow {
		home := r.scope
		r.set(name, function(func(r *render, a arguments) any {
			r.spend(len(parameters)*(1+len(a.names)), valueCost)
			values, caller, line := a.match(parameters), r.scope, r.line
			r.scope = home
			text, _ := r.capture(b, func() {
				for i, parameter := range parameters {
					r.set(parameter, orElse(values[i], undefined{parameter}))
				}
				for i, parameter := range parameters {
					if values[i] == omitted {
						r.set(parameter, r.eval(defaults[i]))
					}
				}
			})
			r.scope, r.line = caller, line
			return text
		}))
		return onward
	}
}
