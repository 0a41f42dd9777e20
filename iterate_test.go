package weft_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/wefttest"
)

func TestElementsComeInRowMajorOrderAndMayBeLeftEarly(t *testing.T) {
	elements, err := weft.Elements[float64](counted(2, 3).Transpose())
	noError(t, err)
	for x := range elements {
		if x == 1 {
			break
		}
	}
	if got := slices.Collect(elements); !slices.Equal(got, []float64{0, 3, 1, 4, 2, 5}) {
		t.Errorf("got %v", got)
	}
	none, err := weft.Elements[int64](vec(1))
	wantFailure(t, err, weft.ErrDType, "iterate_test.go")
	if got := slices.Collect(none); len(got) > 0 {
		t.Errorf("got %v after an error", got)
	}
}

func TestRowsAreViews(t *testing.T) {
	x := counted(2, 3)
	for i, column := range x.Transpose().Rows() {
		if i == 2 {
			break
		}
		noError(t, column.Assign(-i))
	}
	wefttest.Equal(t, x, [][]float64{{0, -1, 2}, {0, -1, 5}})
	for range counted(0, 3).Rows() {
		t.Error("an empty tensor has a row")
	}
}

func sumOfRows(x tensor) tensor {
	sum := weft.From(0.0)
	for _, row := range x.Rows() {
		sum = sum.Add(row)
	}
	return sum
}

func TestRowsPassOnAnError(t *testing.T) {
	wantFailure(t, sumOfRows(vec(1, 2).Reshape(3)).Err(), weft.ErrShape, "reshape")
	wantFailure(t, sumOfRows(weft.From(1.0)).Err(), weft.ErrShape, "iterate_test.go", "no axis")
	wantFailure(t, sumOfRows(nil).Err(), weft.ErrArgument)
	_, err := symbolic(sumOfRows)
	wantFailure(t, err, weft.ErrTrace)
}

func TestRowsCompileAndDifferentiate(t *testing.T) {
	gives(t, sumOfRows, counted(3, 2), 6, 9)
	gives(t, derivative(func(x tensor) tensor { return sumOfRows(x).Square() }), vec(1, 2), 6, 6)
	gives(t, func(x tensor) tensor { return sumOfRows(x.Slice(weft.Pick(x.Greater(1)))) }, vec(1, 2, 3), 5)
}
