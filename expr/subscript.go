package expr

import (
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// subscript computes args[0][args[1]].
func subscript(args []any) (any, error) {
	target, key := args[0], args[1]
	if _, ok := target.(indexer); ok {
		return key, nil
	}
	if items, ok := members(target); ok && !isArray(key) {
		if x, err := basicIndex(key); err == nil && (x.Kind == shape.Point || x.Kind == shape.Span && isTuple(target)) {
			return pick(items, x)
		}
	}
	x, entries := tensor(target), tensorEntries(key)
	y := subscriptTensor(x, entries)
	if graph.NeedsData(y.Err()) {
		return postponedSubscript(x, entries), nil
	}
	return y, nil
}

// assignAt computes assign(x, src, key) for any subscript, masks and index tensors included.
func assignAt(x, src, key any) (any, error) {
	at, err := indices(tensorEntries(key))
	if err != nil {
		return nil, graph.Blame(op.With.Name, err)
	}
	operands := tensors([]any{x, src})
	y := op.SubscriptWith(operands[0], operands[1], at)
	return y, y.Err()
}

// tensorEntries returns the entries of a subscript, with its lists and bools as tensors.
func tensorEntries(key any) []any {
	entries := entriesOf(key)
	for i, entry := range entries {
		if items, ok := members(entry); ok && len(items) == 0 {
			entries[i] = op.ZerosOf(dtype.Int64, []int{0}) // Elsewhere an empty list is float64.
		} else if _, flag := entry.(bool); ok || flag {
			v := tensor(entry)
			entries[i] = v.As(v.DType())
		}
	}
	return entries
}

// pick subscripts a tuple or a list as Python does.
func pick(items []any, x shape.Index) (any, error) {
	l, err := shape.Dense([]int{len(items)}).Slice([]shape.Index{x})
	if err != nil {
		return nil, err
	}
	if x.Kind == shape.Point {
		return items[l.Offset], nil
	}
	picked := tuple{}
	for offset := range l.Offsets() {
		picked = append(picked, items[offset])
	}
	return picked, nil
}

func entriesOf(key any) []any {
	if entries, ok := key.(tuple); ok {
		return slices.Clone(entries)
	}
	return []any{key}
}

func subscriptTensor(x *graph.Value, entries []any) *graph.Value {
	at, err := indices(entries)
	if err != nil {
		return graph.Carry(err)
	}
	return op.Subscript(x, at)
}

// indices converts the entries of a subscript into what [op.Subscript] takes.
func indices(entries []any) ([]any, error) {
	at := slices.Clone(entries)
	for i, entry := range entries {
		var err error
		if v, ok := entry.(*graph.Value); ok {
			err = v.Err()
		} else {
			at[i], err = basicIndex(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// postponedSubscript records a subscript in which a slice has a traced bound, as
// an op that reads the bound when there is data.
func postponedSubscript(x *graph.Value, entries []any) *graph.Value {
	in := []*graph.Value{x}
	mapTensors(entries, func(v *graph.Value) *graph.Value {
		in = append(in, v)
		return v
	})
	late := &graph.Op{Name: "subscript", Concrete: true, Results: []graph.Type{{DType: x.DType(), Unranked: true}}}
	late.Compose = func(c *graph.Call) *graph.Value {
		next := 0
		return subscriptTensor(c.In[0], mapTensors(entries, func(*graph.Value) *graph.Value {
			next++
			return c.In[next]
		}))
	}
	return (&graph.Call{Op: late, In: in}).Apply()[0]
}

func mapTensors(entries []any, f func(*graph.Value) *graph.Value) []any {
	mapped := slices.Clone(entries)
	for i, entry := range entries {
		switch x := entry.(type) {
		case *graph.Value:
			mapped[i] = f(x)
		case span:
			mapped[i] = span(mapTensors(x[:], f))
		}
	}
	return mapped
}

func basicIndex(entry any) (shape.Index, error) {
	switch x := entry.(type) {
	case nil:
		return shape.Index{Kind: shape.NewAxis}, nil
	case ellipsis:
		return shape.Index{Kind: shape.Ellipsis}, nil
	case span:
		bounds := [3]int{shape.Open, shape.Open, 1}
		for i, bound := range x {
			if bound == nil {
				continue
			}
			var err error
			if bounds[i], err = index(bound); err != nil {
				return shape.Index{}, err
			}
		}
		return shape.Index{Kind: shape.Span, Start: bounds[0], Stop: bounds[1], Step: bounds[2]}, nil
	default:
		i, err := index(entry)
		return shape.Index{Kind: shape.Point, Start: i}, err
	}
}

// index returns an integer, clamped to the range of int.
func index(value any) (int, error) {
	switch x := value.(type) {
	case *big.Int:
		if x.CmpAbs(big.NewInt(math.MaxInt)) > 0 {
			return x.Sign() * math.MaxInt, nil
		}
		return int(x.Int64()), nil
	case *graph.Value:
		ints, err := x.Ints()
		if err != nil {
			return 0, err
		}
		if x.Rank() == 0 {
			return ints[0], nil
		}
	}
	return 0, fault.New(fault.Index, "an index must be an integer, not %s", describe(value))
}
