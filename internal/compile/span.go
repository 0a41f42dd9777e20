package compile

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// span is a draft that serves a range of lengths. The steps that do not depend on the
// length are prepared once. A run binds the others: it evaluates their curves, and has
// the device prepare each distinct one, which costs a small part of a replay.
type span struct {
	draft   *draft // At distance 0.
	tasks   []lateTask
	taskOf  map[*step]int // Of each late step.
	buffers map[*buffer][]curve
	outputs [][]curve
	guards  []guard

	// Up to shortEnd, nothing late is large enough for a chain. That is the first stage,
	// and each of the others goes twice as far as the one before. They are made when first needed.
	shortEnd int
	stages   [bits.UintSize + 1]struct {
		sync.Mutex
		*stage
	}

	lo, hi int
	bound  []atomic.Uint32 // A bit for each distance that has been bound.
}

type lateTask struct {
	step   *step // The first that has it.
	curves []curve
}

// newSpan returns a segment that holds the span for a fit.
func (p *Program) newSpan(ctx context.Context, f *fit, l *line) (*segment, error) {
	d := f.replayed.draft
	s := &span{
		draft: d, taskOf: map[*step]int{}, buffers: map[*buffer][]curve{}, guards: f.guards(),
		lo: l.lo, hi: l.hi, bound: make([]atomic.Uint32, (l.hi-l.lo)/32+1),
	}
	distinct := map[string]int{}
	for i, step := range d.steps {
		curves := f.of(f.tasks[i])
		step.late = vary(curves)
		if !step.late {
			continue
		}
		key := f.keyOf(f.tasks[i])
		if _, ok := distinct[key]; !ok {
			distinct[key], s.tasks = len(s.tasks), append(s.tasks, lateTask{step, slices.Clone(curves)})
		}
		s.taskOf[step] = distinct[key]
	}
	for buf, part := range f.buffers {
		if vary(f.of(part)) {
			s.buffers[buf] = slices.Clone(f.of(part))
		}
	}
	for _, part := range f.outputs {
		s.outputs = append(s.outputs, slices.Clone(f.of(part)))
	}
	d.steps = formChains(d.steps, func(s *step) bool { return !s.late })
	a := p.assembler(ctx, f.folder)
	for _, step := range d.steps {
		// Preparing a late step too packs its weights, and assembles the bodies of a loop.
		runner, err := a.prepare(step)
		if err != nil {
			return nil, err
		}
		if !step.late {
			step.runner = runner
		}
		a.plan.overhead += 2 * step.overhead() // The draft stays too.
	}
	for buf := range f.buffers {
		if buf.constant != nil {
			a.plan.incidental += buf.constant.IncidentalBytes()
		}
	}
	whole := f.replayed.segment
	whole.plan, whole.span = a.plan, s
	s.shortEnd = s.lastShort()
	_, err := s.stageFor(ctx, p, 0)
	return whole, err
}

// admits reports whether the guards hold at a distance.
func (s *span) admits(d int) bool {
	return !slices.ContainsFunc(s.guards, func(g guard) bool { return !g.holds(d) })
}

// seen notes a distance, and reports whether it has come up before.
func (s *span) seen(d int) bool {
	bit := uint32(1) << ((d - s.lo) % 32)
	return s.bound[(d-s.lo)/32].Or(bit)&bit != 0
}

// bind returns the plan for a distance.
func (s *span) bind(ctx context.Context, p *Program, d int) (*plan, error) {
	st, err := s.stageFor(ctx, p, d)
	if err != nil {
		return nil, err
	}
	if st.plan == nil {
		at, _ := s.at(d)
		at.chainLateSteps()
		return p.assemble(ctx, at, p.constants.Folder())
	}
	bound := *st.plan
	bound.overhead = planOverhead + len(s.tasks)*stepOverhead
	bound.runners, bound.outputs = slices.Clone(bound.runners), slices.Clone(bound.outputs)
	a := assembler{Program: p, ctx: ctx, preparer: p.device, plan: &bound}
	var room [32]device.Runner
	runners := room[:0]
	for _, t := range s.tasks {
		step := *t.step
		step.task = t.at(d)
		if step.packed && a.folder == nil {
			a.folder = p.constants.Folder()
		}
		runner, err := a.prepareAnew(&step)
		if err != nil {
			return nil, (&prepared{origins: distinct(step.origins)}).blame(err)
		}
		runners = append(runners, runner)
	}
	for _, late := range st.steps {
		bound.runners[late.step] = runners[late.task]
	}
	for _, late := range st.literals {
		bound.literals = append(bound.literals, literal{late.entry, address(late.at(d))})
	}
	for i, out := range s.draft.outputs {
		bound.outputs[i].Layout, _ = layoutAt(out.layout, s.outputs[i], d, nil)
		if size := s.buffers[out.buffer]; size != nil {
			bound.outputs[i].size = size[0].at(d)
		}
	}
	return &bound, nil
}

// at returns the draft for a distance, and what has become of the late buffers in it.
func (s *span) at(d int) (*draft, map[*buffer]*buffer) {
	buffers := make(map[*buffer]*buffer, len(s.buffers))
	for buf, curves := range s.buffers {
		resized := *buf
		if buf.role == fixed {
			resized.literal = numbers{buf.literal, curves}.at(d)
		} else {
			resized.size = curves[0].at(d)
		}
		buffers[buf] = &resized
	}
	replaced := func(list []*buffer) []*buffer {
		list = slices.Clone(list)
		for i, buf := range list {
			list[i] = cmp.Or(buffers[buf], buf)
		}
		return list
	}
	tasks := make([]*device.Task, len(s.tasks))
	for i, t := range s.tasks {
		tasks[i] = t.at(d)
	}
	at := &draft{
		inputs:  replaced(s.draft.inputs),
		outputs: slices.Clone(s.draft.outputs),
		steps:   slices.Clone(s.draft.steps),
	}
	for i, step := range at.steps {
		if step.late || slices.ContainsFunc(step.buffers, func(buf *buffer) bool { return buffers[buf] != nil }) {
			own := *step
			own.buffers = replaced(step.buffers)
			if step.late {
				own.task = tasks[s.taskOf[step]]
			}
			at.steps[i] = &own
		}
	}
	for i := range at.outputs {
		out := &at.outputs[i]
		out.buffer = cmp.Or(buffers[out.buffer], out.buffer)
		out.layout, _ = layoutAt(out.layout, s.outputs[i], d, nil)
	}
	return at, buffers
}

// at returns the task for a distance. Its curves are in the order of [eachInTask].
func (t lateTask) at(d int) *device.Task {
	task := *t.step.task
	task.Operands = slices.Clone(task.Operands)
	curves, block := t.curves, make([]int, len(t.curves))
	for i := range task.Operands {
		l := &task.Operands[i].Layout
		*l, block = layoutAt(*l, curves, d, block)
		curves = curves[2*len(l.Shape)+1:]
	}
	task.Indexed = device.Axis{Size: curves[0].at(d), Stride: curves[1].at(d)}
	return &task
}

// layoutAt returns a layout for a distance, whose curves are in the order of [eachInLayout].
// It takes its memory from the start of block unless that is nil, and returns the rest.
func layoutAt(first shape.Layout, curves []curve, d int, block []int) (shape.Layout, []int) {
	rank := len(first.Shape)
	if block == nil {
		block = make([]int, 2*rank)
	}
	l := shape.Layout{Shape: block[:rank:rank], Strides: block[rank : 2*rank : 2*rank], Offset: curves[2*rank].at(d)}
	for i := range rank {
		l.Shape[i], l.Strides[i] = curves[2*i].at(d), curves[2*i+1].at(d)
	}
	return l, block[2*rank:]
}
