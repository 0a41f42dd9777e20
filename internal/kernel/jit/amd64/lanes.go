package amd64

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/jit"
)

var conversions = map[[2]dtype.Type]opcode{
	{dtype.Int32, dtype.Float32}: vcvtdq2ps, {dtype.Float32, dtype.Int32}: vcvttps2dq,
	{dtype.Int32, dtype.Float64}: vcvtdq2pd, {dtype.Float64, dtype.Int32}: vcvttpd2dq,
	{dtype.Float32, dtype.Float64}: vcvtps2pd, {dtype.Float64, dtype.Float32}: vcvtpd2ps,
}

// Converts implements [jit.Selector].
func (*Machine) Converts(from, to dtype.Type) bool {
	return from.IsInteger() && to.IsInteger() || conversions[[2]dtype.Type{from, to}] != 0
}

// fromRegister is unary for an instruction that reads half a register.
func (s selector) fromRegister(op opcode, x jit.Value) jit.Value {
	return s.b.Add(0, func(dst jit.Vec, src []jit.Operand) { s.vex(op, dst, 0, inVec(src[0].Reg)) }, x)
}

func (s selector) upperHalf(x jit.Value) jit.Value { return s.reversed(vextractf128, x, 1) }

// inOrder undoes the interleaving of an instruction that packs each half of two
// vectors by itself.
func (s selector) inOrder(x jit.Value) jit.Value { return s.unary(vpermq, x, 0b11_01_10_00) }

// Convert implements [jit.Selector].
func (m *Machine) Convert(b *jit.Block, from, to dtype.Type, x []jit.Value) []jit.Value {
	s := selector{m, b}
	op := conversions[[2]dtype.Type{from, to}]
	switch {
	case from.Size() == to.Size():
		return []jit.Value{s.unary(op, x[0])}
	case from.Size() == 8 && op == 0:
		return []jit.Value{s.inOrder(s.binary(vshufps, x[0], x[1], 0b10_00_10_00))}
	case from.Size() == 8:
		return []jit.Value{s.binary(vinsertf128, s.unary(op, x[0]), s.unary(op, x[1]), 1)}
	case op == 0 && from.IsSigned():
		op = vpmovsxdq
	case op == 0:
		op = vpmovzxdq
	}
	return []jit.Value{s.fromRegister(op, x[0]), s.fromRegister(op, s.upperHalf(x[0]))}
}

var widenings = map[dtype.Type]opcode{
	dtype.Bool: vpmovzxbd, dtype.Int8: vpmovsxbd, dtype.Uint8: vpmovzxbd,
	dtype.Int16: vpmovsxwd, dtype.Uint16: vpmovzxwd,
	dtype.Float16: vcvtph2ps, dtype.BFloat16: vpmovzxwd,
}

// LoadNarrow implements [jit.Selector].
func (m *Machine) LoadNarrow(b *jit.Block, t dtype.Type, src jit.Mem) jit.Value {
	x := b.Add(0, func(dst jit.Vec, _ []jit.Operand) { m.vex(widenings[t], dst, 0, inMem(src)) })
	switch t {
	case dtype.Bool:
		return selector{m, b}.binary(vpcmpgtd, x, b.Splat(4, 0))
	case dtype.BFloat16:
		return m.Shift(b, kernel.Shl, dtype.Uint32, x, 16)
	default:
		return x
	}
}

// StoreNarrow implements [jit.Selector].
func (m *Machine) StoreNarrow(b *jit.Block, t dtype.Type, dst jit.Mem, x []jit.Value) {
	s := selector{m, b}
	store := func(at jit.Mem, v jit.Value, bytes int) {
		if bytes == vectorBytes {
			b.Store(at, v)
			return
		}
		op := map[int]opcode{8: vmovsdStore, 16: vmovupsStore | xmm}[bytes]
		b.Add(jit.Void, func(_ jit.Vec, src []jit.Operand) { m.vex(op, src[0].Reg, 0, inMem(at)) }, v)
	}
	if t == dtype.Float16 {
		for i := 0; i < len(x); i += 2 {
			halves := s.reversed(vcvtps2ph, x[i], 0)
			if i+1 < len(x) {
				halves = s.binary(vinsertf128, halves, s.reversed(vcvtps2ph, x[i+1], 0), 1)
			}
			store(dst.Plus(i*16), halves, min(len(x)-i, 2)*16)
		}
		return
	}
	// The values fit their type, so the packs never saturate.
	toWords, toBytes := vpackssdw, vpacksswb
	if t.IsUnsigned() || t == dtype.BFloat16 {
		toWords, toBytes = vpackusdw, vpackuswb
	}
	words := func(i int) jit.Value {
		low, high := x[i], x[min(i+1, len(x)-1)]
		if t == dtype.BFloat16 {
			low, high = m.Shift(b, kernel.Shr, dtype.Uint32, low, 16), m.Shift(b, kernel.Shr, dtype.Uint32, high, 16)
		}
		return s.binary(toWords, low, high)
	}
	if t.Size() == 2 {
		for i := 0; i < len(x); i += 2 {
			store(dst.Plus(i*16), s.inOrder(words(i)), min(len(x), 2)*16)
		}
		return
	}
	low := words(0)
	high := low
	if len(x) == 4 {
		high = words(2)
	}
	packed := s.binary(toBytes, low, high)
	if t == dtype.Bool {
		packed = s.unary(vpabsb, packed)
	}
	var order []byte
	for _, lane := range []int{0, 4, 1, 5, 2, 6, 3, 7} {
		order = append(order, little(lane)...)
	}
	store(dst, s.binary(vpermd, b.At(m.Constant(order)), packed), len(x)*8)
}

// Masks implements [jit.Selector].
func (*Machine) Masks() bool { return true }

// LoadMasked implements [jit.Selector].
func (m *Machine) LoadMasked(b *jit.Block, src jit.Mem, mask jit.Value) jit.Value {
	return b.Add(0, func(dst jit.Vec, args []jit.Operand) { m.vex(vmaskmovpsLoad, dst, args[0].Reg, inMem(src)) }, mask)
}

// Following implements [jit.Selector].
func (m *Machine) Following(b *jit.Block, x jit.Value, bytes int) jit.Value {
	s := selector{m, b}
	switch bytes {
	case 4:
		return s.binary(vshufps, x, x, 0b10_11_00_01)
	case 8:
		return s.binary(vshufps, x, x, 0b01_00_11_10)
	default:
		return s.upperHalf(x)
	}
}

// Pick implements [jit.Selector].
func (m *Machine) Pick(b *jit.Block, x jit.Value, from [kernel.PieceBytes]byte) jit.Value {
	return selector{m, b}.binary(vpshufb, x, b.At(m.Constant(from[:])))
}

var zips = map[int][2]opcode{
	1: {vpunpcklbw, vpunpckhbw}, 2: {vpunpcklwd, vpunpckhwd}, 4: {vunpcklps, vunpckhps}, 8: {vunpcklpd, vunpckhpd},
}

// Zip implements [jit.Selector].
func (m *Machine) Zip(b *jit.Block, x, y jit.Value, bytes int) (low, high jit.Value) {
	s := selector{m, b}
	return s.binary(zips[bytes][0], x, y), s.binary(zips[bytes][1], x, y)
}
