package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Upsample", 1, "T -> T", func(n *Node) kernel {
		n.need("height_scale", "width_scale")
		return upsample(n, []float64{1, 1, n.float("height_scale", 1), n.float("width_scale", 1)})
	})
	define("Upsample", 7, "T -> T", func(n *Node) kernel {
		n.need("scales")
		return upsample(n, doubles(n.floats("scales")))
	})
	define("Upsample", 9, "T, F -> T", func(n *Node) kernel { return upsample(n, nil) })
	define("Resize", 10, "T, F -> T", func(n *Node) kernel { return upsample(n, nil) })
	define("Resize", 11, "T, G?, F?, int? -> T", func(n *Node) kernel {
		r := resizer{
			mode: n.choice("mode", "nearest", "linear", "cubic"),
			transform: n.choice("coordinate_transformation_mode",
				"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
				"align_corners", "asymmetric", "tf_half_pixel_for_nn", cropping),
			rounding: n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
			policy:   n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
			cubic:    n.float("cubic_coeff_a", -0.75), fill: n.float("extrapolation_value", 0),
			antialias: n.flag("antialias", false), excludeOutside: n.flag("exclude_outside", false),
			axes: n.ints("axes"),
		}
		return func(c *call) *value {
			var region []float64
			if r.transform == cropping {
				region = floats(c.in[1])
			}
			return r.apply(c.in[0], r.stretches(c.in[0], region, floats(c.in[2]), ints(c.in[3])))
		}
	})
}

const cropping = "tf_crop_and_resize"

func doubles(list []float32) []float64 {
	return mapped(list, func(f float32) float64 { return float64(f) })
}

// upsample is resizing before opset 11. The scales are an input unless they are given.
func upsample(n *Node, scales []float64) kernel {
	r := resizer{mode: n.choice("mode", "nearest", "linear", "bilinear"), transform: "asymmetric", rounding: "by scale"}
	return func(c *call) *value {
		factors := scales
		if factors == nil {
			factors = floats(c.in[1])
		}
		return r.apply(c.in[0], r.stretches(c.in[0], nil, factors, nil))
	}
}

// resizer is the attributes of Resize.
type resizer struct {
	mode, transform, rounding, policy string
	cubic, fill                       float64
	antialias, excludeOutside         bool
	axes                              []int
}

// stretch is the resizing of one axis. Its arithmetic is in float32, where
// exporters and other runtimes break their ties.
type stretch struct {
	axis, from, to int
	scale          float32
	span           float32 // The new length before it is rounded.
	start, end     float32 // The region, as shares of the axis.
}

// order puts the axes that shrink first, from the outside in, and then the others from the inside out.
func (s stretch) order() int { return either(s.to < s.from, s.axis-2*shape.MaxRank, -s.axis) }

// stretches returns the axes that change.
func (r resizer) stretches(x *value, region, scales []float64, sizes []int) []stretch {
	axes := must(shape.Axes(r.axes, x.Rank()))
	require(len(scales) == 0 || len(sizes) == 0, fault.Argument, "scales and sizes cannot both be given")
	require(len(scales)+len(sizes) == len(axes),
		fault.Shape, "scales %v or sizes %v must have an entry for each of %d axes", scales, sizes, len(axes))
	require(len(region) == 0 || len(region) == 2*len(axes),
		fault.Shape, "the region %v must have two entries for each of %d axes", region, len(axes))
	list, factors := make([]stretch, len(axes)), make([]float32, len(axes))
	for i, axis := range axes {
		list[i] = stretch{axis: axis, from: x.Shape()[axis], end: 1}
		if len(region) > 0 {
			list[i].start, list[i].end = float32(region[i]), float32(region[len(axes)+i])
		}
		if len(sizes) == 0 {
			require(scales[i] > 0, fault.Argument, "the scales %v must be positive", scales)
			factors[i] = float32(scales[i])
		} else {
			factors[i] = float32(sizes[i]) / float32(max(list[i].from, 1))
		}
	}
	for i := range list {
		s := &list[i]
		switch s.scale = factors[i]; {
		case len(sizes) == 0:
			s.span = s.scale * float32(s.from)
			s.to = int(min(s.span, 1<<30))
		case r.policy == "stretch":
			s.span, s.to = float32(sizes[i]), sizes[i]
		default:
			s.scale = either(r.policy == "not_larger", slices.Min(factors), slices.Max(factors))
			s.span = s.scale * float32(s.from)
			s.to = int(min(s.span+0.5, 1<<30))
		}
		require(s.span < 1<<30, fault.Limit, "axis %d of the result is too long", s.axis)
		require(s.from > 0 || s.to == 0, fault.Shape, "the empty axis %d cannot be resized to %d", s.axis, s.to)
	}
	// If the scales are too near 1 to change any size, PyTorch and ONNX Runtime copy the input.
	sameSize := !slices.ContainsFunc(list, func(s stretch) bool { return s.from != s.to })
	return slices.DeleteFunc(list, func(s stretch) bool {
		return s.from == s.to && (s.scale == 1 || sameSize) && s.start == 0 && s.end == 1
	})
}

// source returns the coordinate in the input of position i of the result.
func (r resizer) source(s stretch, i int) float32 {
	at, last := float32(i), float32(s.from-1)
	centred := (at+0.5)/s.scale - 0.5
	switch r.transform {
	case "half_pixel_symmetric":
		// ONNX Runtime rounds this one only at the end, which decides ties between neighbours.
		offset := float32(float32(s.from) / 2 * (1 - float32(s.to)/float32(s.scale*float32(s.from))))
		return float32(float64(offset) + (float64(at)+0.5)/float64(s.scale) - 0.5)
	case "pytorch_half_pixel":
		return either(s.to > 1, centred, 0)
	case "align_corners":
		// ONNX's reference divides by the length before it is rounded, and so misses the far corner.
		return either(s.to > 1, at*last/float32(s.to-1), 0)
	case "asymmetric":
		return at / s.scale
	case "tf_half_pixel_for_nn":
		return (at + 0.5) / s.scale
	case cropping:
		return either(s.to > 1, float32(s.start*last)+at*(s.end-s.start)*last/float32(s.to-1), (s.start+s.end)*last/2)
	default:
		return centred
	}
}

func (r resizer) apply(x *value, list []stretch) *value {
	t, dims := x.DType(), slices.Clone(x.Shape())
	for _, s := range list {
		dims[s.axis] = s.to
	}
	check(graph.Admit(t, dims))
	if shape.Size(dims) == 0 {
		return zeros(t, dims...)
	}
	if r.mode != "nearest" && len(list) > 0 {
		x = checked(op.As(x, t.Partner().Wide()))
	}
	repeats, outside := slices.Repeat([]int{1}, len(dims)), []*value{}
	// Inner axes cost the most to index, so they are resized while the tensor is smallest.
	slices.SortFunc(list, func(a, b stretch) int { return cmp.Compare(a.order(), b.order()) })
	for _, s := range list {
		check(graph.Admit(dtype.Float64, []int{3, s.to})) // The result's positions, their sources, and what is nearest.
		sources := mapped(shape.Iota(s.to), func(i int) float64 { return float64(r.source(s, i)) })
		if r.transform == cropping {
			beyond := mapped(sources, func(at float64) bool { return !(at >= 0 && at <= float64(s.from-1)) })
			outside = append(outside, along(constant(beyond), s.axis, len(dims)))
		}
		if r.mode != "nearest" {
			x = r.interpolate(x, s, sources)
		} else if positions := r.nearest(s, sources); repeatsEach(positions, s.from) {
			repeats[s.axis] = s.to / s.from
		} else {
			x = checked(op.Take.Of(x, indices(positions), s.axis))
		}
	}
	x = repeated(x, repeats)
	for _, beyond := range outside {
		x = op.Where.Of(beyond, r.fill, x)
	}
	if t.IsInteger() {
		return op.Round.Of(x)
	}
	return x
}

func (r resizer) nearest(s stretch, sources []float64) []int {
	return mapped(sources, func(at float64) int {
		switch {
		case r.rounding == "round_prefer_floor":
			at = math.Ceil(at - 0.5)
		case r.rounding == "round_prefer_ceil":
			at += 0.5
		case r.rounding == "ceil" || r.rounding == "by scale" && s.scale < 1:
			at = math.Ceil(at)
		}
		return within(at, s.from)
	})
}

// within returns the position on an axis of length n that a coordinate falls in, or is nearest to.
func within(at float64, n int) int {
	if !(at > 0) {
		return 0
	}
	return int(min(at, float64(n-1)))
}

// repeatsEach reports whether positions has each of n positions equally often, in order.
func repeatsEach(positions []int, n int) bool {
	times := len(positions) / n
	for i, at := range positions {
		if times*n != len(positions) || at != i/times {
			return false
		}
	}
	return true
}

// repeated repeats each element along each axis, in one copy with no indices.
func repeated(x *value, times []int) *value {
	var split, stretched, joined []int
	for axis, n := range x.Shape() {
		split, stretched, joined = append(split, n), append(stretched, n), append(joined, n*times[axis])
		if times[axis] != 1 {
			split, stretched = append(split, 1), append(stretched, times[axis])
		}
	}
	if len(split) == x.Rank() {
		return x
	}
	return reshape(op.BroadcastTo.Of(reshape(x, split...), stretched), joined...)
}

// interpolate resizes one axis as a weighted sum of the neighbours of each source.
func (r resizer) interpolate(x *value, s stretch, sources []float64) *value {
	// Against aliasing, the filter widens as much as the axis shrinks.
	squeeze := either(r.antialias, min(float64(s.scale), 1), 1)
	reach := int(math.Ceil(either(r.mode == "cubic", 2.0, 1.0) / squeeze))
	check(graph.Admit(dtype.Float64, []int{2, 2 * reach, s.to}))
	positions, weights := make([]int, 2*reach*s.to), make([]float64, 2*reach*s.to)
	for i, source := range sources {
		total := 0.0
		for k := range 2 * reach {
			at := math.Floor(source) + float64(k+1-reach)
			position, weight := within(at, s.from), r.filter(math.Abs(at-source)*squeeze)
			if r.excludeOutside && at != float64(position) {
				weight = 0
			}
			positions[k*s.to+i], weights[k*s.to+i], total = position, weight, total+weight
		}
		for k := i; k < len(weights) && total != 0; k += s.to {
			weights[k] /= total
		}
	}
	dims := slices.Concat([]int{2 * reach, s.to}, slices.Repeat([]int{1}, x.Rank()-1-s.axis))
	neighbours := op.Take.Of(x, indices(positions, 2*reach, s.to), s.axis)
	return checked(op.Sum.Of(op.Mul.Of(neighbours, op.As(constant(weights, dims...), x.DType())), s.axis))
}

// filter returns the weight of a neighbour at a distance.
func (r resizer) filter(d float64) float64 {
	switch a := r.cubic; {
	case r.mode != "cubic":
		return max(1-d, 0)
	case d <= 1:
		return ((a+2)*d-(a+3))*d*d + 1
	case d < 2:
		return a * (((d-5)*d+8)*d - 4)
	default:
		return 0
	}
}
