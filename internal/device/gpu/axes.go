package gpu

import (
	"cmp"
	"math/bits"
	"slices"
)

// axis is one level of a loop nest, with a stride in elements for each operand.
type axis struct {
	size   int
	stride []int
}

// axesOf returns an axis for each of dims. An operand that has size 1 on an axis
// stays in place along it.
func axesOf(dims []int, operands []operand) []axis {
	axes := make([]axis, len(dims))
	for i, n := range dims {
		axes[i] = axis{n, make([]int, len(operands))}
		for j, o := range operands {
			if o.Shape[i] != 1 {
				axes[i].stride[j] = o.Strides[i]
			}
		}
	}
	return axes
}

// merged drops the axes of size 1, and joins neighbours that every operand steps
// through as one axis.
func merged(axes []axis) []axis {
	var joined []axis
	for _, a := range axes {
		last := len(joined) - 1
		switch {
		case a.size == 1:
		case last >= 0 && slices.EqualFunc(joined[last].stride, a.stride, func(outer, inner int) bool { return outer == inner*a.size }):
			joined[last] = axis{joined[last].size * a.size, a.stride}
		default:
			joined = append(joined, a)
		}
	}
	return joined
}

// sortedBy merges the axes in descending order of a key, keeping ties in order.
func sortedBy(axes []axis, key func(axis) int) []axis {
	return merged(slices.SortedStableFunc(slices.Values(axes), func(a, b axis) int { return cmp.Compare(key(b), key(a)) }))
}

func outputStep(a axis) int { return abs(a.stride[0]) }

func inputStep(a axis) int { return max(slices.Max(a.stride[1:]), -slices.Min(a.stride[1:])) }

// partition returns the axes that move the output, and those that do not.
func partition(axes []axis) (moving, still []axis) {
	for _, a := range axes {
		if a.stride[0] != 0 {
			moving = append(moving, a)
		} else {
			still = append(still, a)
		}
	}
	return moving, still
}

func countOf(axes []axis) int {
	n := 1
	for _, a := range axes {
		n *= a.size
	}
	return n
}

func abs(n int) int { return max(n, -n) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// powerOfTwo returns the least power of two that is at least n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
