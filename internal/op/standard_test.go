package op_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// standard lists every function of the Python Array API standard, version 2025.12, by its section.
var standard = map[string]string{
	"creation": `arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones ones_like
		tril triu zeros zeros_like`,
	"data type": `astype can_cast finfo iinfo isdtype result_type`,
	"elementwise": `abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
		bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp expm1 floor
		floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal log log10 log1p log2
		logaddexp logical_and logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal
		positive pow real reciprocal remainder round sign signbit sin sinh sqrt square subtract tan tanh trunc`,
	"indexing":       `take take_along_axis`,
	"inspection":     `__array_namespace_info__`,
	"linear algebra": `matmul matrix_transpose tensordot vecdot`,
	"manipulation": `broadcast_arrays broadcast_shapes broadcast_to concat expand_dims flip moveaxis permute_dims
		repeat reshape roll squeeze stack tile unstack`,
	"searching":   `argmax argmin count_nonzero nonzero searchsorted where`,
	"set":         `isin unique_all unique_counts unique_inverse unique_values`,
	"sorting":     `argsort sort`,
	"statistical": `cumulative_prod cumulative_sum max mean min prod std sum var`,
	"utility":     `all any diff`,
	"linalg": `cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm matrix_power
		matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot trace vecdot vector_norm`,
	"fft": `fft fftfreq fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftfreq rfftn`,
}

func TestEveryFunctionOfTheArrayAPIIsInTheRegistry(t *testing.T) {
	for section, names := range standard {
		for name := range strings.FieldsSeq(names) {
			if _, found := op.Lookup(name); !found {
				t.Errorf("the %s function %s is missing", section, name)
			}
		}
	}
}

func TestAnOpWithFieldsHasAResultForEach(t *testing.T) {
	for _, o := range slices.DeleteFunc(op.Registered(), func(o *graph.Op) bool { return o.Fields == nil }) {
		most := 0 // An option may leave results out.
		for _, args := range samples[o.Name] {
			most = max(most, len(o.All(args...)))
		}
		if most != len(o.Fields) {
			t.Errorf("%s has %d results and the fields %q", o.Name, most, o.Fields)
		}
	}
}
