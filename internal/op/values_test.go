package op_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// answer is an expression with the value that NumPy gives it, or SciPy or PyTorch
// where NumPy lacks the function.
type answer struct{ expression, dtype, want string }

var operands = weft.Values{
	"m": weft.From([][]int32{{3, -1, 4}, {1, 5, -9}}),
	"f": weft.From([][]float64{{0.5, -2, 1.5}, {2, 2, -1}}),
	"c": weft.Arange(0, 24, 1).Reshape(2, 3, 4),
	"n": weft.From([]float64{1, math.NaN(), math.Inf(-1), 1, math.Copysign(0, -1), 0, math.NaN()}),
	"s": weft.From([]string{"b", "", "B", "ab", "b"}),
	"e": weft.Zeros(weft.Float64, 2, 0),
}

func evaluate(source string) *value {
	e, err := expr.Parse(source)
	if err != nil {
		return graph.Carry(err)
	}
	return (*value)(e.Eval(operands))
}

func checkAnswers(t *testing.T, answers []answer) {
	t.Helper()
	for _, a := range answers {
		want := op.AsArray.Of(evaluate(a.want), a.dtype)
		if err := difference(evaluate(a.expression), want, 1e-13); err != nil {
			t.Errorf("%s: %v", a.expression, err)
		}
	}
}

func TestStatisticsAgreeWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`mean(f, axis=0)`, "float64", `[1.25, 0, 0.25]`},
		{`mean(m)`, "float32", `0.5`},
		{`mean(e, axis=1)`, "float64", `[nan, nan]`},
		{`var(f, axis=1, correction=1)`, "float64", `[3.25, 3]`},
		{`var(f, axis=0, correction=3)`, "float64", `[inf, inf, inf]`},
		{`std(f, keepdims=True)`, "float64", `[[1.52752523165195]]`},
		{`var(f + 1e9)`, "float64", `2.33333333333333`},
		{`median(f, axis=1)`, "float64", `[0.5, 2]`},
		{`median(c, axis=(0, 2), keepdims=True)`, "float64", `[[[7.5], [11.5], [15.5]]]`},
		{`median(n)`, "float64", `nan`},
		{`all(f > -2, axis=1)`, "bool", `[False, True]`},
		{`all(e, axis=1)`, "bool", `[True, True]`},
		{`any(e)`, "bool", `False`},
		{`any(n[1:2])`, "bool", `True`},
		{`count_nonzero(n)`, "int64", `5`},
		{`vector_norm(f, axis=1)`, "float64", `[2.54950975679639, 3]`},
		{`vector_norm(f, ord=inf)`, "float64", `2`},
		{`vector_norm(f, ord=3)`, "float64", `3.0545573721448`},
		{`softmax(f * 500)`, "float64", `[[7.12457640674129e-218, 0, 1], [0.5, 0.5, 0]]`},
		{`log_softmax(f * 500, axis=0)`, "float64", `[[-750, -2000, 0], [0, 0, -1250]]`},
		{`logsumexp([[1000, 1000], [-inf, -inf], [inf, 0]], axis=1)`, "float64", `[1000.69314718056, -inf, inf]`},
		{`logsumexp(e, axis=1)`, "float64", `[-inf, -inf]`},
		{`cumulative_sum(m, axis=1, include_initial=True)`, "int64", `[[0, 3, 2, 6], [0, 1, 6, -3]]`},
		{`cumsum(m)`, "int64", `[3, 2, 6, 7, 12, 3]`},
		{`cumsum(asarray([1, inf, 1, -inf]))`, "float64", `[1, inf, inf, nan]`},
		{`cumprod(f, axis=0)`, "float64", `[[0.5, -2, 1.5], [1, -4, -1.5]]`},
		{`cumsum(m * 20, axis=1, dtype="int8")`, "int8", `[[60, 40, 120], [20, 120, -60]]`},
		{`diff(m, n=2)`, "int32", `[[9], [-18]]`},
		{`diff(m > 0)`, "bool", `[[True, True], [False, True]]`},
		{`diff(f, axis=0, prepend=0)`, "float64", `[[0.5, -2, 1.5], [1.5, 4, -2.5]]`},
		{`isclose(n, n + 1e-9)`, "bool", `[True, False, True, True, True, True, False]`},
	})
}

func TestSortingAndSearchingAgreeWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`sort(n)`, "float64", `[-inf, 0, 0, 1, 1, nan, nan]`},
		{`argsort(n)`, "int64", `[2, 4, 5, 0, 3, 1, 6]`},
		{`argsort(n, descending=True)`, "int64", `[1, 6, 0, 3, 4, 5, 2]`},
		{`sort(s)`, "string", `["", "B", "ab", "b", "b"]`},
		{`sort(m, axis=0)`, "int32", `[[1, -1, -9], [3, 5, 4]]`},
		{`top_k(m, 2)[0]`, "int32", `[[4, 3], [5, 1]]`},
		{`top_k(m, 1, axis=0, largest=False)[1]`, "int64", `[[1, 0, 1]]`},
		{`argmax(f, axis=1)`, "int64", `[2, 0]`},
		{`argmin(n)`, "int64", `1`},
		{`argmin(m, keepdims=True)`, "int64", `[[5]]`},
		{`argmax(c % 5, axis=1)`, "int64", `[[1, 2, 0, 0], [0, 0, 0, 1]]`},
		{`nonzero(m > 2)[1]`, "int64", `[0, 2, 1]`},
		{`argwhere(m < 0)`, "int64", `[[0, 1], [1, 2]]`},
		{`searchsorted(sort(n), n)`, "int64", `[3, 5, 0, 3, 1, 1, 5]`},
		{`searchsorted(sort(s), s, side="right")`, "int64", `[5, 1, 2, 3, 5]`},
		{`searchsorted(m[0], 4, sorter=[1, 0, 2])`, "int64", `2`},
		{`isin(n, n[1:5])`, "bool", `[True, False, True, True, True, True, False]`},
		{`isin(s, ["b", "c"], invert=True)`, "bool", `[False, True, True, True, False]`},
		{`unique(s)`, "string", `["", "B", "ab", "b"]`},
		{`unique(n)`, "float64", `[-inf, 0, 1, nan, nan]`},
		{`unique(e)`, "float64", `[]`},
		{`unique_all(m % 3)[1]`, "int64", `[0, 2, 1]`},
		{`unique_inverse(m % 3)[1]`, "int64", `[[0, 2, 1], [1, 2, 0]]`},
		{`unique_counts(m % 3)[1]`, "int64", `[2, 2, 2]`},
	})
}

func TestCreationAgreesWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`astype(1, "float64") * ones([1], "float32")`, "float64", `[1]`},
		{`arange(4)`, "int64", `[0, 1, 2, 3]`},
		{`arange(5, -3, -3)`, "int64", `[5, 2, -1]`},
		{`arange(1, 2, 0.3)`, "float64", `[1, 1.3, 1.6, 1.9]`},
		{`arange(3, 1)`, "int64", `[]`},
		{`arange(2**62, 2**62 + 2)`, "int64", `[4611686018427387904, 4611686018427387905]`},
		{`linspace(0, 1, 4, endpoint=False)`, "float64", `[0, 0.25, 0.5, 0.75]`},
		{`linspace([0, 1], 3, 3)`, "float64", `[[0, 1], [1.5, 2], [3, 3]]`},
		{`linspace(2, 5, 1)`, "float64", `[2]`},
		{`eye(2, 3, k=1, dtype="bool")`, "bool", `[[False, True, False], [False, False, True]]`},
		{`full([2], 7, dtype="uint8")`, "uint8", `[7, 7]`},
		{`full_like(m, 2.5)`, "int32", `[[2, 2, 2], [2, 2, 2]]`},
		{`ones_like(f[0])`, "float64", `[1, 1, 1]`},
		{`zeros_like(s)`, "string", `["", "", "", "", ""]`},
		{`tril(m, k=1)`, "int32", `[[3, -1, 0], [1, 5, -9]]`},
		{`triu(m)`, "int32", `[[3, -1, 4], [0, 5, -9]]`},
		{`meshgrid([1, 2, 3], [4, 5])[0]`, "int64", `[[1, 2, 3], [1, 2, 3]]`},
		{`one_hot([2, 0], 3, dtype="int64")`, "int64", `[[0, 0, 1], [1, 0, 0]]`},
	})
}

func TestManipulationAgreesWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`flip(m)`, "int32", `[[-9, 5, 1], [4, -1, 3]]`},
		{`moveaxis(c, [0, 1], [-1, 0])[1]`, "int64", `[[4, 16], [5, 17], [6, 18], [7, 19]]`},
		{`swapaxes(c, 0, 2)[1]`, "int64", `[[1, 13], [5, 17], [9, 21]]`},
		{`stack([m[0], m[1]], axis=-1)`, "int32", `[[3, 1], [-1, 5], [4, -9]]`},
		{`unstack(m, axis=1)[2]`, "int32", `[4, -9]`},
		{`split(m, 3, axis=1)[1]`, "int32", `[[-1], [5]]`},
		{`split(n, [2, -3])[1]`, "float64", `[-inf, 1]`},
		{`tile(m[0], [2, 2])`, "int32", `[[3, -1, 4, 3, -1, 4], [3, -1, 4, 3, -1, 4]]`},
		{`repeat(m, 2)`, "int32", `[3, 3, -1, -1, 4, 4, 1, 1, 5, 5, -9, -9]`},
		{`repeat(m, [2, 0, 1], axis=1)`, "int32", `[[3, 3, 4], [1, 1, -9]]`},
		{`roll(m, 1)`, "int32", `[[-9, 3, -1], [4, 1, 5]]`},
		{`roll(m, [-4, 1], axis=[1, 0])`, "int32", `[[5, -9, 1], [-1, 4, 3]]`},
		{`diagonal(m, 1)`, "int32", `[-1, -9]`},
		{`diagonal(c, -1, 2, 1)`, "int64", `[[1, 6, 11], [13, 18, 23]]`},
		{`broadcast_arrays(m[:, :1], f[0])[0]`, "int32", `[[3, 3, 3], [1, 1, 1]]`},
		{`pad(m, [[1, 0], [0, 2]], constant_values=7)`, "int32",
			`[[7, 7, 7, 7, 7], [3, -1, 4, 7, 7], [1, 5, -9, 7, 7]]`},
		{`pad(m[0], [5, 2], mode="edge")`, "int32", `[3, 3, 3, 3, 3, 3, -1, 4, 4, 4]`},
		{`pad(m[0], [5, 2], mode="reflect")`, "int32", `[-1, 3, -1, 4, -1, 3, -1, 4, -1, 3]`},
		{`pad(m[0], [5, 2], mode="symmetric")`, "int32", `[-1, 4, 4, -1, 3, 3, -1, 4, 4, -1]`},
		{`pad(m[0], [5, 2], mode="wrap")`, "int32", `[-1, 4, 3, -1, 4, 3, -1, 4, 3, -1]`},
	})
}

func TestIndexingAgreesWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`take(m, [[2], [-3]], axis=1)`, "int32", `[[[4], [3]], [[-9], [1]]]`},
		{`take(m, 4)`, "int32", `5`},
		{`take_along_axis(m, argsort(m), axis=1)`, "int32", `[[-1, 3, 4], [-9, 1, 5]]`},
		{`c[[1, 0], :, [[3], [-1]]]`, "int64", `[[[15, 19, 23], [3, 7, 11]], [[15, 19, 23], [3, 7, 11]]]`},
		{`c[:, [2, 0], [1, 1]]`, "int64", `[[9, 1], [21, 13]]`},
		{`c[0, :, [1, 2]]`, "int64", `[[1, 5, 9], [2, 6, 10]]`},
		{`c[:, 0, ..., [1]]`, "int64", `[[1, 13]]`},
		{`c[m > 2, None, ::-2]`, "int64", `[[[3, 1]], [[11, 9]], [[19, 17]]]`},
		{`c[[False, True], 1:, [0, 3]]`, "int64", `[[16, 20], [19, 23]]`},
		{`c[c > 99]`, "int64", `[]`},
		{`m[True]`, "int32", `[[[3, -1, 4], [1, 5, -9]]]`},
		{`s[s > "a"]`, "string", `["b", "ab", "b"]`},
		{`assign(m, 0, s_[m < 0])`, "int32", `[[3, 0, 4], [1, 5, 0]]`},
		{`assign(m, [7, 8], s_[m < 0])`, "int32", `[[3, 7, 4], [1, 5, 8]]`},
		{`assign(m, [[7], [8]], s_[:, [True, False, True]])`, "int32", `[[7, -1, 7], [8, 5, 8]]`},
		{`assign(m, [7, 8, 9], s_[[0, 1, 0], [2, 0, 2]])`, "int32", `[[3, -1, 9], [8, 5, -9]]`},
		{`assign(c[:, :2, :2], [[-1, -2]], s_[[1], ::-1, [0]])`, "int64", `[[[0, 1], [4, 5]], [[-2, 13], [-1, 17]]]`},
		{`assign(s, "x", s_[s == "b"])`, "string", `["x", "", "B", "ab", "x"]`},
	})
}

func TestProductsAgreeWithNumPy(t *testing.T) {
	checkAnswers(t, []answer{
		{`einsum("ij,kj->ki", m, m)`, "int32", `[[26, -38], [-38, 107]]`},
		{`einsum("ba", m)`, "int32", `[[3, 1], [-1, 5], [4, -9]]`},
		{`einsum("ii", c[0, :, 1:])`, "int64", `18`},
		{`einsum("...jj->...j", c[..., 1:])`, "int64", `[[1, 6, 11], [13, 18, 23]]`},
		{`einsum("i...,i...", c, m[:, :, None])`, "int64",
			`[[12, 16, 20, 24], [76, 80, 84, 88], [-148, -153, -158, -163]]`},
		{`einsum("ij,ijk,k->j", m, c, c[0, 0])`, "int64", `[128, 512, -958]`},
		{`einsum("ij,kj", e, e)`, "float64", `[[0, 0], [0, 0]]`},
		{`einsum("i,j", m[0] > 0, m[1] > 0)`, "bool",
			`[[True, True, False], [False, False, False], [True, True, False]]`},
		{`tensordot(m, c)`, "int64", `[-60, -57, -54, -51]`},
		{`tensordot(c, m, axes=[[1], [1]])[1]`, "int64", `[[100, -88], [106, -91], [112, -94], [118, -97]]`},
		{`vecdot(f, f[0])`, "float64", `[6.5, -4.5]`},
		{`dot(m, c)[0]`, "int64", `[[28, 34, 40, 46], [100, 106, 112, 118]]`},
		{`outer(m[0], f[1])`, "float64", `[[6, 6, -3], [-2, -2, 1], [8, 8, -4]]`},
		{`trace(m, offset=1)`, "int64", `-10`},
	})
}

func TestHalfFloatsComputeInFloat32AndRoundOnce(t *testing.T) {
	// In float16 itself, the count or a square or a partial sum would overflow or stall.
	checkAnswers(t, []answer{
		{`mean(full([70000], 3, dtype="float16"))`, "float16", `3`},
		{`std(asarray([-1000, 1000], "float16"))`, "float16", `1000`},
		{`vector_norm(asarray([3000, 4000], "float16"))`, "float16", `5000`},
		{`cumsum(ones([5000], dtype="float16"))[-1]`, "float16", `5000`},
		{`einsum("i,i,i", asarray([512], "float16"), asarray([512], "float16"), asarray([0.125], "float16"))`,
			"float16", `32768`},
		{`sort(asarray([2, -1, 0.5], "bfloat16"))`, "bfloat16", `[-1, 0.5, 2]`},
	})
}

func TestBadArgumentsAreRefusedWithTheirCause(t *testing.T) {
	for _, test := range []struct {
		expression string
		kind       error
		cause      string
	}{
		{`argmax(e, axis=1)`, fault.Shape, "empty axis of [2 0]"},
		{`mean(s)`, fault.DType, "not defined for string"},
		{`top_k(m, 4)[0]`, fault.Argument, "cannot choose 4 elements along axis 1 of"},
		{`arange(0, 1, 0)`, fault.Argument, "step is zero"},
		{`arange(1e300)`, fault.Limit, "too many"},
		{`take(m, f)`, fault.DType, "indices must be integers"},
		{`take(m, asarray([2**64 - 1], "uint64"))`, fault.Index, "out of range"},
		{`c[[0], [3], [0]]`, fault.Index, "index 3 is out of range"},
		{`c[[0, 1], [0, 1, 2]]`, fault.Shape, "cannot broadcast [2] with [3]"},
		{`m[[True]]`, fault.Index, "a mask of shape [1] does not match"},
		{`assign(e, 1, s_[:, [0]])`, fault.Index, "empty axis"},
		{`assign(m, [1, 2, 3], s_[m < 0])`, fault.Shape, "cannot broadcast [3] to [2]"},
		{`repeat(m, [1, -1], axis=0)`, fault.Argument, "-1 times"},
		{`split(m, 2, axis=1)[0]`, fault.Shape, "does not divide into 2"},
		{`stack([m, c])`, fault.Shape, "differ in rank"},
		{`pad(e, 1, mode="edge")`, fault.Shape, "no elements to pad with"},
		{`pad(c, 10**6, mode="wrap")`, fault.Limit, "too many elements"},
		{`einsum("ij,ij", m, m.T)`, fault.Shape, "has size 3"},
		{`einsum("ij->k", m)`, fault.Argument, "must occur in an operand"},
		{`einsum("i.j", m)`, fault.Argument, "only letters"},
		{`tensordot(m, m[:, :1], axes=[1, 1])`, fault.Shape, "differ in size"},
	} {
		if err := evaluate(test.expression).Err(); !errors.Is(err, test.kind) ||
			!strings.Contains(err.Error(), test.cause) {
			t.Errorf("%s: got %v, want %q of kind %q", test.expression, err, test.cause, test.kind)
		}
	}
}
