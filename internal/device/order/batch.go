package order

import (
	"reflect"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

const (
	// networkBytes is the longest row for which a network beats the radix sort, if it has
	// fewestForNetwork rows to fill its lanes. Its work for each word grows as log² n.
	networkBytes, fewestForNetwork = 16 << 10, 4
	// batchBytes is the size of a batch of short rows, which stays in the first-level cache.
	batchBytes = 16 << 10
	// maxShares is the most threads that rows are shared among. Each share has its own scratch.
	maxShares = 64
)

// batch is the words for some rows of a matrix.
type batch[W word] struct {
	radix[W]
	first, rows, n int
	words, spare   []W
}

// eachBatch calls process for all rows of a matrix, in parallel.
func eachBatch[W word](x device.Executor, dims []int, process func(b *batch[W]) error) error {
	const lanes = 8
	rows, n, together := dims[0], dims[1], 1
	if bytes := n * int(unsafe.Sizeof(W(0))); bytes <= networkBytes {
		together = min(rows, max(1, batchBytes/bytes/lanes)*lanes)
	}
	share := ceilDiv(ceilDiv(rows, together), maxShares) * together
	return x.For(ceilDiv(rows, share), 5*share*n, func(lo, hi int) error {
		b, err := newBatch[W](x, together, n)
		if err != nil {
			return err
		}
		pace, end := device.NewPace(x.Context()), min(hi*share, rows)
		for b.first = lo * share; b.first < end && err == nil; b.first += together {
			b.rows = min(together, end-b.first)
			if err = process(b); err == nil {
				err = pace.Step(b.rows * n)
			}
		}
		return err
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// newBatch returns one with room for so many rows of n words.
func newBatch[W word](x device.Executor, rows, n int) (*batch[W], error) {
	memory, err := device.ScratchArray(x, array.TypeOf(reflect.TypeFor[W]()), []int{rows + 1, n})
	if err != nil {
		return nil, err
	}
	all := array.Elements[W](memory)
	return &batch[W]{radix: radix[W]{x: x}, n: n, words: all[n:], spare: all[:n]}, nil
}

// matrix returns the words.
func (b *batch[W]) matrix() array.Array { return array.Wrap(b.words[:b.rows*b.n], []int{b.rows, b.n}) }

// rowsOf returns the batch's rows of a matrix.
func (b *batch[W]) rowsOf(a array.Array) array.Array { return a.View(a.Narrow(0, b.first, b.rows)) }

// sortRows sorts the words of each row.
func (b *batch[W]) sortRows() (err error) {
	if b.rows >= fewestForNetwork && b.x.SortRows(b.matrix()) {
		return nil
	}
	for row := 0; row < b.rows && err == nil; row++ {
		err = b.sort(b.words[row*b.n:][:b.n], b.spare)
	}
	return err
}
