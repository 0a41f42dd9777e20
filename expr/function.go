package expr

import (
	"context"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// function is one call of an op.
type function struct {
	op       *graph.Op
	method   bool
	keywords []int // The parameters of the last arguments.
}

// spellings groups the names that NumPy, PyTorch and the Array API give one parameter.
var spellings = [][]string{
	{"axis", "axes", "dim", "dims"}, {"keepdims", "keepdim"}, {"correction", "ddof"},
	{"min", "a_min"}, {"max", "a_max"}, {"shape", "newshape"},
}

func (f *function) addKeyword(key string) error {
	names := make([]string, len(f.op.Params))
	for i, p := range f.op.Params {
		names[i] = p.Name
	}
	i := slices.Index(names, key)
	for _, group := range spellings {
		if i < 0 && slices.Contains(group, key) {
			i = slices.IndexFunc(names, func(name string) bool { return slices.Contains(group, name) })
		}
	}
	if i < 0 {
		return unknownKeyword(f.op.Name, key, names)
	}
	f.keywords = append(f.keywords, i)
	return nil
}

func (f function) apply(args []any) (any, error) {
	bound, err := f.bind(args)
	if err == nil && f.op == &op.Copy && bound[1] != nil {
		f.op = &op.With
	}
	if err == nil && f.op == &op.With && bound[2] != nil {
		return assignAt(bound[0], bound[1], bound[2])
	}
	if err == nil {
		err = f.convert(bound)
	}
	if err != nil {
		return nil, graph.Blame(f.op.Name, err)
	}
	values := f.op.Under(eager, bound...)
	if err := graph.FirstError(values); err != nil {
		return nil, err
	}
	if f.op.ComposeAll == nil {
		return values[0], nil
	}
	results := make(tuple, len(values))
	for i, v := range values {
		results[i] = v
	}
	return results, nil
}

// bind returns the value for each parameter, or nil.
func (f function) bind(args []any) ([]any, error) {
	params := f.op.Params
	split := len(args) - len(f.keywords)
	positional := f.gather(args[:split])
	if len(positional) > len(params) {
		return nil, fault.New(fault.Argument, "%d arguments are too many for %s", len(positional), f.op.Usage())
	}
	bound, given := make([]any, len(params)), make([]bool, len(params))
	for n, arg := range slices.Concat(positional, args[split:]) {
		i := n
		if n >= len(positional) {
			i = f.keywords[n-len(positional)]
		}
		switch p := params[i]; {
		case given[i]:
			return nil, fault.New(fault.Argument, "the argument %s is given twice", p.Name)
		case arg == nil && (!p.Optional || p.Default != nil):
			// Taking the default would misread NumPy's axis=None, which flattens.
			return nil, fault.New(fault.Argument, "the argument %s cannot be None", p.Name)
		}
		bound[i], given[i] = arg, true
	}
	return bound, nil
}

// gather makes one list of the arguments that were spread for a list parameter,
// as in add_n(a, b, c) and a.reshape(2, 3).
func (f function) gather(args []any) []any {
	params := f.op.Params
	for i, p := range params[:min(len(params), len(args))] {
		rest, last := args[i:], i == len(params)-1
		_, listed := members(rest[0])
		spread := p.Kind == graph.IntsParam && f.method && last && len(rest) > 1
		if p.Kind == graph.TensorsParam {
			spread = !listed || len(rest) > 1 && (last || isArray(rest[1]) && !params[i+1].IsTensor())
		}
		if spread {
			return append(args[:i:i], list(rest))
		}
	}
	return args
}

// convert turns the values into what [graph.Op.Bind] takes.
func (f function) convert(bound []any) (err error) {
	var single []any
	for i, p := range f.op.Params {
		if p.Kind == graph.TensorParam && bound[i] != nil {
			single = append(single, bound[i])
		}
	}
	operands := tensors(single)
	for i, p := range f.op.Params {
		switch items, listed := members(bound[i]); {
		case bound[i] == nil:
		case p.Kind == graph.TensorParam:
			bound[i], err, operands = operands[0], operands[0].Err(), operands[1:]
		case p.Kind == graph.TensorsParam && listed:
			values := tensors(items)
			bound[i], err = values, graph.FirstError(values)
		default:
			bound[i], err = setting(p.Kind, bound[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setting converts an argument that is not an operand.
func setting(kind graph.ParamKind, value any) (any, error) {
	switch x := value.(type) {
	case dtype.Type:
		return x, nil
	case *big.Int:
		if kind == graph.FloatParam {
			return toFloat(x), nil
		}
		if kind == graph.BoolParam {
			return truth(x), nil
		}
	}
	return plain(value)
}

var eager = compile.Eager(context.Background())
