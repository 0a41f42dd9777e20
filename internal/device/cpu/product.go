package cpu

import (
	"runtime"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// blockOfA and blockOfC are the bytes that an item aims to keep in the
// second-level cache.
const (
	blockOfA = 200 << 10
	blockOfC = 96 << 10
)

// product is a planned [device.MatMul] or [device.Conv].
//
// The work is cut into items: a box of rows by a group of panels. An item takes
// the channels a chunk at a time, sums into a dense block, and then runs the
// epilogue from there to the output. A is read where it lies if its channels are
// adjacent and it has no padding, so a convolution needs no matrix of patches.
type product struct {
	problem
	kind    kernel.Multiply // Without a tile.
	sumSize int
	b       packing
	block   int // The channels that share a scale, or all of them.
	// B, if it is constant, and its scales and zero points. Any may be nil.
	packed, scales, zeros *packedWeights
	runOrigins            [2]int // Where the scales and the sums of an int8 A start, in bytes.

	// The kernels for a panel and for the last one.
	tall, lastTall tallKernels
	// wide has the kernels that take all rows at once, by their panels less one.
	// It is empty unless the rows are too few to keep the multipliers busy.
	wide []kernel.Kernel
	// The calls of a kernel that make up a chunk, and the last one.
	calls, lastCalls []call

	group, groups int // The panels in an item, and the items across the columns.
	boxes         boxes
	items         int
	itemTime      float64
	offsets       []int // Of the rows of a box.
	stagedSize    int   // The bytes of a staged box, or 0 if A is read in place.
	widening      *loop // Stages A, if the kernels take it in a wider type.
	pitch         int   // The bytes of a row of the block of sums.

	epilogue loop
	direct   bool  // The sums go straight to the output.
	touched  []int // The large operands of the epilogue, which the kernels prefetch.
}

// tallKernels is the kernels for one width of panel.
type tallKernels struct {
	byRows []kernel.Kernel // By their rows less one.
	decode kernel.Kernel   // If set, it makes the plain panel that the others read.
}

// call is the part of a chunk for one call of a kernel.
type call struct {
	segments    []kernel.Segment
	depth, rows int // The rows of a panel in the chunk before it, and its own.
}

// planAnyProduct plans a product by tiles, unless it has a shape that those serve badly.
func (d *Device) planAnyProduct(t *device.Task) (step, error) {
	if t.Kind == device.MatMul && t.Weights == nil && t.Coding == nil && t.Operands[operandA].DType.IsFloat() {
		if small := d.planInLanes(t); small != nil {
			return small, nil
		}
		if parts := partsOfDepth(t); parts > 1 {
			return d.planDeep(t, parts)
		}
	}
	return d.planProduct(t)
}

// epilogueOf returns the Map from a product's sums to its output.
func epilogueOf(t *device.Task, sums array.Array) *device.Task {
	if t.Program == nil {
		return device.Copy(t.Operands[operandC], sums)
	}
	operands := append([]array.Array{t.Operands[operandC], sums}, t.Operands[operandB+1:]...)
	return &device.Task{Kind: device.Map, Program: t.Program, Operands: operands}
}

func (d *Device) planProduct(t *device.Task) (step, error) {
	p := &product{problem: problemOf(t)}
	// The plan grows with the length of a sum, which memory does not bound in broadcast operands.
	rows, terms := 1, p.channels.Size
	for _, w := range p.space {
		rows, terms = rows*w.Size, terms*w.Taps
	}
	if err := d.Admit(dtype.Int64, terms); err != nil {
		return nil, err
	}
	bytes, err := byteSumsFor(t, d.kernels.Geometry().Bytes)
	if err != nil {
		return nil, err
	}
	var f format
	p.kind, f = kernelFor(t, bytes)
	f.halvable = d.mayHalve(t)
	p.kind.Depthwise, p.sumSize, p.block = p.depthwise, p.kind.Sum().Size(), max(p.channels.Size, 1)
	unit := max(16, 4*p.kind.Coding.Run)
	if c := t.Coding; c != nil && c.Block > 0 && c.Block < p.block {
		p.block, unit = c.Block, c.Block
	}
	if p.kind.Type == dtype.Int8 {
		for i, runs := range t.Operands[len(t.Operands)-2:] {
			p.runOrigins[i] = runs.Offset * runs.DType.Size()
		}
	}
	p.b = packingOf(d.kernels, &p.problem, f, p.kind.Sum(), unit)
	if err := d.packConstants(p, t); err != nil {
		return nil, err
	}
	if p.packed != nil && p.packed.halved {
		p.b, p.kind.Coding.Float = p.packed.packing, dtype.BFloat16
	}
	p.chooseKernels(rows)
	p.cutItems(rows, d.threads)
	p.locateA()
	if err := d.Admit(dtype.Uint8, p.stagedSize); err != nil {
		return nil, err
	}
	p.planEpilogue(t)
	return p, nil
}

// packConstants packs those of B, its scales and its zero points that the task has as weights.
func (d *Device) packConstants(p *product, t *device.Task) (err error) {
	operands := t.Packable()
	switch {
	case t.Weights == nil && len(operands) > 1:
		return fault.New(fault.Unsupported, "a product with scales needs constant weights")
	case t.Weights == nil || p.b.depth == 0:
		return nil
	}
	p.packed, err = d.packWeights(&p.b, t.Weights[0], t.Operands[operandB].Layout)
	beside := func(i int) (*packedWeights, error) {
		b := p.b.beside(t.Operands[operands[i]])
		return d.packWeights(&b, t.Weights[i], t.Operands[operands[i]].Layout)
	}
	if err == nil && len(operands) > 1 {
		p.scales, err = beside(1)
	}
	if err == nil && len(operands) > 2 {
		p.zeros, err = beside(2)
	}
	return err
}

func (p *product) chooseKernels(rows int) {
	k, g := p.b.kernels, p.b.kernels.Geometry()
	forWidth := func(width int) (made tallKernels) {
		spec := p.kind
		spec.Vectors, spec.Panels = width*p.sumSize/g.VectorBytes, 1
		tallest := g.Rows[spec.Vectors-1]
		// A tile decodes in its registers. For several, a panel is decoded once, into the cache.
		if spec.Decodes() && rows > tallest {
			made.decode, spec.Coding = k.multiply(spec), kernel.Coding{}
		}
		spec.Rows = tallest
		made.byRows = k.multipliesUpTo(spec)
		return made
	}
	p.tall = forWidth(p.b.width)
	p.lastTall = p.tall
	if p.b.lastWidth != p.b.width {
		p.lastTall = forWidth(p.b.lastWidth)
	}
	if rows <= len(g.Panels) && p.b.panels > 1 && !p.depthwise {
		widest := p.kind
		widest.Rows, widest.Vectors, widest.Panels, widest.Streams = rows, g.Vectors, g.Panels[rows-1], true
		p.wide = k.multipliesUpTo(widest)
	}
}

// cutItems chooses the size of an item. That may follow the number of threads,
// because no sum is ever shared between items.
func (p *product) cutItems(rows, threads int) {
	b, tile, outer := &p.b, len(p.tall.byRows), loopnest.Count(p.outer)
	perRow := min(p.channels.Size, maxDepth*b.perStep) * p.kind.Type.Size()
	if p.depthwise {
		perRow = min(p.cols.Size*p.sumSize, 256)
	}
	for _, w := range p.space {
		perRow *= w.Step
	}
	height := min(rows, max(4*tile, min(blockOfA/max(perRow, 1), blockOfC/(min(p.cols.Size, 64)*p.sumSize))))
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	// If each thread keeps to its own rows, it finds the last layer's in its own caches.
	if outer == 1 && rows >= 4*tile*threads {
		height = ceilDiv(rows, roundUp(ceilDiv(rows, height), threads))
	}
	// Sums that take several chunks are touched so seldom that they need not stay
	// in cache, and a wider item reads its rows of A fewer times.
	p.group = min(b.panels, max(1, min(b.chunks*b.chunks, 8)*blockOfC/(height*b.width*p.sumSize)))
	if len(p.wide) > 0 && b.chunks > 1 {
		p.group = len(p.wide) // Each panel is then read from end to end, as prefetching needs.
	}
	// An item is whole tiles, unless that would leave threads without any, or one with a quarter more than its share.
	share := ceilDiv(outer*b.panels, threads)
	span := max(1, evenBlock(share, max(1, len(p.wide)), 1))
	for 4*roundUp(share, span) > 5*share {
		span--
	}
	// With few rows, the time goes in fetching B.
	steps := b.depth * b.perLane / b.perStep
	perSum := float64(steps*p.sumSize/4)*b.kernels.productTime + 0.05*float64(b.depth*b.lane)/float64(height) + 0.1
	items := func() int { return outer * ceilDiv(rows, height) * ceilDiv(b.panels, p.group) }
	// Each group of panels transposes such an A anew, which few columns do not pay for.
	transposes := p.channels.Size > 1 && p.channels.Stride[operandA] != p.element.Size() && p.cols.Size <= 256
	for threads > 1 && items() < 12*threads && float64(height*p.group*b.width)*perSum > chunkTime/3 {
		switch {
		case transposes && items()%threads == 0:
			threads = 1
		case transposes && height >= 4*tile:
			height = ceilDiv(height, 2)
		case p.group > 1 && (2*p.group*b.width > height || height < 8*tile):
			p.group = ceilDiv(p.group, 2)
		case height >= 8*tile, height > tile && items() < threads:
			height = ceilDiv(height, 2)
		default:
			threads = 1
		}
	}
	p.group = min(b.panels, roundUp(evenBlock(b.panels, p.group, 1), span))
	p.groups = ceilDiv(b.panels, p.group)
	p.boxes = cutBoxes(p.space, height, tile)
	widest := max(b.widthOf(0, p.group), b.widthOf((p.groups-1)*p.group, b.panels))
	p.pitch = widest * p.sumSize
	if p.pitch%128 == 0 && p.pitch > 128 {
		p.pitch += 64 // An odd number of lines spreads a panel's rows over all sets of the cache.
	}
	p.items = outer * p.boxes.count * p.groups
	p.itemTime = 100 + float64(p.boxes.block*p.boxes.inner*widest)*perSum
}

// locateA decides where the kernels read A, and lists the runs that they read.
func (p *product) locateA() {
	b := &p.b
	if b.chunks == 0 {
		p.boxes.inPlace()
		return
	}
	staged := p.kind.Type
	if p.depthwise {
		staged = p.kind.Sum() // An integer then has a pair of int16 to itself, and B has 0 for the other.
	}
	adjacent := p.channels.Stride[operandA] == p.element.Size() || p.channels.Size == 1
	padded := slices.ContainsFunc(p.space, func(w loopnest.Window) bool { return w.Padded() })
	// Rows a multiple of a page apart crowd into a few sets of each cache.
	crowded := b.chunks > 1 && p.space[len(p.space)-1].Stride%2048 == 0 && p.group >= 8
	switch {
	case p.depthwise:
		p.stagedSize = p.boxes.staged(p.pitch)
	case !adjacent || padded || crowded || p.channels.Size%b.perLane != 0 || staged != p.element:
		p.stagedSize = p.boxes.staged(p.stepsOf(b.chunkWidth) * p.sumSize)
	default:
		p.boxes.inPlace()
	}
	if staged != p.element {
		p.planWidening(staged)
	}
	p.offsets = p.boxes.offsets()
	taps := p.taps(func(i int) int { return p.boxes.strides[i] * p.space[i].Dilation })
	p.calls = p.callsOf(taps, b.chunkWidth)
	p.lastCalls = p.calls
	if last := b.chunk(b.chunks - 1); last.channels != b.chunkWidth {
		p.lastCalls = p.callsOf(taps, last.channels)
	}
}

// planWidening plans the loop that stages a line of positions of A as another type.
func (p *product) planWidening(to dtype.Type) {
	along, last := p.channels, len(p.space)-1
	if p.depthwise {
		along = p.cols
	}
	// Lines differ in both their sizes, so they are never flattened.
	rows := axis{Size: 2, Stride: []int{p.boxes.strides[last], p.space[last].Stride}}
	cols := axis{Size: along.Size, Stride: []int{to.Size(), along.Stride[operandA]}}
	p.widening = new(loop)
	p.widening.plan(p.b.kernels, kernel.Copy(p.element, to), kernel.NoFold, rows, cols)
}

// stepsOf returns the steps of depth for so many channels, in whole rows of a panel.
func (p *product) stepsOf(channels int) int { return p.b.rowsOf(channels) * p.b.perLane / p.b.perStep }

// callsOf cuts a chunk of so many channels into calls. The taps are offsets in A.
func (p *product) callsOf(taps []int, channels int) (calls []call) {
	steps, depth := p.stepsOf(channels), 0
	if p.block < channels {
		c := call{rows: p.b.rowsOf(channels)}
		for first := 0; first < channels; first += p.block {
			c.segments = append(c.segments, kernel.Segment{Steps: p.stepsOf(min(p.block, channels-first))})
		}
		return []call{c}
	}
	for group := range slices.Chunk(taps, evenBlock(len(taps), max(1, maxDepth/steps), 1)) {
		c, end := call{depth: depth, rows: len(group) * p.b.rowsOf(channels)}, 0
		for j, tap := range group {
			if j > 0 && tap == end && !p.depthwise {
				c.segments[len(c.segments)-1].Steps += steps
			} else {
				c.segments = append(c.segments, kernel.Segment{Skip: tap - end, Steps: steps})
			}
			end = tap + steps*p.sumSize
		}
		calls, depth = append(calls, c), depth+c.rows
	}
	return calls
}

// planEpilogue plans the loop from the block of sums to the output. Its operands
// are the task's, with the block in place of A and B.
func (p *product) planEpilogue(t *device.Task) {
	b, program := &p.b, t.Program
	rows, cols := p.rows[len(p.rows)-1], p.cols
	if program == nil {
		program = kernel.Copy(p.kind.Sum(), p.kind.Sum())
		fits := len(p.rows) == 1 && cols.Stride[operandC] == p.sumSize && b.widthOf(0, b.panels) == cols.Size
		p.direct = fits && b.chunks == 1
	}
	if len(p.rows) == 1 && len(p.wide) == 0 {
		for j, operand := range t.Operands[:t.Plain()] {
			large := rows.Stride[j] != 0 && cols.Stride[j] == operand.DType.Size() && !t.Positions().Has(j)
			if large && len(p.touched) < len(kernel.Panel{}.Touch) {
				p.touched = append(p.touched, j)
			}
		}
	}
	sums := p.boxes.block * p.boxes.inner * p.pitch / p.sumSize
	p.itemTime += float64(sums) * float64(program.Cost()) * b.kernels.instructionTime
	if p.direct {
		return
	}
	n := t.Plain() - 1
	strides := slices.Concat(rows.Stride[1:], cols.Stride[1:])
	strides[0], strides[1] = rows.Stride[operandC], p.pitch
	strides[n], strides[n+1] = cols.Stride[operandC], p.sumSize
	rows.Stride, cols.Stride = strides[:n], strides[n:]
	if cols.Size == 1 {
		clear(cols.Stride[2:]) // Even a scalar may have a stride there, and would count as a stream.
	}
	if p.groups > 1 {
		rows.Size = min(rows.Size, 2) // Only whole rows can be flattened.
	}
	p.epilogue.plan(b.kernels, program, kernel.NoFold, rows, cols)
}
