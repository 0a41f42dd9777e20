package cpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// format is how the elements of one column fill a lane, which is that column's part of a
// row of a panel: see [kernel.Multiply.Lane].
type format struct {
	lane             int  // In bytes.
	perLane, perStep int  // In channels.
	bits             int  // Of an element.
	signed           bool // The kernels take its bytes as int8.
	halvable, halved bool // Of float32, only the upper halves may be packed, or are.

	// For integers of a byte or less:
	highFirst bool   // The first of those in a byte of B is at its high end.
	flip      uint32 // The bits of a lane that are inverted, which moves signed codes to unsigned or back.
}

// formatOf returns the format with one element in each lane.
func formatOf(t dtype.Type) format {
	return format{lane: t.Size(), perLane: 1, perStep: 1, bits: t.Bits()}
}

// kernelFor returns the kind of kernel that runs a product, without its tile, and the format of its B.
// bytes is how it sums products of uint8.
func kernelFor(t *device.Task, bytes kernel.ByteSums) (kernel.Multiply, format) {
	a, b := t.Operands[operandA].DType, t.Operands[operandB].DType
	m, f := kernel.Multiply{Type: a}, format{bits: b.Bits()}
	switch {
	case a == dtype.Uint8 && b == dtype.Int16:
		m.Type = b
	case a == dtype.Uint8 && bytes == kernel.NoBytes:
		m.Type, m.Coding = dtype.Int16, kernel.ExcessCodes
	case a == dtype.Uint8 && bytes == kernel.InLikeQuads:
		m.Coding = kernel.ExcessCodes
	case a != dtype.Uint8 && t.Coding != nil:
		m.Coding = codingOf(t)
	}
	if t.Coding != nil && t.Coding.Bits > 0 {
		f.bits, f.highFirst = t.Coding.Bits, t.Coding.HighFirst
	}
	// Codes are unsigned, but a tile of uint8 without a coding takes int8.
	f.signed = m.Type == dtype.Uint8 && m.Coding == kernel.Coding{}
	if b.IsInteger() && f.bits <= 8 && b.IsSigned() != f.signed {
		f.flip = uint32(kernel.FieldMask(1, f.bits)) << (f.bits - 1)
	}
	lane, steps := m.Lane()
	f.lane, f.perLane, f.perStep = lane, steps*m.PerStep(), m.PerStep()
	return m, f
}

// codingOf returns the coding of a task's B as a kernel sees it, with its codes unsigned.
func codingOf(t *device.Task) kernel.Coding {
	from, b, extra := t.Coding, t.Operands[operandB].DType, t.Operands[t.Plain():]
	c := kernel.Coding{Levels: from.Levels, Offset: from.Zero, Round: from.Round}
	if b.IsFloat() {
		c.Float = b
	} else {
		c.Bits = 8 / from.PerByte()
	}
	if b.IsSigned() {
		c.Offset += 1 << (c.Bits - 1)
	}
	if from.Block > 0 {
		c.Scale = extra[0].DType
	}
	if from.Zeros {
		c.Zero = extra[1].DType
	}
	if a := t.Operands[operandA]; a.DType == dtype.Int8 {
		c.Run = a.Shape[len(a.Shape)-1] / extra[len(extra)-1].Shape[1] / 4
	}
	return c
}

// isCodes reports whether the elements are integers that share a lane of 32 bits.
func (f *format) isCodes() bool { return f.bits <= 8 && f.perLane > 1 }

// rowsOf returns the rows of a panel that hold so many channels.
func (f *format) rowsOf(channels int) int { return ceilDiv(channels, f.perLane) }

// codeBlock is the codes of B for some rows of a panel. Its distances count codes.
type codeBlock struct {
	plain          unsafe.Pointer
	first          int
	channels, cols line
}

// maxPerLane is the most codes in a lane.
const maxPerLane = 16

// shifts returns the first bit in a lane of each of its channels.
func (f *format) shifts() (shifts [maxPerLane]uint) {
	for j := range f.perLane {
		shifts[j] = uint(j%f.perStep*32/f.perStep + j/f.perStep*f.bits)
	}
	return shifts
}

// locate returns the byte of B that has a code, and the code's first bit in it.
func (f *format) locate(plain unsafe.Pointer, code int) (*uint8, int) {
	bit := int64(code) * int64(f.bits)
	if f.highFirst {
		bit ^= int64(8 - f.bits)
	}
	return (*uint8)(unsafe.Add(plain, bit>>3)), int(bit & 7)
}

// packCodes fills rows of a panel, which are pitch bytes apart.
func (f *format) packCodes(packed unsafe.Pointer, pitch int, b codeBlock) {
	all, mask := f.shifts(), uint32(1)<<f.bits-1
	for row := f.packWords(packed, pitch, b); row < f.rowsOf(b.channels.size); row++ {
		shifts := all[:min(f.perLane, b.channels.size-row*f.perLane)]
		lanes := bytesAt(unsafe.Add(packed, row*pitch), 4*b.cols.size)
		for col := range b.cols.size {
			lane, code := f.flip, b.first+row*f.perLane*b.channels.stride+col*b.cols.stride
			for _, shift := range shifts {
				at, bit := f.locate(b.plain, code)
				lane ^= uint32(*at>>bit) & mask << (shift & 31)
				code += b.channels.stride
			}
			binary.LittleEndian.PutUint32(lanes[4*col:], lane)
		}
	}
}

// packWords is packCodes for the first rows, where the codes of a lane share four adjacent bytes
// of B, as in most models of 4 bits. It returns how many rows it has filled.
func (f *format) packWords(packed unsafe.Pointer, pitch int, b codeBlock) (rows int) {
	perByte := 8 / f.bits
	if perByte == 1 || b.channels.stride != 1 || b.first%perByte != 0 || b.cols.stride%perByte != 0 {
		return 0
	}
	var parts [4][256]uint32 // What each of the bytes adds to the lane.
	shifts, mask := f.shifts(), 1<<f.bits-1
	for j, shift := range shifts[:f.perLane] {
		_, bit := f.locate(b.plain, j%perByte)
		for value := range 256 {
			parts[j/perByte][value] |= uint32(value>>bit&mask) << shift
		}
	}
	rows = b.channels.size / f.perLane
	for col := range b.cols.size {
		codes := bytesAt(unsafe.Add(b.plain, (b.first+col*b.cols.stride)/perByte), 4*rows)
		for row := range rows {
			word := codes[4*row:][:4]
			lane := parts[0][word[0]] | parts[1][word[1]] | parts[2][word[2]] | parts[3][word[3]]
			binary.LittleEndian.PutUint32(bytesAt(unsafe.Add(packed, row*pitch+4*col), 4), lane^f.flip)
		}
	}
	return rows
}

// unpackCodes is the inverse of packCodes. It leaves other codes in the same bytes as they are.
func (f *format) unpackCodes(packed unsafe.Pointer, pitch int, b codeBlock) {
	all, mask := f.shifts(), uint8(uint32(1)<<f.bits-1)
	for row := range f.rowsOf(b.channels.size) {
		shifts := all[:min(f.perLane, b.channels.size-row*f.perLane)]
		lanes := bytesAt(unsafe.Add(packed, row*pitch), 4*b.cols.size)
		for col := range b.cols.size {
			lane := binary.LittleEndian.Uint32(lanes[4*col:]) ^ f.flip
			code := b.first + row*f.perLane*b.channels.stride + col*b.cols.stride
			for _, shift := range shifts {
				at, bit := f.locate(b.plain, code)
				*at = *at&^(mask<<bit) | uint8(lane>>shift)&mask<<bit
				code += b.channels.stride
			}
		}
	}
}
