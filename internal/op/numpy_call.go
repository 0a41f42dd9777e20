package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
)

// NumPyCall is an op with what NumPy does around it.
type NumPyCall struct {
	Op *graph.Op
	// DType is the type to compute in, for an op that has no such parameter.
	DType dtype.Type
	// Flatten makes a vector of each operand.
	Flatten bool
	// Widen computes in 64 bits where integers alone would give narrower floats.
	Widen bool
}

// Under is [graph.Op.Under] for the call.
func (n NumPyCall) Under(env *graph.Env, args ...any) []*value {
	if n == (NumPyCall{Op: n.Op}) {
		return n.Op.Under(env, args...)
	}
	if results, settled := n.apply(env, args); settled {
		return results
	}
	// As a composite, the call is made again when a graph is replayed with known types.
	deferred := graph.Op{Name: n.Op.Name, Params: n.Op.Params, Results: n.Op.Results}
	deferred.ComposeAll = func(c *call) []*value {
		results, _ := n.apply(c.Env, argumentsOf(c))
		return results
	}
	return deferred.Under(env, args...)
}

// apply also reports whether the types that decide what to do were known.
func (n NumPyCall) apply(env *graph.Env, args []any) (results []*value, settled bool) {
	var open, narrow, inexact bool
	args = n.mapOperands(args, func(v *value) *value {
		open = open || isUntyped(v)
		narrow, inexact = narrow || isNarrowInteger(v), inexact || !v.Bare() && v.DType().IsInexact()
		if n.Flatten {
			v = Reshape.Of(v, -1)
		}
		if n.DType.Valid() && !isUntyped(v) {
			v = castWithinKind(v, n.DType)
		}
		return v
	})
	widen := n.Widen && narrow && !inexact && !n.DType.Valid() && !slices.ContainsFunc(args, isType)
	results = n.Op.Under(env, args...)
	switch t := results[0].DType(); {
	case graph.FirstError(results) != nil:
		return []*value{graph.Failed(n.Op.Name, graph.FirstError(results))}, true
	case open || (widen || n.DType.Valid()) && slices.ContainsFunc(results, isUntyped):
		return results, false
	case n.DType.Valid() && t != n.DType && t != n.DType.Real() && t != dtype.Bool:
		err := fault.New(fault.DType, "the result would be %s, so dtype cannot be %s", t, n.DType)
		return []*value{graph.Failed(n.Op.Name, err)}, true
	case widen && slices.ContainsFunc(results, func(v *value) bool { return v.DType().Real() == dtype.Float32 }):
		// Only its result tells that an op makes floats of integers.
		results = n.Op.Under(env, n.mapOperands(args, func(v *value) *value {
			if isNarrowInteger(v) {
				return As(v, dtype.Int64)
			}
			return v
		})...)
	}
	return results, true
}

func isUntyped(v *value) bool { return v.DType() == dtype.Invalid }

// isNarrowInteger reports whether v holds bools or integers whose float partner is float32.
func isNarrowInteger(v *value) bool {
	return !v.Bare() && !v.DType().IsInexact() && v.DType().Partner() == dtype.Float32
}

func isType(arg any) bool {
	_, ok := arg.(dtype.Type)
	return ok
}

// argumentsOf returns the arguments from which [graph.Op.Bind] makes a call.
func argumentsOf(c *call) []any {
	args := make([]any, len(c.Op.Params))
	for i, p := range c.Op.Params {
		switch {
		case p.Kind == graph.TensorsParam:
			args[i] = c.Tensors(p.Name)
		case p.Kind != graph.TensorParam:
			args[i] = c.Attrs[i]
		case c.Tensor(p.Name) != nil:
			args[i] = c.Tensor(p.Name)
		}
	}
	return args
}

// mapOperands returns a copy of the arguments in which f has replaced each operand.
func (n NumPyCall) mapOperands(args []any, f func(*value) *value) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch x := arg.(type) {
		case *value:
			if n.Op.Params[i].IsTensor() {
				args[i] = f(x)
			}
		case []*value:
			list := make([]*value, len(x))
			for j, v := range x {
				list[j] = f(v)
			}
			args[i] = list
		}
	}
	return args
}

// castWithinKind casts as NumPy does unasked, which never drops a fraction or an imaginary part.
func castWithinKind(x *value, t dtype.Type) *value {
	from := x.DType()
	if from.IsComplex() && !t.IsComplex() || from.IsInexact() && !t.IsInexact() ||
		from.IsInteger() && t == dtype.Bool || from.IsSigned() && t.IsUnsigned() && !x.Bare() {
		return graph.Failf(fault.DType, "%s does not become %s without astype", from, t)
	}
	return As(x, t)
}
