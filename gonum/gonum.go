// Package gonum shares memory between tensors and the matrices of [gonum.org/v1/gonum/mat].
//
// Nothing is copied, so a write on either side shows on the other. Slices and transposes
// are shared too. Where the other side cannot express a layout, the error says how to copy.
package gonum

import (
	"reflect"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// Wrap returns a tensor of float64 that shares m's memory. A [*mat.Dense] has two axes and
// a [*mat.VecDense] one, and the transpose of either has two. Symmetric, triangular and
// banded matrices do not store all their elements, and are an error.
func Wrap(m mat.Matrix) *weft.Tensor {
	a, err := arrayOf(m)
	if err != nil {
		return bridge.Tensor(graph.Failed("gonum.Wrap", err))
	}
	return bridge.Tensor(graph.FromArray(a))
}

func arrayOf(m mat.Matrix) (array.Array, error) {
	if v := reflect.ValueOf(m); m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return array.Array{}, fault.New(fault.Argument, "the matrix is nil")
	}
	switch m := m.(type) {
	case mat.RawMatrixer:
		raw := m.RawMatrix()
		return strided(raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
	case mat.RawVectorer:
		raw := m.RawVector()
		return strided(raw.Data, []int{raw.N}, []int{raw.Inc})
	case mat.Untransposer:
		a, err := arrayOf(m.Untranspose())
		switch {
		case err != nil:
			return a, err
		case len(a.Shape) == 1: // It is a column, and becomes a row.
			return a.View(a.BroadcastTo([]int{1, a.Shape[0]})), nil
		default:
			return a.View(a.Permute([]int{1, 0})), nil
		}
	default:
		return array.Array{}, fault.New(fault.Unsupported,
			"a %T does not store each of its elements: copy it with mat.DenseCopyOf", m)
	}
}

// strided checks the layout, since gonum's raw setters do not and kernels rely on it.
func strided(data []float64, dims, strides []int) (array.Array, error) {
	if err := shape.Check(dims); err != nil {
		return array.Array{}, err
	}
	a := array.Wrap(data, []int{len(data)})
	if shape.Size(dims) == 0 {
		return a.View(shape.Dense(dims)), nil
	}
	if row := shape.Size(dims[1:]); row > min(strides[0], len(data)) || dims[0]-1 > (len(data)-row)/strides[0] {
		return a, fault.New(fault.Shape, "the shape %v with the stride %d does not fit in %d elements",
			dims, strides[0], len(data))
	}
	return a.View(shape.Layout{Shape: dims, Strides: strides}), nil
}

// View returns a matrix that shares the memory of t, which has float64 elements on the host.
//
// For one axis it is a [*mat.VecDense]. For two it is a [*mat.Dense] if the elements of each
// row are adjacent, as they are in the results of all ops but views, and the [mat.Transpose]
// of one if those of each column are. Any other layout, such as a flip or a broadcast, is an
// error. So is a tensor without elements, which gonum does not have.
func View(t *weft.Tensor) (mat.Matrix, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	m, err := matrixOf(t)
	if err != nil {
		return nil, graph.Blame("gonum.View", err)
	}
	return m, nil
}

func matrixOf(t *weft.Tensor) (mat.Matrix, error) {
	if rank := t.Rank(); rank < 1 || rank > 2 || t.Size() == 0 {
		return nil, fault.New(fault.Shape, "gonum needs one or two axes and at least one element, not %s", t.Type())
	}
	// Whatever keeps the first element from being shared goes for all of them.
	first, err := weft.View[float64](t.Slice([]weft.Index{weft.At(0), weft.At(0)}[:t.Rank()]...))
	if err != nil {
		return nil, err
	}
	a, _ := bridge.Value(t).Data()
	if m := over(&first[0], a.Layout); m != nil {
		return m, nil
	}
	return nil, fault.New(fault.Shape, "gonum cannot express a view of shape %v with the strides %v: use Clone first",
		a.Shape, a.Strides)
}

// over returns the matrix with a layout that starts at an element, or nil if there is none.
func over(first *float64, l shape.Layout) mat.Matrix {
	if len(l.Shape) == 1 {
		if column := dense(first, l.Shape[0], 1, l.Strides[0], 1); column != nil {
			return column.ColView(0)
		}
		return nil
	}
	if m := dense(first, l.Shape[0], l.Shape[1], l.Strides[0], l.Strides[1]); m != nil {
		return m
	}
	if m := dense(first, l.Shape[1], l.Shape[0], l.Strides[1], l.Strides[0]); m != nil {
		return m.T()
	}
	return nil
}

// dense returns nil unless each row is adjacent elements that lie behind the row before.
// The stride of an axis of size 1 means nothing.
func dense(first *float64, rows, columns, rowStride, columnStride int) *mat.Dense {
	if rows == 1 {
		rowStride = columns
	}
	if rowStride < columns || columns > 1 && columnStride != 1 {
		return nil
	}
	var m mat.Dense
	m.SetRawMatrix(blas64.General{
		Rows: rows, Cols: columns, Stride: rowStride, Data: unsafe.Slice(first, (rows-1)*rowStride+columns),
	})
	return &m
}
