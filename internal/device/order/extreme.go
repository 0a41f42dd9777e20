package order

import (
	"cmp"
	"math/bits"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// LongLine is the length from which Extremes takes adjacent numbers in one pass at the speed of vectors.
const LongLine = 4096

// Extremes finds the extreme of each block of a long line with a reduction, and then searches one block.
func (n numbers[T, E]) Extremes(x device.Executor, l device.Lines, out []int64, in array.Array, greatest bool) error {
	if l.Inner > 1 || l.N < LongLine {
		return n.comparing.Extremes(x, l, out, in, greatest)
	}
	size := min(1<<(bits.Len(uint(l.N))/2+1), device.Stretch)
	blocks, fold := l.N/size, kernel.Least
	if greatest {
		fold = kernel.Greatest
	}
	folded, err := device.ScratchArray(x, in.DType, []int{l.Outer, blocks, 1})
	if err != nil {
		return err
	}
	whole := in.View(shape.Layout{Shape: []int{l.Outer, blocks, size}, Strides: []int{l.N, size, 1}, Offset: in.Offset})
	err = x.Do(&device.Task{
		Kind: device.Reduce, Fold: fold, Program: kernel.Copy(in.DType, device.Accumulator(in.DType)),
		Operands: []array.Array{folded, whole},
	})
	if err != nil {
		return err
	}
	return x.For(l.Outer, blocks+2*size, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			line, extremes := array.Elements[T](in)[i*l.N:][:l.N], array.Elements[T](folded)[i*blocks:][:blocks]
			first := extremeOf(extremes, 0, 0, greatest) * size
			out[i] = int64(extremeOf(line, blocks*size, extremeOf(line[:first+size], first, first, greatest), greatest))
		}
		return nil
	})
}

func (comparing[T]) Extremes(x device.Executor, l device.Lines, out []int64, in array.Array, greatest bool) error {
	ctx, src := x.Context(), array.Elements[T](in)
	if l.Inner == 1 {
		return x.For(l.Outer, 2+l.N, func(first, end int) error {
			for line := first; line < end; line++ {
				elements, at := src[line*l.N:][:l.N], 0
				err := device.InOrder(ctx, l.N, func(lo, hi int) { at = extremeOf(elements[:hi], lo, at, greatest) })
				if err != nil {
					return err
				}
				out[line] = int64(at)
			}
			return nil
		})
	}
	return l.EachBundle(x, 1, func(line, width int) error {
		start := l.Start(line)
		var held [device.BundleWidth]T
		copy(held[:width], src[start:])
		clear(out[line : line+width])
		return device.InOrder(ctx, l.N, func(lo, hi int) {
			best, at := held[:width], out[line:line+width]
			for i := max(lo, 1); i < hi; i++ {
				for j, v := range src[start+i*l.Inner:][:width] {
					if beats(v, best[j], greatest) && !isNaN(best[j]) {
						best[j], at[j] = v, int64(i)
					}
				}
			}
		})
	})
}

// beats reports whether v is beyond best, or either is NaN.
//
//nolint:staticcheck // The negations are what let NaN through.
func beats[T cmp.Ordered](v, best T, greatest bool) bool {
	if greatest {
		return !(v <= best)
	}
	return !(v >= best)
}

// extremeOf carries on a search from position lo. at is the extreme of the elements before it.
func extremeOf[T cmp.Ordered](line []T, lo, at int, greatest bool) int {
	best := line[at]
	if isNaN(best) {
		return at
	}
	for i, v := range line[lo:] {
		if beats(v, best, greatest) {
			if isNaN(v) {
				return lo + i
			}
			best, at = v, lo+i
		}
	}
	return at
}
