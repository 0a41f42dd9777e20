package ops

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// The transforms here are products, and not [op.Fourier], so that a model that has them can still be saved inside a
// Go function, be exported to Vespa, and stay on a GPU.

func init() {
	define("DFT", 17, "F, int? -> F", func(n *Node) kernel { return fourierOperator(n, n.int("axis", 1)) })
	define("DFT", 20, "F, int?, int? -> F", func(n *Node) kernel { return fourierOperator(n, -2) })
	define("STFT", 17, "F, int, F?, int? -> F", func(n *Node) kernel {
		oneSided := n.flag("onesided", true)
		return func(c *call) *value {
			x, taper := c.in[0], c.in[2]
			if x.Rank() == 2 {
				x = op.ExpandDims.Of(x, 2)
			}
			length := ranked(x, "the signal", 3, 3)[1]
			if taper != nil {
				length = ranked(taper, "the window", 1, 1)[0]
			}
			length = intOr(c.in[3], length)
			frames := op.As(transpose(op.Windows.Of(x, length, 1, intOr(c.in[1], 0)), 0, 1, 3, 2), dtype.Float64)
			if taper != nil {
				frames = op.Mul.Of(frames, along(sizedOr(taper, "the window", x.DType(), length), 2, 4))
			}
			return fourier(frames, either(oneSided, length/2+1, length), -1)
		}
	})
	for name, terms := range map[string][]float64{
		"Hann": {0.5, -0.5}, "Hamming": {25.0 / 46, -21.0 / 46}, "Blackman": {0.42, -0.5, 0.08},
	} {
		define(name+"Window", 17, "int -> _", func(n *Node) kernel {
			periodic := n.flag("periodic", true)
			n.gives(0, n.dtype("output_datatype", dtype.Float32))
			return func(c *call) *value {
				size, sum := intOr(c.in[0], 0), zeros(dtype.Float64)
				angles := op.Mul.Of(op.As(op.Iota(size), dtype.Float64),
					2*math.Pi/float64(max(either(periodic, size, size-1), 1)))
				for k, term := range terms {
					sum = op.Add.Of(sum, op.Mul.Of(op.Cos.Of(op.Mul.Of(angles, k)), term))
				}
				return sum
			}
		})
	}
	define("MelWeightMatrix", 17, "int, int, int, F, F -> _", func(n *Node) kernel {
		n.gives(0, n.dtype("output_datatype", dtype.Float32))
		return func(c *call) *value {
			return melFilters(intOr(c.in[0], 0), intOr(c.in[1], 0),
				floatOr(c.in[2], 0), floatOr(c.in[3], 0), floatOr(c.in[4], 0))
		}
	})
}

// fourierOperator is DFT, given its axis unless an input says otherwise.
func fourierOperator(n *Node, axis int) kernel {
	inverse, oneSided := n.flag("inverse", false), n.flag("onesided", false)
	return func(c *call) *value {
		x, last := op.As(c.in[0], dtype.Float64), len(ranked(c.in[0], "the input", 2, shape.MaxRank))-1
		axis := axisOf(x, axis)
		if n.has(2) {
			axis = axisOf(x, intOr(c.in[2], 0))
		}
		require(axis != last,
			fault.Argument, "the last axis holds the real and imaginary parts, and cannot be transformed")
		x = checked(op.MoveAxis.Of(x, axis, -2))
		given := x.Shape()[last-1]
		length := intOr(c.in[1], either(inverse && oneSided, 2*(given-1), given))
		require(length > 0, fault.Argument, "the length is %d, and must be positive", length)
		switch x = checked(pad(x, []int{0, length - given}, []int{-2}, "constant", nil)); {
		case !inverse:
			x = fourier(x, either(oneSided, length/2+1, length), -1)
		case !oneSided:
			x = op.Div.Of(fourier(x, length, 1), length)
		default:
			// Each bin of the first half also stands for its mirror image, unless it is its own.
			twice := op.Mul.Of(op.Iota(length), 2)
			shares := op.Where.Of(op.Equal.Of(twice, 0), 1, op.Add.Of(op.Sign.Of(op.Sub.Of(length, twice)), 1))
			x = op.Div.Of(op.Narrow(fourier(op.Mul.Of(x, along(shares, 0, 2)), length, 1), last, 0, 1), length)
		}
		return op.MoveAxis.Of(x, -2, axis)
	}
}

// longestTable is the length up to which a transform is one product with a table. A prime
// length would otherwise take two transforms of four times its own, so it keeps a table for longer.
const longestTable, longestPrimeTable = 128, 512

// fourier returns the first bins of the transform of float64 [..., n, 1 or 2 parts].
// A long one is split, as Cooley and Tukey do, into two shorter ones, unless its length is prime.
func fourier(x *value, bins int, sign float64) *value {
	dims := checked(x).Shape()
	outer, n, parts := dims[:len(dims)-2], dims[len(dims)-2], dims[len(dims)-1]
	require(parts == 1 || parts == 2, fault.Shape, "the last axis must have 1 or 2 parts, not %d", parts)
	rows, result := shape.Size(outer), slices.Concat(outer, []int{bins, 2})
	a := int(math.Sqrt(float64(n)))
	for n%a != 0 {
		a--
	}
	if a == 1 && n > longestPrimeTable {
		return reshape(chirpTransform(reshape(x, rows, n, parts), bins, sign), result...)
	}
	if n <= longestTable || a == 1 {
		table := op.Narrow(transpose(rotations(n, bins, n, sign), 0, 2, 1, 3), 1, 0, parts)
		return reshape(op.MatMul.Of(reshape(x, rows, n*parts), reshape(table, n*parts, bins*2)), result...)
	}
	b := n / a
	swapped := func(x *value) *value { return transpose(x, 0, 2, 1, 3) }
	x = fourier(swapped(reshape(x, rows, a, b, parts)), a, sign)
	x = op.Sum.Of(op.Mul.Of(op.ExpandDims.Of(x, 4), rotations(b, a, n, sign)), 3)
	return reshape(op.Narrow(reshape(swapped(fourier(swapped(x), b, sign)), rows, n, 2), 1, 0, bins), result...)
}

// chirpTransform is [fourier] of [rows, n, parts] as Bluestein has it. Since 2jk = j² + k² - (k-j)²,
// the transform is a convolution with a chirp, which can be padded to a power of two.
func chirpTransform(x *value, bins int, sign float64) *value {
	n := x.Shape()[1]
	length := 1 << bits.Len(uint(2*n-2))
	check(graph.Admit(dtype.Float64, []int{length + n, 2}))
	chirp, filter := make([]float64, 0, 2*n), make([]float64, 2*length)
	for j := range n {
		sin, cos := math.Sincos(sign * math.Pi * float64(int64(j)*int64(j)%int64(2*n)) / float64(n))
		chirp = append(chirp, cos, sin)
		for _, at := range []int{j, (length - j) % length} {
			filter[2*at], filter[2*at+1] = cos/float64(length), -sin/float64(length)
		}
	}
	turns := constant(chirp, n, 2)
	padded := checked(pad(complexProduct(x, turns), []int{0, length - n}, []int{1}, "constant", nil))
	spectrum := complexProduct(fourier(padded, length, -1), fourier(constant(filter, length, 2), length, -1))
	return complexProduct(fourier(spectrum, bins, 1), op.Narrow(turns, 0, 0, bins))
}

// complexProduct multiplies numbers whose last axis has their parts. Those of x may be real.
func complexProduct(x, y *value) *value {
	last := checked(x).Rank() - 1
	product := op.Mul.Of(op.Narrow(x, last, 0, 1), y)
	if x.Shape()[last] == 1 {
		return checked(product)
	}
	timesI := op.Mul.Of(op.Flip.Of(y, -1), constant([]float64{-1, 1}))
	return checked(op.Add.Of(product, op.Mul.Of(op.Narrow(x, last, 1, 2), timesI)))
}

// rotations returns [rows, columns, 2, 2]: for each j and k, the matrix that turns
// a row of two parts by jk/n of a circle.
func rotations(rows, columns, n int, sign float64) *value {
	check(graph.Admit(dtype.Float64, []int{rows, columns, 4}))
	table := make([]float64, 0, 4*rows*columns)
	for j := range int64(rows) {
		for k := range int64(columns) {
			sin, cos := math.Sincos(sign * 2 * math.Pi * float64(j*k%int64(n)) / float64(n))
			table = append(table, cos, sin, -sin, cos)
		}
	}
	return constant(table, rows, columns, 2, 2)
}

// melFilters returns [bins, bands] with a triangle for each band, whose corners are whole bins.
func melFilters(bands, length int, rate, low, high float64) *value {
	require(bands >= 0 && length >= 0 && low >= 0 && low <= high && high <= rate/2 && rate > 0,
		fault.Argument,
		"the sizes must not be negative, and the edges must lie in order from 0 to half the sample rate")
	check(graph.Admit(dtype.Float64, []int{length/2 + 1, bands}))
	check(graph.Admit(dtype.Float64, []int{2, bands})) // The corners and their numbers.
	mel := func(hertz float64) float64 { return math.Log1p(hertz / 700) }
	corners := constant(mapped(shape.Iota(bands+2), func(i int) float64 {
		hertz := 700 * math.Expm1(mel(low)+float64(i)*(mel(high)-mel(low))/float64(bands+2))
		return math.Floor(float64(length+1) * hertz / rate)
	}))
	left := op.Narrow(corners, 0, 0, bands)
	centre, right := op.Narrow(corners, 0, 1, bands+1), op.Narrow(corners, 0, 2, bands+2)
	offsets := op.Sub.Of(along(op.Iota(length/2+1), 0, 2), centre)
	reach := op.Where.Of(op.Less.Of(offsets, 0), op.Sub.Of(centre, left), op.Sub.Of(right, centre))
	return op.Relu.Of(op.Sub.Of(1, op.Div.Of(op.Abs.Of(offsets), op.Maximum.Of(reach, 1))))
}
