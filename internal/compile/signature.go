package compile

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// arguments is the inputs of a segment.
type arguments struct {
	values []*graph.Value
	gifts  []gift // One for each value, or nil if none is donated.

	decisions []decision
}

// gift says what a run may do with the memory of an input.
type gift struct {
	donated        bool
	axis, capacity int // The input can grow in place, unless the capacity is 0.
}

func (a arguments) gift(i int) gift {
	if a.gifts == nil {
		return gift{}
	}
	return a.gifts[i]
}

// growing reports whether an input has room to grow in place.
func (a arguments) growing() bool {
	return slices.ContainsFunc(a.gifts, func(g gift) bool { return g.capacity > 0 })
}

// appendKey appends what a plan depends on.
func (a arguments) appendKey(key []byte) []byte {
	key = appendDecisions(AppendSignature(key, a.values), a.decisions)
	for i, g := range a.gifts {
		if g.donated {
			key = binary.AppendUvarint(append(key, 'd'), uint64(i))
			key = binary.AppendUvarint(append(key, byte(g.axis)), uint64(g.capacity))
		}
	}
	return key
}

// split appends what a plan depends on to two lists: the sizes, with the strides of
// inputs that are not dense, and all the rest. No input is a sequence.
func (a arguments) split(rest []byte, sizes []int) ([]byte, []int) {
	for i, v := range a.values {
		rest, sizes = append(rest, byte(v.DType()), byte(v.Rank())), append(sizes, v.Shape()...)
		if g := a.gift(i); g.donated {
			rest = binary.AppendUvarint(append(rest, 'd', byte(g.axis)), uint64(g.capacity))
		}
		if a.strided(i) {
			data, _ := v.Data()
			rest, sizes = append(rest, 's'), append(sizes, data.Strides...)
		}
	}
	return appendDecisions(rest, a.decisions), sizes
}

// strided reports whether the strides of input i do not follow from its sizes and its gift.
func (a arguments) strided(i int) bool {
	data, ok := a.values[i].Data()
	return ok && a.gift(i).capacity == 0 && !data.IsDense()
}

// resized returns stand-ins for the arguments, with sizes as [arguments.split] lists them.
func (a arguments) resized(sizes []int) arguments {
	values := make([]*graph.Value, len(a.values))
	for i, v := range a.values {
		l := shape.Dense(sizes[:v.Rank():v.Rank()])
		sizes = sizes[v.Rank():]
		if a.strided(i) {
			l.Strides, sizes = sizes[:v.Rank():v.Rank()], sizes[v.Rank():]
		}
		values[i] = graph.FromArray(array.Array{DType: v.DType(), Layout: l})
	}
	return arguments{values, a.gifts, a.decisions}
}

// AppendSignature appends to key what a plan depends on: the types, shapes and
// layouts of the values.
func AppendSignature(key []byte, values []*graph.Value) []byte {
	for _, v := range values {
		if items, ok := v.Items(); ok {
			key = append(AppendSignature(append(key, '['), items), ']')
			continue
		}
		key = append(key, byte(v.DType()), byte(v.Rank()))
		for _, n := range v.Shape() {
			key = binary.AppendUvarint(key, uint64(n))
		}
		if a, ok := v.Data(); ok && (!a.IsDense() || a.Remote != nil && a.Offset != 0) {
			l := inputLayout(v, gift{})
			key = binary.AppendVarint(append(key, 's'), int64(l.Offset))
			for _, stride := range l.Strides {
				key = binary.AppendVarint(key, int64(stride))
			}
		}
	}
	return key
}

// inputLayout returns the layout that a plan assumes for an input. On the host,
// the offset goes into the address instead, so that rows of a batch share a plan.
func inputLayout(v *graph.Value, g gift) shape.Layout {
	a, ok := v.Data()
	l := a.Layout
	switch {
	case g.capacity > 0:
		l = roomy(v.Shape(), g.axis, g.capacity)
	case !ok || a.IsDense():
		l = shape.Dense(v.Shape())
	}
	l.Offset = 0
	if a.Remote != nil {
		l.Offset = a.Offset
	}
	return l
}
