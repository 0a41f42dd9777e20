package weft_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft"
)

func TestFromReadsNestedGoValues(t *testing.T) {
	for want, v := range map[string]any{
		"int64[]": 3, "float32[2]": []float32{1, 2}, "uint8[2 1]": [2][]uint8{{1}, {2}},
		"string[]": "abc", "bool[0]": []bool{},
	} {
		if got := weft.From(v).Type().String(); got != want {
			t.Errorf("%#v gives %s, want %s", v, got, want)
		}
	}
	wantFailure(t, weft.From([][]int{{1, 2}, {3}}).Err(), weft.ErrShape)
	for _, v := range []any{nil, struct{}{}, map[int]int{}, uintptr(1)} {
		if weft.From(v).Err() == nil {
			t.Errorf("%#v is taken for a tensor", v)
		}
	}
}

func TestOnlyWrapAndViewShareMemory(t *testing.T) {
	data := []float64{1, 2, 3, 4}
	copied, nested, wrapped := weft.FromSlice(data, 2, -1), weft.From(data), weft.Wrap(data, 2, 2)
	clone := wrapped.Clone()
	out, err := weft.ToSlice[float64](wrapped)
	noError(t, err)
	row, err := weft.View[float64](wrapped.Slice(weft.At(1)))
	noError(t, err)
	data[0], out[1], row[0] = 10, 20, 30
	wantNumbers(t, wrapped, 10, 2, 30, 4)
	for _, x := range []tensor{copied, nested, clone} {
		wantNumbers(t, x, 1, 2, 3, 4)
	}
}

func TestShapesAreNotShared(t *testing.T) {
	dims := []int{2, 3}
	for _, x := range []tensor{
		weft.Zeros(weft.Int8, dims...),
		weft.Wrap(make([]int8, 6), dims...),
		counted(6).Reshape(dims...),
		vec(1).BroadcastTo(dims...),
	} {
		dims[0], x.Shape()[1] = 9, 9
		if got := x.Shape(); !slices.Equal(got, []int{2, 3}) {
			t.Errorf("the shape became %v", got)
		}
	}
}

func TestReadingChecksTypeSizeAndLayout(t *testing.T) {
	_, err := weft.ToSlice[float32](vec(1))
	wantFailure(t, err, weft.ErrDType, "float64", "float32")
	_, err = weft.Item[float64](vec(1, 2))
	wantFailure(t, err, weft.ErrShape, "2 elements")
	_, err = weft.View[float64](counted(2, 3).Transpose())
	wantFailure(t, err, weft.ErrShape, "ToSlice")
	wantFailure(t, weft.FromSlice([]int8{1, 2, 3}, 2, 2).Err(), weft.ErrShape)
	wantFailure(t, weft.Zeros(weft.Int8, -1).Err(), weft.ErrShape)
	wantFailure(t, weft.Zeros(weft.Int8, 1<<30, 1<<30, 1<<30).Err(), weft.ErrLimit)
	if item, err := weft.Item[float64](counted(2, 3).Slice(weft.At(-1), weft.Range(1, 2))); item != 4 || err != nil {
		t.Errorf("got %v, %v, want 4", item, err)
	}
}

func TestAssignBroadcastsAndCastsThroughViews(t *testing.T) {
	x := weft.Zeros(weft.Int8, 2, 3)
	noError(t, x.Assign(vec(1.9, -1.9, 1e9)))
	noError(t, x.Transpose().Slice(weft.At(0)).Assign([]int{7, 8}))
	wantNumbers(t, x, 7, -1, 127, 8, -1, 127)
	wantFailure(t, x.Assign(counted(2, 2, 3)), weft.ErrShape)
	wantFailure(t, x.Assign(300), weft.ErrDType, "300")
	wantFailure(t, x.Assign("a"), weft.ErrDType)

	words := weft.From([]string{"a", "b", "c"})
	noError(t, words.Assign(words.Slice(weft.All().Step(-1))))
	noError(t, words.Slice(weft.At(1)).Assign("x"))
	if got, _ := weft.ToSlice[string](words); !slices.Equal(got, []string{"c", "x", "a"}) {
		t.Errorf("got %q", got)
	}
}

func TestAssignCopiesOverlappingSourceFirst(t *testing.T) {
	square := counted(2, 2)
	noError(t, square.Assign(square.Transpose()))
	wantNumbers(t, square, 0, 2, 1, 3)

	data := []float64{0, 1, 2, 3}
	noError(t, weft.Wrap(data[1:]).Assign(weft.Wrap(data[:3])))
	wantNumbers(t, weft.Wrap(data), 0, 0, 1, 2)

	long := counted(100_000)
	noError(t, long.Assign(long.Slice(weft.All().Step(-1))))
	wantNumbers(t, long.Add(counted(100_000)).Equal(99_999).Sum(), 100_000)
}

func TestAssignRefusesAWriteThatWouldBeLost(t *testing.T) {
	x := counted(2, 3)
	copied := x.Transpose().Reshape(6)
	for _, dst := range []tensor{
		x.BroadcastTo(4, 2, 3), x.BroadcastTo(4, 2, 3).Slice(weft.At(0)), copied, copied.Slice(weft.Range(0, 2)),
	} {
		wantFailure(t, dst.Assign(9), weft.ErrReadOnly)
	}
	weft.Grad(func(traced tensor) tensor {
		wantFailure(t, traced.Assign(9), weft.ErrTrace, "With")
		wantFailure(t, x.Assign(traced), weft.ErrTrace, "With")
		return traced
	}, x)
	wantNumbers(t, x, 0, 1, 2, 3, 4, 5)
	noError(t, x.Reshape(6).Assign(1))
	wantNumbers(t, x.Sum(), 6)
}

func TestAnErrorNamesItsCauseAndTravels(t *testing.T) {
	_, _, line, _ := runtime.Caller(0)
	bad := counted(2, 3).Add(counted(4))
	want := fmt.Sprintf("tensor_test.go:%d: add: cannot broadcast [2 3] with [4]: "+
		"the last axis is 3 in one and 4 in the other", line+1)
	for _, err := range exits(t, weft.Where(true, 1, bad.Exp().Sum())) {
		if wantFailure(t, err, weft.ErrShape); err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestNilAndZeroTensorsAreErrors(t *testing.T) {
	for _, x := range []tensor{nil, new(weft.Tensor)} {
		for _, err := range exits(t, x) {
			wantFailure(t, err, weft.ErrArgument, "nil")
		}
		if x.Shape() != nil || x.Size() != 0 || x.Rank() != 0 || x.DType() != 0 {
			t.Errorf("it claims to be %v%v", x.DType(), x.Shape())
		}
	}
}

// exits returns the error from every way of using a tensor.
func exits(t *testing.T, x tensor) []error {
	_, copied := weft.ToSlice[float64](x)
	_, viewed := weft.View[float64](x)
	_, item := weft.Item[float64](x)
	_, ran := weft.Compile(cube).Run(t.Context(), x)
	return []error{
		x.Err(), copied, viewed, item, ran, x.Assign(1), vec(1).Assign(x), x.Clone().Err(), vec(1).Add(x).Err(),
		weft.Concat(0, vec(1), x).Err(), x.To(vec(1).Device()).Err(), derivative(cube)(x).Err(),
	}
}
