package expr

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// A value is a *graph.Value, or one of Python's: nil for None, a bool, a *big.Int,
// a float64, a complex128, a string, a dtype.Type, or one of these.
type (
	list     []any
	tuple    []any
	span     [3]any // The start, stop and step of a slice.
	ellipsis struct{}
	indexer  struct{} // NumPy's s_, of which a subscript is that subscript itself.
)

// record is a tuple whose items have names. Only an attribute and a step see more than the tuple.
type record struct {
	items  tuple
	fields []string
}

func unnamed(value any) any {
	if r, ok := value.(record); ok {
		return r.items
	}
	return value
}

func makeList(args []any) (any, error) { return list(slices.Clone(args)), nil }

func makeTuple(args []any) (any, error) { return tuple(slices.Clone(args)), nil }

func makeSpan(args []any) (any, error) {
	var s span
	copy(s[:], args)
	return s, nil
}

var constants = map[string]any{
	"inf": math.Inf(1), "nan": math.NaN(), "pi": math.Pi, "e": math.E, "newaxis": nil, "s_": indexer{},
	"int": dtype.Int64, "float": dtype.Float64, "complex": dtype.Complex128,
}

func constant(name string) (any, bool) {
	if t, ok := dtype.Parse(name); ok {
		return t, true
	}
	value, ok := constants[name]
	return value, ok
}

func isConstant(name string) bool {
	_, ok := constant(name)
	return ok
}

// members returns the items of a list or a tuple.
func members(value any) ([]any, bool) {
	if items, ok := value.(list); ok {
		return items, true
	}
	items, ok := value.(tuple)
	return items, ok
}

func isTensor(value any) bool {
	_, ok := value.(*graph.Value)
	return ok
}

// isArray reports whether a value is a tensor, a list or a tuple.
func isArray(value any) bool {
	_, ok := members(value)
	return ok || isTensor(value)
}

func holdsTensor(value any) bool {
	items, _ := members(value)
	return isTensor(value) || slices.ContainsFunc(items, holdsTensor)
}

// describe names a value in a message.
func describe(value any) string {
	switch x := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{false: "False", true: "True"}[x]
	case string:
		return "the string " + quote(x)
	case dtype.Type:
		return "the type " + x.String()
	case list:
		return "a list"
	case tuple:
		return "a tuple"
	case span:
		return "a slice"
	case ellipsis:
		return "an ellipsis"
	case indexer:
		return "s_"
	case *graph.Value:
		return "a tensor"
	case *big.Int:
		return fmt.Sprintf("%.20s", x.String()) // A precision would pad the number itself with zeros.
	default:
		return fmt.Sprint(x)
	}
}

// plain returns a value in the Go types that ops take. Tensors stay as they are.
func plain(value any) (any, error) {
	if items, ok := members(value); ok {
		converted := make([]any, len(items))
		for i, item := range items {
			var err error
			if converted[i], err = plain(item); err != nil {
				return nil, err
			}
		}
		return converted, nil
	}
	switch x := value.(type) {
	case dtype.Type:
		return x.String(), nil // As an operand, such as that of finfo, a type is its name.
	case *big.Int:
		if oversized(x) {
			return nil, fault.New(fault.DType, "an integer of %d bits does not fit any integer type", x.BitLen())
		}
		if x.IsInt64() {
			return x.Int64(), nil
		}
		return x.Uint64(), nil
	case bool, float64, complex128, string, *graph.Value:
		return x, nil
	default:
		return nil, fault.New(fault.Argument, "%s cannot be used as a tensor or a number", describe(x))
	}
}

func oversized(n *big.Int) bool { return !n.IsInt64() && !n.IsUint64() }

// tensor converts a value to an operand. A number is bare, and a list has the type
// that NumPy gives it.
func tensor(value any) *graph.Value {
	items, nested := members(value)
	if nested && holdsTensor(value) {
		return op.Stack.Of(tensors(items))
	}
	converted, err := plain(value)
	if err != nil {
		return graph.Carry(err)
	}
	return graph.Operand(converted)
}

// tensors converts the operands of one op. Beside a float, an integer of any size
// is a float.
func tensors(values []any) []*graph.Value {
	operands, floats := make([]*graph.Value, len(values)), false
	for i, value := range values {
		operands[i] = tensor(value)
		floats = floats || operands[i].DType().IsFloat() || operands[i].IsComplex()
	}
	for i, value := range values {
		if n, ok := value.(*big.Int); ok && floats && oversized(n) {
			operands[i] = graph.Operand(toFloat(n))
		}
	}
	return operands
}
