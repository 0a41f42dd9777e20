package cpu

import (
	"context"
	"encoding/binary"
	"runtime"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// maxDepth is the most steps in one call of a kernel. It keeps a panel of B in the first-level cache while the rows
// of A go by, or with AVX-512 in the second. It decides how sums round, and so is the same for every backend.
const maxDepth = 384

// packing is the order in which kernels read a product's B. It follows from B and
// the backend alone, so products with any number of rows share packed weights.
//
// For each point on the outer axes there is one panel after another. A panel holds
// its chunks, a chunk its taps, and a tap one row after another, each with a lane for
// every column. Scales and zero points are packed in the same way, with a row for each block.
type packing struct {
	kernels *kernels
	format

	// Where the elements lie in B, in bytes, or in codes where those share bytes.
	origin         int
	outer          []axis
	cols, channels line
	taps           []int

	panels           int
	width, lastWidth int // Of the panels, in columns, with any padding.
	chunks           int
	chunkWidth       int // In channels.
	depth            int // The rows in all chunks.
	bytes            int // For one point on the outer axes.
}

// line is an axis of B.
type line struct{ size, stride int }

// panel is a strip of columns as wide as one kernel's tile.
type panel struct{ col, width int }

// chunk is a range of channels, with all taps.
type chunk struct {
	first, channels int
	depth           int // The rows in the chunks before it.
}

// packingOf returns the packing of a problem's B. A chunk is whole blocks of so many channels.
func packingOf(k *kernels, p *problem, f format, sum dtype.Type, block int) packing {
	// Some cores take two turns for the widest vectors, so those must not add a third to the columns.
	if bytes := p.cols.Size * sum.Size(); 3*roundUp(bytes, k.vectorBytes) >= 4*roundUp(bytes, k.narrow.vectorBytes) {
		k = k.narrow
	}
	b := packing{
		kernels: k, format: f,
		origin:   p.origins[operandB],
		cols:     line{p.cols.Size, p.cols.Stride[operandB]},
		channels: line{p.channels.Size, p.channels.Stride[operandB]},
		taps:     p.taps(func(i int) int { return p.space[i].TapStride }),
	}
	for _, a := range p.outer {
		b.outer = append(b.outer, axis{Size: a.Size, Stride: []int{a.Stride[operandB]}})
	}
	b.cutPanels(k.Geometry(), sum)
	b.cutChunks(evenBlock(b.channels.size, maxDepth*b.perStep, block))
	return b
}

// beside returns the packing of a matrix [blocks, N] that goes with B.
func (b *packing) beside(a array.Array) packing {
	size, other := a.DType.Size(), *b
	other.format, other.origin = formatOf(a.DType), a.Offset*size
	other.channels, other.cols = line{a.Shape[0], a.Strides[0] * size}, line{a.Shape[1], a.Strides[1] * size}
	other.cutChunks(a.Shape[0])
	return other
}

func (b *packing) cutChunks(width int) {
	if b.channels.size > 0 {
		b.chunkWidth, b.chunks = width, ceilDiv(b.channels.size, width)
	}
	b.depth = b.rowsOf(b.channels.size) * len(b.taps)
	b.bytes = b.widthOf(0, b.panels) * b.depth * b.lane
}

// cutPanels covers the columns with panels. A last lone vector, which would leave
// the multipliers half idle, joins the panel before it if there is room.
func (b *packing) cutPanels(g kernel.Geometry, sum dtype.Type) {
	lanes := g.VectorBytes / sum.Size()
	vectors := ceilDiv(b.cols.size, lanes)
	b.panels = ceilDiv(vectors, g.Vectors)
	last := vectors - (b.panels-1)*g.Vectors
	if last == 1 && b.panels > 1 && g.Vectors < len(g.Rows) {
		b.panels, last = b.panels-1, g.Vectors+1
	}
	b.width, b.lastWidth = g.Vectors*lanes, last*lanes
	if b.panels == 1 {
		b.width = b.lastWidth
	}
}

func (b *packing) panel(i int) panel { return panel{i * b.width, b.widthOf(i, i+1)} }

// widthOf returns the columns in the panels from first up to end.
func (b *packing) widthOf(first, end int) int {
	if end == b.panels {
		return (end-1-first)*b.width + b.lastWidth
	}
	return (end - first) * b.width
}

func (b *packing) chunk(i int) chunk {
	first := i * b.chunkWidth
	return chunk{first, min(b.chunkWidth, b.channels.size-first), b.rowsOf(first) * len(b.taps)}
}

// offsetOf returns where a panel's chunk starts among the bytes of one point on the
// outer axes.
func (b *packing) offsetOf(c chunk, pn panel) int {
	return (pn.col*b.depth + c.depth*pn.width) * b.lane
}

// direction is which way [packing.transfer] copies.
type direction bool

const pack, unpack direction = true, false

// transfer copies one chunk of one panel between its packed form and B, which starts at
// an offset from plain. Packing clears the padding: junk could be denormal, and slow.
func (b *packing) transfer(
	f *kernel.Frame, way direction, packed, plain unsafe.Pointer, offset int, c chunk, pn panel,
) {
	cols, pitch, rows := min(pn.width, b.cols.size-pn.col), pn.width*b.lane, b.rowsOf(c.channels)
	if way == pack && (cols < pn.width || rows*b.perLane != c.channels) {
		clear(bytesAt(packed, len(b.taps)*rows*pitch))
	}
	for i, tap := range b.taps {
		start, first := unsafe.Add(packed, i*rows*pitch), offset+tap+c.first*b.channels.stride+pn.col*b.cols.stride
		if b.isCodes() {
			codes := codeBlock{plain, first, line{c.channels, b.channels.stride}, line{cols, b.cols.stride}}
			if way == pack {
				b.packCodes(start, pitch, codes)
			} else {
				b.unpackCodes(start, pitch, codes)
			}
			continue
		}
		// The two int16 of a step lie side by side.
		for part := range min(b.perLane, c.channels) {
			to := kernel.Operand{Ptr: unsafe.Add(start, part*b.bits/8), RowStride: pitch, ColStride: b.lane}
			from := kernel.Operand{
				Ptr:       unsafe.Add(plain, first+part*b.channels.stride),
				RowStride: b.channels.stride * b.perLane, ColStride: b.cols.stride,
			}
			if way == unpack {
				to, from = from, to
			}
			b.kernels.move(f, b.bits/8, to, from, b.rowsOf(c.channels-part), cols)
			if way == unpack && b.halved {
				clearLowerHalves(to, rows, cols)
			}
		}
	}
}

// transferPanel is transfer for a whole panel, which is numbered through the outer axes.
func (b *packing) transferPanel(way direction, packed unsafe.Pointer, plain array.Storage, i int) {
	w := takeWorker()
	defer w.release(0)
	outer, pn, at := i/b.panels, b.panel(i%b.panels), []int{b.origin}
	loopnest.Seek(b.outer, at, outer)
	for j := range b.chunks {
		c := b.chunk(j)
		b.transfer(w.frame, way, unsafe.Add(packed, outer*b.bytes+b.offsetOf(c, pn)), plain.Ptr, at[0], c, pn)
	}
}

// eachPanel shares the panels, which are numbered through the outer axes, among threads.
func (b *packing) eachPanel(x executor, do func(i int)) error {
	return x.For(loopnest.Count(b.outer)*b.panels, b.depth*b.width*b.perLane/2, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			do(i)
		}
		return nil
	})
}

// packingKey is equal for packings that are.
type packingKey struct {
	kernels                   *kernels
	format                    format
	origin, chunkWidth, width int
	cols, channels            line
	rest                      string // The outer axes and the taps, which a plain matrix lacks.
}

func (b *packing) key() packingKey {
	key := packingKey{b.kernels, b.format, b.origin, b.chunkWidth, b.width, b.cols, b.channels, ""}
	if len(b.outer) == 0 && len(b.taps) == 1 {
		return key
	}
	rest := binary.AppendUvarint(make([]byte, 0, 64), uint64(len(b.outer)))
	for _, a := range b.outer {
		rest = binary.AppendVarint(binary.AppendUvarint(rest, uint64(a.Size)), int64(a.Stride[0]))
	}
	for _, tap := range b.taps {
		rest = binary.AppendVarint(rest, int64(tap))
	}
	key.rest = string(rest)
	return key
}

// packedWeights is a constant B in packed form.
type packedWeights struct {
	packing
	data  unsafe.Pointer
	marks []kernel.Mark // If the packing is marked.
	block *array.Block  // It owns both.
}

// Restore implements [device.Reversible]. It takes one thread, since elements of B
// may share their memory.
func (w *packedWeights) Restore(data array.Storage) {
	for i := range loopnest.Count(w.outer) * w.panels {
		w.transferPanel(unpack, w.data, data, i)
	}
	runtime.KeepAlive(w)
}

// packWeights packs a constant B that lies in a layout, once for all plans that agree on how.
func (d *Device) packWeights(b *packing, weights device.Constant, l shape.Layout) (*packedWeights, error) {
	derived, err := weights.Derive(b.key(), func(plain array.Storage) (any, error) {
		outer, marks := loopnest.Count(b.outer), 0
		if b.isMarked() {
			marks = outer * b.panels * b.depth
		}
		w := &packedWeights{packing: b.narrowest(plain, l)}
		size := outer * w.bytes
		err := d.allocate(dtype.Uint8, size+marks, func() unsafe.Pointer {
			w.block = array.NewBlock(size + marks)
			w.data = w.block.Storage().Ptr
			return unsafe.Pointer(w.block)
		})
		if err != nil {
			return nil, err
		}
		if marks > 0 {
			w.marks = unsafe.Slice((*kernel.Mark)(unsafe.Add(w.data, size)), marks)
		}
		return w, w.eachPanel(d.executor(context.Background()), func(i int) {
			w.transferPanel(pack, w.data, plain, i)
			if marks > 0 {
				w.markPanel(i)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	return derived.(*packedWeights), nil
}

// stripe returns where panel i has a row, for a B without outer axes.
func (w *packedWeights) stripe(i, row int) kernel.Stripe {
	if w == nil {
		return kernel.Stripe{}
	}
	at := w.offsetOf(chunk{depth: row}, w.panel(i))
	return kernel.Stripe{Ptr: unsafe.Add(w.data, at), Stride: w.width * w.depth * w.lane}
}
