// Package compile turns a graph into a program for one device.
//
// A program is planned for each set of input shapes that it meets, by replaying
// the graph with those shapes. That folds all arithmetic on shapes and leaves
// primitives, which are fused, scheduled and given their memory. Plans are kept
// in a bounded cache. What is costly is shared among them: generated code is
// keyed on types and not on sizes, and weights are folded and packed once.
//
// A node that needs the data of its operands to know its result's shape ends a
// segment. It runs eagerly, and the rest is planned for the shapes that it gave.
package compile

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

const (
	// A program keeps from minPlans to maxPlans plans for each segment of its graph:
	// as many as cover planBudget nodes, at about a kilobyte each.
	minPlans, maxPlans = 32, 1024
	planBudget         = 100_000
	// maxSubprograms is how many subgraphs a program keeps compiled.
	maxSubprograms = 1024
)

// Program runs a graph. It is safe for concurrent use.
type Program struct {
	*shared
	graph *graph.Graph
	slots []*graph.Value // The start of every replay, without the inputs.
	plans *cache.Map[int, *cache.Map[string, *segment]]

	spareSlots atomic.Pointer[[]*graph.Value] // A copy of slots that no replay is using.
}

// shared is what a program has in common with the programs of its subgraphs.
type shared struct {
	device      device.Device
	placed      device.Device // What outputs are marked with: device, or nil if none was chosen.
	constants   constants
	arenas      sync.Pool
	subprograms *cache.Map[*graph.Graph, *Program]
}

// New returns a program for a device, or for the default device if d is nil.
func New(g *graph.Graph, d device.Device) *Program {
	s := &shared{device: graph.OrDefault(d), placed: d, subprograms: cache.New[*graph.Graph, *Program](maxSubprograms)}
	return s.program(g)
}

func (s *shared) program(g *graph.Graph) *Program {
	p := &Program{shared: s, graph: g, slots: g.Start(nil), plans: cache.New[int, *cache.Map[string, *segment]](len(g.Steps) + 1)}
	g.DeferConstants(p.slots)
	return p
}

// Graph returns the graph that the program runs.
func (p *Program) Graph() *graph.Graph { return p.graph }

// Timing is the time that one step of a run took.
type Timing struct {
	Ops   []string // The graph's ops that were fused into the step.
	Where string
	Time  time.Duration
	// OnHost says that the step brought its operands from a remote device to the host.
	OnHost bool
}

// Options are the particulars of one run.
type Options struct {
	// Into is nil, or has a destination for each output. A nil entry gets new memory.
	Into []*graph.Value
	// Profile, if set, is called after each step.
	Profile func(Timing)
}

// Prepare plans for the graph's own input types if they are all known, so that a
// mismatch is reported now and the first run is as fast as the others.
func (p *Program) Prepare(ctx context.Context) error {
	in := make([]*graph.Value, len(p.graph.Inputs))
	for i, port := range p.graph.Inputs {
		if in[i] = port.Value; !port.Value.Type().Known() {
			return nil
		}
	}
	_, err := p.segment(ctx, nil, in)
	return p.Locate(err)
}

// Run returns the outputs for plain data, one value for each input.
func (p *Program) Run(ctx context.Context, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	out, err := p.run(ctx, in, opts)
	return out, p.Locate(err)
}

// Locate adds the name of the graph to an error, which may be nil.
func (p *Program) Locate(err error) error {
	if err == nil || p.graph.Name == "" {
		return err
	}
	return &graph.Error{Where: p.graph.Name, Err: err}
}

func (p *Program) run(ctx context.Context, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	var s *segment
	for {
		var err error
		if in, err = p.admit(ctx, in); err != nil {
			return nil, err
		}
		if s, err = p.segment(ctx, s, in); err != nil {
			return nil, err
		}
		if s.end == len(p.graph.Steps) {
			return p.finish(ctx, s, in, opts)
		}
		if in, err = p.cross(ctx, s, in, opts.Profile); err != nil {
			return nil, err
		}
	}
}

// admit returns the inputs of a segment as data that the device can use.
func (p *Program) admit(ctx context.Context, in []*graph.Value) ([]*graph.Value, error) {
	if _, remote := p.device.(device.Remote); !remote && !slices.ContainsFunc(in, isRemote) {
		return in, ctx.Err()
	}
	moved := make([]*graph.Value, len(in))
	for i, v := range in {
		if isRemote(v) && v.Device().Name() != p.device.Name() {
			return nil, fault.New(fault.Device, "an input is on %s and the program on %s: move it with To", v.Device().Name(), p.device.Name())
		}
		moved[i] = mapLeaves(v, func(leaf *graph.Value) *graph.Value { return leaf.To(p.device) })
	}
	if err := graph.FirstError(moved); err != nil {
		return nil, err
	}
	return moved, ctx.Err()
}

func isRemote(v *graph.Value) bool {
	_, remote := v.Device().(device.Remote)
	return remote
}

// finish runs the last segment.
func (p *Program) finish(ctx context.Context, s *segment, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	if opts.Into != nil && s.nested {
		return nil, fault.New(fault.Unsupported, "an output that is a sequence cannot be written into a tensor")
	}
	out, err := s.plan.run(ctx, p.shared, leavesOf(in), opts, func(i int) string { return p.graph.Outputs[i].Name })
	if err != nil || !s.nested {
		return out, err
	}
	return fillAll(s.live, out), nil
}

// cross runs a segment and the node after it, and returns the inputs of the next segment.
func (p *Program) cross(ctx context.Context, s *segment, in []*graph.Value, profile func(Timing)) ([]*graph.Value, error) {
	leaves := leavesOf(in)
	out, err := s.plan.run(ctx, p.shared, leaves, Options{Profile: profile}, nil)
	if err != nil {
		return nil, err
	}
	values := slices.Concat(leaves, out)
	step := &p.graph.Steps[s.end]
	env := &graph.Env{Context: ctx}
	var start time.Time
	var inner time.Duration
	var report func(Timing)
	if profile != nil {
		start = time.Now()
		report = func(t Timing) {
			inner += t.Time
			profile(t)
		}
	}
	env.Compiled = func(g *graph.Graph, in []*graph.Value) ([]*graph.Value, error) {
		sub, _ := p.subprograms.GetOrMake(g, func() (*Program, error) { return p.program(g), nil })
		return sub.run(ctx, in, Options{Profile: report})
	}
	results, err := step.Results(env, fillAll(s.args, values))
	if err != nil {
		return nil, err
	}
	if profile != nil {
		if err := device.Wait(p.device); err != nil {
			return nil, err
		}
		_, remote := p.device.(device.Remote)
		profile(Timing{Ops: []string{step.Op.Name}, Where: step.Where(), Time: time.Since(start) - inner, OnHost: remote})
	}
	next := make([]*graph.Value, 0, len(s.carried)+len(results))
	for _, i := range s.carried {
		next = append(next, values[i])
	}
	return append(next, results...), nil
}
