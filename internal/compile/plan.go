package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// plan is the prepared steps for inputs of given shapes. A run keeps the storage
// of each buffer in a table, whose first entries are the inputs and the outputs.
type plan struct {
	steps   []prepared
	outputs []array.Array // Without storage.
	table   []array.Storage
	// Temporaries lie in the arena, except for those that it cannot hold.
	inArena   []placement
	arenaSize int
	separate  []allocation
	held      []*constant
}

type prepared struct {
	runner  device.Runner
	entries []int
	origins []*graph.Node
	// Of the separate temporaries, those that the step is the first and the last to use.
	begins, ends []allocation
}

type placement struct{ entry, offset int }

// allocation is a temporary that has memory of its own, from one step to another.
type allocation struct {
	entry, size int
	dtype       dtype.Type
}

func (b *builder) assemble(ctx context.Context, steps []*step, outputs []*graph.Value, buffers []*buffer) (*plan, error) {
	p := &plan{table: make([]array.Storage, len(b.inputs)+len(buffers))}
	entries := map[*buffer]int{}
	for i, buf := range slices.Concat(b.inputs, buffers) {
		entries[buf] = i
	}
	for _, v := range outputs {
		p.outputs = append(p.outputs, array.Array{DType: v.DType(), Layout: shape.Dense(v.Shape())})
		if err := b.device.Admit(v.DType(), shape.Size(v.Shape())); err != nil {
			return nil, (&prepared{origins: distinct([]*graph.Node{b.valueOf(v).origin()})}).blame(err)
		}
	}
	_, remote := b.device.(device.Remote)
	sizes, lastUse := map[*buffer]int{}, map[int]int{}
	for _, s := range steps {
		ready := prepared{entries: make([]int, len(s.buffers)), origins: distinct(s.origins)}
		if remote && s.chain == nil {
			s.task.Weights = nil
		}
		var err error
		for i, buf := range s.buffers {
			if _, ok := entries[buf]; !ok {
				entries[buf], p.table = len(p.table), append(p.table, array.Storage{})
				switch {
				case buf.role == fixed:
					p.held = append(p.held, buf.constant)
				case remote || buf.dtype == dtype.String:
					a := allocation{entries[buf], buf.size, buf.dtype}
					p.separate, ready.begins = append(p.separate, a), append(ready.begins, a)
				default:
					sizes[buf] = buf.size * buf.dtype.Size()
					err = cmp.Or(err, b.device.Admit(buf.dtype, buf.size))
				}
			}
			ready.entries[i], lastUse[entries[buf]] = entries[buf], len(p.steps)
			if buf.role == fixed && !s.packs(i) && err == nil {
				p.table[entries[buf]], err = buf.constant.storage(b.device)
			}
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			ready.runner, err = s.prepare(b.device)
		}
		if err != nil {
			return nil, ready.blame(err)
		}
		p.steps = append(p.steps, ready)
	}
	for _, a := range p.separate {
		last := &p.steps[lastUse[a.entry]]
		last.ends = append(last.ends, a)
	}
	var offsets map[*buffer]int
	offsets, p.arenaSize = place(steps, sizes)
	for buf, offset := range offsets {
		p.inArena = append(p.inArena, placement{entries[buf], offset})
	}
	return p, nil
}

// packs reports whether the step takes operand i as weights rather than storage.
func (s *step) packs(i int) bool { return s.chain == nil && i == 2 && s.task.Weights != nil }

func (s *step) prepare(d device.Device) (device.Runner, error) {
	switch {
	case s.chain == nil:
		return d.Prepare(s.task)
	case s.chain.fused != nil:
		return s.chain.fused()
	default:
		return s.chain.prepare(d, s.buffers)
	}
}

func distinct(nodes []*graph.Node) []*graph.Node {
	var kept []*graph.Node
	for _, n := range nodes {
		if n != nil && !slices.Contains(kept, n) {
			kept = append(kept, n)
		}
	}
	return kept
}

func (s *prepared) blame(err error) error {
	if len(s.origins) == 0 || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return s.origins[0].Blame(&graph.Error{Op: s.origins[0].Op.Name, Err: err})
}

func (s *prepared) timing(d time.Duration) Timing {
	t := Timing{Time: d}
	_, t.OnHost = s.runner.(device.Detour)
	for _, n := range s.origins {
		if !slices.Contains(t.Ops, n.Op.Name) {
			t.Ops = append(t.Ops, n.Op.Name)
		}
	}
	if len(s.origins) == 0 {
		t.Ops = []string{"copy"}
	} else {
		t.Where = s.origins[0].Where()
	}
	return t
}

// workspace is the memory of one run, which later runs use again.
type workspace struct {
	arena
	table, args []array.Storage
}

// run returns the outputs. name gives the name of one, for errors about opts.Into.
func (p *plan) run(ctx context.Context, s *shared, in []*graph.Value, opts Options, name func(int) string) ([]*graph.Value, error) {
	w, _ := s.arenas.Get().(*workspace)
	if w == nil {
		w = new(workspace)
	}
	w.table = append(w.table[:0], p.table...)
	defer func() {
		w.release(p.separate) // Those that a failure has left.
		clear(w.table)
		clear(w.args[:cap(w.args)])
		s.arenas.Put(w)
	}()
	for i, v := range in {
		a, _ := v.Data()
		w.table[i] = start(a)
	}
	out, staged, err := p.bindOutputs(s, w, in, opts.Into, name)
	if err == nil {
		w.bind(p.inArena)
		err = p.execute(ctx, s.device, w, opts.Profile)
	}
	for _, i := range staged {
		if err == nil {
			result := p.outputs[i]
			result.Storage = w.table[len(in)+i]
			err = out[i].Assign(ctx, graph.OnDevice(result, s.placed))
		}
		device.Release(w.table[len(in)+i])
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// start returns the storage of an array as a plan takes it: see [inputLayout].
func start(a array.Array) array.Storage {
	if a.Remote != nil {
		return a.Storage
	}
	return array.Storage{Ptr: a.At(a.Offset)}
}

// bindOutputs finds memory for the outputs. A destination that the steps cannot
// write in place is staged: computed elsewhere and then copied.
func (p *plan) bindOutputs(s *shared, w *workspace, in, into []*graph.Value, name func(int) string) (out []*graph.Value, staged []int, err error) {
	out = into
	if into == nil || slices.Contains(into, nil) {
		out = make([]*graph.Value, len(p.outputs))
		copy(out, into)
	}
	_, remote := s.device.(device.Remote)
	size := p.arenaSize
	var late []placement
	for i, a := range p.outputs {
		entry := len(in) + i
		if out[i] != nil {
			if err := checkDestination(out[i], a, name(i)); err != nil {
				return nil, nil, err
			}
			dst, _ := out[i].Data()
			if dst.IsDense() && isNative(out[i], s.device) && !overlapsAny(dst, in) && !overlapsAny(dst, out[:i]) {
				w.table[entry] = start(dst)
				continue
			}
			if staged = append(staged, i); !remote && a.DType != dtype.String {
				late = append(late, placement{entry, size})
				size += aligned(a.Size() * a.DType.Size())
				continue
			}
		}
		if a.Storage, err = s.device.Alloc(a.DType, a.Size()); err != nil {
			return nil, nil, err
		}
		if w.table[entry] = a.Storage; out[i] == nil {
			out[i] = graph.OnDevice(a, s.placed)
		}
	}
	if size > 0 || len(p.inArena) > 0 || len(late) > 0 {
		// One byte more keeps the address of an empty buffer inside the block.
		if err := w.reserve(s.device, size+1); err != nil {
			return nil, nil, err
		}
	}
	w.bind(late)
	return out, staged, nil
}

func (w *workspace) bind(placements []placement) {
	for _, at := range placements {
		w.table[at.entry].Ptr = unsafe.Add(w.base, at.offset)
	}
}

// isNative reports whether the steps of a plan for d can address v as an output.
func isNative(v *graph.Value, d device.Device) bool {
	a, _ := v.Data()
	if _, remote := d.(device.Remote); remote {
		return a.Remote != nil && a.Offset == 0 && v.Device().Name() == d.Name()
	}
	return a.Remote == nil
}

func (w *workspace) allocate(d device.Device, list []allocation) (err error) {
	for _, a := range list {
		if w.table[a.entry], err = d.Alloc(a.dtype, a.size); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) release(list []allocation) {
	for _, a := range list {
		device.Release(w.table[a.entry])
		w.table[a.entry] = array.Storage{}
	}
}

func checkDestination(dst *graph.Value, want array.Array, name string) error {
	if err := dst.Writable(); err != nil {
		return fmt.Errorf("the destination for output %q: %w", name, err)
	}
	kind := fault.Shape
	if dst.DType() != want.DType {
		kind = fault.DType
	} else if slices.Equal(dst.Shape(), want.Shape) {
		return nil
	}
	return fault.New(kind, "output %q is %s%s, and its destination is %s%s", name, want.DType, shape.Format(want.Shape), dst.DType(), shape.Format(dst.Shape()))
}

func overlapsAny(a array.Array, values []*graph.Value) bool {
	for _, v := range values {
		if b, _ := v.Data(); a.Overlaps(b) {
			return true
		}
	}
	return false
}

func (p *plan) execute(ctx context.Context, d device.Device, w *workspace, profile func(Timing)) error {
	var began time.Time
	for i := range p.steps {
		s := &p.steps[i]
		if err := w.allocate(d, s.begins); err != nil {
			return s.blame(err)
		}
		w.args = w.args[:0]
		for _, entry := range s.entries {
			w.args = append(w.args, w.table[entry])
		}
		if profile != nil {
			if err := device.Wait(d); err != nil {
				return err
			}
			began = time.Now()
		}
		if err := s.runner.Run(ctx, w.args); err != nil {
			return s.blame(err)
		}
		w.release(s.ends)
		if profile != nil {
			if err := device.Wait(d); err != nil {
				return s.blame(err)
			}
			profile(s.timing(time.Since(began)))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
