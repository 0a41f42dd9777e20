package jit

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Shuffle implements [kernel.Backend]. Each step covers as many columns as a vector has lanes.
func (b *Backend) Shuffle(spec kernel.Shuffle) kernel.Kernel {
	g := newGenerator(b.newMachine())
	bytes := g.traits.VectorBytes
	scratch, left, dst := g.newReg(), g.newReg(), g.newReg()
	runs := []Mem{{Base: g.newReg()}}
	for spec.Apart && len(runs) < spec.Parts {
		runs = append(runs, Mem{Base: g.newReg()})
	}
	next := [2]Mem{g.copyOf(pointerOf(0), scratch), g.copyOf(pointerOf(1), scratch)}
	g.countDown(g.copyOf(tileRows, scratch), 1, scratch, func() {
		for i, r := range []Reg{dst, runs[0].Base} {
			g.LoadInt(r, next[i], wordSize)
			g.LoadInt(scratch, rowStrideOf(i), wordSize)
			g.AddInt(scratch, r)
			g.StoreInt(next[i], scratch, wordSize)
		}
		for i, run := range runs[1:] {
			g.LoadInt(run.Base, colStrideOf(1), wordSize)
			g.AddInt(run.Base, runs[i].Base)
		}
		g.LoadInt(left, tileCols, wordSize)
		g.whileAtLeast(left, bytes/spec.Size, func() {
			block := g.newBlock()
			g.storeShuffled(block, Mem{Base: dst}, g.shuffled(block, spec, runs))
			block.emit()
			g.add(dst, spec.Parts*bytes)
			for _, run := range runs {
				g.add(run.Base, spec.Step*bytes)
			}
		})
	})
	g.Return()
	return g.plainKernel()
}

// storeShuffled stores the first piece of each vector, then the second of each, and so on.
func (g *generator) storeShuffled(b *Block, dst Mem, vectors []Value) {
	if len(vectors) == 1 {
		b.Store(dst, vectors[0])
		return
	}
	for piece := range g.traits.VectorBytes / pieceBytes {
		for v, x := range vectors {
			at := dst.Plus((piece*len(vectors) + v) * pieceBytes)
			b.Add(Void, func(_ Vec, src []Operand) { g.StorePiece(at, src[0].Reg, piece) }, x)
		}
	}
}

// loadStepping is [lowering.load] for elements of 4 or 8 bytes that are a step apart.
func (g *generator) loadStepping(l *lowering, t dtype.Type, src Mem, step int) *lanes {
	spec := kernel.Shuffle{Size: t.Size(), Step: step, Parts: 1}
	var vectors []Value
	for v := range l.units * t.Size() / 4 {
		vectors = append(vectors, g.shuffled(l.b, spec, []Mem{src.Plus(v * step * g.traits.VectorBytes)})...)
	}
	return lanesOf(t.Size(), vectors)
}

// shuffled returns a vector for each part of a step. Each of its pieces is the output for other
// columns, and is picked from the few windows of the source that hold its elements.
func (g *generator) shuffled(b *Block, spec kernel.Shuffle, runs []Mem) []Value {
	loaded, vectors := map[Mem]Value{}, make([]Value, spec.Parts)
	for v := range vectors {
		for i, w := range windowsOf(spec, runs, v) {
			if _, ok := loaded[w.start]; !ok {
				loaded[w.start] = g.loadPieces(b, w.start, spec.Step*pieceBytes)
			}
			picked := g.Pick(b, loaded[w.start], w.from)
			if i > 0 {
				picked = g.Select(b, kernel.Or, dtype.Uint32, vectors[v], picked)
			}
			vectors[v] = picked
		}
	}
	return vectors
}

// window is a piece's worth of the source, and the bytes that a piece of the output takes from it.
type window struct {
	start Mem
	from  [pieceBytes]byte
}

// windowsOf returns the windows for piece v of a step's output. None reaches past the
// elements that the step needs.
func windowsOf(spec kernel.Shuffle, runs []Mem, v int) (windows []window) {
	along, across := (pieceBytes-spec.Size)*spec.Step, (spec.Parts-1)*spec.Spacing*spec.Size
	low, high := min(along, 0)+min(across, 0), max(along, 0)+max(across, 0)+spec.Size
	for i := range pieceBytes {
		element := (v*pieceBytes + i) / spec.Size
		column, part := element/spec.Parts, element%spec.Parts
		at := (column*spec.Step+part*spec.Spacing)*spec.Size + i%spec.Size
		first := min(low+(at-low)/pieceBytes*pieceBytes, high-pieceBytes)
		start := runs[part%len(runs)].Plus(first)
		w := slices.IndexFunc(windows, func(w window) bool { return w.start == start })
		if w < 0 {
			w = len(windows)
			windows = append(windows, window{start, [pieceBytes]byte(slices.Repeat([]byte{NoByte}, pieceBytes))})
		}
		windows[w].from[i] = byte(at - first)
	}
	return windows
}

// loadPieces returns a vector whose pieces lie a distance apart.
func (g *generator) loadPieces(b *Block, first Mem, distance int) Value {
	if distance == pieceBytes {
		return b.At(first)
	}
	return b.Add(0, func(dst Vec, _ []Operand) {
		for i := range g.traits.VectorBytes / pieceBytes {
			g.LoadPiece(dst, i, first.Plus(i*distance))
		}
	})
}
