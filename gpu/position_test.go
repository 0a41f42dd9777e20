//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// remote runs tasks on a device directly.
type remote struct {
	*testing.T
	device.Remote
}

func onRemote(t *testing.T, test func(remote)) {
	onDevice(t, func(t *testing.T, d *weft.Device) {
		test(remote{t, bridge.Value(weft.From(0).To(d)).Device().(device.Remote)})
	})
}

func (d remote) int64s(dims ...int) array.Array { return must(device.New(d, dtype.Int64, dims)) }

func (d remote) ones(dims ...int) array.Array {
	one := must(d.Upload(array.Scalar(dtype.Float32, 1.0)))
	return must(device.Clone(d, one.View(one.BroadcastTo(dims))))
}

// expect requires element i of an array to be want(i).
func (d remote) expect(out array.Array, want func(i int) int) {
	d.Helper()
	got := must(d.Download(out))
	for i := range got.Size() {
		if got.Int(i) != int64(want(i)) {
			d.Fatalf("element %d of %v is %d, want %d", i, out.Shape, got.Int(i), want(i))
		}
	}
}

func (d remote) do(task *device.Task, want func(i int) int) {
	d.Helper()
	if err := d.Do(d.Context(), task); err != nil {
		d.Fatal(err)
	}
	d.expect(task.Operands[0], want)
}

func positions(l shape.Layout) array.Array { return array.Array{DType: dtype.Int64, Layout: l} }

// plusPosition returns the program that adds a position to a number of type t.
func plusPosition(t dtype.Type) *kernel.Program {
	var b kernel.Builder
	x := b.Input(t).Cast(t, dtype.Int64)
	return b.Finish(x.Add(b.Position()), dtype.Int64)
}

func TestPositionsAreTheOffsetsOfTheirLayout(t *testing.T) {
	onRemote(t, func(d remote) {
		r, add := rand.New(rand.NewPCG(3, 4)), plusPosition(dtype.Float32)
		for _, size := range [][2]int{{5, 7}, {90, 64}, {2, 20001}} {
			rows, cols := size[0], size[1]
			wide := shape.Layout{Shape: size[:], Strides: []int{-1 << 33, 1}, Offset: -5}
			for _, l := range []shape.Layout{shape.Dense(size[:]), randomLayout(r, size[:]), wide} {
				at, x, p := slices.Collect(l.Offsets()), d.ones(rows, cols), positions(l)
				d.do(&device.Task{Kind: device.Map, Program: add, Operands: []array.Array{d.int64s(rows, cols), x, p}},
					func(i int) int { return 1 + at[i] })
				sum := &device.Task{Kind: device.Reduce, Fold: kernel.Sum, Program: add}
				sum.Operands = []array.Array{d.int64s(rows, 1), x, p}
				d.do(sum, func(row int) (total int) {
					for _, offset := range at[row*cols:][:cols] {
						total += 1 + offset
					}
					return total
				})
				product := []array.Array{d.int64s(rows, cols), d.ones(rows, 3), d.ones(3, cols), p}
				d.do(&device.Task{Kind: device.MatMul, Program: add, Operands: product},
					func(i int) int { return 3 + at[i] })
			}
		}
	})
}

func TestAConvolutionsEpilogueReadsPositions(t *testing.T) {
	onRemote(t, func(d remote) {
		p := positions(shape.Layout{Shape: []int{1, 10, 6}, Strides: []int{0, 100, -1}})
		d.do(&device.Task{
			Kind: device.Conv, Program: plusPosition(dtype.Float32),
			Window: &device.Window{
				Strides: []int{1}, Dilations: []int{1}, Before: []int{1}, After: []int{0}, Groups: 1,
			},
			Operands: []array.Array{d.int64s(1, 10, 6), d.ones(1, 1, 6), d.ones(10, 1, 2), p},
		}, func(i int) int { return min(1+i%6, 2) + i/6*100 - i%6 })
	})
}

func TestADetourReadsPositions(t *testing.T) {
	onRemote(t, func(d remote) {
		var b kernel.Builder
		same := b.Input(dtype.String).Eq(b.Input(dtype.String)).Cast(dtype.Bool, dtype.Int64)
		text := array.Zeros(dtype.String, []int{4})
		p := positions(shape.Layout{Shape: []int{4}, Strides: []int{-2}, Offset: 9})
		d.do(&device.Task{
			Kind: device.Map, Program: b.Finish(same.Add(b.Position()), dtype.Int64),
			Operands: []array.Array{d.int64s(4), text, text, p},
		}, func(i int) int { return 10 - 2*i })
	})
}

func TestFusedRowsReadPositions(t *testing.T) {
	onRemote(t, func(d remote) {
		const rows, cols = 70, 96
		x, out, add := d.ones(rows, cols), d.int64s(rows, cols), plusPosition(dtype.Int64)
		row := func(t dtype.Type, n, stride int) array.Array {
			return array.Array{DType: t, Layout: shape.Layout{Shape: []int{n}, Strides: []int{stride}}}
		}
		// The greatest of 1 + 1000*row + 2*col in each row, less the column.
		fuser := d.Remote.(device.RowFuser)
		runner, err := fuser.FuseRows(&device.Rows{Shape: []int{rows}, Buffers: 3, Stages: []device.Stage{{
			Task: &device.Task{
				Kind: device.Reduce, Fold: kernel.Greatest, Program: plusPosition(dtype.Float32),
				Operands: []array.Array{
					row(dtype.Int64, 1, 1), row(dtype.Float32, cols, 1), row(dtype.Int64, cols, 2),
				},
			},
			Buffers: []int{3, 0, 1}, Strides: [][]int{{0}, {cols}, {1000}},
		}, {
			Task: &device.Task{
				Kind: device.Map, Program: add,
				Operands: []array.Array{
					row(dtype.Int64, cols, 1), row(dtype.Int64, cols, 0), row(dtype.Int64, cols, -1),
				},
			},
			Buffers: []int{2, 3, 1}, Strides: [][]int{{cols}, {0}, {0}},
		}}})
		if runner == nil {
			d.Fatalf("the rows are not fused: %v", err)
		}
		if err := runner.Run(d.Context(), []array.Storage{x.Storage, {}, out.Storage}); err != nil {
			d.Fatal(err)
		}
		d.expect(out, func(i int) int { return 1 + 1000*(i/cols) + 2*(cols-1) - i%cols })
	})
}
