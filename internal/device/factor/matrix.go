package factor

import (
	"math"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// matrix is a strided view.
type matrix[T scalar] struct {
	data                 []T
	rows, cols           int
	offset, down, across int
	conjugated           bool // Its elements are the conjugates of those in memory.
}

func dense[T scalar](data []T, rows, cols int) matrix[T] {
	return matrix[T]{data: data, rows: rows, cols: cols, down: cols, across: 1}
}

func newMatrix[T scalar](w *work, rows, cols int) matrix[T] {
	return dense(scratch[T](w, rows*cols), rows, cols)
}

// newColumns is [newMatrix] with the elements of each column adjacent.
func newColumns[T scalar](w *work, rows, cols int) matrix[T] {
	return newMatrix[T](w, cols, rows).transposed()
}

// stack is the matrices of an operand.
type stack[T scalar] struct {
	data       []T
	rows, cols int
	own, batch []int // Its leading axes, and those that it broadcasts to.
}

func stackOf[T scalar](a array.Array, batch []int) stack[T] {
	rank := len(a.Shape) - 2
	s := stack[T]{array.Elements[T](a), a.Shape[rank], a.Shape[rank+1], a.Shape[:rank], batch}
	if shape.Size(s.own) == shape.Size(batch) {
		s.batch = nil
	}
	return s
}

// at returns the matrix for a position in the batch.
func (s *stack[T]) at(i int) matrix[T] { return dense(s.elements(i), s.rows, s.cols) }

// elements is [stack.at] as memory.
func (s *stack[T]) elements(i int) []T {
	if s.batch != nil {
		rest, stride := i, 1
		i = 0
		for back := 1; back <= len(s.own); back++ {
			n, own := s.batch[len(s.batch)-back], s.own[len(s.own)-back]
			i, rest, stride = i+rest%n%own*stride, rest/n, stride*own
		}
	}
	return s.data[i*s.rows*s.cols:][:s.rows*s.cols]
}

// cell returns the memory of an element.
func (m *matrix[T]) cell(i, j int) *T { return &m.data[m.offset+i*m.down+j*m.across] }

func (m *matrix[T]) at(i, j int) T {
	x := m.data[m.offset+i*m.down+j*m.across]
	if unsafe.Sizeof(x) == 16 && m.conjugated {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= -1
	}
	return x
}

func (m *matrix[T]) set(i, j int, x T) {
	if unsafe.Sizeof(x) == 16 && m.conjugated {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= -1
	}
	m.data[m.offset+i*m.down+j*m.across] = x
}

// row returns the memory of a row whose elements are adjacent.
func (m *matrix[T]) row(i int) []T { return m.data[m.offset+i*m.down:][:m.cols] }

func (m matrix[T]) part(top, left, rows, cols int) matrix[T] {
	m.offset, m.rows, m.cols = m.offset+top*m.down+left*m.across, rows, cols
	return m
}

// from returns what lies below and to the right of an element, with that.
func (m matrix[T]) from(top, left int) matrix[T] { return m.part(top, left, m.rows-top, m.cols-left) }

func (m matrix[T]) column(j int) matrix[T] { return m.part(0, j, m.rows, 1) }

// splitRows returns the first n rows, and the others.
func (m matrix[T]) splitRows(n int) (upper, lower matrix[T]) {
	return m.part(0, 0, n, m.cols), m.from(n, 0)
}

func (m matrix[T]) transposed() matrix[T] {
	m.rows, m.cols, m.down, m.across = m.cols, m.rows, m.across, m.down
	return m
}

func (m matrix[T]) adjoint() matrix[T] {
	m.conjugated = isComplex[T]() && !m.conjugated
	return m.transposed()
}

// upsideDown returns the rows in the other order.
func (m matrix[T]) upsideDown() matrix[T] {
	m.offset, m.down = m.offset+(m.rows-1)*m.down, -m.down
	return m
}

// array returns the memory as an operand of a task.
func (m matrix[T]) array() array.Array {
	return array.Array{
		DType: typeOf[T](), Storage: array.Storage{Ptr: unsafe.Pointer(unsafe.SliceData(m.data))},
		Layout: shape.Layout{Shape: []int{m.rows, m.cols}, Strides: []int{m.down, m.across}, Offset: m.offset},
	}
}

// assign copies the elements of src, which do not overlap m's.
func (m matrix[T]) assign(w *work, src matrix[T]) {
	if m.rows*m.cols >= leastTask/4 && m.conjugated == src.conjugated {
		check(w.x.Do(device.Copy(m.array(), src.array())))
		return
	}
	for i := range m.rows {
		for j := range m.cols {
			m.set(i, j, src.at(i, j))
		}
	}
}

// setIdentity makes a matrix one with ones on its diagonal and zeros elsewhere.
func (m matrix[T]) setIdentity() {
	if m.down < m.across {
		m = m.transposed()
	}
	for i := range m.rows {
		for j := range m.cols {
			*m.cell(i, j) = 0
		}
		if i < m.cols {
			*m.cell(i, i) = 1
		}
	}
}

// norm returns the length of a column, with no overflow or underflow on the way.
func (m matrix[T]) norm() float64 {
	largest, sum := 0.0, 0.0
	for i := range m.rows {
		largest = max(largest, size(*m.cell(i, 0)))
	}
	_, exponent := math.Frexp(largest)
	scale := math.Ldexp(1, min(-exponent, 1000))
	for i := range m.rows {
		re, im := realOf(*m.cell(i, 0))*scale, imagOf(*m.cell(i, 0))*scale
		sum += re*re + im*im
	}
	return math.Sqrt(sum) / scale
}

// scale multiplies a column by a number.
func (m matrix[T]) scale(by T) {
	for i := range m.rows {
		m.set(i, 0, m.at(i, 0)*by)
	}
}

func (m matrix[T]) requireFinite() {
	for i := range m.rows {
		for j := range m.cols {
			if x := *m.cell(i, j); x-x != 0 {
				check(notFinite)
			}
		}
	}
}
