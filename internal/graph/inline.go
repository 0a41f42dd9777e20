package graph

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
)

// Symbols returns the names of the symbolic sizes in a tracer's shape.
func (v *Value) Symbols() []string {
	if v.trace == nil {
		return nil
	}
	return v.trace.symbols
}

// Inline is [Graph.Call] that also checks its inputs. If it joins a recording, it
// infers the type of every node anew, for those inputs.
func (g *Graph) Inline(env *Env, in []*Value) ([]*Value, error) {
	if err := FirstError(in); err != nil {
		return nil, err
	}
	t, err := join(in)
	if err == nil {
		err = g.Check(in)
	}
	switch {
	case err != nil:
		return nil, err
	case t != nil && t.mode == recording:
		return t.Inline(env, g, in)
	default:
		return g.Call(env, in)
	}
}

// Inline records the nodes of g, on inputs that suit it, and returns its outputs.
//
// Whatever has a known type is also planned alongside. That carries out arithmetic
// on shapes, and so finds the types and the mismatches that a compiler would.
func (t *Trace) Inline(env *Env, g *Graph, in []*Value) ([]*Value, error) {
	slots := g.Start(in)
	if err := t.capture(slots[:len(in)]); err != nil {
		return nil, err
	}
	plan := Plan(Target{})
	defer plan.Close()
	standIn := func(v *Value) *Value {
		switch {
		case v.flags&hasData != 0 && v.arr.Size() <= smallConstant:
			return v.Detach()
		case v.Type().Known():
			return plan.Placeholder(v.Type())
		default:
			return nil
		}
	}
	planned := g.Start(nil)
	g.DeferConstants(planned)
	for i := range in {
		planned[i] = standIn(slots[i])
	}
	sizes := g.SizesOfSymbols(in)
	for i := range g.Steps {
		s := &g.Steps[i]
		c := Call{Op: s.Op, Attrs: s.Attrs, Env: env, In: shape.Pick(slots, s.Args)}
		types, results, err := s.infer(c, shape.Pick(planned, s.Args), sizes)
		if err == nil {
			err = env.Err()
		}
		if err != nil {
			return nil, err
		}
		n := t.link(c, tracers(types)...)
		n.Label, n.site = s.Label, s.site
		for j, v := range n.Out {
			slots[s.First+j] = v
			if results != nil {
				planned[s.First+j] = results[j]
			} else {
				planned[s.First+j] = standIn(v)
			}
		}
	}
	out := g.Collect(slots)
	for i, v := range out {
		if v.Static() {
			out[i] = v.Evaluate() // The caller's own ops on it must not be put off.
		}
	}
	return out, FirstError(out)
}

// infer returns the types of a step's results for the call c. If every operand has
// a stand-in and no data is needed, it returns the planned results too.
func (s *Step) infer(c Call, standIns []*Value, sizes map[int]int) (types []Type, results []*Value, err error) {
	if !slices.Contains(standIns, nil) {
		if results, err = s.Results(c.Env, standIns); err == nil {
			return TypesOf(results), results, nil
		} else if !NeedsData(err) {
			return nil, nil, err
		}
	}
	types = TypesOf(s.Out)
	for i, t := range types {
		types[i].Shape = slices.Clone(t.Shape)
		for axis, n := range t.Shape {
			if size, ok := sizes[n]; ok {
				types[i].Shape[axis] = size
			} else if n < 0 {
				types[i].Shape[axis] = shape.Unknown
			}
		}
	}
	// What the op declares is in the symbols of its own graph, and is in types already.
	undeclared := *c.Op
	undeclared.Results, c.Op, c.In = nil, &undeclared, slices.Clone(c.In)
	predicted, err := c.predict()
	if err != nil {
		return nil, nil, s.Blame(Blame(s.Op.Name, err))
	}
	if len(predicted) == len(types) {
		for i, t := range predicted {
			types[i] = t.Or(types[i])
		}
	}
	return types, nil, nil
}

// Or returns t, completed from other where it leaves something open.
func (t Type) Or(other Type) Type {
	if t.DType == dtype.Invalid {
		t.DType = other.DType
	}
	switch {
	case t.Unranked:
		t.Shape, t.Unranked = other.Shape, other.Unranked
	case !other.Unranked && len(t.Shape) == len(other.Shape):
		t.Shape = slices.Clone(t.Shape)
		for axis, n := range other.Shape {
			t.Shape[axis], _ = shape.Unify(t.Shape[axis], n)
		}
	}
	return t
}

// SizesOfSymbols returns what each symbol of g's inputs is in the given ones.
func (g *Graph) SizesOfSymbols(in []*Value) map[int]int {
	sizes := map[int]int{}
	disputed := map[int]bool{}
	for i, port := range g.Inputs {
		if in[i].Rank() != port.Value.Rank() || in[i].Type().Unranked {
			continue
		}
		for axis, symbol := range port.Value.Shape() {
			if _, ok := shape.SymbolIndex(symbol); !ok {
				continue
			}
			size := in[i].Shape()[axis]
			if earlier, seen := sizes[symbol]; seen {
				disputed[symbol] = disputed[symbol] || g.Loose && earlier != size
				size, _ = shape.Unify(earlier, size)
			}
			sizes[symbol] = size
			if disputed[symbol] {
				sizes[symbol] = shape.Unknown
			}
		}
	}
	return sizes
}
