package cpu

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// panel is a strip of columns as wide as one kernel's tile. Packed, it has one
// row of that width for each step of depth.
type panel struct {
	col, width int // In columns. The width includes any padding.
	height     int // The most rows in a tile.
	kernels    []kernel.Kernel
}

// cutPanels covers the columns with panels. A last lone vector, which would leave
// the multipliers half idle, joins the panel before it if there is room.
func (p *product) cutPanels() error {
	g := p.kernels.Geometry()
	lanes := g.VectorBytes / p.sumSize
	byWidth := map[int][]kernel.Kernel{}
	for col := 0; col < p.cols.Size; {
		left := ceilDiv(p.cols.Size-col, lanes)
		vectors := min(left, g.Vectors)
		if left == g.Vectors+1 && left <= len(g.Rows) {
			vectors = left
		}
		height := g.Rows[vectors-1]
		for rows := len(byWidth[vectors]) + 1; rows <= height; rows++ {
			k, err := p.kernels.multiply(kernel.Multiply{Type: p.element, Rows: rows, Vectors: vectors, Depthwise: p.depthwise})
			if err != nil {
				return err
			}
			byWidth[vectors] = append(byWidth[vectors], k)
		}
		p.panels = append(p.panels, panel{col: col, width: vectors * lanes, height: height, kernels: byWidth[vectors]})
		col += vectors * lanes
	}
	return nil
}

func widthOf(panels []panel) int {
	last := &panels[len(panels)-1]
	return last.col + last.width - panels[0].col
}

// pack copies one chunk of channels of B, for one panel, to dst. Columns past the
// last one are cleared: junk could be denormal, and slow.
func (p *product) pack(w *worker, dst, b unsafe.Pointer, c *chunk, pn *panel) {
	cols, pitch := min(pn.width, p.cols.Size-pn.col), pn.width*p.sumSize
	steps := p.stepsOf(c.channels)
	if cols < pn.width || steps*p.perStep != c.channels {
		clear(bytesAt(dst, len(p.tapsOfB)*steps*pitch))
	}
	size := p.element.Size()
	src := kernel.Operand{RowStride: p.channels.Stride[operandB] * p.perStep, ColStride: p.cols.Stride[operandB]}
	for i, tap := range p.tapsOfB {
		// The two int16 of a step lie side by side.
		for part := range min(p.perStep, c.channels) {
			src.Ptr = unsafe.Add(b, tap+(c.first+part)*p.channels.Stride[operandB]+pn.col*src.ColStride)
			to := kernel.Operand{Ptr: unsafe.Add(dst, i*steps*pitch+part*size), RowStride: pitch, ColStride: p.sumSize}
			p.kernels.move(w.frame, size, to, src, ceilDiv(c.channels-part, p.perStep), cols)
		}
	}
}

// packedOffset returns where a panel's chunk starts in the packed weights of one
// position on the outer axes.
func (p *product) packedOffset(c *chunk, pn *panel) int {
	return (pn.col*p.depth + c.depth*pn.width) * p.sumSize
}

// packAll packs all of B into dst.
func (p *product) packAll(x executor, dst unsafe.Pointer, b array.Storage) error {
	return x.For(loopnest.Count(p.outer)*len(p.panels), p.depth*p.panels[0].width/2, func(lo, hi int) error {
		w := takeWorker()
		defer w.release(0)
		for i := lo; i < hi; i++ {
			outer, pn := i/len(p.panels), &p.panels[i%len(p.panels)]
			at := append(w.outer[:0], p.origins...)
			loopnest.Seek(p.outer, at, outer)
			from := unsafe.Add(b.Ptr, at[operandB])
			for j := range p.chunks {
				p.pack(w, unsafe.Add(dst, outer*p.packedSize+p.packedOffset(&p.chunks[j], pn)), from, &p.chunks[j], pn)
			}
		}
		return nil
	})
}

// packWeights packs a constant B, once for all plans that agree on how.
func (p *product) packWeights(d *Device, t *device.Task) error {
	how := append([]int{p.origins[operandB], p.chunks[0].channels}, p.tapsOfB...)
	for _, a := range append([]axis{p.cols, p.channels}, p.outer...) {
		how = append(how, a.Size, a.Stride[operandB])
	}
	key := fmt.Sprint(p.kernels.Name(), len(p.tapsOfB), how)
	packed, err := t.Weights.Derive(key, func(weights array.Storage) (any, error) {
		packed, err := d.Alloc(dtype.Uint8, loopnest.Count(p.outer)*p.packedSize)
		if err != nil {
			return nil, err
		}
		return packed, p.packAll(d.executor(context.Background()), packed.Ptr, weights)
	})
	if err == nil {
		p.packed = packed.(array.Storage).Ptr
	}
	return err
}
