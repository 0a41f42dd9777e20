package expr

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// withLists returns do, except that in NumPy source + joins lists and * repeats one, as in [1/3] * 3.
func (p *parser) withLists(o operator, do action) action {
	if !p.numPy {
		return do
	}
	return func(args []any) (any, error) {
		a, b := args[0], args[1]
		left, leftIsList := a.(list)
		right, rightIsList := b.(list)
		switch {
		case o.op == &op.Add && leftIsList && rightIsList:
			return slices.Concat(left, right), nil
		case o.op == &op.Mul && leftIsList && isInteger(b):
			return repeatList(left, b)
		case o.op == &op.Mul && rightIsList && isInteger(a):
			return repeatList(right, a)
		default:
			return do(args)
		}
	}
}

// isInteger reports whether a value can be a count. NumPy's integer scalars can, as Python's do.
func isInteger(value any) bool {
	if x, ok := value.(*graph.Value); ok {
		return isScalar(x) && x.DType().IsInteger()
	}
	_, ok := toInteger(value)
	return ok
}

func repeatList(items list, count any) (any, error) {
	if n, ok := toInteger(count); ok {
		count = n
	}
	n, err := index(count)
	if err != nil {
		return nil, fmt.Errorf("use np.tile to repeat a list by a tensor: %w", err)
	}
	if n > leastItems/max(countItems(items, leastItems), 1) {
		return nil, fault.New(fault.Limit, "a repeated list may hold at most %d items: use np.tile", leastItems)
	}
	return slices.Repeat(items, max(n, 0)), nil
}

// extremes gives the comparison by which a later argument of Python's max or min beats the earlier ones.
var extremes = map[string]string{"max": ">", "min": "<"}

// amongScalars returns Python's max or min where all arguments are scalars, and otherwise reduce.
// A scalar has no axis that the second argument could name.
func amongScalars(beats string, reduce action) action {
	return func(args []any) (any, error) {
		if slices.ContainsFunc(args, func(arg any) bool { return !isScalar(arg) }) {
			return reduce(args)
		}
		best := args[0]
		for _, arg := range args[1:] {
			wins, err := infixes[beats].apply([]any{arg, best})
			if err == nil {
				best, err = choose([]any{arg, wins, best})
			}
			if err != nil {
				return nil, err
			}
		}
		return best, nil
	}
}

func isScalar(value any) bool {
	x, ok := value.(*graph.Value)
	return isNumber(value) || ok && !x.Type().Unranked && x.Rank() == 0
}
