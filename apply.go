package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
)

var eager = compile.Eager(context.Background())

// apply applies an op to arguments in the order of its parameters.
func apply(o *graph.Op, args ...any) *Tensor {
	if err := together(args); err != nil {
		return failed(o.Name, err)
	}
	y := o.Under(eager, unwrap(o, args)...)[0]
	return tensor(y.As(y.DType())) // A tensor has its type, even if it is made from bare numbers.
}

// applyAll is apply for an op with n results.
func applyAll(o *graph.Op, n int, args ...any) []*Tensor {
	if err := together(args); err != nil {
		return slices.Repeat([]*Tensor{failed(o.Name, err)}, n)
	}
	return tensors(graph.Results(o.Under(eager, unwrap(o, args)...), n))
}

// together is [graph.Together] for the tensors among the arguments of an op.
func together(args []any) error {
	var room [8]*graph.Value
	given := room[:0]
	for _, arg := range args {
		switch x := arg.(type) {
		case *Tensor:
			given = append(given, x.raw())
		case []*Tensor:
			for _, t := range x {
				given = append(given, t.raw())
			}
		case []any:
			for _, item := range x {
				t, _ := item.(*Tensor)
				given = append(given, t.raw())
			}
		}
	}
	return graph.Together(given...)
}

// unwrap replaces the public types among the arguments of an op with the engine's.
func unwrap(o *graph.Op, args []any) []any {
	for i, arg := range args {
		switch x := arg.(type) {
		case *Tensor:
			args[i] = x.raw()
		case []*Tensor:
			args[i] = values(x)
		case DType:
			args[i] = dtype.Type(x)
		case []any:
			if o.Params[i].Kind == graph.TensorsParam {
				list := make([]*graph.Value, len(x))
				for j, item := range x {
					list[j] = operand(item)
				}
				args[i] = list
			}
		}
	}
	return args
}

// spread replaces each []*Tensor among the operands with its members.
func spread(operands []any) []any {
	all := make([]any, 0, len(operands))
	for _, x := range operands {
		list, ok := x.([]*Tensor)
		if !ok {
			all = append(all, x)
		}
		for _, t := range list {
			all = append(all, t)
		}
	}
	return all
}

// operand returns a *Tensor, or anything that From takes, as an operand of an op.
func operand(x any) *graph.Value {
	if t, ok := x.(*Tensor); ok {
		return t.value()
	}
	return graph.Operand(x)
}

func values(list []*Tensor) []*graph.Value {
	converted := make([]*graph.Value, len(list))
	for i, t := range list {
		converted[i] = t.value()
	}
	return converted
}

func tensors(list []*graph.Value) []*Tensor {
	converted := make([]*Tensor, len(list))
	for i, v := range list {
		converted[i] = tensor(v)
	}
	return converted
}

// failed returns the tensor that carries an op's failure.
func failed(op string, err error) *Tensor { return tensor(graph.Failed(op, err)) }
