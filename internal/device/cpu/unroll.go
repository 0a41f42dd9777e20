package cpu

import (
	"slices"
	"unique"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// mostUnrolledCost bounds the program of an unrolled reduction.
const mostUnrolledCost = 400

// unrolled is a [device.Reduce] of so few terms, as in a pooling, that it runs as a Map with
// operands for each term. That needs no accumulators in memory, and makes one pass.
type unrolled struct {
	*mapping
	sources []int // The reduction's operand behind each of the Map's.
}

// unrolling is a reduction's program, repeated for so many terms.
type unrolling struct {
	program unique.Handle[string]
	fold    kernel.Fold
	terms   int
	fixed   device.OperandSet // The operands that all terms share.
	result  dtype.Type
}

// unroll returns nil unless a reduction has few terms, whose elements for adjacent results lie close together.
func (k *kernels) unroll(t *device.Task) *unrolled {
	out, dims := t.Operands[0], t.Operands[1].Shape
	terms := shape.Size(dims) / out.Size()
	if terms >= kernel.MaxStreams || terms*t.Program.Cost() > mostUnrolledCost || !isCompact(t) {
		return nil
	}
	window := slices.Clone(dims)
	for axis, n := range out.Shape {
		window[axis] /= n
	}
	key := unrolling{program: t.Program.Key, fold: t.Fold, terms: terms, result: out.DType}
	m, sources, streams := &device.Task{Kind: device.Map, Operands: []array.Array{out}}, []int{0}, 1
	for j := 1; j < len(t.Operands); j++ {
		a := t.Operands[j]
		within := shape.Layout{Shape: window, Strides: a.Strides, Offset: a.Offset}
		if within.Compact().Size() == 1 {
			key.fixed, within = key.fixed|1<<j, within.Compact()
		}
		for offset := range within.Offsets() {
			term := a.View(shape.Layout{Shape: out.Shape, Strides: a.Strides, Offset: offset})
			m.Operands, sources = append(m.Operands, term), append(sources, j)
			if term.Compact().Size() > 1 {
				streams++
			}
		}
	}
	if streams > kernel.MaxStreams || len(sources) > kernel.MaxOperands {
		return nil
	}
	m.Program, _ = k.unrollings.GetOrMake(key, func() (*kernel.Program, error) { return key.of(t.Program), nil })
	return &unrolled{planMapping(k, m), sources}
}

// isCompact reports whether a kernel can load a reduction's inputs along the output's innermost axis.
func isCompact(t *device.Task) bool {
	out, inner := t.Operands[0], -1
	for axis, n := range out.Shape {
		if n > 1 && (inner < 0 || abs(out.Strides[axis]) < abs(out.Strides[inner])) {
			inner = axis
		}
	}
	far := func(a array.Array) bool { return abs(a.Strides[inner]) > kernel.MaxStep }
	return inner >= 0 && !slices.ContainsFunc(t.Operands[1:], far)
}

// of returns the program, whose inputs are each of p's for one term after another.
func (u unrolling) of(p *kernel.Program) *kernel.Program {
	var b kernel.Builder
	inputs := make([][]kernel.Value, u.terms)
	for i := range p.Inputs {
		var x kernel.Value
		for term := range inputs {
			if term == 0 || !u.fixed.Has(i+1) {
				x = b.InputOf(p, i)
			}
			inputs[term] = append(inputs[term], x)
		}
	}
	total := b.Inline(p, inputs[0], nil)
	if u.fold == kernel.Sum && p.Output.IsFloat() {
		total = total.Add(0) // As in any other sum, zeros of either sign add up to 0.
	}
	for _, term := range inputs[1:] {
		total = u.fold.Combine(total, b.Inline(p, term, nil))
	}
	return b.Finish(total.Cast(p.Output, u.result), u.result)
}

func (u *unrolled) run(x executor, data []array.Storage) error {
	var bases pointers
	for i, source := range u.sources {
		bases[i] = data[source].Ptr
	}
	return u.runFrom(x, bases[:len(u.sources)], u.origins)
}
