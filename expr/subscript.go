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
	at, err := indices(tensorEntries(key))
	if err != nil {
		return nil, err
	}
	return op.Subscript(tensor(target), at), nil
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

// assignItem computes what x[key] = value leaves in x, from value, x and key.
func assignItem(args []any) (any, error) {
	value, x, key := args[0], args[1], args[2]
	if !isTensor(x) {
		// A list has no type to which the value would be cast.
		items, isList := x.(list)
		at, err := index(key)
		if !isList || err != nil || at < -len(items) || at >= len(items) {
			return nil, fault.New(fault.Argument,
				"only a tensor, or one of the items of a list, can be assigned to; this is %s", describe(x))
		}
		items = slices.Clone(items)
		items[(at+len(items))%len(items)] = value
		return items, nil
	}
	return assignAt(x, value, key)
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
		if s, ok := entry.(span); ok && graph.NeedsData(err) {
			at[i], err = between(s)
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// between converts a slice of which some bound is traced.
func between(s span) (op.Between, error) {
	var bounds [3]*graph.Value
	for i, bound := range s {
		if bound == nil {
			continue
		}
		switch n, err := index(bound); {
		case graph.NeedsData(err):
			bounds[i] = bound.(*graph.Value)
		case err != nil:
			return op.Between{}, err
		default:
			bounds[i] = graph.Operand(n)
		}
	}
	return op.Between{Start: bounds[0], Stop: bounds[1], Step: bounds[2]}, nil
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
