package compile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// sample is a replay for one set of sizes, taken apart into its numbers and all the
// rest. Two samples with the same structure differ only in those numbers.
type sample struct {
	*replayed
	structure []byte
	numbers   []int

	// Where the numbers and the structure of each part are.
	tasks, outputs, computed []part
	buffers                  map[*buffer]part
	logged                   []loggedPart

	ids map[*buffer]int
}

type part struct{ first, end, from, to int }

type loggedPart struct {
	sizes part
	empty bool // One of the step's results has no elements.
}

func describe(r *replayed) *sample {
	s := &sample{replayed: r, buffers: map[*buffer]part{}, ids: map[*buffer]int{}}
	s.draft(r.draft)
	s.segment(r.segment)
	s.mark(r.log.Choices...)
	for _, n := range r.log.Computed {
		s.computed = append(s.computed, s.part(func() {
			s.printf("%p %v", n.Op, n.Attrs)
			for _, v := range slices.Concat(n.In, n.Out) {
				s.value(v)
			}
		}))
	}
	var results []*graph.Value
	for _, step := range r.log.Steps {
		results = append(results, leavesOf(step.Results)...)
		entry := loggedPart{sizes: s.part(func() {
			for _, v := range step.Sizes {
				s.value(v)
			}
		})}
		for _, v := range leavesOf(step.Results) {
			s.mark(v.Rank())
			entry.empty = entry.empty || shape.Size(v.Shape()) == 0
			// Whatever a slice of an empty axis asks for is empty too, so no range takes in both kinds.
			for _, n := range v.Shape() {
				s.mark(min(n, 1))
			}
			s.numbers = append(s.numbers, v.Shape()...)
			if v.Static() && v.Incidental() {
				s.constant(v) // Ops may read it, which the log does not see.
			}
		}
		s.logged = append(s.logged, entry)
	}
	for _, n := range graph.History(results, func(*graph.Value) bool { return false }) {
		if n.Op == &op.Slice || n.Op == &op.With {
			s.extents(n.In[0].Shape(), n.Indices("at"))
		}
	}
	return s
}

// extents adds the shape that a subscript would give with steps of 1. A long step
// hides that the distance between moving bounds grows and then shrinks again.
func (s *sample) extents(dims []int, at []shape.Index) {
	if !slices.ContainsFunc(at, func(i shape.Index) bool { return i.Step > 1 || i.Step < -1 }) {
		return
	}
	at = slices.Clone(at)
	for i := range at {
		at[i].Step = cmp.Compare(at[i].Step, 0)
	}
	extents, _ := shape.Slice(dims, at) // It has passed with the longer steps.
	s.numbers = append(s.numbers, extents...)
}

// part returns where the description that describe adds is.
func (s *sample) part(describe func()) part {
	p := part{first: len(s.numbers), from: len(s.structure)}
	describe()
	p.end, p.to = len(s.numbers), len(s.structure)
	return p
}

func (s *sample) mark(values ...int) {
	for _, n := range values {
		s.structure = binary.AppendVarint(s.structure, int64(n))
	}
}

func (s *sample) printf(format string, args ...any) {
	s.structure = fmt.Appendf(s.structure, format, args...)
}

func (s *sample) number(n *int) { s.numbers = append(s.numbers, *n) }

// structurally adds what describe adds, with its numbers as a part of the structure.
func (s *sample) structurally(describe func(*sample)) {
	inner := &sample{buffers: map[*buffer]part{}, ids: map[*buffer]int{}}
	describe(inner)
	s.structure = append(s.structure, inner.structure...)
	s.mark(inner.numbers...)
}

func (s *sample) draft(d *draft) {
	for _, buf := range d.inputs {
		s.buffer(buf)
	}
	for _, step := range d.steps {
		for _, buf := range step.buffers {
			s.buffer(buf)
		}
		s.tasks = append(s.tasks, s.part(func() { s.task(step) }))
	}
	for _, out := range d.outputs {
		s.buffer(out.buffer)
		s.mark(len(out.layout.Shape))
		s.outputs = append(s.outputs, s.part(func() { eachInLayout(&out.layout, s.number) }))
	}
}

func (s *sample) buffer(buf *buffer) {
	if id, ok := s.ids[buf]; ok {
		s.mark(id)
		return
	}
	s.ids[buf] = len(s.ids)
	s.mark(-1, int(buf.role), int(buf.dtype), buf.index, buf.axis, buf.capacity)
	s.buffers[buf] = s.part(func() {
		switch {
		case buf.constant != nil:
			s.structure = append(s.structure, buf.constant.Key[:]...)
		case buf.role == fixed:
			s.elements(buf.literal)
		default:
			s.number(&buf.size)
		}
	})
	if buf.within != nil {
		s.buffer(buf.within)
	}
}

// task describes all that the runner of a step depends on.
func (s *sample) task(step *step) {
	t := step.task
	s.mark(int(t.Kind), int(t.Fold), len(t.Operands))
	for _, a := range t.Operands {
		s.mark(int(a.DType), len(a.Shape))
	}
	eachInTask(t, s.number)
	if t.Program != nil {
		s.structure = append(s.structure, t.Program.Key.Value()...)
	}
	if t.Window != nil {
		s.printf("%v", *t.Window)
	}
	if t.Coding != nil {
		s.printf("%+v", *t.Coding)
	}
	for j, buf := range step.buffers {
		switch {
		case !step.packs(j):
		case buf.constant != nil:
			s.structure = append(s.structure, buf.constant.Key[:]...)
		default:
			s.structure = append(s.structure, buf.literal.Bytes()...)
		}
	}
	if step.routine != nil {
		s.printf("%p %#v", step.routine.Op, step.routine.Attrs)
	}
	if c := step.control; c != nil {
		s.printf("%v %v %v %v %v %v", c.kind, c.written, c.carried, c.sliced, c.reverse, c.paired)
		for _, body := range c.bodies {
			s.structurally(func(inner *sample) { inner.draft(body) })
		}
	}
}

// segment describes what a segment hands on to the next.
func (s *sample) segment(g *segment) {
	s.printf("%v %v %v", g.end, g.carried, g.slots)
	var templates func([]template)
	templates = func(list []template) {
		for _, t := range list {
			s.printf("(%v %v %v", t.index, t.sequence, t.sized)
			if t.constant != nil {
				s.constant(t.constant)
			}
			templates(t.items)
			s.printf(")")
		}
	}
	templates(g.args)
	templates(g.live)
}

// constant describes a static value or plain data by how it is made.
func (s *sample) constant(v *graph.Value) {
	c, l, err := s.folder.Constant(v)
	s.printf("%v %v", l, err)
	if err == nil {
		s.structure = append(s.structure, c.Key[:]...)
	}
}

// value describes plain data from the log. What is too large to be sizes has no
// numbers, so it must not vary: see [fit.losesTrack].
func (s *sample) value(v *graph.Value) {
	s.mark(int(v.DType()), v.Rank())
	s.mark(v.Shape()...)
	if a, ok := shortData(v); ok {
		s.elements(a)
	}
}

func shortData(v *graph.Value) (array.Array, bool) {
	if v.DType() == dtype.String || shape.Size(v.Shape()) > maxLiteral {
		return array.Array{}, false
	}
	a, err := v.Dense()
	return a, err == nil
}

// elements adds a number for each element of a dense array. One that is not a whole
// number, or that its type may have rounded, is a part of the structure instead.
func (s *sample) elements(a array.Array) {
	const exactInFloat32 = 1 << 24
	s.mark(a.Size())
	for i := range a.Size() {
		n, whole := 0, false
		if x := a.Float(a.Offset + i); !a.DType.IsNarrowFloat() && math.Abs(x) <= exactInFloat32 {
			n = int(x)
			whole = math.Float64bits(float64(n)) == math.Float64bits(x)
		}
		if whole {
			s.structure, s.numbers = append(s.structure, 'n'), append(s.numbers, n)
			continue
		}
		s.structure = append(append(s.structure, 'b'), a.Bytes()[i*a.DType.Size():][:a.DType.Size()]...)
		s.numbers = append(s.numbers, 0)
	}
}

// eachInTask visits the numbers of a task that may follow from sizes.
func eachInTask(t *device.Task, visit func(*int)) {
	for i := range t.Operands {
		eachInLayout(&t.Operands[i].Layout, visit)
	}
	visit(&t.Indexed.Size)
	visit(&t.Indexed.Stride)
}

func eachInLayout(l *shape.Layout, visit func(*int)) {
	for i := range l.Shape {
		visit(&l.Shape[i])
		visit(&l.Strides[i])
	}
	visit(&l.Offset)
}
