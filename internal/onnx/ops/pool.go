package ops

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("MaxPool", 1, "N -> N, int64?", func(n *Node) kernels {
		given, columnMajor := readPool(n), n.flag("storage_order", false)
		if inBytes := throughBytes(n); inBytes != nil && !n.wants(1) {
			return func(c *call) []*value {
				return inBytes(c, func(x *value) *value {
					return checked(op.MaxPool.Of(given.over(x).arguments(x)...))
				})
			}
		}
		return func(c *call) []*value {
			p := given.over(c.in[0])
			y := checked(op.MaxPool.Of(p.arguments(c.in[0])...))
			if !n.wants(1) {
				return []*value{y}
			}
			return []*value{y, p.positions(c.in[0], columnMajor)}
		}
	})
	define("AveragePool", 1, "F -> F", func(n *Node) kernel {
		given, countPadding := readPool(n), n.flag("count_include_pad", false)
		return func(c *call) *value {
			return op.AvgPool.Of(append(given.over(c.in[0]).arguments(c.in[0]), countPadding)...)
		}
	})
	define("LpPool", 2, "F -> F", func(n *Node) kernel {
		given, order := readPool(n), n.int("p", 2)
		return func(c *call) *value {
			return op.NormPool.Of(append(given.over(c.in[0]).arguments(c.in[0]), order)...)
		}
	})
	space := func(x *value) []int { return shape.Iota(len(ranked(x, "the input", 2, shape.MaxRank)))[2:] }
	define("GlobalAveragePool", 1, "F -> F", plain(func(c *call) *value {
		return op.Mean.Of(c.in[0], space(c.in[0]), true)
	}))
	define("GlobalMaxPool", 1, "F -> F", plain(func(c *call) *value {
		return op.Max.Of(c.in[0], space(c.in[0]), true)
	}))
	define("GlobalLpPool", 2, "F -> F", func(n *Node) kernel {
		order := n.int("p", 2)
		return func(c *call) *value { return op.VectorNorm.Of(c.in[0], space(c.in[0]), true, order) }
	})
	define("MaxUnpool", 9, "N, int, int? -> N", maxUnpool)
	define("MaxRoiPool", 1, "F, F -> F", func(n *Node) kernel {
		n.need("pooled_shape")
		bins, scale := spatial("pooled_shape", n.ints("pooled_shape"), 2, 1), float32(n.float("spatial_scale", 1))
		return func(c *call) *value {
			image, regions := ranked(c.in[0], "the input", 4, 4), ranked(c.in[1], "the regions", 2, 2)
			require(regions[1] == 5, fault.Shape, "the regions %v must have 5 columns", regions)
			dims := []int{regions[0], image[1], bins[0], bins[1]}
			return routine(c.in[0].DType(), dims, func(x device.Executor, out array.Array, in []array.Array) error {
				return poolRegions(x, out, in[0], array.Elements[float32](in[1]), scale)
			}, c.in[0], op.As(c.in[1], dtype.Float32))
		}
	})
}

// throughBytes is for a node whose input is dequantised from bytes by one positive scale, which
// keeps their order. It returns what applies a function that picks elements to those bytes, and
// dequantises its result. For any other node it returns nil.
func throughBytes(n *Node) func(c *call, f func(*value) *value) []*value {
	from, dequantize := n.Inputs[0].Producer, must(Lookup(Name{Type: "DequantizeLinear"}, newest[""]))
	if from == nil || from.operator != dequantize || from.inputType(0).IsFloat() {
		return nil
	}
	for _, p := range from.Inputs[1:] {
		if p.Value != nil && (!p.Value.Constant() || shape.Size(p.Value.Shape()) != 1) {
			return nil
		}
	}
	if scale := floatOr(from.Inputs[1].Value, 0); !(scale > 0) {
		return nil
	}
	bytes := n.capture(from.Inputs[0])
	return func(c *call, f func(*value) *value) []*value {
		in := []*value{f(bytes(c)[0]), from.Inputs[1].Value, nil}
		if from.has(2) {
			in[2] = from.Inputs[2].Value
		}
		return from.run(c.on(in...))
	}
}

type pool struct {
	window
	ceil bool
}

func readPool(n *Node) pool {
	n.need("kernel_shape")
	return pool{readWindow(n), n.flag("ceil_mode", false)}
}

// over returns the pool for x. ONNX's shape inference and ONNX Runtime round the number of
// steps toward zero, so a window that overhangs a whole axis by less than a stride is cut to it.
func (p pool) over(x *value) pool {
	w := p.window.over(x, nil)
	for i, length := range x.Shape()[2:] {
		padded := w.pads[i] + length + w.pads[len(w.size)+i]
		if excess := w.span(i) - padded; length > 0 && excess > 0 && excess < w.strides[i] {
			w.size[i], w.strides[i] = (padded-1)/w.dilations[i]+1, padded
		}
	}
	return pool{w, p.ceil}
}

// arguments returns those of a pooling op.
func (p pool) arguments(x *value) []any {
	return []any{x, p.size, p.strides, p.pads, p.dilations, p.ceil}
}

// positions returns where in x the greatest element of each window first occurs.
func (p pool) positions(x *value, columnMajor bool) *value {
	dims, size := x.Shape(), shape.Size(x.Shape())
	first := op.ArgMaxPool.Of(p.arguments(x)...)
	if !columnMajor {
		return first
	}
	order := shape.Iota(len(dims))
	slices.Reverse(order[2:])
	return op.Take.Of(transpose(reshape(op.Iota(size), shape.Pick(dims, order)...), order...), first)
}

// maxUnpool counts the indices in output_shape, as MaxPool does in its input. ONNX's
// reference counts them in the shape that the window gives, and pads the result.
func maxUnpool(n *Node) kernel {
	n.need("kernel_shape")
	given := readWindow(n)
	return func(c *call) *value {
		x, w := c.in[0], given.complete(c.in[0], nil)
		must(shape.Same(x.Shape(), c.in[1].Shape()))
		dims := slices.Clone(x.Shape())
		for i, stride := range w.strides {
			dims[2+i] = (dims[2+i]-1)*stride + w.span(i) - w.pads[i] - w.pads[len(w.size)+i]
		}
		if c.in[2] != nil {
			dims = ints(c.in[2])
			require(len(dims) == x.Rank(), fault.Shape, "output_shape %v must have %d entries", dims, x.Rank())
		}
		return op.Put.Of(zeros(x.DType(), dims...), c.in[1], x)
	}
}

// poolRegions fills out with the greatest element in each bin of each region,
// which is a row of an image's number and two corners. An empty bin gives 0.
func poolRegions(x device.Executor, out, images array.Array, regions []float32, scale float32) error {
	if err := device.Afford(x, out.Shape[2]+out.Shape[3], int(unsafe.Sizeof([2]int{}))); err != nil {
		return err
	}
	pace := device.NewPace(x.Context())
	channels, height, width, at := images.Shape[1], images.Shape[2], images.Shape[3], out.Offset
	for region := range slices.Chunk(regions, 5) {
		if !(region[0] >= 0 && float64(region[0]) < float64(images.Shape[0])) {
			return fault.New(fault.Index, "a region is in image %v of a batch of %d", region[0], images.Shape[0])
		}
		rows := bins(region[2]*scale, region[4]*scale, out.Shape[2], height)
		columns := bins(region[1]*scale, region[3]*scale, out.Shape[3], width)
		for channel := range channels {
			plane := images.Offset + (int(region[0])*channels+channel)*height*width
			for _, row := range rows {
				for _, column := range columns {
					greatest := either(row[0] < row[1] && column[0] < column[1], math.Inf(-1), 0)
					for y := row[0]; y < row[1]; y++ {
						for x := column[0]; x < column[1]; x++ {
							greatest = max(greatest, images.Float(plane+y*width+x))
						}
					}
					if err := pace.Step(1 + max(row[1]-row[0], 0)*max(column[1]-column[0], 0)); err != nil {
						return err
					}
					out.Set(at, greatest)
					at++
				}
			}
		}
	}
	return nil
}

// bins divides the pixels from first to last into spans, cut to an axis of a length.
func bins(first, last float32, count, length int) [][2]int {
	start := math.Round(float64(first))
	size := float32(max(math.Round(float64(last))-start+1, 1)) / float32(count)
	inside := func(offset float64) int { return min(max(int(min(max(start+offset, 0), float64(length))), 0), length) }
	spans := make([][2]int, count)
	for i := range spans {
		spans[i] = [2]int{
			inside(math.Floor(float64(float32(i) * size))), inside(math.Ceil(float64(float32(i+1) * size))),
		}
	}
	return spans
}
