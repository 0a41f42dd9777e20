package expr

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
)

// maxDepth bounds the parser's recursion. Evaluation is a loop over postfix code,
// so the length of an expression needs no bound.
const maxDepth = 1000

// parser emits postfix code by precedence climbing. After an error it sees only
// the end of the source, so every rule returns without checking for one.
type parser struct {
	scanner
	token, previous token
	depth           int
	err             error
	expr            Expr
	// known holds the names that are inputs already, or that a step has assigned.
	known map[string]bool
	// imports gives the qualified name, such as "np.linalg", for which a name stands.
	imports map[string]string
	// numPy says that the source names NumPy, and so means its lists as Python's.
	numPy bool
}

// parse reads the source. Of np and numpy, those that are inputs do not stand for NumPy.
func parse(source string, isInput func(name string) bool) (*Expr, error) {
	text := clean(source)
	p := parser{known: map[string]bool{}, imports: map[string]string{}, expr: Expr{source: source}}
	p.rest, p.at = text, position{1, 1, strings.Contains(strings.TrimSpace(text), "\n")}
	for _, name := range moduleNames {
		if !isInput(name) {
			p.imports[name] = "np"
		}
	}
	p.lines, p.numPy = hasSteps(p.scanner), p.namesModule()
	p.advance()
	p.steps()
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

// foreign lists the words that begin the parts of Python which an expression lacks.
var foreign = strings.Fields("assert class def del for in is lambda return while with")

func (p *parser) unexpected(want string) {
	for _, t := range []token{p.previous, p.token} {
		if slices.Contains(foreign, t.text) {
			p.fail(t.at, fault.New(fault.Format, "Python's %s is not supported", t))
		}
	}
	p.fail(p.token.at, fault.New(fault.Format, "expected %s, found %s", want, p.token))
}

// advance moves to the next token, and returns the one that it leaves.
func (p *parser) advance() token {
	p.previous = p.token
	var err error
	if p.token, err = p.next(); err != nil {
		p.fail(p.token.at, err)
	}
	return p.previous
}

// peek returns the token after the current one. A fault in it is reported when the parser gets there.
func (p *parser) peek() token {
	ahead := p.scanner
	t, _ := ahead.next()
	return t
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

// load emits the value of a name, which is an input unless a step has assigned it.
func (p *parser) load(name token) {
	p.expr.code = append(p.expr.code, instruction{at: name.at, name: name.text})
	if !p.known[name.text] {
		p.known[name.text], p.expr.names = true, append(p.expr.names, name.text)
	}
}

// items parses what commas separate, up to a closing bracket or the end of a step.
func (p *parser) items(item func()) (count int, comma bool) {
	for !p.endsStep() && !p.is(")", "]", "=") {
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

// nest counts a level of recursion, and returns the function that ends it.
func (p *parser) nest() func() {
	p.depth++
	if p.depth > maxDepth {
		p.fail(p.token.at, fault.New(fault.Limit, "the expression is nested more than %d deep", maxDepth))
	}
	return func() { p.depth-- }
}

// operation parses operators that bind at least as tightly as level.
func (p *parser) operation(level precedence) {
	defer p.nest()()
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
			p.emit(at, 2, p.withLists(o, o.apply))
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
		p.advance()
		switch {
		case p.imports[t.text] != "":
			p.qualified(t)
		case p.accept("("):
			p.call(t, 0)
		case t.text == "f" && isText(p.token.value):
			p.fail(t.at, fault.New(fault.Format, "an f-string is not supported: give print the values themselves"))
		default:
			p.load(t)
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
		switch name := p.name(); {
		case p.accept("("):
			p.call(name, 1)
		case attributes[name.text] != nil || isField(name.text):
			p.expr.code = append(p.expr.code, instruction{at: name.at, arity: 1, field: name.text})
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
	if !isFunction(name.text) {
		p.fail(name.at, unknownFunction(name.text))
		return
	}
	var keywords []token
	count, _ := p.items(func() {
		if p.token.kind == nameToken && p.peek().text == "=" {
			keywords = append(keywords, p.advance())
			p.advance()
		} else if len(keywords) > 0 {
			p.fail(p.token.at, fault.New(fault.Format, "a positional argument follows a keyword argument"))
		}
		p.expression()
	})
	p.expect(")")
	count += receivers
	if convert, ok := conversionNamed(name.text); ok {
		if count != 1 || keywords != nil {
			p.fail(name.at, fault.New(fault.Argument, "%s takes one tensor or number, and no keywords", name.text))
		}
		p.emit(name.at, count, convert.apply)
		return
	}
	candidates := functionsNamed(name.text, receivers > 0, count)
	// If none fits, the first explains why.
	i := slices.IndexFunc(candidates, func(f function) bool { return f.fits(count-len(keywords), keywords) })
	f := candidates[max(i, 0)]
	for _, key := range keywords {
		formal, ok := f.formal(key.text)
		if !ok {
			p.fail(key.at, unknownKeyword(f, key.text))
		}
		f.keywords = append(f.keywords, formal)
	}
	if f.qualified && f.lacksOperand(count-len(keywords)) {
		p.fail(name.at, fault.New(fault.Argument, "%s: the argument %s is missing", name.text, f.Formals[0].Name))
	}
	if beats, ok := extremes[name.text]; ok && receivers == 0 && keywords == nil && count > 1 {
		p.emit(name.at, count, amongScalars(beats, f.apply))
		return
	}
	p.emit(name.at, count, f.apply)
}
