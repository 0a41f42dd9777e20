package cpu

import (
	"context"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Finding the tiles of a small Map takes longer than its kernel runs, so one that is
// a single tile gets a runner that does nothing else.

// isOneCall reports whether the mapping is one tile that its kernel takes as it lies.
func (m *mapping) isOneCall() bool {
	return m.tiles == 1 && m.loop.staged|m.loop.positions == 0
}

// asOneCall returns the runner for such a mapping of a program.
func (m *mapping) asOneCall(p *kernel.Program) device.Runner {
	t, l := p.Output, &m.loop
	plain := dtype.Numbers.Has(t) && p.IsCopy()
	if plain && m.rows.Size == 1 && l.col[0] == t.Size() && l.col[1] == t.Size() {
		return (*byteCopy)(m)
	}
	return (*oneCall)(m)
}

type oneCall mapping

func (m *oneCall) Run(_ context.Context, data []array.Storage) error {
	w, n := takeWorker(), len(data)
	f := w.frame
	operands, origins, row, col := f.Operands[:n], m.origins[:n], m.loop.row[:n], m.loop.col[:n]
	for i := range data {
		operands[i] = kernel.Operand{Ptr: unsafe.Add(data[i].Ptr, origins[i]), RowStride: row[i], ColStride: col[i]}
	}
	m.loop.setSize(f, m.rows.Size, m.cols.Size)
	err := m.loop.kernel.Run(f)
	w.release(n)
	return err
}

// byteCopy is a copy of adjacent elements, which needs no kernel.
type byteCopy mapping

func (m *byteCopy) Run(_ context.Context, data []array.Storage) error {
	to, from := unsafe.Add(data[0].Ptr, m.origins[0]), unsafe.Add(data[1].Ptr, m.origins[1])
	bytes := m.cols.Size * m.loop.col[0]
	copy(bytesAt(to, bytes), bytesAt(from, bytes))
	return nil
}
