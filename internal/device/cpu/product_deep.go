package cpu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// deepProduct is a [device.MatMul] with long sums and few results, such as a Gram matrix or the gradient of
// some weights. Threads that shared its results would each read both operands, so they share the terms.
type deepProduct struct {
	parts, rest step // Each fills slots with the sums of some terms. rest takes the few that are left over.
	total       step // It adds the slots up, into one more.
	epilogue    step
	bytes       int // Of all the slots.
}

// partsOfDepth returns how many parts the sums of a product are best cut into.
func partsOfDepth(t *device.Task) int {
	const mostResults, shortestPart, fewestParts = 1 << 17, 2 * maxDepth, 4
	out := t.Operands[operandC]
	depth, sides := t.Operands[operandA].Shape[len(out.Shape)-1], out.Shape[len(out.Shape)-2:]
	parts := min(fewTiles/shape.Size(out.Shape[:len(out.Shape)-2]), depth/shortestPart)
	if out.Size() > mostResults || depth < fewestParts*slices.Max(sides) || parts < fewestParts {
		return 1
	}
	return parts &^ (fewestParts - 1)
}

func (d *Device) planDeep(t *device.Task, parts int) (_ step, err error) {
	out, a, b := t.Operands[operandC], t.Operands[operandA], t.Operands[operandB]
	last := len(out.Shape) - 1
	depth := a.Shape[last]
	used := parts + min(1, depth%parts)
	slots := array.Array{DType: a.DType, Layout: shape.Dense(append([]int{1 + used}, out.Shape...))}
	// product plans so many parts of a length, from a term and a slot on.
	product := func(slot, count, term, length int) (step, error) {
		if length == 0 {
			return nothing{}, nil
		}
		cut := func(x array.Array, axis int) array.Array {
			return x.View(withOuterAxis(x.Narrow(axis, term, length), count, length*x.Strides[axis]))
		}
		operands := []array.Array{slots.View(slots.Narrow(0, slot, count)), cut(a, last), cut(b, last-1)}
		return d.planProduct(&device.Task{Kind: device.MatMul, Operands: operands})
	}
	p := &deepProduct{bytes: slots.Size() * slots.DType.Size()}
	if p.parts, err = product(1, parts, 0, depth/parts); err != nil {
		return nil, err
	}
	if p.rest, err = product(1+parts, 1, depth-depth%parts, depth%parts); err != nil {
		return nil, err
	}
	p.total = d.planReduction(&device.Task{
		Kind: device.Reduce, Fold: kernel.Sum, Program: kernel.Copy(a.DType, a.DType),
		Operands: []array.Array{slots.View(slots.Narrow(0, 0, 1)), slots.View(slots.Narrow(0, 1, used))},
	})
	p.epilogue = planMapping(d.kernels, epilogueOf(t, slots.View(shape.Dense(out.Shape))))
	return p, nil
}

func (p *deepProduct) run(x executor, data []array.Storage) error {
	lender := takeWorker()
	defer lender.release(0)
	memory, err := lender.scratch[3].afford(x, p.bytes, 1)
	if err != nil {
		return err
	}
	slots := array.Storage{Ptr: memory}
	factors := []array.Storage{slots, data[operandA], data[operandB]}
	return inTurn(x, []step{p.parts, p.rest, p.total, p.epilogue},
		factors, factors, []array.Storage{slots, slots}, aroundSums(data, slots.Ptr))
}

// aroundSums returns the storage of a product's epilogue.
func aroundSums(data []array.Storage, sums unsafe.Pointer) []array.Storage {
	return append([]array.Storage{data[operandC], {Ptr: sums}}, data[operandB+1:]...)
}

// inTurn runs each step on its own storage.
func inTurn(x executor, steps []step, data ...[]array.Storage) error {
	for i, s := range steps {
		if err := s.run(x, data[i]); err != nil {
			return err
		}
	}
	return nil
}
