package gonum_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft"
	"github.com/weft/weft/gonum"
	"github.com/weft/weft/wefttest"
)

// elementsOf reads a matrix by gonum's own At.
func elementsOf(m mat.Matrix) *weft.Tensor {
	rows := make([][]float64, 0)
	height, _ := m.Dims()
	for i := range height {
		rows = append(rows, mat.Row(nil, i, m))
	}
	if _, isVector := m.(*mat.VecDense); isVector {
		return weft.From(rows).Reshape(-1)
	}
	return weft.From(rows)
}

func TestAWrappedMatrixSharesItsMemory(t *testing.T) {
	m := mat.NewDense(3, 4, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	part := m.Slice(1, 3, 1, 4)
	for _, view := range []mat.Matrix{
		m, m.T(), part, part.T(), mat.Transpose{Matrix: part.T()}, m.RowView(1), m.ColView(2), m.ColView(2).T(),
		m.ColView(2).(*mat.VecDense).TVec(),
	} {
		x := gonum.Wrap(view)
		m.Apply(func(_, _ int, v float64) float64 { return v + 1 }, m)
		wefttest.Equal(t, x, elementsOf(view))

		want := x.Neg()
		if err := x.Assign(want); err != nil {
			t.Fatal(err)
		}
		wefttest.Equal(t, elementsOf(view), want)
	}
	wefttest.Equal(t, gonum.Wrap(new(mat.Dense)), weft.Zeros(weft.Float64, 0, 0))
}

func TestAViewSharesTheTensorsMemory(t *testing.T) {
	x := weft.Arange(0.0, 20, 1).Reshape(4, 5)
	part := x.Slice(weft.All().Step(2), weft.Range(1, 4))
	for _, view := range []*weft.Tensor{
		x, x.Transpose(), part, part.Transpose(), x.Slice(weft.At(1)), x.Slice(weft.All(), weft.At(2)),
		x.Slice(weft.Range(1, 2), weft.All().Step(2)), x.Slice(weft.All(), weft.At(2), weft.NewAxis()),
		x.Slice(weft.At(3), weft.At(4), weft.NewAxis()), weft.Complex(x.Slice(weft.At(1)), 7).Imag(),
	} {
		m, err := gonum.View(view)
		if err == nil {
			err = view.Assign(view.Add(1))
		}
		if err != nil {
			t.Fatal(err)
		}
		wefttest.Equal(t, elementsOf(m), view)

		var gram mat.Dense
		gram.Mul(m.T(), m)
		columns := view.Reshape(view.Shape()[0], -1)
		wefttest.Equal(t, gonum.Wrap(&gram), columns.Transpose().MatMul(columns))
	}
}

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one of the kind %q with %q", err, kind, words)
	}
}

func TestWhatCannotBeSharedIsRefused(t *testing.T) {
	x := weft.Zeros(weft.Float64, 4, 4)
	for _, c := range []struct {
		x     *weft.Tensor
		kind  error
		words string
	}{
		{x.Flip(0), weft.ErrShape, "Clone"},
		{x.Slice(weft.All().Step(2), weft.All().Step(2)), weft.ErrShape, "Clone"},
		{x.Slice(weft.At(0)).BroadcastTo(3, 4), weft.ErrShape, "Clone"},
		{x.Slice(weft.At(0)).SlidingWindow(2, 1, 0), weft.ErrShape, "Clone"},
		{x.Slice(weft.At(0)).Flip(), weft.ErrShape, "Clone"},
		{x.Slice(weft.Range(0, 0)), weft.ErrShape, "float64[0 4]"},
		{x.Reshape(2, 2, 4), weft.ErrShape, "one or two axes"},
		{x.Cast(weft.Float32), weft.ErrDType, "float32"},
		{x.Reshape(3), weft.ErrShape, "reshape"},
		{nil, weft.ErrArgument, "nil"},
	} {
		_, err := gonum.View(c.x)
		wantError(t, err, c.kind, c.words)
	}

	var short mat.Dense
	short.SetRawMatrix(blas64.General{Rows: 2, Cols: 2, Stride: 3, Data: make([]float64, 4)})
	wantError(t, gonum.Wrap(&short).Err(), weft.ErrShape, "does not fit")
	wantError(t, gonum.Wrap(mat.NewTriDense(2, mat.Upper, nil).T()).Err(), weft.ErrUnsupported, "DenseCopyOf")
	wantError(t, gonum.Wrap(nil).Err(), weft.ErrArgument, "nil")
	wantError(t, gonum.Wrap((*mat.Dense)(nil)).Err(), weft.ErrArgument, "nil")
}

func Example() {
	m := mat.NewDense(2, 2, []float64{1, 2, 3, 6})
	x := gonum.Wrap(m)
	if err := x.Assign(x.Sub(x.Mean(weft.Axes(0)))); err != nil {
		fmt.Println(err)
	}
	fmt.Println(m.RawRowView(0))

	if squares, err := gonum.View(x.Square()); err == nil {
		fmt.Println(mat.Sum(squares))
	}
	// Output:
	// [-1 -2]
	// 10
}
