package expr

import (
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

type precedence uint8

// Python's levels, loosest first.
const (
	conditional precedence = iota + 1
	disjunction
	conjunction
	negation
	comparison
	bitwiseOr
	bitwiseXor
	bitwiseAnd
	shift
	additive
	multiplicative
	signed
	power
)

type operator struct {
	level precedence
	op    *graph.Op
}

var prefixes = map[string]operator{
	"not": {negation, &op.Not}, "-": {signed, &op.Neg}, "+": {signed, &op.Positive}, "~": {signed, &op.BitNot},
}

var infixes = map[string]operator{
	"or": {disjunction, &op.Or}, "and": {conjunction, &op.And},
	"==": {comparison, &op.Equal}, "!=": {comparison, &op.NotEqual},
	"<": {comparison, &op.Less}, "<=": {comparison, &op.LessEqual},
	">": {comparison, &op.Greater}, ">=": {comparison, &op.GreaterEqual},
	"|": {bitwiseOr, &op.BitOr}, "^": {bitwiseXor, &op.BitXor}, "&": {bitwiseAnd, &op.BitAnd},
	"<<": {shift, &op.ShiftLeft}, ">>": {shift, &op.ShiftRight},
	"+": {additive, &op.Add}, "-": {additive, &op.Sub},
	"*": {multiplicative, &op.Mul}, "/": {multiplicative, &op.Div}, "@": {multiplicative, &op.MatMul},
	"//": {multiplicative, &op.FloorDiv}, "%": {multiplicative, &op.Remainder},
	"**": {power, &op.Pow},
}

func (o operator) apply(args []any) (any, error) {
	if !slices.ContainsFunc(args, func(arg any) bool { return !isNumber(arg) }) && o.op != &op.MatMul {
		return o.fold(args)
	}
	// Python does not compute with a tuple, so neither may this without a tensor beside it.
	if !slices.ContainsFunc(args, isTensor) && slices.ContainsFunc(args, isTuple) {
		if o.op == &op.Add && isTuple(args[0]) && isTuple(args[1]) {
			return slices.Concat(args[0].(tuple), args[1].(tuple)), nil
		}
		return nil, fault.New(fault.Argument,
			"%s is not defined for a tuple: choose an item, or write a list", o.op.Name)
	}
	operands := tensors(args)
	for i, arg := range args {
		// No integer type reaches such a number, so it compares like an infinity.
		if n, ok := arg.(*big.Int); ok && o.level == comparison && operands[i].Err() != nil {
			operands[i] = graph.Operand(math.Inf(n.Sign()))
		}
	}
	return (&graph.Call{Op: o.op, In: operands}).Apply()[0], nil
}

// augment computes what a += b and its like leave in a.
func (o operator) augment(args []any) (any, error) {
	result, err := o.apply(args)
	if x, ok := args[0].(*graph.Value); ok && err == nil {
		return op.Augment.Of(x, result), nil
	}
	return result, err
}

func isTuple(value any) bool {
	_, ok := value.(tuple)
	return ok
}

// chain is a run of comparisons: a < b < c holds where both a < b and b < c do.
type chain []operator

func (c chain) apply(args []any) (all any, err error) {
	for i, link := range c {
		holds, err := link.apply(args[i : i+2])
		if err == nil && i > 0 {
			holds, err = infixes["and"].apply([]any{all, holds})
		}
		if err != nil {
			return nil, err
		}
		all = holds
	}
	return all, nil
}

// choose computes "a if condition else b", element by element unless the
// condition is a number.
func choose(args []any) (any, error) {
	switch a, condition, b := args[0], args[1], args[2]; {
	case !isNumber(condition):
		branches := tensors([]any{a, b})
		return op.Where.Of(tensor(condition), branches[0], branches[1]), nil
	case truth(condition):
		return a, nil
	default:
		return b, nil
	}
}
