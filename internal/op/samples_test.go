package op_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

type value = graph.Value

// samples holds valid arguments for every op, by the op's own name. The tests that
// walk the registry fail for an op that has none.
var samples = map[string][]arguments{}

// arguments are those of one call. A *value among them, alone or in a []*value,
// is an input: the tests vary it, trace it and differentiate by it. Anything
// else is a constant.
type arguments []any

// sample adds a call for each of the ops in a list of names that spaces separate.
// The init function of any test file may use it.
func sample(names string, args ...any) {
	for name := range strings.FieldsSeq(names) {
		samples[name] = append(samples[name], args)
	}
}

// inputs returns the tensors among the arguments.
func (args arguments) inputs() []*value {
	var in []*value
	for _, arg := range args {
		switch x := arg.(type) {
		case *value:
			in = append(in, x)
		case []*value:
			in = append(in, x...)
		}
	}
	return in
}

// with returns the arguments with other inputs.
func (args arguments) with(in []*value) arguments {
	args = slices.Clone(args)
	for i, arg := range args {
		switch x := arg.(type) {
		case *value:
			args[i], in = in[0], in[1:]
		case []*value:
			args[i], in = in[:len(x)], in[len(x):]
		}
	}
	return args
}

// eachSample runs check, in a subtest for each op, on each of the op's samples.
func eachSample(t *testing.T, check func(t *testing.T, o *graph.Op, args arguments)) {
	for _, o := range op.Registered() {
		t.Run(o.Name, func(t *testing.T) {
			if len(samples[o.Name]) == 0 {
				t.Fatal("the op has no sample: add one to samples_test.go")
			}
			for i, args := range samples[o.Name] {
				t.Run(fmt.Sprint(i), func(t *testing.T) {
					if err := graph.FirstError(o.All(args...)); err != nil {
						t.Fatal(err)
					}
					check(t, o, args)
				})
			}
		})
	}
}

// eachSampleAndComplex is [eachSample] that also makes the floats complex, where the op takes that.
func eachSampleAndComplex(t *testing.T, check func(t *testing.T, o *graph.Op, args arguments)) {
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		check(t, o, args)
		in, changed := args.inputs(), false
		for i, v := range in {
			if v.DType().IsFloat() {
				in[i], changed = op.Complex.Of(v, op.Mul.Of(weightsFor(v, i+1), 0.4)), true
			}
		}
		if args := args.with(in); changed && graph.FirstError(o.All(args...)) == nil {
			t.Run("complex", func(t *testing.T) { check(t, o, args) })
		}
	})
}

var sampler = rand.New(rand.NewPCG(1, 2))

// between returns random float64s in a range. They lie apart from each other and
// from round numbers, so that a small step crosses no tie and no kink.
func between(low, high float64, dims ...int) *value {
	data := make([]float64, shape.Size(dims))
	for i, place := range sampler.Perm(len(data)) {
		data[i] = low + (high-low)*(float64(place)+0.1+0.3*sampler.Float64())/float64(len(data))
	}
	return graph.FromArray(array.Wrap(data, dims))
}

func floats(dims ...int) *value { return between(-1.5, 1.5, dims...) }

func positives(dims ...int) *value { return between(0.5, 2, dims...) }

func list(values ...*value) []*value { return values }

var of = graph.From

func init() {
	sampleElementwise()
	sampleReductions()
	sampleArrangements()
	sampleIndexing()
	sampleDynamicSlices()
	sampleProducts()
	sampleCreation()
	sampleComplex()
}

func sampleElementwise() {
	sample(
		`identity stop_gradient negative positive abs sign square floor ceil trunc round exp exp2 expm1 sin cos tan atan
		sinh cosh tanh asinh erf erfc sigmoid softplus gelu relu isnan isinf isfinite signbit logical_not`,
		between(-1.2, 1.2, 2, 3))
	sample("sqrt rsqrt reciprocal log log1p log2 log10", positives(2, 3))
	sample("asin acos atanh", between(-0.8, 0.8, 2, 3))
	sample("acosh", between(1.2, 3, 2, 3))
	sample(`add subtract multiply squared_difference maximum minimum copysign nextafter logaddexp atan2 hypot isclose
		equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor`,
		floats(2, 1, 3), floats(4, 1))
	sample("equal_strict not_equal_strict less_strict less_equal_strict greater_strict greater_equal_strict",
		floats(2, 3), floats(2, 3))
	sample("divide divide_no_nan floor_divide trunc_divide remainder fmod xlogy", between(-4, 4, 2, 3), positives(3))
	sample("pow power", positives(2, 3), floats(2, 1))
	for _, exponent := range []any{2, 3, 0.5, -1, 0, 1} {
		sample("pow", positives(3), exponent)
	}
	sample("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
		of([]int{5, -6}), of([][]int{{1}, {2}}))
	sample("bitwise_invert", of([]int{5, -6}))
	sample("add_n", list(floats(3), floats(2, 1), floats()))
	sample("where", of([]bool{true, false, true}), floats(2, 3), floats(2, 1))
	sample("clip clamp", floats(3, 4), between(-1, 0, 4), between(0, 1, 3, 1))
	sample("clip", floats(4), nil, floats())
	sample("astype asarray", floats(2, 3), dtype.Float64)
}

func sampleReductions() {
	const reductions = "sum prod max min mean median var std vector_norm logsumexp all any count_nonzero"
	sample(reductions, floats(2, 3))
	sample(reductions, floats(2, 3, 2), []int{0, -1}, true)
	sample(reductions+" softmax log_softmax size argmax argmin cumulative_sum cumulative_prod "+
		"running_sum running_prod sort argsort", floats(2, 5, 2), 1)
	sample("var std", floats(4, 2), 0, false, 1)
	for _, order := range []float64{0, 1, 3, -1.5, math.Inf(1), math.Inf(-1)} {
		sample("vector_norm", floats(2, 3), -1, false, order)
	}
	// Products are smooth at zeros too, where dividing by an element is not.
	sample("prod cumulative_prod", of([][]float64{{2, 0, 3, 0.5}, {0, 1.5, 0, 2}, {0, 0, 0, 1}}), 1)
	sample("cumulative_sum cumulative_prod", floats(2, 2), nil, nil, true)
	sample("diff", floats(2, 4), 2, -1, floats(), floats(2, 2))
	sample("sort argsort extreme", floats(4, 2), 0, true)
	sample("sorted ranking", floats(2, 4), true)
	sample("top_k", floats(2, 5), 2)
	sample("nonzero flatnonzero argwhere unique_values unique_counts unique_inverse unique_all", floats(2, 3))
	sample("searchsorted isin member", of([]float64{-1, 0, 1}), floats(2, 2))
	sample("bisect", of([]float64{-1, 0, 1}), floats(2, 2), true)
}

func sampleArrangements() {
	sample("clone shape flatten flip matrix_transpose permute_dims tril triu diagonal trace unstack", floats(2, 3, 2))
	sample("reshape", floats(2, 3), []int{3, -1})
	sample("reshape_to_sizes", floats(2, 3), []any{3, -1})
	sample("reshape_to_sizes", floats(2, 3), list(of(3), of(int32(1)), of(-1)))
	sample("broadcast_to_sizes", floats(3, 1), list(of(2), of(3), of(2)))
	sample("broadcast_to_sizes", floats(1), of([]int{4}))
	sample("reshape_like", floats(2, 3), floats(3, 2))
	sample("expand_dims squeeze positions", floats(2, 1, 3), 1)
	sample("broadcast_to tile", floats(3, 1), []int{2, 3, 2})
	sample("broadcast_like", floats(3, 1), floats(2, 3, 2))
	sample("broadcast_arrays meshgrid", list(floats(3), floats(2, 1)))
	sample("stretch", floats(3), list(floats(2, 1)))
	sample("permute_dims", floats(2, 3, 2), []int{1, 2, 0})
	sample("moveaxis swapaxes flatten", floats(2, 3, 2), 0, -1)
	sample("sliding_window", floats(7, 2), 2, 0, 2, 3)
	sample("concat stack", list(floats(2, 3), floats(2, 3)), 1)
	sample("split", floats(2, 4), 2, 1)
	sample("split", floats(5, 2), []int{1, 3})
	sample("section", floats(2, 4), 1, 1, 2)
	sample("repeat roll", floats(2, 3), 2)
	sample("repeat roll", floats(2, 3), 2, 1)
	sample("repeat", floats(3, 2), of([]int{2, 0, 1}), 0)
	sample("diagonal", floats(3, 2, 4), 1, 0, 2)
	sample("border", floats(2, 2), floats(), []int{1, 0}, []int{2, 1})
	sample("pad", floats(2, 2), [][]int{{1, 0}, {2, 1}}, "constant", floats())
	for _, mode := range []string{"edge", "reflect", "symmetric", "wrap"} {
		sample("pad", floats(3, 2), []int{1, 4}, mode)
		sample("extend", floats(3, 2), 0, 4, 1, mode)
	}
}

func sampleIndexing() {
	backwards := shape.Index{Kind: shape.Span, Start: shape.Open, Stop: shape.Open, Step: -2}
	last := shape.Index{Kind: shape.Point, Start: -1}
	sample("slice", floats(3, 2, 2), []shape.Index{backwards, {Kind: shape.NewAxis}, last})
	sample("assign copy", floats(3, 2, 2), floats(2), []shape.Index{backwards, last})
	sample("copy", floats(3, 2))
	repeating := of([][]int{{2, 0, 2}, {-1, 1, 1}})
	sample("take take_along_axis gather", floats(2, 3), repeating, 1)
	sample("gather", floats(1, 3), repeating, 1)
	sample("put put_along_axis scatter", floats(2, 3), repeating, floats(2, 3), 1)
	for _, fold := range []kernel.Fold{kernel.Sum, kernel.Product, kernel.Greatest, kernel.Least} {
		sample("scatter", floats(2, 3), repeating, floats(2, 3), 1, fold)
	}
	sample("scatter", of([]float64{2, 0, 3}), of([]int{0, 0, 1, 2, 2}), of([]float64{0, 1.5, 2, 0, 0}),
		0, kernel.Product)
	mask := of([][]bool{{true, false, true}, {false, false, true}})
	for _, s := range []struct {
		tensors []*value
		at      []shape.Index
		slots   []int
		src     *value
	}{
		{list(mask), []shape.Index{{}}, []int{0}, floats(3, 1)},
		{list(mask), []shape.Index{{}, backwards}, []int{0}, floats(2)},
		{list(of([][]int{{1}, {0}}), of([]int{2, 2, -3})), []shape.Index{{}, backwards, {}}, []int{0, 2}, floats(3, 2)},
	} {
		sample("subscript", floats(2, 3, 3), s.tensors, s.at, s.slots)
		sample("assign_subscript", floats(2, 3, 3), s.src, s.tensors, s.at, s.slots)
	}
}

func sampleDynamicSlices() {
	sample("slice_between", floats(2, 5), 1, 1, -1)
	sample("slice_between", floats(5, 2), 0, nil, of(3))
	sample("slice_between", floats(2, 5), -1, of(3), nil, of(-2))
	sample("slice_between", floats(5), 0, of(-7), nil, of(-1))
	pair, last := shape.Index{Kind: shape.Span, Stop: 2, Step: 1}, shape.Index{Kind: shape.Point, Start: -1}
	const pick, window = op.RolePick, op.RoleWindow
	for _, s := range []struct {
		tensors      []*value
		at           []shape.Index
		slots, roles []int
		src          *value
	}{
		{list(of(-3)), []shape.Index{{}, pair}, []int{1}, []int{window}, floats(2, 1)},
		{list(of(1), of(2)), []shape.Index{pair, last, pair}, []int{0, 2}, []int{window, window}, floats(2)},
		{list(of([]int{2, 0}), of(1)), []shape.Index{{}, pair}, []int{0, 1}, []int{pick, window}, floats(5)},
	} {
		sample("dynamic_slice", floats(3, 4, 5), s.tensors, s.at, s.slots, s.roles)
		sample("dynamic_assign", floats(3, 4, 5), s.src, s.tensors, s.at, s.slots, s.roles)
	}
}

func sampleProducts() {
	sample("matmul dot", floats(2, 2, 3), floats(3, 2))
	sample("matmul dot vecdot outer", floats(2, 3), floats(3))
	sample("batch_product", floats(2, 1, 2, 3), floats(2, 3, 2), dtype.Float64)
	sample("tensordot", floats(2, 3, 2), floats(3, 2, 2))
	sample("einsum", "...ij,jk,k->i...", list(floats(2, 2, 3), floats(3, 2), floats(2)))
	sample("einsum", "iij,ji", list(floats(2, 2, 3), floats(3, 2)))
	sample("cross_correlation", floats(1, 2, 5), floats(4, 1, 2), []int{2}, []int{2}, []int{1}, []int{0}, 2)
}

func sampleCreation() {
	sample("zeros ones", []int{2, 3})
	sample("zeros_like ones_like", floats(2, 3))
	sample("full", []int{2, 3}, floats(3))
	sample("full_like", floats(2, 3), floats())
	sample("arange", of(0.5), of(2.0), of(0.4))
	sample("linspace", floats(), floats(2), 4)
	sample("eye", 2, 3, 1)
	sample("one_hot", of([]int{2, 0}), 3)
	sample("random_uniform random_normal random_permutation", of(7), 4)
	sample("random_integers", of(7), -2, 5, 4)
	sample("split_mix", of(uint64(7)), of([]uint64{0, 1}))
}

// complexes returns random complex128s whose parts are like [floats].
func complexes(dims ...int) *value { return op.Complex.Of(floats(dims...), floats(dims...)) }

func sampleComplex() {
	sample("complex", floats(2, 1), floats(3))
	sample("real imag conj angle", floats(2, 3))
	sample("real imag conj angle as_pairs", complexes(2, 3))
	sample("as_complex", floats(3, 2))
	sample("component", complexes(2, 3), 1)
}
