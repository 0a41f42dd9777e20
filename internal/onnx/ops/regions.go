package ops

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	lanes "github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("RoiAlign", 10, "F, F, int -> F", func(n *Node) kernel {
		a := aligner{
			fold:    either(n.choice("mode", "avg", "max") == "max", lanes.Greatest, lanes.Sum),
			bins:    [2]int{n.int("output_height", 1), n.int("output_width", 1)},
			samples: n.int("sampling_ratio", 0), scale: n.float("spatial_scale", 1),
			centred: n.Opset >= 16 &&
				n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel",
		}
		require(min(a.bins[0], a.bins[1]) > 0 && a.samples >= 0,
			fault.Format, "the output's size must be positive, and sampling_ratio not negative")
		return func(c *call) *value {
			x, count := c.in[0], ranked(c.in[2], "batch_indices", 1, 1)[0]
			dims, regions := ranked(x, "the input", 4, 4), sizedOr(c.in[1], "rois", x.DType(), count, 4)
			require(dims[2] > 0 && dims[3] > 0, fault.Shape, "cannot sample the empty image %v", dims)
			pooled := routine(x.DType(), []int{count, a.bins[0], a.bins[1], dims[1]}, a.alignAll,
				transpose(x, 0, 2, 3, 1), op.As(regions, dtype.Float64), lookUp(op.Iota(dims[0]), c.in[2]))
			return transpose(pooled, 0, 3, 1, 2)
		}
	})
}

// aligner is the attributes of RoiAlign.
//
// A bin folds weighted cells: as ONNX defines it, the greatest is that of those, and not of the samples
// that they sum to. No weight is negative, so either fold can go down the rows first and then along them.
type aligner struct {
	fold    lanes.Fold
	centred bool
	bins    [2]int
	samples int
	scale   float64
}

// reading is a cell along one axis, and its weight in a bin.
type reading struct {
	at     int
	weight float64
}

// readings returns for each bin along an axis the two cells of each of its samples.
func (a aligner) readings(from, to float64, bins, length int) ([][]reading, error) {
	start, extent := from*a.scale-either(a.centred, 0.5, 0), (to-from)*a.scale
	if !a.centred {
		extent = max(extent, 1)
	}
	width := extent / float64(bins)
	samples := either(a.samples > 0, float64(a.samples), math.Ceil(width))
	if !(samples*float64(bins) < 1<<16) {
		return nil, fault.New(fault.Limit, "the region from %v to %v takes too many samples", from, to)
	}
	list, share := make([][]reading, bins), either(a.fold == lanes.Sum, 1/samples, 1)
	for bin := range list {
		for i := 0.0; i < samples; i++ {
			at := start + (float64(bin)+(i+0.5)/samples)*width
			low, weight := within(at, length), either(at >= -1 && at <= float64(length), share, 0)
			ahead := min(max(at, 0), float64(length-1)) - float64(low)
			list[bin] = append(list[bin],
				reading{low, weight * (1 - ahead)}, reading{min(low+1, length-1), weight * ahead})
		}
	}
	return list, nil
}

// alignAll takes the images and gives the bins with their channels last, so that vectors run along those.
func (a aligner) alignAll(x device.Executor, out array.Array, in []array.Array) error {
	if err := device.Afford(x, a.bins[0]+a.bins[1], int(unsafe.Sizeof([]reading{}))); err != nil {
		return err
	}
	const shares = 32 // Each has its own strips.
	images, count := in[0], out.Shape[0]
	each := ceilDiv(count, shares)
	return x.For(ceilDiv(count, each), each*(5000+out.Size()/count), func(lo, hi int) error {
		strips, err := device.ScratchArray(x, out.DType, []int{a.bins[0], images.Shape[2], images.Shape[3]})
		for i := lo * each; i < min(hi*each, count) && err == nil; i++ {
			image := sliceAt(images, 0, int(array.Elements[int64](in[2])[i]))
			err = a.align(x, sliceAt(out, 0, i), strips, image, array.Elements[float64](in[1])[4*i:])
		}
		return err
	})
}

// sliceAt returns position i of an axis, without that axis.
func sliceAt(a array.Array, axis, i int) array.Array {
	l, _ := a.Slice(op.Along(axis, shape.Index{Kind: shape.Point, Start: i})) // The position is within the axis.
	return a.View(l)
}

// align fills the bins of one region, by way of a strip of the image for each row of bins.
func (a aligner) align(x device.Executor, out, strips, image array.Array, corners []float64) error {
	rows, rowsErr := a.readings(corners[1], corners[3], a.bins[0], image.Shape[0])
	columns, columnsErr := a.readings(corners[0], corners[2], a.bins[1], image.Shape[1])
	if err := cmp.Or(rowsErr, columnsErr); err != nil {
		return err
	}
	if len(rows[0]) == 0 || len(columns[0]) == 0 {
		clear(out.Bytes())
		return nil
	}
	left, right := image.Shape[1], 0
	for _, bin := range columns {
		for _, r := range bin {
			left, right = min(left, r.at), max(right, r.at+1)
		}
	}
	spanned := func(a array.Array) array.Array { return a.View(a.Narrow(1, left, right-left)) }
	if err := a.foldAlong(x, spanned(strips), spanned(image), 0, rows); err != nil {
		return err
	}
	return a.foldAlong(x, out, strips, 1, columns)
}

// readingsAtOnce is how many streams one loop folds.
const readingsAtOnce = 6

// foldAlong fills each position along an axis of out with the fold of a bin's readings along that axis of in.
func (a aligner) foldAlong(x device.Executor, out, in array.Array, axis int, bins [][]reading) error {
	to, from := sliceAt(out, axis, 0), sliceAt(in, axis, 0)
	weights := array.Zeros(out.DType, []int{readingsAtOnce})
	weight := weights.View(shape.Layout{Shape: to.Shape, Strides: make([]int, len(to.Shape))})
	t := device.Task{Kind: device.Map, Operands: make([]array.Array, 0, 2+2*readingsAtOnce)}
	for i, bin := range bins {
		to.Offset, t.Operands = out.Offset+i*out.Strides[axis], t.Operands[:0]
		for some := range slices.Chunk(bin, readingsAtOnce) {
			t.Operands = append(t.Operands, to)
			for j, r := range some {
				weights.Set(j, r.weight)
				from.Offset, weight.Offset = in.Offset+r.at*in.Strides[axis], j
				t.Operands = append(t.Operands, from, weight)
			}
			t.Program = weightedFold{out.DType, a.fold, len(t.Operands) - 1}.program()
			if err := cmp.Or(x.Context().Err(), x.Do(&t)); err != nil {
				return err
			}
			t.Operands = t.Operands[:1] // The result so far is one more input.
		}
	}
	return nil
}

// weightedFold folds the products of pairs of inputs, after the first by itself if their number is odd.
type weightedFold struct {
	t      dtype.Type
	fold   lanes.Fold
	inputs int
}

var weightedFolds = cache.New[weightedFold, *lanes.Program](64)

func (w weightedFold) program() *lanes.Program {
	p, _ := weightedFolds.GetOrMake(w, func() (*lanes.Program, error) {
		var b lanes.Builder
		result := b.Input(w.t)
		if w.inputs%2 == 0 {
			result = result.Mul(b.Input(w.t))
		}
		for range (w.inputs - 1) / 2 {
			result = w.fold.Combine(result, b.Input(w.t).Mul(b.Input(w.t)))
		}
		return b.Finish(result, w.t), nil
	})
	return p
}
