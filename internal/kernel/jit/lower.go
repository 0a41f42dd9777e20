package jit

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// lanes is a value of a program for a step of a loop. A step covers a number of
// units, each as many elements as a vector has 32-bit lanes, so a 64-bit value
// has two vectors for each unit.
type lanes struct {
	// narrow and wide are the vectors with 32-bit and with 64-bit lanes. A number
	// has one of the two, and a bool may have both.
	narrow, wide []Value
	// uniform, if isUniform, is one vector that stands for all of them.
	uniform   Value
	isUniform bool
}

func uniform(v Value) *lanes { return &lanes{uniform: v, isUniform: true} }

// first returns the first vector of x.
func (x *lanes) first() Value {
	switch {
	case x.isUniform:
		return x.uniform
	case x.narrow != nil:
		return x.narrow[0]
	default:
		return x.wide[0]
	}
}

func lanesOf(size int, vectors []Value) *lanes {
	if size == 8 {
		return &lanes{wide: vectors}
	}
	return &lanes{narrow: vectors}
}

// lowering translates a program's instructions into a block.
type lowering struct {
	m     Machine
	b     *Block
	units int
	// call adds a [kernel.Call] on vector i of a step.
	call func(in *kernel.Instr, i int, args []Value) Value
}

// vectors returns x with lanes of the given size. Only a bool changes size.
func (l *lowering) vectors(x *lanes, size int) []Value {
	switch {
	case x.isUniform:
		vectors := make([]Value, l.units*size/4)
		for i := range vectors {
			vectors[i] = x.uniform
		}
		return vectors
	case size == 8:
		if x.wide == nil {
			x.wide = l.convert(dtype.Int32, dtype.Int64, x.narrow)
		}
		return x.wide
	default:
		if x.narrow == nil {
			x.narrow = l.convert(dtype.Int64, dtype.Int32, x.wide)
		}
		return x.narrow
	}
}

func (l *lowering) convert(from, to dtype.Type, x []Value) (y []Value) {
	n := max(1, from.Size()/to.Size())
	for i := 0; i < len(x); i += n {
		y = append(y, l.m.Convert(l.b, from, to, x[i:i+n])...)
	}
	return y
}

func (l *lowering) constant(in *kernel.Instr) *lanes {
	if in.Type == dtype.Bool {
		return uniform(l.b.Splat(4, -in.Imm))
	}
	return uniform(l.b.Splat(in.Type.Size(), in.Imm))
}

// program translates all of p but its loads, whose values are given.
func (l *lowering) program(p *kernel.Program, inputs ...*lanes) *lanes {
	values := make([]*lanes, len(p.Code))
	for i := range p.Code {
		if in := &p.Code[i]; in.Op == kernel.Load {
			values[i] = inputs[in.Imm]
		} else {
			values[i] = l.instruction(p, in, func(arg int32) *lanes { return values[arg] })
		}
	}
	return values[p.Result()]
}

// instruction translates anything but a load. It goes through the vectors of a
// step one instruction at a time, which interleaves their chains of dependence.
func (l *lowering) instruction(p *kernel.Program, in *kernel.Instr, valueOf func(int32) *lanes) *lanes {
	uses := in.Uses()
	if in.Op == kernel.Const {
		return l.constant(in)
	}
	t := p.Code[uses[len(uses)-1]].Type
	switch in.Op {
	case kernel.Bitcast:
		return valueOf(uses[0])
	case kernel.Convert:
		return lanesOf(in.Type.Size(), l.convert(t, in.Type, l.vectors(valueOf(uses[0]), t.Size())))
	}
	if t == dtype.Bool {
		t = dtype.Uint64
		for _, arg := range uses {
			if valueOf(arg).narrow != nil {
				t = dtype.Uint32
			}
		}
	}
	args := make([][]Value, len(uses))
	for j, arg := range uses {
		args[j] = l.vectors(valueOf(arg), t.Size())
	}
	result := make([]Value, len(args[0]))
	operands := make([]Value, len(args))
	for i := range result {
		for j := range args {
			operands[j] = args[j][i]
		}
		switch last := &p.Code[uses[len(uses)-1]]; {
		case in.Op == kernel.Call:
			result[i] = l.call(in, i, operands)
		case (in.Op == kernel.Shl || in.Op == kernel.Shr) && last.Op == kernel.Const:
			result[i] = l.m.Shift(l.b, in.Op, t, operands[0], int(last.Imm)&(t.Bits()-1))
		case in.Op == kernel.Select && isZero(last):
			result[i] = l.m.Select(l.b, kernel.And, t, operands[0], operands[1])
		case in.Op == kernel.Select && isZero(&p.Code[uses[1]]):
			result[i] = l.m.Without(l.b, operands[2], operands[0])
		default:
			result[i] = l.m.Select(l.b, in.Op, t, operands...)
		}
	}
	return lanesOf(t.Size(), result)
}

func isZero(in *kernel.Instr) bool { return in.Op == kernel.Const && in.Imm == 0 }

// laneSize returns the size of the lanes in which a type is loaded.
func laneSize(t dtype.Type) int { return max(4, t.Size()) }

// load reads a step's elements of type t.
func (l *lowering) load(t dtype.Type, src Mem) *lanes {
	vectors := make([]Value, l.units*laneSize(t)/4)
	for i := range vectors {
		vectors[i] = l.loadVector(t, src.Plus(i*l.m.Traits().VectorBytes/laneSize(t)*t.Size()))
	}
	return lanesOf(laneSize(t), vectors)
}

func (l *lowering) loadVector(t dtype.Type, src Mem) Value {
	if t.Size() < 4 {
		return l.m.LoadNarrow(l.b, t, src)
	}
	return l.b.At(src)
}

// store writes a step's elements of type t.
func (l *lowering) store(t dtype.Type, dst Mem, x *lanes) {
	vectors := l.vectors(x, laneSize(t))
	if t.Size() < 4 {
		for i := 0; i < len(vectors); i += 4 {
			l.m.StoreNarrow(l.b, t, dst.Plus(i*l.m.Traits().VectorBytes/4*t.Size()), vectors[i:min(i+4, len(vectors))])
		}
		return
	}
	for i, v := range vectors {
		l.b.Store(dst.Plus(i*l.m.Traits().VectorBytes), v)
	}
}
