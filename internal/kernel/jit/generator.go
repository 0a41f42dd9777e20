package jit

import (
	"unsafe"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/kernel"
)

// wordSize is the size of an integer register. Code is generated only for 64-bit machines.
const wordSize = 8

// maxCode is the bytes across which every machine can branch and reach its constants.
const maxCode = 1 << 20

const cacheLine = kernel.CacheLine

// layout is never allocated: it only gives the offsets of a frame's fields.
var layout *kernel.Frame

func field(offset uintptr) Mem { return Mem{Frame, int(offset)} }

// operandField returns the address of a field of the tile's operand i.
func operandField(i int, offset uintptr) Mem {
	return field(unsafe.Offsetof(layout.Operands) + uintptr(i)*unsafe.Sizeof(kernel.Operand{}) + offset)
}

func pointerOf(i int) Mem { return operandField(i, unsafe.Offsetof(layout.Operands[0].Ptr)) }

func rowStrideOf(i int) Mem { return operandField(i, unsafe.Offsetof(layout.Operands[0].RowStride)) }

func colStrideOf(i int) Mem { return operandField(i, unsafe.Offsetof(layout.Operands[0].ColStride)) }

var (
	tileRows = field(unsafe.Offsetof(layout.Rows))
	tileCols = field(unsafe.Offsetof(layout.Cols))
	work     = field(unsafe.Offsetof(layout.Work))
)

// workArea hands out the frame's work area.
type workArea struct {
	vectorBytes int
	used, peak  int
}

func (w *workArea) take(bytes, align int) Mem {
	start := (w.used + align - 1) / align * align
	w.used = start + bytes
	w.peak = max(w.peak, w.used)
	return work.Plus(start)
}

func (w *workArea) word() Mem { return w.take(wordSize, wordSize) }

func (w *workArea) vector() Mem { return w.take(w.vectorBytes, w.vectorBytes) }

func (w *workArea) rewind(used int) { w.used = used }

// generator is what all kernels' generators have.
type generator struct {
	Machine
	traits Traits
	work   workArea
	regs   Reg // The number of integer registers that are taken.
}

func newGenerator(m Machine) generator {
	return generator{Machine: m, traits: m.Traits(), work: workArea{vectorBytes: m.Traits().VectorBytes}}
}

func (g *generator) newBlock() *Block {
	return &Block{m: g.Machine, work: &g.work, homed: map[Mem]Value{}}
}

func (g *generator) newReg() Reg {
	g.regs++
	return g.regs - 1
}

func (g *generator) here() Label {
	l := g.NewLabel()
	g.Bind(l)
	return l
}

func (g *generator) add(r Reg, n int) {
	if n != 0 {
		g.Address(r, Mem{r, n})
	}
}

// whileAtLeast repeats body, taking n from the counter each time, while the
// counter is at least n.
func (g *generator) whileAtLeast(counter Reg, n int, body func()) {
	done := g.NewLabel()
	g.Branch(counter, Less, n, done)
	g.AlignLoop()
	again := g.here()
	body()
	g.add(counter, -n)
	g.Branch(counter, GreaterEqual, n, again)
	g.Bind(done)
}

// countDown is whileAtLeast for a counter in memory. It overwrites scratch.
func (g *generator) countDown(counter Mem, n int, scratch Reg, body func()) {
	done := g.NewLabel()
	g.LoadInt(scratch, counter, wordSize)
	g.Branch(scratch, Less, n, done)
	again := g.here()
	body()
	g.LoadInt(scratch, counter, wordSize)
	g.add(scratch, -n)
	g.StoreInt(counter, scratch, wordSize)
	g.Branch(scratch, GreaterEqual, n, again)
	g.Bind(done)
}

// copyOf returns a word of the work area that starts with the word at src.
func (g *generator) copyOf(src Mem, scratch Reg) Mem {
	word := g.work.word()
	g.LoadInt(scratch, src, wordSize)
	g.StoreInt(word, scratch, wordSize)
	return word
}

// finish maps the code, and returns it with the offsets of its labels.
func (g *generator) finish() (*code, []int, error) {
	if g.work.peak > kernel.WorkSize {
		return nil, nil, fault.New(fault.Limit, "the kernel is too large for its frame")
	}
	bytes, offsets := g.Finish()
	if len(bytes) > maxCode {
		return nil, nil, fault.New(fault.Limit, "the kernel is too long for its branches")
	}
	c, err := newCode(bytes)
	return c, offsets, err
}

// plainKernel is finish for a kernel that Go code can stand in for. It is nil if the code cannot be mapped.
func (g *generator) plainKernel() kernel.Kernel {
	c, _, err := g.finish()
	if err != nil {
		return nil
	}
	return c
}
