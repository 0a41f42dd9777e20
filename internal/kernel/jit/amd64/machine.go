package amd64

import (
	"math/bits"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/jit"
)

// Traits implements [jit.Machine].
func (m *Machine) Traits() jit.Traits { return traits[m.level] }

var traits = func() [4]jit.Traits {
	// AVX2 has masked stores too, but AMD's cores take some forty steps for one.
	plain := jit.Traits{Name: "avx2", Regs: len(registers), Vecs: 16, MaskedLoads: wideNumbers}
	plain.Geometry = kernel.Geometry{
		VectorBytes: 32, Rows: []int{7, 6, 4}, Vectors: 2, Panels: []int{4, 2, 2}, Bytes: kernel.InPairs,
	}
	vnni := plain
	vnni.Name, vnni.Bytes = "avx2-vnni", kernel.InQuads
	// There are integer registers for seven rows. Of the tiles that leaves, 6 by 4 has the fewest
	// other instructions to a multiply-add, and its width divides the usual numbers of channels.
	// One row waits for memory, and a core of Ice Lake fetches six streams a fifth faster than two.
	wide := jit.Traits{Name: "avx512", Regs: len(registers), Vecs: 32, MaskedLoads: dtype.All, MaskedStores: dtype.All}
	wide.Geometry = kernel.Geometry{
		VectorBytes: 64, Rows: []int{7, 7, 7, 6, 5}, Vectors: 4, Panels: []int{6, 2, 2}, Bytes: kernel.InQuads,
	}
	return [...]jit.Traits{AVX2: plain, VexVNNI: vnni, EvexVNNI: vnni, AVX512: wide}
}()

const wideNumbers dtype.Set = 1<<dtype.Int32 | 1<<dtype.Uint32 | 1<<dtype.Float32 |
	1<<dtype.Int64 | 1<<dtype.Uint64 | 1<<dtype.Float64

var nops = [...][]byte{
	1: {0x90}, 2: {0x66, 0x90}, 3: {0x0f, 0x1f, 0}, 4: {0x0f, 0x1f, 0x40, 0}, 5: {0x0f, 0x1f, 0x44, 0, 0},
	6: {0x66, 0x0f, 0x1f, 0x44, 0, 0}, 7: {0x0f, 0x1f, 0x80, 0, 0, 0, 0}, 8: {0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
}

// AlignLoop implements [jit.Machine].
func (m *Machine) AlignLoop() {
	for len(m.Code)%16 != 0 {
		m.Code = append(m.Code, nops[min(-len(m.Code)&15, len(nops)-1)]...)
	}
}

// Jump implements [jit.Machine].
func (m *Machine) Jump(to jit.Label) { m.jump(to, 0xe9) }

func (m *Machine) jumpIf(condition byte, to jit.Label) { m.jump(to, 0x0f, 0x80|condition) }

// Branch implements [jit.Machine].
func (m *Machine) Branch(r jit.Reg, c jit.Cond, n int, to jit.Label) {
	const cmp = 7
	if n == int(int8(n)) {
		m.legacy(true, []byte{0x83}, cmp, inReg(number(r)), byte(n))
	} else {
		m.legacy(true, []byte{0x81}, cmp, inReg(number(r)), little(n)...)
	}
	m.jumpIf([...]byte{jit.Equal: 0x4, jit.Less: 0xc, jit.GreaterEqual: 0xd}[c], to)
}

// BranchIfAny implements [jit.Machine].
func (m *Machine) BranchIfAny(mask jit.Vec, to jit.Label) {
	const notZero = 0x5
	if m.level == AVX512 {
		m.setMask(mask)
		m.vex(kortestw, maskRegister, 0, inVec(maskRegister))
	} else {
		m.vex(vtestps, mask, 0, inVec(mask))
	}
	m.jumpIf(notZero, to)
}

// Return implements [jit.Machine].
func (m *Machine) Return() { m.Code = append(m.Code, 0xc3) }

// LoadInt implements [jit.Scalar].
func (m *Machine) LoadInt(dst jit.Reg, src jit.Mem, size int) {
	opcode := []byte{0x8b}
	if size < 4 {
		opcode = []byte{0x0f, 0xb5 + byte(size)} // movzx
	}
	m.legacy(size == 8, opcode, number(dst), inMem(src))
}

// StoreInt implements [jit.Scalar].
func (m *Machine) StoreInt(dst jit.Mem, src jit.Reg, size int) {
	opcode := byte(0x89)
	switch size {
	case 1:
		opcode = 0x88
	case 2:
		m.Code = append(m.Code, 0x66)
	}
	m.legacy(size == 8, []byte{opcode}, number(src), inMem(dst))
}

// SetInt implements [jit.Scalar].
func (m *Machine) SetInt(dst jit.Reg, n int) {
	m.legacy(true, []byte{0xc7}, 0, inReg(number(dst)), little(n)...)
}

// Address implements [jit.Scalar].
func (m *Machine) Address(dst jit.Reg, at jit.Mem) {
	m.legacy(true, []byte{0x8d}, number(dst), inMem(at))
}

// AddInt implements [jit.Scalar].
func (m *Machine) AddInt(dst, src jit.Reg) {
	m.legacy(true, []byte{0x03}, number(dst), inReg(number(src)))
}

// Prefetch implements [jit.Scalar].
func (m *Machine) Prefetch(at jit.Mem) {
	const secondLevel = 2
	m.legacy(false, []byte{0x0f, 0x18}, secondLevel, inMem(at))
}

// Claim implements [jit.Scalar]. Processors without prefetchw take it for a no-op.
func (m *Machine) Claim(at jit.Mem) { m.legacy(false, []byte{0x0f, 0x0d}, 1, inMem(at)) }

// Load implements [jit.Vector].
func (m *Machine) Load(dst jit.Vec, src jit.Mem) { m.vector(vmovupsLoad, dst, 0, inMem(src)) }

// Store implements [jit.Vector].
func (m *Machine) Store(dst jit.Mem, src jit.Vec) { m.vector(vmovupsStore, src, 0, inMem(dst)) }

// StoreBypassing implements [jit.Vector].
func (m *Machine) StoreBypassing(dst jit.Mem, src jit.Vec) { m.vector(vmovntps, src, 0, inMem(dst)) }

// Fence implements [jit.Vector].
func (m *Machine) Fence() { m.Code = append(m.Code, 0x0f, 0xae, 0xf8) } // sfence

// Move implements [jit.Vector].
func (m *Machine) Move(dst, src jit.Vec) { m.vector(vmovaps, dst, 0, inVec(src)) }

// Zero implements [jit.Vector].
func (m *Machine) Zero(dst jit.Vec) { m.vector(vxorps|xmm, dst, dst, inVec(dst)) }

// Broadcast implements [jit.Vector].
func (m *Machine) Broadcast(dst jit.Vec, src jit.Mem, size int) {
	broadcast := [...]opcode{vpbroadcastb, vpbroadcastw, vbroadcastss, vbroadcastsd}[bits.Len(uint(size))-1]
	m.vector(broadcast, dst, 0, inMem(src))
}

// StoreLane implements [jit.Vector].
func (m *Machine) StoreLane(dst jit.Mem, src jit.Vec, size int) {
	m.vector([...]opcode{vmovssStore, vmovsdStore}[size/8], src, 0, inMem(dst))
}

// LoadPiece implements [jit.Vector].
func (m *Machine) LoadPiece(dst jit.Vec, i int, src jit.Mem) {
	if i == 0 {
		m.vector(vmovupsLoad|xmm, dst, 0, inMem(src))
		return
	}
	m.vector(vinsertf128, dst, dst, inMem(src), byte(i))
}

// StorePiece implements [jit.Vector].
func (m *Machine) StorePiece(dst jit.Mem, src jit.Vec, i int) {
	if i == 0 {
		m.vector(vmovupsStore|xmm, src, 0, inMem(dst))
		return
	}
	m.vector(vextractf128, src, 0, inMem(dst), byte(i))
}

// MultiplyAdd implements [jit.Vector].
func (m *Machine) MultiplyAdd(t dtype.Type, sum, a, b, spare jit.Vec) {
	switch {
	case t.IsFloat():
		m.vector(vfmadd231ps|widthBit(t), sum, a, inVec(b))
	case t == dtype.Uint8:
		m.dot(vpdpbusd, sum, a, b)
	case m.level != AVX2:
		m.dot(vpdpwssd, sum, a, b)
	default:
		m.vector(vpmaddwd, spare, a, inVec(b))
		m.AddSums(dtype.Int32, sum, spare)
	}
}

// BytePairs implements [jit.Vector].
func (m *Machine) BytePairs(dst, unsigned, signed jit.Vec) {
	m.vector(vpmaddubsw, dst, unsigned, inVec(signed))
}

// AddSums implements [jit.Vector].
func (m *Machine) AddSums(t dtype.Type, sum, x jit.Vec) {
	op := vpaddd
	switch {
	case t.IsFloat():
		op = vaddps | precision(t)
	case t == dtype.Int16:
		op = vpaddw
	}
	m.vector(op, sum, sum, inVec(x))
}
