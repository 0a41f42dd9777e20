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

func poolParams(others ...graph.Param) []graph.Param {
	return append(params(graph.Tensor("x"), graph.Ints("size"), graph.Ints("stride").Or(nil), graph.Ints("padding").Or(0),
		graph.Ints("dilation").Or(1), graph.Bool("ceil_mode").Or(false)), others...)
}

func init() {
	define(&MaxPool, definition{
		Name: "max_pool", Fused: true, Doc: "The greatest element of each window of x [batch, channels, space...].",
		Params: poolParams(), Types: dtype.Numeric, Concrete: true, Compose: maxPool,
		Infer: func(c *call) (graph.Type, error) {
			p, err := poolOf(c)
			return shaped(c.In[0], p.dims, err)
		},
	})
	define(&AvgPool, definition{
		Name: "avg_pool", Fused: true, Synonyms: synonyms("average_pool"),
		Doc:    "The mean of each window of x [batch, channels, space...]; count_padding includes the padding's zeros.",
		Params: poolParams(graph.Bool("count_padding").Or(false)), Types: dtype.Numeric, Concrete: true, Compose: avgPool,
		Infer: func(c *call) (graph.Type, error) {
			p, err := poolOf(c)
			return graph.Type{DType: c.In[0].DType().Partner(), Shape: p.dims}, err
		},
	})
}

// pool is the geometry of a pooling.
type pool struct {
	device.Window       // After reaches to the end of the last window.
	padding       []int // The part of After that was asked for.
	size, dims    []int // Of a window and of the result.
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

// spatialBorder pads the spatial axes of x with fill.
func spatialBorder(x *value, fill any, before, after []int) *value {
	if max(slices.Max(before), slices.Max(after)) == 0 {
		return x
	}
	return Border.Of(x, fill, append([]int{0, 0}, before...), append([]int{0, 0}, after...))
}

// patches returns the windows of x, padded with fill, as a view of shape
// [batch, channels, positions..., size...].
func patches(x *value, fill any, size []int, w *device.Window) *value {
	x = spatialBorder(x, fill, w.Before, w.After)
	for i := range size {
		x = Windows.Of(x, size[i], 2+i, w.Strides[i], w.Dilations[i])
	}
	return x
}

// windowAxes returns the axes of the pool's patches that run through a window.
func (p *pool) windowAxes() []int { return shape.Iota(len(p.dims) + len(p.size))[len(p.dims):] }

func maxPool(c *call) *value {
	p, err := poolOf(c)
	if err != nil {
		return graph.Carry(err)
	}
	least, _ := Limits(c.In[0].DType())
	return Max.Of(patches(c.In[0], least, p.size, &p.Window), p.windowAxes())
}

func avgPool(c *call) *value {
	p, err := poolOf(c)
	if err != nil {
		return graph.Carry(err)
	}
	x, t := c.In[0], c.In[0].DType().Partner()
	total := Sum.Of(patches(x, 0, p.size, &p.Window), p.windowAxes(), false, t.Wide())

	// The divisor is the same sum over an image with a one in each cell that counts.
	counted, rest := append([]int{1, 1}, x.Shape()[2:]...), p.Window
	if c.Bool("count_padding") {
		rest.Before, rest.After = make([]int, len(p.size)), slices.Clone(p.After)
		for i, after := range p.padding {
			counted[2+i] += p.Before[i] + after
			rest.After[i] -= after
		}
	}
	if max(slices.Max(rest.Before), slices.Max(rest.After)) == 0 {
		return As(Div.Of(total, shape.Size(p.size)), t)
	}
	ones := BroadcastTo.Of(As(graph.Operand(1), t.Wide()), counted)
	return As(Div.Of(total, Sum.Of(patches(ones, 0, p.size, &rest), p.windowAxes())), t)
}
