package cpu

import (
	"sync"

	"github.com/weft/weft/internal/array"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// mapping is a planned [device.Map]: tiles of rows and columns under outer axes.
type mapping struct {
	loop       loop
	outer      []axis
	rows, cols blocked
	origins    strides
	tiles      int
	tileTime   float64
}

func (m *mapping) plan(k *kernels, t *device.Task) {
	n := len(t.Operands)
	axes := appendAxes(m.outer[:0], t.Operands[0].Shape, t.Operands)
	sortAxes(axes, func(a *axis) int { return abs(a.stride[0]) })
	axes = mergeAxes(axes, n)
	takeAxis(&axes, len(axes)-1, &m.cols.axis)
	takeAxis(&axes, chooseRows(axes, &m.cols.axis, t.Operands), &m.rows.axis)
	m.outer, m.origins = axes, origins(t.Operands)
	m.loop.plan(k, t.Program, kernel.NoFold, &m.rows.axis, &m.cols.axis)

	cost := m.loop.cost(t.Program)
	total := countOf(axes) * m.rows.size * m.cols.size
	if total*t.Operands[0].DType.Size() >= beyondCaches {
		m.loop.bypassCaches(t.Program)
	}
	// There are a few tiles even in a small task, so that it can be shared.
	limit := max(64, int(min(chunkTime, max(cost*float64(total)/32, chunkTime/4))/cost))
	width := limit
	switch {
	case m.loop.staged == 0:
	case m.loop.flat || !m.loop.transposes():
		limit, width = stagedTile, stagedTile
	case m.rows.size >= largeRows && total >= 16*largeRows*largeCols:
		limit, width = largeRows*largeCols, largeCols
	default:
		limit, width = stagedTile, stagedTile/min(m.rows.size, transposedRows)
	}
	m.cols.cut(evenBlock(m.cols.size, width, 32))
	height := max(1, limit/m.cols.block)
	m.rows.cut(evenBlock(m.rows.size, height, min(height, 8)))
	m.tiles = countOf(axes) * m.rows.count * m.cols.count
	m.tileTime = 20 + cost*float64(m.rows.block*m.cols.block)
}

// transposedRows is the height of a tile with a transposed operand, which then gives
// whole cache lines, while the others are read in runs long enough to prefetch.
const transposedRows = 32

// beyondCaches is the size of an output that, with its inputs, no cache will hold.
const beyondCaches = 24 << 20

// chooseRows returns the position of the axis that forms tiles with cols.
func chooseRows(axes []axis, cols *axis, operands []array.Array) int {
	rows := len(axes) - 1
	for j := range operands {
		if size := operands[j].DType.Size(); abs(cols.stride[j]) > size {
			if i := lastAxis(axes, func(a *axis) bool { return a.stride[j] == size }); i >= 0 {
				return i
			}
		}
	}
	for i := rows - 1; i >= 0 && axes[rows].size*cols.size < 768; i-- {
		if axes[i].size > 2*axes[rows].size {
			rows = i
		}
	}
	return rows
}

func (m *mapping) run(x executor, data []array.Storage) error {
	if m.tiles == 1 {
		return m.runTiles(data, 0, 1)
	}
	return x.split(m.tiles, m.tileTime, func(lo, hi int) error { return m.runTiles(data, lo, hi) })
}

func (m *mapping) runTiles(data []array.Storage, lo, hi int) error {
	w := takeWorker()
	defer w.release()
	var tile pointers
	at := tile[:len(data)]
	for i := lo; i < hi; i++ {
		tile.start(data, &m.origins)
		cols, rest := m.cols.enter(at, i)
		rows, rest := m.rows.enter(at, rest)
		seek(m.outer, at, rest)
		if err := m.loop.run(w, at, rows, cols); err != nil {
			return err
		}
	}
	return nil
}

// transient is the memory of an eager Map, which is planned anew on each call.
type transient struct {
	mapping
	data [kernel.MaxOperands]array.Storage
}

var transients = sync.Pool{New: func() any { return new(transient) }}

func (d *Device) mapOnce(x executor, t *device.Task) error {
	if t.Operands[0].Size() == 0 {
		return nil
	}
	m := transients.Get().(*transient)
	m.plan(d.kernels, t)
	data := m.data[:len(t.Operands)]
	for i := range data {
		data[i] = t.Operands[i].Storage
	}
	err := m.run(x, data)
	clear(data)
	transients.Put(m)
	return err
}

// A staged tile of a task that outgrows the caches is larger, so that both sides of
// a transpose are read in runs that the processor prefetches.
const largeRows, largeCols = 128, 256
