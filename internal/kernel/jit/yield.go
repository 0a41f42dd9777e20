package jit

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// calls generates a kernel's [kernel.Call] instructions.
//
// Generated code cannot call Go, so it returns instead: it saves its registers
// in the frame, with the number of the site. Go applies the routine to the saved
// lanes, and enters the code again where it restores them.
type calls struct {
	m           Machine
	vectorBytes int
	site        Mem // Holds 0 when the kernel has finished, and otherwise a site's number from 1.
	vecs, regs  Mem
	sites       []site
	uniform     bool // All lanes of a vector are equal, so one call serves them.
}

type site struct {
	routine            kernel.Routine
	t                  dtype.Type
	result, mask, x, y Vec
	leave, back        Label
	resume             int // A Label, and then its offset.
}

func (c *calls) start(g *generator, p *kernel.Program) {
	if slices.ContainsFunc(p.Code, func(in kernel.Instr) bool { return in.Op == kernel.Call }) {
		c.m, c.vectorBytes = g.Machine, g.traits.VectorBytes
		c.vecs = g.work.take(g.traits.Vecs*c.vectorBytes, c.vectorBytes)
		c.site, c.regs = g.work.word(), g.work.take(g.traits.Regs*wordSize, wordSize)
	}
}

// add adds a call to a block. args are those of the instruction.
func (c *calls) add(b *Block, in *kernel.Instr, args []Value) Value {
	return b.Add(Tied, func(dst Vec, src []Operand) {
		s := site{
			routine: kernel.Routine(in.Imm), t: in.Type, result: dst, mask: src[1].Reg, x: src[2].Reg, y: src[3].Reg,
			leave: c.m.NewLabel(), back: c.m.NewLabel(),
		}
		c.m.BranchIfAny(s.mask, s.leave)
		c.m.Bind(s.back)
		c.sites = append(c.sites, s)
	}, args[3], args[0], args[1], args[2])
}

// finish generates the code that leaves and resumes, away from the loops.
func (c *calls) finish(g *generator) {
	for i := range c.sites {
		s := &c.sites[i]
		g.Bind(s.leave)
		for r := range g.traits.Vecs {
			g.Store(c.vecs.Plus(r*c.vectorBytes), Vec(r))
		}
		for r := range g.traits.Regs {
			g.StoreInt(c.regs.Plus(r*wordSize), Reg(r), wordSize)
		}
		g.SetInt(0, i+1)
		g.StoreInt(c.site, 0, wordSize)
		g.Return()
		s.resume = int(g.here())
		for r := range g.traits.Vecs {
			g.Load(Vec(r), c.vecs.Plus(r*c.vectorBytes))
		}
		for r := range g.traits.Regs {
			g.LoadInt(Reg(r), c.regs.Plus(r*wordSize), wordSize)
		}
		g.Jump(s.back)
	}
}

func (c *calls) kernel(code *code, offsets []int) kernel.Kernel {
	if len(c.sites) == 0 {
		return code
	}
	for i := range c.sites {
		c.sites[i].resume = offsets[c.sites[i].resume]
	}
	return &yielding{code, c.sites, c.uniform, c.vectorBytes, c.site.Disp - work.Disp, c.vecs.Disp - work.Disp}
}

// yielding is a kernel that may return to have a routine applied.
type yielding struct {
	code        *code
	sites       []site
	uniform     bool
	vectorBytes int
	site, vecs  int // Offsets in the work area.
}

// Run implements [kernel.Kernel].
func (k *yielding) Run(f *kernel.Frame) error {
	for offset := 0; ; {
		binary.LittleEndian.PutUint64(f.Work[k.site:], 0)
		k.code.enter(offset, f)
		number := binary.LittleEndian.Uint64(f.Work[k.site:])
		if number == 0 {
			return nil
		}
		s := &k.sites[number-1]
		if err := k.apply(s, f.Work[k.vecs:]); err != nil {
			return err
		}
		offset = s.resume
	}
}

func (k *yielding) apply(s *site, saved []byte) error {
	size := s.t.Size()
	served := size // The bytes that get the result of one call.
	if k.uniform {
		served = k.vectorBytes
	}
	for lane := 0; lane < k.vectorBytes; lane += served {
		// Eight bytes are read whatever the size: a routine ignores the excess.
		at := func(r Vec) []byte { return saved[int(r)*k.vectorBytes+lane:] }
		if at(s.mask)[0] == 0 {
			continue
		}
		bits, err := s.routine.Eval(s.t, binary.LittleEndian.Uint64(at(s.x)), binary.LittleEndian.Uint64(at(s.y)))
		if err != nil {
			return err
		}
		var result [8]byte
		binary.LittleEndian.PutUint64(result[:], bits)
		for i := 0; i < served; i += size {
			copy(at(s.result)[i:], result[:size])
		}
	}
	return nil
}
