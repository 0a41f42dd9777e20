package cpu

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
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

func planMapping(k *kernels, t *device.Task) *mapping {
	m, n := new(mapping), len(t.Operands)
	axes := appendAxes(nil, t.Operands[0].Shape, t.Operands)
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
	return m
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
	var start pointers
	start.start(data, &m.origins)
	return m.runFrom(x, start[:len(data)])
}

// runFrom takes the address of each operand's first element.
func (m *mapping) runFrom(x executor, start []unsafe.Pointer) error {
	if m.tiles == 1 || x.threads == 1 && float64(m.tiles)*m.tileTime < 4*chunkTime {
		return m.runTiles(start, 0, m.tiles)
	}
	shared := slices.Clone(start) // Only what other threads see has to be on the heap.
	return x.split(m.tiles, m.tileTime, func(lo, hi int) error { return m.runTiles(shared, lo, hi) })
}

func (m *mapping) runTiles(start []unsafe.Pointer, lo, hi int) error {
	w := takeWorker()
	defer w.release()
	var tile pointers
	at := tile[:len(start)]
	for i := lo; i < hi; i++ {
		copy(at, start)
		cols, rest := m.cols.enter(at, i)
		rows, rest := m.rows.enter(at, rest)
		seek(m.outer, at, rest)
		if err := m.loop.run(w, at, rows, cols); err != nil {
			return err
		}
	}
	return nil
}

// mapOnce runs an eager Map. Planning one takes longer than a small one runs, so
// plans are kept, by everything but the operands' offsets.
func (d *Device) mapOnce(x executor, t *device.Task) error {
	out := &t.Operands[0]
	if out.Size() == 0 {
		return nil
	}
	var buffer [96]byte
	key := binary.AppendUvarint(buffer[:0], t.Program.Serial)
	for _, n := range out.Shape {
		key = binary.AppendUvarint(key, uint64(n))
	}
	var start pointers
	for i := range t.Operands {
		o := &t.Operands[i]
		start[i] = unsafe.Add(o.Ptr, o.Offset*o.DType.Size())
		for _, stride := range o.Strides {
			key = binary.AppendVarint(key, int64(stride))
		}
	}
	m, ok := cache.GetBytes(d.kernels.maps, key)
	if !ok {
		m, _ = d.kernels.maps.GetOrMake(string(key), func() (*mapping, error) { return planMapping(d.kernels, t), nil })
	}
	return m.runFrom(x, start[:len(t.Operands)])
}

// A staged tile of a task that outgrows the caches is larger, so that both sides of
// a transpose are read in runs that the processor prefetches.
const largeRows, largeCols = 128, 256
