// Package expr evaluates tensor expressions that are written in Python's syntax,
// such as
//
//	softmax(where(mask, q @ k.mT / 8, -inf), axis=-1)
//
// An expression has Python's operators, subscripts, literals and keyword
// arguments. Its functions are weft's ops under the names of the Python Array API
// and their synonyms, and any of them can be called as a method: a.sum(axis=0).
// With np., np.linalg. or np.fft. before it, a name means what it does in NumPy.
// Steps such as "d = x - x.mean(); d @ d" name values on the way to the result.
// Every other name is an input. An expression can do nothing but compute.
package expr

import (
	"errors"
	"slices"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// Expr is a parsed expression. It is safe for concurrent use.
type Expr struct {
	code   []instruction
	names  []string // In order of first use.
	source string
	// modules holds np or numpy if the code takes it for NumPy, which an input of that name overrules.
	modules []string
	// misfit is why np or numpy cannot be NumPy here, if the code takes it for an input only for that reason.
	misfit error
}

// Parse checks an expression's syntax and the names of its functions. Errors,
// here and on evaluation, begin with the column at fault, and with its line if there are several.
func Parse(source string) (*Expr, error) {
	e, err := parse(source, func(string) bool { return false })
	if err != nil {
		// What makes no sense of NumPy, such as np.T or np + 1, may do so of an input.
		plain, plainErr := parse(source, func(string) bool { return true })
		switch {
		case errors.Is(err, errBareModule):
			return plain, plainErr
		case plainErr == nil:
			plain.misfit = err
			return plain, nil
		}
	}
	return e, err
}

// readFor returns the expression as it reads among the given inputs.
func readFor[V any](e *Expr, inputs map[string]V) *Expr {
	given := func(name string) bool {
		_, ok := inputs[name]
		return ok
	}
	if slices.ContainsFunc(e.modules, given) {
		if plain, err := parse(e.source, given); err == nil {
			return plain
		}
	}
	return e
}

// Inputs returns the names that need a value, in order of first use. It leaves
// out those of constants, such as pi and float32, which an input may replace.
func (e *Expr) Inputs() []string {
	return slices.DeleteFunc(slices.Clone(e.names), isConstant)
}

// Eval computes an expression that has one result, and ignores the inputs that it
// does not name. Like any op it works on traced tensors too, so it can be called
// under [weft.Grad] and [weft.Compile], and its result carries any error.
func (e *Expr) Eval(in weft.Values) *weft.Tensor {
	results, err := e.EvalAll(in)
	if err == nil && len(results) != 1 {
		err = fault.New(fault.Argument, "the expression has %d results: choose one, as in (...)[0]", len(results))
	}
	if err != nil {
		return bridge.Tensor(graph.Carry(err))
	}
	return results[0]
}

// EvalAll is [Expr.Eval] for an expression whose value may be a tuple of tensors,
// such as "a + b, a - b" or "topk(a, 3)".
func (e *Expr) EvalAll(in weft.Values) ([]*weft.Tensor, error) {
	if e.misfit != nil && !slices.ContainsFunc(moduleNames, func(name string) bool { return in[name] != nil }) {
		return nil, e.misfit
	}
	m := machine{in: in}
	values, err := m.run(readFor(e, in).code)
	if err != nil {
		return nil, err
	}
	results := make([]*weft.Tensor, len(values))
	for i, v := range values {
		results[i] = bridge.Tensor(v)
	}
	return results, nil
}

// Graph records the expression for inputs of the given types. An input that types
// lacks may have any type. The output is named "result", and several are named
// "result_0", "result_1" and so on.
func (e *Expr) Graph(types weft.Types) (*weft.Graph, error) {
	inputs := weft.Types{}
	for _, name := range readFor(e, types).names {
		if t, given := types[name]; given || !isConstant(name) {
			inputs[name] = t
		}
	}
	return weft.NewGraph(inputs, func(in weft.Values) weft.Values {
		results, err := e.EvalAll(in)
		if err != nil {
			results = []*weft.Tensor{bridge.Tensor(graph.Carry(err))}
		}
		if len(results) == 1 {
			return weft.Values{"result": results[0]}
		}
		out := weft.Values{}
		for i, t := range results {
			out["result_"+strconv.Itoa(i)] = t
		}
		return out
	})
}
