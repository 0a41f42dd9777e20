package expr

import (
	"math/big"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// isAssignment reports whether a token is = or an operator such as +=.
func isAssignment(t token) bool {
	_, compares := infixes[t.text]
	return t.kind == symbolToken && strings.HasSuffix(t.text, "=") && !compares
}

// startsImport and startsPrint look at two tokens, since each word alone is a name like any other.
func startsImport(t, next token) bool {
	return (t.text == "import" || t.text == "from") && next.kind == nameToken
}

func startsPrint(t, next token) bool { return t.text == "print" && next.text == "(" }

// hasSteps reports whether the source is more than one expression, which may be broken over lines anywhere.
func hasSteps(s scanner) bool {
	var last token
	for {
		t, err := s.next()
		if err != nil || t.kind == endToken {
			return false
		}
		if s.brackets == 0 && (t.text == ";" || isAssignment(t)) || startsImport(last, t) || startsPrint(last, t) {
			return true
		}
		last = t
	}
}

func (p *parser) endsStep() bool { return p.token.kind == endToken || p.is(";", "\n") }

// assigns reports whether the rest of the step has an assignment.
func (p *parser) assigns() bool {
	for ahead := *p; p.lines && !ahead.endsStep(); ahead.advance() {
		if ahead.brackets == 0 && isAssignment(ahead.token) {
			return true
		}
	}
	return false
}

// steps parses the whole source. Its value is what is printed, followed by a last step that is
// an expression. Without either, it is what the last step assigns.
func (p *parser) steps() {
	var assigned []token
	var shown int
	var bare *position
	for p.token.kind != endToken {
		if p.accept(";") || p.accept("\n") {
			continue
		}
		if bare != nil {
			p.fail(*bare, fault.New(fault.Format,
				"the value of this step is not used, and nothing changes in place: assign it to a name, or print it"))
		}
		switch at := p.token.at; {
		case startsImport(p.token, p.peek()):
			p.importStep()
		case startsPrint(p.token, p.peek()):
			p.printStep()
			shown++
		case p.assigns():
			assigned = p.assignment()
		default:
			p.tuple(p.expression)
			shown, bare = shown+1, &at
		}
		if !p.endsStep() {
			p.unexpected("an operator")
		}
	}
	if shown == 0 {
		for _, name := range assigned {
			p.load(name)
		}
		shown = len(assigned)
	}
	if shown == 0 {
		p.unexpected("a value")
	} else if shown > 1 {
		p.emit(p.expr.code[len(p.expr.code)-1].at, shown, joinResults)
	}
}

func (p *parser) printStep() {
	at := p.advance().at
	p.advance()
	count, _ := p.items(p.expression)
	if count == 0 {
		p.unexpected("a value")
	}
	p.expect(")")
	p.emit(at, count, func(args []any) (any, error) {
		// Text beside other values is their label.
		if values := slices.DeleteFunc(slices.Clone(args), isText); len(values) > 0 {
			args = values
		}
		return joinResults(args)
	})
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// joinResults returns one tuple of the results that each of the values would give.
func joinResults(args []any) (any, error) {
	var all tuple
	for _, arg := range args {
		values, err := results(arg)
		if err != nil {
			return nil, err
		}
		for _, v := range values {
			all = append(all, v)
		}
	}
	return all, nil
}

// target is what a value is assigned to: a name, a part of what it names, or a tuple of targets.
type target struct {
	name  token
	key   []instruction // The code of a subscript.
	items []target
	star  bool // As in *rest, which takes the items that the others leave.
}

// assignment parses a step such as "a, b = c = value" or "a[0] += value", and returns the names
// of its first target.
func (p *parser) assignment() []token {
	first := p.targets()
	if o, ok := infixes[strings.TrimSuffix(p.token.text, "=")]; ok && isAssignment(p.token) && first.items == nil {
		at := p.advance().at
		p.load(first.name)
		if first.key != nil {
			p.expr.code = append(p.expr.code, first.key...)
			p.emit(at, 2, subscript)
		}
		p.tuple(p.expression)
		p.emit(at, 2, p.withLists(o, o.augment))
		p.assign(first, "=")
		return first.names()
	}
	all := []target{first}
	for p.expect("="); p.assigns(); p.expect("=") {
		all = append(all, p.targets())
	}
	p.tuple(p.expression)
	// A name that no source can spell holds the value meanwhile.
	value := token{text: "=", at: first.name.at}
	p.store(value)
	for _, t := range all {
		p.load(value)
		p.assign(t, value.text)
	}
	return first.names()
}

// targets parses one target, or a tuple of them if there is a comma.
func (p *parser) targets() target {
	all := target{name: token{at: p.token.at}}
	switch count, comma := p.items(func() { all.items = append(all.items, p.target()) }); {
	case count == 0:
		p.unexpected("a name")
	case !comma && !all.items[0].star:
		return all.items[0]
	}
	return all
}

func (p *parser) target() (t target) {
	defer p.nest()()
	if p.accept("(") {
		t = p.targets()
		p.expect(")")
		return t
	}
	if at := p.token.at; p.accept("[") {
		t.name.at = at
		if count, _ := p.items(func() { t.items = append(t.items, p.target()) }); count == 0 {
			p.unexpected("a name")
		}
		p.expect("]")
		return t
	}
	t.star = p.accept("*")
	t.name = p.name()
	if p.accept("[") {
		start := len(p.expr.code)
		p.tuple(p.index)
		p.expect("]")
		t.key, p.expr.code = slices.Clone(p.expr.code[start:]), p.expr.code[:start]
	}
	if p.is("[", ".", "(") {
		p.fail(p.token.at,
			fault.New(fault.Format, "only a name, or one subscript of it such as a[0, 1], can be assigned to"))
	}
	return t
}

// names lists the names in a target, without those of a tuple that are _.
func (t target) names() (names []token) {
	for _, item := range t.items {
		if item.name.text != "_" {
			names = append(names, item.names()...)
		}
	}
	if t.items == nil {
		return []token{t.name}
	}
	return names
}

// assign emits the code that takes the top value for a target. The parts of a tuple are held
// under a name that is longer than outer.
func (p *parser) assign(t target, outer string) {
	at := t.name.at
	if t.items == nil {
		if t.key != nil {
			p.load(t.name)
			p.expr.code = append(p.expr.code, t.key...)
			p.emit(at, 3, assignItem)
		}
		p.store(t.name)
		return
	}
	parts := token{text: outer + "=", at: at}
	isStar := func(t target) bool { return t.star }
	star := slices.IndexFunc(t.items, isStar)
	if slices.ContainsFunc(t.items[star+1:], isStar) {
		p.fail(at, fault.New(fault.Format, "only one of the names may have a star"))
	}
	p.emit(at, 1, func(args []any) (any, error) {
		if star >= 0 {
			return unpackAround(args[0], len(t.items), star)
		}
		return unpack(args[0], len(t.items))
	})
	p.store(parts)
	for i, item := range t.items {
		p.load(parts)
		p.emitValue(at, big.NewInt(int64(i)))
		p.emit(at, 2, subscript)
		p.assign(item, parts.text)
	}
}

func (p *parser) store(name token) {
	p.expr.code = append(p.expr.code, instruction{at: name.at, arity: 1, name: name.text, store: true})
	p.known[name.text] = true
	delete(p.imports, name.text)
}

// unpack returns the n items of a list or a tuple, or the n rows of a tensor.
func unpack(value any, n int) (any, error) {
	if items, ok := members(value); ok {
		if len(items) != n {
			return nil, fault.New(fault.Argument, "there are %d values to unpack into %d names", len(items), n)
		}
		return tuple(items), nil
	}
	x := tensor(value)
	rows := make(tuple, n)
	for i := range rows {
		row := op.Row.Of(x, i, n)
		if row.Err() != nil {
			return nil, row.Err()
		}
		rows[i] = row
	}
	return rows, nil
}

// unpackAround is [unpack] where the name at one position takes a list of all that is left.
func unpackAround(value any, n, star int) (any, error) {
	items, ok := members(value)
	if !ok {
		rows := op.Unstack.All(tensor(value))
		if err := graph.FirstError(rows); err != nil {
			return nil, err
		}
		for _, row := range rows {
			items = append(items, row)
		}
	}
	end := len(items) - (n - 1 - star)
	if end < star {
		return nil, fault.New(fault.Argument, "there are %d values to unpack into at least %d names", len(items), n-1)
	}
	return tuple(slices.Concat(items[:star], []any{list(items[star:end])}, items[end:])), nil
}
