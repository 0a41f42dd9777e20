package compile

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/weights"
)

// segment is the plan for a run of a graph's steps, with given input shapes.
//
// The inputs of the first segment are the graph's. Those of a later one are the
// values carried over from the one before, and the results of the node between.
type segment struct {
	id   uint64
	plan *plan
	span *span // Set if the segment stands for a range of sizes, and is yet to be bound.
	held int   // The bytes of the constants in its templates.
	end  int   // The step that cannot be planned, or the number of steps.

	// For the last segment, live makes the graph's outputs from the plan's, which
	// are the same unless an output is a sequence.
	live   []template
	nested bool

	// For another, args makes the operands of step end from the segment's inputs
	// followed by the plan's outputs. carried picks those that later steps need,
	// and live makes the values of slots from them.
	args    []template
	carried []int
	slots   []int
}

// bytes estimates the memory that the segment keeps, apart from weights.
func (s *segment) bytes() int { return s.plan.overhead + s.plan.incidental + s.held }

// segment returns the segment that follows previous, or the first, for inputs.
func (p *Program) segment(ctx context.Context, previous *segment, args arguments) (*segment, error) {
	after := p.id
	if previous != nil {
		after = previous.id
	}
	var buffer [256]byte
	key := args.appendKey(binary.AppendUvarint(buffer[:0], after))
	if s, ok := cache.GetBytes(p.plans, key); ok {
		return s, nil
	}
	if s, again, err := p.fromSpan(ctx, previous, after, args); s != nil || err != nil {
		// Sizes that never come back, as in decoding, would only crowd out the others.
		if again && err == nil {
			p.plans.Add(string(key), s)
		}
		return s, err
	}
	return p.plans.GetOrMakeOnce(ctx, string(key), func() (*segment, error) {
		r, err := p.replay(ctx, previous, args, false)
		if err != nil {
			return nil, err
		}
		r.segment.plan, err = p.assemble(ctx, r.draft.chained(p.device), r.folder)
		if err == nil {
			p.makeRoom(previous, r.segment.plan)
		}
		return r.segment, err
	})
}

func firstStepAfter(previous *segment) int {
	if previous == nil {
		return 0
	}
	return previous.end + 1
}

// makeRoom widens the cache to suit a plan of the segment that follows previous.
func (p *Program) makeRoom(previous *segment, made *plan) {
	p.plans.Widen(keptPlans*made.overhead, 2*p.starts.add(p.graph, firstStepAfter(previous)))
}

// replayed is a segment that has a draft and no plan yet.
type replayed struct {
	segment *segment
	draft   *draft
	folder  *weights.Folder
	log     *graph.Log
}

// replay applies the steps of the graph after previous, as far as it can without data.
func (p *Program) replay(ctx context.Context, previous *segment, args arguments, logged bool) (*replayed, error) {
	target := graph.Target{Lazy: true}
	_, host := p.device.(device.Host)
	if !host {
		target.Loops = graph.UnrollShort
	}
	g, trace := p.graph, graph.Plan(target)
	defer trace.Close()
	r := &replayed{segment: &segment{id: serials.Add(1)}, folder: p.constants.Folder()}
	if logged {
		r.log = trace.KeepLog()
	}
	b := newBuilder(ctx, p.device, trace, r.folder)
	b.winograd = host && !p.NoWinograd
	tracers := make([]*graph.Value, len(args.values))
	for i, v := range args.values {
		tracers[i] = mapLeaves(v, func(leaf *graph.Value) *graph.Value {
			return b.addInput(leaf.Type(), inputLayout(leaf, args.gift(i)), args.gift(i))
		})
	}
	slots := p.takeSlots()
	// Only these slots, and those of the results from here on, can hold more than a constant.
	var filled []int
	fresh := 0
	if previous == nil {
		if err := g.Check(args.values); err != nil {
			return nil, err
		}
		copy(slots, tracers)
		for _, d := range args.decisions {
			slots[d.input] = d.constant(tracers[d.input].Shape())
		}
	} else {
		filled, fresh = slices.Clone(previous.slots), g.Steps[previous.end].First
		for i, v := range fillIn(trace, previous.live, tracers) {
			slots[previous.slots[i]] = v
		}
		copy(slots[fresh:], tracers[len(previous.carried):])
	}
	s, first := r.segment, firstStepAfter(previous)
	var err error
	if s.end, err = expand(ctx, trace, g, first, slots); err != nil {
		return nil, err
	}
	var outputs []*graph.Value
	if s.end == len(g.Steps) {
		outputs = s.conclude(g.Collect(slots))
	} else {
		for slot := fresh; slot < g.Steps[s.end].First; slot++ {
			if p.slots[slot] == nil {
				filled = append(filled, slot)
			}
		}
		outputs = s.suspend(&g.Steps[s.end], slots, filled, leavesOf(tracers))
		p.returnSlots(slots, filled, g.Steps[first:s.end])
		for _, buf := range b.inputs {
			buf.gift = gift{} // Later segments may still read it.
		}
	}
	r.draft, err = b.build(outputs)
	return r, err
}

// expand applies the steps from first on, and returns the one that needs data, or their number.
func expand(ctx context.Context, trace *graph.Trace, g *graph.Graph, first int, slots []*graph.Value) (int, error) {
	env := &graph.Env{Context: ctx}
	for i := first; i < len(g.Steps); i++ {
		step := &g.Steps[i]
		trace.Expanding(step.Node)
		err := cmp.Or(ctx.Err(), step.Apply(env, slots))
		if graph.NeedsData(err) {
			return i, nil
		}
		if err != nil {
			return i, err
		}
		// What follows from a large constant is then folded once, and not for each plan.
		for slot := step.First; slot < step.First+len(step.Out); slot++ {
			slots[slot] = graph.Defer(slots[slot])
		}
	}
	return len(g.Steps), nil
}

// takeSlots returns the slots of a replay, with only the constants in place.
func (p *Program) takeSlots() []*graph.Value {
	if spare := p.spareSlots.Swap(nil); spare != nil {
		return *spare
	}
	return slices.Clone(p.slots)
}

// returnSlots undoes the replay of some steps and keeps the slots for the next
// segment, so that each costs in proportion to its own steps and not to the graph.
func (p *Program) returnSlots(slots []*graph.Value, filled []int, replayed []graph.Step) {
	for _, slot := range filled {
		slots[slot] = nil
	}
	for _, step := range replayed {
		for _, slot := range step.Frees {
			slots[slot] = p.slots[slot]
		}
	}
	p.spareSlots.Store(&slots)
}

// conclude returns the outputs of the last plan. Constants and inputs among the
// results are copied too, since the caller owns what it gets.
func (s *segment) conclude(results []*graph.Value) (outputs []*graph.Value) {
	s.nested = slices.ContainsFunc(results, isSequence)
	s.live = templatesOf(results, func(v *graph.Value) template {
		outputs = append(outputs, v)
		return template{index: len(outputs) - 1}
	})
	return outputs
}

// suspend returns the outputs of a plan that stops before a step: whatever that
// step and those after it need from the filled slots.
func (s *segment) suspend(step *graph.Step, slots []*graph.Value, filled []int,
	inputs []*graph.Value) (outputs []*graph.Value) {
	positions := map[*graph.Value]int{}
	for i, v := range inputs {
		positions[v] = i
	}
	position := func(v *graph.Value) int {
		if _, ok := positions[v]; !ok {
			positions[v] = len(inputs) + len(outputs)
			outputs = append(outputs, v)
		}
		return positions[v]
	}
	args := make([]*graph.Value, len(step.Args))
	for i, slot := range step.Args {
		args[i] = slots[slot]
	}
	s.args = templatesOf(args, func(v *graph.Value) template {
		switch {
		case !v.Traced():
			return template{constant: v}
		case v.Static() || isSizes(v):
			return s.keep(v, v.Evaluate())
		default:
			return template{index: position(v)}
		}
	})
	var live []*graph.Value
	for _, slot := range filled {
		if v := slots[slot]; v != nil && !slices.Contains(step.Frees, slot) {
			s.slots, live = append(s.slots, slot), append(live, v)
		}
	}
	s.live = templatesOf(live, func(v *graph.Value) template {
		switch {
		case v.Static() || !v.Traced():
			return template{constant: v}
		case isSizes(v):
			return s.keep(v, v.Evaluate())
		}
		s.carried = append(s.carried, position(v))
		return template{index: len(s.carried) - 1}
	})
	return outputs
}

// isSizes reports whether v follows from sizes and is short enough for an op to read
// as a shape. Such a value stays readable in later segments.
func isSizes(v *graph.Value) bool { return v.FromSizes() && shape.Size(v.Shape()) <= 2*shape.MaxRank }

// keep returns the template for a constant, given its data.
func (s *segment) keep(v, data *graph.Value) template {
	if v.Weight() == nil {
		s.held += data.Bytes()
	}
	return template{constant: data, sized: v.FromSizes() && data.Err() == nil}
}
