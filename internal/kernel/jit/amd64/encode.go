// Package amd64 is the [jit.Machine] for x86-64 with AVX2, FMA and F16C.
package amd64

import (
	"encoding/binary"

	"github.com/weft/weft/internal/kernel/jit"
)

const vectorBytes = 32

// Machine assembles one kernel.
type Machine struct {
	jit.Assembly
	vnni VNNI
}

// VNNI is the encoding in which a processor has the instructions that sum products of integers.
type VNNI uint8

// The encodings. Both work on 256 bits here.
const (
	NoVNNI   VNNI = iota
	VexVNNI       // AVX-VNNI.
	EvexVNNI      // AVX512-VNNI with AVX512-VL.
)

// New returns an empty machine.
func New() jit.Machine { return NoVNNI.New() }

// New returns an empty machine that uses the encoding.
func (v VNNI) New() jit.Machine { return &Machine{vnni: v} }

// The generator's registers leave out the stack and frame pointers, the
// goroutine in R14, and DI, which holds the kernel's frame.
var registers = [...]byte{0, 1, 2, 3, 6, 8, 9, 10, 11, 12, 13, 15}

const frameRegister = 7

func number(r jit.Reg) byte {
	if r == jit.Frame {
		return frameRegister
	}
	return registers[r]
}

// rm is the operand of an instruction that may be a register or memory.
type rm struct {
	reg      byte
	mem      jit.Mem
	inMemory bool
}

func inReg(r byte) rm { return rm{reg: r} }

func inVec(v jit.Vec) rm { return rm{reg: byte(v)} }

func inMem(m jit.Mem) rm { return rm{mem: m, inMemory: true} }

func operand(o jit.Operand) rm { return rm{byte(o.Reg), o.Mem, o.InMemory} }

// extension returns the high bit of the operand's register or base.
func (o rm) extension() byte {
	switch {
	case !o.inMemory:
		return o.reg >> 3
	case o.mem.Base == jit.Pool:
		return 0
	default:
		return number(o.mem.Base) >> 3
	}
}

// operands ends an instruction with its ModRM byte and all that follows it.
func (m *Machine) operands(reg byte, o rm, immediate ...byte) {
	modRM := func(mode, low byte) { m.Code = append(m.Code, mode<<6|reg&7<<3|low&7) }
	switch {
	case !o.inMemory:
		modRM(3, o.reg)
	case o.mem.Base == jit.Pool:
		modRM(0, 5)
		m.ReferToPool(o.mem.Disp, displacementBytes+len(immediate))
		m.Code = append(m.Code, little(0)...)
	default:
		base, disp := number(o.mem.Base)&7, o.mem.Disp
		mode := byte(2)
		if disp == 0 && base != 5 {
			mode = 0
		} else if disp == int(int8(disp)) {
			mode = 1
		}
		modRM(mode, base)
		if base == 4 {
			m.Code = append(m.Code, 0x24) // R12 as a base needs a SIB byte.
		}
		m.Code = append(m.Code, little(disp)[:[3]int{0, 1, 4}[mode]]...)
	}
	m.Code = append(m.Code, immediate...)
}

func little(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }

// displacementBytes is the size of a distance, which counts from the end of its instruction.
const displacementBytes = 4

// jump encodes a jump whose distance Finish fills in.
func (m *Machine) jump(to jit.Label, opcode ...byte) {
	m.Code = append(m.Code, opcode...)
	m.ReferToLabel(to, displacementBytes)
	m.Code = append(m.Code, little(0)...)
}

// legacy encodes an integer instruction, with a REX prefix.
func (m *Machine) legacy(wide bool, opcode []byte, reg byte, o rm, immediate ...byte) {
	rex := 0x40 | reg>>3<<2 | o.extension()
	if wide {
		rex |= 8
	}
	m.Code = append(append(m.Code, rex), opcode...)
	m.operands(reg, o, immediate...)
}

// opcode is a VEX instruction: its opcode byte, and these flags.
type opcode uint32

const (
	p66    opcode = 1 << 8
	pF3    opcode = 2 << 8
	pF2    opcode = 3 << 8
	m0F    opcode = 1 << 12
	m0F38  opcode = 2<<12 | p66
	m0F3A  opcode = 3<<12 | p66
	w1     opcode = 1 << 16
	xmm    opcode = 1 << 17 // The instruction works on 128 bits.
	packed        = m0F | p66
)

// vex encodes a vector instruction. source is 0 if the instruction has none.
func (m *Machine) vex(op opcode, reg, source jit.Vec, o rm, immediate ...byte) {
	last := ^byte(source)&15<<3 | byte(op>>8&3)
	if op&xmm == 0 {
		last |= 4
	}
	r, space := ^byte(reg)>>3&1<<7, byte(op>>12&3)
	if space == 1 && op&w1 == 0 && o.extension() == 0 {
		m.Code = append(m.Code, 0xc5, r|last, byte(op))
	} else {
		m.Code = append(m.Code, 0xc4, r|0x40|(o.extension()^1)<<5|space, byte(op>>16&1)<<7|last, byte(op))
	}
	m.operands(byte(reg), o, immediate...)
}

// dot encodes an instruction of VNNI on three registers.
func (m *Machine) dot(op opcode, sum, x, y jit.Vec) {
	if m.vnni == VexVNNI {
		m.vex(op, sum, x, inVec(y))
		return
	}
	const evex, length256 = 0x62, 0x28
	high := func(v jit.Vec) byte { return ^byte(v) >> 3 & 1 }
	m.Code = append(m.Code, evex, high(sum)<<7|high(y)<<5|0x50|byte(op>>12&3), ^byte(x)&15<<3|4|byte(op>>8&3),
		length256, byte(op))
	m.operands(byte(sum), inVec(y))
}

// Constant implements [jit.Vector].
func (m *Machine) Constant(pattern []byte) jit.Mem { return m.Pooled(pattern, vectorBytes) }

// Finish implements [jit.Machine].
func (m *Machine) Finish() ([]byte, []int) {
	const int3 = 0xcc
	return m.Link(int3, func(code []byte, distance int) { copy(code, little(distance)) })
}
