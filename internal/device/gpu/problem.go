package gpu

import "github.com/weft/weft/internal/device"

// The operands of a product. Those of its epilogue follow.
const (
	operandC = iota
	operandA
	operandB
)

// problem is a matrix product or a convolution in one form. For each position on
// the outer axes:
//
//	C[row, col] = Σ A[row, depth] * B[depth, col]
//
// The depth of a convolution is its channels and its window. A position along a
// padded axis of A moves with rows and depth just as an offset does, so it has a
// stride of its own, after those of the operands.
type problem struct {
	operands                 []operand
	outer, rows, cols, depth []axis
	// A padded axis starts at a negative position, and A is zero outside its size.
	starts, sizes []int
}

// along returns an axis of the output, with the given strides for A and B.
func (p *problem) along(i, a, b int) axis {
	x := p.inner(p.operands[operandC].Shape[i], a, b)
	for j, o := range p.operands {
		if j != operandA && j != operandB {
			x.stride[j] = o.Strides[i]
		}
	}
	return x
}

// inner returns an axis along which only A and B move.
func (p *problem) inner(size, a, b int) axis {
	x := axis{size, make([]int, len(p.operands)+len(p.sizes))}
	x.stride[operandA], x.stride[operandB] = a, b
	return x
}

func (p *problem) merge() *problem {
	p.outer, p.rows, p.cols, p.depth = merged(p.outer), merged(p.rows), merged(p.cols), merged(p.depth)
	return p
}

func productOf(operands []operand) *problem {
	p := &problem{operands: operands}
	a, b := operands[operandA], operands[operandB]
	m := len(a.Shape) - 2
	for i := range m {
		if batch := p.along(i, a.Strides[i], b.Strides[i]); b.Strides[i] == 0 {
			p.rows = append(p.rows, batch)
		} else {
			p.outer = append(p.outer, batch)
		}
	}
	p.rows = append(p.rows, p.along(m, a.Strides[m], 0))
	p.cols = []axis{p.along(m+1, 0, b.Strides[m+1])}
	p.depth = []axis{p.inner(a.Shape[m+1], a.Strides[m+1], b.Strides[m])}
	return p.merge()
}

func convolutionOf(w *device.Window, operands []operand) *problem {
	p := &problem{operands: operands}
	a, b := &operands[operandA], operands[operandB]
	padded := func(i int) bool { return w.Before[i] > 0 || w.After[i] > 0 }
	for i, before := range w.Before {
		if padded(i) {
			p.starts, p.sizes = append(p.starts, -before), append(p.sizes, a.Shape[2+i])
			a.Offset -= before * a.Strides[2+i]
		}
	}
	p.rows = []axis{p.along(0, a.Strides[0], 0)}
	p.depth = []axis{p.inner(b.Shape[1], a.Strides[1], b.Strides[1])}
	position := len(operands)
	for i, step := range w.Strides {
		row := p.along(2+i, step*a.Strides[2+i], 0)
		tap := p.inner(b.Shape[2+i], w.Dilations[i]*a.Strides[2+i], b.Strides[2+i])
		if padded(i) {
			row.stride[position], tap.stride[position] = step, w.Dilations[i]
			position++
		}
		p.rows, p.depth = append(p.rows, row), append(p.depth, tap)
	}
	filters := p.along(1, 0, b.Strides[0])
	filters.size /= w.Groups
	groups := p.inner(w.Groups, 0, 0)
	for j, stride := range filters.stride {
		groups.stride[j] = stride * filters.size
	}
	groups.stride[operandA] = a.Strides[1] * b.Shape[1]
	p.outer, p.cols = []axis{groups}, []axis{filters}
	p.depth = sortedBy(p.depth, func(x axis) int { return abs(x.stride[operandA]) })
	return p.merge()
}
