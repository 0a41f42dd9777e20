package algebra

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Func is a function of cells, applied to whole tensors.
type Func struct {
	// Apply gets values that broadcast, all of the element type t, and returns
	// one of that type that broadcasts to their shape.
	Apply func(t dtype.Type, x []*graph.Value) *graph.Value
	// Single says that the function is as good in floats as in doubles that are
	// then rounded to floats, as one operator is.
	Single bool
}

// on applies f to the cells of operands, which have been aligned.
func (f Func) on(result dtype.Type, operands ...*Tensor) *value {
	t := dtype.Float32
	for _, operand := range operands {
		if !f.Single || result == dtype.Float64 || !operand.fitsFloat() {
			t = dtype.Float64
		}
	}
	x := make([]*value, len(operands))
	for i, operand := range operands {
		x[i] = operand.as(t)
	}
	y := f.Apply(t, x)
	if t != result {
		y = op.Cast.Of(y, result)
	}
	if f.Single {
		return y
	}
	return stretch(y, x...)
}

// fitsFloat reports whether every cell is sure to be a float.
func (t *Tensor) fitsFloat() bool {
	if t.typ.Cell != dtype.Float64 {
		return true
	}
	a, ok := t.cells.Data()
	return ok && a.Size() == 1 && a.Remote == nil && a.Float(a.Offset) == float64(float32(a.Float(a.Offset)))
}

// Map applies a function to each cell.
func Map(t *Tensor, f Func) *Tensor {
	if t.Err() != nil {
		return t
	}
	typ := t.typ.Decayed()
	return &Tensor{typ, t.groups, f.on(typ.Cell, t)}
}

// Join applies a function to each pair of cells that agree on shared dimensions.
func Join(t, u *Tensor, f Func) *Tensor {
	typ, t, u, err := joined(t, u)
	if err != nil {
		return Failed(err)
	}
	return &Tensor{typ, t.groups, f.on(typ.Cell, t, u)}
}

// joined returns the type of a join, and the operands aligned to it.
func joined(t, u *Tensor) (typ syntax.Type, a, b *Tensor, err error) {
	if err = firstError(t, u); err == nil {
		typ, err = syntax.Join(t.typ, u.typ)
	}
	if err != nil {
		return typ, nil, nil, err
	}
	a, b = align(t, u, typ, "")
	return typ, a, b, nil
}

// align returns t and u with the same groups and the dimensions of a type, so
// that their cells broadcast. The lengths of one dimension may stay different.
func align(t, u *Tensor, typ syntax.Type, except string) (a, b *Tensor) {
	dims := typ.Indexed()
	a, b = matched(t, u)
	groups := slices.Clone(a.groups)
	for _, g := range b.groups {
		if !slices.ContainsFunc(a.groups, g.same) {
			groups = append(groups, g)
		}
	}
	spread := func(x *Tensor) *Tensor {
		own, order := x.typ.Indexed(), make([]int, 0, len(groups)+len(dims))
		for _, g := range groups {
			order = append(order, slices.IndexFunc(x.groups, g.same))
		}
		for _, d := range dims {
			if i := syntax.Position(own, d.Name); i >= 0 {
				order = append(order, len(x.groups)+i)
			} else {
				order = append(order, fresh)
			}
		}
		return &Tensor{typ.WithCell(x.typ.Cell), groups, arrange(x.cells, len(x.groups)+len(own), order)}
	}
	a, b = spread(a), spread(b)
	for i, d := range dims {
		left, inLeft := t.typ.Dim(d.Name)
		right, inRight := u.typ.Dim(d.Name)
		if inLeft && inRight && d.Name != except && min(left.Size, right.Size) == syntax.Unbound {
			a.cells, b.cells = shorten(a.cells, b.cells, len(dims)-i, d)
		}
	}
	return a, b
}

// shorten cuts two values to the shorter one's length on an axis, counted from the end.
func shorten(a, b *value, rank int, d syntax.Dim) (*value, *value) {
	out := lateAll(2, func(in []*value) []*value {
		i, j := in[0].Rank()-rank, in[1].Rank()-rank
		n := min(in[0].Shape()[i], in[1].Shape()[j])
		if n < d.Size {
			return []*value{graph.Failf(fault.Shape, "%s cannot be joined with %s[] of length %d", d, d.Name, n)}
		}
		return []*value{op.Narrow(in[0], i, 0, n), op.Narrow(in[1], j, 0, n)}
	}, a, b)
	return out[0], out[1]
}

// matched returns t and u such that a group of one is either a group of the
// other, or shares no dimension with it. Their types are left as they were.
func matched(t, u *Tensor) (a, b *Tensor) {
	overlaps := func(other *Tensor) func(group) bool {
		names := syntax.Names(other.typ.Dims)
		return func(g group) bool {
			shared, _ := g.among(names)
			return shared != nil && !slices.ContainsFunc(other.groups, g.same)
		}
	}
	if !slices.ContainsFunc(t.groups, overlaps(u)) {
		return t, u
	}
	a, b = t.coalesce(overlaps(u)), u.coalesce(overlaps(t))
	left, right := a.groups[0], b.groups[0]
	shared, added := right.among(left.names)
	leftRows, rightRows := match(left.columns(shared), right.columns(shared))
	left, right = left.pick(left.names, leftRows), right.pick(added, rightRows)
	a.groups[0] = group{slices.Concat(left.names, right.names), slices.Concat(left.labels, right.labels)}
	b.groups[0] = a.groups[0]
	a.cells, b.cells = take(a.cells, a.rank(), leftRows), take(b.cells, b.rank(), rightRows)
	return a, b
}

// Merge returns the cells of two tensors with the same dimensions, and a
// function of both where both have one.
func Merge(t, u *Tensor, f Func) *Tensor {
	if err := firstError(t, u); err != nil {
		return Failed(err)
	}
	if !slices.Equal(t.typ.Dims, u.typ.Dims) {
		return failf(fault.Shape, "%s and %s must have the same dimensions", t.typ, u.typ)
	}
	typ, _ := syntax.Join(t.typ, u.typ)
	if sizes := syntax.Sizes(typ.Indexed()); !shape.Known(sizes) {
		t = &Tensor{t.typ, t.groups, sameLengths(t.cells, u.cells, len(sizes))}
	}
	if slices.EqualFunc(t.groups, u.groups, group.same) {
		return Join(t, u, f)
	}
	t, u = t.coalesce(everyGroup), u.coalesce(everyGroup)
	names, rank := t.groups[0].names, t.rank()
	left, right := t.groups[0].labels, u.groups[0].columns(names)
	rows := partition(left, right)
	labels := make([]*value, len(names))
	for i := range labels {
		labels[i] = concat(1, take(left[i], 1, rows[0]), take(left[i], 1, rows[2]), take(right[i], 1, rows[3]))
	}
	part := func(x *Tensor, rows *value) *Tensor { return &Tensor{typ: x.typ, cells: take(x.cells, rank, rows)} }
	both := f.on(typ.Cell, part(t, rows[0]), part(u, rows[1]))
	cells := concat(rank, both, part(t, rows[2]).as(typ.Cell), part(u, rows[3]).as(typ.Cell))
	return &Tensor{typ, []group{{names, labels}}, cells}
}

// sameLengths returns a, or an error unless b has the same last rank axes.
func sameLengths(a, b *value, rank int) *value {
	return late(func(in []*value) *value {
		left, right := in[0].Shape()[in[0].Rank()-rank:], in[1].Shape()[in[1].Rank()-rank:]
		if !slices.Equal(left, right) {
			return graph.Failf(fault.Shape, "unbound dimensions must have the same lengths, not %v and %v", left, right)
		}
		return in[0]
	}, a, b)
}

// Concat appends u to t along an indexed dimension, and joins the others.
func Concat(t, u *Tensor, name string) *Tensor {
	if err := firstError(t, u); err != nil {
		return Failed(err)
	}
	typ, err := syntax.Concat(t.typ, u.typ, name)
	if err != nil {
		return Failed(err)
	}
	t, u = align(t, u, typ, name)
	dims := typ.Indexed()
	cells := concat(len(dims)-syntax.Position(dims, name), Cast(t, typ.Cell).cells, Cast(u, typ.Cell).cells)
	return &Tensor{typ, t.groups, cells}
}

// If returns t where a number is not 0, and otherwise u.
func If(condition, t, u *Tensor) *Tensor {
	switch err := firstError(condition, t, u); {
	case err != nil:
		return Failed(err)
	case !condition.typ.IsNumber():
		return failf(fault.Shape, "the condition must be a number, not a %s", condition.typ)
	case !t.typ.Equal(u.typ):
		return failf(fault.Shape, "the branches must have one type, not %s and %s", t.typ, u.typ)
	case fixed(t.typ):
		mask := arrange(condition.cells, 0, slices.Repeat([]int{fresh}, t.rank()))
		return &Tensor{typ: t.typ, cells: op.Where.Of(mask, t.cells, u.cells)}
	}
	yesLabels, yes := t.Parts()
	noLabels, no := u.Parts()
	n := len(yesLabels)
	out := lateAll(n+1, func(in []*value) []*value {
		holds, err := in[0].Floats()
		switch {
		case err != nil:
			return []*value{graph.Carry(err)}
		case holds[0] != 0:
			return slices.Clone(in[1 : n+2])
		default:
			return slices.Clone(in[n+2:])
		}
	}, slices.Concat([]*value{condition.cells}, yesLabels, []*value{yes}, noLabels, []*value{no})...)
	return FromParts(t.typ, out[:n], out[n])
}

// fixed reports whether all the tensors of a type have the same addresses.
func fixed(t syntax.Type) bool { return shape.Known(syntax.Sizes(t.Dims)) }
