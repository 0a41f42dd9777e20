package device

import (
	"context"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/kernel"
)

// Kind is what a task does.
type Kind uint8

// The kinds of task. Operand 0 is always the output. Any operand may have any
// strides, unless its kind says otherwise.
const (
	// Map stores Program's result for each element. All operands have one shape.
	// The output may be the very elements of an input.
	Map Kind = iota

	// Reduce folds Program's results. The inputs have one shape, and the output
	// has that shape with size 1 on the axes that are folded. Program's output
	// type is a wide number, and the result is cast from it.
	Reduce

	// MatMul multiplies operands 1 and 2, of shapes [batch..., M, K] and
	// [batch..., K, N], into an output [batch..., M, N]. The types are all
	// float32, all float64, or int16 into int32. A host also takes those of a [Coding].
	MatMul

	// Conv correlates operand 1, [batch, channels, space...], with the filters of
	// operand 2, [outputs, channels/groups, window...], as Window describes. The
	// types are those of a MatMul.
	Conv

	// Gather reads operand 1 at the int64s of operand 2. All three have one
	// shape, and operand 1's layout addresses index 0 of the axis Indexed.
	Gather

	// Scatter writes operand 1 to the output at the int64s of operand 2, in
	// row-major order, or folds it in if there is a Fold. All three have one
	// shape, and the output's layout addresses index 0 of the axis Indexed.
	// A sum of floats is as accurate as that of a Reduce: see [Task.NeedsTotals].
	Scatter

	// Routine calls Go code on host arrays, which are dense unless that code takes others.
	Routine
)

// Task is one pass over memory.
type Task struct {
	Kind     Kind
	Operands []array.Array

	// Program is the work of a Map or a Reduce, over the operands from 1 on.
	//
	// On a MatMul or a Conv it is optional, and turns the product into the
	// output. Its input 0 is the product, and its other inputs are the operands
	// from 3 on, which have the output's shape. Those of a Coding come after them.
	Program *kernel.Program
	Fold    kernel.Fold

	// Weights, if set, stands for the storage of the operands of a MatMul or a Conv that
	// [Task.Packable] lists, which is then not passed to Run.
	Weights []Constant
	Coding  *Coding
	Window  *Window
	Indexed Axis
	Routine func(x Executor, operands []array.Array) error
}

// Window is the geometry of a convolution, with one entry for each spatial axis.
type Window struct {
	Strides, Dilations []int
	Before, After      []int // Padding with zeros.
	Groups             int
}

// Axis is the axis that a Gather or a Scatter indexes. An index counts from the
// end if it is negative, and one outside the axis is an error.
type Axis struct{ Size, Stride int }

// Constant is data that is the same in every run, and that is computed only
// when something is derived from it.
type Constant interface {
	// Derive returns what derive makes of the data, which is a host buffer. The
	// result is shared by all who ask with an equal key.
	Derive(key any, derive func(array.Storage) (any, error)) (any, error)
}

// Reversible is implemented by a result of [Constant.Derive] from which the
// elements that went into it can be had again, so that they need not be kept.
type Reversible interface {
	// Restore writes those elements to a host buffer, where they were read.
	Restore(data array.Storage)
}

// Executor is what a routine may use of the host that it runs on.
type Executor interface {
	Context() context.Context
	// For covers [0, n) with calls of body, in parallel where that pays. cost is
	// the rough time of one item in nanoseconds. It stops at the first error and
	// when the context ends.
	For(n, cost int, body func(lo, hi int) error) error
	// Reserve calls allocate if the memory limit has room for count things of a size
	// in bytes, and counts the block that it returns. Routines use [Scratch] and [Afford].
	Reserve(count, size int, allocate func() unsafe.Pointer) error
	// Do runs a task, on the storage that its operands carry.
	Do(t *Task) error
	// SortRows sorts each row of a small dense matrix of uint32 or uint64, with a row in
	// each lane of a vector. It reports whether the host has vectors for that.
	SortRows(words array.Array) bool
	// Backend returns what makes the host's kernels. It is comparable.
	Backend() kernel.Backend
}

// IndexError is the error for an index from data that lies outside its axis.
func IndexError(index int64, size int) error {
	return fault.New(fault.Index, "index %d is out of range for an axis of size %d", index, size)
}

// Accumulator returns the type in which a reduction to type t is carried out.
func Accumulator(t dtype.Type) dtype.Type {
	if t == dtype.Bool {
		return dtype.Int32
	}
	return t.Wide()
}

// MaxChain is the most terms that a float sum adds one after another before it
// moves them to a more precise total.
const MaxChain = 128

// NeedsTotals reports whether the task is a Scatter that may add more floats to one
// cell than the cell's own type can add up accurately.
func (t *Task) NeedsTotals() bool {
	out := t.Operands[0]
	if t.Kind != Scatter || t.Fold != kernel.Sum || !out.DType.IsFloat() {
		return false
	}
	terms := 1
	for axis, stride := range out.Strides {
		if stride == 0 {
			terms *= out.Shape[axis]
		}
	}
	return terms > MaxChain || terms > 1 && out.DType.IsNarrowFloat()
}

// Estimate returns the rough nanoseconds that one core takes for a Map, a Reduce
// or a MatMul.
func (t *Task) Estimate() int {
	work := t.Operands[1].Size()
	if t.Kind == MatMul {
		return work * t.Operands[0].Shape[len(t.Operands[0].Shape)-1] / 40
	}
	return work * (4 + t.Program.Cost()) / 64
}
