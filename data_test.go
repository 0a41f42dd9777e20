package weft_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/wefttest"
)

func TestItemAtFollowsTheLayoutOfAView(t *testing.T) {
	x := counted(2, 3, 4).Flip(1).Transpose(2, 0, 1)
	for want, at := range map[float64][]int{8: {0, 0, 0}, 17: {1, 1, 1}, 15: {-1, -1, -1}, 12: {-4, 1, 2}} {
		if got, err := weft.ItemAt[float64](x, at...); err != nil || got != want {
			t.Errorf("at %v: got %v, %v, want %v", at, got, err, want)
		}
	}
	if got, err := weft.ItemAt[string](weft.From("a")); err != nil || got != "a" {
		t.Errorf("a scalar gives %q, %v", got, err)
	}
}

func TestItemAtRefusesWhatNamesNoElement(t *testing.T) {
	x := counted(2, 3)
	for words, at := range map[string][]int{
		"index 3 is out of range for axis 1 of [2 3]": {0, 3}, "index -3": {-3, 0}, "2 indices, not 1": {0},
		"2 indices, not 3": {0, 0, 0},
	} {
		_, err := weft.ItemAt[float64](x, at...)
		wantFailure(t, err, weft.ErrIndex, "data_test.go", words)
	}
	_, err := weft.ItemAt[float32](x, 0, 0)
	wantFailure(t, err, weft.ErrDType)
	_, err = weft.ItemAt[float64](x.Reshape(4), 0)
	wantFailure(t, err, weft.ErrShape, "reshape")
	_, err = weft.ItemAt[float64](nil)
	wantFailure(t, err, weft.ErrArgument)
}

func survivesNesting[S any](t *testing.T, want S) {
	t.Helper()
	got, err := weft.ToNested[S](weft.From(want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v, want %#v", got, err, want)
	}
}

func TestToNestedIsTheInverseOfFrom(t *testing.T) {
	type row []float32
	survivesNesting(t, 1.5)
	survivesNesting(t, []row{{1, 2, 3}, {4, 5, 6}})
	survivesNesting(t, [][][]bool{{{true}, {false}}})
	survivesNesting(t, [][2]complex64{{1, 2i}, {3, 4i}, {5, 6i}})
	survivesNesting(t, [2][]string{{"a", "b"}, {"c", "d"}})
	survivesNesting(t, [][2][]weft.BF16{{{1}, {2}}, {{3}, {4}}})
	survivesNesting(t, [][]int8{{}, {}})
	survivesNesting(t, [][]int8{})
	survivesNesting(t, [2][0]string{})
}

func TestNestedRowsShareNothingWithTheTensorOrEachOther(t *testing.T) {
	x := counted(2, 2)
	rows, err := weft.ToNested[[][]float64](x.Transpose())
	noError(t, err)
	rows[0][0], rows[0] = 9, append(rows[0], 7)
	wefttest.Equal(t, x, [][]float64{{0, 1}, {2, 3}})
	if !slices.Equal(rows[1], []float64{1, 3}) {
		t.Errorf("the second row is %v", rows[1])
	}
}

func nestingError[S any](x tensor) error {
	_, err := weft.ToNested[S](x)
	return err
}

func TestToNestedRefusesATypeThatDoesNotFit(t *testing.T) {
	x := counted(2, 3)
	wantFailure(t, nestingError[[]float64](x), weft.ErrShape, "[]float64 cannot have the shape [2 3]")
	wantFailure(t, nestingError[[][2]float64](x), weft.ErrShape, "[][2]float64")
	wantFailure(t, nestingError[[][][]float64](x), weft.ErrShape, "more levels")
	wantFailure(t, nestingError[[][]float32](x), weft.ErrDType, "float64, not float32")
	wantFailure(t, nestingError[[][]any](x), weft.ErrDType)
	wantFailure(t, nestingError[any](x), weft.ErrShape)
	wantFailure(t, nestingError[[][]float64](x.Reshape(4)), weft.ErrShape, "reshape")
	wantFailure(t, nestingError[[][][]bool](weft.Zeros(weft.Bool, 1<<22, 1<<22, 0)), weft.ErrLimit)
	wantFailure(t, nestingError[[][]float64](vec(1).BroadcastTo(1<<16, 1<<28)), weft.ErrLimit)
}
