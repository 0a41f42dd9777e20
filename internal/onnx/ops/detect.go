package ops

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("NonMaxSuppression", 10, "F, F, int?, F?, F? -> int64", suppressOverlaps)
	define("RoiAlign", 10, "F, F, int -> F", func(n *Node) kernel {
		a := aligner{
			greatest: n.choice("mode", "avg", "max") == "max",
			bins:     [2]int{n.int("output_height", 1), n.int("output_width", 1)},
			samples:  n.int("sampling_ratio", 0), scale: n.float("spatial_scale", 1),
			centred: n.Opset >= 16 &&
				n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel",
		}
		require(min(a.bins[0], a.bins[1]) > 0 && a.samples >= 0,
			fault.Format, "the output's size must be positive, and sampling_ratio not negative")
		return func(c *call) *value {
			x, count := c.in[0], ranked(c.in[2], "batch_indices", 1, 1)[0]
			dims, regions := ranked(x, "the input", 4, 4), sizedOr(c.in[1], "rois", x.DType(), count, 4)
			require(dims[2] > 0 && dims[3] > 0, fault.Shape, "cannot sample the empty image %v", dims)
			align := either(x.DType() == dtype.Float64, alignRegion[float64], alignRegion[float32])
			pooled := []int{count, dims[1], a.bins[0], a.bins[1]}
			return routine(x.DType(), pooled, func(x device.Executor, out array.Array, in []array.Array) error {
				return x.For(count, 20*out.Size()/max(count, 1), func(lo, hi int) (err error) {
					for ; lo < hi && err == nil; lo++ {
						err = align(x, a, out, in, lo)
					}
					return err
				})
			}, x, op.As(regions, dtype.Float64), lookUp(op.Iota(dims[0]), c.in[2]))
		}
	})
}

// box is the least and the greatest coordinate on each axis.
type box struct{ low, high [2]float32 }

func (b box) area() float32 { return max(b.high[0]-b.low[0], 0) * max(b.high[1]-b.low[1], 0) }

// overlap returns the intersection over the union, which is NaN for empty boxes.
func (b box) overlap(other box) float32 {
	var both box
	for i := range 2 {
		both.low[i], both.high[i] = max(b.low[i], other.low[i]), min(b.high[i], other.high[i])
	}
	shared := float32(both.area())
	return shared / (float32(b.area()) + float32(other.area()) - shared)
}

func suppressOverlaps(n *Node) kernel {
	centred := n.flag("center_point_box", false)
	return func(c *call) *value {
		dims := ranked(c.in[1], "the scores", 3, 3)
		numbers, scores := floats(sizedOr(c.in[0], "the boxes", dtype.Float32, dims[0], dims[2], 4)), floats(c.in[1])
		most, limit, least := intOr(c.in[2], 0), float32(floatOr(c.in[3], 0)), floatOr(c.in[4], math.Inf(-1))
		require(limit >= 0 && limit <= 1, fault.Argument, "iou_threshold is %v, and must be from 0 to 1", limit)
		boxes := scratch[box](c, len(numbers)/4)
		for i := range boxes {
			for axis := range 2 {
				a, b := float32(numbers[4*i+axis]), float32(numbers[4*i+2+axis])
				if centred {
					a, b = a-b/2, a+b/2
				}
				boxes[i].low[axis], boxes[i].high[axis] = min(a, b), max(a, b)
			}
		}
		rows, pace := len(scores)/max(dims[2], 1), device.NewPace(c.outer.Context())
		order, kept := scratch[int](c, len(boxes)/max(dims[0], 1)), scratch[box](c, max(min(most, len(boxes)), 0))
		var selected []int64
		for row := range rows {
			image, own := boxes[row/dims[1]*dims[2]:], scores[row*dims[2]:][:dims[2]]
			check(pace.Step(len(own)))
			candidates := order[:0]
			for i, score := range own {
				if !n.has(4) || score > least {
					candidates = append(candidates, i)
				}
			}
			best := func(i, j int) int { return cmp.Or(cmp.Compare(own[j], own[i]), i-j) }
			check(device.Sort(c.outer.Context(), candidates, best))
			kept = kept[:0]
			for _, i := range candidates {
				if len(kept) >= most {
					break
				}
				check(pace.Step(len(kept)))
				if slices.ContainsFunc(kept, func(b box) bool { return b.overlap(image[i]) > limit }) {
					continue
				}
				if len(selected) == cap(selected) {
					selected = append(scratch[int64](c, 2*len(selected)+3)[:0], selected...)
				}
				kept = append(kept, image[i])
				selected = append(selected, int64(row/dims[1]), int64(row%dims[1]), int64(i))
			}
		}
		return constant(selected, len(selected)/3, 3)
	}
}

// aligner is the attributes of RoiAlign.
type aligner struct {
	greatest, centred bool
	bins              [2]int
	samples           int
	scale             float64
}

// reading is a cell along one axis, and its weight in a sample.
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
	list := make([][]reading, bins)
	for bin := range list {
		for i := 0.0; i < samples; i++ {
			at := start + (float64(bin)+(i+0.5)/samples)*width
			low, present := within(at, length), either(at >= -1 && at <= float64(length), 1.0, 0)
			ahead := min(max(at, 0), float64(length-1)) - float64(low)
			list[bin] = append(list[bin],
				reading{low, present * (1 - ahead)}, reading{min(low+1, length-1), present * ahead})
		}
	}
	return list, nil
}

// alignRegion fills the bins of one region. As ONNX defines it, the greatest is
// that of the weighted cells, and not of the samples that they sum to.
func alignRegion[F float32 | float64](
	x device.Executor, a aligner, out array.Array, in []array.Array, region int,
) error {
	if err := device.Afford(x, a.bins[0]+a.bins[1], int(unsafe.Sizeof([]reading{}))); err != nil {
		return err
	}
	channels, height, width := in[0].Shape[1], in[0].Shape[2], in[0].Shape[3]
	corners, image := array.Elements[float64](in[1])[4*region:], int(array.Elements[int64](in[2])[region])
	rows, rowsErr := a.readings(corners[1], corners[3], a.bins[0], height)
	columns, columnsErr := a.readings(corners[0], corners[2], a.bins[1], width)
	if err := cmp.Or(rowsErr, columnsErr); err != nil {
		return err
	}
	results := array.Elements[F](out)[region*channels*len(rows)*len(columns):]
	pace := device.NewPace(x.Context())
	for channel := range channels {
		plane := array.Elements[F](in[0])[(image*channels+channel)*height*width:]
		for bin := range len(rows) * len(columns) {
			ys, xs := rows[bin/len(columns)], columns[bin%len(columns)]
			sum, peak, samples := 0.0, math.Inf(-1), len(ys)*len(xs)/4
			for _, y := range ys {
				if err := pace.Step(len(xs)); err != nil {
					return err
				}
				for _, x := range xs {
					term := y.weight * x.weight * float64(plane[y.at*width+x.at])
					sum, peak = sum+term, max(peak, term)
				}
			}
			results[0], results = F(either(a.greatest && samples > 0, peak, sum/float64(max(samples, 1)))), results[1:]
		}
	}
	return nil
}
