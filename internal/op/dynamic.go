package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// DynamicSlice and DynamicWith are behind [Subscript] and [SubscriptWith] where
// tensors say which part of an axis an entry selects. For each tensor, "slots" has
// the entry of "at" that it belongs to, and "roles" what it is to that entry.
var DynamicSlice, DynamicWith graph.Op

// The roles of a tensor in a subscript.
const (
	RolePick   = iota // It is the entry: positions, or a mask.
	RoleStart         // It is a bound of a [Between].
	RoleStop          // Likewise.
	RoleStep          // Likewise.
	RoleWindow        // It is the start of a [Window], whose size is the entry's Stop. A Point drops the axis.
	roles
)

// Window is the entry of a subscript for Size positions from Start, an integer
// scalar that counts from the end if it is negative. Unlike a span it is not
// clamped, so its shape does not depend on Start. A position outside the axis is an error.
type Window struct {
	Start *graph.Value
	Size  int
}

func init() {
	x, src := graph.Tensor("x"), graph.Tensor("values")
	subscript := params(graph.Tensors("tensors"), graph.Indices("at"), graph.Ints("slots"), graph.Ints("roles"))
	define(&DynamicSlice, definition{
		Name: "dynamic_slice", Params: append(params(x), subscript...), Compose: boxing(box.read),
	})
	define(&DynamicWith, definition{
		Name: "dynamic_assign", Params: append(params(x, src), subscript...), Compose: boxing(box.write),
	})
}

// box is a subscript in two stages. The first cuts a box out of x, and keeps
// every axis. The second is a subscript of that box, which drops the axes of
// single positions, adds new ones and picks by tensors.
type box struct {
	*call
	cuts  []cut // One for each axis of x.
	rest  []any // The second stage.
	picks bool  // Whether that has tensors.
}

// cut is an entry of a subscript, with its tensors by role.
type cut struct {
	index   shape.Index
	tensors [roles]*value
}

func (c cut) isWindow() bool { return c.tensors[RoleWindow] != nil }

func (c cut) isPartial() bool { return c != cut{} }

// width returns the number of axes of x that an entry other than an ellipsis names.
func (c cut) width() int {
	switch {
	case c.tensors[RolePick] != nil:
		return span(c.tensors[RolePick])
	case c.index.Kind == shape.NewAxis || c.index.Kind == shape.Ellipsis:
		return 0
	default:
		return 1
	}
}

func boxing(finish func(box) *value) func(*call) *value {
	return func(c *call) *value {
		entries := make([]cut, len(c.Indices("at")))
		for i, index := range c.Indices("at") {
			entries[i].index = index
		}
		for i, v := range c.Tensors("tensors") {
			entries[c.Ints("slots")[i]].tensors[c.Ints("roles")[i]] = v
		}
		b, err := boxOf(c, entries)
		if err != nil {
			return graph.Carry(err)
		}
		return finish(b)
	}
}

func boxOf(c *call, entries []cut) (box, error) {
	x := c.In[0]
	elided := x.Rank()
	var plain []shape.Index
	for _, entry := range entries {
		elided -= entry.width()
		if entry.tensors[RolePick] != nil {
			plain = append(plain, make([]shape.Index, entry.width())...)
		} else {
			plain = append(plain, entry.index)
		}
	}
	if _, err := shape.Slice(x.Shape(), plain); err != nil {
		return box{}, err
	}
	b, axis := box{call: c, cuts: make([]cut, x.Rank())}, 0
	for _, entry := range entries {
		var rest any = shape.Index{Kind: entry.index.Kind}
		switch {
		case entry.tensors[RolePick] != nil:
			rest, b.picks = entry.tensors[RolePick], true
		case entry.index.Kind == shape.Ellipsis:
			axis += elided
		case entry.index.Kind == shape.Span:
			rest, b.cuts[axis] = shape.Index{}, entry
		case entry.index.Kind == shape.Point:
			b.cuts[axis] = entry
		}
		if entry.isWindow() {
			if err := checkWindow(entry.tensors[RoleWindow], entry.index.Stop, x, axis); err != nil {
				return box{}, err
			}
		}
		b.rest, axis = append(b.rest, rest), axis+entry.width()
	}
	return b, nil
}

func checkWindow(start *value, size int, x *value, axis int) error {
	switch n := x.Shape()[axis]; {
	case size < 0:
		return fault.New(fault.Argument, "a window cannot have the size %d", size)
	case n >= 0 && size > n:
		return fault.New(fault.Index, "a window of %d does not fit axis %d of %s", size, axis, shape.Format(x.Shape()))
	default:
		return checkPosition(start)
	}
}

// view applies a cut other than a window to an axis of x.
func (c cut) view(x *value, axis int) *value {
	switch {
	case !c.isPartial():
		return x
	case c.index.Kind == shape.Point:
		return ExpandDims.Of(Slice.Of(x, Along(axis, c.index)), axis)
	case c.tensors == [roles]*value{}:
		return Slice.Of(x, Along(axis, c.index))
	}
	args := []any{x, axis, nil, nil, nil}
	for i, bound := range c.tensors[RoleStart : RoleStep+1] {
		if bound != nil {
			args[2+i] = bound
		}
	}
	return SliceBetween.Of(args...)
}

// positions returns the vector of the positions that a cut selects on an axis of
// x. If a window does not fit, one of them is out of range.
func (c cut) positions(x *value, axis int) *value {
	if !c.isWindow() {
		return c.view(Positions.Of(x, axis), 0)
	}
	start := asIndices(c.tensors[RoleWindow])
	if c.index.Stop == 1 {
		return ExpandDims.Of(start, 0) // One position cannot run past the end and wrap round.
	}
	// A start before the axis stays as it is, or it would count from the end a second time.
	fromEnd := Add.Of(start, Dim(x, axis))
	first := Where.Of(And.Of(Less.Of(start, 0), GreaterEqual.Of(fromEnd, 0)), fromEnd, start)
	return Add.Of(first, Arange.Of(c.index.Stop))
}

// extent returns the first and the last axis whose cuts pass a test.
func (b box) extent(test func(cut) bool) (first, last int) {
	first = slices.IndexFunc(b.cuts, test)
	for axis, c := range b.cuts {
		if test(c) {
			last = axis
		}
	}
	return first, last
}

// merged returns x with the axes from first to last as one, and the positions of
// the box along it, which have an axis for each of those.
func (b box) merged(x *value, first, last int) (flat, index *value) {
	if first == last {
		return x, b.cuts[first].positions(x, first)
	}
	for axis := first; axis <= last; axis++ {
		at := b.cuts[axis].positions(x, axis)
		if b.cuts[axis].isWindow() {
			at = resolvePositions(at, Dim(x, axis))
		}
		if index != nil {
			at = Add.Of(Mul.Of(ExpandDims.Of(index, -1), Dim(x, axis)), at)
		}
		index = at
	}
	return Flatten.Of(x, first, last), index
}

// resolvePositions counts positions on an axis of size n from 0, and fails for one
// that is out of range. The check reads a broadcast zero, so its work does not grow with n.
func resolvePositions(at, n *value) *value {
	zeros := Take.Of(BroadcastTo.Of(ZerosOf(dtype.Int64, nil), n), at, 0)
	return Add.Of(at, Where.Of(Less.Of(at, 0), n, zeros))
}

// cells returns the box. One Gather serves all its windows.
func (b box) cells() *value {
	x := b.In[0]
	first, last := b.extent(cut.isWindow)
	for axis, c := range b.cuts {
		if first < 0 || axis < first || axis > last {
			x = c.view(x, axis)
		}
	}
	if first < 0 || x.Err() != nil {
		return x
	}
	flat, index := b.merged(x, first, last)
	return Take.Of(flat, index, first)
}

func (b box) read() *value {
	if !slices.ContainsFunc(b.rest, func(entry any) bool { return entry != shape.Index{} }) {
		return b.cells()
	}
	return Subscript(b.cells(), b.rest)
}

// write replaces the box with one Scatter on x itself, which can then work in place.
func (b box) write() *value {
	x, src := b.In[0], b.In[1]
	first, last := b.extent(cut.isPartial)
	flat, index := b.merged(x, first, last)
	if index.Err() != nil {
		return index
	}
	if b.picks {
		src = SubscriptWith(b.cells(), src, b.rest)
	} else {
		src = b.align(src, spliced(x.Shape(), first, index.Rank(), index.Shape()...))
	}
	y := Put.Of(flat, index, src, first)
	if first == last {
		return y
	}
	return ReshapeLike.Of(y, x)
}

// align undoes a second stage without tensors, so that src broadcasts to a box of shape dims.
func (b box) align(src *value, dims []int) *value {
	rest := make([]shape.Index, len(b.rest))
	for i, entry := range b.rest {
		rest[i] = entry.(shape.Index)
	}
	rest, _ = shape.Expand(rest, len(dims)) // boxOf has accepted the subscript.
	selected, _ := shape.Slice(dims, rest)
	t := b.In[0].DType()
	if err := checkSource(src, graph.Type{DType: t, Shape: selected}); err != nil {
		return graph.Carry(err)
	}
	for i, entry := range rest {
		switch entry.Kind {
		case shape.Point:
			rest[i].Kind = shape.NewAxis
		case shape.NewAxis:
			rest[i].Kind = shape.Point
		}
	}
	return Slice.Of(ExpandDims.Of(As(src, t), shape.Iota(len(selected)-src.Rank())), rest)
}
