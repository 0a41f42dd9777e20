package jit

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// window is one vector's worth of a part of the source, from an element on.
type window struct{ part, first int }

// Shuffle implements [kernel.Backend]. Each step covers as many positions as a
// vector has lanes, and makes every vector of the output by permuting and
// blending the few windows of the source that hold its elements.
func (b *Backend) Shuffle(spec kernel.Shuffle) kernel.Kernel {
	g := newGenerator(b.newMachine())
	bytes := g.traits.VectorBytes
	lanes := bytes / spec.Size
	scratch, left, dst := g.newReg(), g.newReg(), g.newReg()
	parts := []Reg{g.newReg()}
	for !spec.Repeat && len(parts) < spec.Parts {
		parts = append(parts, g.newReg())
	}
	next := [2]Mem{g.copyOf(pointerOf(0), scratch), g.copyOf(pointerOf(1), scratch)}
	g.countDown(g.copyOf(tileRows, scratch), 1, scratch, func() {
		for i, r := range []Reg{dst, parts[0]} {
			g.LoadInt(r, next[i], wordSize)
			g.LoadInt(scratch, rowStrideOf(i), wordSize)
			g.AddInt(scratch, r)
			g.StoreInt(next[i], scratch, wordSize)
		}
		for i, r := range parts[1:] {
			g.LoadInt(r, colStrideOf(1), wordSize)
			g.AddInt(r, parts[i])
		}
		g.LoadInt(left, tileCols, wordSize)
		g.whileAtLeast(left, lanes, func() {
			block := g.newBlock()
			for v := range spec.Parts {
				block.store(Mem{dst, v * bytes}, g.shuffled(block, spec, parts, v))
			}
			block.emit()
			g.add(dst, spec.Parts*bytes)
			for _, r := range parts {
				g.add(r, spec.Step*bytes)
			}
		})
	})
	g.Return()
	c, _, err := g.finish()
	if err != nil {
		return nil
	}
	return c
}

// shuffled returns vector v of a step's output.
func (g *generator) shuffled(b *Block, spec kernel.Shuffle, parts []Reg, v int) (result Value) {
	lanes, words := g.traits.VectorBytes/spec.Size, spec.Size/4
	// No window reaches past the elements that the step needs.
	low, high := min(0, (lanes-1)*spec.Step), max(0, (lanes-1)*spec.Step)
	sources, within := make([]window, lanes), make([]int, lanes)
	var windows []window
	for lane := range lanes {
		element := v*lanes + lane
		at := element / spec.Parts * spec.Step
		w := window{element % spec.Parts % len(parts), min(low+(at-low)/lanes*lanes, high-lanes+1)}
		sources[lane], within[lane] = w, at-w.first
		if !slices.Contains(windows, w) {
			windows = append(windows, w)
		}
	}
	for i, w := range windows {
		var from []int
		var mask []byte
		for word := range lanes * words {
			lane, chosen := word/words, uint64(0)
			if sources[lane] == w {
				chosen--
			}
			from, mask = append(from, within[lane]*words+word%words), append(mask, littleEndian(chosen, 4)...)
		}
		x := g.Permute(b, b.At(Mem{parts[w.part], w.first * spec.Size}), from)
		if i > 0 {
			x = g.Select(b, kernel.Select, dtype.Uint32, b.At(g.Constant(mask)), x, result)
		}
		result = x
	}
	return result
}
