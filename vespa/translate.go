package vespa

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/internal/vespa/syntax"
)

// translator turns the primitives of a planning trace into terms.
type translator struct {
	*parts
	trace *graph.Trace
	terms map[*graph.Value]term
	// flatten says that products take the form of Vespa's matrix products.
	flatten bool
	err     error // The first failure. Terms mean nothing after it.
}

// translate returns the profile for given sizes, of which some are written as unbound.
//
// Flattening needs bound sizes, and adds functions, for which a deep model may have no room.
func (e exporter) translate(sizes sizing, unbound []string) (*rankprofile.Profile, error) {
	if len(unbound) == 0 {
		if p, err := e.attempt(sizes, nil, true); !errors.Is(err, errTooDeep) {
			return p, err
		}
	}
	return e.attempt(sizes, unbound, false)
}

func (e exporter) attempt(sizes sizing, unbound []string, flatten bool) (*rankprofile.Profile, error) {
	trace := graph.Plan(graph.Target{Loops: graph.UnrollAll})
	defer trace.Close()
	in, out, err := e.expand(trace, sizes)
	if err != nil {
		return nil, err
	}
	p := &rankprofile.Profile{Name: e.name}
	t := &translator{parts: &parts{dims: newSolver()}, trace: trace, terms: map[*graph.Value]term{}, flatten: flatten}
	var features namespace
	for i, port := range e.g.Inputs {
		if port.Default != nil {
			continue
		}
		dims := make([]syntax.Dim, in[i].Rank())
		for axis, n := range in[i].Shape() {
			if port.Value.Shape()[axis] < 0 && slices.Contains(unbound, e.describe(port, axis)) {
				n = syntax.Unbound
			}
			dims[axis] = syntax.Dim{Name: rankprofile.Dim(axis), Size: n}
		}
		input := rankprofile.Input{
			Name: features.add(port.Name),
			Port: rankprofile.Port{Name: port.Name, DType: in[i].DType()},
		}
		if input.Type, err = syntax.NewType(cellOf(in[i].DType()), dims); err != nil {
			return nil, fmt.Errorf("input %q: %w", port.Name, err)
		}
		p.Inputs, t.terms[in[i]] = append(p.Inputs, input), t.input(input.Name, in[i])
	}
	outputs := make([]rankprofile.Function, len(out))
	for i, v := range out {
		name := e.g.Outputs[i].Name
		if _, ok := v.Items(); ok {
			return nil, unsupported("output %q is a sequence", name)
		}
		x := t.term(v)
		if t.err != nil {
			return nil, fmt.Errorf("output %q: %w", name, t.err)
		}
		outputs[i] = rankprofile.Function{
			Expression: t.output(x, v),
			Port:       &rankprofile.Port{Name: name, DType: v.DType()},
		}
	}
	if err := t.write(p, outputs); err != nil {
		return nil, err
	}
	// The first phase runs in the C++ engine, which has no unbound dimensions.
	if len(out) > 0 && len(unbound) == 0 && shape.Size(out[0].Shape()) == 1 {
		p.Score = "reduce(" + outputs[0].Name + ", sum)"
	}
	return p, nil
}

func (t *translator) input(name string, v *graph.Value) term {
	x := term{t.feature("query(" + name + ")"), absent(v.Rank()), cellOf(v.DType())}
	var removed []string
	for axis, n := range v.Shape() {
		if n == 1 {
			removed = append(removed, dim(axis).String()+":0")
		} else {
			x.dims[axis] = dim(axis)
		}
	}
	if removed != nil {
		x.text = t.slice(x.text, removed)
	}
	return x
}

// output gives x a dimension for every axis, named by its position.
func (t *translator) output(x term, v *graph.Value) string {
	positional, missing := make([]dim, v.Rank()), absent(v.Rank())
	for axis, d := range x.dims {
		positional[axis] = dim(axis)
		if d == none {
			missing[axis] = dim(axis)
		}
	}
	return t.repeat(t.renamed(x, positional), cellOf(v.DType()), missing, v.Shape()).text
}

// term returns the term for a value, translating it if it is new.
func (t *translator) term(v *graph.Value) term {
	if x, ok := t.terms[v]; ok {
		return x
	}
	if t.err == nil {
		t.err = v.Err()
	}
	if t.err != nil {
		return term{text: "0", dims: absent(v.Rank())}
	}
	n, outer := v.Node(), t.origin
	if !isConstant(v) {
		t.origin = n.Origin
	}
	x, err := t.translate(v)
	if err != nil && t.err == nil {
		if t.err = err; t.origin != nil {
			t.err = blame(t.origin, err)
		}
	}
	t.origin = outer
	if t.err != nil {
		return t.term(v)
	}
	t.terms[v] = x
	return x
}

func isConstant(v *graph.Value) bool { return v.Static() || !v.Traced() }

func (t *translator) translate(v *graph.Value) (term, error) {
	n := v.Node()
	switch {
	case v.DType() == dtype.String:
		return term{}, unsupported("it works on strings")
	case v.IsComplex() || n != nil && slices.ContainsFunc(n.In, (*graph.Value).IsComplex):
		return term{}, unsupported("it works on complex numbers")
	case shape.Size(v.Shape()) == 0:
		return term{}, unsupported("the shape %s has a size 0", shape.Format(v.Shape()))
	case isConstant(v):
		return t.constant(v)
	case n.Op.View != nil:
		return t.view(v), nil
	case v.DType().IsNarrowFloat():
		return term{}, unsupported("ranking expressions cannot round to %s", v.DType())
	}
	t.trace.Expanding(n.Origin)
	switch {
	case n.Op.Element != nil:
		return t.element(n)
	case n.Op.Fold != kernel.NoFold:
		return t.fold(n), nil
	case n.Op == &op.Concat:
		return t.concat(n), nil
	case n.Op == &op.Gather:
		return t.gather(n), nil
	case n.Op == &op.BatchProduct:
		return t.term(t.product(&n.Call, v.Type())), nil
	case n.Op == &op.Correlate:
		return t.term(t.correlation(&n.Call, v.Type())), nil
	case rewrites[n.Op] != nil:
		return t.term(rewrites[n.Op](&n.Call, v.Type())), nil
	default:
		return term{}, noForm(n.Op)
	}
}

// constant returns a literal or a constant file, without the axes along which
// the data is only repeated.
func (t *translator) constant(v *graph.Value) (term, error) {
	a, err := v.Array()
	if err != nil {
		return term{}, err
	}
	a = a.View(a.Compact())
	values, err := graph.FromArray(a).Floats()
	if err != nil {
		return term{}, err
	}
	dims, cell := absent(v.Rank()), cellOf(v.DType())
	differs := func(x float64) bool { return math.Float64bits(x) != math.Float64bits(values[0]) }
	if !slices.ContainsFunc(values, differs) {
		return term{literal(values[0]), dims, cell}, nil
	}
	var sizes []int
	for axis, n := range a.Shape {
		if n > 1 {
			dims[axis], sizes = t.dims.separate(t.dims.fresh(), dims), append(sizes, n)
		}
	}
	file := func(values []float64) term {
		return term{t.file(graph.FromArray(array.Wrap(values, sizes)), present(dims), cell), dims, cell}
	}
	infinite := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if !slices.ContainsFunc(values, infinite) {
		return file(values), nil
	}
	// JSON has only finite numbers, so the others are 1, -1 or 0 divided by 0.
	divisors := make([]float64, len(values))
	for i, x := range values {
		switch {
		case math.IsNaN(x):
			values[i] = 0
		case infinite(x):
			values[i] = math.Copysign(1, x)
		default:
			divisors[i] = 1
		}
	}
	return t.apply("(A / B)", cell, file(values), file(divisors)), nil
}

var aggregators = map[kernel.Fold]string{
	kernel.Sum: "sum", kernel.Product: "prod", kernel.Greatest: "max", kernel.Least: "min",
}

func (t *translator) fold(n *graph.Node) term {
	y, source := n.Out[0], n.In[0]
	axes, _ := shape.Axes(n.Ints("axis"), source.Rank())
	x, cell := t.term(op.As(source, y.DType())), cellOf(y.DType())
	totals := n.Op.Fold == kernel.Sum || n.Op.Fold == kernel.Product
	if totals {
		varying := slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return source.Shape()[axis] == 1 })
		x = t.spread(x, cell, source.Shape(), varying)
	}
	var gone, dims []dim
	for axis, d := range x.dims {
		if slices.Contains(axes, axis) {
			gone, d = append(gone, d), none
			if !n.Bool("keepdims") {
				continue
			}
		}
		dims = append(dims, d)
	}
	gone = present(gone)
	if len(gone) == 0 {
		return term{x.text, dims, x.cell}
	}
	for _, d := range gone {
		t.dims.prefer(d, present(dims))
	}
	reduce := func(x term, aggregator string) term {
		return term{t.part("reduce(%s, %s, %s)", x.text, aggregator, list(gone)), dims, x.cell}
	}
	result := reduce(x, aggregators[n.Op.Fold])
	switch {
	case totals:
		return t.apply(wrapped("A", y.DType()), cell, result)
	case y.DType().IsFloat(): // Vespa's max and min pass over NaN.
		return t.apply("if(B, (0 / 0), A)", cell, result, reduce(t.apply("isNan(A)", cell, x), "max"))
	default:
		return result
	}
}

func (t *translator) concat(n *graph.Node) term {
	element := n.Out[0].DType()
	axis, _ := shape.Axis(n.Int("axis"), n.Out[0].Rank())
	var pieces []term
	for _, v := range n.In {
		// Where a dimension is absent, Vespa counts it as size 1.
		if size := v.Shape()[axis]; size == 1 {
			pieces = append(pieces, t.term(op.As(v, element)))
		} else if size > 1 {
			pieces = append(pieces, t.spread(t.term(op.As(v, element)), cellOf(element), v.Shape(), []int{axis}))
		}
	}
	return t.concatAll(pieces, axis, cellOf(element))
}

// concatAll halves the list, so that no cell is copied more than a few times.
func (t *translator) concatAll(pieces []term, axis int, cell dtype.Type) term {
	if len(pieces) == 1 {
		return pieces[0]
	}
	x, y := t.concatAll(pieces[:len(pieces)/2], axis, cell), t.concatAll(pieces[len(pieces)/2:], axis, cell)
	first, second, dims := t.align(x, y)
	if dims[axis] == none {
		dims[axis] = t.dims.separate(t.dims.fresh(), dims)
	}
	joined := term{t.part("concat(%s, %s, %s)", first, second, dims[axis]), dims, cell}
	if x.isNumber() && y.isNumber() {
		joined.cell = dtype.Float64
	}
	return t.cast(joined, cell)
}
