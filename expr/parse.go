package expr

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// maxDepth bounds the parser's recursion. Evaluation is a loop over postfix code,
// so the length of an expression needs no bound.
const maxDepth = 1000

// parser emits postfix code by precedence climbing. After an error it sees only
// the end of the source, so every rule returns without checking for one.
type parser struct {
	scanner
	token token
	depth int
	err   error
	expr  Expr
	named map[string]bool
}

func parse(source string) (*Expr, error) {
	p := parser{scanner: scanner{source, position{1, 1}}, named: map[string]bool{}}
	p.advance()
	p.tuple(p.expression)
	if p.token.kind != endToken {
		p.unexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.expr, nil
}

func (p *parser) fail(at position, err error) {
	if p.err == nil {
		p.err = graph.Locate(at.String(), err)
	}
	p.rest, p.token = "", token{at: at}
}

func (p *parser) unexpected(want string) {
	p.fail(p.token.at, fault.New(fault.Format, "expected %s, found %s", want, p.token))
}

// advance moves to the next token, and returns the one that it leaves.
func (p *parser) advance() token {
	left := p.token
	var err error
	if p.token, err = p.next(); err != nil {
		p.fail(p.token.at, err)
	}
	return left
}

func (p *parser) is(symbols ...string) bool {
	return p.token.kind == symbolToken && slices.Contains(symbols, p.token.text)
}

func (p *parser) accept(symbol string) bool {
	found := p.is(symbol)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(quote(symbol))
	}
}

func (p *parser) emit(at position, arity int, do action) {
	p.expr.code = append(p.expr.code, instruction{at: at, arity: arity, do: do})
}

func (p *parser) emitValue(at position, value any) {
	p.emit(at, 0, func([]any) (any, error) { return value, nil })
}

// items parses what commas separate, up to a closing bracket or the end.
func (p *parser) items(item func()) (count int, comma bool) {
	for p.token.kind != endToken && !p.is(")", "]") {
		item()
		count++
		if !p.accept(",") {
			break
		}
		comma = true
	}
	return count, comma
}

// tuple parses one item, or a tuple of them if there is a comma.
func (p *parser) tuple(item func()) {
	at := p.token.at
	switch count, comma := p.items(item); {
	case count == 0:
		p.unexpected("a value")
	case comma:
		p.emit(at, count, makeTuple)
	}
}

func (p *parser) expression() { p.operation(conditional) }

// operation parses operators that bind at least as tightly as level.
func (p *parser) operation(level precedence) {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.token.at, fault.New(fault.Limit, "the expression is nested more than %d deep", maxDepth))
	}
	defer func() { p.depth-- }()

	if o, ok := prefixes[p.token.text]; ok && o.level >= level {
		at := p.advance().at
		p.operation(o.level)
		p.emit(at, 1, o.apply)
	} else {
		p.atom()
		p.trailers()
	}
	for {
		at := p.token.at
		switch o, ok := infixes[p.token.text]; {
		case level == conditional && p.accept("if"):
			p.operation(disjunction)
			p.expect("else")
			p.expression()
			p.emit(at, 3, choose)
		case !ok || o.level < level:
			return
		case o.level == comparison:
			p.comparisons()
		default:
			p.advance()
			// The power operator groups from the right, and its exponent may have a sign.
			p.operation(min(o.level+1, signed))
			p.emit(at, 2, o.apply)
		}
	}
}

// comparisons parses a chain such as a < b <= c, after its first operand.
func (p *parser) comparisons() {
	at := p.token.at
	var links chain
	for infixes[p.token.text].level == comparison {
		links = append(links, infixes[p.advance().text])
		p.operation(comparison + 1)
	}
	p.emit(at, len(links)+1, links.apply)
}

func (p *parser) atom() {
	switch t := p.token; {
	case t.kind == literalToken:
		p.emitValue(t.at, p.advance().value)
	case t.kind == nameToken:
		if p.advance(); p.accept("(") {
			p.call(t, 0)
			return
		}
		p.expr.code = append(p.expr.code, instruction{at: t.at, name: t.text})
		if !p.named[t.text] {
			p.named[t.text], p.expr.names = true, append(p.expr.names, t.text)
		}
		if isModule(t.text) && p.is(".") {
			p.qualified()
		}
	case p.accept("("):
		if p.is(")") {
			p.emit(t.at, 0, makeTuple)
		} else {
			p.tuple(p.expression)
		}
		p.expect(")")
	case p.accept("["):
		count, _ := p.items(p.expression)
		p.expect("]")
		p.emit(t.at, count, makeList)
	default:
		p.unexpected("a value")
	}
}

// trailers parses the subscripts, attributes and method calls after an atom.
func (p *parser) trailers() {
	for p.is("[", ".") {
		if t := p.advance(); t.text == "[" {
			p.tuple(p.index)
			p.expect("]")
			p.emit(t.at, 2, subscript)
			continue
		}
		if p.token.kind != nameToken {
			p.unexpected("a name")
		}
		switch name := p.advance(); {
		case p.accept("("):
			p.call(name, 1)
		case attributes[name.text] != nil:
			p.emit(name.at, 1, attributes[name.text].apply)
		default:
			p.fail(name.at, unknownAttribute(name.text))
		}
	}
}

// index parses one entry of a subscript.
func (p *parser) index() {
	at := p.token.at
	part := func() {
		if p.is(":", ",", "]") {
			p.emitValue(at, nil)
		} else {
			p.expression()
		}
	}
	if p.is(",") {
		p.unexpected("a value")
	}
	parts := 1
	for part(); parts < len(span{}) && p.accept(":"); parts++ {
		part()
	}
	if parts > 1 {
		p.emit(at, parts, makeSpan)
	}
}

// call parses the arguments of a function. A method has one on the stack already.
func (p *parser) call(name token, receivers int) {
	o, ok := op.Lookup(name.text)
	if !ok {
		p.fail(name.at, unknownFunction(name.text))
		return
	}
	f := function{op: o, method: receivers > 0}
	count, _ := p.items(func() {
		ahead := p.scanner
		if t, _ := ahead.next(); p.token.kind == nameToken && t.text == "=" {
			key := p.advance()
			if err := f.addKeyword(key.text); err != nil {
				p.fail(key.at, err)
			}
			p.advance()
		} else if len(f.keywords) > 0 {
			p.fail(p.token.at, fault.New(fault.Format, "a positional argument follows a keyword argument"))
		}
		p.expression()
	})
	p.expect(")")
	p.emit(name.at, receivers+count, f.apply)
}
