package compile

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// bindOutputs finds memory for the outputs and the temporaries. A destination that
// the steps cannot write in place is staged: computed elsewhere and then copied.
func (p *plan) bindOutputs(owner *Program, w *workspace,
	in []*graph.Value, opts Options) (out []*graph.Value, staged []int, err error) {
	if err := p.checkDestinations(opts.Into, owner.graph.Outputs); err != nil {
		return nil, nil, err
	}
	out = opts.Into
	if out == nil || slices.Contains(out, nil) {
		out = make([]*graph.Value, len(p.outputs))
		copy(out, opts.Into)
	}
	host, onHost := owner.device.(device.Host)
	var inArena []placement
	var room [16]int
	fresh, freshBytes, arenaSize := room[:0], 0, p.arenaSize
	for i := range p.outputs {
		a, entry := &p.outputs[i], len(in)+i
		switch {
		case a.within >= 0:
			w.table[entry] = w.table[a.within]
			continue
		case out[i] == nil:
		case a.capacity == 0 && isDirect(out[i], owner.device, in, opts.earlier):
			dst, _ := out[i].Data()
			w.table[entry] = address(dst)
			continue
		case onHost && a.DType != dtype.String:
			staged, inArena = append(staged, i), append(inArena, placement{entry, arenaSize, a.bytes()})
			arenaSize += aligned(a.bytes())
			continue
		default:
			staged = append(staged, i)
		}
		fresh, freshBytes = append(fresh, i), min(freshBytes+a.bytes(), math.MaxInt/2)
	}
	if onHost {
		// The whole run is refused before any of it is allocated.
		if err := host.Afford(min(freshBytes+w.shortfall(arenaSize), math.MaxInt/2)); err != nil {
			return nil, nil, p.blameLargest(len(in), err)
		}
		// Some pages are then mapped anew, which would show in a plan that does little but write them.
		if freshBytes >= array.HugeResults && len(p.held) > 0 {
			owner.hugeResults.Store(int64(freshBytes))
		}
	}
	for _, i := range fresh {
		if w.table[len(in)+i], err = owner.device.Alloc(p.outputs[i].DType, p.outputs[i].size); err != nil {
			return nil, nil, p.writer(len(in) + i).blame(err)
		}
	}
	for i := range p.outputs {
		if out[i] == nil {
			out[i] = p.outputs[i].value(w.table[len(in)+i], owner.placed)
		}
	}
	if len(p.inArena) > 0 || len(inArena) > 0 {
		if err := w.reserve(owner.device, arenaSize); err != nil {
			return nil, nil, p.blameLargest(len(in), err)
		}
	}
	w.bind(p.inArena)
	w.bind(inArena)
	return out, staged, nil
}

// blameLargest lays a lack of memory for a whole run on the op with the largest result.
func (p *plan) blameLargest(inputs int, err error) error {
	largest := placement{entry: -1}
	for i := range p.outputs {
		if bytes := p.outputs[i].bytes(); bytes > largest.bytes {
			largest = placement{entry: inputs + i, bytes: bytes}
		}
	}
	for _, temporary := range p.inArena {
		if temporary.bytes > largest.bytes {
			largest = temporary
		}
	}
	return p.writer(largest.entry).blame(fmt.Errorf(
		"the outputs and the temporaries of a run, of which this is the largest with %s: %w",
		memory.Format(int64(largest.bytes)), err))
}

// writer returns the first step that uses an entry of the table.
func (p *plan) writer(entry int) *prepared {
	for i := range p.steps {
		if slices.Contains(p.steps[i].entries, entry) {
			return &p.steps[i]
		}
	}
	return new(prepared)
}

func (o *planOutput) bytes() int { return o.size * o.DType.Size() }

// in returns the output as it lies in some storage.
func (o *planOutput) in(s array.Storage) array.Array {
	a := o.Array
	a.Storage = s
	if o.complex {
		a, _ = a.Complex() // It is dense.
	}
	return a
}

func (o *planOutput) value(s array.Storage, placed device.Device) *graph.Value {
	a := o.in(s)
	if o.capacity > 0 {
		return graph.WithRoom(a, placed, o.axis, o.capacity)
	}
	return graph.OnDevice(a, placed)
}

// isDirect reports whether the steps of a plan for d can write to a destination, given
// the inputs of the plan and those of the run.
func isDirect(dst *graph.Value, d device.Device, in, earlier []*graph.Value) bool {
	a, _ := dst.Data()
	native := a.Remote == nil
	if _, remote := d.(device.Remote); remote {
		native = a.Remote != nil && a.Offset == 0 && dst.Device().Name() == d.Name()
	}
	return native && a.IsDense() && !overlapsAny(a, in) && !overlapsAny(a, earlier)
}

func overlapsAny(a array.Array, values []*graph.Value) bool {
	return slices.ContainsFunc(values, func(v *graph.Value) bool {
		if v == nil {
			return false
		}
		b, _ := v.Data()
		return a.Overlaps(b)
	})
}

// checkDestinations returns an error unless each output can be written to its destination, if it has one.
func (p *plan) checkDestinations(into []*graph.Value, ports []graph.Port) error {
	for i, dst := range into {
		if dst == nil {
			continue
		}
		if err := checkDestination(dst, p.outputs[i].in(array.Storage{}), ports[i].Name); err != nil {
			return err
		}
		a, _ := dst.Data()
		for j, other := range into[:i] {
			if other == nil {
				continue
			}
			if b, _ := other.Data(); a.Shares(b) {
				return fault.New(fault.Argument,
					"the destinations for outputs %q and %q share memory, so one write would be lost",
					ports[j].Name, ports[i].Name)
			}
		}
	}
	return nil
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
