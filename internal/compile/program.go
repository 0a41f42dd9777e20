package compile

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/weights"
)

const (
	// Plans take at most planBytes together, or as much as keptPlans of the largest,
	// if that is more.
	planBytes = 16 << 20
	keptPlans = 16
	// maxSubprograms is how many subgraphs are kept compiled.
	maxSubprograms = 1024
)

// Shared is what programs have in common: their constants, their memory for
// temporaries, and one budget for their plans. It is safe for concurrent use.
type Shared struct {
	// NoWinograd keeps convolutions as they are. It is set before the first run.
	NoWinograd bool

	constants   weights.Store
	workspaces  workspaces
	bodySpaces  workspaces // Apart, or a loop would take the large arena that the next run needs.
	plans       *cache.Map[string, *segment]
	families    *cache.Map[string, *family]
	subprograms *cache.Map[subgraph, *Program]
}

type subgraph struct {
	graph  *graph.Graph
	placed device.Device
}

// NewShared returns what some programs are to share.
func NewShared() *Shared {
	return &Shared{
		plans:       cache.Sized[string](planBytes, (*segment).bytes),
		families:    cache.New[string, *family](maxFamilies),
		subprograms: cache.New[subgraph, *Program](maxSubprograms),
	}
}

// Program runs a graph. It is safe for concurrent use.
type Program struct {
	*Shared
	id     uint64
	device device.Device
	placed device.Device // What outputs are marked with: device, or nil if none was chosen.
	graph  *graph.Graph
	slots  []*graph.Value // The start of every replay, without the inputs.
	// deciding is the inputs whose values are a part of the signature.
	deciding []int

	spareSlots  atomic.Pointer[[]*graph.Value] // A copy of slots that no replay is using.
	starts      *starts
	hugeResults atomic.Int64 // The bytes of the last results, if they were huge.
}

// starts is the steps at which segments of a program and of its subgraphs have
// begun. A run may need a plan for each, so the cache must hold that many.
type starts struct {
	mu   sync.Mutex
	seen map[start]bool
}

type start struct {
	graph *graph.Graph
	step  int
}

// add returns the number of starts, with this one.
func (s *starts) add(g *graph.Graph, step int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[start{g, step}] = true
	return len(s.seen)
}

// serials tells programs and segments apart in the keys of caches.
var serials atomic.Uint64

// New returns a program for a device, or for the default device if d is nil.
func New(g *graph.Graph, d device.Device) *Program { return NewShared().Program(g, d) }

// Program is [New] for a program that shares with others.
func (s *Shared) Program(g *graph.Graph, d device.Device) *Program {
	p := &Program{
		Shared: s, id: serials.Add(1), device: graph.OrDefault(d), placed: d,
		graph: g, slots: g.Start(nil), deciding: decidingInputs(g), starts: &starts{seen: map[start]bool{}},
	}
	g.DeferConstants(p.slots)
	return p
}

// Bytes estimates the memory that the program keeps for itself alone: its graph,
// without the weights that others are likely to share, and without its plans.
func (p *Program) Bytes() (nodes, constants int) {
	const perNode = 1 << 10
	for _, v := range p.graph.Constants {
		if v.Incidental() {
			constants += v.Bytes()
		}
	}
	return perNode * (1 + p.graph.Nodes()), constants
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
	// Donated, if set, tells the values whose memory the run may write to and hand out.
	// DonatesAll says so of every input, and of nothing else.
	Donated    func(*graph.Value) bool
	DonatesAll bool

	// earlier has the inputs of the run, once it has passed on to those of a later segment.
	earlier []*graph.Value
}

// Prepare plans for the graph's own input types if they are all known, so that a
// mismatch is reported now and the first run is as fast as the others.
func (p *Program) Prepare(ctx context.Context) error {
	in := make([]*graph.Value, len(p.graph.Inputs))
	for i, port := range p.graph.Inputs {
		in[i] = port.Value
		if !port.Value.Type().Known() {
			return nil
		}
	}
	return p.Warm(ctx, in)
}

// Warm plans for dense inputs with the types of the given values, as far as it can
// without their data.
func (p *Program) Warm(ctx context.Context, in []*graph.Value) error {
	_, err := p.segment(ctx, nil, arguments{values: in})
	return p.Locate(err)
}

// Run returns the outputs for plain data, one value for each input.
func (p *Program) Run(ctx context.Context, in []*graph.Value, opts Options) ([]*graph.Value, error) {
	if p.hugeResults.Load() > 0 {
		array.Outlive(int(p.hugeResults.Swap(0)))
	}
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
		given := in // The caller names what it donates by these, and not by what admit makes of them.
		if in, err = p.admit(ctx, in); err != nil {
			return nil, err
		}
		args := arguments{values: in}
		if s == nil {
			args.decisions = p.decide(given)
		}
		if s == nil && (opts.DonatesAll || opts.Donated != nil) {
			args.gifts = giftsOf(in, given, opts)
		}
		previous := s
		if s, err = p.segment(ctx, previous, args); err == nil && !s.plan.suits(in, opts.Into) {
			args.gifts = nil
			s, err = p.segment(ctx, previous, args)
		}
		if err != nil {
			return nil, err
		}
		if s.end == len(p.graph.Steps) {
			return p.finish(ctx, s, in, opts)
		}
		if previous == nil && opts.Into != nil {
			opts.earlier = leavesOf(in)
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
			return nil, fault.New(fault.Device, "an input is on %s and the program on %s: move it with To",
				v.Device().Name(), p.device.Name())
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
		return nil, fault.New(fault.Unsupported, "with a sequence or an empty optional among the outputs, use Run")
	}
	out, err := s.plan.run(ctx, p, leavesOf(in), opts)
	if err != nil || !s.nested {
		return out, err
	}
	return fillAll(s.live, out), nil
}

// cross runs a segment and the node after it, and returns the inputs of the next segment.
func (p *Program) cross(ctx context.Context, s *segment, in []*graph.Value,
	profile func(Timing)) ([]*graph.Value, error) {
	leaves := leavesOf(in)
	out, err := s.plan.run(ctx, p, leaves, Options{Profile: profile})
	if err != nil {
		return nil, err
	}
	values := slices.Concat(leaves, out)
	step := &p.graph.Steps[s.end]
	env := Eager(ctx)
	var began time.Time
	var inner time.Duration
	var report func(Timing)
	if profile != nil {
		began = time.Now()
		report = func(t Timing) {
			inner += t.Time
			profile(t)
		}
	}
	env.Compiled = func(g *graph.Graph, in []*graph.Value) ([]*graph.Value, error) {
		sub, _ := p.subprograms.GetOrMake(subgraph{g, p.placed}, func() (*Program, error) {
			sub := p.Program(g, p.placed)
			sub.starts = p.starts
			return sub, nil
		})
		return sub.run(ctx, in, Options{Profile: report})
	}
	args := fillAll(s.args, values)
	if _, host := p.placed.(device.Host); host {
		for i, v := range args { // So the node has the program's threads and memory limit.
			args[i] = mapLeaves(v, func(leaf *graph.Value) *graph.Value { return leaf.To(p.placed) })
		}
	}
	results, err := step.Results(env, args)
	if err != nil {
		return nil, err
	}
	if profile != nil {
		if err := device.Wait(p.device); err != nil {
			return nil, err
		}
		_, remote := p.device.(device.Remote)
		profile(Timing{
			Ops: []string{step.Op.Name}, Where: step.Where(), Time: time.Since(began) - inner, OnHost: remote,
		})
	}
	next := make([]*graph.Value, 0, len(s.carried)+len(results))
	for _, i := range s.carried {
		next = append(next, values[i])
	}
	return append(next, results...), nil
}
