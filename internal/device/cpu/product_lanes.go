package cpu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
)

const (
	// mostSmallTerms is the bytes of all the terms of a product that takes less time to compute in lanes than to find.
	mostSmallTerms = 2 << 10
	// fewestInLanes is the fewest such products that pay for the plan.
	fewestInLanes = 64
	// bytesInLanes is the size of a block's matrices, which stay in the first-level cache if they can.
	bytesInLanes = 24 << 10
)

// laneProduct is a [device.MatMul] of many tiny matrices, with a matrix in each lane of a vector. A block of
// them is transposed so that the batch is innermost, multiplied element by element, and transposed back.
type laneProduct struct {
	outer       []axis
	batch       blocked
	origins     []int
	whole, last []step // For a block, and for the last one.
	starts      [4]int // The bytes in a block's scratch memory before A, B and the sums, and its size.
	blockTime   float64
}

// planInLanes returns nil unless the product is such a batch.
func (d *Device) planInLanes(t *device.Task) *laneProduct {
	out, a, b := t.Operands[operandC], t.Operands[operandA], t.Operands[operandB]
	rank, size := len(out.Shape)-2, a.DType.Size()
	rows, depth, cols := a.Shape[rank], a.Shape[rank+1], b.Shape[rank+1]
	if depth == 0 || depth > mostSmallTerms/size/(rows*cols) || t.Positions() != 0 {
		return nil
	}
	operands := appendOperands(nil, t)
	axes, longest := loopnest.Merge(loopnest.Append(nil, out.Shape[:rank], operands)), -1
	for i, x := range axes {
		// Along an axis that B does not follow, the matrices of A are only more rows.
		if x.Stride[operandB] != 0 && x.Size >= fewestInLanes && (longest < 0 || x.Size > axes[longest].Size) {
			longest = i
		}
	}
	if longest < 0 {
		return nil
	}
	p, elements := &laneProduct{origins: originsOf(operands)}, []int{rows * depth, depth * cols, rows * cols}
	p.batch.axis, p.outer = takeAxis(axes, longest, len(operands))
	all := elements[0] + elements[1] + elements[2]
	p.batch.cut(evenBlock(p.batch.Size, max(fewestInLanes, bytesInLanes/(all*size)), 16))
	for i, n := range elements {
		p.starts[i+1] = p.starts[i] + n*p.batch.block*size
	}
	p.whole, p.last = p.planBlock(d, t, p.batch.block), p.planBlock(d, t, p.batch.Size-(p.batch.count-1)*p.batch.block)
	p.blockTime = float64(p.batch.block*size*(2*all+rows*depth*cols)) / 40
	return p
}

// planBlock returns the steps for so many matrices, whose storage starts at their first element.
func (p *laneProduct) planBlock(d *Device, t *device.Task, count int) []step {
	block := *t
	block.Operands = slices.Clone(t.Operands)
	var inLanes [operandB + 1]array.Array
	for j, x := range t.Operands {
		rank := len(x.Shape) - 2
		matrix := shape.Layout{Shape: x.Shape[rank:], Strides: x.Strides[rank:]}
		block.Operands[j].Layout = withOuterAxis(matrix, count, p.batch.Stride[j]/x.DType.Size())
		if j <= operandB {
			batchLast := shape.DenseInOrder(block.Operands[j].Shape, []int{1, 2, 0})
			inLanes[j] = array.Array{DType: t.Operands[operandA].DType, Layout: batchLast}
		}
	}
	return []step{
		planMapping(d.kernels, device.Copy(inLanes[operandA], block.Operands[operandA])),
		planMapping(d.kernels, device.Copy(inLanes[operandB], block.Operands[operandB])),
		d.planReduction(device.ProductAsReduction(&device.Task{Operands: inLanes[:]})),
		planMapping(d.kernels, epilogueOf(&block, inLanes[operandC])),
	}
}

func (p *laneProduct) run(x executor, data []array.Storage) error {
	serial := x
	serial.threads = 1
	return x.split(loopnest.Count(p.outer)*p.batch.count, p.blockTime, func(lo, hi int) error {
		lender := takeWorker()
		defer lender.release(0)
		scratch := lender.scratch[3].reserve(p.starts[3])
		at, block := lender.at[:len(data)], make([]array.Storage, len(data))
		part := func(i int) array.Storage { return array.Storage{Ptr: unsafe.Add(scratch, p.starts[i])} }
		a, b, sums := part(0), part(1), part(2)
		for i := lo; i < hi; i++ {
			copy(at, p.origins)
			count, rest := p.batch.enter(at, i)
			loopnest.Seek(p.outer, at, rest)
			for j := range block {
				block[j].Ptr = unsafe.Add(data[j].Ptr, at[j])
			}
			steps := p.whole
			if count < p.batch.block {
				steps = p.last
			}
			err := inTurn(serial, steps, []array.Storage{a, block[operandA]}, []array.Storage{b, block[operandB]},
				[]array.Storage{sums, a, b}, aroundSums(block, sums.Ptr))
			if err != nil {
				return err
			}
		}
		return nil
	})
}
