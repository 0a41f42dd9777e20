package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The pools, of x [batch, channels, space...]. Their lists are like those of
// [Conv], and the stride is the size unless it is given. In ceil mode a last
// window may hang over the end, if it starts before the padding there.
var MaxPool, AvgPool graph.Op

// The pools that only importers use. ArgMaxPool gives the row-major position in x of
// the first greatest element of each window, or the size of x if the window is all
// padding. NormPool gives the vector norm of each window.
var ArgMaxPool, NormPool graph.Op

func poolParams(others ...graph.Param) []graph.Param {
	return append(params(graph.Tensor("x"), graph.Ints("size"),
		graph.Ints("stride").Or(nil), graph.Ints("padding").Or(0),
		graph.Ints("dilation").Or(1), graph.Bool("ceil_mode").Or(false)), others...)
}

func init() {
	same, float := func(t dtype.Type) dtype.Type { return t }, dtype.Type.Partner
	definePool(&MaxPool, definition{
		Name: "max_pool", Doc: "The greatest element of each window of x [batch, channels, space...].",
		Params: poolParams(),
	}, same, maxPool)
	definePool(&AvgPool, definition{
		Name: "avg_pool", Synonyms: synonyms("average_pool"),
		Doc:    "The mean of each window of x [batch, channels, space...]; count_padding includes the padding's zeros.",
		Params: poolParams(graph.Bool("count_padding").Or(false)),
	}, float, avgPool)
	position := func(dtype.Type) dtype.Type { return dtype.Int64 }
	definePool(&ArgMaxPool, definition{Name: "argmax_pool", Params: poolParams()}, position, argMaxPool)
	order := graph.Float("order").Or(2.0)
	definePool(&NormPool, definition{Name: "norm_pool", Params: poolParams(order)}, float, normPool)
}

// definePool defines a pool. result gives its element type from that of x.
func definePool(o *graph.Op, d definition, result func(dtype.Type) dtype.Type, compose func(*call, *pool) *value) {
	d.Fused, d.Concrete, d.Types = true, true, dtype.Numeric
	d.Infer = func(c *call) (graph.Type, error) {
		p, err := poolOf(c)
		return graph.Type{DType: result(c.In[0].DType()), Shape: p.dims}, err
	}
	d.Compose = func(c *call) *value {
		p, err := poolOf(c)
		if err != nil {
			return graph.Carry(err)
		}
		return compose(c, p.trimmed(c.In[0].Shape()))
	}
	define(o, d)
}

// pool is the geometry of a pooling.
type pool struct {
	device.Window       // After reaches to the end of the last window.
	padding       []int // The part of After that was asked for.
	size, dims    []int // Of a window and of the result.
	whole         *pool // The pool before [pool.trimmed].
}

func poolOf(c *call) (p pool, err error) {
	x, strides := c.In[0].Shape(), c.Ints("size")
	if c.Has("stride") {
		strides = c.Ints("stride")
	}
	if p.size, err = perSpatialAxis("size", c.Ints("size"), max(len(x)-2, 1), 1); err != nil && len(x) > 2 {
		return p, err
	}
	if p.Window, err = spatialWindow(c, strides); err != nil {
		return p, err
	}
	p.padding, p.dims = slices.Clone(p.After), slices.Clone(x)
	for i, stride := range p.Strides {
		n, padding := x[2+i], p.Before[i]+p.After[i]
		if c.Bool("ceil_mode") {
			padding += stride - 1
		}
		count, err := countWindows(n, padding, p.size[i], stride, p.Dilations[i])
		if err != nil {
			return p, fault.New(fault.Shape, "axis %d of %s: %w", 2+i, shape.Format(x), err)
		}
		if c.Bool("ceil_mode") && n >= 0 {
			if count > 1 && (count-1)*stride >= n+p.Before[i] {
				count--
			}
			p.After[i] = max(0, (count-1)*stride+(p.size[i]-1)*p.Dilations[i]+1-n-p.Before[i])
			p.padding[i] = min(p.padding[i], p.After[i])
		}
		p.dims[2+i] = count
	}
	return p, nil
}

// trimmed returns the pool without the taps that fall on padding in every window, so that a
// window far larger than its input, of the given shape, costs no more than the input does.
func (p *pool) trimmed(dims []int) *pool {
	t := *p
	t.size, t.Before, t.After, t.whole = slices.Clone(p.size), slices.Clone(p.Before), slices.Clone(p.After), p
	for i, dilation := range p.Dilations {
		// One tap stays at or beyond each end of the input, so that the number of windows is the same.
		last := min(p.size[i]-1, (p.Before[i]+dims[2+i]-1+dilation-1)/dilation)
		first := min(max(p.Before[i]-(p.dims[2+i]-1)*p.Strides[i], 0)/dilation, last)
		if dims[2+i] > 0 {
			t.size[i] = last - first + 1
			t.Before[i] -= first * dilation
			t.After[i] -= (p.size[i] - 1 - last) * dilation
		}
	}
	return &t
}

// spatialBorder pads the spatial axes of x with fill.
func spatialBorder(x *value, fill any, before, after []int) *value {
	if max(slices.Max(before), slices.Max(after)) == 0 {
		return x
	}
	return Border.Of(x, fill, append([]int{0, 0}, before...), append([]int{0, 0}, after...))
}

// patches returns the windows of x, which has its padding, as a view of shape
// [batch, channels, positions..., size...].
func patches(x *value, size []int, w *device.Window) *value {
	for i := range size {
		x = Windows.Of(x, size[i], 2+i, w.Strides[i], w.Dilations[i])
	}
	return x
}

// windowAxes returns the axes of the pool's patches that run through a window.
func (p *pool) windowAxes() []int { return axesFrom(len(p.dims), len(p.size)) }

// slides returns how the window slides along each axis of padded, from the last to the
// first. Pooling one axis after another needs memory only in proportion to the tensor.
func (p *pool) slides(padded *value) (list []sliding) {
	for i, size := range slices.Backward(p.size) {
		list = append(list, sliding{2 + i, padded.Shape()[2+i], p.dims[2+i], size, p.Strides[i], p.Dilations[i]})
	}
	return list
}

// lowPadded returns x padded with what no element is less than.
func (p *pool) lowPadded(x *value) *value {
	least, _ := Limits(x.DType())
	return spatialBorder(x, least, p.Before, p.After)
}

func maxPool(c *call, p *pool) *value {
	padded := p.lowPadded(c.In[0])
	y := Max.Of(patches(padded, p.size, &p.Window), p.windowAxes())
	if y.Err() != nil || !padded.Traced() {
		return y
	}
	slides := p.slides(padded)
	return withGradient(y, []*value{padded}, func(in []*value, g *value) []*value {
		return []*value{untaped(func(in []*value) *value { return maxPoolGrad(slides, in[0], in[1]) }, in[0], g)}
	})
}

// peaks is one axis of a max pool: its operand and its result.
type peaks struct{ x, y *value }

func peaksOf(s sliding, x *value) peaks { return peaks{x, Max.Of(s.of(x), -1)} }

// where returns yes for the taps that are the greatest of their window, and no for the others.
func (p peaks) where(t taps, yes, no any) *value {
	return Where.Of(isPeak(t.of(p.x), ExpandDims.Of(p.y, -1)), yes, no)
}

func isPeak(x, greatest *value) *value { return Or.Of(Equal.Of(x, greatest), IsNaN.Of(x)) }

// maxPoolGrad shares the gradient of each window evenly among its greatest elements, as
// that of [Max] does.
func maxPoolGrad(slides []sliding, x, g *value) *value {
	stages, ties := make([]peaks, len(slides)), BroadcastTo.Of(As(graph.Operand(1), x.DType().Wide()), x.Shape())
	for i, s := range slides {
		stages[i] = peaksOf(s, x)
		ties = s.fold(&Add, func(t taps) *value { return Sum.Of(stages[i].where(t, t.of(ties), 0), -1) })
		x = stages[i].y
	}
	share := Div.Of(g, ties)
	for i, s := range slices.Backward(slides) {
		x := s.inRows(stages[i].x)
		share = s.spread(func(of []*value) *value { return Where.Of(isPeak(x, of[0]), of[1], 0) }, stages[i].y, share)
	}
	return share
}

func argMaxPool(c *call, p *pool) *value {
	x, dims := p.lowPadded(c.In[0]), c.In[0].Shape()
	if x.Err() != nil {
		return x
	}
	// offsets returns how far into the tensor each position along an axis is. Padding is at its end.
	end := shape.Size(dims)
	offsets := func(axis, before, after int) *value {
		along := Mul.Of(Positions.Of(c.In[0], axis), shape.Size(dims[axis+1:]))
		return ExpandDims.Of(padAxis(along, 0, before, after, end), without(shape.Iota(len(dims)), []int{axis}))
	}
	var first *value
	for _, s := range p.slides(x) {
		stage, at := peaksOf(s, x), offsets(s.axis, p.Before[s.axis-2], p.After[s.axis-2])
		if first != nil {
			at = Add.Of(first, at)
		}
		x, first = stage.y, s.fold(&Minimum, func(t taps) *value { return Min.Of(stage.where(t, t.of(at), end), -1) })
	}
	return Minimum.Of(Add.Of(first, Add.Of(offsets(0, 0, 0), offsets(1, 0, 0))), end)
}

// mostOverlap is the number of windows over one element up to which they are summed
// in one pass. It takes in 3×3 and 4×4.
const mostOverlap = 16

// sum returns the sum of each window of x, padded with zeros, in type t.
func (p *pool) sum(x *value, t dtype.Type) *value {
	padded := spatialBorder(x, 0, p.Before, p.After)
	if padded.Err() != nil {
		return padded
	}
	y, slides, overlap := padded, p.slides(padded), 1.0
	for i, size := range p.size {
		overlap *= max(float64(size)/float64(p.Strides[i]), 1)
	}
	if overlap <= mostOverlap {
		y = Sum.Of(patches(y, p.size, &p.Window), p.windowAxes(), false, t)
	} else {
		for _, s := range slides {
			y = Sum.Of(s.of(y), -1, false, t)
		}
	}
	if y.Err() != nil || !padded.Traced() {
		return y
	}
	return withGradient(y, []*value{padded}, func(_ []*value, g *value) []*value {
		return []*value{untaped(func(in []*value) *value {
			g := in[0]
			for _, s := range slides {
				g = s.spread(func(of []*value) *value { return of[0] }, g)
			}
			return g
		}, g)}
	})
}

func normPool(c *call, p *pool) *value {
	t, order := c.In[0].DType().Partner(), c.Float("order")
	powers := Pow.Of(Abs.Of(As(c.In[0], t.Wide())), order)
	return As(root(p.sum(powers, t.Wide()), order), t)
}

func avgPool(c *call, p *pool) *value {
	x, t := c.In[0], c.In[0].DType().Partner()
	return As(Div.Of(p.sum(x, t.Wide()), p.whole.cells(x.Shape(), c.Bool("count_padding"), t.Wide())), t)
}

// cells returns how many cells of each window lie in an input of a shape, or also in the padding
// that was asked for. That is a product over the axes, each of which is a sum over a row of ones.
func (p *pool) cells(dims []int, withPadding bool, t dtype.Type) *value {
	count := As(graph.Operand(1), t)
	for i, size := range p.size {
		length, before, after := dims[2+i], p.Before[i], p.After[i]
		if withPadding {
			length, before, after = before+length+p.padding[i], 0, after-p.padding[i]
		}
		if before == 0 && after == 0 {
			count = Mul.Of(count, size)
			continue
		}
		row := padAxis(BroadcastTo.Of(As(graph.Operand(1), t), []int{length}), 0, before, after, 0)
		along := Sum.Of(Windows.Of(row, size, 0, p.Strides[i], p.Dilations[i]), -1)
		count = Mul.Of(count, ExpandDims.Of(along, axesFrom(1, len(p.size)-1-i)))
	}
	return count
}
