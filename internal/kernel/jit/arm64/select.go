package arm64

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/jit"
)

// selector adds instructions to a block.
type selector struct {
	*Machine
	b *jit.Block
}

// compute adds an instruction with one or two sources.
func (s selector) compute(op opcode, args ...jit.Value) jit.Value { return s.add(0, op, args) }

// update is compute for an instruction that also reads its destination, which is
// the first argument.
func (s selector) update(op opcode, args ...jit.Value) jit.Value { return s.add(jit.Tied, op, args) }

func (s selector) add(form jit.Form, op opcode, args []jit.Value) jit.Value {
	return s.b.Add(form, func(dst jit.Vec, src []jit.Operand) {
		if form == jit.Tied {
			src = src[1:]
		}
		var sources [2]jit.Vec
		for i := range src {
			sources[i] = src[i].Reg
		}
		s.vector(op, dst, sources[0], sources[1])
	}, args...)
}

// Select implements [jit.Selector].
func (m *Machine) Select(b *jit.Block, op kernel.Op, t dtype.Type, args ...jit.Value) jit.Value {
	s := selector{m, b}
	switch {
	case op == kernel.Select:
		return s.update(bsl, args...)
	case op >= kernel.And && op <= kernel.Xor:
		return s.compute([...]opcode{and, orr, eor}[op-kernel.And], args...)
	case (op == kernel.Min || op == kernel.Max) && (t.IsFloat() || t.Size() == 8):
		// The machine's own fmin and fmax treat NaNs and the signs of zeros otherwise.
		less, greater := args[0], args[1]
		if op == kernel.Max {
			less, greater = greater, less
		}
		return s.update(bsl, m.Select(b, kernel.Lt, t, less, greater), args[0], args[1])
	case op == kernel.Lt || op == kernel.Le:
		args = []jit.Value{args[1], args[0]} // The machine only asks which is greater.
	}
	if t.IsFloat() {
		return s.onFloats(op, t, args)
	}
	return s.onIntegers(op, t, args[0], args[1])
}

var floatOps = map[kernel.Op]opcode{
	kernel.Add: fadd, kernel.Sub: fsub, kernel.Mul: fmul, kernel.Div: fdiv, kernel.Sqrt: fsqrt,
	kernel.Floor: frintm, kernel.Ceil: frintp, kernel.Trunc: frintz, kernel.Round: frintn,
	kernel.Eq: fcmeq, kernel.Lt: fcmgt, kernel.Le: fcmge,
}

func (s selector) onFloats(op kernel.Op, t dtype.Type, args []jit.Value) jit.Value {
	switch op {
	case kernel.FMA:
		return s.update(fmla|precision(t), args[2], args[0], args[1])
	case kernel.RoundHalf:
		return s.compute(fcvtl, s.compute(fcvtn, args[0]))
	default:
		return s.compute(floatOps[op]|precision(t), args...)
	}
}

var (
	integerOps = map[kernel.Op]opcode{kernel.Add: add, kernel.Sub: sub, kernel.Mul: mul, kernel.Eq: cmeq}
	signedOps  = map[kernel.Op]opcode{
		kernel.Min: smin, kernel.Max: smax, kernel.Lt: cmgt, kernel.Le: cmge, kernel.Shl: sshl, kernel.Shr: sshl,
	}
)

func (s selector) onIntegers(op kernel.Op, t dtype.Type, x, y jit.Value) jit.Value {
	switch {
	case op == kernel.Mul && t.Size() == 8:
		// The product of the low halves, plus the two cross products in the high half.
		cross := s.compute(uaddlp|lanes(4), s.compute(mul|lanes(4), x, s.compute(rev64|lanes(4), y)))
		return s.update(umlal|lanes(4), s.Shift(s.b, kernel.Shl, t, cross, 32),
			s.compute(xtn|lanes(4), x), s.compute(xtn|lanes(4), y))
	case op == kernel.Shr:
		y = s.compute(neg|lanes(t.Size()), y) // A negative count shifts to the right.
	}
	instruction, ok := integerOps[op]
	if !ok {
		instruction = signedOps[op] | signedness(t)
	}
	return s.compute(instruction|lanes(t.Size()), x, y)
}

// Without implements [jit.Selector].
func (m *Machine) Without(b *jit.Block, x, y jit.Value) jit.Value {
	return selector{m, b}.compute(bic, x, y)
}

// Shift implements [jit.Selector].
func (m *Machine) Shift(b *jit.Block, op kernel.Op, t dtype.Type, x jit.Value, count int) jit.Value {
	s := selector{m, b}
	if op == kernel.Shl || count == 0 { // A right shift by 0 has no encoding.
		return s.compute(shl|opcode(t.Bits()+count)<<16, x)
	}
	return s.compute(sshr|signedness(t)|opcode(2*t.Bits()-count)<<16, x)
}

// JoinHalves implements [jit.Selector].
func (m *Machine) JoinHalves(b *jit.Block, x jit.Value) jit.Value {
	return selector{m, b}.compute(saddlp|lanes(2), x)
}
