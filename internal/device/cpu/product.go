package cpu

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

const (
	// maxDepth is the most steps in one call of a kernel. It keeps a panel of B in
	// the first-level cache while the rows of A go by.
	maxDepth = 384
	// blockOfA and blockOfC are the bytes that an item aims to keep in the
	// second-level cache.
	blockOfA = 200 << 10
	blockOfC = 96 << 10
	// maxPacked is the most scratch memory that holds all of a B that is not constant.
	maxPacked = 64 << 20
)

// product is a planned [device.MatMul] or [device.Conv].
//
// The work is cut into items: a box of rows by a group of panels. An item takes
// the channels a chunk at a time, sums into a dense block, and then runs the
// epilogue from there to the output. A is read where it lies if its channels are
// adjacent and it has no padding, so a convolution needs no matrix of patches.
type product struct {
	problem
	kernels          *kernels
	sumSize, perStep int // The bytes of a sum, and the channels in a step of depth.
	tapsOfB          []int
	chunks           []chunk
	depth            int // The steps in all chunks.
	panels           []panel
	group, groups    int // The panels in an item, and the items across the columns.
	boxes            boxes
	offsets          []int // Of the rows of a box.
	stagedSize       int   // The bytes of a staged box, or 0 if A is read in place.
	pitch            int   // The bytes of a row of the block of sums.
	epilogue         loop
	direct           bool           // The sums go straight to the output.
	packed           unsafe.Pointer // B, if it is constant.
	packedSize       int            // For one position on the outer axes.
	touched          []int          // The large operands of the epilogue, which the kernels prefetch.
	itemTime         float64
}

// chunk is a range of channels, with all taps.
type chunk struct {
	first, channels int
	depth           int // The steps in the chunks before it.
	slices          []slice
}

// slice is the part of a chunk for one call of a kernel.
type slice struct {
	segments     []kernel.Segment
	depth, steps int // The steps in the chunk before it, and in it.
}

func (p *product) stepsOf(channels int) int { return ceilDiv(channels, p.perStep) }

func (d *Device) planProduct(t *device.Task) (step, error) {
	p := &product{problem: problemOf(t), kernels: d.kernels}
	sum := p.element.Wide()
	p.sumSize, p.perStep = sum.Size(), sum.Size()/p.element.Size()
	// The plan grows with the length of a sum, which memory does not bound in broadcast operands.
	terms := p.channels.Size
	for _, e := range p.space {
		terms *= e.Taps
	}
	if err := d.Admit(dtype.Int64, terms); err != nil {
		return nil, err
	}
	p.tapsOfB = p.taps(func(i int) int { return p.space[i].TapStride })
	width := evenBlock(p.channels.Size, maxDepth*p.perStep, 16)
	for first := 0; first < p.channels.Size; first += width {
		c := chunk{first: first, channels: min(width, p.channels.Size-first), depth: p.depth}
		p.chunks, p.depth = append(p.chunks, c), p.depth+p.stepsOf(c.channels)*len(p.tapsOfB)
	}
	if err := p.cutPanels(); err != nil {
		return nil, err
	}
	p.cutItems(d.threads)
	p.locateA()
	if err := d.Admit(dtype.Uint8, p.stagedSize); err != nil {
		return nil, err
	}
	p.planEpilogue(t, sum)
	p.packedSize = widthOf(p.panels) * p.depth * p.sumSize
	if t.Weights != nil && p.depth > 0 {
		return p, p.packWeights(d, t)
	}
	return p, nil
}

// cutItems chooses the size of an item. That may follow the number of threads,
// because no sum is ever shared between items.
func (p *product) cutItems(threads int) {
	first := &p.panels[0]
	rows := 1
	perRow := min(p.channels.Size, maxDepth*p.perStep) * p.element.Size()
	if p.depthwise {
		perRow = min(p.cols.Size*p.sumSize, 256)
	}
	for _, e := range p.space {
		rows, perRow = rows*e.Size, perRow*e.Step
	}
	height := min(rows, max(4*first.height, min(blockOfA/max(perRow, 1), blockOfC/(min(p.cols.Size, 64)*p.sumSize))))
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	// If each thread keeps to its own rows, it finds the last layer's in its own caches.
	if loopnest.Count(p.outer) == 1 && rows >= 4*first.height*threads {
		height = ceilDiv(rows, roundUp(ceilDiv(rows, height), threads))
	}
	// Sums that take several chunks are touched so seldom that they need not stay
	// in cache, and a wider item reads its rows of A fewer times.
	p.group = min(len(p.panels), max(1, min(len(p.chunks)*len(p.chunks), 8)*blockOfC/(height*first.width*p.sumSize)))
	// With few rows, the time goes in fetching B.
	perSum := float64(p.depth*p.sumSize/4)*(p.kernels.productTime+0.2/float64(height)) + 0.1
	items := func() int { return loopnest.Count(p.outer) * ceilDiv(rows, height) * ceilDiv(len(p.panels), p.group) }
	for threads > 1 && items() < 12*threads && float64(height*p.group*first.width)*perSum > chunkTime/3 {
		switch {
		case p.group > 1 && (2*p.group*first.width > height || height < 8*first.height):
			p.group = ceilDiv(p.group, 2)
		case height >= 8*first.height:
			height = ceilDiv(height, 2)
		default:
			threads = 1
		}
	}
	p.groups = ceilDiv(len(p.panels), p.group)
	p.group = ceilDiv(len(p.panels), p.groups)
	p.boxes = cutBoxes(p.space, height, first.height)
	widest := 0
	for panels := range slices.Chunk(p.panels, p.group) {
		widest = max(widest, widthOf(panels))
	}
	p.pitch = widest * p.sumSize
	if p.pitch%128 == 0 && p.pitch > 128 {
		p.pitch += 64 // An odd number of lines spreads a panel's rows over all sets of the cache.
	}
	p.itemTime = 100 + float64(p.boxes.block*p.boxes.inner*widest)*perSum
}

// locateA decides where the kernels read A, and lists the runs that they read.
func (p *product) locateA() {
	if len(p.chunks) == 0 {
		p.boxes.inPlace()
		return
	}
	size, last := p.element.Size(), &p.space[len(p.space)-1]
	adjacent := p.channels.Stride[operandA] == size || p.channels.Size == 1
	// Rows a multiple of a page apart crowd into a few sets of each cache.
	crowded := len(p.chunks) > 1 && last.Stride%2048 == 0 && p.group >= 8
	switch {
	case p.depthwise:
		p.stagedSize = p.boxes.staged(p.pitch)
	case !adjacent || crowded || p.channels.Size%p.perStep != 0 || slices.ContainsFunc(p.space, func(e loopnest.Window) bool { return e.Padded() }):
		p.stagedSize = p.boxes.staged(p.stepsOf(p.chunks[0].channels) * p.sumSize)
	default:
		p.boxes.inPlace()
	}
	p.offsets = p.boxes.offsets()
	taps := p.taps(func(i int) int { return p.boxes.strides[i] * p.space[i].Dilation })
	for i := range p.chunks {
		c := &p.chunks[i]
		steps := p.stepsOf(c.channels)
		depth := 0
		for group := range slices.Chunk(taps, evenBlock(len(taps), max(1, maxDepth/steps), 1)) {
			s, end := slice{depth: depth, steps: len(group) * steps}, 0
			for j, tap := range group {
				if j > 0 && tap == end && !p.depthwise {
					s.segments[len(s.segments)-1].Steps += steps
				} else {
					s.segments = append(s.segments, kernel.Segment{Skip: tap - end, Steps: steps})
				}
				end = tap + steps*p.sumSize
			}
			c.slices, depth = append(c.slices, s), depth+s.steps
		}
	}
}

// planEpilogue plans the loop from the block of sums to the output. Its operands
// are the task's, with the block in place of A and B.
func (p *product) planEpilogue(t *device.Task, sum dtype.Type) {
	program := t.Program
	if program == nil {
		program = kernel.Copy(sum, sum)
	}
	rows, cols := p.rows[len(p.rows)-1], p.cols
	p.direct = t.Program == nil && len(p.rows) == 1 && cols.Stride[operandC] == p.sumSize && widthOf(p.panels) == cols.Size && len(p.chunks) == 1
	for j, operand := range t.Operands {
		if len(p.rows) == 1 && len(p.touched) < len(kernel.Panel{}.Touch) && j != operandA && j != operandB &&
			rows.Stride[j] != 0 && cols.Stride[j] == operand.DType.Size() && !t.Positions().Has(j) {
			p.touched = append(p.touched, j)
		}
	}
	rows.Stride = slices.Delete(slices.Clone(rows.Stride), operandB, operandB+1)
	cols.Stride = slices.Delete(slices.Clone(cols.Stride), operandB, operandB+1)
	rows.Stride[1], cols.Stride[1] = p.pitch, p.sumSize
	if p.groups > 1 {
		rows.Size = min(rows.Size, 2) // Only whole rows can be flattened.
	}
	p.epilogue.plan(p.kernels, program, kernel.NoFold, rows, cols)
	p.itemTime += float64(p.boxes.block*p.boxes.inner*p.pitch/p.sumSize) * float64(program.Cost()) * p.kernels.instructionTime
}

func (p *product) run(x executor, data []array.Storage) error {
	size := loopnest.Count(p.outer) * p.packedSize
	if p.packed != nil || p.boxes.count < 3 || size == 0 || size > maxPacked {
		return p.runItems(x, data, p.packed)
	}
	// Each box would pack B again.
	lender := takeWorker()
	defer lender.release(0)
	packed := lender.scratch[3].reserve(size)
	if err := p.packAll(x, packed, data[operandB]); err != nil {
		return err
	}
	return p.runItems(x, data, packed)
}

func (p *product) runItems(x executor, data []array.Storage, packed unsafe.Pointer) error {
	return x.split(loopnest.Count(p.outer)*p.boxes.count*p.groups, p.itemTime, func(lo, hi int) error {
		w := takeWorker()
		defer w.release(len(data))
		w.item = item{product: p, worker: w, data: data}
		defer func() { w.item, w.frame.Panel = item{}, kernel.Panel{} }()
		for i := lo; i < hi; i++ {
			if err := w.item.run(x, packed, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// item is the state of one piece of a product.
type item struct {
	*product
	*worker
	box     box
	data    []array.Storage
	panels  []panel
	weights unsafe.Pointer // The packed B for that position, or nil.
	sums    kernel.Operand
}

func (it *item) run(x executor, packed unsafe.Pointer, i int) error {
	p := it.product
	first := i % p.groups * p.group
	it.panels = p.panels[first:min(first+p.group, len(p.panels))]
	i /= p.groups
	p.boxes.locate(i%p.boxes.count, &it.box)
	i /= p.boxes.count
	loopnest.Seek(p.outer, append(it.worker.outer[:0], p.origins...), i)
	if packed != nil {
		it.weights = unsafe.Add(packed, i*p.packedSize)
	}
	if p.direct {
		stride := p.rows[0].Stride[operandC]
		it.sums = kernel.Operand{Ptr: it.address(operandC, it.box.firstRow*stride+it.panels[0].col*p.sumSize), RowStride: stride}
	} else {
		it.sums = kernel.Operand{Ptr: it.scratch[0].reserve(it.box.rows * p.pitch), RowStride: p.pitch}
	}
	if p.depth == 0 {
		clear(bytesAt(it.sums.Ptr, it.box.rows*p.pitch))
	}
	for j := range p.chunks {
		if it.multiply(j); j%16 == 15 && x.ctx.Err() != nil {
			return x.ctx.Err()
		}
	}
	if p.direct {
		return nil
	}
	return it.finish()
}

// address returns a place in an operand, at the item's point on the outer axes.
func (it *item) address(operand, offset int) unsafe.Pointer {
	return unsafe.Add(it.data[operand].Ptr, it.worker.outer[operand]+offset)
}

// rowsOfA returns the address of the box's first row for a chunk.
func (it *item) rowsOfA(c *chunk) unsafe.Pointer {
	p, col := it.product, it.panels[0].col
	a := it.address(operandA, c.first*p.channels.Stride[operandA]+col*p.cols.Stride[operandA])
	if p.stagedSize == 0 {
		return unsafe.Add(a, p.boxes.origin(&it.box))
	}
	s := stager{&p.boxes, p.kernels, it.frame, &it.box, p.element.Size(), c.channels, p.channels.Stride[operandA]}
	if p.depthwise {
		s.count, s.spacing = min(widthOf(it.panels), p.cols.Size-col), p.cols.Stride[operandA]
	}
	staged := it.scratch[1].reserve(p.stagedSize)
	s.stage(0, staged, a)
	return staged
}

// panelOfB returns a panel's packed rows for a chunk.
func (it *item) panelOfB(c *chunk, pn *panel) unsafe.Pointer {
	if it.weights != nil {
		return unsafe.Add(it.weights, it.packedOffset(c, pn))
	}
	depth := it.stepsOf(c.channels) * len(it.tapsOfB)
	return unsafe.Add(it.scratch[2].reserve(depth*it.pitch), (pn.col-it.panels[0].col)*depth*it.sumSize)
}

// multiply adds a chunk to the sums.
func (it *item) multiply(index int) {
	p, f := it.product, &it.frame.Panel
	c := &p.chunks[index]
	a := it.rowsOfA(c)
	for i := 0; it.weights == nil && i < len(it.panels); i++ {
		p.pack(it.worker, it.panelOfB(c, &it.panels[i]), it.address(operandB, 0), c, &it.panels[i])
	}
	for i := range it.panels {
		pn := &it.panels[i]
		b, across := it.panelOfB(c, pn), (pn.col-it.panels[0].col)*p.sumSize
		if f.A = a; p.depthwise {
			f.A = unsafe.Add(a, across)
		}
		for j := range c.slices {
			s := &c.slices[j]
			f.Segments, f.Count, f.Accumulate = &s.segments[0], len(s.segments), index+j
			f.B = unsafe.Add(b, s.depth*pn.width*p.sumSize)
			switch {
			case j+1 < len(c.slices):
				f.Ahead = unsafe.Add(b, c.slices[j+1].depth*pn.width*p.sumSize)
			case i+1 < len(it.panels):
				f.Ahead = it.panelOfB(c, &it.panels[i+1])
			case index+1 < len(p.chunks) && it.weights != nil:
				f.Ahead = it.panelOfB(&p.chunks[index+1], &it.panels[0])
			default:
				f.Ahead = f.B
			}
			it.runTiles(pn, across, index == len(p.chunks)-1 && j == len(c.slices)-1)
		}
	}
}

// runTiles runs the kernels down all rows of the box. The rows that are left over
// are shared with the last whole tile, since a very short tile is slow.
func (it *item) runTiles(pn *panel, across int, last bool) {
	f, rows := &it.frame.Panel, it.box.rows
	tiles := ceilDiv(rows, pn.height)
	f.CStride, f.AheadStep = it.sums.RowStride, ceilDiv(kernel.PrefetchDepth*pn.width*it.sumSize, tiles)
	for row := 0; row < rows; {
		height, left := pn.height, rows-row
		f.Tiles = left / height
		switch spare := left % height; {
		case spare == 0:
		case left < height:
			height, f.Tiles = left, 1
		case left < 2*height:
			height, f.Tiles = ceilDiv(left, 2), 1
		default:
			f.Tiles--
		}
		f.Rows, f.C = &it.offsets[row], unsafe.Add(it.sums.Ptr, row*f.CStride+across)
		clear(f.Touch[:])
		for i := 0; last && i < len(it.touched); i++ {
			j := it.touched[i]
			stride := it.rows[0].Stride[j]
			f.Touch[i] = kernel.Operand{Ptr: it.address(j, (it.box.firstRow+row)*stride+pn.col*it.cols.Stride[j]), RowStride: stride}
		}
		_ = pn.kernels[height-1].Run(it.frame) // A product cannot fail.
		row += height * f.Tiles
	}
}

// finish runs the epilogue on the block of sums, for each run of rows that all
// its operands step through evenly.
func (it *item) finish() error {
	p, col := it.product, it.panels[0].col
	cols, run := min(widthOf(it.panels), p.cols.Size-col), p.rows[len(p.rows)-1].Size
	var storage pointers
	bases := storage.of(it.data)[1:] // The output takes the place of A, and the sums that of B.
	bases[0], bases[1] = it.data[operandC].Ptr, it.sums.Ptr
	at := it.at[:len(it.data)]
	for done := 0; done < it.box.rows; {
		row := it.box.firstRow + done
		rows := min(it.box.rows-done, run-row%run)
		copy(at, it.worker.outer[:])
		loopnest.Seek(p.rows, at, row)
		p.cols.Advance(at, col)
		at[operandA], at[operandB] = at[operandC], done*p.pitch
		if err := p.epilogue.cover(it.worker, bases, at[1:], rows, cols); err != nil {
			return err
		}
		done += rows
	}
	return nil
}
