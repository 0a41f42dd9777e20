package compile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/weights"
)

// plan is the prepared steps for inputs of given shapes. A run keeps the storage
// of each buffer in a table, whose first entries are the inputs and the outputs.
type plan struct {
	steps    []prepared
	runners  []device.Runner // One for each step.
	outputs  []planOutput
	table    []array.Storage
	literals []literal // They replace entries of a table that other plans share.
	// Temporaries lie in the arena, except for those that it cannot hold.
	inArena   []placement
	arenaSize int
	separate  []allocation
	held      []*weights.Constant

	// The bytes that it keeps: in its steps, and in constants that are not weights.
	overhead, incidental int
}

type prepared struct {
	entries []int
	origins []*graph.Node
	// Of the separate temporaries, those that the step is the first and the last to use.
	begins, ends []allocation
}

type planOutput struct {
	array.Array     // Without storage.
	size        int // The elements to allocate, with any room to grow.
	gift
	within int // The input whose memory it takes over, or -1.
}

type literal struct {
	entry int
	array.Storage
}

type placement struct{ entry, offset int }

// allocation is a temporary that has memory of its own, from one step to another.
type allocation struct {
	entry, size int
	dtype       dtype.Type
}

func (s *prepared) blame(err error) error {
	stopped := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if len(s.origins) == 0 || stopped || graph.Located(err) {
		return err
	}
	return s.origins[0].Blame(&graph.Error{Op: s.origins[0].Op.Name, Err: err})
}

func (s *prepared) timing(runner device.Runner, d time.Duration) Timing {
	t := Timing{Time: d}
	_, t.OnHost = runner.(device.Detour)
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

// open returns a workspace with the plan's constants in its table.
func (p *plan) open(pool *sync.Pool) *workspace {
	w, _ := pool.Get().(*workspace)
	if w == nil {
		w = new(workspace)
	}
	w.table = append(w.table[:0], p.table...)
	for _, l := range p.literals {
		w.table[l.entry] = l.Storage
	}
	return w
}

// close hands a workspace on, which must not keep users' memory alive.
func (p *plan) close(pool *sync.Pool, w *workspace) {
	w.release(p.separate) // Those that a failure has left.
	clear(w.table)
	clear(w.args)
	pool.Put(w)
}

// run returns the outputs.
func (p *plan) run(ctx context.Context, owner *Program, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	w := p.open(&owner.workspaces)
	defer p.close(&owner.workspaces, w)
	for i, v := range in {
		a, _ := v.Data()
		w.table[i] = address(a)
	}
	out, staged, err := p.bindOutputs(owner, w, in, opts.Into)
	if err == nil {
		err = p.execute(ctx, owner.device, w, opts.Profile)
	}
	for _, i := range staged {
		if err == nil {
			result := p.outputs[i].Array
			result.Storage = w.table[len(in)+i]
			err = out[i].Assign(ctx, graph.OnDevice(result, owner.placed))
		}
		device.Release(w.table[len(in)+i])
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// address returns the storage of an array as a plan takes it: see [inputLayout].
func address(a array.Array) array.Storage {
	if a.Remote != nil {
		return a.Storage
	}
	return array.Storage{Ptr: a.At(a.Offset)}
}

// bindOutputs finds memory for the outputs and the temporaries. A destination that
// the steps cannot write in place is staged: computed elsewhere and then copied.
func (p *plan) bindOutputs(owner *Program, w *workspace,
	in, into []*graph.Value) (out []*graph.Value, staged []int, err error) {
	out = into
	if into == nil || slices.Contains(into, nil) {
		out = make([]*graph.Value, len(p.outputs))
		copy(out, into)
	}
	host, onHost := owner.device.(device.Host)
	var inArena []placement
	var room [16]int
	fresh, freshBytes, arenaSize := room[:0], 0, p.arenaSize
	for i := range p.outputs {
		a, entry := &p.outputs[i], len(in)+i
		if out[i] != nil {
			if err := checkDestination(out[i], a.Array, owner.graph.Outputs[i].Name); err != nil {
				return nil, nil, err
			}
		}
		switch {
		case a.within >= 0:
			w.table[entry] = w.table[a.within]
			continue
		case out[i] == nil:
		case a.capacity == 0 && isDirect(out[i], owner.device, in, out[:i]):
			dst, _ := out[i].Data()
			w.table[entry] = address(dst)
			continue
		case onHost && a.DType != dtype.String:
			staged, inArena = append(staged, i), append(inArena, placement{entry, arenaSize})
			arenaSize += aligned(a.size * a.DType.Size())
			continue
		default:
			staged = append(staged, i)
		}
		fresh, freshBytes = append(fresh, i), min(freshBytes+a.size*a.DType.Size(), math.MaxInt/2)
	}
	if onHost {
		// The whole run is refused before any of it is allocated.
		if err := host.Afford(min(freshBytes+w.shortfall(arenaSize), math.MaxInt/2)); err != nil {
			return nil, nil, fmt.Errorf("the outputs and the temporaries of a run: %w", err)
		}
	}
	for _, i := range fresh {
		if w.table[len(in)+i], err = owner.device.Alloc(p.outputs[i].DType, p.outputs[i].size); err != nil {
			return nil, nil, err
		}
	}
	for i := range p.outputs {
		if out[i] == nil {
			out[i] = p.outputs[i].value(w.table[len(in)+i], owner.placed)
		}
	}
	if len(p.inArena) > 0 || len(inArena) > 0 {
		err = w.reserve(owner.device, arenaSize)
	}
	if err == nil {
		w.bind(p.inArena)
		w.bind(inArena)
	}
	return out, staged, err
}

func (o *planOutput) value(s array.Storage, placed device.Device) *graph.Value {
	a := o.Array
	a.Storage = s
	if o.capacity > 0 {
		return graph.WithRoom(a, placed, o.axis, o.capacity)
	}
	return graph.OnDevice(a, placed)
}

func (w *workspace) bind(placements []placement) {
	for _, at := range placements {
		w.table[at.entry].Ptr = unsafe.Add(w.base, at.offset)
	}
}

// isDirect reports whether the steps of a plan for d can write to a destination, given
// the inputs and the destinations before it.
func isDirect(dst *graph.Value, d device.Device, in, earlier []*graph.Value) bool {
	a, _ := dst.Data()
	native := a.Remote == nil
	if _, remote := d.(device.Remote); remote {
		native = a.Remote != nil && a.Offset == 0 && dst.Device().Name() == d.Name()
	}
	return native && a.IsDense() && !overlapsAny(a, in) && !overlapsAny(a, earlier)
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
	return fault.New(kind, "output %q is %s%s, and its destination is %s%s",
		name, want.DType, shape.Format(want.Shape), dst.DType(), shape.Format(dst.Shape()))
}

func overlapsAny(a array.Array, values []*graph.Value) bool {
	for _, v := range values {
		if v == nil {
			continue
		}
		if b, _ := v.Data(); a.Overlaps(b) {
			return true
		}
	}
	return false
}

// gather returns entries of the table, in a list that lasts until the next call.
func (w *workspace) gather(entries []int) []array.Storage {
	if len(w.args) < len(entries) {
		w.args = make([]array.Storage, len(entries))
	}
	table, args := w.table, w.args[:len(entries)]
	for i, entry := range entries {
		args[i] = table[entry]
	}
	return args
}

func (p *plan) execute(ctx context.Context, d device.Device, w *workspace, profile func(Timing)) error {
	var began time.Time
	for i := range p.steps {
		s := &p.steps[i]
		if s.begins != nil {
			if err := w.allocate(d, s.begins); err != nil {
				return s.blame(err)
			}
		}
		args := w.gather(s.entries)
		if profile != nil {
			if err := device.Wait(d); err != nil {
				return err
			}
			began = time.Now()
		}
		if err := p.runners[i].Run(ctx, args); err != nil {
			return s.blame(err)
		}
		if s.ends != nil {
			w.release(s.ends)
		}
		if profile != nil {
			if err := device.Wait(d); err != nil {
				return s.blame(err)
			}
			profile(s.timing(p.runners[i], time.Since(began)))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
