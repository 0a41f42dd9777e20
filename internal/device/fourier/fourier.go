// Package fourier is the host's discrete Fourier transforms, of any length in n log n.
//
// Its kernels transform columns, one in each lane of a vector, so no pass moves numbers between
// lanes. Short rows are transposed to become columns, and a long one is folded into a matrix.
// A length with a large prime factor becomes a convolution. The way depends on the length alone,
// so a row's result depends neither on the other rows nor on the threads.
package fourier

import (
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Transform says what to make of each row.
type Transform struct {
	Length  int // Of the whole row, of which a real transform holds half on one side.
	Inverse bool
	Scale   float64 // Of the result.
}

// Rows transforms along the last axis of dense arrays of one precision. If in is real, out has all the bins
// or the first Length/2+1. If out is real, in has those first bins, and the others are their conjugates.
func (t Transform) Rows(x device.Executor, out, in array.Array) error {
	if out.DType.Real() == dtype.Float32 {
		return transformRows[float32](x, t, out, in)
	}
	return transformRows[float64](x, t, out, in)
}

type float interface{ float32 | float64 }

// number is a complex number. Go would compute a complex64 in float64.
type number[F float] struct{ re, im F }

func numberOf[F float](z complex128) number[F] { return number[F]{F(real(z)), F(imag(z))} }

func (z number[F]) times(w number[F]) number[F] {
	return number[F]{z.re*w.re - z.im*w.im, z.re*w.im + z.im*w.re}
}

func (z number[F]) conjugate() number[F] { return number[F]{z.re, -z.im} }

func (z number[F]) scaled(by F) number[F] { return number[F]{z.re * by, z.im * by} }

func sizeOf[F float]() int { return int(unsafe.Sizeof(number[F]{})) }

// rows is so many rows that start a pitch apart.
type rows[E any] struct {
	data         []E
	count, pitch int
}

func rowsOf[E any](a array.Array) rows[E] {
	pitch := a.Shape[len(a.Shape)-1]
	return rows[E]{array.Elements[E](a), a.Size() / pitch, pitch}
}

// row returns the first n elements of row i.
func (r rows[E]) row(i, n int) []E { return r.data[i*r.pitch:][:n] }

func (r rows[E]) between(lo, hi int) rows[E] { return rows[E]{r.data[lo*r.pitch:], hi - lo, r.pitch} }

// transpose makes the first columns of src the rows of dst.
func transpose[E any](dst, src rows[E]) {
	// Four rows at a time fill a cache line, or half of one, before they move on to the next.
	i := 0
	for ; i+4 <= src.count; i += 4 {
		a, b, c, d := src.row(i, dst.count), src.row(i+1, dst.count), src.row(i+2, dst.count), src.row(i+3, dst.count)
		for j := range a {
			run := dst.data[j*dst.pitch+i:][:4]
			run[0], run[1], run[2], run[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < src.count; i++ {
		for j, element := range src.row(i, dst.count) {
			dst.data[j*dst.pitch+i] = element
		}
	}
}

// plan is the forward transform of one length.
type plan[F float] interface {
	// Forward transforms rows into others that do not overlap them.
	Forward(x device.Executor, dst, src rows[number[F]]) error
	// bytes returns what its tables take.
	bytes() int
}

// planBytes bounds the tables that are kept, apart from the newest.
const planBytes = 64 << 20

type planKey struct {
	backend      kernel.Backend
	length, size int
	halved       bool
}

type sized interface{ bytes() int }

var plans = cache.Sized[planKey](planBytes, func(p sized) int { return p.bytes() + 1<<10 })

// cached returns the plan for a length, which build makes if it is not kept.
func cached[F float, P sized](x device.Executor, n int, halved bool, build func() (P, error)) (P, error) {
	kept, err := plans.GetOrMakeOnce(x.Context(), planKey{x.Backend(), n, sizeOf[F](), halved},
		func() (sized, error) { return build() })
	p, _ := kept.(P)
	return p, err
}

func planOf[F float](x device.Executor, n int) (plan[F], error) {
	return cached[F](x, n, false, func() (plan[F], error) {
		const longestTransposed = 256
		primes := primesOf(n)
		if n > 1 && slices.Max(primes) > kernel.MaxRadix {
			return newChirp[F](x, n)
		}
		if height := evenSplit(primes); n > longestTransposed && height >= lanesOf[F](x.Backend()) {
			return newFolded[F](x, height, n/height)
		}
		return newColumns[F](x, n, kernel.NoTwiddles)
	})
}

func primesOf(n int) (primes []int) {
	for n > 1 {
		p := kernel.LeastFactor(n)
		primes, n = append(primes, p), n/p
	}
	return primes
}

// evenSplit returns the lesser of two products of primes, in rising order, that are near each other.
func evenSplit(primes []int) int {
	lesser, greater := 1, 1
	for _, p := range slices.Backward(primes) {
		lesser, greater = min(lesser*p, greater), max(lesser*p, greater)
	}
	return lesser
}

// timeOf returns the rough nanoseconds that a transform of a length takes.
func timeOf(n int) int { return n * bits.Len(uint(n)) / 4 }

// inBlocks covers the rows of a transform with calls of body, each for enough rows to fill the lanes.
func inBlocks(x device.Executor, count, n int, body func(lo, hi int) error) error {
	each := max(1, min(blockRows, 1<<13/n))
	return x.For((count+each-1)/each, 1+each*timeOf(n), func(lo, hi int) error {
		return body(lo*each, min(count, hi*each))
	})
}

func transformRows[F float](x device.Executor, t Transform, out, in array.Array) error {
	switch {
	case !in.DType.IsComplex():
		return fromReal(x, t, rowsOf[number[F]](out), rowsOf[F](in))
	case !out.DType.IsComplex():
		return toReal(x, t, rowsOf[F](out), rowsOf[number[F]](in))
	}
	n, dst, src := t.Length, rowsOf[number[F]](out), rowsOf[number[F]](in)
	p, err := planOf[F](x, n)
	if err != nil {
		return err
	}
	return inBlocks(x, dst.count, n, func(lo, hi int) error {
		err := p.Forward(x, dst.between(lo, hi), src.between(lo, hi))
		for i := lo; i < hi && err == nil; i++ {
			finish(dst.row(i, n), t)
		}
		return err
	})
}

// finish makes of a forward transform the one that is wanted. The inverse has the same bins in the other order.
func finish[F float](bins []number[F], t Transform) {
	scale := F(t.Scale)
	switch {
	case t.Inverse:
		bins[0] = bins[0].scaled(scale)
		for j, k := 1, len(bins)-1; j <= k; j, k = j+1, k-1 {
			bins[j], bins[k] = bins[k].scaled(scale), bins[j].scaled(scale)
		}
	case scale != 1:
		for j, z := range bins {
			bins[j] = z.scaled(scale)
		}
	}
}

// scratch returns n numbers that count against the memory limit, and are not cleared.
func scratch[F float](x device.Executor, n int) ([]number[F], error) {
	a, err := device.ScratchArray(x, array.TypeOf(reflect.TypeFor[F]()).Complex(), []int{n})
	if err != nil {
		return nil, err
	}
	return array.Elements[number[F]](a), nil
}

// table returns the numbers that entry gives for the positions below n.
func table[F float](x device.Executor, n int, entry func(i int) complex128) ([]number[F], error) {
	const entryTime = 30
	numbers, err := scratch[F](x, n)
	if err != nil {
		return nil, err
	}
	return numbers, x.For(n, entryTime, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			numbers[i] = numberOf[F](entry(i))
		}
		return nil
	})
}
