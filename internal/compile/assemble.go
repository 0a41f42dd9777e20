package compile

import (
	"context"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/weights"
)

// assembler turns a draft into a plan.
type assembler struct {
	*Program
	ctx      context.Context
	preparer device.Device // The program's device, or that on one thread.
	folder   *weights.Folder
	plan     *plan
	entries  map[*buffer]int
	inArena  map[*buffer]int // The bytes of each temporary there.
	// The layers of a model have the same late tasks, which are prepared once.
	late map[string]device.Runner
}

// assemble prepares the steps of a draft, and finds memory for their buffers.
func (p *Program) assemble(ctx context.Context, d *draft, folder *weights.Folder) (*plan, error) {
	a := p.assembler(ctx, folder)
	return a.plan, a.assemble(d)
}

func (p *Program) assembler(ctx context.Context, folder *weights.Folder) *assembler {
	return &assembler{
		Program: p, ctx: ctx, preparer: p.device, folder: folder, plan: &plan{overhead: planOverhead},
		entries: map[*buffer]int{}, inArena: map[*buffer]int{}, late: map[string]device.Runner{},
	}
}

// The bytes that a plan and each of its steps keep, with their runners and cache
// entries. They were measured on small models, and rounded up.
const planOverhead, stepOverhead = 1 << 10, 1 << 10

func (a *assembler) assemble(d *draft) error {
	p := a.plan
	p.table = make([]array.Storage, len(d.inputs)+len(d.outputs))
	p.steps, p.runners = make([]prepared, len(d.steps)), make([]device.Runner, len(d.steps))
	for i, buf := range d.inputs {
		a.entries[buf] = i
	}
	for i, out := range d.outputs {
		a.entries[out.buffer] = len(d.inputs) + i
		p.outputs = append(p.outputs, out.described())
		if err := a.device.Admit(out.buffer.dtype, out.buffer.size); err != nil {
			return (&prepared{origins: distinct([]*graph.Node{out.origin})}).blame(err)
		}
	}
	a.folder.InOrder(a.ctx, d.plainConstants(), a.device)
	lastUse := map[int]int{}
	for i, s := range d.steps {
		ready := &p.steps[i]
		ready.entries, ready.origins, ready.pairTime = make([]int, len(s.buffers)), distinct(s.origins), s.pairTime()
		err := a.ctx.Err()
		for j := 0; j < len(s.buffers) && err == nil; j++ {
			ready.entries[j], err = a.enter(ready, s.buffers[j], s.packs(j))
			if p.separate != nil {
				lastUse[ready.entries[j]] = i
			}
		}
		if err == nil {
			p.runners[i], err = a.prepare(s)
		}
		if err != nil {
			return ready.blame(err)
		}
		p.overhead += s.overhead()
	}
	for _, own := range p.separate {
		last := &p.steps[lastUse[own.entry]]
		last.ends = append(last.ends, own)
	}
	var offsets map[*buffer]int
	offsets, p.arenaSize = place(d.steps, a.inArena)
	for buf, offset := range offsets {
		p.inArena = append(p.inArena, placement{a.entries[buf], offset, a.inArena[buf]})
	}
	return nil
}

// plainConstants returns the constants that steps read as they are, and not packed.
func (d *draft) plainConstants() (constants []*weights.Constant) {
	for _, s := range d.steps {
		for j, buf := range s.buffers {
			if buf.constant != nil && !s.packs(j) {
				constants = append(constants, buf.constant)
			}
		}
	}
	return constants
}

func (r result) described() planOutput {
	out := planOutput{
		Array: array.Array{DType: r.buffer.dtype, Layout: r.layout},
		size:  r.buffer.size, gift: r.buffer.gift, within: -1, complex: r.complex,
	}
	if r.buffer.within != nil {
		out.within = r.buffer.within.index
	}
	return out
}

// enter returns a buffer's entry in the table. Weights that a step packs need no storage there.
func (a *assembler) enter(user *prepared, buf *buffer, packed bool) (entry int, err error) {
	p := a.plan
	entry, known := a.entries[buf]
	if !known {
		entry = len(p.table)
		a.entries[buf], p.table = entry, append(p.table, array.Storage{})
		_, remote := a.device.(device.Remote)
		switch {
		case buf.role == positions:
		case buf.constant != nil:
			p.held = append(p.held, buf.constant)
			p.incidental += buf.constant.IncidentalBytes()
		case buf.role == fixed:
			p.table[entry] = address(buf.literal)
		case remote || buf.dtype == dtype.String:
			own := allocation{entry, buf.size, buf.dtype}
			p.separate, user.begins = append(p.separate, own), append(user.begins, own)
		default:
			a.inArena[buf] = buf.size * buf.dtype.Size()
			err = a.device.Admit(buf.dtype, buf.size)
		}
	}
	if buf.constant != nil && !packed && p.table[entry] == (array.Storage{}) {
		p.table[entry], err = a.folder.Storage(buf.constant, a.device)
	}
	return entry, err
}

// prepare returns the runner of a step.
func (a *assembler) prepare(s *step) (device.Runner, error) {
	switch {
	case s.runner != nil:
		return s.runner, nil
	case !s.late:
		return a.prepareAnew(s)
	}
	var buffer [256]byte
	key := s.appendIdentity(buffer[:0])
	if runner, ok := a.late[string(key)]; ok {
		return runner, nil
	}
	runner, err := a.prepareAnew(s)
	if err == nil {
		a.late[string(key)] = runner
	}
	return runner, err
}

// appendIdentity appends what is equal for steps of one draft that can share a runner:
// their very tasks, and for a chain how those are joined.
func (s *step) appendIdentity(key []byte) []byte {
	if s.chain == nil {
		return binary.AppendUvarint(key, uint64(uintptr(unsafe.Pointer(s.task))))
	}
	for _, link := range s.chain.steps {
		key = link.appendIdentity(key)
		for _, buf := range link.buffers {
			key = binary.AppendVarint(key, int64(slices.Index(s.buffers, buf)))
			key = append(binary.AppendVarint(key, int64(s.chain.writer(buf))), byte(buf.role))
			key = binary.AppendUvarint(key, uint64(buf.size))
		}
	}
	return key
}

func (a *assembler) prepareAnew(s *step) (device.Runner, error) {
	switch {
	case s.control != nil:
		return s.control.prepare(a, s.task)
	case s.chain != nil && s.chain.fused != nil:
		return s.chain.fused()
	case s.chain != nil:
		return s.chain.prepare(a.preparer, s.buffers)
	case s.packed:
		task := *s.task
		for _, j := range task.Packable() {
			task.Weights = append(task.Weights, a.weightsOf(s, j))
		}
		return a.preparer.Prepare(&task)
	default:
		return a.preparer.Prepare(s.task)
	}
}

// weightsOf returns an operand that a step packs.
func (a *assembler) weightsOf(s *step, j int) device.Constant {
	buf, perElement := s.buffers[j], 1
	if buf.constant == nil {
		return literalWeights(address(buf.literal))
	}
	if c := s.task.Coding; c != nil && j == 2 {
		perElement = c.PerByte()
	}
	return a.folder.Packable(buf.constant, s.task.Operands[j].Layout, perElement)
}

// literalWeights is a constant that is too short for plans to share what they make of it.
type literalWeights array.Storage

func (w literalWeights) Derive(_ any, derive func(array.Storage) (any, error)) (any, error) {
	return derive(array.Storage(w))
}

// overhead estimates the bytes that the step keeps once it is prepared.
func (s *step) overhead() int {
	switch {
	case s.chain != nil:
		return 2 * len(s.chain.steps) * stepOverhead // The last block may have runners of its own.
	case s.control != nil:
		return stepOverhead + s.control.overhead()
	case s.task.Kind == device.MatMul || s.task.Kind == device.Conv:
		// A product lists its panels, and the runs that make up a sum.
		const perPosition = 4
		return 2*stepOverhead + perPosition*slices.Max(s.task.Operands[2].Shape)
	default:
		return stepOverhead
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
