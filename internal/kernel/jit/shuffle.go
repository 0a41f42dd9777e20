package jit

import (
	"maps"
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
			load := func(w window) Value { return block.At(Mem{parts[w.part], w.first * spec.Size}) }
			for v := range spec.Parts {
				block.Store(Mem{dst, v * bytes}, g.shuffled(block, spec, v, load))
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

// loadStepping is [lowering.load] for elements that are a step apart.
func (g *generator) loadStepping(l *lowering, t dtype.Type, src Mem, step int) *lanes {
	size := laneSize(t)
	vectors := make([]Value, l.units*size/4)
	for v := range vectors {
		start := v * g.traits.VectorBytes / size * step
		vectors[v] = g.shuffled(l.b, kernel.Shuffle{Size: size, Step: step, Parts: 1}, 0, func(w window) Value {
			return l.loadVector(t, src.Plus((start+w.first)*t.Size()))
		})
	}
	return lanesOf(size, vectors)
}

// shuffled returns vector v of a step's output. Windows whose elements lie in different
// lanes are blended first, and then take one permutation together.
func (g *generator) shuffled(b *Block, spec kernel.Shuffle, v int, load func(window) Value) Value {
	lanes, words := g.traits.VectorBytes/spec.Size, spec.Size/4
	var layers []map[int]window // The window that each lane of a blend is from.
	layerOf, from := map[int]int{}, make([]int, 0, lanes*words)
	for lane := range lanes {
		w, within := sourceOf(spec, lanes, v*lanes+lane)
		layer := slices.IndexFunc(layers, func(l map[int]window) bool {
			other, taken := l[within]
			return !taken || other == w
		})
		if layer < 0 {
			layer, layers = len(layers), append(layers, map[int]window{})
		}
		layers[layer][within], layerOf[lane] = w, layer
		for word := range words {
			from = append(from, within*words+word)
		}
	}
	return blended(g, b, spec.Size, layerOf, func(layer int) Value {
		return g.Permute(b, blended(g, b, spec.Size, layers[layer], load), from)
	})
}

// sourceOf returns the window that has an element of a step's output, and its lane there. No window
// reaches past the elements that the step needs. They overlap by one, which staggers their lanes.
func sourceOf(spec kernel.Shuffle, lanes, element int) (w window, lane int) {
	low, high := min(0, (lanes-1)*spec.Step), max(0, (lanes-1)*spec.Step)
	at := element / spec.Parts * spec.Step
	if !spec.Repeat {
		w.part = element % spec.Parts
	}
	w.first = min(low+(at-low)/(lanes-1)*(lanes-1), high-lanes+1)
	return w, at - w.first
}

// blended returns a vector that has in each lane, of a size, the same lane of the source that is listed for it.
func blended[S comparable](g *generator, b *Block, size int, sources map[int]S, get func(S) Value) Value {
	var result Value
	var done []S
	for _, lane := range slices.Sorted(maps.Keys(sources)) {
		source := sources[lane]
		if slices.Contains(done, source) {
			continue
		}
		x, mask := get(source), make([]byte, g.traits.VectorBytes)
		for i := range mask {
			if other, listed := sources[i/size]; listed && other == source {
				mask[i] = 0xff
			}
		}
		if done != nil {
			x = g.Select(b, kernel.Select, dtype.Uint32, b.At(g.Constant(mask)), x, result)
		}
		result, done = x, append(done, source)
	}
	return result
}
