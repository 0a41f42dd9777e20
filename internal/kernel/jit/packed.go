package jit

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// A program computes in 32 bits. If all that streams is integers of one byte, or all of two, it may need only
// the low bits of each value. It then covers most of a row in lanes that narrow, and the rest as any other does.

// extension is the ways in which a value follows from its low bits. Without any, only those are known.
type extension uint8

const (
	withZeros extension = 1 << iota
	withSign
)

// packing is what is known of a program in narrow lanes.
type packing struct {
	code       []kernel.Instr
	size       int // Of a lane.
	extensions []extension
}

// packedVectors is the vectors in a step of narrow lanes.
const packedVectors = 2

// planPacking returns nil unless the loop can run in narrow lanes.
func (g *loopGenerator) planPacking() *packing {
	p := &packing{code: g.program.Code, size: g.program.Output.Size()}
	for i, t := range g.types {
		if g.spec.Access[i].Streams() && (t.Size() != p.size || t.IsFloat() || g.spec.Step[i] != 0) {
			return nil
		}
	}
	if p.size > 2 || g.combine != nil {
		return nil
	}
	possible := make([]bool, len(p.code))
	for i := range p.code {
		in := &p.code[i]
		p.extensions = append(p.extensions, p.extensionOf(in, g.program.Inputs))
		if same, ok := p.sameBits(in); ok {
			possible[i] = possible[same]
		} else {
			possible[i] = p.hasInstruction(in)
			for _, arg := range in.Uses() {
				possible[i] = possible[i] && possible[arg]
			}
		}
		// A value that is fixed along the row is computed in full, and gives its low bits.
		possible[i] = possible[i] || g.levels[i] < eachElement
	}
	if !possible[g.program.Result()] {
		return nil
	}
	return p
}

func (p *packing) isConstant(i int32, value uint64) bool {
	return p.code[i].Op == kernel.Const && p.code[i].Imm == value
}

// sameBits returns the value whose low bits an instruction passes on, as [kernel.Value.Narrow] does.
func (p *packing) sameBits(in *kernel.Instr) (int32, bool) {
	bits, x := 8*p.size, &p.code[in.Args[0]]
	switch {
	case in.Type.Size() != 4 || !in.Type.IsInteger():
		return 0, false
	case in.Op == kernel.Shr && in.Type.IsSigned() && x.Op == kernel.Shl:
		return x.Args[0], p.isConstant(in.Args[1], uint64(32-bits)) && x.Args[1] == in.Args[1]
	default:
		return in.Args[0], in.Op == kernel.Bitcast || in.Op == kernel.And && p.isConstant(in.Args[1], 1<<bits-1)
	}
}

func (p *packing) extensionOf(in *kernel.Instr, inputs []dtype.Type) (e extension) {
	if in.Type.Size() != 4 || !in.Type.IsInteger() {
		return 0
	}
	_, narrows := p.sameBits(in)
	loads := in.Op == kernel.Load && inputs[in.Imm].Size() == p.size
	isBitwise := in.Op >= kernel.And && in.Op <= kernel.Xor
	switch bits := 8 * p.size; {
	case in.Op == kernel.Const:
		if in.Imm>>bits == 0 {
			e = withZeros
		}
		if top := int32(in.Imm) >> (bits - 1); top == 0 || top == -1 {
			e |= withSign
		}
		return e
	case loads && inputs[in.Imm].IsSigned(), narrows && in.Op == kernel.Shr:
		return withSign
	case loads, narrows && in.Op == kernel.And:
		return withZeros
	case in.Op == kernel.Bitcast:
		return p.extensions[in.Args[0]]
	case in.Op == kernel.Min || in.Op == kernel.Max || in.Op == kernel.Select || isBitwise:
		return p.common(in)
	default:
		return 0
	}
}

// common returns the extensions that an instruction's last two arguments both have.
func (p *packing) common(in *kernel.Instr) extension {
	uses := in.Uses()
	return p.extensions[uses[len(uses)-1]] & p.extensions[uses[len(uses)-2]]
}

// hasInstruction reports whether the low bits of a result follow from those of the arguments, in one step.
func (p *packing) hasInstruction(in *kernel.Instr) bool {
	if in.Type != dtype.Bool && (in.Type.Size() != 4 || !in.Type.IsInteger()) {
		return false
	}
	switch in.Op {
	case kernel.Load, kernel.Add, kernel.Sub, kernel.And, kernel.Or, kernel.Xor, kernel.Select:
		return true
	case kernel.Min, kernel.Max, kernel.Eq, kernel.Lt, kernel.Le:
		return p.common(in) != 0
	default:
		return false
	}
}

// laneType returns the type in which an instruction's arguments have their order.
func (p *packing) laneType(in *kernel.Instr) dtype.Type {
	if p.code[in.Args[1]].Type.IsSigned() && p.common(in) == withSign {
		return [...]dtype.Type{1: dtype.Int8, 2: dtype.Int16}[p.size]
	}
	return [...]dtype.Type{1: dtype.Uint8, 2: dtype.Uint16}[p.size]
}

// packedSteps generates the loop that takes as much of a row as it can in narrow lanes.
func (g *loopGenerator) packedSteps(p *packing, rw *row) {
	bytes := packedVectors * g.traits.VectorBytes
	g.whileAtLeast(g.left, bytes/p.size, func() {
		b := g.newBlock()
		b.bypass = g.spec.Bypass
		for at := 0; at < bytes; at += g.traits.VectorBytes {
			y := g.packedResult(p, b, rw, at)
			if g.program.Output == dtype.Bool {
				y = g.Select(b, kernel.And, dtype.Uint8, y, b.Splat(1, 1))
			}
			b.Store(rw.streams[0].Plus(at), y)
		}
		b.emit()
		g.eachStream([]*row{rw}, func(_ int, at *Mem) { g.add(at.Base, bytes) })
	})
}

// packedResult returns the program's result for the vector at an offset in a step.
func (g *loopGenerator) packedResult(p *packing, b *Block, rw *row, at int) Value {
	values := make([]Value, len(p.code))
	for i := range p.code {
		in := &p.code[i]
		same, passes := p.sameBits(in)
		switch {
		case in.Op == kernel.Const && in.Type == dtype.Bool:
			values[i] = b.Splat(p.size, -in.Imm)
		case in.Op == kernel.Const:
			values[i] = b.Splat(p.size, in.Imm)
		case g.levels[i] < eachElement:
			values[i] = b.broadcast(rw.homes[int32(i)], p.size) // Any without a home is not used.
		case passes:
			values[i] = values[same]
		case in.Op == kernel.Load && in.Type == dtype.Bool:
			isZero := g.Select(b, kernel.Eq, dtype.Uint8, b.At(rw.streams[in.Imm+1].Plus(at)), b.Splat(1, 0))
			values[i] = g.Select(b, kernel.Xor, dtype.Uint8, isZero, b.Splat(1, 0xff))
		case in.Op == kernel.Load:
			values[i] = b.At(rw.streams[in.Imm+1].Plus(at))
		case p.hasInstruction(in):
			var args []Value
			for _, arg := range in.Uses() {
				args = append(args, values[arg])
			}
			values[i] = g.Select(b, in.Op, p.laneType(in), args...)
		}
	}
	return values[g.program.Result()]
}
