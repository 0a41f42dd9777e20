package weft

import "github.com/weft/weft/internal/op"

// Order is the direction of a sort. NaN is greater than any number, and strings
// compare bytewise.
type Order bool

// The orders.
const (
	Ascending  Order = false
	Descending Order = true
)

// Sort returns a copy of t that is sorted, stably, along an axis.
func (t *Tensor) Sort(axis int, order Order) *Tensor { return apply(&op.Sort, t, axis, bool(order)) }

// ArgSort returns the int64 positions from which [Tensor.Sort] takes its elements.
func (t *Tensor) ArgSort(axis int, order Order) *Tensor {
	return apply(&op.ArgSort, t, axis, bool(order))
}

// TopK returns the k greatest elements along an axis, from the greatest down, and
// their int64 positions. Of equal elements the earlier comes first.
func (t *Tensor) TopK(k, axis int) (values, positions *Tensor) {
	results := applyAll(&op.TopK, 2, t, k, axis)
	return results[0], results[1]
}

// Side says on which side of its equals a value belongs.
type Side string

// The sides.
const (
	Left  Side = "left"
	Right Side = "right"
)

// SearchSorted returns the int64 position at which each of the values belongs in
// t, which is a vector in ascending order.
func (t *Tensor) SearchSorted(values any, side Side) *Tensor {
	return apply(&op.SearchSorted, t, values, string(side))
}

// NonZero returns the int64 coordinates of the nonzero elements, in row-major
// order: one vector for each axis, each of which [Pick] takes.
func (t *Tensor) NonZero() []*Tensor { return applyAll(&op.NonZero, max(t.Rank(), 1), t) }

// IsIn reports whether each element of t equals some element of set.
func (t *Tensor) IsIn(set any) *Tensor { return apply(&op.IsIn, t, set) }

// Unique returns the distinct elements as a sorted vector. Each NaN is distinct.
func (t *Tensor) Unique() *Tensor { return apply(&op.UniqueValues, t) }

// UniqueAll returns [Tensor.Unique], the row-major position at which each of those
// values first occurs, the position among them of each element of t, and how often
// each occurs.
func (t *Tensor) UniqueAll() (values, firsts, inverse, counts *Tensor) {
	results := applyAll(&op.UniqueAll, 4, t)
	return results[0], results[1], results[2], results[3]
}
