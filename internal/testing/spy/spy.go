// Package spy lets tests see what the compiler asks of a device.
package spy

import (
	"context"
	"slices"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
	"github.com/weft/weft/internal/graph"
)

// Record is what has been asked of the device.
type Record struct {
	Prepared []*device.Task // With those for one thread.
	Chained  int            // How many of them are for one thread, as inside chains.
	Written  int            // The elements in the outputs of the tasks that ran.
	Packs    int            // How often weights were packed.
	// Admitted counts the buffers that were given memory in a plan.
	Admitted  int
	Allocated int // In bytes.
}

// Program is a graph that is compiled for a CPU which keeps a [Record]. It is safe
// for concurrent use.
type Program struct {
	*compile.Program
	mu     sync.Mutex
	record Record
}

// On returns the program for a graph. It plans nothing yet.
func On(g *weft.Graph) *Program {
	p := new(Program)
	p.Program = compile.New(bridge.Graph(g), &host{Host: cpu.Default(), program: p})
	return p
}

// Take returns the record, and starts a new one.
func (p *Program) Take() (taken Record) {
	p.note(func(r *Record) { taken, *r = *r, Record{} })
	return taken
}

func (p *Program) note(change func(*Record)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.record)
}

// Run is [weft.Program.Run], with all the inputs donated or none.
func (p *Program) Run(ctx context.Context, in weft.Values, donate bool) (weft.Values, error) {
	inputs, err := graph.Arrange(p.Graph(), in, bridge.Value)
	if err != nil {
		return nil, err
	}
	results, err := p.Program.Run(ctx, inputs, compile.Options{DonatesAll: donate})
	out := weft.Values{}
	for i, v := range results {
		out[p.Graph().Outputs[i].Name] = bridge.Tensor(v)
	}
	return out, err
}

type host struct {
	device.Host
	program *Program
	serial  bool
}

func (h *host) Serial() device.Host { return &host{h.Host.Serial(), h.program, true} }

func (h *host) Admit(t dtype.Type, n int) error {
	h.program.note(func(r *Record) { r.Admitted++ })
	return h.Host.Admit(t, n)
}

func (h *host) Alloc(t dtype.Type, n int) (array.Storage, error) {
	h.program.note(func(r *Record) { r.Allocated += n * t.Size() })
	return h.Host.Alloc(t, n)
}

func (h *host) Prepare(t *device.Task) (device.Runner, error) {
	h.program.note(func(r *Record) {
		r.Prepared = append(r.Prepared, t)
		if h.serial {
			r.Chained++
		}
	})
	task := *t
	task.Weights = slices.Clone(t.Weights)
	for i, w := range t.Weights {
		task.Weights[i] = weights{w, h.program}
	}
	prepared, err := h.Host.Prepare(&task)
	if err != nil {
		return nil, err
	}
	return runner{prepared, h.program, t.Operands[0].Size()}, nil
}

type runner struct {
	device.Runner
	program  *Program
	elements int
}

func (r runner) Run(ctx context.Context, data []array.Storage) error {
	r.program.note(func(record *Record) { record.Written += r.elements })
	return r.Runner.Run(ctx, data)
}

type weights struct {
	device.Constant
	program *Program
}

func (w weights) Derive(key any, derive func(array.Storage) (any, error)) (any, error) {
	return w.Constant.Derive(key, func(s array.Storage) (any, error) {
		w.program.note(func(r *Record) { r.Packs++ })
		return derive(s)
	})
}
