package vespa

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// index is a whole number that depends on the position in a view: a constant
// plus multiples of summands.
type index struct {
	constant int
	summands []summand
}

// summand is factor times an expression that runs from 0 to last.
type summand struct {
	text         string
	factor, last int
	axes         []int // The axes of the view that the text mentions.
	plain        bool  // Whether the text is just the position on one axis.
}

func (x index) String() string {
	text := ""
	add := func(term string) {
		if text != "" {
			term = "(" + text + " + " + term + ")"
		}
		text = term
	}
	for _, s := range x.summands {
		if s.factor == 1 {
			add(s.text)
		} else {
			add(fmt.Sprintf("(%s * %s)", s.text, literal(float64(s.factor))))
		}
	}
	if x.constant != 0 || text == "" {
		add(literal(float64(x.constant)))
	}
	return text
}

func (x index) bounds() (least, greatest int) {
	least, greatest = x.constant, x.constant
	for _, s := range x.summands {
		least, greatest = least+min(s.factor*s.last, 0), greatest+max(s.factor*s.last, 0)
	}
	return least, greatest
}

func (x index) axes() (axes []int) {
	for _, s := range x.summands {
		axes = append(axes, s.axes...)
	}
	return axes
}

// divide returns x / n and x % n, for an x that is never negative. Wherever the
// strides allow it, neither has a division in it.
func (x index) divide(n int) (quotient, remainder index) {
	quotient.constant, remainder.constant = x.constant/n, x.constant%n
	for _, s := range x.summands {
		if s.factor%n == 0 {
			s.factor /= n
			quotient.summands = append(quotient.summands, s)
		} else {
			remainder.summands = append(remainder.summands, s)
		}
	}
	if least, _ := remainder.bounds(); least < 0 {
		quotient, remainder = index{}, x
	}
	_, greatest := remainder.bounds()
	if greatest < n {
		return quotient, remainder
	}
	carry := summand{fmt.Sprintf("floor(%s / %d)", remainder, n), 1, greatest / n, remainder.axes(), false}
	quotient.summands = append(quotient.summands, carry)
	return quotient, index{summands: []summand{
		{fmt.Sprintf("(%s %% %d)", remainder, n), 1, n - 1, remainder.axes(), false},
	}}
}

// locate follows a chain of views back to a value, and returns the layout that v
// would have if that value were dense.
func locate(v *graph.Value) (*graph.Value, shape.Layout) {
	n := v.Node()
	if n == nil || n.Op.View == nil {
		return v, shape.Dense(v.Shape())
	}
	base, l := locate(n.In[0])
	if view, ok := n.Op.View(&n.Call, l, v.Shape()); ok {
		return base, view
	}
	view, _ := n.Op.View(&n.Call, shape.Dense(l.Shape), v.Shape())
	return n.In[0], view
}

// view translates a whole chain of views at once. Transposing and broadcasting
// only change which dimension an axis has, picking a position is a slice, and
// anything else is one generator.
func (t *translator) view(v *graph.Value) term {
	base, l := locate(v)
	x, own := t.term(base), absent(v.Rank())
	offset := index{constant: l.Offset}
	for axis, n := range l.Shape {
		if n > 1 && l.Strides[axis] != 0 {
			own[axis] = t.dims.separate(t.dims.fresh(), own)
			offset.summands = append(offset.summands,
				summand{own[axis].String(), l.Strides[axis], n - 1, []int{axis}, true})
		}
	}
	generated, kept, simple := absent(v.Rank()), absent(v.Rank()), true
	var peeked, picked []string
	for axis, n := range slices.Backward(base.Shape()) {
		at := offset
		if axis > 0 {
			offset, at = offset.divide(n)
		}
		d := x.dims[axis]
		if d == none {
			continue
		}
		if len(at.summands) == 0 {
			picked = append(picked, fmt.Sprintf("%s:%d", d, at.constant))
			continue
		}
		peeked = append(peeked, fmt.Sprintf("%s:(%s)", d, bare(at.String())))
		s := at.summands[0]
		simple = simple && len(at.summands) == 1 && s.plain && s.factor == 1 && s.last == n-1 && kept[s.axes[0]] == none
		for _, axis := range at.axes() {
			generated[axis], kept[axis] = own[axis], d
		}
	}
	if !simple {
		slices.Reverse(peeked)
		return t.generate(x.cell, generated, v.Shape(), t.peek(x, append(picked, peeked...)))
	}
	if picked != nil {
		x.text = t.slice(x.text, picked)
	}
	return term{x.text, kept, x.cell}
}

// peek returns the text that reads a cell of x, for the body of a generator. x
// becomes a function, or Vespa would compute all of it again for every cell.
func (t *translator) peek(x term, address []string) string {
	text, address := t.addressed(x.text, address)
	t.at(text).shared = true
	if len(address) == 0 {
		return text
	}
	return text + "{" + list(address) + "}"
}

func (t *translator) gather(n *graph.Node) term {
	y, source, indices := n.Out[0], n.In[0], n.In[1]
	axis, _ := shape.Axis(n.Int("axis"), y.Rank())
	size := source.Shape()[axis]
	var positions term
	if isConstant(indices) {
		positions = t.term(op.Where.Of(op.Less.Of(indices, 0), op.Add.Of(indices, size), indices))
	} else {
		positions = t.apply(fmt.Sprintf("if((A < 0), (A + %d), A)", size), cellOf(indices.DType()), t.term(indices))
	}
	dims := absent(y.Rank())
	address := func(x term, except int) (address []string) {
		for i, d := range x.dims {
			if d != none && i != except {
				if dims[i] == none {
					dims[i] = t.dims.separate(t.dims.fresh(), dims)
				}
				address = append(address, fmt.Sprintf("%s:(%s)", d, dims[i]))
			}
		}
		return address
	}
	x := t.term(source)
	cell := address(x, axis)
	if d := x.dims[axis]; d != none {
		cell = append(cell, fmt.Sprintf("%s:(%s)", d, t.peek(positions, address(positions, -1))))
	}
	return t.generate(cellOf(y.DType()), dims, y.Shape(), t.peek(x, cell))
}
