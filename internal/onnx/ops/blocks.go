package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	lanes "github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// These are ONNX Runtime's operators on weights in blocks of a few bits. Each is written as if
// it widened the weights, and the compiler has the product or the look-up read them as they are.
func init() {
	define(microsoft+"MatMulNBits", 1, "F, uint8, F, _?, int?, F? -> F", matMulNBits)
	define(microsoft+"MatMulBnb4", 1, "F, uint8, F -> F", matMulBnb4)
	define(microsoft+"GatherBlockQuantized", 1, "T, int, F, T? -> F", gatherBlocks)
}

// positive returns an integer attribute that must be there, and be a size.
func (n *Node) positive(name string) int {
	n.need(name)
	size := n.int(name, 0)
	require(size > 0 && size <= 1<<30, fault.Format, "%s is %d, and must be positive and not huge", name, size)
	return size
}

// bits returns an attribute that gives the width of a code.
func (n *Node) bits(name string) int {
	bits := n.int(name, 4)
	if bits != 2 && bits != 4 && bits != 8 {
		n.refuse("%s %d is not supported", name, bits)
		return 8
	}
	return bits
}

// codesOf returns the first count of the unsigned codes in each of so many rows of bytes.
// A row starts on a byte, and has its first code at the low end of that.
func codesOf(bytes *value, what string, bits, rows, count int) *value {
	per := 8 / bits
	width := ceilDiv(count, per)
	check(shape.CheckLimits([]int{rows, width, per}))
	require(bytes.DType() == dtype.Uint8 && shape.Size(bytes.Shape()) == rows*width, fault.Shape,
		"%s must be %d × %d bytes, and is %s%v", what, rows, width, bytes.DType(), bytes.Shape())
	if bits == 8 {
		return reshape(bytes, rows, count)
	}
	codes := checked(op.Unpack(bytes, device.Packing{Bits: bits}, dtype.Uint8, []int{rows, width * per}))
	return op.Narrow(codes, 1, 0, count)
}

// blockMatrix is weights [rows, blocks × block], whose rows are cut into blocks of codes.
type blockMatrix struct {
	bits, rows, blocks, block int
	// int8 says that the other factor may be rounded to 8 bits, with a scale for each block.
	int8 bool
}

// parameters returns the scales and the zero points as [rows, blocks, 1]. The latter are given
// as codes or as floats, and are the middle of the range if they are nil.
func (m blockMatrix) parameters(scales, zeros *value) (scale, zero *value) {
	perBlock := func(p *value, what string) *value {
		require(p.DType().IsFloat() && shape.Size(p.Shape()) == m.rows*m.blocks, fault.Shape,
			"%s must be %d × %d floats, and are %s%v", what, m.rows, m.blocks, p.DType(), p.Shape())
		return reshape(widened(p), m.rows, m.blocks, 1)
	}
	switch scale = perBlock(scales, "the scales"); {
	case zeros == nil:
		return scale, graph.Operand(1 << (m.bits - 1))
	case zeros.DType().IsFloat():
		return scale, perBlock(zeros, "the zero points")
	default:
		return scale, reshape(codesOf(zeros, "the zero points", m.bits, m.rows, m.blocks), m.rows, m.blocks, 1)
	}
}

// floats returns the weights.
func (m blockMatrix) floats(bytes, scales, zeros *value) *value {
	codes := reshape(codesOf(bytes, "the weights", m.bits, m.rows, m.blocks*m.block), m.rows, m.blocks, m.block)
	scale, zero := m.parameters(scales, zeros)
	return reshape(dequantized(codes, scale, zero), m.rows, m.blocks*m.block)
}

// times returns x times the transpose of weights. The last block of a row of x may be short.
func (m blockMatrix) times(x, weights *value) *value {
	last := x.Rank() - 1
	if missing := m.blocks*m.block - x.Shape()[last]; missing > 0 {
		x = checked(pad(x, []int{0, missing}, []int{last}, "constant", nil))
	}
	if dims := x.Shape(); m.int8 && shape.Size(dims) > 0 {
		blocks := reshape(x, -1, m.blocks, m.block)
		greatest := op.Max.Of(op.Abs.Of(blocks), -1, true)
		steps := op.Round.Of(op.Mul.Of(blocks, op.Div.Of(math.MaxInt8, greatest))) // The cast sends NaN to 0.
		x = reshape(dequantized(op.As(steps, dtype.Int8), op.Div.Of(greatest, math.MaxInt8), nil), dims...)
	}
	return checked(op.MatMul.Of(x, op.MatrixTranspose.Of(weights)))
}

// rounds reads whether a node lets its input be rounded to 8 bits. Any other level of
// accuracy is a minimum that float32 meets.
func rounds(n *Node) bool {
	const int8Level = 4
	return n.int("accuracy_level", 0) == int8Level
}

func matMulNBits(n *Node) kernel {
	depth := n.positive("K")
	m := blockMatrix{bits: n.bits("bits"), rows: n.positive("N"), block: n.positive("block_size")}
	require(m.block%(8/m.bits) == 0, fault.Format, "a block of %d codes is not whole bytes", m.block)
	m.blocks, m.int8 = ceilDiv(depth, m.block), rounds(n) && !n.has(4) && !n.inputType(3).IsFloat()
	if n.flag("weight_prepacked", false) {
		n.refuse("weights that are packed for a GPU are not supported")
	}
	return func(c *call) *value {
		x, groups := c.in[0], c.in[4]
		dims := ranked(x, "the input", 1, shape.MaxRank)
		require(dims[len(dims)-1] == depth, fault.Shape, "the input is %v, and K is %d", dims, depth)
		if groups == nil {
			return plus(m.times(x, m.floats(c.in[1], c.in[2], c.in[3])), c.in[5])
		}
		// Each channel names the block whose scale it has.
		groups = fromStart(op.Narrow(reshape(groups, -1), 0, 0, depth), m.blocks)
		scale, zero := m.parameters(c.in[2], c.in[3])
		byChannel := func(p *value) *value { return op.Take.Of(pick(p, 2, 0), groups, 1) }
		if c.in[3] != nil {
			zero = checked(byChannel(zero))
		}
		codes := op.Narrow(codesOf(c.in[1], "the weights", m.bits, m.rows, m.blocks*m.block), 1, 0, depth)
		weights := dequantized(codes, checked(byChannel(scale)), zero)
		return plus(op.MatMul.Of(x, op.MatrixTranspose.Of(weights)), c.in[5])
	}
}

// The levels of bitsandbytes' two types. NF4 has quantiles of the normal distribution.
var (
	fp4Levels = lanes.Levels{
		0, 1. / 192, 2. / 3, 1, 1. / 3, 1. / 2, 1. / 6, 1. / 4,
		0, -1. / 192, -2. / 3, -1, -1. / 3, -1. / 2, -1. / 6, -1. / 4,
	}
	nf4Levels = lanes.Levels{
		-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453,
		-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0,
		0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224,
		0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1,
	}
)

func matMulBnb4(n *Node) kernel {
	n.need("quant_type")
	n.ignore("training_mode") // It decides only whether the weights stay quantised.
	depth, rows, block, kind := n.positive("K"), n.positive("N"), n.positive("block_size"), n.int("quant_type", 0)
	if kind != 0 && kind != 1 {
		n.refuse("quant_type %d is not supported", kind)
	}
	check(shape.CheckLimits([]int{rows, depth}))
	packing := device.Packing{Bits: 4, HighFirst: true, Levels: either(kind == 0, &fp4Levels, &nf4Levels)}
	transposed, size := n.flag("transB", true), rows*depth
	return func(c *call) *value {
		bytes := sizedOr(reshape(c.in[1], -1), "the weights", dtype.Uint8, ceilDiv(size, 2))
		scales := overBlocks(reshape(c.in[2], -1), []int{size}, 0, block)
		weights := reshape(op.Mul.Of(op.Unpack(bytes, packing, c.in[0].DType(), []int{size}), scales), rows, depth)
		return op.MatMul.Of(c.in[0], either(transposed, op.MatrixTranspose.Of(weights), weights))
	}
}

func gatherBlocks(n *Node) kernel {
	gathered, quantized, block := n.int("gather_axis", 0), n.int("quantize_axis", 1), n.int("block_size", 128)
	require(block >= 0, fault.Format, "block_size is %d, and must not be negative", block)
	bits, plain := n.bits("bits"), n.packing(0).Bits == 0
	return func(c *call) *value {
		codes, scale, zero := c.in[0], c.in[2], c.in[3]
		dims := slices.Clone(ranked(codes, "the data", 1, shape.MaxRank))
		ranked(scale, "the scales", len(dims), len(dims))
		last, axis := len(dims)-1, axisOf(codes, quantized)
		inBytes := plain && codes.DType() == dtype.Uint8 // The codes share bytes along the last axis.
		if inBytes {
			dims[last] *= 8 / bits
			codes = reshape(codesOf(codes, "the data", bits, shape.Size(dims[:last]), dims[last]), dims...)
		}
		size, blocks := cmp.Or(block, max(dims[axis], 1)), slices.Clone(dims)
		blocks[axis] = ceilDiv(dims[axis], size)
		switch {
		case zero != nil && inBytes:
			zero = reshape(codesOf(zero, "the zero points", bits, shape.Size(blocks[:last]), blocks[last]), blocks...)
			fallthrough
		case zero != nil:
			zero = overBlocks(zero, dims, axis, size)
		case inBytes:
			zero = graph.Operand(1 << (bits - 1))
		}
		scale = overBlocks(checked(op.BroadcastTo.Of(scale, blocks)), dims, axis, size)
		if _, plain := codes.Data(); !plain && axisOf(codes, gathered) == 0 {
			return op.Take.Of(dequantized(codes, scale, zero), c.in[1], 0)
		}
		take := func(x *value) *value {
			if x == nil || x.Rank() == 0 {
				return x
			}
			return checked(op.Take.Of(x, c.in[1], gathered))
		}
		return dequantized(take(codes), take(scale), take(zero))
	}
}
