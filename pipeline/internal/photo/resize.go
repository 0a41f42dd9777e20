package photo

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft"
)

const (
	// bundle is how many rows are resampled together. Their sums just fit the registers of amd64.
	bundle = 4
	// pixelsPerThread is about a millisecond of work.
	pixelsPerThread = 1 << 18
)

// column is one pixel of each row in a bundle. A word holds one color of two rows, 32 bits apart,
// so that one multiplication weighs both.
type column [bundle / 2 * colors]int64

// resize returns the wanted part of a resized image, which may be a view. It works along one axis
// and then the other, with bytes in between, so their order shows in the result.
func resize(ctx context.Context, image *weft.Tensor, axes [2]axis, f *filter) (*weft.Tensor, error) {
	// This is the order of Pillow 13. Earlier versions resize such tall images along their rows first too.
	lostRows, lostColumns := int64(axes[0].from)-axes[0].to, int64(axes[1].from)-axes[1].to
	tall := lostRows > 0 && lostRows > 2*lostColumns
	if tall {
		image, axes = image.SwapAxes(0, 1), [2]axis{axes[1], axes[0]}
	}
	down, err := f.windows(axes[0])
	if err != nil {
		return nil, err
	}
	across, err := f.windows(axes[1])
	if err != nil {
		return nil, err
	}
	top, bottom := trim(down)
	if image, err = resample(ctx, image.Slice(weft.Range(top, bottom)), across); err != nil {
		return nil, err
	}
	if image, err = resample(ctx, image, down); err != nil || !tall {
		return image, err
	}
	return image.SwapAxes(0, 1), nil
}

// trim returns the range of pixels that windows cover, and makes them count from its start.
func trim(windows []window) (start, end int) {
	start = windows[0].start
	for i, w := range windows {
		end = max(end, w.start+len(w.weights))
		windows[i].start -= start
	}
	return start, end
}

// resample applies windows along each row of an image, and returns the results as columns.
func resample(ctx context.Context, image *weft.Tensor, windows []window) (*weft.Tensor, error) {
	left, right := trim(windows)
	size := extent(image.Shape())
	height, width, stride := size[0], right-left, size[1]*colors
	source, err := weft.View[uint8](image)
	if err != nil { // Its strides or its device call for a copy.
		if source, err = weft.ToSlice[uint8](image.Slice(weft.All(), weft.Range(left, right))); err != nil {
			return nil, err
		}
		left, stride = 0, width*colors
	}
	result := weft.Zeros(weft.Uint8, len(windows), height, colors)
	target, err := weft.View[uint8](result)
	if err != nil {
		return nil, err
	}
	// A thread claims enough rows that it rarely shares a cache line of the result.
	const claim = 16 * bundle
	var claimed atomic.Int64
	threads := min(runtime.GOMAXPROCS(0), 1+height/claim, 1+height*width/pixelsPerThread)
	return result, together(threads, func() error {
		columns, err := allocate[column](width)
		for err == nil {
			top := int(claimed.Add(claim)) - claim
			if top >= height {
				break
			}
			for y := top; y < min(top+claim, height); y += bundle {
				var rows [bundle][]uint8
				for i := range rows { // The last row fills up the last bundle.
					rows[i] = source[min(y+i, height-1)*stride+left*colors:]
				}
				interleave(columns, &rows)
				kept := min(bundle, height-y) * colors
				for x, w := range windows {
					weigh(target[(x*height+y)*colors:][:kept], columns[w.start:], w.weights)
				}
			}
			err = ctx.Err()
		}
		return err
	})
}

// together calls work on so many goroutines, of which the caller's is one.
func together(threads int, work func() error) error {
	errs := make([]error, threads)
	var group sync.WaitGroup
	for i := 1; i < threads; i++ {
		group.Go(func() { errs[i] = work() })
	}
	errs[0] = work()
	group.Wait()
	return cmp.Or(errs...)
}

func interleave(columns []column, rows *[bundle][]uint8) {
	n := len(columns) * colors
	a, b, c, d := rows[0][:n], rows[1][:n], rows[2][:n], rows[3][:n]
	for x := range columns {
		i, to := x*colors, &columns[x]
		to[0], to[3] = int64(a[i])|int64(b[i])<<32, int64(c[i])|int64(d[i])<<32
		to[1], to[4] = int64(a[i+1])|int64(b[i+1])<<32, int64(c[i+1])|int64(d[i+1])<<32
		to[2], to[5] = int64(a[i+2])|int64(b[i+2])<<32, int64(c[i+2])|int64(d[i+2])<<32
	}
}

// weigh writes the weighted sum of columns as a pixel for each row, as far as they fit.
func weigh(pixels []uint8, columns []column, weights []int32) {
	r0, g0, b0, r1, g1, b1 := sum(columns, weights)
	var all [bundle * colors]uint8
	all[0], all[3] = round(r0)
	all[1], all[4] = round(g0)
	all[2], all[5] = round(b0)
	all[6], all[9] = round(r1)
	all[7], all[10] = round(g1)
	all[8], all[11] = round(b1)
	copy(pixels, all[:])
}

func sum(columns []column, weights []int32) (r0, g0, b0, r1, g1, b1 int64) {
	columns = columns[:len(weights)]
	for i, weight := range weights {
		c, w := &columns[i], int64(weight)
		r0, g0, b0, r1, g1, b1 = r0+c[0]*w, g0+c[1]*w, b0+c[2]*w, r1+c[3]*w, g1+c[4]*w, b1+c[5]*w
	}
	return r0, g0, b0, r1, g1, b1
}

// round returns the levels of the two sums in a word. A negative low sum has borrowed from the high one.
func round(word int64) (low, high uint8) {
	level := func(sum int32) uint8 {
		return uint8(min(max((sum+1<<(fractionBits-1))>>fractionBits, 0), levels-1))
	}
	return level(int32(word)), level(int32((word + 1<<31) >> 32))
}

// allocate returns zeros that count against the memory limit, as many as the product of dims.
func allocate[T int32 | column](dims ...int) ([]T, error) {
	size := int(unsafe.Sizeof(*new(T)))
	words, err := weft.View[int32](weft.Zeros(weft.Int32, append(dims, size/4)...))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*4/size), nil
}
