package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// maxUnrolled is the most steps that are unrolled for a device that has no loops.
const maxUnrolled = 512

// Sweep is the operands of a [Scan].
type Sweep struct {
	// The body takes the carried values, a slice along the first axis of each of the
	// sliced ones, of which there is at least one, and the fixed ones.
	Carry, Sliced, Fixed []*graph.Value
	Reverse              bool // It starts from the last slices. Results keep the order of the slices.
	meaning              any
}

// Scan runs a body over slices. The body gives the next carried values, which keep
// their types, and any others. Scan returns the last carried values, and those
// others stacked along a new first axis.
func Scan(env *graph.Env, s Sweep, body graph.Body) ([]*graph.Value, error) {
	operands := slices.Concat(s.Carry, s.Sliced, s.Fixed)
	staging, err := graph.StagingOf(operands)
	if err = cmp.Or(graph.FirstError(operands), err); err != nil {
		return nil, err
	}
	steps, err := s.steps()
	if err != nil {
		return nil, graph.Blame("scan", err)
	}
	if steps == 0 && !staging.Recorded {
		return s.none(operands, body)
	}
	carry, stacks, given := s.Carry, [][]*value(nil), len(operands)
	for i := 0; i < steps || staging.Recorded; i++ {
		switch {
		case staging.Recorded || staging.Planned && staging.Loops == graph.KeepLoops && steps > 1:
			return s.node(operands, staging, steps, body)
		case staging.Planned && staging.Loops == graph.UnrollShort && steps > maxUnrolled:
			return nil, graph.ErrNeedsData
		}
		out, err := s.step(env, carry, i, steps, body)
		if err != nil {
			return nil, err
		}
		if !staging.Planned {
			// A body that has captured a tracer only shows that in its results, and may skip it at first.
			operands = append(operands[:given], out...)
			if staging, err = graph.StagingOf(operands); err != nil {
				return nil, err
			}
		}
		if i == 0 {
			stacks = make([][]*value, len(out)-len(carry))
			if !staging.Recorded && !staging.Planned {
				if err := admitStacks(out[len(carry):], steps); err != nil {
					return nil, graph.Blame("scan", err)
				}
			}
		} else if len(out) != len(carry)+len(stacks) {
			return nil, graph.Blame("scan", fault.New(fault.Shape, "the steps give different numbers of results"))
		}
		for j := range stacks {
			stacks[j] = append(stacks[j], out[len(carry)+j])
		}
		carry = slices.Clip(out[:len(carry)])
	}
	for _, stack := range stacks {
		if s.Reverse {
			slices.Reverse(stack)
		}
		if staging.Planned && steps == 1 {
			carry = append(carry, ExpandDims.Of(stack[0], 0)) // A view saves the copy.
		} else {
			carry = append(carry, Stack.Of(stack))
		}
	}
	return carry, graph.FirstError(carry)
}

// admitStacks returns an error unless memory can hold such results for each step.
func admitStacks(results []*value, steps int) error {
	const header = 256 // What a value takes beside its elements.
	bytes := 0
	for _, y := range results {
		bytes += header + y.Bytes()
	}
	return graph.Admit(dtype.Uint8, []int{steps, bytes})
}

// steps returns the number of slices, which is negative if it is not known yet.
func (s Sweep) steps() (int, error) {
	if len(s.Sliced) == 0 {
		return 0, fault.New(fault.Argument, "there is no tensor to run along; for a number of steps, pass a range")
	}
	steps := shape.Unknown
	for _, x := range s.Sliced {
		if x.Type().Unranked {
			continue
		}
		if x.Rank() == 0 {
			return 0, fault.New(fault.Shape, "a scalar has no axis to run along")
		}
		n, ok := shape.Unify(steps, x.Shape()[0])
		if !ok {
			return 0, fault.New(fault.Shape, "the tensors to run along have lengths %d and %d", steps, x.Shape()[0])
		}
		steps = n
	}
	return steps, nil
}

// step applies the body to the slices of step i.
func (s Sweep) step(env *graph.Env, carry []*value, i, steps int, body graph.Body) ([]*value, error) {
	if err := env.Err(); err != nil {
		return nil, err
	}
	if s.Reverse {
		i = steps - 1 - i
	}
	in := slices.Clone(carry)
	for _, x := range s.Sliced {
		slice := Slice.Of(x, []shape.Index{{Kind: shape.Point, Start: i}})
		if a, _ := slice.Data(); a.Remote != nil && env != nil && env.Compiled != nil {
			// On a remote device, a plan is for one offset. Copies let all the steps share one.
			slice = Cast.Of(slice, slice.DType())
		}
		in = append(in, slice)
	}
	out := body(append(in, s.Fixed...))
	return out, checkCarried("scan", s.Carry, out)
}

// slicedTypes returns the types of slices along the first axis of the values.
func slicedTypes(values []*value) []graph.Type {
	types := graph.TypesOf(values)
	for i, t := range types {
		if !t.Unranked {
			types[i].Shape = t.Shape[1:]
		}
	}
	return types
}

// stackTypes gives each of the types a new first axis of size n.
func stackTypes(types []graph.Type, n int) error {
	for i, t := range types {
		if !t.Unranked {
			types[i].Shape = append([]int{n}, t.Shape...)
		}
		if err := shape.CheckLimits(types[i].Shape); err != nil {
			return err
		}
	}
	return nil
}

// enclose traces the body, and returns it with the operands of its node.
func (s Sweep) enclose(like []*value, body graph.Body) (*graph.Graph, []*value, error) {
	types := append(graph.TypesOf(s.Carry), slicedTypes(s.Sliced)...)
	bodies, rest, err := enclose(like, types, s.Fixed, body)
	if err != nil {
		return nil, nil, err
	}
	return bodies[0], slices.Concat(s.Carry, s.Sliced, rest), checkCarried("scan", s.Carry, bodies[0].OutputValues())
}

// none is a scan of no steps, for which only a trace of the body tells the types.
func (s Sweep) none(like []*value, body graph.Body) ([]*value, error) {
	g, _, err := s.enclose(like, body)
	if err != nil {
		return nil, err
	}
	out := slices.Clone(s.Carry)
	for _, y := range g.OutputValues()[len(s.Carry):] {
		if !y.Type().Known() {
			err := fault.New(fault.Shape, "there is no step, and the type of a result depends on data")
			return nil, graph.Blame("scan", err)
		}
		out = append(out, Zeros.Of(append([]int{0}, y.Shape()...), y.DType()))
	}
	return out, graph.FirstError(out)
}

// node adds the scan to a recording or a plan. In a plan it also stacks the values
// that were carried into each step, for the gradient; the compiler drops what is unused.
func (s Sweep) node(like []*value, staging graph.Staging, steps int, body graph.Body) ([]*value, error) {
	carried, history := len(s.Carry), 0
	if staging.Planned {
		history = carried
	}
	g, operands, err := s.enclose(like, func(in []*value) []*value {
		before := slices.Clone(in[:history])
		out := body(in)
		if err := checkCarried("scan", s.Carry, out); err != nil {
			return failed(err)
		}
		return slices.Concat(out, before)
	})
	if err != nil {
		return nil, err
	}
	types := graph.TypesOf(slices.Concat(s.Carry, g.OutputValues()[carried:]))
	if err := stackTypes(types[carried:], steps); err != nil {
		return nil, graph.Blame("scan", err)
	}
	control := &graph.Control{
		Kind: graph.Scan, Bodies: []*graph.Graph{g},
		Carried: carried, Sliced: len(s.Sliced), Reverse: s.Reverse, Meaning: s.fullMeaning(),
	}
	out, err := stage("scan", control, like, operands, types, scanPullback, func(c *call) ([]*value, error) {
		fixed := control.Carried + control.Sliced
		again := Sweep{c.In[:carried], c.In[carried:fixed], c.In[fixed:], control.Reverse, control}
		return Scan(c.Env, again, running(c, control.Bodies[0]))
	})
	if err != nil {
		return nil, err
	}
	return slices.Clip(out[:len(out)-history]), nil
}

// fullMeaning returns the [graph.Control.Meaning] of the node. The fixed values that
// are built into its body are no operands, so they count as part of that.
func (s Sweep) fullMeaning() any {
	type with struct {
		meaning  any
		position int
		constant *value
	}
	meaning := s.meaning
	for i, v := range s.Fixed {
		if meaning != nil && direct(v) {
			meaning = with{meaning, i, v}
		}
	}
	return meaning
}
