package cpu

import (
	"runtime"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// maxPacked is the most scratch memory that holds all of a B that is not constant.
const maxPacked = 64 << 20

func (p *product) run(x executor, data []array.Storage) error {
	size := loopnest.Count(p.outer) * p.b.bytes
	switch {
	case p.packed != nil:
		defer runtime.KeepAlive(p) // It owns the memory of the weights.
		return p.runAll(x, data, p.packed.data)
	case p.boxes.count < 3 || size == 0 || size > maxPacked:
		return p.runAll(x, data, nil)
	}
	// Each box would pack B again.
	lender := takeWorker()
	defer lender.release(0)
	packed := lender.scratch[3].reserve(size)
	if err := p.b.eachPanel(x, func(i int) { p.b.transferPanel(pack, packed, data[operandB], i) }); err != nil {
		return err
	}
	return p.runAll(x, data, packed)
}

func (p *product) runAll(x executor, data []array.Storage, packed unsafe.Pointer) error {
	if x.inline(p.items, p.itemTime) {
		return p.runItems(x, data, packed, 0, p.items)
	}
	return x.split(p.items, p.itemTime, func(lo, hi int) error { return p.runItems(x, data, packed, lo, hi) })
}

func (p *product) runItems(x executor, data []array.Storage, packed unsafe.Pointer, lo, hi int) (err error) {
	w := takeWorker()
	defer w.release(len(data))
	plain := len(p.origins)
	it := item{product: p, w: w, data: data[:plain], corner: w.outer[:plain]}
	if p.kind.Type == dtype.Int8 {
		it.runs = data[len(data)-2:]
	}
	for i := lo; i < hi && err == nil; i++ {
		err = it.run(x, packed, i)
	}
	w.frame.Panel = kernel.Panel{}
	return err
}

// item is the state of one piece of a product.
type item struct {
	*product
	w          *worker
	data       []array.Storage
	runs       []array.Storage // The scales and the sums of an int8 A.
	excess     []int32         // That of the current call of the chunk, if the kernels have one.
	corner     []int           // Each operand's offset, at the item's point on the outer axes.
	weights    unsafe.Pointer  // The packed B for that point, or nil.
	point      int             // The number of that point.
	first, end int             // The panels.
	sums       kernel.Operand
}

func (it *item) run(x executor, packed unsafe.Pointer, i int) error {
	p, box := it.product, &it.w.box
	i, group := divide(i, p.groups)
	it.first, it.end = group*p.group, min((group+1)*p.group, p.b.panels)
	it.point, i = divide(i, p.boxes.count)
	p.boxes.locate(i, box)
	copy(it.corner, p.origins)
	loopnest.Seek(p.outer, it.corner, it.point)
	if packed != nil {
		it.weights = unsafe.Add(packed, it.point*p.b.bytes)
	}
	if p.direct {
		stride := p.rows[0].Stride[operandC]
		it.sums = kernel.Operand{Ptr: it.address(operandC, box.firstRow*stride+it.col()*p.sumSize), RowStride: stride}
	} else {
		it.sums = kernel.Operand{Ptr: it.w.scratch[0].reserve(box.rows * p.pitch), RowStride: p.pitch}
	}
	if p.b.depth == 0 {
		clear(bytesAt(it.sums.Ptr, box.rows*p.pitch))
	}
	for j := range p.b.chunks {
		it.multiply(j)
		if j%16 == 15 && x.ctx.Err() != nil {
			return x.ctx.Err()
		}
	}
	if p.direct {
		return nil
	}
	return it.finish()
}

// col returns the item's first column.
func (it *item) col() int { return it.first * it.b.width }

// colCount returns the item's columns, without padding.
func (it *item) colCount() int { return min(it.b.widthOf(it.first, it.end), it.cols.Size-it.col()) }

// address returns a place in an operand, at the item's point on the outer axes.
func (it *item) address(operand, offset int) unsafe.Pointer {
	return unsafe.Add(it.data[operand].Ptr, it.corner[operand]+offset)
}

// rowsOfA returns the address of the box's first row for a chunk.
func (it *item) rowsOfA(c chunk) unsafe.Pointer {
	p, w := it.product, it.w
	a := it.address(operandA, c.first*p.channels.Stride[operandA]+it.col()*p.cols.Stride[operandA])
	if p.stagedSize == 0 {
		return unsafe.Add(a, p.boxes.origin(&w.box))
	}
	s := stager{&p.boxes, p.b.kernels, w, p.widening, &w.box, p.element.Size(), c.channels, p.channels.Stride[operandA]}
	if p.depthwise {
		s.count, s.spacing = it.colCount(), p.cols.Stride[operandA]
	}
	staged := w.scratch[1].reserve(p.stagedSize)
	if c.channels%p.b.perLane != 0 && !p.depthwise {
		clear(bytesAt(staged, p.stagedSize)) // What pads B need not stand for 0.
	}
	s.stage(0, staged, a)
	return staged
}

// packedChunk is one chunk of an item's panels.
type packedChunk struct {
	start  unsafe.Pointer // Of the first panel.
	stride int            // The bytes from one panel to the next.
	depth  int            // The rows in each panel before the chunk.
	size   int            // The bytes from the start to the end of the packed memory.
}

// chunkOfB returns a chunk of the weights, or else packs one.
func (it *item) chunkOfB(c chunk) packedChunk {
	b := &it.b
	if it.weights != nil {
		stride := b.width * b.depth * b.lane
		return packedChunk{unsafe.Add(it.weights, it.first*stride), stride, c.depth, b.bytes - it.first*stride}
	}
	depth := b.rowsOf(c.channels) * len(b.taps)
	packed := packedChunk{start: it.w.scratch[2].reserve(depth * it.pitch), stride: b.width * depth * b.lane}
	packed.size = b.widthOf(it.first, it.end) * depth * b.lane
	for i := it.first; i < it.end; i++ {
		b.transfer(it.w.frame, pack, it.rowOfB(packed, i, 0), it.data[operandB].Ptr, it.corner[operandB], c, b.panel(i))
	}
	return packed
}

// rowOfB returns a row of panel i, counted from the start of a chunk.
func (it *item) rowOfB(c packedChunk, i, row int) unsafe.Pointer {
	return unsafe.Add(c.start, (i-it.first)*c.stride+(c.depth+row)*it.b.widthOf(i, i+1)*it.b.lane)
}

// multiply adds a chunk to the sums.
func (it *item) multiply(index int) {
	p, f := it.product, &it.w.frame.Panel
	c, calls, lastChunk := p.b.chunk(index), p.calls, index == p.b.chunks-1
	if lastChunk {
		calls = p.lastCalls
	}
	a, b := it.rowsOfA(c), it.chunkOfB(c)
	f.A, f.B.Stride, f.CStride = a, b.stride, it.sums.RowStride
	var excess []int32
	if n := len(calls) * it.w.box.rows; p.kind.HasExcess() {
		excess = unsafe.Slice((*int32)(it.w.scratch[4].reserve(4*n)), n)
		clear(excess)
	}
	for i := it.first; i < it.end; {
		panels := it.panelsAtOnce(i)
		across := (i - it.first) * p.b.width * p.sumSize
		if p.scales != nil {
			f.Scales, f.Zeros = p.scales.stripe(i, c.first/p.block), p.zeros.stripe(i, c.first/p.block)
		}
		if p.depthwise {
			f.A = unsafe.Add(a, across)
		}
		for j := range calls {
			f.Segments, f.Count, f.Accumulate = &calls[j].segments[0], len(calls[j].segments), index+j
			f.B.Ptr = it.rowOfB(b, i, calls[j].depth)
			f.Marks = p.packed.marksFrom(it.point*p.b.panels+i, c.depth+calls[j].depth)
			if excess != nil {
				it.excess = excess[j*it.w.box.rows:]
			}
			if panels > 0 {
				it.locateTiles(c, 0, 1, across)
				_ = p.wide[panels-1].Run(it.w.frame) // A product cannot fail.
				continue
			}
			switch {
			case j+1 < len(calls):
				f.Ahead = it.rowOfB(b, i, calls[j+1].depth)
			case i+1 < it.end:
				f.Ahead = it.rowOfB(b, i+1, 0)
			case !lastChunk && it.weights != nil:
				f.Ahead = it.rowOfB(it.chunkOfB(p.b.chunk(index+1)), it.first, 0)
			default:
				f.Ahead = f.B.Ptr
			}
			// A prefetch from a page that was never touched walks the page tables, which outlasts the steps.
			if int(uintptr(f.Ahead)-uintptr(b.start))+calls[j].rows*p.b.widthOf(i, i+1)*p.b.lane > b.size {
				f.Ahead = f.B.Ptr
			}
			it.runTiles(c, i, across, lastChunk && j == len(calls)-1)
		}
		i += max(panels, 1)
	}
}

// panelsAtOnce returns how many panels, from panel i on, one call of a wide kernel takes. It is 0 if none applies.
func (it *item) panelsAtOnce(i int) int {
	end := it.end
	if end == it.b.panels && it.b.lastWidth != it.b.width {
		end--
	}
	return min(end-i, len(it.wide))
}

// locateTiles points the frame's panel at some tiles, from a row of the box on.
func (it *item) locateTiles(c chunk, row, tiles, across int) {
	f := &it.w.frame.Panel
	f.Rows, f.Tiles, f.C = &it.offsets[row], tiles, unsafe.Add(it.sums.Ptr, row*f.CStride+across)
	if it.excess != nil {
		f.Excess = unsafe.Pointer(&it.excess[row])
	}
	if it.runs != nil {
		const size = 4 // Of a scale and of a sum.
		run := it.kind.Coding.Run * it.b.perStep
		f.Runs.Stride = it.channels.Size / run * size
		at := (it.w.box.firstRow+row)*f.Runs.Stride + c.first/run*size
		f.Runs.Scales = unsafe.Add(it.runs[0].Ptr, it.runOrigins[0]+at)
		f.Runs.Sums = unsafe.Add(it.runs[1].Ptr, it.runOrigins[1]+at)
	}
}

// decodePanel replaces the frame's B with its plain form.
func (it *item) decodePanel(k kernel.Kernel, pn panel) {
	f, steps := &it.w.frame.Panel, 0
	for _, s := range unsafe.Slice(f.Segments, f.Count) {
		steps += s.Steps
	}
	f.Tiles, f.C = 1, it.w.scratch[4].reserve(steps*pn.width*it.sumSize)
	_ = k.Run(it.w.frame) // Decoding cannot fail.
	f.B.Ptr = f.C
}

// runTiles runs the kernels for panel i down all rows of the box. The rows that are
// left over are shared with the last whole tile, since a very short tile is slow.
func (it *item) runTiles(c chunk, i, across int, last bool) {
	f, box, pn, tall := &it.w.frame.Panel, &it.w.box, it.b.panel(i), &it.tall
	if i == it.b.panels-1 {
		tall = &it.lastTall
	}
	if tall.decode != nil {
		it.decodePanel(tall.decode, pn)
	}
	kernels, stepBytes := tall.byRows, pn.width*it.b.bits*it.b.perStep/8
	prefetches := kernel.Prefetches(pn.width*it.sumSize) * ceilDiv(box.rows, len(kernels))
	f.AheadStep = kernel.PrefetchDepth * stepBytes / prefetches
	for row := 0; row < box.rows; {
		height, left := len(kernels), box.rows-row
		tiles, spare := divide(left, height)
		switch {
		case spare == 0:
		case left < height:
			height, tiles = left, 1
		case left < 2*height:
			height, tiles = ceilDiv(left, 2), 1
		default:
			tiles--
		}
		it.locateTiles(c, row, tiles, across)
		clear(f.Touch[:])
		for k := 0; last && k < len(it.touched); k++ {
			j := it.touched[k]
			stride := it.rows[0].Stride[j]
			offset := (box.firstRow+row)*stride + pn.col*it.cols.Stride[j]
			f.Touch[k] = kernel.Operand{Ptr: it.address(j, offset), RowStride: stride}
		}
		_ = kernels[height-1].Run(it.w.frame) // A product cannot fail.
		row += height * tiles
	}
}

// finish runs the epilogue on the block of sums, for each run of rows that all
// its operands step through evenly.
func (it *item) finish() error {
	p, box := it.product, &it.w.box
	// The output takes the place of A, and the sums that of B.
	var storage pointers
	bases, at := storage.of(it.data), it.w.at[:len(it.data)]
	bases[operandA], bases[operandB] = bases[operandC], it.sums.Ptr
	run := p.rows[len(p.rows)-1].Size
	for done := 0; done < box.rows; {
		row := box.firstRow + done
		_, along := divide(row, run)
		rows := min(box.rows-done, run-along)
		copy(at, it.corner)
		loopnest.Seek(p.rows, at, row)
		p.cols.Advance(at, it.col())
		at[operandA], at[operandB] = at[operandC], done*p.pitch
		if err := p.epilogue.cover(it.w, bases[operandA:], at[operandA:], rows, it.colCount()); err != nil {
			return err
		}
		done += rows
	}
	return nil
}
