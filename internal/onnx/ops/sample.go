package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	lanes "github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("GridSample", 16, "T, F -> T", func(n *Node) kernel {
		s := gridSampler{
			mode:    n.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic"),
			padding: n.choice("padding_mode", "zeros", "border", "reflection"), corners: n.flag("align_corners", false),
		}
		return func(c *call) *value {
			dims := ranked(c.in[0], "the input", 3, 2+maxSampledAxes)
			space, points := dims[2:], ranked(c.in[1], "the grid", len(dims), len(dims))[1:len(dims)-1]
			grid := sizedOr(c.in[1], "the grid", dtype.Float32, slices.Concat(dims[:1], points, []int{len(space)})...)
			grid = reshape(grid, dims[0], shape.Size(points), len(space))
			coordinates := mapped(shape.Iota(len(space)), func(i int) *value {
				span := either(s.corners, space[i]-1, space[i])
				return affine(op.Mul.Of(op.Add.Of(pick(grid, 2, len(space)-1-i), 1), span),
					0.5, either(s.corners, 0, -0.5))
			})
			return reshape(s.at(c.in[0], coordinates), slices.Concat(dims[:2], points)...)
		}
	})
	define("AffineGrid", 20, "F, int -> F", func(n *Node) kernel {
		corners := n.flag("align_corners", false)
		return func(c *call) *value {
			size, t := ints(c.in[1]), c.in[0].DType()
			require(len(size) == 4 || len(size) == 5, fault.Shape, "the size %v must have 4 or 5 entries", size)
			space := size[2:]
			theta := sizedOr(c.in[0], "theta", t, size[0], len(space), len(space)+1)
			column := func(j int) *value { return op.ExpandDims.Of(pick(theta, 2, j), shape.Iota(len(space) + 1)[1:]) }
			grid := column(len(space))
			for i, length := range space {
				centres := op.Div.Of(op.Sub.Of(op.Mul.Of(op.As(op.Iota(length), t), 2), length-1),
					max(either(corners, length-1, length), 1))
				grid = op.Add.Of(grid, op.Mul.Of(column(len(space)-1-i), along(centres, 1+i, len(size))))
			}
			return grid
		}
	})
	define("DeformConv", 19, "F, F, F, F?, F? -> F", deformableConvolution)
	define("Col2Im", 18, "N, int, int -> N", columnsToImage)
}

// maxSampledAxes bounds the neighbours of a point, whose number is exponential in the axes.
const maxSampledAxes = 4

// gridSampler reads an image between and beyond its cells.
type gridSampler struct {
	mode, padding string
	corners       bool
}

// tap is a neighbour of each point. Its weight is nil if that is 1, and so is inside if it always is.
type tap struct{ position, weight, inside *value }

// at returns x [batch, channels, space...] at points [batch, count], given for each
// spatial axis in cells, as [batch, channels, count].
func (s gridSampler) at(x *value, coordinates []*value) *value {
	dims := x.Shape()
	require(shape.Size(dims[2:]) > 0, fault.Shape, "cannot sample the empty image %v", dims)
	combined := func(o *graph.Op, a, b *value) *value {
		if a == nil {
			return b
		}
		return o.Of(a, b)
	}
	taps := []tap{{position: zeros(dtype.Int64)}}
	for i, at := range coordinates {
		var next []tap
		for _, b := range s.neighbours(op.ExpandDims.Of(at, 1), dims[2+i]) {
			for _, a := range taps {
				position := op.Add.Of(op.Mul.Of(a.position, dims[2+i]), b.position)
				next = append(next, tap{
					position, combined(&op.Mul, a.weight, b.weight), combined(&op.And, a.inside, b.inside),
				})
			}
		}
		taps = next
	}
	cells := reshape(x, dims[0], dims[1], shape.Size(dims[2:]))
	var sum *value
	for _, t := range taps {
		term := combined(&op.Mul, t.weight, op.Gather.Of(cells, t.position, 2))
		if t.inside != nil {
			term = op.Where.Of(t.inside, term, zeros(checked(term).DType()))
		}
		sum = combined(&op.Add, sum, term)
	}
	return sum
}

// neighbours returns the taps along one axis of a length.
func (s gridSampler) neighbours(at *value, length int) []tap {
	if s.mode == "nearest" {
		return []tap{s.padded(op.Round.Of(at), nil, length)}
	}
	floor := op.Floor.Of(at)
	ahead := op.Sub.Of(at, floor)
	first, weights := 0, []*value{op.Sub.Of(1, ahead), ahead}
	if s.mode == "cubic" || s.mode == "bicubic" {
		const a = -0.75
		near := func(d *value) *value { return op.Add.Of(op.Mul.Of(affine(d, a+2, -(a+3)), op.Square.Of(d)), 1) }
		far := func(d, rest *value) *value { return op.Mul.Of(op.Mul.Of(d, a), op.Square.Of(rest)) }
		first, weights = -1, []*value{far(ahead, weights[0]), near(ahead), near(weights[0]), far(weights[0], ahead)}
	}
	taps := make([]tap, len(weights))
	for k, weight := range weights {
		taps[k] = s.padded(op.Add.Of(floor, first+k), weight, length)
	}
	return taps
}

// padded returns the tap for a whole position that may be beyond an axis.
func (s gridSampler) padded(position, weight *value, length int) tap {
	t := tap{weight: weight}
	switch s.padding {
	case "zeros":
		t.inside = op.And.Of(op.GreaterEqual.Of(position, 0), op.Less.Of(position, length))
	case "reflection":
		period := max(2*either(s.corners, length-1, length), 1)
		position = op.Remainder.Of(position, period)
		position = op.Minimum.Of(position, op.Sub.Of(either(s.corners, period, period-1), position))
	}
	t.position = op.Clip.Of(op.As(position, dtype.Int64), 0, length-1)
	return t
}

// covered returns how many windows fit each axis of a space, and for each axis the
// coordinate of each cell of each window, as [cells, windows].
func (w window) covered(space []int) (counts []int, coordinates []*value) {
	n := len(space)
	for i, length := range space {
		room := length + w.pads[i] + w.pads[n+i] - w.span(i)
		require(room >= 0, fault.Shape, "a window %v does not fit the image %v", w.size, space)
		counts = append(counts, room/w.strides[i]+1)
	}
	for i := range space {
		cells := op.Mul.Of(op.Iota(w.size[i]), w.dilations[i])
		starts := op.Sub.Of(op.Mul.Of(op.Iota(counts[i]), w.strides[i]), w.pads[i])
		all := op.BroadcastTo.Of(op.Add.Of(along(cells, i, 2*n), along(starts, n+i, 2*n)),
			slices.Concat(w.size, counts))
		coordinates = append(coordinates, reshape(all, shape.Size(w.size), shape.Size(counts)))
	}
	return counts, coordinates
}

func deformableConvolution(n *Node) kernel {
	given, groups, shifts := readWindow(n), n.int("group", 1), n.int("offset_group", 1)
	return func(c *call) *value {
		x, filters, t := c.in[0], c.in[1], c.in[0].DType()
		dims, w := ranked(x, "the input", 3, 2+maxSampledAxes), given.over(x, filters)
		batch, outputs, space, cells := dims[0], filters.Shape()[0], dims[2:], shape.Size(w.size)
		require(groups > 0 && shifts > 0 && dims[1]%shifts == 0 && outputs%groups == 0 &&
			dims[1] == groups*filters.Shape()[1],
			fault.Shape, "the input %v and the weight %v do not suit %d groups and %d offset groups",
			dims, filters.Shape(), groups, shifts)
		counts, coordinates := w.covered(space)
		windows := shape.Size(counts)
		perWindow := func(i int, name string, channels int) *value {
			return sizedOr(c.in[i], name, t, append([]int{batch, channels}, counts...)...)
		}
		offsets := reshape(perWindow(2, "the offset", shifts*cells*len(space)),
			batch*shifts, cells, len(space), windows)
		for i, at := range coordinates {
			coordinates[i] = reshape(op.Add.Of(op.As(at, t), pick(offsets, 2, i)), batch*shifts, cells*windows)
		}
		grouped := reshape(x, append([]int{batch * shifts, dims[1] / shifts}, space...)...)
		seen := gridSampler{mode: "linear", padding: "zeros"}.at(grouped, coordinates)
		if n.has(4) {
			seen = op.Mul.Of(seen, reshape(perWindow(4, "the mask", shifts*cells), batch*shifts, 1, cells*windows))
		}
		terms := dims[1] / groups * cells
		y := op.MatMul.Of(reshape(filters, groups, outputs/groups, terms), reshape(seen, batch, groups, terms, windows))
		return op.Add.Of(reshape(y, append([]int{batch, outputs}, counts...)...),
			along(sizedOr(c.in[3], "the bias", t, outputs), 1, len(dims)))
	}
}

func columnsToImage(n *Node) kernel {
	given := window{autoPad: "NOTSET", strides: n.ints("strides"), dilations: n.ints("dilations"), pads: n.ints("pads")}
	return func(c *call) *value {
		x, space, w := c.in[0], ints(c.in[1]), given
		w.size = ints(c.in[2])
		w = w.complete(zeros(x.DType(), append([]int{1, 1}, space...)...), nil)
		counts, coordinates := w.covered(space)
		dims, cells, size := ranked(x, "the input", 3, 3), shape.Size(w.size), shape.Size(space)
		require(dims[1]%cells == 0 && dims[2] == shape.Size(counts),
			fault.Shape, "the input %v does not hold blocks of %v at %v places", dims, w.size, counts)
		// What falls in the padding goes to one more cell, which is then dropped.
		positions, outside := zeros(dtype.Int64), zeros(dtype.Bool)
		for i, at := range coordinates {
			positions = op.Add.Of(op.Mul.Of(positions, space[i]), at)
			outside = op.Or.Of(outside, op.Or.Of(op.Less.Of(at, 0), op.GreaterEqual.Of(at, space[i])))
		}
		columns := reshape(widened(x), dims[0], dims[1]/cells, cells*dims[2])
		image := op.Scatter.Of(zeros(columns.DType(), dims[0], dims[1]/cells, size+1),
			along(op.Where.Of(outside, size, positions), 2, 3), columns, 2, lanes.Sum)
		return reshape(op.Narrow(image, 2, 0, size), append([]int{dims[0], dims[1] / cells}, space...)...)
	}
}
