package jit

import (
	"maps"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// level says how often an instruction's value changes. Each is computed outside
// the loops that it does not vary in. Below eachElement, a value fills all the
// lanes of one vector.
type level uint8

const (
	never level = iota
	eachTile
	eachRow
	eachElement
)

// programGenerator is what the generators of kernels that run a program have.
type programGenerator struct {
	generator
	program *kernel.Program
	levels  []level
	hoisted []bool // The instructions whose values are used at a higher level.
	calls   calls

	scratch, spare Reg
	staging        Mem // A vector through which single narrow elements pass.
}

// loader returns the value of a program's input.
type loader func(l *lowering, input int) *lanes

// start takes a legal program, and finds the level of each instruction from those of the inputs.
func (g *programGenerator) start(p *kernel.Program, levelOf func(input int) level) {
	g.program, g.levels, g.hoisted = p, make([]level, len(p.Code)), make([]bool, len(p.Code))
	for i := range p.Code {
		in := &p.Code[i]
		if in.Op == kernel.Load {
			g.levels[i] = levelOf(int(in.Imm))
		}
		for _, arg := range in.Uses() {
			g.levels[i] = max(g.levels[i], g.levels[arg], eachTile)
		}
		for _, arg := range in.Uses() {
			g.hoisted[arg] = g.hoisted[arg] || g.levels[arg] < g.levels[i]
		}
	}
	g.scratch, g.spare, g.staging = g.newReg(), g.newReg(), g.work.vector()
	g.calls.start(&g.generator, p)
}

// kernel ends the code, and maps it.
func (g *programGenerator) kernel() (kernel.Kernel, error) {
	g.Return()
	g.calls.finish(&g.generator)
	c, offsets, err := g.finish()
	if err != nil {
		return nil, err
	}
	return g.calls.kernel(c, offsets), nil
}

func (g *programGenerator) newLowering(units int) *lowering {
	l := &lowering{m: g.Machine, b: g.newBlock(), units: units}
	l.call = func(in *kernel.Instr, _ int, args []Value) Value { return g.calls.add(l.b, in, args) }
	return l
}

// evaluate translates the instructions of one level. Those of lower levels have homes.
func (g *programGenerator) evaluate(l *lowering, at level, homes map[int32]Mem, load loader) func(int32) *lanes {
	values := make([]*lanes, len(g.program.Code))
	valueOf := func(i int32) *lanes {
		switch {
		case g.levels[i] == never:
			return l.constant(&g.program.Code[i])
		case g.levels[i] < at:
			return uniform(l.b.At(homes[i]))
		default:
			return values[i]
		}
	}
	for i := range g.program.Code {
		switch in := &g.program.Code[i]; {
		case g.levels[i] != at:
		case in.Op == kernel.Load:
			values[i] = load(l, int(in.Imm))
		case at < eachElement:
			values[i] = uniform(l.instruction(g.program, in, valueOf).first())
		default:
			values[i] = l.instruction(g.program, in, valueOf)
		}
	}
	return valueOf
}

// hoist computes the instructions of a level outside the loops, and returns the
// given homes with those of its values.
func (g *programGenerator) hoist(at level, outer map[int32]Mem, load loader) map[int32]Mem {
	homes := map[int32]Mem{}
	maps.Copy(homes, outer)
	l := g.newLowering(1)
	valueOf := g.evaluate(l, at, homes, load)
	for i, hoisted := range g.hoisted {
		if hoisted && g.levels[i] == at {
			homes[int32(i)] = g.work.vector()
			l.b.Store(homes[int32(i)], valueOf(int32(i)).first())
		}
	}
	l.b.emit()
	return homes
}

// loadElement fills a vector with the element at an offset from the address that pointer holds.
func (g *programGenerator) loadElement(l *lowering, t dtype.Type, pointer Mem, offset int) *lanes {
	x := l.b.Add(0, func(dst Vec, _ []Operand) {
		g.LoadInt(g.scratch, pointer, wordSize)
		g.Broadcast(dst, Mem{g.scratch, offset}, t.Size())
	})
	if t.Size() < 4 {
		l.b.Store(g.staging, x)
		x = g.LoadNarrow(l.b, t, g.staging)
	}
	return uniform(x)
}

// storeElement is the inverse of loadElement.
func (g *programGenerator) storeElement(l *lowering, t dtype.Type, pointer Mem, offset int, x Value) {
	if t.Size() >= 4 {
		l.b.Add(Void, func(_ Vec, src []Operand) {
			g.LoadInt(g.scratch, pointer, wordSize)
			g.StoreLane(Mem{g.scratch, offset}, src[0].Reg, t.Size())
		}, x)
		return
	}
	g.StoreNarrow(l.b, t, g.staging, []Value{x})
	l.b.Add(Void, func(Vec, []Operand) {
		g.LoadInt(g.scratch, pointer, wordSize)
		g.LoadInt(g.spare, g.staging, t.Size())
		g.StoreInt(Mem{g.scratch, offset}, g.spare, t.Size())
	})
}

// advance moves the address that pointer holds to an operand's next row.
func (g *programGenerator) advance(pointer Mem, operand int) {
	g.LoadInt(g.scratch, pointer, wordSize)
	g.LoadInt(g.spare, rowStrideOf(operand), wordSize)
	g.AddInt(g.scratch, g.spare)
	g.StoreInt(pointer, g.scratch, wordSize)
}
