package expr

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// moduleNames stand for NumPy without an import.
var moduleNames = []string{"np", "numpy"}

var errBareModule = fault.New(fault.Format, "a module is not a value")

// namesModule reports whether the rest of the source has a name that stands for NumPy.
func (p *parser) namesModule() bool {
	for ahead := p.scanner; ; {
		switch t, err := ahead.next(); {
		case err != nil || t.kind == endToken:
			return false
		case t.kind == nameToken && p.imports[t.text] != "":
			return true
		}
	}
}

// joiners holds NumPy's objects whose subscripts join arrays.
var joiners = map[string]action{
	"np.r_": joinAlong(0, &op.HStack), "np.c_": joinAlong(-1, &op.ColumnStack),
}

// joinAlong joins values along an axis, after stack has given each of them alone its least rank.
func joinAlong(axis int, stack *graph.Op) action {
	return func(args []any) (any, error) {
		parts := tensors(args)
		for i, part := range parts {
			parts[i] = stack.Of([]*graph.Value{part})
		}
		return op.Concat.Of(parts, axis), nil
	}
}

// qualified parses a constant or a call of NumPy's, after its first name.
func (p *parser) qualified(first token) {
	if slices.Contains(moduleNames, first.text) && !p.known[first.text] {
		p.known[first.text], p.expr.modules = true, append(p.expr.modules, first.text)
	}
	name := token{text: p.imports[first.text], at: first.at}
	for {
		if value, ok := numPyConstant(name.text); ok && !p.is("(") {
			p.emitValue(name.at, value)
			return
		}
		if !p.accept(".") {
			break
		}
		name.text += "." + p.name().text
	}
	switch {
	case name.text == "np":
		p.fail(name.at, errBareModule)
	case p.accept("("):
		p.call(name, 0)
	case joiners[name.text] != nil:
		p.expect("[")
		count, _ := p.items(p.expression)
		p.expect("]")
		p.emit(name.at, count, joiners[name.text])
	default:
		p.fail(name.at, unknownConstant(name.text))
	}
}

// numPyConstant returns the value of a name such as np.pi, which no input replaces.
func numPyConstant(name string) (any, bool) {
	name, ok := strings.CutPrefix(name, "np.")
	if !ok {
		return nil, false
	}
	if t, ok := typeNamed(name); ok {
		return t, true
	}
	// Code that was written for NumPy 1 has NaN and Inf.
	return constant(strings.ToLower(name))
}

// name parses a name.
func (p *parser) name() token {
	if p.token.kind != nameToken {
		p.unexpected("a name")
	}
	return p.advance()
}

// importStep parses "import numpy as np" or "from numpy import linalg, pi".
func (p *parser) importStep() {
	if p.advance().text == "import" {
		p.items(func() {
			module := p.module()
			p.alias("numpy", "np", module)
		})
		return
	}
	module := p.module()
	if p.token.text != "import" {
		p.unexpected(`"import"`)
	}
	p.advance()
	p.items(func() {
		name := p.name().text
		p.alias(name, module+"."+name, module+"."+name)
	})
}

// module parses the name of one of NumPy's modules, and returns it as it qualifies an op.
func (p *parser) module() string {
	first := p.name()
	written := first.text
	for p.accept(".") {
		written += "." + p.name().text
	}
	rest, found := strings.CutPrefix(written, "numpy")
	if !found || !slices.Contains(op.Modules, "np"+rest) {
		p.fail(first.at, fault.New(fault.Unsupported,
			"only numpy, numpy.linalg and numpy.fft can be imported, not %s", quote(written)))
	}
	return "np" + rest
}

// alias lets a name stand for what it means, or if "as" follows, the name after that for what is imported.
func (p *parser) alias(name, means, imported string) {
	if p.token.text == "as" {
		p.advance()
		name, means = p.name().text, imported
	}
	p.imports[name], p.known[name] = means, true
}
