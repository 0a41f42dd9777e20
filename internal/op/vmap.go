package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// A mapped function is traced for one example. Once its sizes are known it is expanded into
// primitives, and each of those is applied to the whole batch by a rule of its own.

// Vmap applies a body to each slice along the first axis of the operands, and stacks its results.
func Vmap(env *graph.Env, operands []*graph.Value, body graph.Body) ([]*graph.Value, error) {
	if err := graph.FirstError(operands); err != nil {
		return nil, err
	}
	size, err := batchSize(operands)
	if err != nil {
		return nil, graph.Blame("vmap", err)
	}
	var misuse graph.Misuse
	bodies, captured, err := graph.Enclose(operands, slicedTypes(operands), func(in []*value) []*value {
		out := body(slices.Clone(in))
		misuse = graph.MisuseOf(in...)
		return out
	})
	if (misuse.Size != nil || misuse.Shape != nil) && !graph.Recorded(operands) {
		// The body has asked for a size that only an example's data can tell.
		return Scan(env, Sweep{Sliced: operands}, body)
	}
	if err = cmp.Or(err, misuse.LostWrite); err != nil {
		return nil, err
	}
	g := bodies[0]
	if err := CheckGuesses(g, misuse); err != nil {
		return nil, err
	}
	mapped := make([]bool, len(operands)+len(captured))
	for i := range operands {
		mapped[i] = true
	}
	node := &graph.Op{Name: "vmap", Concrete: true, Declared: true, Results: graph.TypesOf(g.OutputValues())}
	if err := stackTypes(node.Results, size); err != nil {
		return nil, graph.Blame("vmap", err)
	}
	node.ComposeAll = func(c *call) []*value { return orFailed(batched(c.Env, c.In, mapped, running(c, g))) }
	out := (&call{Op: node, In: slices.Concat(operands, captured), Env: env}).Apply()
	return slices.Clone(out), graph.FirstError(out)
}

func batchSize(operands []*value) (int, error) {
	if len(operands) == 0 {
		return 0, fault.New(fault.Argument, "there is no tensor to map over")
	}
	return Sweep{Sliced: operands}.steps()
}

// batched is [Vmap] for known sizes, where only the operands that are mapped have the axis.
func batched(env *graph.Env, in []*value, mapped []bool, body graph.Body) ([]*value, error) {
	size, err := batchSize(onlyMapped(in, mapped, true))
	staging, invalid := graph.StagingOf(in)
	if err = cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	like := in
	if !staging.Planned {
		plan := graph.Plan(graph.Target{})
		defer plan.Close()
		like = []*value{plan.Placeholder(graph.Type{})}
	}
	// Constants reach the body as they are, so that it can read them, unless a tape is watching.
	args, passed := slices.Clone(in), []int(nil)
	var types []graph.Type
	for i, v := range in {
		taped := v.Traced() && !v.Staged()
		switch {
		case mapped[i]:
			passed, types = append(passed, i), append(types, slicedTypes(in[i:i+1])...)
		case taped && !v.DType().IsInexact():
			args[i] = v.Detach()
		case taped || !direct(v):
			passed, types = append(passed, i), append(types, v.Type())
		}
	}
	bodies, captured, err := graph.Enclose(like, types, func(inner []*value) []*value {
		for i, v := range inner {
			args[passed[i]] = v
		}
		return body(args)
	})
	switch {
	case graph.NeedsData(err) && !staging.Planned:
		return oneByOne(env, in, mapped, body)
	case err != nil:
		return nil, err
	}
	flags := append(shape.Pick(mapped, passed), make([]bool, len(captured))...)
	return batch{env, size}.call(bodies[0], append(shape.Pick(in, passed), captured...), flags)
}

// onlyMapped returns the values that are mapped, or those that are not.
func onlyMapped(values []*value, mapped []bool, wanted bool) []*value {
	return shape.Pick(values, positionsOf(mapped, func(m bool) bool { return m == wanted }))
}

// oneByOne is [batched] by a loop, for what has no rule.
func oneByOne(env *graph.Env, in []*value, mapped []bool, body graph.Body) ([]*value, error) {
	s := Sweep{Sliced: onlyMapped(in, mapped, true), Fixed: onlyMapped(in, mapped, false)}
	return Scan(env, s, func(given []*value) []*value {
		sliced, fixed, args := given, given[len(s.Sliced):], make([]*value, len(in))
		for i := range args {
			if mapped[i] {
				args[i], sliced = sliced[0], sliced[1:]
			} else {
				args[i], fixed = fixed[0], fixed[1:]
			}
		}
		return body(args)
	})
}

// batch applies graphs of primitives to so many examples at once. A value that is mapped
// has the examples along its first axis, and any other is the same for all.
type batch struct {
	env  *graph.Env
	size int
}

// mappedSlots returns which of a graph's values depend on its mapped inputs.
func mappedSlots(g *graph.Graph, mappedInputs []bool) []bool {
	mapped := make([]bool, g.Slots)
	copy(mapped, mappedInputs)
	for _, s := range g.Steps {
		if slices.Contains(shape.Pick(mapped, s.Args), true) {
			copy(mapped[s.First:], slices.Repeat([]bool{true}, len(s.Out)))
		}
	}
	return mapped
}

// call returns the outputs of a graph, which are all mapped.
func (b batch) call(g *graph.Graph, in []*value, mappedInputs []bool) ([]*value, error) {
	mapped := mappedSlots(g, mappedInputs)
	out, err := b.replay(g, in, mapped)
	for i, y := range out {
		out[i] = b.spread(y, mapped[g.Results[i]])
	}
	return out, cmp.Or(err, graph.FirstError(out))
}

// replay returns the outputs of a graph, each of which is mapped only if its slot is.
func (b batch) replay(g *graph.Graph, in []*value, mapped []bool) ([]*value, error) {
	slots, like := g.Start(in), graph.Leading(in)
	if like.Staged() {
		g.DeferConstants(slots)
	} else {
		g.LoadConstants(slots)
	}
	for i := range g.Steps {
		s := &g.Steps[i]
		c := mappedCall{b, s.Node, shape.Pick(slots, s.Args), shape.Pick(mapped, s.Args)}
		var out []*value
		var err error
		switch {
		case s.Op == graph.Counting:
			out = []*value{graph.Iota(like, s.Int("n"))}
		case !slices.Contains(c.mapped, true):
			out, err = s.Results(b.env, c.in)
		default:
			out, err = c.apply()
		}
		if err = cmp.Or(err, graph.FirstError(out), b.env.Err()); err != nil {
			return nil, err
		}
		copy(slots[s.First:], out)
		for _, slot := range s.Frees {
			slots[slot] = nil
		}
	}
	return g.Collect(slots), nil
}

// spread returns a value as one that is mapped.
func (b batch) spread(v *value, mapped bool) *value {
	if mapped {
		return v
	}
	return BroadcastTo.Of(v, append([]int{b.size}, v.Shape()...))
}
