package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops that index by tensors. Put is the inverse of Take: a copy of x with src at
// what Take would read. Pick and PickWith are behind [Subscript] and
// [SubscriptWith]; their tensors stand for the entries of "at" that "slots" lists.
var Take, TakeAlongAxis, Put, PutAlongAxis, Pick, PickWith graph.Op

// Subscript returns x[at] by NumPy's rules. An entry is a [shape.Index], a [Between],
// a [Window], or anything that [graph.Operand] takes: integers index an axis, and a
// mask indexes as many axes as it has. The result is a view if there are only the first two.
func Subscript(x *graph.Value, at []any) *graph.Value {
	switch s := separate(at); {
	case s.tensors == nil:
		return Slice.Of(x, s.basic)
	case s.onlyPicks():
		return Pick.Of(x, s.tensors, s.basic, s.slots)
	default:
		return DynamicSlice.Of(x, s.tensors, s.basic, s.slots, s.roles)
	}
}

// SubscriptWith returns a copy of x in which the cells of [Subscript] hold src,
// broadcast and cast. Of the values for a cell that is named twice, the last stays.
func SubscriptWith(x, src *graph.Value, at []any) *graph.Value {
	switch s := separate(at); {
	case s.tensors == nil:
		return With.Of(x, src, s.basic)
	case s.onlyPicks() && !slices.ContainsFunc(s.tensors, isNoPosition):
		// As windows of one position they need a single Scatter, whatever the other entries are.
		for i, slot := range s.slots {
			s.basic[slot], s.roles[i] = shape.Index{Kind: shape.Point, Stop: 1}, RoleWindow
		}
		return DynamicWith.Of(x, src, s.tensors, s.basic, s.slots, s.roles)
	case s.onlyPicks():
		return PickWith.Of(x, src, s.tensors, s.basic, s.slots)
	default:
		return DynamicWith.Of(x, src, s.tensors, s.basic, s.slots, s.roles)
	}
}

func isNoPosition(v *value) bool { return v.Type().Unranked || v.Rank() > 0 || !v.DType().IsInteger() }

// separated is a subscript as the arguments of an op, which keep tensors apart.
type separated struct {
	basic        []shape.Index
	tensors      []*value
	slots, roles []int
}

func (s separated) onlyPicks() bool { return slices.Max(s.roles) == RolePick }

func separate(at []any) separated {
	s := separated{basic: make([]shape.Index, len(at))}
	for i, entry := range at {
		add := func(role int, v *value) {
			if v != nil {
				s.tensors, s.slots, s.roles = append(s.tensors, v), append(s.slots, i), append(s.roles, role)
			}
		}
		switch entry := entry.(type) {
		case shape.Index:
			s.basic[i] = entry
		case Window:
			s.basic[i] = shape.Index{Kind: shape.Span, Stop: entry.Size, Step: 1}
			add(RoleWindow, entry.Start)
		case Between:
			var err error
			if s.basic[i], err = entry.span(); err != nil { // The op waits for data, or else reports the error.
				s.basic[i] = shape.Index{Kind: shape.Span, Start: shape.Open, Stop: shape.Open, Step: 1}
				add(RoleStart, entry.Start)
				add(RoleStop, entry.Stop)
				add(RoleStep, entry.Step)
			}
		default:
			add(RolePick, graph.Operand(entry))
		}
	}
	return s
}

func init() {
	x, indices, src := graph.Tensor("x"), graph.Tensor("indices"), graph.Tensor("values")
	taken := typeAlongAxis(func(c *call, _ int) ([]int, error) { return c.In[1].Shape(), checkIndices(c.In[1]) })
	defineSized(&Take, definition{
		Name: "take", Synonyms: synonyms("gather"),
		Doc:    "The slices of x along an axis, or its elements in row-major order, at indices.",
		Params: params(x, indices, graph.Int("axis").Or(nil)), Infer: taken,
	}, func(c *call, result graph.Type) *value {
		return Reshape.Of(alongAxis(func(c *call, x *value, axis int) *value {
			return Gather.Of(x, indexVector(c.In[1], x, axis), axis)
		})(c), result.Shape)
	})
	defineSized(&Put, definition{
		Name: "put", Doc: "A copy of x with values, broadcast and cast, where take would read.",
		Params: params(x, indices, src, graph.Int("axis").Or(nil)),
		Infer: func(c *call) (graph.Type, error) {
			cells, err := taken(c)
			if err == nil {
				err = checkSource(c.In[2], cells)
			}
			return c.In[0].Type(), err
		},
	}, func(c *call, result graph.Type) *value { return Reshape.Of(alongAxis(put)(c), result.Shape) })
	define(&TakeAlongAxis, definition{
		Name: "take_along_axis", Synonyms: synonyms("take_along_dim"),
		Doc:     "For each line of x along an axis, its elements at that line of indices.",
		Params:  params(x, indices, graph.Int("axis").Or(-1)),
		Compose: func(c *call) *value { return Gather.Of(c.In[0], asIndices(c.In[1]), c.Int("axis")) },
	})
	define(&PutAlongAxis, definition{
		Name: "put_along_axis", Doc: "A copy of x with values, broadcast and cast, where take_along_axis would read.",
		Params: params(x, indices, src, graph.Int("axis").Or(-1)),
		Compose: func(c *call) *value {
			return Scatter.Of(c.In[0], asIndices(c.In[1]), As(c.In[2], c.In[0].DType()), c.Int("axis"))
		},
	})
	subscript := params(graph.Tensors("tensors"), graph.Indices("at"), graph.Ints("slots"))
	define(&Pick, definition{
		Name: "subscript", Params: append(params(x), subscript...), Compose: picking(selection.read),
	})
	define(&PickWith, definition{
		Name: "assign_subscript", Params: append(params(x, src), subscript...), Compose: picking(selection.write),
	})
}

// checkIndices lets an empty tensor have any type, since an empty list has none of its own.
func checkIndices(v *value) error {
	if !v.DType().IsInteger() && (shape.Size(v.Shape()) != 0 || v.DType() == dtype.String) {
		return fault.New(fault.DType, "indices must be integers, not %s", v.DType())
	}
	return nil
}

func checkSource(src *value, cells graph.Type) error {
	if _, err := dtype.Promote(cells.DType, src.DType()); err != nil {
		return err
	}
	return shape.CheckStretch(src.Shape(), cells.Shape)
}

// asIndices returns v as the int64s that the primitives take.
func asIndices(v *value) *value {
	if err := checkIndices(v); err != nil {
		return graph.Carry(err)
	}
	if v.DType() == dtype.Uint64 {
		v = Minimum.Of(v, uint64(math.MaxInt64)) // Else it would wrap, and count from the end.
	}
	return As(v, dtype.Int64)
}

// indexVector returns all the indices along one axis of the rank of x.
func indexVector(indices, x *value, axis int) *value {
	return Reshape.Of(asIndices(indices), spliced(leftPadded(nil, x.Rank()), axis, 1, shape.Size(indices.Shape())))
}

func put(c *call, x *value, axis int) *value {
	indices, src := c.In[1], c.In[2]
	dims := leftPadded(src.Shape(), x.Rank()-1+indices.Rank())
	src = BroadcastTo.Of(As(src, x.DType()), spliced(dims, axis, indices.Rank(), indices.Shape()...))
	src = Reshape.Of(src, spliced(dims, axis, indices.Rank(), shape.Size(indices.Shape())))
	return Scatter.Of(x, indexVector(indices, x, axis), src, axis)
}

// selection is a subscript with tensors, reduced to one index on one axis. The
// entries that are not tensors select a window of x. The axes that the tensors
// index are then brought together, and merge into one.
type selection struct {
	*call
	basic   []shape.Index
	tensors []*value // A mask has at least one axis.
	axes    []int    // Of the window, that the tensors index.
	first   int      // Where those axes go.
	cells   *value   // The window, with them there.
}

// span returns the number of axes that a tensor in a subscript indexes.
func span(v *value) int {
	if v.DType() == dtype.Bool {
		return v.Rank()
	}
	return 1
}

func picking(finish func(selection) *value) func(*call) *value {
	return func(c *call) *value {
		s := selection{call: c, tensors: slices.Clone(c.Tensors("tensors"))}
		if err := s.locate(); err != nil {
			return graph.Carry(err)
		}
		s.cells = MoveAxis.Of(Slice.Of(c.In[0], s.basic), s.axes, axesFrom(s.first, len(s.axes)))
		if s.cells.Err() != nil {
			return s.cells
		}
		axis := s.first
		for _, v := range s.tensors {
			if dims := s.cells.Shape()[axis : axis+span(v)]; v.DType() == dtype.Bool {
				if _, err := shape.Same(v.Shape(), dims); err != nil {
					return graph.Failf(fault.Index, "a mask of shape %s does not match the axes %s that it indexes",
						shape.Format(v.Shape()), shape.Format(dims))
				}
			}
			axis += span(v)
		}
		return finish(s)
	}
}

// locate fills in basic, axes and first. As in NumPy, the indexed axes stay in
// place if the tensors and the single positions are adjacent, and else come first.
func (s *selection) locate() error {
	at, slots := s.Indices("at"), s.Ints("slots")
	elided := s.In[0].Rank()
	for _, v := range s.tensors {
		elided -= span(v) - 1
	}
	for _, entry := range at {
		if entry.Kind != shape.NewAxis && entry.Kind != shape.Ellipsis {
			elided--
		}
	}
	var advanced []int
	axis := 0
	for i, entry := range at {
		t := slices.Index(slots, i)
		if t >= 0 || entry.Kind == shape.Point {
			if advanced == nil {
				s.first = axis
			}
			advanced = append(advanced, i)
		}
		entries, width := []shape.Index{entry}, 1
		switch {
		case t >= 0 && span(s.tensors[t]) == 0:
			entries[0].Kind, s.tensors[t] = shape.NewAxis, ExpandDims.Of(s.tensors[t])
		case t >= 0:
			width = span(s.tensors[t])
			entries = make([]shape.Index, width)
		case entry.Kind == shape.Ellipsis:
			width = max(elided, 0)
		case entry.Kind == shape.Point:
			width = 0
		}
		if t >= 0 {
			s.axes = append(s.axes, axesFrom(axis, width)...)
		}
		s.basic, axis = append(s.basic, entries...), axis+width
	}
	if advanced[len(advanced)-1]-advanced[0] >= len(advanced) {
		s.first = 0
	}
	return graph.FirstError(s.tensors)
}

// merged returns the cells with the indexed axes as one, and the index along it.
func (s selection) merged() (cells, index *value) {
	axis := s.first
	for _, v := range s.tensors {
		axes := axesFrom(axis, span(v))
		switch {
		case v.DType() == dtype.Bool:
			v = FlatNonZero.Of(v)
		case len(s.tensors) > 1:
			v = Take.Of(Positions.Of(s.cells, axis), v, 0) // This checks the range, and resolves negative indices.
		}
		if index != nil {
			v = Add.Of(Mul.Of(index, Count.Of(s.cells, axes)), v)
		}
		index, axis = v, axis+len(axes)
	}
	return Flatten.Of(s.cells, s.first, axis-1), index
}

func (s selection) read() *value {
	cells, index := s.merged()
	return Take.Of(cells, index, s.first)
}

func (s selection) write() *value {
	x, src := s.In[0], s.In[1]
	cells := s.fillMasked(src)
	if cells == nil {
		flat, index := s.merged()
		cells = ReshapeLike.Of(Put.Of(flat, index, src, s.first), s.cells)
	}
	together := axesFrom(s.first, len(s.axes))
	partial := func(entry shape.Index) bool { return entry.Kind != shape.Whole && entry.Kind != shape.Ellipsis }
	if slices.Equal(together, s.axes) && !slices.ContainsFunc(s.basic, partial) {
		return cells
	}
	return With.Of(x, MoveAxis.Of(cells, together, s.axes), s.basic)
}

// fillMasked returns the written cells if there is just a mask and src is the same
// for all that it selects, since their number then does not matter. Else it is nil.
func (s selection) fillMasked(src *value) *value {
	mask, dims := s.tensors[0], spliced(s.cells.Shape(), s.first, len(s.axes), 1)
	if len(s.tensors) > 1 || mask.DType() != dtype.Bool || src.Rank() > len(dims) ||
		leftPadded(src.Shape(), len(dims))[s.first] != 1 {
		return nil
	}
	if err := checkSource(src, graph.Type{DType: s.cells.DType(), Shape: dims}); err != nil {
		return graph.Carry(err)
	}
	after := len(dims) - s.first - 1
	src = As(src, s.cells.DType())
	if src.Rank() > after {
		src = ExpandDims.Of(src, axesFrom(src.Rank()-after, mask.Rank()-1))
	}
	return Where.Of(ExpandDims.Of(mask, axesFrom(mask.Rank(), after)), src, s.cells)
}
