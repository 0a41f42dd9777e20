package graph

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/shape"
)

// Control is a loop or a branch, which holds graphs.
type Control struct {
	Kind   ControlKind
	Bodies []*Graph
	// Carried is the number of values that a loop passes from step to step, and
	// Sliced that of the operands whose first axis a scan runs along.
	Carried, Sliced int
	Reverse         bool
	// Meaning, unless it is nil, is equal for nodes that give equal results from
	// equal operands.
	Meaning any
}

// ControlKind tells the kinds of [Control] apart.
type ControlKind uint8

// The kinds of control. After the operands that are named here come those that
// the bodies take unchanged.
const (
	// Scan takes the carried values and the sliced ones. Its body takes the carried
	// values and a slice of each, and gives the next carried values and any others.
	// The results are the last carried values, and those others stacked.
	Scan ControlKind = iota
	// While takes a bool and the carried values. As long as the bool holds, its body
	// takes the carried values and gives the next bool and the next values.
	While
	// Cond takes a bool, and gives what its first body does if that holds, and else
	// what its second does.
	Cond
)

// Covering returns the type of a value that has type t or the other, which do not
// conflict. A size that only one of them knows stays open.
func (t Type) Covering(other Type) Type {
	t.DType = cmp.Or(t.DType, other.DType)
	if t.Unranked || other.Unranked || len(t.Shape) != len(other.Shape) {
		return Type{DType: t.DType, Unranked: true}
	}
	t.Shape = slices.Clone(t.Shape)
	for axis, n := range other.Shape {
		if t.Shape[axis] != n {
			t.Shape[axis] = shape.Unknown
		}
	}
	return t
}

// Staging is what a loop or a branch on some values has to become.
type Staging struct {
	Recorded, Planned bool // If neither holds, it can run at once.
	Loops             Looping
}

// StagingOf returns the staging for the operands of a loop or a branch.
func StagingOf(values []*Value) (Staging, error) {
	t, err := join(values)
	switch {
	case t != nil && t.mode == recording:
		return Staging{Recorded: true}, nil
	case t != nil && t.mode == planning:
		return Staging{Planned: true, Loops: t.plan.Loops}, nil
	default:
		return Staging{}, cmp.Or(FirstError(values), err)
	}
}

// Body computes the results of one step of a loop, or of a branch.
type Body = func(in []*Value) []*Value

// Enclose traces bodies on inputs of the given types, inside the trace of the values
// in like. They may use values that were traced outside. Each graph takes all of
// those, which are returned, after its own inputs. What a body computes from them
// alone stays outside.
func Enclose(like []*Value, types []Type, bodies ...Body) (graphs []*Graph, captured []*Value, err error) {
	outer, err := join(like)
	if err != nil {
		return nil, nil, err
	}
	t := Record()
	if outer != nil && outer.mode > deferring {
		t.mode, t.plan, t.symbols, t.snapshots = outer.mode, outer.plan, outer.symbols, outer.snapshots
		t.misuses = outer.misuses
	}
	t.nested = true
	defer t.Close()
	in := make([]*Value, len(types))
	for i, typ := range types {
		in[i] = t.Placeholder(typ)
	}
	var histories [][]*Node
	seen := map[*Value]bool{}
	for _, body := range bodies {
		out, err := t.results(body(slices.Clone(in)))
		if err != nil {
			return nil, nil, err
		}
		nodes := History(out, func(v *Value) bool { return v.trace != t || v.flags&hasData != 0 })
		used := slices.Clone(out)
		for _, n := range nodes {
			used = append(used, n.In...)
		}
		for _, v := range used {
			if v.trace != nil && !v.Static() && t.encloses(v.trace) && !seen[v] {
				seen[v], captured = true, append(captured, v)
			}
		}
		graphs = append(graphs, &Graph{Outputs: unnamed(out), Symbols: t.symbols, Loose: true})
		histories = append(histories, nodes)
	}
	for i, g := range graphs {
		g.Inputs = unnamed(slices.Concat(in, captured))
		if err := g.number(histories[i]); err != nil {
			return nil, nil, err
		}
	}
	return graphs, captured, nil
}

// results returns what a body gave as tensors that nobody can write to.
func (t *Trace) results(out []*Value) ([]*Value, error) {
	out = slices.Clone(out)
	for i, v := range out {
		out[i] = v.As(v.DType())
		if v.items != nil {
			return nil, errSequence
		}
	}
	if err := cmp.Or(FirstError(out), Escaped(out)); err != nil || t.mode != recording {
		return out, err
	}
	return out, t.capture(out)
}

// Stage adds a call of an op that has a Control to the recording or the plan that the
// values in like belong to. The results have the types in the op's Results.
func (c *Call) Stage(like []*Value) []*Value {
	t, err := join(slices.Concat(like, c.In))
	var out []*Value
	switch {
	case err != nil:
	case t.mode == recording:
		out, err = t.record(c)
	default:
		out = tracers(c.Op.Results)
		t.link(*c, out...)
	}
	if err != nil {
		return []*Value{Failed(c.Op.Name, err)}
	}
	return out
}
