package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Correlate is the primitive behind convolution, a [device.Conv] over any number
// of spatial axes. Each of its lists has one entry for each of those. The result of
// int16 is int32.
var Correlate graph.Op

func init() {
	define(&Correlate, definition{
		Name: "cross_correlation", Types: 1<<dtype.Float32 | 1<<dtype.Float64 | 1<<dtype.Int16,
		Params: params(graph.Tensor("x"), graph.Tensor("weight"), graph.Ints("strides"), graph.Ints("dilations"),
			graph.Ints("before"), graph.Ints("after"), graph.Int("groups")),
		Infer: correlationType, Grad: correlationGrad,
		Tasks: func(c *call, out array.Array, in []array.Array) []*device.Task {
			return []*device.Task{{Kind: device.Conv, Window: WindowOf(c), Operands: []array.Array{out, in[0], in[1]}}}
		},
	})
}

// WindowOf returns the geometry of a call of [Correlate].
func WindowOf(c *graph.Call) *device.Window {
	return &device.Window{
		Strides: c.Ints("strides"), Dilations: c.Ints("dilations"),
		Before: c.Ints("before"), After: c.Ints("after"), Groups: c.Int("groups"),
	}
}

// weightFault returns an error about the input and the weight of a layer.
func weightFault(c *call, kind error, format string, args ...any) error {
	shapes := []any{shape.Format(c.In[0].Shape()), shape.Format(c.In[1].Shape())}
	return fault.New(kind, "input %s and weight %s: "+format, append(shapes, args...)...)
}

func correlationType(c *call) (graph.Type, error) {
	x, filters, w := c.In[0].Shape(), c.In[1].Shape(), WindowOf(c)
	space := len(x) - 2
	fail := func(kind error, format string, args ...any) (graph.Type, error) {
		return graph.Type{}, weightFault(c, kind, format, args...)
	}
	switch {
	case space < 1 || len(filters) != len(x):
		return fail(fault.Shape, "both need the same rank, of at least 3")
	case c.In[0].DType() != c.In[1].DType():
		return fail(fault.DType, "their types differ")
	case slices.ContainsFunc([][]int{w.Strides, w.Dilations, w.Before, w.After},
		func(list []int) bool { return len(list) != space }):
		return fail(fault.Argument, "strides, dilations and padding need an entry for each of the %d spatial axes",
			space)
	case min(slices.Min(w.Before), slices.Min(w.After)) < 0 ||
		max(slices.Max(w.Before), slices.Max(w.After)) > shape.MaxElements:
		return fail(fault.Argument, "the padding %v, %v is negative or huge", w.Before, w.After)
	case w.Groups < 1 || filters[0] >= 0 && filters[0]%w.Groups != 0:
		return fail(fault.Shape, "the filters do not divide into %d groups", w.Groups)
	case x[1] >= 0 && filters[1] >= 0 && (x[1]%w.Groups != 0 || x[1]/w.Groups != filters[1]):
		return fail(fault.Shape, "the input has %d channels, and %d groups of %d are needed",
			x[1], w.Groups, filters[1])
	}
	dims := []int{x[0], filters[0]}
	for i := range space {
		n, size := x[2+i], filters[2+i]
		if size < 0 {
			n, size = shape.Unknown, 1
		}
		count, err := countWindows(n, w.Before[i]+w.After[i], size, w.Strides[i], w.Dilations[i])
		if err != nil {
			return graph.Type{}, fault.New(fault.Shape, "axis %d of %s: %w", 2+i, shape.Format(x), err)
		}
		dims = append(dims, count)
	}
	return graph.Type{DType: c.In[0].DType().Wide(), Shape: dims}, nil
}

func correlationGrad(c *call, _, g *value, i int) *value {
	x, filters, w := c.In[0], c.In[1], WindowOf(c)
	if shape.Size(x.Shape()) == 0 || shape.Size(filters.Shape()) == 0 {
		return nil
	}
	window := filters.Shape()[2:]
	if i == 0 {
		unseen := make([]int, len(window)) // The cells past the last window.
		for axis, size := range window {
			unseen[axis] = (x.Shape()[2+axis] + w.Before[axis] + w.After[axis] - 1 - (size-1)*w.Dilations[axis]) %
				w.Strides[axis]
		}
		return ConvTranspose.Of(g, filters, nil, w.Strides, slices.Concat(w.Before, w.After),
			w.Dilations, w.Groups, unseen)
	}
	return untaped(func(in []*value) *value {
		return filtersGrad(spatialBorder(in[0], 0, w.Before, w.After), in[1], filters.Shape(), w)
	}, x, g)
}

// mostPatches is how many times the size of the input and the result the matrix of
// patches may be. A 3×3 or a 7×7 of stride 2 is then one product.
const mostPatches = 16

// filtersGrad returns the gradient of filters of shape dims, for x that has its padding.
func filtersGrad(x, g *value, dims []int, w *device.Window) *value {
	if x.Err() != nil {
		return x
	}
	window, pixels := dims[2:], shape.Size(g.Shape())/g.Shape()[1]
	cells := float64(pixels) * float64(x.Shape()[1]) * float64(shape.Size(window))
	if cells > mostPatches*float64(shape.Size(x.Shape())+shape.Size(g.Shape())) {
		// Each half of the window sees x without the cells that only the other half reaches.
		i := slices.IndexFunc(window, func(size int) bool { return size > 1 })
		half := func(first, n int) *value {
			stop := x.Shape()[2+i] - (window[i]-first-n)*w.Dilations[i]
			return filtersGrad(Narrow(x, 2+i, first*w.Dilations[i], stop), g, spliced(dims, 2+i, 1, n), w)
		}
		middle := window[i] / 2
		return Concat.Of([]*value{half(0, middle), half(middle, window[i]-middle)}, 2+i)
	}
	// One product for each group sums over the batch and the positions together.
	n := len(window)
	if dims[1] < fewestInnermost {
		byGroup := func(v *value, order ...[]int) *value {
			return Reshape.Of(Transpose.Of(v, slices.Concat(order...)), []int{w.Groups, -1, pixels})
		}
		seen := byGroup(patches(x, window, w), []int{1}, axesFrom(2+n, n), []int{0}, axesFrom(2, n))
		return Reshape.Of(MatMul.Of(byGroup(g, []int{1, 0}, axesFrom(2, n)), MatrixTranspose.Of(seen)), dims)
	}
	byPixel := func(v *value) *value {
		split := Reshape.Of(v, spliced(v.Shape(), 1, 1, w.Groups, v.Shape()[1]/w.Groups))
		order := slices.Concat([]int{1, 0}, axesFrom(3, v.Rank()-2), []int{2})
		return Reshape.Of(Transpose.Of(split, order), []int{w.Groups, pixels, -1})
	}
	// Flattening copies x unless it has its channels innermost, which spares transposing each tap.
	last := MoveAxis.Of(x, 1, -1)
	seen := patches(MoveAxis.Of(Reshape.Of(Flatten.Of(last), last.Shape()), -1, 1), window, w)
	if seen.Err() != nil {
		return seen
	}
	sums := MatMul.Of(MatrixTranspose.Of(byPixel(g)), byPixel(seen))
	return MoveAxis.Of(Reshape.Of(sums, slices.Concat(dims[:1], window, dims[1:2])), -1, 1)
}

// fewestInnermost is the fewest channels in a group for which patches are copied with those
// innermost, as a convolution writes them.
const fewestInnermost = 8
