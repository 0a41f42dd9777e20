package expr

import (
	"context"
	"math/big"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// function is one call of an op.
type function struct {
	op.Signature
	method bool
	// numPy says that the signature is NumPy's, and qualified that the source says so, as in np.sum.
	numPy, qualified bool
	keywords         []op.Formal // Those of the last arguments.
}

// functionsNamed returns the meanings of a name, in the order in which they are tried. A plain
// name takes NumPy's parameters in a call that its own do not fit, as in x.round(2).
func functionsNamed(name string, method bool, arguments int) (candidates []function) {
	qualified := strings.HasPrefix(name, "np.")
	if !qualified {
		if o, ok := op.Lookup(name); ok {
			candidates = append(candidates, function{Signature: op.OwnSignature(o), method: method})
		}
		name = "np." + name
	}
	if name == "np.where" && arguments == 1 {
		name = "np.nonzero"
	}
	s, ok := op.NumPySignature(name)
	if !ok {
		return candidates
	}
	return append(candidates, function{Signature: s, method: method, numPy: true, qualified: qualified})
}

func isFunction(name string) bool {
	_, ok := conversionNamed(name)
	return ok || functionsNamed(name, false, 0) != nil
}

// spellings groups the names that NumPy, PyTorch and the Array API give one parameter.
var spellings = [][]string{
	{"axis", "axes", "dim", "dims"}, {"keepdims", "keepdim"}, {"correction", "ddof"},
	{"min", "a_min"}, {"max", "a_max"}, {"shape", "newshape"}, {"x", "x1", "a", "A"}, {"x2", "b"},
}

// formal returns the parameter that a keyword names.
func (f function) formal(key string) (op.Formal, bool) {
	formals := slices.Concat(f.Formals, op.OwnSignature(f.Op).Formals)
	i := slices.IndexFunc(formals, func(p op.Formal) bool { return p.Name == key })
	for _, group := range spellings {
		if i < 0 && slices.Contains(group, key) {
			i = slices.IndexFunc(formals, func(p op.Formal) bool { return slices.Contains(group, p.Name) })
		}
	}
	if i >= 0 {
		return formals[i], true
	}
	return op.Formal{Name: key, Param: -1}, f.numPy && isOption(key)
}

// fits reports whether the function has parameters for the arguments of a call.
func (f function) fits(positional int, keywords []token) bool {
	for _, key := range keywords {
		if _, ok := f.formal(key.text); !ok {
			return false
		}
	}
	return positional <= len(f.Formals) || slices.ContainsFunc(f.Formals, f.spreads)
}

// spreads reports whether a parameter takes a list that may be given item by item.
func (f function) spreads(p op.Formal) bool {
	if p.Param < 0 {
		return false
	}
	kind, last := f.Op.Params[p.Param].Kind, p.Param == len(f.Op.Params)-1
	return kind == graph.TensorsParam && !f.Sequence || kind == graph.IntsParam && f.method && last
}

// lacksOperand reports whether a call gives nothing for a first parameter that needs an argument.
func (f function) lacksOperand(positional int) bool {
	return positional == 0 && len(f.Op.Params) > 0 && !f.Op.Params[0].Optional &&
		!slices.ContainsFunc(f.keywords, func(p op.Formal) bool { return p.Param == 0 })
}

func (f function) apply(args []any) (any, error) {
	call := op.NumPyCall{Op: f.Op, Widen: f.qualified}
	bound, err := f.bind(args, &call)
	if err == nil && f.Op == &op.Copy && bound[1] != nil {
		f.Op, call.Op = &op.With, &op.With
	}
	if err == nil && f.Op == &op.With && bound[2] != nil {
		return assignAt(bound[0], bound[1], bound[2])
	}
	if err == nil {
		err = f.convert(bound)
	}
	if err != nil {
		return nil, graph.Blame(f.Op.Name, err)
	}
	values := call.Under(eager, bound...)
	if err := graph.FirstError(values); err != nil {
		return nil, err
	}
	results := make(tuple, len(values))
	for i, v := range values {
		if f.qualified {
			v = v.As(v.DType()) // NumPy's functions give no bare numbers.
		}
		results[i] = v
	}
	switch fields := f.Op.Fields; {
	case len(results) == 1 && (f.Op.ComposeAll == nil || fields != nil):
		return results[0], nil
	case len(results) == len(fields):
		return record{results, fields}, nil
	default:
		return results, nil
	}
}

// bind returns the value for each of the op's parameters, or nil. It notes in call what the other
// arguments ask for.
func (f function) bind(args []any, call *op.NumPyCall) ([]any, error) {
	split := len(args) - len(f.keywords)
	positional := f.gather(args[:split])
	if len(positional) > len(f.Formals) {
		return nil, fault.New(fault.Argument, "%d arguments are too many for %s", len(positional), f.Op.Usage())
	}
	bound, given := make([]any, len(f.Op.Params)), make([]bool, len(f.Op.Params))
	for _, p := range f.Formals {
		if p.Default != nil {
			bound[p.Param] = big.NewInt(int64(p.Default.(int)))
		}
	}
	formals := slices.Concat(f.Formals[:len(positional)], f.keywords)
	for n, arg := range slices.Concat(positional, args[split:]) {
		name, i := formals[n].Name, formals[n].Param
		if i < 0 {
			if err := applyOption(call, name, arg); err != nil {
				return nil, err
			}
			continue
		}
		switch p := f.Op.Params[i]; {
		case given[i]:
			return nil, fault.New(fault.Argument, "the argument %s is given twice", name)
		case arg != nil || p.Optional && p.Default == nil:
		case f.Flattens && p.Name == "axis":
			call.Flatten = true
		case !f.numPy || !p.Optional || p.Kind == graph.IntParam || p.Kind == graph.IntsParam:
			// Taking the default would misread NumPy's axis=None, which flattens.
			return nil, fault.New(fault.Argument, "the argument %s cannot be None", name)
		}
		bound[i], given[i] = arg, true
	}
	return bound, nil
}

// gather makes one list of the arguments that were spread for a list parameter,
// as in add_n(a, b, c) and a.reshape(2, 3).
func (f function) gather(args []any) []any {
	params := f.Op.Params
	for n, p := range f.Formals[:min(len(f.Formals), len(args))] {
		if !f.spreads(p) {
			continue
		}
		i, rest := p.Param, args[n:]
		spread := len(rest) > 1
		if params[i].Kind == graph.TensorsParam {
			_, listed := members(rest[0])
			spread = f.Variadic || !listed ||
				spread && (i == len(params)-1 || isArray(rest[1]) && !params[i+1].IsTensor())
		}
		if spread {
			return append(args[:n:n], list(rest))
		}
	}
	return args
}

// convert turns the values into what [graph.Op.Bind] takes.
func (f function) convert(bound []any) (err error) {
	var single []any
	for i, p := range f.Op.Params {
		if p.Kind == graph.TensorParam && bound[i] != nil {
			single = append(single, bound[i])
		}
	}
	operands := tensors(single)
	for i, p := range f.Op.Params {
		switch items, listed := members(bound[i]); {
		case bound[i] == nil:
		case p.Kind == graph.TensorParam:
			bound[i], err, operands = operands[0], operands[0].Err(), operands[1:]
		case p.Kind == graph.TensorsParam && listed:
			values := tensors(items)
			bound[i], err = values, graph.FirstError(values)
		case p.Kind == graph.TensorsParam && isTensor(bound[i]) && f.Sequence:
			rows := op.Unstack.All(bound[i])
			bound[i], err = rows, graph.FirstError(rows)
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
	case string:
		if t, ok := typeNamed(x); ok && kind == graph.DTypeParam {
			return t, nil
		}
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
