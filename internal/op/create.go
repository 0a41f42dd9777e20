package op

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops that make a tensor. Positions counts along an axis of x, as a vector.
var (
	Zeros, Ones, Full, ZerosLike, OnesLike, FullLike, AsArray, Clone graph.Op
	Arange, Linspace, Eye, OneHot, Tril, Triu, ShapeOf, Positions    graph.Op
)

func init() {
	defineFills()
	define(&Clone, definition{
		Name: "clone", Synonyms: synonyms("contiguous", "ascontiguousarray"), Doc: "A dense copy of x.",
		Params:  params(graph.Tensor("x")),
		Compose: func(c *call) *value { return copyAs(c.In[0], c.In[0].DType()) },
	})
	define(&AsArray, definition{
		Name: "asarray", Synonyms: synonyms("array", "tensor", "from_dlpack"),
		Doc:     "obj as a tensor, of its own type or another.",
		Params:  params(graph.Tensor("obj"), graph.DType("dtype").Or(nil)),
		Compose: func(c *call) *value { return As(c.In[0], typeOr(c, c.In[0].DType())) },
	})
	defineSized(&ShapeOf, definition{
		Name: "shape", Doc: "The sizes of x, as an int64 vector.", Params: params(graph.Tensor("x")),
		Infer: func(c *call) (graph.Type, error) {
			return graph.Type{DType: dtype.Int64, Shape: []int{c.In[0].Rank()}}, nil
		},
	}, func(c *call, _ graph.Type) *value { return graph.From(c.In[0].Shape()) })
	defineSized(&Positions, definition{
		Name: "positions", Params: params(graph.Tensor("x"), graph.Int("axis")),
		Infer: func(c *call) (graph.Type, error) {
			axes, err := shape.Axes([]int{c.Int("axis")}, c.In[0].Rank())
			return graph.Type{DType: dtype.Int64, Shape: shape.Pick(c.In[0].Shape(), axes)}, err
		},
	}, func(c *call, result graph.Type) *value { return graph.Iota(c.In[0], result.Shape[0]) })
	defineRanges()
	defineMatrices()
}

// typeOr returns the parameter "dtype", or t if that is absent.
func typeOr(c *call, t dtype.Type) dtype.Type { return cmp.Or(c.DType("dtype"), t) }

// copyAs returns x in type t and in memory of its own.
func copyAs(x *value, t dtype.Type) *value { return Cast.Of(x.As(t), t) }

// beside returns v on the device of x.
func beside(x, v *value) *value {
	if x.Device() == nil {
		return v
	}
	return v.To(x.Device())
}

func defineFills() {
	dims, like := graph.Ints("shape"), graph.Tensor("x")
	fill, typed := graph.Tensor("fill_value"), graph.DType("dtype").Or(nil)
	define(&Full, definition{
		Name: "full", Doc: "A tensor of a shape that holds fill_value everywhere.", Params: params(dims, fill, typed),
		Compose: func(c *call) *value {
			t := typeOr(c, c.In[0].DType())
			return copyAs(BroadcastTo.Of(c.In[0].As(t), c.Ints("shape")), t)
		},
	})
	define(&FullLike, definition{
		Name:   "full_like",
		Doc:    "A tensor of x's shape and type that holds fill_value everywhere.",
		Params: params(like, fill, typed),
		Compose: func(c *call) *value {
			t := typeOr(c, c.In[0].DType())
			return copyAs(BroadcastLike.Of(beside(c.In[0], c.In[1].As(t)), c.In[0]), t)
		},
	})
	constant := func(o, oLike *graph.Op, name string, others []string, element func(dtype.Type) any) {
		define(o, definition{
			Name: name, Synonyms: others,
			Doc:    "A tensor of " + name + ".",
			Params: params(dims, typed.Or(dtype.Float64)),
			Compose: func(c *call) *value {
				return Full.Of(c.Ints("shape"), element(c.DType("dtype")), c.DType("dtype"))
			},
		})
		var othersLike []string
		for _, other := range others {
			othersLike = append(othersLike, other+"_like")
		}
		define(oLike, definition{
			Name: name + "_like", Synonyms: othersLike,
			Doc:    "A tensor of " + name + " with x's shape and type.",
			Params: params(like, typed),
			Compose: func(c *call) *value {
				return FullLike.Of(c.In[0], element(typeOr(c, c.In[0].DType())), c.Attr("dtype"))
			},
		})
	}
	constant(&Zeros, &ZerosLike, "zeros", synonyms("empty"), func(t dtype.Type) any { return ZerosOf(t, nil) })
	constant(&Ones, &OnesLike, "ones", nil, func(dtype.Type) any { return 1 })
}

func defineRanges() {
	define(&Arange, definition{
		Name: "arange", Synonyms: synonyms("range"),
		Doc: "The numbers from start up to but not including stop, step apart; or with no stop, from 0 up to start.",
		Params: params(graph.Tensor("start"), graph.Tensor("stop").Or(nil), graph.Tensor("step").Or(1),
			graph.DType("dtype").Or(nil)),
		Types: dtype.Numbers, Concrete: true,
		Infer: func(c *call) (graph.Type, error) {
			t, n, err := progressionOf(c).measure()
			if graph.NeedsData(err) {
				n, err = progressionOf(c).count(), nil
			}
			return graph.Type{DType: typeOr(c, t), Shape: []int{n}}, err
		},
		Compose: func(c *call) *value {
			p := progressionOf(c)
			t, n, err := p.measure()
			if err != nil {
				return graph.Carry(err)
			}
			exact := dtype.Int64 // The sum wraps, so this serves uint64 too.
			if t.IsFloat() {
				exact = dtype.Float64
			}
			start, step := As(p.start.As(p.start.DType()), exact), As(p.step.As(p.step.DType()), exact)
			return As(Add.Of(start, Mul.Of(graph.Iota(graph.Leading(c.In), n), step)), typeOr(c, t))
		},
	})
	define(&Linspace, definition{
		Name: "linspace", Doc: "num evenly spaced numbers from start to stop, on a new first axis.",
		Params: params(graph.Tensor("start"), graph.Tensor("stop"), graph.Int("num").Or(50),
			graph.DType("dtype").Or(nil), graph.Bool("endpoint").Or(true)),
		Types: dtype.Numeric, Compose: linspace,
	})
}

// progression is the arguments of arange.
type progression struct{ start, stop, step *value }

func progressionOf(c *call) progression {
	if stop := c.Tensor("stop"); stop != nil {
		return progression{c.In[0], stop, c.Tensor("step")}
	}
	return progression{graph.Operand(0), c.In[0], c.Tensor("step")}
}

// measure returns the type and the number of the terms. It counts integers exactly.
func (p progression) measure() (dtype.Type, int, error) {
	t, err := graph.Promote(p.start, p.stop, p.step)
	if err != nil {
		return t, 0, err
	}
	var terms [3]big.Float
	for i, v := range []*value{p.start, p.stop, p.step} {
		if v.Rank() != 0 {
			return t, 0, fault.New(fault.Shape, "start, stop and step must be scalars, not %s", shape.Format(v.Shape()))
		}
		a, err := v.Array()
		if err != nil {
			return t, 0, err
		}
		if _, ok := terms[i].SetPrec(128).SetString(fmt.Sprint(a.Get(a.Offset))); !ok || terms[i].IsInf() {
			return t, 0, fault.New(fault.Argument, "start, stop and step must be finite numbers, not %v",
				a.Get(a.Offset))
		}
		if t.IsFloat() {
			terms[i].SetPrec(53)
		}
	}
	start, stop, step := &terms[0], &terms[1], &terms[2]
	if step.Sign() == 0 {
		return t, 0, fault.New(fault.Argument, "the step is zero")
	}
	n, _ := stop.Quo(stop.Sub(stop, start), step).Float64()
	if n > shape.MaxElements {
		return t, 0, fault.New(fault.Limit, "%g elements are too many", n)
	}
	return t, int(math.Ceil(max(n, 0))), nil
}

func linspace(c *call) *value {
	common, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	n, t := c.Int("num"), typeOr(c, common.Partner())
	start, stop := As(c.In[0], dtype.Float64), As(c.In[1], dtype.Float64)
	i := ExpandDims.Of(graph.Iota(graph.Leading(c.In), n), axesFrom(1, max(start.Rank(), stop.Rank())))
	steps := n
	if c.Bool("endpoint") {
		steps--
	}
	steps = max(steps, 1)
	y := Where.Of(Equal.Of(i, steps), stop, Add.Of(Mul.Of(i, Div.Of(Sub.Of(stop, start), steps)), start))
	if t.IsInteger() {
		y = Floor.Of(y)
	}
	return As(y, t)
}

func defineMatrices() {
	define(&Eye, definition{
		Name: "eye", Doc: "A matrix with ones on its k-th diagonal and zeros elsewhere.",
		Params: params(graph.Int("n_rows"), graph.Int("n_cols").Or(nil), graph.Int("k").Or(0),
			graph.DType("dtype").Or(dtype.Float64)),
		Compose: func(c *call) *value {
			dims := []int{c.Int("n_rows"), c.Int("n_rows")}
			if c.Has("n_cols") {
				dims[1] = c.Int("n_cols")
			}
			if err := graph.Admit(c.DType("dtype"), dims); err != nil {
				return graph.Carry(err)
			}
			return As(againstDiagonal(&Equal, ZerosOf(dtype.Bool, dims), c.Int("k")), c.DType("dtype"))
		},
	})
	triangle := func(o *graph.Op, name, doc string, kept *graph.Op) {
		define(o, definition{
			Name: name, Doc: doc, Params: params(graph.Tensor("x"), graph.Int("k").Or(0)), Fused: true,
			Compose: func(c *call) *value {
				x := c.In[0]
				return Where.Of(againstDiagonal(kept, x, c.Int("k")), x, ZerosOf(x.DType(), nil))
			},
		})
	}
	triangle(&Tril, "tril", "x with zeros above the k-th diagonal of its last two axes.", &LessEqual)
	triangle(&Triu, "triu", "x with zeros below the k-th diagonal of its last two axes.", &GreaterEqual)
	define(&OneHot, definition{
		Name: "one_hot", Doc: "A new axis of num_classes zeros with a one at the position in x, if that is in range.",
		Params: params(graph.Tensor("x"), graph.Int("num_classes"), graph.Int("axis").Or(-1),
			graph.DType("dtype").Or(dtype.Float32)),
		Types: dtype.Integers,
		Compose: func(c *call) *value {
			x := c.In[0]
			axis, err := shape.Axis(c.Int("axis"), x.Rank()+1)
			if err != nil {
				return graph.Carry(err)
			}
			classes := ExpandDims.Of(graph.Iota(x, c.Int("num_classes")), axesFrom(1, x.Rank()-axis))
			return As(Equal.Of(ExpandDims.Of(x, axis), classes), c.DType("dtype"))
		},
	})
}

// againstDiagonal compares the column of each cell in x's last two axes with the
// column at which the k-th diagonal crosses its row.
func againstDiagonal(compare *graph.Op, x *value, k int) *value {
	if x.Rank() < 2 {
		return graph.Carry(errNoMatrix(x))
	}
	k = min(max(k, -shape.MaxElements), shape.MaxElements)
	columns, crossings := Positions.Of(x, -1), Add.Of(Positions.Of(x, -2), k)
	if sides := x.Shape()[x.Rank()-2:]; slices.Min(sides) >= 0 && max(slices.Max(sides), k, -k) < 1<<30 {
		columns, crossings = As(columns, dtype.Int32), As(crossings, dtype.Int32) // A vector holds twice as many.
	}
	return compare.Of(columns, ExpandDims.Of(crossings, 1))
}

func errNoMatrix(x *value) error {
	return fault.New(fault.Shape, "needs at least two axes, and %s has %d", shape.Format(x.Shape()), x.Rank())
}
