package cpu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// mapping is a planned [device.Map]: tiles of rows and columns under outer axes.
type mapping struct {
	loop       loop
	outer      []axis
	rows, cols blocked
	inner      []axis // Short axes, whose tiles interleave.
	origins    []int
	tiles      int
	tileTime   float64
}

func planMapping(k *kernels, t *device.Task) *mapping {
	m, n := new(mapping), len(t.Operands)
	operands := appendOperands(make([]loopnest.Operand, 0, usualOperands), t)
	axes := loopnest.Append(make([]axis, 0, usualRank), t.Operands[0].Shape, operands)
	loopnest.Sort(axes, loopnest.OutputStep)
	axes = loopnest.Merge(axes)
	cols := chooseCols(axes)
	axes, m.inner = axes[:cols+1], slices.Clone(axes[cols+1:])
	m.cols.axis, axes = takeAxis(axes, cols, n)
	m.rows.axis, axes = takeAxis(axes, chooseRows(axes, m.cols.axis, t), n)
	m.outer, m.origins = append(m.outer, axes...), originsOf(operands)
	program := asBits(t.Program)
	m.loop.plan(k, program, kernel.NoFold, m.rows.axis, m.cols.axis)

	cost := m.loop.cost(program)
	points := loopnest.Count(axes) * loopnest.Count(m.inner)
	total := points * m.rows.Size * m.cols.Size
	if k.beyondCaches(total * t.Operands[0].DType.Size()) {
		m.loop.bypassCaches(program)
	}
	// There are a few tiles even in a small task, so that it can be shared.
	limit := max(64, int(min(chunkTime, max(cost*float64(total)/32, chunkTime/4))/cost))
	width := limit
	switch {
	case m.loop.staged == 0:
	case m.loop.flat || !m.loop.transposes():
		limit, width = stagedTile, stagedTile
	case m.rows.Size >= largeRows && total >= 16*largeRows*largeCols:
		limit, width = largeRows*largeCols, largeCols
	default:
		limit, width = stagedTile, stagedTile/min(m.rows.Size, transposedRows)
	}
	longest := limit
	if m.loop.positions != 0 {
		longest = stagedTile // The positions along either side are written out.
	}
	m.cols.cut(evenBlock(m.cols.Size, min(width, longest), 32))
	height := max(1, min(limit/m.cols.block, longest))
	m.rows.cut(evenBlock(m.rows.Size, height, min(height, 8)))
	m.tiles = points * m.rows.count * m.cols.count
	m.tileTime = 20 + cost*float64(m.rows.block*m.cols.block)
	return m
}

// asBits returns a copy of narrow floats as one of integers, which need not be widened, and any other program as it is.
func asBits(p *kernel.Program) *kernel.Program {
	if !p.Output.IsNarrowFloat() || !p.IsCopy() {
		return p
	}
	bits := [...]dtype.Type{1: dtype.Uint8, 2: dtype.Uint16}[p.Output.Size()]
	return kernel.Copy(bits, bits)
}

// transposedRows is the height of a tile with a transposed operand, which then gives
// whole cache lines, while the others are read in runs long enough to prefetch.
const transposedRows = 32

// chooseCols returns the index of the axis along the rows of a tile, or -1. That is the innermost, unless
// it is very short and makes only a small tile with the next. Storing with a step then costs less.
func chooseCols(axes []axis) int {
	const tiny, small, vector = 4, 256, 8
	last, inside := len(axes)-1, 1
	if last < 2 || axes[last].Size*axes[last-1].Size >= small {
		return last
	}
	for i, a := range slices.Backward(axes) {
		switch {
		case inside > tiny:
			return last
		case a.Size >= vector:
			return i
		}
		inside *= a.Size
	}
	return last
}

// chooseRows returns the index of the axis that forms tiles with cols.
func chooseRows(axes []axis, cols axis, t *device.Task) int {
	rows := len(axes) - 1
	for j := range t.Operands {
		if size := t.Operands[j].DType.Size(); abs(cols.Stride[j]) > size && !t.Positions().Has(j) {
			if i := lastAxis(axes, func(a axis) bool { return a.Stride[j] == size }); i >= 0 {
				return i
			}
		}
	}
	for i := rows - 1; i >= 0 && axes[rows].Size*cols.Size < 768; i-- {
		if axes[i].Size > 2*axes[rows].Size {
			rows = i
		}
	}
	return rows
}

func (m *mapping) run(x executor, data []array.Storage) error {
	var bases pointers
	return m.runFrom(x, bases.of(data), m.origins)
}

// runFrom takes each operand's storage, and the offset of its first element.
func (m *mapping) runFrom(x executor, bases []unsafe.Pointer, origins []int) error {
	if x.inline(m.tiles, m.tileTime) {
		return m.runTiles(bases, origins, 0, m.tiles)
	}
	// Only what other threads see has to be on the heap.
	sharedBases, sharedOrigins := slices.Clone(bases), slices.Clone(origins)
	return x.split(m.tiles, m.tileTime, func(lo, hi int) error {
		return m.runTiles(sharedBases, sharedOrigins, lo, hi)
	})
}

func (m *mapping) runTiles(bases []unsafe.Pointer, origins []int, lo, hi int) error {
	w := takeWorker()
	defer w.release(len(bases))
	at := w.at[:len(bases)]
	for i := lo; i < hi; i++ {
		copy(at, origins)
		rest := i
		if len(m.inner) > 0 {
			points := loopnest.Count(m.inner)
			loopnest.Seek(m.inner, at, i%points)
			rest = i / points
		}
		cols, rest := m.cols.enter(at, rest)
		rows, rest := m.rows.enter(at, rest)
		loopnest.Seek(m.outer, at, rest)
		if err := m.loop.run(w, bases, at, rows, cols); err != nil {
			return err
		}
	}
	return nil
}

// A staged tile of a task that outgrows the caches is larger, so that both sides of
// a transpose are read in runs that the processor prefetches.
const largeRows, largeCols = 128, 256
