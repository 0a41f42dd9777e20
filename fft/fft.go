// Package fft is the discrete Fourier transforms of the Python Array API. Any length takes n log n.
//
// A transform runs along the last axis, or along the [Axes], and the others are a batch. It computes in
// 64 bits for an operand of 64-bit parts, and otherwise in 32. Every result is a new dense tensor.
// The functions work under [weft.Compile], [weft.Grad], [weft.JVP] and [weft.Vmap]. On a GPU a transform
// runs on the host.
//
//	NumPy                  Here
//	fft, fft2, fftn        Forward
//	ifft, ifft2, ifftn     Inverse
//	rfft, rfft2, rfftn     Real
//	irfft, irfft2, irfftn  InverseReal
//	hfft, ihfft            Hermitian, InverseHermitian
//	fftfreq, rfftfreq      Frequencies, RealFrequencies
//	fftshift, ifftshift    Shift, InverseShift
package fft

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Option adjusts a transform. Of two that set the same thing, the later holds.
type Option bridge.Option

// Axes names the axes to transform along, from the end if negative.
func Axes(axes ...int) Option {
	return Option(bridge.NewOption("Axes", "axes", append([]int{}, axes...)))
}

// Lengths gives the length of the transform along each of its axes, which without [Axes] are that
// many last ones. The operand is cut to suit, or padded with zeros.
func Lengths(lengths ...int) Option {
	return Option(bridge.NewOption("Lengths", "s", append([]int{}, lengths...)))
}

// Orthonormal divides a transform and its inverse alike, by the root of the length. Without
// this or [ScaleForward], the inverse is divided by the length.
func Orthonormal() Option { return Option(bridge.NewOption("Orthonormal", "norm", "ortho")) }

// ScaleForward divides a forward transform by the length, and leaves the inverse as it is.
func ScaleForward() Option { return Option(bridge.NewOption("ScaleForward", "norm", "forward")) }

// Forward returns the transform of x, which is complex.
func Forward(x *weft.Tensor, opts ...Option) *weft.Tensor { return transform(&op.FFTN, x, opts) }

// Inverse undoes [Forward].
func Inverse(x *weft.Tensor, opts ...Option) *weft.Tensor { return transform(&op.IFFTN, x, opts) }

// Real is [Forward] for a real x, with only the first n/2+1 bins along the last of its axes. The
// others are their conjugates.
func Real(x *weft.Tensor, opts ...Option) *weft.Tensor { return transform(&op.RFFTN, x, opts) }

// InverseReal undoes [Real]. The bins do not tell an odd length, so give that in [Lengths].
func InverseReal(x *weft.Tensor, opts ...Option) *weft.Tensor { return transform(&op.IRFFTN, x, opts) }

// Hermitian is [Forward] for a signal whose second half is the conjugate of its first, which x
// is. The result is real. Its length is as for [InverseReal].
func Hermitian(x *weft.Tensor, opts ...Option) *weft.Tensor { return transform(&op.HFFTN, x, opts) }

// InverseHermitian undoes [Hermitian].
func InverseHermitian(x *weft.Tensor, opts ...Option) *weft.Tensor {
	return transform(&op.IHFFTN, x, opts)
}

// Frequencies returns that of each bin of [Forward], as float64, for n samples that are a spacing apart.
func Frequencies(n int, spacing float64) *weft.Tensor { return apply(&op.FFTFreq, nil, n, spacing) }

// RealFrequencies is [Frequencies] for the bins of [Real].
func RealFrequencies(n int, spacing float64) *weft.Tensor {
	return apply(&op.RFFTFreq, nil, n, spacing)
}

// Shift rolls a spectrum so that its frequencies rise, along some axes or else along the last.
func Shift(x *weft.Tensor, axes ...int) *weft.Tensor { return shift(&op.FFTShift, x, axes) }

// InverseShift undoes [Shift].
func InverseShift(x *weft.Tensor, axes ...int) *weft.Tensor { return shift(&op.IFFTShift, x, axes) }

func shift(o *graph.Op, x *weft.Tensor, axes []int) *weft.Tensor {
	if len(axes) == 0 {
		axes = []int{-1}
	}
	return apply(o, nil, x, axes)
}

func transform(o *graph.Op, x *weft.Tensor, opts []Option) *weft.Tensor {
	if !slices.ContainsFunc(opts, func(o Option) bool { return bridge.Option(o).Sets("s") }) {
		opts = append([]Option{Axes(-1)}, opts...)
	}
	return apply(o, opts, x)
}

func apply(o *graph.Op, opts []Option, leading ...any) *weft.Tensor {
	return bridge.Tensor(bridge.Apply(o, opts, leading...)[0])
}
