package jit

import "github.com/weft/weft/internal/kernel"

// Transpose implements [kernel.Backend]. A step transposes a square in each piece of some vectors.
func (b *Backend) Transpose(spec kernel.Transpose) kernel.Kernel {
	g := newGenerator(b.newMachine())
	height, width := spec.Step(g.traits.VectorBytes)
	side := pieceBytes / spec.Size
	scratch, rows, src, dst, walker := g.newReg(), g.newReg(), g.newReg(), g.newReg(), g.newReg()
	srcStride, dstStride, srcStart, dstStart := g.newReg(), g.newReg(), g.newReg(), g.newReg()
	g.LoadInt(dstStart, pointerOf(0), wordSize)
	g.LoadInt(dstStride, rowStrideOf(0), wordSize)
	g.LoadInt(srcStart, pointerOf(1), wordSize)
	g.LoadInt(srcStride, colStrideOf(1), wordSize)
	// The inner loop follows the source, which is the side that is not in cache yet.
	g.countDown(g.copyOf(tileCols, scratch), width, scratch, func() {
		g.Address(src, Mem{Base: srcStart})
		g.Address(dst, Mem{Base: dstStart})
		g.LoadInt(rows, tileRows, wordSize)
		g.whileAtLeast(rows, height, func() {
			g.Address(walker, Mem{Base: src})
			block := g.newBlock()
			squares := g.loadLines(block, side, width, walker, srcStride)
			for run := 1; run < side; run *= 2 {
				zipped := make([]Value, side)
				for i := range side / 2 {
					zipped[2*i], zipped[2*i+1] = g.Zip(block, squares[i], squares[i+side/2], spec.Size)
				}
				squares = zipped
			}
			g.storeLines(block, squares, height, dst, dstStride)
			block.emit()
			g.add(src, height*spec.Size)
		})
		for range width {
			g.AddInt(srcStart, srcStride)
		}
		g.add(dstStart, width*spec.Size)
	})
	g.Return()
	return g.plainKernel()
}

// loadLines fills so many vectors from lines that lie a stride apart, and moves at past them.
// If there are more lines than vectors, each is a piece.
func (g *generator) loadLines(b *Block, count, lines int, at, stride Reg) []Value {
	vectors := make([]Value, count)
	for line := range lines {
		load := func(dst Vec, _ []Operand) {
			if lines == count {
				g.Load(dst, Mem{Base: at})
			} else {
				g.LoadPiece(dst, line/count, Mem{Base: at})
			}
			g.AddInt(at, stride)
		}
		if line < count {
			vectors[line] = b.Add(0, load)
		} else {
			vectors[line%count] = b.Add(Tied, load, vectors[line%count])
		}
	}
	return vectors
}

// storeLines is the inverse of loadLines.
func (g *generator) storeLines(b *Block, vectors []Value, lines int, at, stride Reg) {
	for line := range lines {
		b.Add(Void, func(_ Vec, src []Operand) {
			if lines == len(vectors) {
				g.Store(Mem{Base: at}, src[0].Reg)
			} else {
				g.StorePiece(Mem{Base: at}, src[0].Reg, line/len(vectors))
			}
			g.AddInt(at, stride)
		}, vectors[line%len(vectors)])
	}
}
