package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Loops and branches run at once on data, where a tape sees each of their ops. In a
// recording or a plan, each is one node that holds its bodies as graphs.

// While runs a body as long as a bool of one element holds, and returns the last
// carried values. The body takes the carried values and the fixed ones. It gives
// the next bool and the next carried values, which keep their types.
func While(env *graph.Env, going *graph.Value, carry, fixed []*graph.Value, body graph.Body) ([]*graph.Value, error) {
	step := func(in []*value) []*value {
		out := slices.Clone(body(in))
		if err := cmp.Or(graph.FirstError(out), checkCarried("while", carry, out[1:])); err != nil {
			return failed(err)
		}
		out[0] = condition("while", out[0])
		return out
	}
	state := append([]*value{condition("while", going)}, carry...)
	for {
		like := slices.Concat(state, fixed)
		staging, err := graph.StagingOf(like)
		if err = cmp.Or(graph.FirstError(like), err, env.Err()); err != nil {
			return nil, err
		}
		holds, err := truth(state[0])
		switch {
		case err == nil && !holds:
			return state[1:], nil
		case staging.Recorded || staging.Planned:
			return whileNode(staging, state, fixed, step)
		case err != nil:
			return nil, err
		}
		state = step(like[1:])
	}
}

func whileNode(staging graph.Staging, state, fixed []*value, step graph.Body) ([]*value, error) {
	types, like := graph.TypesOf(state[1:]), slices.Concat(state, fixed)
	if staging.Loops != graph.KeepLoops {
		return nil, graph.ErrNeedsData
	}
	bodies, rest, err := enclose(like, types, fixed, step)
	if err != nil {
		return nil, unlessItRuns(staging, err)
	}
	control := &graph.Control{Kind: graph.While, Bodies: bodies, Carried: len(types)}
	// Nothing bounds what a gradient would have to keep, so it waits for a tape.
	pullback := func(*call, []*value, []*value, []bool) []*value { return failed(graph.ErrNeedsData) }
	return stage("while", control, like, slices.Concat(state, rest), types, pullback, func(c *call) ([]*value, error) {
		return While(c.Env, c.In[0], c.In[1:1+len(types)], c.In[1+len(types):], running(c, bodies[0]))
	})
}

// Cond applies then to the operands if a bool of one element holds, and else
// otherwise. They give results of the same types.
func Cond(holds *graph.Value, operands []*graph.Value, then, otherwise graph.Body) ([]*graph.Value, error) {
	holds = condition("cond", holds)
	like := append([]*value{holds}, operands...)
	staging, err := graph.StagingOf(like)
	if err = cmp.Or(graph.FirstError(like), err); err != nil {
		return nil, err
	}
	if first, err := truth(holds); err == nil {
		if !first {
			then = otherwise
		}
		out := then(slices.Clone(operands))
		return out, graph.FirstError(out)
	} else if !graph.NeedsData(err) || staging.Loops != graph.KeepLoops {
		return nil, err
	}
	bodies, rest, err := enclose(like, nil, operands, then, otherwise)
	var types []graph.Type
	if err == nil {
		types, err = commonTypes(bodies[0].OutputValues(), bodies[1].OutputValues())
	}
	if err != nil {
		return nil, unlessItRuns(staging, err)
	}
	control := &graph.Control{Kind: graph.Cond, Bodies: bodies}
	replay := func(c *call) ([]*value, error) {
		return Cond(c.In[0], c.In[1:], running(c, bodies[0]), running(c, bodies[1]))
	}
	return stage("cond", control, like, append([]*value{holds}, rest...), types, condPullback, replay)
}

// unlessItRuns returns the error for a body that cannot be traced. In a plan, the
// body may be one that never runs on such sizes, so the data decides.
func unlessItRuns(staging graph.Staging, err error) error {
	if staging.Planned {
		return graph.ErrNeedsData
	}
	return err
}

// enclose is [graph.Enclose] for bodies that also take fixed operands. It returns
// the operands that the graphs take after those of the given types. Constants and
// sequences reach the bodies as they are, so that they can be read and folded.
func enclose(like []*value, types []graph.Type, fixed []*value,
	bodies ...graph.Body) ([]*graph.Graph, []*value, error) {
	passed := slices.DeleteFunc(slices.Clone(fixed), direct)
	wrapped := make([]graph.Body, len(bodies))
	for i, body := range bodies {
		wrapped[i] = func(in []*value) []*value {
			args, inner := slices.Clone(in[:len(types)]), in[len(types):]
			for _, v := range fixed {
				if !direct(v) {
					v, inner = inner[0], inner[1:]
				}
				args = append(args, v)
			}
			return body(args)
		}
	}
	graphs, captured, err := graph.Enclose(like, slices.Concat(types, graph.TypesOf(passed)), wrapped...)
	return graphs, append(passed, captured...), err
}

// direct reports whether a fixed operand reaches a body as it is, and not as an input.
func direct(v *value) bool {
	_, isSequence := v.Items()
	return isSequence || v.Constant()
}

// stage adds the node of a loop or a branch, and returns its results in a list that the
// caller may change. replay applies the node to other operands.
func stage(name string, control *graph.Control, like, operands []*value, results []graph.Type,
	pullback graph.PullbackRule, replay func(*call) ([]*value, error),
) ([]*value, error) {
	o := &graph.Op{Name: name, Control: control, Declared: true, Pullback: pullback}
	o.Results = append([]graph.Type{}, results...) // Nil would stand for one result.
	o.ComposeAll = func(c *call) []*value { return orFailed(replay(c)) }
	out := (&call{Op: o, In: operands}).Stage(like)
	return slices.Clone(out), graph.FirstError(out)
}

// running returns a graph as a body, for an op that holds it.
func running(c *call, g *graph.Graph) graph.Body {
	return func(in []*value) []*value { return orFailed(c.Run(g, in)) }
}

// condition returns a bool of one element as a scalar.
func condition(name string, v *value) *value {
	switch t := v.Type(); {
	case v.Err() != nil:
		return v
	case t.DType != dtype.Bool && t.DType != dtype.Invalid:
		return graph.Failed(name, fault.New(fault.DType, "the condition must be a bool, not %s", t.DType))
	case t.Unranked || len(t.Shape) > 0:
		if size := shape.Size(t.Shape); size >= 0 && size != 1 {
			return graph.Failed(name, fault.New(fault.Shape, "the condition %s must have one element",
				shape.Format(t.Shape)))
		}
		return Reshape.Of(v, []int{})
	default:
		return v.As(dtype.Bool)
	}
}

func truth(v *value) (bool, error) {
	a, err := v.Array()
	return err == nil && a.Int(a.Offset) != 0, err
}

// checkCarried returns an error unless a step's first results can follow the carried values.
func checkCarried(name string, carry, out []*value) error {
	if err := graph.FirstError(out); err != nil {
		return err
	}
	if len(out) < len(carry) {
		err := fault.New(fault.Argument, "a step gives %d values for %d that are carried", len(out), len(carry))
		return graph.Blame(name, err)
	}
	for i, v := range carry {
		if kind := mismatch(v.Type(), out[i].Type()); kind != nil {
			err := fault.New(kind, "carried value %d starts as %s, and a step makes it %s", i, v.Type(), out[i].Type())
			return graph.Blame(name, err)
		}
	}
	return nil
}

// commonTypes returns what is known of the results of two branches, which must agree.
func commonTypes(a, b []*value) ([]graph.Type, error) {
	if len(a) != len(b) {
		return nil, graph.Blame("cond", fault.New(fault.Argument, "the branches give %d and %d results",
			len(a), len(b)))
	}
	types := graph.TypesOf(a)
	for i, t := range types {
		if kind := mismatch(t, b[i].Type()); kind != nil {
			err := fault.New(kind, "result %d is %s in one branch and %s in the other", i, t, b[i].Type())
			return nil, graph.Blame("cond", err)
		}
		types[i] = t.Covering(b[i].Type())
	}
	return types, nil
}

// mismatch returns the kind of error if two types cannot be the same, and else nil.
func mismatch(a, b graph.Type) error {
	if a.DType != b.DType && a.DType != dtype.Invalid && b.DType != dtype.Invalid {
		return fault.DType
	}
	if _, err := shape.Same(a.Shape, b.Shape); err != nil && !a.Unranked && !b.Unranked {
		return fault.Shape
	}
	return nil
}
