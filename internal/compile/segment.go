package compile

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// segment is the plan for a run of a graph's steps, with given input shapes.
//
// The inputs of the first segment are the graph's. Those of a later one are the
// values carried over from the one before, and the results of the node between.
type segment struct {
	id   uint64
	plan *plan
	end  int // The step that cannot be planned, or the number of steps.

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

var segmentIDs atomic.Uint64

// template makes a value from a list of values: a constant, one from the list,
// or a sequence of such.
type template struct {
	constant *graph.Value
	index    int
	items    []template
	sequence bool
}

func fillAll(templates []template, values []*graph.Value) []*graph.Value {
	filled := make([]*graph.Value, len(templates))
	for i, t := range templates {
		switch {
		case t.sequence:
			filled[i] = graph.Sequence(fillAll(t.items, values))
		case t.constant != nil:
			filled[i] = t.constant
		default:
			filled[i] = values[t.index]
		}
	}
	return filled
}

func templatesOf(values []*graph.Value, leaf func(*graph.Value) template) []template {
	templates := make([]template, len(values))
	for i, v := range values {
		if items, ok := v.Items(); ok {
			templates[i] = template{sequence: true, items: templatesOf(items, leaf)}
		} else {
			templates[i] = leaf(v)
		}
	}
	return templates
}

func isSequence(v *graph.Value) bool {
	_, ok := v.Items()
	return ok
}

// mapLeaves applies f to a tensor, or to each tensor of a sequence.
func mapLeaves(v *graph.Value, f func(*graph.Value) *graph.Value) *graph.Value {
	items, ok := v.Items()
	if !ok {
		return f(v)
	}
	mapped := make([]*graph.Value, len(items))
	for i, item := range items {
		mapped[i] = mapLeaves(item, f)
	}
	return graph.Sequence(mapped)
}

// leavesOf returns the tensors among the values and inside their sequences.
func leavesOf(values []*graph.Value) []*graph.Value {
	if !slices.ContainsFunc(values, isSequence) {
		return values
	}
	var leaves []*graph.Value
	for _, v := range values {
		mapLeaves(v, func(leaf *graph.Value) *graph.Value {
			leaves = append(leaves, leaf)
			return leaf
		})
	}
	return leaves
}

// AppendSignature appends to key what a plan depends on: the types, shapes and
// layouts of the values.
func AppendSignature(key []byte, values []*graph.Value) []byte {
	for _, v := range values {
		if items, ok := v.Items(); ok {
			key = append(AppendSignature(append(key, '['), items), ']')
			continue
		}
		key = append(key, byte(v.DType()), byte(v.Rank()))
		for _, n := range v.Shape() {
			key = binary.AppendUvarint(key, uint64(n))
		}
		if a, ok := v.Data(); ok && (!a.IsDense() || a.Remote != nil && a.Offset != 0) {
			l := inputLayout(v)
			key = binary.AppendVarint(append(key, 's'), int64(l.Offset))
			for _, stride := range l.Strides {
				key = binary.AppendVarint(key, int64(stride))
			}
		}
	}
	return key
}

// inputLayout returns the layout that a plan assumes for an input. On the host,
// the offset goes into the address instead, so that rows of a batch share a plan.
func inputLayout(v *graph.Value) shape.Layout {
	a, ok := v.Data()
	l := a.Layout
	if !ok || a.IsDense() {
		l = shape.Dense(v.Shape())
	}
	if l.Offset = 0; a.Remote != nil {
		l.Offset = a.Offset
	}
	return l
}

// segment returns the segment that follows previous, or the first, for inputs.
func (p *Program) segment(ctx context.Context, previous *segment, in []*graph.Value) (*segment, error) {
	var buffer [128]byte
	key, first := buffer[:0], 0
	if previous != nil {
		key, first = binary.AppendUvarint(key, previous.id), previous.end+1
	}
	key = AppendSignature(key, in)
	plans, _ := p.plans.GetOrMake(first, func() (*cache.Map[string, *segment], error) {
		return cache.New[string, *segment](min(max(planBudget/(len(p.graph.Steps)+1), minPlans), maxPlans)), nil
	})
	if s, ok := cache.GetBytes(plans, key); ok {
		return s, nil
	}
	return plans.GetOrMake(string(key), func() (*segment, error) { return p.specialize(ctx, previous, first, in) })
}

// specialize replays the graph from step first, as far as it can without data.
func (p *Program) specialize(ctx context.Context, previous *segment, first int, in []*graph.Value) (*segment, error) {
	g := p.graph
	trace := graph.Plan()
	defer trace.Close()
	b := newBuilder(p.shared)
	tracers := make([]*graph.Value, len(in))
	for i, v := range in {
		tracers[i] = mapLeaves(v, func(leaf *graph.Value) *graph.Value {
			return b.addInput(trace.Placeholder(leaf.Type()), inputLayout(leaf))
		})
	}
	slots := p.takeSlots()
	// Only these slots, and those of the results from here on, can hold more than a constant.
	var filled []int
	fresh := 0
	if previous == nil {
		if err := g.Check(in); err != nil {
			return nil, err
		}
		copy(slots, tracers)
	} else {
		filled, fresh = slices.Clone(previous.slots), g.Steps[previous.end].First
		for i, v := range fillAll(previous.live, tracers) {
			slots[previous.slots[i]] = v
		}
		copy(slots[fresh:], tracers[len(previous.carried):])
	}
	s := &segment{id: segmentIDs.Add(1)}
	env := &graph.Env{Context: ctx}
	for s.end = first; s.end < len(g.Steps); s.end++ {
		trace.Expanding(g.Steps[s.end].Node)
		err := cmp.Or(ctx.Err(), g.Steps[s.end].Apply(env, slots))
		if graph.NeedsData(err) {
			break
		}
		if err != nil {
			return nil, err
		}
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
	}
	var err error
	s.plan, err = b.build(ctx, outputs)
	return s, err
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
func (s *segment) suspend(step *graph.Step, slots []*graph.Value, filled []int, inputs []*graph.Value) (outputs []*graph.Value) {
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
		case v.Static():
			return template{constant: v.Evaluate()}
		case !v.Traced():
			return template{constant: v}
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
		if v.Static() || !v.Traced() {
			return template{constant: v}
		}
		s.carried = append(s.carried, position(v))
		return template{index: len(s.carried) - 1}
	})
	return outputs
}
