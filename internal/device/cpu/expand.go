package cpu

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// expandable reports whether a step of the loop is little work on numbers, at places
// that no data decides.
func expandable(l *device.Loop) bool {
	left := maxExpanded
	spend := func(elements, each int) bool {
		fits := elements <= left/each
		left -= elements * each
		return fits
	}
	for _, buf := range l.Buffers {
		if buf.DType == dtype.String || buf.DType.IsFloat8() || !spend(buf.Size, 1) {
			return false
		}
	}
	for _, stage := range l.Stages {
		t := stage.Task
		out := t.Operands[0]
		terms, each := out.Size(), 1
		switch {
		case t.Kind == device.Map:
		case t.Kind == device.Reduce && t.Operands[1].Size()/device.MaxChain <= terms:
			terms = max(terms, t.Operands[1].Size())
		case t.Kind == device.MatMul && t.Operands[1].DType.IsFloat() && t.Coding == nil:
			each += t.Operands[1].Shape[len(out.Shape)-1]
		default:
			return false
		}
		if t.Program != nil {
			each += len(t.Program.Code)
		}
		if !spend(terms, each) {
			return false
		}
	}
	return true
}

// expansion runs one step of a loop on the values of a program in place of numbers.
type expansion struct {
	loop    *device.Loop
	builder kernel.Builder
	spec    kernel.Recurrence
	buffers []int // The buffer behind each operand of spec.
	known   []array.Storage
	values  map[element]kernel.Value
	unfit   bool // The step has done something that a recurrence cannot.
}

type element struct{ buffer, offset int }

// expand returns an expandable loop as a recurrence, with the buffer behind each of
// its operands. It returns nil if the loop has too many of those, or they reach too far.
func expand(l *device.Loop) (spec *kernel.Recurrence, buffers []int, err error) {
	e := &expansion{loop: l, known: make([]array.Storage, len(l.Buffers)), values: map[element]kernel.Value{}}
	for i, buf := range l.Buffers {
		if buf.Role == device.Known {
			if e.known[i], err = buf.Data(); err != nil {
				return nil, nil, err
			}
		}
	}
	if l.While {
		e.cell(element{}) // The bool becomes operand 0.
	}
	for _, stage := range l.Stages {
		switch stage.Task.Kind {
		case device.Map:
			e.mapping(stage)
		case device.Reduce:
			e.reduction(stage)
		default:
			e.product(stage)
		}
	}
	var results []kernel.Value
	for i, buf := range l.Buffers {
		from := i
		if buf.Role == device.Carried {
			from = buf.Next
		}
		for offset := range buf.Size {
			results = append(results, e.read(element{from, offset}))
			e.spec.Writes = append(e.spec.Writes, e.cell(element{i, offset}))
		}
	}
	if e.unfit || len(e.buffers) > kernel.MaxOperands {
		return nil, nil, nil
	}
	e.spec.While = l.While
	e.spec.Program, e.spec.Results = e.builder.FinishAll(results)
	return &e.spec, e.buffers, nil
}

// cell returns the place of an element in the kernel's operands.
func (e *expansion) cell(at element) kernel.Cell {
	buf := &e.loop.Buffers[at.buffer]
	operand := slices.Index(e.buffers, at.buffer)
	if operand < 0 {
		operand, e.buffers = len(e.buffers), append(e.buffers, at.buffer)
		e.spec.Moves = append(e.spec.Moves, buf.Role == device.Sliced || buf.Role == device.Stacked)
	}
	bytes := at.offset * buf.DType.Size()
	cell := kernel.Cell{Operand: operand, Offset: int32(bytes), Type: buf.DType}
	e.unfit = e.unfit || int(cell.Offset) != bytes
	return cell
}

// read returns what an element holds at this point of the step.
func (e *expansion) read(at element) kernel.Value {
	v, ok := e.values[at]
	if ok {
		return v
	}
	switch buf := &e.loop.Buffers[at.buffer]; buf.Role {
	case device.Known:
		v = e.constant(array.Array{DType: buf.DType, Storage: e.known[at.buffer]}, at.offset)
	case device.Local, device.Stacked:
		v = e.builder.Bits(buf.DType.Wide(), 0) // Nothing has written it, so any value will do.
	default:
		v, e.spec.Reads = e.builder.Input(buf.DType), append(e.spec.Reads, e.cell(at))
	}
	e.values[at] = v
	return v
}

func (e *expansion) constant(a array.Array, offset int) kernel.Value {
	if a.DType == dtype.Float32 {
		// A detour through float64 would change the bits of some NaNs.
		return e.builder.Bits(a.DType, uint64(*(*uint32)(a.At(offset))))
	}
	return e.builder.Const(a.DType.Wide(), a.Get(offset))
}

// elementOf returns element i, in row-major order, of an operand of a stage.
func (e *expansion) elementOf(s device.Stage, operand, i int) element {
	a := &s.Task.Operands[operand]
	e.unfit = e.unfit || a.DType != e.loop.Buffers[s.Buffers[operand]].DType
	return element{s.Buffers[operand], a.OffsetOf(i)}
}

// apply returns the result of a stage's program for element i. Its inputs are the
// given ones, and then the operands from first on.
func (e *expansion) apply(s device.Stage, i, first int, inputs ...kernel.Value) kernel.Value {
	for operand := first; operand < len(s.Buffers); operand++ {
		if at := e.elementOf(s, operand, i); s.Task.Positions().Has(operand) {
			inputs = append(inputs, e.builder.Const(dtype.Int64, at.offset))
		} else {
			inputs = append(inputs, e.read(at))
		}
	}
	return e.builder.Inline(s.Task.Program, inputs, nil)
}

// mapping needs no rounding for a narrow output, since a program's result is exact in that type.
func (e *expansion) mapping(s device.Stage) {
	for i := range s.Task.Operands[0].Size() {
		e.values[e.elementOf(s, 0, i)] = e.apply(s, i, 1)
	}
}

func (e *expansion) reduction(s device.Stage) {
	t := s.Task
	out, acc := t.Operands[0], t.Program.Output
	folded := slices.Repeat([]kernel.Value{e.builder.Bits(acc, t.Fold.Identity(acc))}, out.Size())
	into := shape.Dense(out.Shape).BroadcastTo(t.Operands[1].Shape)
	for i := range into.Size() {
		j := into.OffsetOf(i)
		folded[j] = t.Fold.Combine(folded[j], e.apply(s, i, 1))
	}
	for i, v := range folded {
		e.values[e.elementOf(s, 0, i)] = v.Cast(acc, out.DType)
	}
}

// product adds its terms in order and rounds once for each, as the kernels for tiles do.
func (e *expansion) product(s device.Stage) {
	const left, right, others = 1, 2, 3
	t := s.Task
	dims := t.Operands[0].Shape
	rows, cols, depth := dims[len(dims)-2], dims[len(dims)-1], t.Operands[left].Shape[len(dims)-1]
	for i := range shape.Size(dims) {
		row, col := i/cols, i%cols // The rows count on through the batch.
		sum := e.builder.Const(t.Operands[left].DType, 0)
		for k := range depth {
			x := e.read(e.elementOf(s, left, row*depth+k))
			sum = x.FMA(e.read(e.elementOf(s, right, (row/rows*depth+k)*cols+col)), sum)
		}
		if t.Program != nil {
			sum = e.apply(s, i, others, sum)
		}
		e.values[e.elementOf(s, 0, i)] = sum
	}
}
