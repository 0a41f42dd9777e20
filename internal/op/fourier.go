package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/fourier"
	"github.com/weft/weft/internal/graph"
)

// The Fourier transforms along any axes, and what goes with them.
var (
	FFTN, IFFTN, RFFTN, IRFFTN, HFFTN, IHFFTN graph.Op
	FFTFreq, RFFTFreq, FFTShift, IFFTShift    graph.Op
)

// Fourier is the primitive behind them: a [fourier.Transform] along the last axis. With half, one side
// is real and the other has only the first n/2+1 bins. Without it, the result is complex.
var Fourier graph.Op

// transformKind tells the transforms apart. real and hermitian say what the operand is along the last of its axes.
type transformKind struct{ inverse, real, hermitian bool }

func init() {
	define(&Fourier, definition{
		Name: "fourier", Types: 1<<dtype.Float32 | 1<<dtype.Float64 | dtype.Complexes,
		Params: params(graph.Tensor("x"), graph.Int("n"), graph.Bool("inverse"), graph.Bool("half"),
			graph.Float("scale")),
		Infer: func(c *call) (graph.Type, error) {
			x, n := c.In[0], c.Int("n")
			t, taken, given := x.DType().Complex(), n, n
			if c.Bool("half") && x.IsComplex() {
				t, taken = t.Real(), n/2+1
			} else if c.Bool("half") {
				given = n/2 + 1
			}
			_, err := shape.Same(x.Shape()[x.Rank()-1:], []int{taken})
			return graph.Type{DType: t, Shape: spliced(x.Shape(), x.Rank()-1, 1, given)}, err
		},
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			t := fourier.Transform{Length: c.Int("n"), Inverse: c.Bool("inverse"), Scale: c.Float("scale")}
			return t.Rows(x, out, in[0])
		},
		Grad: fourierGrad,
	})
	for _, t := range []struct {
		general   *graph.Op
		name, doc string
		kind      transformKind
	}{
		{&FFTN, "fft", "The discrete Fourier transform", transformKind{}},
		{&IFFTN, "ifft", "The inverse of fft", transformKind{inverse: true}},
		{&RFFTN, "rfft", "The first n/2+1 bins of fft, for real x", transformKind{real: true}},
		{&IRFFTN, "irfft", "The inverse of rfft", transformKind{inverse: true, hermitian: true}},
		{&HFFTN, "hfft", "The real fft of a Hermitian signal, given its first half", transformKind{hermitian: true}},
		{&IHFFTN, "ihfft", "The inverse of hfft", transformKind{inverse: true, real: true}},
	} {
		x, norm := graph.Tensor("x"), graph.String("norm").Or("backward")
		defineTransform(new(graph.Op), t.kind, definition{
			Name: t.name, Doc: t.doc + ", of length n along an axis. x is cut, or padded with zeros.",
			Params: params(x, graph.Int("n").Or(nil), graph.Int("axis").Or(-1), norm),
		})
		defineTransform(t.general, t.kind, definition{
			Name: t.name + "n", Doc: t.name + " along several axes, or along all, with the lengths s.",
			Params: params(x, graph.Ints("s").Or(nil), graph.Ints("axes").Or(nil), norm),
		})
		defineTransform(new(graph.Op), t.kind, definition{
			Name: t.name + "2", Doc: t.name + "n along the last two axes.",
			Params: params(x, graph.Ints("s").Or(nil), graph.Ints("axes").Or([]int{-2, -1}), norm),
		})
	}
	defineFrequencies(&FFTFreq, "fftfreq", "fft", func(n int) *value {
		return Roll.Of(Sub.Of(Iota(n), n/2), -(n / 2))
	})
	defineFrequencies(&RFFTFreq, "rfftfreq", "rfft", func(n int) *value { return Iota(n/2 + 1) })
	defineShift(&FFTShift, "fftshift", "x with the bin of frequency 0 in the middle of some axes, or of all.", 1)
	defineShift(&IFFTShift, "ifftshift", "The inverse of fftshift.", -1)
}

// fourierGrad is the transform the other way. Of half a spectrum, the bins between the ends stand for two each.
func fourierGrad(c *call, _, g *value, _ int) *value {
	n, half := c.Int("n"), c.Bool("half")
	back := func(g *value) *value { return Fourier.Of(g, n, !c.Bool("inverse"), half, c.Float("scale")) }
	if !half {
		return back(g)
	}
	twice := Mul.Of(graph.Iota(g, n/2+1), 2)
	shares := As(Where.Of(Or.Of(Equal.Of(twice, 0), Equal.Of(twice, n)), 1, 2), g.DType().Real())
	if c.In[0].IsComplex() {
		return partsOf(back(g)).scaled(shares).joined()
	}
	return back(partsOf(g).scaled(Reciprocal.Of(shares)).joined())
}

// transformed is the axes of a transform, and its length along each.
type transformed struct{ axes, lengths []int }

func (k transformKind) measure(c *call) (t transformed, err error) {
	x := c.In[0]
	// The second and third parameters are a number each, or a list each.
	list := func(attr any) []int {
		if n, single := attr.(int); single {
			return []int{n}
		}
		ints, _ := attr.([]int)
		return ints
	}
	given, axes := list(c.Attrs[1]), list(c.Attrs[2])
	if axes == nil && given != nil {
		axes = axesFrom(0, len(given))
		for i := range axes {
			axes[i] -= len(given)
		}
	}
	switch t.axes, err = shape.Axes(axes, x.Rank()); {
	case err != nil:
		return t, err
	case len(t.axes) == 0:
		return t, fault.New(fault.Shape, "there is no axis to transform along")
	case given != nil && len(given) != len(t.axes):
		return t, fault.New(fault.Argument, "there are %d lengths for %d axes", len(given), len(t.axes))
	case !slices.Contains([]string{"backward", "ortho", "forward"}, c.Text("norm")):
		return t, fault.New(fault.Argument, `norm must be "backward", "ortho" or "forward", not %q`, c.Text("norm"))
	}
	t.lengths = shape.Pick(x.Shape(), t.axes)
	for i, n := range t.lengths {
		switch {
		case given != nil && (given[i] != -1 || c.Op.Params[1].Kind == graph.IntParam): // In a list, -1 keeps the size.
			n = given[i]
		case n < 0:
			continue
		case given == nil && k.hermitian && i == len(t.axes)-1:
			n = 2 * (n - 1)
		}
		t.lengths[i] = n
		if n < 1 || n > shape.MaxElements {
			return t, fault.New(fault.Argument, "the length along axis %d is %d, and must be positive and not huge",
				t.axes[i], n)
		}
	}
	return t, nil
}

func defineTransform(o *graph.Op, k transformKind, d definition) {
	d.Types = anyNumber
	if k.real {
		d.Types = dtype.Numeric
	}
	d.Infer = func(c *call) (graph.Type, error) {
		t, err := k.measure(c)
		if err != nil {
			return graph.Type{}, err
		}
		result, last := graph.Type{DType: c.In[0].DType().Complex(), Shape: sizes(c.In[0])}, len(t.axes)-1
		for i, n := range t.lengths {
			switch halved := i == last && (k.real || k.hermitian); {
			case halved && n < 0:
				n = shape.Unknown
			case halved && k.real:
				n = n/2 + 1
			}
			result.Shape[t.axes[i]] = n
		}
		if k.hermitian {
			result.DType = result.DType.Real()
		}
		return result, nil
	}
	defineSized(o, d, func(c *call, _ graph.Type) *value {
		t, _ := k.measure(c)
		x, last := widened(c.In[0]), len(t.axes)-1
		// A real operand is halved first, and a real result comes last.
		order := shape.Iota(len(t.axes))
		if !k.hermitian {
			slices.Reverse(order)
		}
		for _, i := range order {
			x = k.along(c, x, t.axes[i], t.lengths[i], i == last && (k.real || k.hermitian))
		}
		if t.axes[order[last]] != x.Rank()-1 {
			return Clone.Of(x)
		}
		return x
	})
}

// along transforms x along one axis.
func (k transformKind) along(c *call, x *value, axis, n int, half bool) *value {
	if x.Err() != nil {
		return x
	}
	needed, last := n, x.Rank()-1
	if half && k.hermitian {
		x, needed = As(x, x.DType().Complex()), n/2+1
	}
	switch given := c.In[0].Shape()[axis]; {
	case given > needed:
		x = Narrow(x, axis, 0, needed)
	case given < needed:
		x = padAxis(x, axis, 0, needed-given, 0)
	}
	scale := 1.0
	switch norm := c.Text("norm"); {
	case norm == "ortho":
		scale = 1 / math.Sqrt(float64(n))
	case k.inverse == (norm == "backward"):
		scale = 1 / float64(n)
	}
	if axis == last {
		return within(c, &Fourier, x, n, k.inverse, half, scale)
	}
	return SwapAxes.Of(within(c, &Fourier, SwapAxes.Of(x, axis, last), n, k.inverse, half, scale), axis, last)
}

func defineFrequencies(o *graph.Op, name, transform string, cycles func(n int) *value) {
	define(o, definition{
		Name: name, Doc: "The frequency of each bin of " + transform + ", for n samples that are d apart.",
		Params: params(graph.Int("n"), graph.Tensor("d").Or(1.0), graph.DType("dtype").Or(dtype.Float64)),
		Types:  dtype.Numbers,
		Compose: func(c *call) *value {
			n, t := c.Int("n"), c.DType("dtype")
			if n < 1 || !t.IsFloat() {
				return graph.Failf(fault.Argument, "n must be positive and dtype a float, not %d and %s", n, t)
			}
			return As(Mul.Of(cycles(n), Reciprocal.Of(Mul.Of(As(c.In[0], dtype.Float64), n))), t)
		},
	})
}

func defineShift(o *graph.Op, name, doc string, sign int) {
	defineSized(o, definition{
		Name: name, Doc: doc, Params: params(graph.Tensor("x"), graph.Ints("axes").Or(nil)),
		Infer: func(c *call) (graph.Type, error) {
			_, err := shape.Axes(c.Ints("axes"), c.In[0].Rank())
			return c.In[0].Type(), err
		},
	}, func(c *call, result graph.Type) *value {
		axes, _ := shape.Axes(c.Ints("axes"), len(result.Shape))
		shifts := shape.Pick(result.Shape, axes)
		for i, n := range shifts {
			shifts[i] = sign * (n / 2)
		}
		return Roll.Of(c.In[0], shifts, axes)
	})
}
