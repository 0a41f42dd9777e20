package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Rewrites look behind an operand for less data that says the same: narrow codes behind
// floats, or a few heads behind their repeats. They follow elements, and not a pattern of
// ops, so any way of reshaping, transposing and casting on the way will do.

// selection is some elements of a value. Its layout counts them in row-major order.
type selection struct {
	of *graph.Value
	shape.Layout
}

func whole(v *graph.Value) selection { return selection{v, shape.Dense(v.Shape())} }

// madeBy reports whether the value is the result of an op.
func (s selection) madeBy(o *graph.Op) bool { return s.of.Node() != nil && s.of.Node().Op == o }

// with returns other elements of the same value.
func (s selection) with(l shape.Layout) selection { return selection{s.of, l} }

// value returns the elements, with size 1 on each axis along which they repeat.
func (s selection) value() *graph.Value { return op.Strided.Of(s.of, s.Compact()) }

// operand returns the elements of operand i that go into these, which an elementwise op makes.
func (s selection) operand(i int) (selection, bool) {
	x := s.of.Node().In[i]
	l, ok := s.Compose(shape.Dense(x.Shape()).BroadcastTo(s.of.Shape()))
	return selection{x, l}, ok
}

// passesElements reports whether each element of a node's result is one of its first operand.
func passesElements(n *graph.Node) bool {
	switch {
	case n == nil || n.Op == &op.Afresh || n.Op == &op.Unpacked || n.Op == &op.Spliced:
		return false
	case n.Op == &op.Cast:
		return n.Out[0].DType().Represents(n.In[0].DType())
	default:
		return n.Op.View != nil
	}
}

// viewOfDense returns the layout of a view's result among the elements of its operand.
func viewOfDense(n *graph.Node) shape.Layout {
	l, _ := n.Op.View(&n.Call, shape.Dense(n.In[0].Shape()), n.Out[0].Shape())
	return l
}

// source follows the elements back through views and through casts that lose nothing, for
// as long as strides can say where they are.
func (s selection) source() selection {
	for n := s.of.Node(); passesElements(n); n = s.of.Node() {
		l, ok := s.Layout, true
		if n.Op.View != nil {
			l, ok = s.Compose(viewOfDense(n))
		}
		if !ok {
			return s
		}
		s = selection{n.In[0], l}
	}
	if a, plain := s.of.Data(); plain && a.Stretched() {
		if l, ok := s.Compose(shape.Dense(a.Compact().Shape).BroadcastTo(a.Shape)); ok {
			return selection{graph.OnDevice(a.View(a.Compact()), s.of.Device()), l}
		}
	}
	return s
}

// sizesBehind returns, from the greatest, the size of every axis that v has had on its way
// from its source. Where v repeats elements in groups, their size is among these.
func sizesBehind(v *graph.Value) []int {
	sizes := slices.Clone(v.Shape())
	for n := v.Node(); passesElements(n); n = n.In[0].Node() {
		sizes = append(sizes, n.In[0].Shape()...)
	}
	slices.SortFunc(sizes, func(a, b int) int { return b - a })
	return slices.Compact(sizes)
}

// quantised is an operand as (codes - zero) × scale.
type quantised struct {
	codes   selection
	packing device.Packing // If codes share bytes, their layout counts each as one.
	// Each may be absent. It has the operand's shape, and is yet to be followed to its source.
	scale, zero parameter
	round       dtype.Type // The half float that the result has been rounded to, or Invalid.
}

// parameter is an operand of an elementwise op, for some elements of that op's result.
type parameter struct {
	selection
	operand int
}

func (p parameter) absent() bool { return p.of == nil }

// at returns the source of the parameter for other elements of the op's result.
func (p parameter) at(l shape.Layout) (selection, bool) {
	s, ok := p.with(l).operand(p.operand)
	if !ok {
		return s, false
	}
	return s.source(), true
}

// across returns the parameter with size 1 on the given axes, if it is the same along them.
// The value is nil if it is absent.
func (p parameter) across(axes ...int) (*graph.Value, bool) {
	if p.absent() {
		return nil, true
	}
	s, ok := p.at(p.Layout)
	if !ok || !s.Repeats(axes...) {
		return nil, false
	}
	return s.value(), true
}

// inBlocks returns the parameter for each block of rows of a matrix, if it is the same within them.
func (p parameter) inBlocks(block int) (selection, bool) {
	rows := p.Shape[0]
	full, ok := p.at(p.Split(0, block))
	rest, restOK := p.at(p.Narrow(0, rows/block*block, rows%block))
	if !ok || !full.Repeats(1) || !restOK || rest.Size() > 0 && !rest.Repeats(0) {
		return selection{}, false
	}
	dims, strides := []int{(rows + block - 1) / block, p.Shape[1]}, []int{block * p.Strides[0], p.Strides[1]}
	return p.at(shape.Layout{Shape: dims, Strides: strides, Offset: p.Offset})
}

// blockSizes returns the sizes that the parameter's blocks may have.
func (p parameter) blockSizes() []int {
	if p.absent() {
		return nil
	}
	return append(sizesBehind(p.of.Node().In[p.operand]), p.of.Shape()...)
}

// isNarrow reports whether the codes take less room than float32, in a type that products read.
func (q *quantised) isNarrow() bool { return q.isIntegers() || q.codes.of.DType().IsNarrowFloat() }

// isIntegers reports whether the codes are integers of a byte or less.
func (q *quantised) isIntegers() bool {
	t := q.codes.of.DType()
	return t.IsInteger() && t.Size() == 1
}

func (q *quantised) isBytes() bool { return q.isIntegers() && q.packing.Bits == 0 }

// zeroIsCode reports whether any zero points are values of the codes' type, so that a difference is at
// most 255. A short constant may have been cast already.
func (q *quantised) zeroIsCode() bool {
	if q.zero.absent() {
		return true
	}
	t := q.codes.of.DType()
	s, ok := q.zero.at(q.zero.Layout)
	if !ok || s.of.DType() == t {
		return ok
	}
	numbers := knownNumbers(s.value())
	return numbers != nil && !slices.ContainsFunc(numbers, func(x float64) bool { return !isValueOf(t, x) })
}

// dissect finds the codes behind some elements, and reports whether they are narrow.
func dissect(s selection) (q quantised, ok bool) {
	s = s.source()
	if t := s.of.DType(); s.madeBy(&op.Cast) && t.IsHalf() {
		if q, ok = dissect(s.back()); ok && !q.scale.absent() && q.round == dtype.Invalid {
			q.round = t
			return q, true
		}
	}
	if t := s.of.DType(); s.madeBy(&op.Mul) && t.IsFloat() && t.Size() >= 2 && t.Size() <= 4 {
		for i := range 2 {
			if q, ok = dissectOperand(s, i); ok && q.scale.absent() {
				q.scale = parameter{s, 1 - i}
				if t.IsHalf() {
					q.round = t
				}
				return q, true
			}
		}
	}
	if t := s.of.DType(); s.madeBy(&op.Sub) && t.Size() >= 2 && !t.IsUnsigned() {
		if q, ok = dissectOperand(s, 0); ok && q.isIntegers() && q.scale.absent() && q.zero.absent() {
			// Any other type may wrap or round where a kernel, which has float32, does not.
			if q.zero = (parameter{s, 1}); t == dtype.Float32 || q.zeroIsCode() {
				return q, true
			}
		}
	}
	q = quantised{codes: s}
	if s.madeBy(&op.Unpacked) {
		n := s.of.Node()
		bytes := whole(n.In[1]).source()
		if bytes.IsDense() && bytes.Offset == 0 && bytes.of.DType() == n.In[1].DType() && bytes.of.Static() {
			q.codes.of, q.packing = bytes.of, n.Attr("packing").(device.Packing)
		}
	}
	return q, q.isNarrow()
}

// back returns the same elements of the first operand, which has the value's shape.
func (s selection) back() selection { return selection{s.of.Node().In[0], s.Layout} }

// dissectOperand is dissect for an operand of an elementwise op, unless the op stretches it.
// It looks no further than codes less a zero point.
func dissectOperand(s selection, i int) (quantised, bool) {
	x, ok := s.operand(i)
	if !ok || shape.Size(x.of.Shape()) < shape.Size(s.of.Shape()) {
		return quantised{}, false
	}
	x = x.source()
	if x.madeBy(&op.Mul) || x.madeBy(&op.Sub) && s.madeBy(&op.Sub) {
		return quantised{}, false
	}
	return dissect(x)
}
