// Package shape holds the rules that need no data: broadcasting, axes and
// indexing on known and symbolic sizes, and the strided layouts of views.
//
// A shape is a []int. A negative size is not known: it is [Unknown], or a
// [Symbol] that stands for the same size wherever it occurs in one graph.
package shape

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

const (
	// MaxRank is the greatest number of axes.
	MaxRank = 32
	// MaxElements is the greatest element count, even of a view. It leaves room
	// to count the bytes of any type in an int.
	MaxElements = math.MaxInt >> 4
	// Unknown is a size about which nothing is known.
	Unknown = -1
)

// Symbol returns the size that stands for a graph's i-th named size.
func Symbol(i int) int { return -2 - i }

// SymbolIndex is the inverse of [Symbol].
func SymbolIndex(size int) (int, bool) { return -2 - size, size < Unknown }

// Known reports whether every size is a number.
func Known(dims []int) bool {
	for _, n := range dims {
		if n < 0 {
			return false
		}
	}
	return true
}

// Size returns the product of the sizes, as far as it is known.
func Size(dims []int) int {
	size := 1
	for _, n := range dims {
		size = Mul(size, n)
	}
	return size
}

// Mul multiplies two sizes that may not be known.
func Mul(a, b int) int {
	if a >= 0 && b >= 0 || a == 0 || b == 0 || a == 1 || b == 1 {
		return a * b
	}
	return Unknown
}

// Add adds two sizes that may not be known.
func Add(a, b int) int {
	if a >= 0 && b >= 0 || a == 0 || b == 0 {
		return a + b
	}
	return Unknown
}

// Unify returns what is known of a size that must equal both a and b, and
// whether they can be equal.
func Unify(a, b int) (int, bool) {
	switch {
	case a >= 0 && b >= 0:
		return a, a == b
	case b >= 0 || a == Unknown:
		return b, true
	default:
		return a, true
	}
}

// Same is [Unify] for whole shapes.
func Same(a, b []int) ([]int, error) {
	if len(a) != len(b) {
		return nil, fault.New(fault.Shape, "shapes %s and %s differ in rank", Format(a), Format(b))
	}
	dims := make([]int, len(a))
	for i := range a {
		var ok bool
		if dims[i], ok = Unify(a[i], b[i]); !ok {
			return nil, fault.New(fault.Shape, "shapes %s and %s differ on axis %d", Format(a), Format(b), i)
		}
	}
	return dims, nil
}

// Check returns an error unless dims, as a caller gave them, are a shape.
func Check(dims []int) error {
	if i := slices.IndexFunc(dims, func(n int) bool { return n < 0 }); i >= 0 {
		return fault.New(fault.Shape, "shape %v has the negative size %d on axis %d", dims, dims[i], i)
	}
	return CheckLimits(dims)
}

// CheckLimits returns an error if dims has too many axes or elements. Sizes of
// zero are left out of the count, so that strides cannot overflow either.
func CheckLimits(dims []int) error {
	if len(dims) > MaxRank {
		return fault.New(fault.Limit, "rank %d is above the limit of %d", len(dims), MaxRank)
	}
	size := 1.0
	for _, n := range dims {
		size *= float64(max(n, 1))
	}
	if size > MaxElements {
		return fault.New(fault.Limit, "shape %s has too many elements", Format(dims))
	}
	return nil
}

// Format prints a shape as "[2 3]", with "?" for a size that is not known.
func Format(dims []int) string {
	words := make([]string, len(dims))
	for i, n := range dims {
		words[i] = "?"
		if n >= 0 {
			words[i] = strconv.Itoa(n)
		}
	}
	return "[" + strings.Join(words, " ") + "]"
}

// Axis resolves an axis that may count from the end.
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, fault.New(fault.Shape, "axis %d is out of range for rank %d", axis, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// Axes resolves a list of distinct axes, keeping their order. Nil means all.
func Axes(axes []int, rank int) ([]int, error) {
	if axes == nil {
		return Iota(rank), nil
	}
	resolved := make([]int, len(axes))
	for i, axis := range axes {
		axis, err := Axis(axis, rank)
		if err != nil {
			return nil, err
		}
		if slices.Contains(resolved[:i], axis) {
			return nil, fault.New(fault.Shape, "axes %v name axis %d twice", axes, axis)
		}
		resolved[i] = axis
	}
	return resolved, nil
}

// Iota returns 0, 1, ..., n-1.
func Iota(n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// Pick returns the entries of a list, such as the sizes of a shape, at the given positions, in their order.
func Pick[T any](list []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = list[at]
	}
	return picked
}

// Reshape resolves the sizes asked of a reshape, of which one may be -1.
func Reshape(from, to []int) ([]int, error) {
	dims := slices.Clone(to)
	free := slices.Index(dims, -1)
	if free >= 0 {
		dims[free] = 1
		if slices.Contains(dims, -1) {
			return nil, fault.New(fault.Shape, "only one size of %v may be -1", to)
		}
	}
	if err := Check(dims); err != nil {
		return nil, err
	}
	want := Size(dims)
	have, unknown := 1, 1
	for _, n := range from {
		if n >= 0 {
			have *= n
		} else {
			unknown = Mul(unknown, n)
		}
	}
	switch {
	case unknown != 1 && free >= 0 && have == want:
		dims[free] = unknown
	case unknown != 1 && free >= 0:
		dims[free] = Unknown
	case unknown != 1 || free < 0 && have == want:
	case free >= 0 && want > 0 && have%want == 0:
		dims[free] = have / want
	default:
		return nil, fault.New(fault.Shape, "cannot reshape %s, which has %d elements, to %v", Format(from), have, to)
	}
	return dims, nil
}
