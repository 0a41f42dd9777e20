package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

func transposedConvType(c *call) (graph.Type, error) {
	x, filters, groups := c.In[0].Shape(), c.In[1].Shape(), c.Int("groups")
	t, err := floatResult(c.In...)
	if err != nil {
		return graph.Type{}, err
	}
	w, err := spatialWindow(c, c.Ints("stride"))
	if err != nil {
		return graph.Type{}, err
	}
	extra, err := perSpatialAxis("output padding", c.Ints("output_padding"), len(w.Strides), 0)
	if err != nil {
		return graph.Type{}, err
	}
	if len(filters) != len(x) {
		return graph.Type{}, weightFault(c, fault.Shape, "both need the same rank")
	}
	if channels, ok := shape.Unify(x[1], filters[0]); !ok {
		return graph.Type{}, weightFault(c, fault.Shape, "the input has %d channels, and %d are needed",
			x[1], filters[0])
	} else if groups < 1 || channels >= 0 && channels%groups != 0 ||
		shape.CheckLimits([]int{groups, filters[1]}) != nil {
		return graph.Type{}, weightFault(c, fault.Shape, "the channels do not divide into %d groups", groups)
	}
	dims := []int{x[0], shape.Mul(filters[1], groups)}
	for i, stride := range w.Strides {
		n, size := x[2+i], filters[2+i]
		if n < 0 || size < 0 {
			dims = append(dims, shape.Unknown)
			continue
		}
		if shape.CheckLimits([]int{n, stride}) != nil || shape.CheckLimits([]int{size, w.Dilations[i]}) != nil {
			return graph.Type{}, weightFault(c, fault.Limit, "axis %d of the result is too long", 2+i)
		}
		length := (n-1)*stride + (size-1)*w.Dilations[i] + 1 + extra[i] - w.Before[i] - w.After[i]
		if min(n, size) == 0 || length < 0 {
			return graph.Type{}, weightFault(c, fault.Shape,
				"axis %d is empty, or its padding crops more than there is", 2+i)
		}
		dims = append(dims, length)
	}
	return graph.Type{DType: t, Shape: dims}, checkChannels("bias", c.Tensor("bias"), dims)
}

// transposedConv uses that the outputs of one phase, which lie a stride apart,
// are a plain convolution of x with some of the taps. A convolution computes
// several phases as channels of their own, and the phases are then interleaved.
func transposedConv(c *call, result graph.Type) *value {
	if shape.Size(result.Shape) == 0 {
		return ZerosOf(result.DType, result.Shape)
	}
	w, _ := spatialWindow(c, c.Ints("stride"))
	w.Groups = c.Int("groups")
	t, n := result.DType.Wide(), len(w.Strides)
	x, weight := As(c.In[0], t), As(c.In[1], t)
	filters, dilations := phaseFilters(weight, w, w.Groups)
	if filters.Err() != nil {
		return filters
	}
	p := phased{x: x, Window: device.Window{Dilations: dilations, Groups: w.Groups}}
	crop := make([]shape.Index, 1+n)
	for i, stride := range w.Strides {
		reach := (filters.Shape()[3+n+i] - 1) * dilations[i]
		start, stop := w.Before[i], w.Before[i]+result.Shape[2+i]
		skipped := min(start/stride, reach)
		p.Before = append(p.Before, reach-skipped)
		p.After = append(p.After, max(0, (stop+stride-1)/stride-x.Shape()[2+i]))
		p.full = append(p.full, ((weight.Shape()[2+i]-1)*w.Dilations[i])%stride+1)
		crop[1+i] = shape.Index{Kind: shape.Span, Start: start - skipped*stride, Stop: stop - skipped*stride, Step: 1}
	}
	y := p.along(0, filters, p.Before)
	if y.Err() != nil {
		return y
	}
	dims := slices.Clone(result.Shape[:1])
	for i, stride := range w.Strides {
		dims = append(dims, y.Shape()[1+2*i]*stride)
	}
	y = MoveAxis.Of(Slice.Of(Reshape.Of(y, append(dims, result.Shape[1])), crop), -1, 1)
	if y.Err() == nil && y.Traced() {
		y = withGradient(y, []*value{x, weight}, func(in []*value, g *value) []*value {
			return transposedConvGrads(in[0], in[1], g, &w)
		})
	}
	if bias := c.Tensor("bias"); bias != nil {
		return As(Add.Of(y, perChannel("bias", bias, y, t)), result.DType)
	}
	return Cast.Of(y, result.DType) // The result is dense, as any but a view's is.
}

// phased is the convolutions of x for the phases of a transposed one. Their strides are 1.
type phased struct {
	x *value
	device.Window
	full []int // For each axis, the phases that have every tap. The others lack the first.
}

// fewestApart is the fewest filters that are worth a convolution of their own.
const fewestApart = 16

// along returns the result for some of [phaseFilters], as [batch, (positions, phases)..., groups,
// outputs/groups]. From an axis on, it leaves out the taps that phases lack.
func (p *phased) along(axis int, filters *value, before []int) *value {
	n, dims := len(p.full), filters.Shape()
	if filters.Err() != nil || axis == n {
		return p.convolve(filters, before)
	}
	phases, full, taps := dims[1+axis], p.full[axis], 3+n+axis
	if min(full, phases-full)*shape.Size(dims[1:2+n])/phases < fewestApart ||
		dims[taps] > 1 && before[axis] < p.Dilations[axis] {
		return p.along(axis+1, filters, before)
	}
	y := p.along(axis+1, Narrow(filters, 1+axis, 0, full), before)
	if dims[taps] == 1 {
		return padAxis(y, 2+2*axis, 0, phases-full, 0)
	}
	shorter := Narrow(Narrow(filters, 1+axis, full, phases), taps, 1, dims[taps])
	rest := p.along(axis+1, shorter, spliced(before, axis, 1, before[axis]-p.Dilations[axis]))
	return Concat.Of([]*value{y, rest}, 2+2*axis)
}

func (p *phased) convolve(filters *value, before []int) *value {
	if filters.Err() != nil {
		return filters
	}
	n, dims := len(p.full), filters.Shape()
	strides := slices.Repeat([]int{1}, n)
	y := Correlate.Of(p.x, Flatten.Of(filters, 0, 1+n), strides, p.Dilations, before, p.After, p.Groups)
	if y.Err() != nil {
		return y
	}
	order := []int{0}
	for i := range n {
		order = append(order, 3+n+i, 2+i)
	}
	return Transpose.Of(Reshape.Of(y, slices.Concat(y.Shape()[:1], dims[:2+n], y.Shape()[2:])), append(order, 1, 2+n))
}

// transposedConvGrads uses that the gradient of a transposed convolution is a plain one.
func transposedConvGrads(x, weight, g *value, w *device.Window) []*value {
	if shape.Size(x.Shape()) == 0 {
		return []*value{nil, nil}
	}
	// What the output padding has added meets no tap.
	after := slices.Clone(w.After)
	for i, stride := range w.Strides {
		reach := (x.Shape()[2+i]-1)*stride + (weight.Shape()[2+i]-1)*w.Dilations[i] + 1 - w.Before[i]
		if reach <= 0 {
			return []*value{nil, nil}
		}
		g = Narrow(g, 2+i, 0, reach)
		after[i] = reach - g.Shape()[2+i]
	}
	return []*value{
		Correlate.Of(g, weight, w.Strides, w.Dilations, w.Before, after, w.Groups),
		untaped(func(in []*value) *value {
			return filtersGrad(spatialBorder(in[0], 0, w.Before, after), in[1], weight.Shape(), w)
		}, g, x),
	}
}

// phaseFilters turns the weight of a transposed convolution into filters of shape
// [groups, phases..., outputs/groups, channels/groups, taps...], and returns their dilations.
func phaseFilters(weight *value, w device.Window, groups int) (*value, []int) {
	dims := weight.Shape()
	dilations := slices.Clone(w.Dilations)
	split := []int{groups, dims[0] / groups, dims[1]}
	flip := make([]shape.Index, 3)
	var phases, taps []int
	for i, stride := range w.Strides {
		// Across several phases a dilation has no one step, so its gaps are spelt out.
		gap := 1
		if stride > 1 {
			gap, dilations[i] = dilations[i], 1
		}
		span := (dims[2+i]-1)*gap + 1
		count := (span + stride - 1) / stride
		if count*stride != dims[2+i] {
			spread := sizes(weight)
			spread[2+i] = count * stride
			weight = With.Of(ZerosOf(weight.DType(), spread), weight,
				Along(2+i, shape.Index{Kind: shape.Span, Stop: span, Step: gap}))
			if weight.Err() != nil {
				return weight, nil
			}
		}
		split = append(split, count, stride)
		flip = append(flip, shape.Index{Kind: shape.Span, Start: shape.Open, Stop: shape.Open, Step: -1}, shape.Index{})
		taps, phases = append(taps, 3+2*i), append(phases, 4+2*i)
	}
	order := slices.Concat([]int{0}, phases, []int{2, 1}, taps)
	return Transpose.Of(Slice.Of(Reshape.Of(weight, split), flip), order), dilations
}
