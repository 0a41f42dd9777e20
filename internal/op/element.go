package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// lane is an element inside a kernel.
type lane = kernel.Value

// promotion maps the common type of an op's operands to the type in which the
// op computes, and the type of its result.
type promotion func(common dtype.Type) (operands, result dtype.Type)

func same(t dtype.Type) (operands, result dtype.Type) { return t, t }

func floating(t dtype.Type) (operands, result dtype.Type) { return t.Partner(), t.Partner() }

func logical(dtype.Type) (operands, result dtype.Type) { return dtype.Bool, dtype.Bool }

func predicate(t dtype.Type) (operands, result dtype.Type) { return t, dtype.Bool }

// counting is the promotion of ops that NumPy computes on bools as on int8.
func counting(t dtype.Type) (operands, result dtype.Type) {
	if t == dtype.Bool {
		t = dtype.Int8
	}
	return same(t)
}

func (p promotion) signature(c *call) (graph.Signature, error) {
	common, err := graph.Promote(c.In...)
	if err == nil {
		err = c.Op.Allow(common)
	}
	t, result := p(common)
	// A float8 makes NaN of what it cannot hold, which would spoil even a comparison.
	if t.IsFloat8() && slices.ContainsFunc(c.In, func(x *value) bool { return x.Overflows(t) }) {
		t = dtype.Float32
	}
	return graph.Signature{Operands: [3]dtype.Type{t, t, t}, Result: result}, err
}

// unary defines an elementwise op of x. A nil gradient rule means zero.
func unary(o *graph.Op, d definition, p promotion, lower func(x lane) lane, grad chained) {
	d.Params = params(graph.Tensor("x"))
	d.Element = &graph.Element{Promote: p.signature, Lower: func(_ dtype.Type, x []lane) lane { return lower(x[0]) }}
	d.Grad = func(c *call, _, g *value, _ int) *value {
		if grad == nil {
			return nil
		}
		return grad(c.In[0], g)
	}
	defineElement(o, d)
}

// binary defines an elementwise op of x1 and x2, with a gradient rule for each
// or for neither. A nil rule means zero.
func binary(o *graph.Op, d definition, p promotion, lower func(a, b lane) lane, partials ...partial) {
	d.Params = params(graph.Tensor("x1"), graph.Tensor("x2"))
	if d.Element == nil {
		d.Element = &graph.Element{
			Promote: p.signature, Lower: func(_ dtype.Type, x []lane) lane { return lower(x[0], x[1]) },
		}
	}
	d.Grad = func(c *call, y, g *value, i int) *value {
		if partials == nil || partials[i] == nil {
			return nil
		}
		return partials[i](As(c.In[0], y.DType()), As(c.In[1], y.DType()), g)
	}
	defineElement(o, d)
}

func defineElement(o *graph.Op, d definition) {
	if d.Types == 0 {
		d.Types = dtype.Numeric
	}
	define(o, d)
}

// byKind chooses a lowering by whether the operands are bools, integers or floats.
func byKind(onBools, onIntegers, onFloats func(a, b lane) lane) func(a, b lane) lane {
	return func(a, b lane) lane {
		switch t := a.Type(); {
		case t == dtype.Bool:
			return onBools(a, b)
		case t.IsFloat():
			return onFloats(a, b)
		default:
			return onIntegers(a, b)
		}
	}
}

// method adapts a method of a lane that also takes Go numbers.
func method(m func(lane, any) lane) func(a, b lane) lane {
	return func(a, b lane) lane { return m(a, b) }
}

// onFloats applies f to floats, and leaves other numbers as they are.
func onFloats(f func(lane) lane) func(lane) lane {
	return func(x lane) lane {
		if x.Type().IsFloat() {
			return f(x)
		}
		return x
	}
}
