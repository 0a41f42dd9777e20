package photo

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft"
)

const (
	// unrolled is how many terms are added in 32 bits before the slower sum in 64.
	unrolled = 8
	// stripBytes is how much of an image is rearranged at a time. It stays in the second-level cache.
	stripBytes = 1 << 20
)

// resize returns a view of the wanted part of a resized image. It works along one axis and then
// the other, with bytes in between, so their order shows in the result.
func resize(ctx context.Context, image *weft.Tensor, axes [2]axis, f *filter) (*weft.Tensor, error) {
	down, err := f.windows(ctx, axes[0])
	if err != nil {
		return nil, err
	}
	across, err := f.windows(ctx, axes[1])
	if err != nil {
		return nil, err
	}
	image = image.Slice(down.trim(axes[0].from), across.trim(axes[1].from)).To(down.weights.Device())
	// This is the order of Pillow 13. Earlier versions start along the rows of tall images too.
	lostRows, lostColumns := int64(axes[0].from)-axes[0].to, int64(axes[1].from)-axes[1].to
	tall := lostRows > 0 && lostRows > 2*lostColumns
	if tall {
		if image, err = down.apply(ctx, image); err != nil {
			return nil, err
		}
	}
	if image, err = across.apply(ctx, image.MoveAxis(0, -1)); err != nil {
		return nil, err
	}
	if image = image.MoveAxis(-1, 0); tall {
		return image, nil
	}
	return down.apply(ctx, image)
}

// apply resamples the first of three axes. Pixels along that axis are whole rows of a dense strip, so the
// work is on long vectors whatever the strides of the image.
func (w windows) apply(ctx context.Context, image *weft.Tensor) (*weft.Tensor, error) {
	dims := image.Shape()
	result := weft.Zeros(weft.Uint8, len(w.starts), dims[1], dims[2])
	if err := cmp.Or(image.Err(), result.Err()); err != nil {
		return nil, err
	}
	// Strips overlap by a window, so they hold at least two.
	rows := min(max(stripBytes/(dims[1]*dims[2]), 2*w.length), w.starts[len(w.starts)-1]+w.length)
	firsts := []int{0} // The first window of each strip, and then their number.
	for first := 0; first < len(w.starts); firsts = append(firsts, first) {
		first, _ = slices.BinarySearch(w.starts, w.starts[first]+rows-w.length+1)
	}
	results, strips := result.Reshape(len(w.starts), -1), len(firsts)-1
	var claimed atomic.Int64
	return result, together(min(runtime.GOMAXPROCS(0), strips), func() error {
		strip := weft.Zeros(weft.Uint8, rows, dims[1], dims[2])
		flat := strip.Reshape(rows, -1)
		for s := int(claimed.Add(1)); s <= strips; s = int(claimed.Add(1)) {
			top := w.starts[firsts[s-1]]
			n := min(rows, dims[0]-top)
			if err := strip.Slice(weft.Range(0, n)).Assign(image.Slice(weft.Range(top, top+n))); err != nil {
				return err
			}
			for i := firsts[s-1]; i < firsts[s]; i++ {
				start := w.starts[i] - top
				in := terms{flat.Slice(weft.Range(start, start+w.length)), w.weights.Slice(weft.At(i))}
				if err := weigh.RunInto(ctx, results.Slice(weft.At(i)), in); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// terms are rows of bytes, with a weight for each.
type terms struct{ Rows, Weights *weft.Tensor }

// weigh returns the weighted sum of the rows, rounded to bytes.
var weigh = weft.Compile(func(in terms) *weft.Tensor {
	var parts []any
	for i := range unrolled {
		every := weft.Range(i, weft.End).Step(unrolled)
		parts = append(parts, in.Rows.Slice(every).Cast(weft.Int32).Mul(in.Weights.Slice(every, weft.NewAxis())))
	}
	sum := weft.AddN(parts...).Sum(weft.Axes(0)).Cast(weft.Int32)
	return sum.Add(1<<(fractionBits-1)).ShiftRight(fractionBits).Clip(0, levels-1).Cast(weft.Uint8)
})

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
