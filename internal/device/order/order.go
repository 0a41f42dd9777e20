// Package order is the routines that rest on the order of elements: sorting, ranking and
// searching dense arrays on the host. NaN is greater than any number, and -0 equals 0.
//
// Numbers become unsigned keys that have their order. To rank them, each key shares a word with
// its position. So all that is ever sorted is words: short rows many at once by a network, with
// a row in each lane of a vector, and long ones by radix on all threads.
package order

import (
	"cmp"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
)

// Routines is those of one element type.
type Routines interface {
	// Extremes finds the first greatest or least element of each line, or its first NaN.
	Extremes(x device.Executor, l device.Lines, out []int64, in array.Array, greatest bool) error
	// Rank finds the positions of the first elements of each row of a matrix in stable order,
	// as many as a row of out has.
	Rank(x device.Executor, out, in array.Array, descending bool) error
	// Search finds, for each value, how many sorted elements are less, or not greater.
	Search(x device.Executor, out []int64, sorted, values array.Array, right bool) error
	// Contains finds whether each value equals some element of a set.
	Contains(x device.Executor, out []bool, set, values array.Array) error
}

// Sorter is what the routines of numbers have besides.
type Sorter interface {
	// Sort puts each row of a matrix in stable order.
	Sort(x device.Executor, out, in array.Array, descending bool) error
}

// Of returns the routines for any type but a narrow float.
func Of(t dtype.Type) Routines { return routines[t] }

// numbers is the routines for numbers of type T, whose bits are an E.
type numbers[T cmp.Ordered, E uint8 | uint16 | uint32 | uint64] struct{ comparing[T] }

var routines = map[dtype.Type]Routines{
	dtype.Bool:    numbers[uint8, uint8]{},
	dtype.Int8:    numbers[int8, uint8]{},
	dtype.Int16:   numbers[int16, uint16]{},
	dtype.Int32:   numbers[int32, uint32]{},
	dtype.Int64:   numbers[int64, uint64]{},
	dtype.Uint8:   numbers[uint8, uint8]{},
	dtype.Uint16:  numbers[uint16, uint16]{},
	dtype.Uint32:  numbers[uint32, uint32]{},
	dtype.Uint64:  numbers[uint64, uint64]{},
	dtype.Float32: numbers[float32, uint32]{},
	dtype.Float64: numbers[float64, uint64]{},
	dtype.String:  texts{},
}
