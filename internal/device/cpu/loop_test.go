package cpu_test

import (
	"errors"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// load gives a task a new input of numbers from 0 to below span, which is at times
// made from a position. It returns the input as an int32, and its elements.
func (r trial) load(
	task *device.Task, b *kernel.Builder, t dtype.Type, dims []int, span int,
) (kernel.Value, []float64) {
	if !r.oneIn(5) {
		x := r.input(t, dims, span)
		task.Operands = append(task.Operands, x)
		return b.Input(t).Cast(t, dtype.Int32), numbers(x)
	}
	x := array.Array{DType: dtype.Int64, Layout: shape.Layout{Shape: dims, Offset: r.IntN(99) - 50}}
	for _, dense := range shape.Dense(dims).Strides {
		x.Strides = append(x.Strides, pick(r, 0, 0, 1, -1, 8, dense, dense, r.IntN(999)-500))
	}
	var base int64
	if r.oneIn(2) {
		base = r.Int64N(1<<40) - 1<<39
		x.Storage = array.Scalar(dtype.Int64, base).Storage
	}
	task.Operands = append(task.Operands, x)
	// The top bits of a product depend on every bit of the position.
	const scramble = 0x1e3779b97f4a7c15
	keep := bits.Len(uint(span)) - 1
	var values []float64
	for offset := range x.Offsets() {
		values = append(values, float64((base+int64(offset))*scramble>>(64-keep)&(1<<keep-1)))
	}
	return b.Position().Mul(int64(scramble)).Shr(64-keep).And(1<<keep-1).Cast(dtype.Int64, dtype.Int32), values
}

// weightedSum gives a task new inputs of any types, and the program that adds
// them up, each times its number. It returns the sums.
func (r trial) weightedSum(task *device.Task, dims []int, span int, result dtype.Type) []float64 {
	var b kernel.Builder
	sum, sums := b.Const(dtype.Int32, 0), make([]float64, shape.Size(dims))
	for i := range 1 + r.IntN(pick(r, 1, 3, kernel.MaxStreams-1)) {
		x, values := r.load(task, &b, pick(r, counting(dtype.Numeric)...), dims, span)
		sum = sum.Add(x.Mul(i + 1))
		for j, v := range values {
			sums[j] += v * float64(i+1)
		}
	}
	task.Program = b.Finish(sum.Cast(dtype.Int32, result), result)
	return sums
}

func TestMapMatchesANaiveLoop(t *testing.T) {
	trials(t, 300, func(r trial) {
		dims := r.dims(r.IntN(6), pick(r, 2000, 60_000))
		out := r.operand(pick(r, counting(dtype.Numbers)...), dims, 100)
		task := &device.Task{Kind: device.Map, Operands: []array.Array{out}}
		r.expect(task, out, r.weightedSum(task, dims, 4, out.DType))
	})
}

// A copy has ways of its own, for short rows, transposes and small strides.
func TestCopiesMatchANaiveLoop(t *testing.T) {
	trials(t, 600, func(r trial) {
		element := pick(r, dtype.Uint8, dtype.Int16, dtype.Float32, dtype.Int64)
		dims := []int{r.size(3), 1 + r.IntN(pick(r, 9, 70)), 1 + r.IntN(pick(r, 9, 40, 300))}
		r.Shuffle(len(dims), reflect.Swapper(dims))
		dst, src := r.operand(element, dims, 100), r.input(element, dims, 100)
		r.expect(device.Copy(dst, src), dst, numbers(src))
	})
}

// Such rows are cut at the cache lines of the output.
func TestMapOfLongRowsMatchesANaiveLoop(t *testing.T) {
	trials(t, 60, func(r trial) {
		dims := []int{1 + r.IntN(3), 4096 + r.IntN(200)}
		out := r.operand(pick(r, counting(dtype.Numbers)...), dims, 100)
		task := &device.Task{Kind: device.Map, Operands: []array.Array{out}}
		r.expect(task, out, r.weightedSum(task, dims, 4, out.DType))
	})
}

func TestMapMayWriteOverItsInput(t *testing.T) {
	trials(t, 100, func(r trial) {
		x := r.operand(pick(r, counting(dtype.Numbers)...), r.dims(r.IntN(4), 30_000), 50)
		y := r.input(x.DType, x.Shape, 50)
		want := numbers(x)
		for i, v := range numbers(y) {
			want[i] += v
		}
		var b kernel.Builder
		sum := b.Finish(b.Input(x.DType).Add(b.Input(x.DType)), x.DType)
		r.expect(&device.Task{Kind: device.Map, Program: sum, Operands: []array.Array{x, x, y}}, x, want)
	})
}

var folds = map[kernel.Fold]func(a, b float64) float64{
	kernel.NoFold:   func(_, b float64) float64 { return b },
	kernel.Sum:      func(a, b float64) float64 { return a + b },
	kernel.Product:  func(a, b float64) float64 { return float64(int32(a) * int32(b)) },
	kernel.Greatest: math.Max,
	kernel.Least:    math.Min,
}

// folded returns a shape with some of its axes folded.
func (r trial) folded(dims []int) []int {
	kept := slices.Clone(dims)
	for i := range kept {
		kept[i] = pick(r, 1, kept[i])
	}
	return kept
}

func TestReduceMatchesANaiveLoop(t *testing.T) {
	trials(t, 400, func(r trial) {
		dims := r.dims(r.IntN(5), pick(r, 2000, 100_000))
		acc := pick(r, dtype.Int32, dtype.Int64, dtype.Float32, dtype.Float64)
		task := &device.Task{
			Kind: device.Reduce,
			Fold: pick(r, kernel.Sum, kernel.Sum, kernel.Product, kernel.Greatest, kernel.Least),
		}
		identities := map[kernel.Fold]float64{
			kernel.Product: 1, kernel.Greatest: math.Inf(-1), kernel.Least: math.Inf(1),
		}
		span, identity := 2000, identities[task.Fold]
		switch {
		case task.Fold == kernel.Sum:
			span = 4
		case task.Fold == kernel.Product:
			acc = dtype.Int32
		case shape.Size(dims) == 0:
			acc = dtype.Float32
		}
		out := r.operand(pick(r, acc, dtype.Float64), r.folded(dims), 100)
		task.Operands = []array.Array{out}
		terms := r.weightedSum(task, dims, span, acc)
		if task.Fold == kernel.Product {
			// Even factors would soon wrap a product to 0.
			var b kernel.Builder
			var inputs []kernel.Value
			for i := range task.Program.Inputs {
				inputs = append(inputs, b.InputOf(task.Program, i))
			}
			task.Program = b.Finish(b.Inline(task.Program, inputs, nil).Or(1), acc)
			for i, v := range terms {
				terms[i] = float64(int32(v) | 1)
			}
		}
		want := slices.Repeat([]float64{identity}, out.Size())
		for i, at := range slices.Collect(shape.Dense(out.Shape).BroadcastTo(dims).Offsets()) {
			want[at] = folds[task.Fold](want[at], terms[i])
		}
		r.expect(task, out, want)
	})
}

// indexing returns a Gather or a Scatter, the array that it indexes, and for each
// element of the task the position in that array.
func (r trial) indexing(kind device.Kind, t dtype.Type) (task *device.Task, table array.Array, positions []int) {
	dims := r.dims(1+r.IntN(4), pick(r, 500, 20_000))
	axis, own := r.IntN(len(dims)), slices.Clone(dims)
	own[axis] = 1 + r.IntN(9)
	table = r.operand(t, own, 100)
	indices := r.input(dtype.Int64, dims, 2*own[axis])
	for i := range buffer(indices).Size() {
		indices.Set(i, indices.Int(i)-int64(own[axis]))
	}
	atZero := func(l shape.Layout) shape.Layout { return l.Narrow(axis, 0, 1).BroadcastTo(dims) }
	dense := shape.Dense(own)
	positions = slices.Collect(atZero(dense).Offsets())
	for i, index := range numbers(indices) {
		positions[i] += (int(index) + own[axis]) % own[axis] * dense.Strides[axis]
	}
	task = &device.Task{Kind: kind, Indexed: device.Axis{Size: own[axis], Stride: table.Strides[axis]}}
	if view := table.View(atZero(table.Layout)); kind == device.Gather {
		task.Operands = []array.Array{r.operand(t, dims, 100), view, indices}
	} else {
		task.Operands = []array.Array{view, r.input(t, dims, 100), indices}
	}
	return task, table, positions
}

func TestGatherMatchesANaiveLoop(t *testing.T) {
	trials(t, 150, func(r trial) {
		task, table, positions := r.indexing(device.Gather, pick(r, counting(dtype.Numeric)...))
		elements, want := numbers(table), make([]float64, len(positions))
		for i, at := range positions {
			want[i] = elements[at]
		}
		r.expect(task, task.Operands[0], want)
	})
}

func TestScatterWritesInRowMajorOrder(t *testing.T) {
	trials(t, 150, func(r trial) {
		fold := kernel.Fold(r.IntN(len(folds)))
		types := map[kernel.Fold]dtype.Set{
			kernel.Sum:     1<<dtype.Int64 | 1<<dtype.Float32,
			kernel.Product: 1 << dtype.Int32,
		}[fold]
		if types == 0 {
			types = dtype.Numeric
		}
		task, table, positions := r.indexing(device.Scatter, pick(r, counting(types)...))
		want := numbers(table)
		for i, v := range numbers(task.Operands[1]) {
			want[positions[i]] = folds[fold](want[positions[i]], v)
		}
		task.Fold = fold
		r.expect(task, table, want)
	})
}

func TestAnIndexJustOutsideItsAxisIsAnError(t *testing.T) {
	trials(t, 60, func(r trial) {
		task, _, positions := r.indexing(pick(r, device.Gather, device.Scatter), dtype.Float32)
		for len(positions) == 0 {
			task, _, positions = r.indexing(task.Kind, dtype.Float32)
		}
		indices := task.Operands[2]
		indices.Set(indices.OffsetOf(r.IntN(len(positions))), int64(pick(r, task.Indexed.Size, -task.Indexed.Size-1)))
		if err := r.run(r.open("cpu", 5), task); !errors.Is(err, fault.Index) {
			r.Errorf("the error is %v", err)
		}
	})
}
