package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/kernel"
)

// shortestCut is the bytes of a row that are worth three calls of a kernel, and a wait for its stores.
const shortestCut = 64 * kernel.CacheLine

// isBeyondCaches reports whether an output of so many bytes will have left the caches before it is read.
func isBeyondCaches(bytes int) bool {
	const leastCache = 1 << 20 // A smaller output need not ask the system.
	return bytes >= leastCache && bytes >= memory.LastCache()/4*3
}

// bypassCaches has the loop write its output straight to memory where it can,
// which saves reading each line before it is overwritten.
func (l *loop) bypassCaches(p *kernel.Program) {
	if !l.staged.Has(0) && !p.HasStrings() {
		l.bypassing = l.kernels.loop(&kernel.Loop{Program: p, Access: l.access, Step: l.step, Bypass: true})
		l.moves = l.moves && l.staged == 0 // A move would write through the caches, which only short rows must.
	}
}

// callBypassing cuts each row of the frame's tile into whole cache lines of the output, and its two ends.
func (l *loop) callBypassing(f *kernel.Frame) (err error) {
	const line = kernel.CacheLine
	out, size := f.Operands[0], int(l.size[0])
	switch start := int(uintptr(out.Ptr) % line); {
	case start == 0 && f.Cols*size%line == 0 && (f.Rows == 1 || out.RowStride%line == 0):
		return l.bypassing.Run(f)
	case start%size != 0 || f.Cols*size < shortestCut:
		return l.kernel.Run(f)
	}
	whole := f.Tile
	part := func(k kernel.Kernel, row, first, end int) {
		if first == end || err != nil {
			return
		}
		f.Rows, f.Cols = 1, end-first
		for i, o := range whole.Operands[:len(l.row)] {
			f.Operands[i].Ptr = unsafe.Add(o.Ptr, row*o.RowStride+first*o.ColStride)
		}
		err = k.Run(f)
	}
	for row := range whole.Rows {
		head := int(-uintptr(unsafe.Add(out.Ptr, row*out.RowStride))%line) / size
		tail := head + (whole.Cols-head)/(line/size)*(line/size)
		part(l.kernel, row, 0, head)
		part(l.bypassing, row, head, tail)
		part(l.kernel, row, tail, whole.Cols)
	}
	f.Tile = whole
	return err
}
