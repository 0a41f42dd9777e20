package fourier

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/portable"
)

// blockRows is how many rows are transposed at once. It is whole vectors on every machine.
const blockRows = 16

// columns transforms the columns of a matrix by Stockham's passes, which leave the bins in order.
type columns[F float] struct {
	length, lanes int
	passes        []pass[F]
}

// pass divides the transforms that are left into radix shorter ones each.
type pass[F float] struct {
	kernel   kernel.Kernel
	radix    int
	twiddles []number[F]
}

type kernelKey struct {
	backend kernel.Backend
	spec    kernel.Butterfly
}

var kernels = cache.New[kernelKey, kernel.Kernel](512)

// butterfly returns generated code for a pass, or nil if the backend has none.
func butterfly(backend kernel.Backend, spec kernel.Butterfly) kernel.Kernel {
	made, _ := kernels.GetOrMake(kernelKey{backend, spec},
		func() (kernel.Kernel, error) { return backend.Butterfly(spec), nil })
	return made
}

// lanesOf returns the columns that a kernel takes at once.
func lanesOf[F float](backend kernel.Backend) int {
	if butterfly(backend, kernel.Butterfly{Size: sizeOf[F]() / 2, Radix: 2}) == nil {
		return 1
	}
	return backend.Geometry().VectorBytes / sizeOf[F]()
}

// newColumns returns the transform of a length, whose last pass has twiddles of the given kind.
func newColumns[F float](x device.Executor, n int, last kernel.Twiddles) (*columns[F], error) {
	c := &columns[F]{length: n, lanes: lanesOf[F](x.Backend())}
	largest := 16
	if _, plain := x.Backend().(portable.Backend); plain {
		largest = 4
	}
	for _, radix := range radicesOf(n, largest) {
		spec := kernel.Butterfly{Size: sizeOf[F]() / 2, Radix: radix, Twiddles: last}
		if n > radix {
			spec.Twiddles = kernel.RowTwiddles
		}
		p := pass[F]{kernel: butterfly(x.Backend(), spec), radix: radix}
		if p.kernel == nil {
			p.kernel = portable.Butterfly(spec)
		}
		var err error
		p.twiddles, err = table[F](x, n/radix*(radix-1),
			func(i int) complex128 { return kernel.Root(i/(radix-1)*(1+i%(radix-1)), n) })
		if err != nil {
			return nil, err
		}
		c.passes, n = append(c.passes, p), n/radix
	}
	return c, nil
}

// radicesOf groups the primes of n into few and even radices, which are primes or at most the largest.
func radicesOf(n, largest int) []int {
	primes := primesOf(n)
	for count := min(1, len(primes)); ; count++ {
		radices, fits := slices.Repeat([]int{1}, count), true
		for _, p := range slices.Backward(primes) {
			least := &radices[slices.Index(radices, slices.Min(radices))]
			*least, fits = *least*p, fits && (*least == 1 || *least*p <= largest)
		}
		if fits {
			return radices
		}
	}
}

func (c *columns[F]) bytes() int { return 2 * c.length * sizeOf[F]() }

// worker is the memory in which one goroutine transforms a strip of columns.
type worker struct {
	frame   *kernel.Frame
	buffers [3]array.Array
}

var workers = sync.Pool{New: func() any { return &worker{frame: new(kernel.Frame)} }}

// withWorker calls f with a worker whose buffers each hold so many numbers.
func withWorker[F float](x device.Executor, numbers int, f func(w *worker)) (err error) {
	w := workers.Get().(*worker)
	defer workers.Put(w)
	for i := 0; i < len(w.buffers) && err == nil; i++ {
		if bytes := numbers * sizeOf[F](); w.buffers[i].Ptr == nil || w.buffers[i].Size() < bytes {
			w.buffers[i], err = device.ScratchArray(x, dtype.Uint8, []int{bytes})
		}
	}
	if err == nil {
		f(w)
		clear(w.frame.Operands[:3]) // They must not keep users' memory alive.
	}
	return err
}

// buffer returns a dense matrix in one of a worker's buffers. The first two are the passes' own.
func buffer[F float](w *worker, i, height, width int) rows[number[F]] {
	return rows[number[F]]{unsafe.Slice((*number[F])(w.buffers[i].Ptr), height*width), height, width}
}

// transform does the first columns of src, of which there are at least as many as lanes. dst may be src.
// If the last pass has twiddles of its own, dst is dense, and those are a matrix like it.
func (c *columns[F]) transform(w *worker, dst, src rows[number[F]], width int, own []number[F]) {
	size, left, done := sizeOf[F](), c.length, 1
	for i, p := range c.passes {
		left /= p.radix
		to, last := buffer[F](w, i%2, c.length, width), i > 0 && left == 1
		if last {
			to = dst
		}
		// Row k·left + j of each of the transforms so far goes to row j·radix + k. Those transforms lie
		// side by side as more columns, except in the last pass, where they are the rows.
		f := w.frame
		f.Rows, f.Cols = left, done*width
		f.Operands[0] = operand(to, p.radix*done, done)
		f.Operands[1] = operand(src, done, left*done)
		if last {
			f.Rows, f.Cols = done, width
			f.Operands[0].RowStride, f.Operands[1].RowStride = to.pitch*size, src.pitch*size
		}
		f.Operands[2] = kernel.Operand{Ptr: unsafe.Pointer(&p.twiddles[0]), RowStride: (p.radix - 1) * size}
		moving := f.Operands[:2]
		if left == 1 && own != nil {
			f.Operands[2], moving = f.Operands[0], f.Operands[:3]
			f.Operands[2].Ptr = unsafe.Pointer(&own[0])
		}
		c.run(p.kernel, f, moving)
		src, done = to, done*p.radix
	}
	for i := 0; len(c.passes) < 2 && i < c.length; i++ {
		copy(dst.row(i, width), src.row(i, width))
	}
}

// operand returns a matrix for a kernel whose rows, and whose legs, are so many of its rows apart.
func operand[F float](m rows[number[F]], rowStep, legStep int) kernel.Operand {
	pitch := m.pitch * sizeOf[F]()
	return kernel.Operand{Ptr: unsafe.Pointer(&m.data[0]), RowStride: rowStep * pitch, ColStride: legStep * pitch}
}

// run does the whole vectors of a tile, and then one that overlaps those to reach its edge.
func (c *columns[F]) run(k kernel.Kernel, f *kernel.Frame, moving []kernel.Operand) {
	width := f.Cols
	f.Cols -= width % c.lanes
	_ = k.Run(f) // A butterfly cannot fail.
	if f.Cols < width {
		for i := range moving {
			moving[i].Ptr = unsafe.Add(moving[i].Ptr, (width-c.lanes)*sizeOf[F]())
		}
		f.Cols = c.lanes
		_ = k.Run(f)
	}
}

func (c *columns[F]) Forward(x device.Executor, dst, src rows[number[F]]) error {
	n := c.length
	return withWorker[F](x, n*blockRows, func(w *worker) {
		for first := 0; first < src.count; first += blockRows {
			count := min(blockRows, src.count-first)
			block := buffer[F](w, 2, n, max(count, c.lanes))
			if count < c.lanes {
				clear(block.data) // Whatever was left in the spare lanes might be slow to compute with.
			}
			transpose(block, src.between(first, first+count))
			c.transform(w, block, block, block.pitch, nil)
			transpose(dst.between(first, first+count), block)
		}
	})
}
