package compile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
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
	pairTime     int // Unless it is 0, the step runs beside the next one.
}

type planOutput struct {
	array.Array     // Without storage.
	size        int // The elements to allocate, with any room to grow.
	gift
	within  int  // The input whose memory it takes over, or -1.
	complex bool // The array is its pairs.
}

type literal struct {
	entry int
	array.Storage
}

type placement struct{ entry, offset, bytes int }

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

// run returns the outputs.
func (p *plan) run(ctx context.Context, owner *Program, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	w := p.open(&owner.workspaces)
	defer p.close(&owner.workspaces, w)
	for i, v := range in {
		a, _ := v.Data()
		w.table[i] = address(a)
	}
	out, staged, err := p.bindOutputs(owner, w, in, opts)
	if err == nil {
		err = p.execute(ctx, owner.device, w, opts.Profile)
	}
	for _, i := range staged {
		if err == nil {
			result := p.outputs[i].in(w.table[len(in)+i])
			// To stop now would leave some inputs updated and others not.
			err = out[i].Assign(context.WithoutCancel(ctx), graph.OnDevice(result, owner.placed))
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

func (p *plan) execute(ctx context.Context, d device.Device, w *workspace, profile func(Timing)) error {
	var began time.Time
	for i := 0; i < len(p.steps); i++ {
		s := &p.steps[i]
		if s.pairTime > 0 && profile == nil {
			if err := p.runPair(ctx, d.(device.Host), w, i); err != nil {
				return err
			}
			i++
			continue
		}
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
