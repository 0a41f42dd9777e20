package jit

import "github.com/weft/weft/internal/kernel"

// Transpose implements [kernel.Backend]. It handles elements of 4 and 8 bytes, in
// squares of one vector by as many.
func (b *Backend) Transpose(size int) (kernel.Kernel, int) {
	if size < 4 {
		return nil, 0
	}
	g := newGenerator(b.newMachine())
	bytes := g.traits.VectorBytes
	side := bytes / size
	scratch, rows, src, dst, walker := g.newReg(), g.newReg(), g.newReg(), g.newReg(), g.newReg()
	srcStride, dstStride, srcStart, dstStart := g.newReg(), g.newReg(), g.newReg(), g.newReg()
	g.LoadInt(dstStart, pointerOf(0), wordSize)
	g.LoadInt(dstStride, rowStrideOf(0), wordSize)
	g.LoadInt(srcStart, pointerOf(1), wordSize)
	g.LoadInt(srcStride, colStrideOf(1), wordSize)
	// The inner loop follows the source, which is the side that is not in cache yet.
	g.countDown(g.copyOf(tileCols, scratch), side, scratch, func() {
		g.Address(src, Mem{Base: srcStart})
		g.Address(dst, Mem{Base: dstStart})
		g.LoadInt(rows, tileRows, wordSize)
		g.whileAtLeast(rows, side, func() {
			g.Address(walker, Mem{Base: src})
			block := g.newBlock()
			square := make([]Value, side)
			for i := range square {
				square[i] = block.Add(0, func(v Vec, _ []Operand) {
					g.Load(v, Mem{Base: walker})
					g.AddInt(walker, srcStride)
				})
			}
			for run := 1; run < side; run *= 2 {
				for i := range square {
					if i&run == 0 {
						square[i], square[i+run] = g.Interleave(block, square[i], square[i+run], run*size)
					}
				}
			}
			for _, x := range square {
				block.Add(Void, func(_ Vec, src []Operand) {
					g.Store(Mem{Base: dst}, src[0].Reg)
					g.AddInt(dst, dstStride)
				}, x)
			}
			block.emit()
			g.add(src, bytes)
		})
		for range side {
			g.AddInt(srcStart, srcStride)
		}
		g.add(dstStart, bytes)
	})
	g.Return()
	c, _, err := g.finish()
	if err != nil {
		return nil, 0
	}
	return c, side
}
