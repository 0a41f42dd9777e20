package jit

import (
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// followsMarks reports whether the registers hold sums of 16 bits, which go to the totals where a [kernel.Mark] says.
func (g *multiplyGenerator) followsMarks() bool { return g.Type == dtype.Uint8 && !g.sumsQuads() }

func (g *multiplyGenerator) startMarks() {
	for i := 0; g.followsMarks() && i < g.Panels; i++ {
		g.marks = append(g.marks, g.work.word())
	}
}

// rewindMarks goes back to those of the first row of B. It overwrites scratch and steps.
func (g *multiplyGenerator) rewindMarks() {
	if g.marks == nil {
		return
	}
	first, stride := stripeField(unsafe.Offsetof(layout.Panel.Marks))
	g.LoadInt(g.scratch, first, wordSize)
	g.LoadInt(g.steps, stride, wordSize)
	for _, next := range g.marks {
		g.StoreInt(next, g.scratch, wordSize)
		g.AddInt(g.scratch, g.steps)
	}
}

// markedSteps generates n steps of depth. Their branches wait for no product, so the processor
// finds a wrong guess while it still has earlier steps to multiply.
func (g *multiplyGenerator) markedSteps(n int) {
	for step := range n {
		whole, adding, done := g.NewLabel(), g.NewLabel(), g.NewLabel()
		mark := g.loadMark(step)
		g.Branch(mark, Equal, int(kernel.Continue), adding)
		g.Branch(mark, Less, int(kernel.Split), whole)
		g.restartSums(step, 0x00ff)
		g.restartSums(step, 0xff00)
		g.Jump(done)
		g.Bind(whole)
		g.restartSums(step, wholePairs)
		g.Jump(done)
		g.Bind(adding)
		g.step(step*g.rowBytes, step*g.Sum().Size())
		g.Bind(done)
	}
	for _, next := range g.marks {
		g.LoadInt(g.scratch, next, wordSize)
		g.add(g.scratch, n)
		g.StoreInt(next, g.scratch, wordSize)
	}
}

// loadMark returns a register with the sum of the panels' marks for a step.
func (g *multiplyGenerator) loadMark(step int) Reg {
	load := func(r Reg, next Mem) {
		g.LoadInt(r, next, wordSize)
		g.LoadInt(r, Mem{r, step}, 1)
	}
	load(g.scratch, g.marks[0])
	for _, next := range g.marks[1:] {
		load(g.ahead, next) // A tile of several panels has no other use for it.
		g.AddInt(g.scratch, g.ahead)
	}
	return g.scratch
}

// flush adds the sums to the totals.
func (g *multiplyGenerator) flush() {
	b, sums := g.blockAroundSums()
	g.eachSum(func(_, _ int, sum Vec) { g.addToTotal(b, sum, sums[sum]) })
	b.emit()
}

func (g *multiplyGenerator) addToTotal(b *Block, sum Vec, pairs Value) {
	b.Store(g.totals[sum], g.Select(b, kernel.Add, dtype.Int32, g.JoinHalves(b, pairs), b.At(g.totals[sum])))
}

const wholePairs = 0xffff

// restartSums flushes the sums and replaces them with the products of a step, for the bytes of
// each pair of B that a mask keeps. Going row by row spreads the stores among the products.
func (g *multiplyGenerator) restartSums(step int, mask uint64) {
	b, sums := g.blockAroundSums()
	for panel, at := range g.b {
		vectors := make([]Value, g.Vectors)
		for v := range vectors {
			vectors[v] = b.At(Mem{at, step*g.rowBytes + v*g.traits.VectorBytes})
			if mask != wholePairs {
				vectors[v] = g.Select(b, kernel.And, dtype.Uint32, vectors[v], b.Splat(2, mask))
			}
		}
		for row, a := range g.a {
			for v := range vectors {
				sum := g.sum(row, panel*g.Vectors+v)
				g.addToTotal(b, sum, sums[sum])
			}
			x := b.broadcast(Mem{a, step * g.Sum().Size()}, g.Sum().Size())
			for v, y := range vectors {
				sum := g.sum(row, panel*g.Vectors+v)
				b.Add(Void, func(_ Vec, src []Operand) { g.BytePairs(sum, src[0].Reg, src[1].Reg) }, x, y)
			}
		}
	}
	b.emit()
}
