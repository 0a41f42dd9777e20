package ops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

func init() {
	for domain, since := range map[string]int{"": 10, microsoft: 1} {
		define(domain+"QuantizeLinear", since, "N, M, T? -> T", quantizeLinear)
		define(domain+"DequantizeLinear", since, "N, M, N? -> _", dequantizeLinear)
	}
	define("DynamicQuantizeLinear", 11, "F -> uint8, float32, uint8", plain(func(c *call) []*value {
		return quantizeToRange(c.in[0])
	}))
	define("MatMulInteger", 10, "I, J, I?, J? -> int32", plain(func(c *call) *value {
		return integerProduct(c.in[0], c.in[2], c.in[1], c.in[3])
	}))
	define("QLinearMatMul", 10, "I, F, I, J, F, J, F, T -> T", plain(func(c *call) *value {
		sums := integerProduct(c.in[0], c.in[2], c.in[3], c.in[5])
		return requantized(sums, op.Mul.Of(perRow(c.in[1]), perColumn(c.in[4])), perRow(c.in[6]), perRow(c.in[7]))
	}))
	define("ConvInteger", 10, "I, J, I?, J? -> int32", func(n *Node) kernel {
		convolve := integerConvolution(n)
		return func(c *call) *value { return convolve(c.in[0], c.in[2], c.in[1], c.in[3]) }
	})
	define("QLinearConv", 10, "I, F, I, J, F, J, F, T, int32? -> T", func(n *Node) kernel {
		convolve := integerConvolution(n)
		return func(c *call) *value {
			sums, rank := convolve(c.in[0], c.in[2], c.in[3], c.in[5]), c.in[0].Rank()
			if c.in[8] != nil {
				sums = op.Add.Of(sums, along(op.As(c.in[8], sums.DType()), 1, rank))
			}
			return requantized(sums, op.Mul.Of(scalar(c.in[1]), along(c.in[4], 1, rank)),
				scalar(c.in[6]), scalar(c.in[7]))
		}
	})
}

// granularity reads whether scales and zero points are for a tensor, an axis or
// blocks. The result makes one of them broadcast against x, and passes nil on.
func granularity(n *Node) func(parameter, x *value) *value {
	given, block := n.int("axis", 1), n.int("block_size", 0)
	require(block >= 0, fault.Format, "block_size is %d, and must not be negative", block)
	return func(p, x *value) *value {
		switch {
		case p == nil:
			return nil
		case shape.Size(p.Shape()) == 1 && (block == 0 || p.Rank() == 0):
			return scalar(p)
		}
		axis := axisOf(x, given)
		if block == 0 {
			return along(sizedOr(p, "a scale or zero point", p.DType(), x.Shape()[axis]), axis, x.Rank())
		}
		return overBlocks(p, x.Shape(), axis, block)
	}
}

// overBlocks repeats a parameter that has an entry for each block along an axis of dims.
func overBlocks(p *value, dims []int, axis, block int) *value {
	length, blocks, times := dims[axis], slices.Clone(dims), slices.Repeat([]int{1}, len(dims))
	times[axis] = max(min(block, length), 1)
	blocks[axis] = ceilDiv(length, times[axis])
	return op.Narrow(repeated(sizedOr(p, "a scale or zero point", p.DType(), blocks...), times), axis, 0, length)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func quantizeLinear(n *Node) kernel {
	spread, to, precision := granularity(n), n.dtype("output_dtype", dtype.Invalid), n.dtype("precision", dtype.Invalid)
	if !n.has(2) {
		to, n.Packings[0] = cmp.Or(to, dtype.Uint8), n.code("output_dtype").Packing()
		n.gives(0, to)
	}
	narrow, bits := narrowing(n), n.Packings[0].Bits
	return func(c *call) *value {
		x, zero, t := c.in[0], c.in[2], cmp.Or(precision, c.in[1].DType()).Partner()
		to := to
		if zero != nil {
			require(cmp.Or(to, zero.DType()) == zero.DType(),
				fault.DType, "the zero point is %s, and output_dtype is %s", zero.DType(), to)
			to = zero.DType()
		}
		require(to.IsInteger() || to.IsFloat8(), fault.DType, "cannot quantise to %s", to)
		t = either(t.IsFloat8(), dtype.Float32, t)
		steps := widened(op.Div.Of(op.As(x, t), spread(op.As(c.in[1], t), x)))
		if to.IsFloat() {
			if zero != nil {
				steps = op.Add.Of(steps, spread(widened(zero), x))
			}
			return narrow(steps, to)
		}
		steps = stepsFrom(spread(zero, x), steps)
		if bits == 0 {
			return steps
		}
		least := either(to.IsSigned(), -1<<(bits-1), 0)
		return op.Clip.Of(steps, least, least+1<<bits-1)
	}
}

// stepsFrom rounds x and adds a zero point, which may be nil. The cast of the result saturates.
func stepsFrom(zero, x *value) *value {
	x = checked(op.Round.Of(x))
	if zero == nil {
		return x
	}
	return op.Add.Of(x, op.As(zero, x.DType()))
}

func dequantizeLinear(n *Node) kernel {
	spread, to := granularity(n), n.dtype("output_dtype", dtype.Invalid)
	// No model computes in float8, which a scale can be.
	usual := func(scale dtype.Type) dtype.Type { return cmp.Or(to, either(scale.IsFloat8(), dtype.Float32, scale)) }
	n.gives(0, usual(n.inputType(1)))
	return func(c *call) *value {
		x, scale := c.in[0], c.in[1]
		require(scale.DType().IsFloat(), fault.DType, "the scale is %s, and must be a float", scale.DType())
		require(x.DType().IsInteger() || x.DType().IsFloat8(), fault.DType, "cannot dequantise %s", x.DType())
		steps, zero := widened(scale), c.in[2]
		if zero != nil {
			zero = op.As(zero, steps.DType()) // A short constant is cast at once, and would lose its repeats.
		}
		return op.As(dequantized(x, spread(steps, x), spread(zero, x)), usual(scale.DType()))
	}
}

// dequantized returns (x - zero) × scale, in the scale's type. The zero point may be nil.
func dequantized(x, scale, zero *value) *value {
	return checked(op.Mul.Of(centred(x, zero, scale.DType()), scale))
}

// centred returns x in type t, less a zero point that may be nil.
func centred(x, zero *value, t dtype.Type) *value {
	if zero == nil {
		return op.As(x, t)
	}
	check(shape.CheckStretch(zero.Shape(), x.Shape()))
	return checked(op.Sub.Of(op.As(x, t), op.As(zero, t)))
}

// quantizeToRange returns x as uint8, with the scale and the zero point that just cover x and 0.
func quantizeToRange(x *value) []*value {
	low, high := zeros(x.DType()), zeros(x.DType())
	if shape.Size(x.Shape()) > 0 {
		low, high = op.Minimum.Of(op.Min.Of(x), 0), op.Maximum.Of(op.Max.Of(x), 0)
	}
	scale := op.Where.Of(op.Equal.Of(low, high), 1, op.Div.Of(op.Sub.Of(high, low), 255))
	zero := op.As(op.Round.Of(op.Div.Of(op.Neg.Of(low), scale)), dtype.Uint8)
	return []*value{op.As(stepsFrom(zero, op.Div.Of(x, scale)), dtype.Uint8), scale, zero}
}

// perRow makes a parameter of a left factor broadcast along its rows, and passes nil on.
func perRow(p *value) *value {
	p = perColumn(p)
	if p != nil && p.Rank() == 1 {
		return reshape(p, -1, 1)
	}
	return p
}

// perColumn is [perRow] for the columns of a right factor.
func perColumn(p *value) *value {
	if p != nil && shape.Size(p.Shape()) == 1 {
		return scalar(p)
	}
	return p
}

func requireBytes(operands ...*value) {
	for _, x := range operands {
		require(x.DType().Size() == 1, fault.DType, "a quantised operand must be int8 or uint8, not %s", x.DType())
	}
}

// integerProduct multiplies bytes, less their zero points, exactly.
func integerProduct(a, aZero, b, bZero *value) *value {
	requireBytes(a, b)
	a, b = centred(a, perRow(aZero), dtype.Int16), centred(b, perColumn(bZero), dtype.Int16)
	var added []int
	if a.Rank() == 1 {
		a, added = reshape(a, 1, -1), append(added, -2)
	}
	if b.Rank() == 1 {
		b, added = reshape(b, -1, 1), append(added, -1)
	}
	sums := op.BatchProduct.Of(a, b, dtype.Int32)
	if added != nil {
		sums = op.Squeeze.Of(sums, added)
	}
	return checked(sums)
}

// integerConvolution reads the attributes of Conv. The sums are exact, in int32.
func integerConvolution(n *Node) func(x, xZero, filters, filtersZero *value) *value {
	given, groups := readWindow(n), n.int("group", 1)
	return func(x, xZero, filters, filtersZero *value) *value {
		requireBytes(x, filters)
		w := given.over(x, filters)
		if xZero != nil {
			xZero = scalar(xZero)
		}
		if filtersZero != nil {
			filtersZero = along(filtersZero, 0, filters.Rank())
		}
		return checked(op.Correlate.Of(centred(x, xZero, dtype.Int16), centred(filters, filtersZero, dtype.Int16),
			w.strides, w.dilations, w.pads[:len(w.size)], w.pads[len(w.size):], groups))
	}
}

// requantized turns sums in units of one scale into steps of another, from a zero point.
func requantized(sums, from, to, zero *value) *value {
	requireBytes(zero)
	return stepsFrom(zero, op.Mul.Of(op.As(sums, dtype.Float32), op.Div.Of(from, to)))
}
