package wefttest_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/wefttest"
)

var nan, inf = math.NaN(), math.Inf(1)

func TestElementsAgreeOnlyWithinTheTolerance(t *testing.T) {
	exact, loose := wefttest.Option{}, wefttest.Relative(math.MaxFloat64)
	for _, c := range []struct {
		got, want any
		tolerance wefttest.Option
		agree     bool
	}{
		{[]float64{nan, inf, 0}, []float64{nan, inf, math.Copysign(0, -1)}, exact, true},
		{1.0, math.Nextafter(1, 2), exact, false},
		{1.5, 1.0, wefttest.Absolute(0.5), true},
		{1.5, 1.0, wefttest.Absolute(0.4), false},
		{1.0, 2.0, wefttest.Relative(0.5), true},
		{2.0, 1.0, wefttest.Relative(0.5), false},
		{nan, 2.0, loose, false},
		{2.0, nan, loose, false},
		{2.0, inf, loose, false},
		{inf, 2.0, loose, false},
		{-inf, inf, loose, false},
		{int64(math.MaxInt64), int64(math.MaxInt64 - 1), exact, false},
		{int64(math.MaxInt64), int64(math.MinInt64), wefttest.Absolute(2), false},
		{uint64(math.MaxUint64), uint64(math.MaxUint64 - 1), exact, false},
		{uint8(3), uint8(4), wefttest.Absolute(1), true},
		{3 + 4i, 0i, wefttest.Absolute(5), true},
		{3 + 4i, 0i, wefttest.Absolute(4.5), false},
		{complex(nan, 1), complex(nan, 1), exact, true},
		{complex(inf, 1), complex(inf, 2), wefttest.Relative(0.1), false},
		{true, false, wefttest.Absolute(1), false},
		{"a", "a", exact, true},
		{"a", "b", loose, false},
		{1.0, 1.0, wefttest.Absolute(nan), false},
	} {
		if err := wefttest.Diff(weft.From(c.got), c.want, c.tolerance); (err == nil) != c.agree {
			t.Errorf("%v and %v within %v: %v", c.got, c.want, c.tolerance, err)
		}
	}
}

func TestTheMessageNamesWhatDiffers(t *testing.T) {
	type layer struct {
		Weights []*weft.Tensor
		bias    *weft.Tensor
	}
	one, two := weft.From(1), weft.From(2)
	for _, c := range []struct {
		got, want any
		says      string
	}{
		{weft.From([]int{1, 1}), [][]int{{1}, {1}}, "got int64[2], want int64[2 1]"},
		{one, 1.0, "got int64[], want float64[]"},
		{weft.Zeros(weft.Bool, 0, 2), weft.Zeros(weft.Bool, 2, 0), "got bool[0 2], want bool[2 0]"},
		{weft.From([][]complex64{{1, 2}, {0.1i, 4}}).Transpose(), [][]complex64{{1, 3}, {2, 4}},
			"first at [0 1]: got 0+0.1j, want 3+0j"},
		{layer{[]*weft.Tensor{one, one}, one}, layer{[]*weft.Tensor{one, two}, one}, "Weights.1: 1 of the 1 elements"},
		{&layer{bias: one}, layer{}, "bias: got int64[], want no tensor"},
		{weft.Values{}, weft.Values{"y": one}, "y: got no tensor, want int64[]"},
		{weft.Sequence(one), weft.Sequence(one, two), "1: got no tensor"},
		{weft.Sequence(one), one, "sequence"},
		{[]int{1}, []int{2}, "neither the []int nor the []int holds a tensor"},
		{(*weft.Tensor)(nil), one, "the tensor is nil"},
		{one, nil, "the wanted tensor is an error"},
	} {
		if err := wefttest.Diff(c.got, c.want); !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("got the error %v, want one with %q", err, c.says)
		}
	}
	if failed := one.Reshape(2); !errors.Is(wefttest.Diff(failed, failed), weft.ErrShape) {
		t.Error("a tensor's error is lost")
	}
}

// counter is a test that only counts its failures.
type counter struct {
	testing.TB
	failures int
}

func (c *counter) Error(...any) { c.failures++ }

func TestEqualFailsTheTestOnlyOnADifference(t *testing.T) {
	for want, failures := range map[float64]int{10.5: 0, 12: 1} {
		c := &counter{TB: t}
		wefttest.Equal(c, weft.Values{"x": weft.From(10.0)}, weft.Values{"x": weft.From(want)},
			wefttest.Absolute(0.3), wefttest.Relative(0.03))
		if c.failures != failures {
			t.Errorf("10 against %v fails %d times", want, c.failures)
		}
	}
}

func ExampleDiff() {
	got := weft.From([][]float32{{1, 2.1}, {3.001, 9}})
	fmt.Println(wefttest.Diff(got, [][]float32{{1, 2}, {3, 4}}, wefttest.Absolute(0.01)))
	fmt.Println(wefttest.Diff(got.Sum(weft.Axes(1)), [][]float32{{3.1}, {12.001}}))
	// Output:
	// 2 of the 4 elements of float32[2 2] differ
	// first at [0 1]: got 2.1, want 2
	// worst at [1 1]: got 9, want 4
	// got float32[2], want float32[2 1]
}
