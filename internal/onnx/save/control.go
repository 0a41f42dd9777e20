package save

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// control writes a loop or a branch, whose bodies see its fixed operands by name.
// A stack of a scan that is not wanted is left out, and its result is nil.
func (w *writer) control(c *call, wanted func(result int) bool) ([]*value, error) {
	switch c.Op.Control.Kind {
	case graph.Scan:
		return w.scan(c, wanted)
	case graph.While:
		return w.while(c)
	default:
		return w.cond(c)
	}
}

func (w *writer) scan(c *call, wanted func(result int) bool) ([]*value, error) {
	spec := c.Op.Control
	carried, own := spec.Carried, spec.Carried+spec.Sliced
	types, steps := graph.TypesOf(c.In[:own]), shape.Unknown
	for i := carried; i < own; i++ {
		steps, _ = shape.Unify(steps, types[i].Shape[0])
		types[i].Shape = types[i].Shape[1:]
	}
	all := len(spec.Bodies[0].Outputs)
	kept := slices.DeleteFunc(shape.Iota(all), func(i int) bool { return i >= carried && !wanted(i) })
	body, given, err := w.subgraph(types, func(in []*value) ([]*value, error) {
		out, err := w.run(spec.Bodies[0], slices.Concat(in, c.In[own:]))
		if err != nil {
			return nil, err
		}
		return shape.Pick(out, kept), nil
	})
	if err != nil {
		return nil, err
	}
	copy(given, types[:carried])
	for i := carried; i < len(given); i++ {
		if !given[i].Unranked {
			given[i].Shape = append([]int{steps}, given[i].Shape...)
		}
	}
	attributes := attrs{"body", body, "num_scan_inputs", spec.Sliced}
	if spec.Reverse {
		attributes = append(attributes, "scan_input_directions", slices.Repeat([]int{1}, spec.Sliced))
	}
	if stacks := len(kept) - carried; spec.Reverse && stacks > 0 {
		attributes = append(attributes, "scan_output_directions", slices.Repeat([]int{1}, stacks))
	}
	out := make([]*value, all)
	for i, y := range w.results("Scan", w.names(c.In[:own]), attributes, given) {
		out[kept[i]] = y
	}
	return out, nil
}

// while writes a Loop without a count. Its body also takes the number of the trip
// and the condition, and has no use for them.
func (w *writer) while(c *call) ([]*value, error) {
	own := 1 + c.Op.Control.Carried
	types := graph.TypesOf(c.In[:own])
	inputs := append([]graph.Type{{DType: dtype.Int64}}, types...)
	body, _, err := w.subgraph(inputs, func(in []*value) ([]*value, error) {
		return w.run(c.Op.Control.Bodies[0], slices.Concat(in[2:], c.In[own:]))
	})
	if err != nil {
		return nil, err
	}
	return w.results("Loop", append([]string{""}, w.names(c.In[:own])...), attrs{"body", body}, types[1:]), nil
}

func (w *writer) cond(c *call) ([]*value, error) {
	var attributes attrs
	var types [2][]graph.Type
	for i, name := range []string{"then_branch", "else_branch"} {
		branch, given, err := w.subgraph(nil, func([]*value) ([]*value, error) {
			return w.run(c.Op.Control.Bodies[i], c.In[1:])
		})
		if err != nil {
			return nil, err
		}
		attributes, types[i] = append(attributes, name, branch), given
	}
	for i, t := range types[1] {
		types[0][i] = types[0][i].Covering(t)
	}
	return w.results("If", w.names(c.In[:1]), attributes, types[0]), nil
}

func (w *writer) names(values []*value) []string {
	return each(values, func(v *value) string { return w.term(v).name })
}

// results adds an operator, and returns a value for each of its outputs.
func (w *writer) results(opType string, inputs []string, attributes attrs, types []graph.Type) []*value {
	out := make([]*value, len(types))
	for i, name := range w.emit(opType, inputs, attributes, len(types)) {
		out[i] = w.named(name, types[i])
	}
	return out
}

// subgraph returns what write adds for inputs of the given types, and the types of its outputs.
func (w *writer) subgraph(types []graph.Type, write func([]*value) ([]*value, error)) (*pb.Graph, []graph.Type, error) {
	inner, outer, computed := &pb.Graph{Name: w.fresh("body")}, w.out, maps.Clone(w.expanded)
	w.out = inner
	// What the subgraph computes has no name outside it.
	defer func() { w.out, w.expanded = outer, computed }()
	in := each(types, func(t graph.Type) *value {
		name := w.fresh("input")
		inner.Inputs = append(inner.Inputs, describe(w.source, name, t))
		return w.named(name, t)
	})
	out, err := write(in)
	if err != nil {
		return nil, nil, err
	}
	for _, y := range out {
		// Each output must come from a node of its own.
		name := w.emit("Identity", []string{w.term(y).name}, nil, 1)[0]
		inner.Outputs = append(inner.Outputs, describe(w.source, name, y.Type()))
	}
	return inner, graph.TypesOf(out), nil
}
