package op

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops that answer questions about types and shapes. An operand that stands for a type is
// its name as a string scalar, which a parameter for a type takes too, or else a tensor that has it.
var ResultType, CanCast, IsDType, FloatInfo, IntegerInfo, BroadcastShapes, NamespaceInfo graph.Op

// kinds has the Array API's names for sets of types.
var kinds = map[string]dtype.Set{
	"bool": dtype.Bools, "signed integer": dtype.Signed, "unsigned integer": dtype.Unsigned, "integral": dtype.Integers,
	"real floating": dtype.Floats, "complex floating": dtype.Complexes, "numeric": dtype.Numbers | dtype.Complexes,
}

func init() {
	scalar := func(t dtype.Type) func(*call) (graph.Type, error) {
		return func(*call) (graph.Type, error) { return graph.Type{DType: t}, nil }
	}
	define(&ResultType, definition{
		Name: "result_type", Doc: "The name of the type to which tensors, numbers and types promote.",
		Params: params(graph.Tensors("arrays_and_dtypes")), Infer: scalar(dtype.String), Compose: resultType,
	})
	define(&CanCast, definition{
		Name: "can_cast", Doc: "Whether the type to holds every value of from_. float64 is taken to hold all integers.",
		Params: params(graph.Tensor("from_"), graph.DType("to")), Infer: scalar(dtype.Bool),
		Compose: func(c *call) *value {
			from, err := typeMeant(c.In[0])
			if err != nil {
				return graph.Carry(err)
			}
			to := c.DType("to")
			return graph.From(from == to || to.Represents(from) || from.IsInteger() && to.Real() == dtype.Float64)
		},
	})
	define(&IsDType, definition{
		Name: "isdtype", Params: params(graph.DType("dtype"), graph.Tensors("kind")),
		Doc: `Whether a type is one of some types, or of the kinds "bool", "signed integer", "unsigned integer", ` +
			`"integral", "real floating", "complex floating" and "numeric".`,
		Infer: scalar(dtype.Bool), Compose: isDType,
	})
	defineInfo(&FloatInfo, "finfo",
		"The width, the precision and the range of a float type, or of a complex one's parts.",
		dtype.Floats|dtype.Complexes, []string{"bits", "eps", "max", "min", "smallest_normal", "dtype", "tiny"},
		func(t dtype.Type) []any {
			t = t.Real()
			typed := func(x float64) *value { return As(graph.Operand(x), t) }
			tiny, greatest := normalRange(t)
			least := -greatest
			if t == dtype.Float8E8M0 {
				least = tiny // It has no sign.
			}
			eps := math.Ldexp(1, 1-t.Digits())
			return []any{t.Bits(), typed(eps), typed(greatest), typed(least), typed(tiny), t.String(), typed(tiny)}
		})
	defineInfo(&IntegerInfo, "iinfo", "The width and the range of an integer type.",
		dtype.Integers, []string{"bits", "max", "min", "dtype"},
		func(t dtype.Type) []any {
			least, greatest := t.Range()
			if t == dtype.Uint64 {
				return []any{t.Bits(), greatest, least, t.String()}
			}
			return []any{t.Bits(), int64(greatest), least, t.String()}
		})
	define(&BroadcastShapes, definition{
		Name: "broadcast_shapes", Doc: "The shape to which some shapes broadcast, as an int64 vector.",
		Params: params(graph.Tensors("shapes")), Concrete: true, Infer: broadcastShapesType, Compose: broadcastShapes,
	})
	define(&NamespaceInfo, definition{
		Name: "__array_namespace_info__", Fields: []string{"capabilities", "default_dtypes", "dtypes"},
		Doc: "The names of the optional features of the Array API that weft has, " +
			"of the types of a bare float, complex number and integer, and of all types.",
		ComposeAll: func(*call) []*value {
			names := func(types ...dtype.Type) *value {
				return Stack.Of(several(len(types), func(i int) *value { return graph.From(types[i].String()) }))
			}
			return []*value{
				graph.From([]string{"boolean indexing", "data-dependent shapes"}),
				names(dtype.Float64, dtype.Complex128, dtype.Int64), names((dtype.All | dtype.Complexes).Types()...),
			}
		},
	})
}

// nameIn returns the text of a string scalar, and "" for any other value.
func nameIn(v *value) (string, error) {
	if v.DType() != dtype.String || v.Rank() > 0 {
		return "", nil
	}
	a, err := v.Array()
	if err != nil {
		return "", err
	}
	return a.Get(a.Offset).(string), nil
}

// typeMeant returns the type that an operand names, or else has.
func typeMeant(v *value) (dtype.Type, error) {
	name, err := nameIn(v)
	if name == "" {
		return v.DType(), err
	}
	t, known := dtype.Parse(name)
	if !known {
		return t, fault.New(fault.Argument, "%q is not an element type", name)
	}
	return t, nil
}

func resultType(c *call) *value {
	if len(c.In) == 0 {
		return graph.Failf(fault.Argument, "needs at least one operand")
	}
	operands := slices.Clone(c.In)
	for i, v := range operands {
		t, err := typeMeant(v)
		if err != nil {
			return graph.Carry(err)
		}
		if t != v.DType() {
			operands[i] = ZerosOf(t, nil)
		}
	}
	t, err := graph.Promote(operands...)
	if err != nil {
		return graph.Carry(err)
	}
	return graph.From(t.String())
}

func isDType(c *call) *value {
	var set dtype.Set
	for _, kind := range c.In {
		name, err := nameIn(kind)
		if err != nil {
			return graph.Carry(err)
		}
		members := kinds[name]
		if t, known := dtype.Parse(name); known {
			members = 1 << t
		}
		if members == 0 {
			return graph.Failf(fault.Argument, "kind must name a type or be one of %q", slices.Sorted(maps.Keys(kinds)))
		}
		set |= members
	}
	return graph.From(set.Has(c.DType("dtype")))
}

// defineInfo defines an op whose results are facts about one of some types: tensors, or Go scalars.
func defineInfo(o *graph.Op, name, doc string, types dtype.Set, fields []string, facts func(dtype.Type) []any) {
	define(o, definition{
		Name: name, Doc: doc, Fields: fields, Params: params(graph.Tensor("type")),
		Results: slices.Repeat([]graph.Type{graph.Unknown}, len(fields)),
		ComposeAll: func(c *call) []*value {
			t, err := typeMeant(c.In[0])
			if err == nil && !types.Has(t) {
				err = fault.New(fault.DType, "not defined for %s, only for %s", t, types)
			}
			if err != nil {
				return failed(err)
			}
			list := facts(t)
			return several(len(list), func(i int) *value { return Clone.Of(list[i]) })
		},
	})
}

// normalRange returns the least positive number of a float type that has all its digits, and the greatest finite one.
func normalRange(t dtype.Type) (least, greatest float64) {
	switch t {
	case dtype.Float16:
		return 0x1p-14, 65504
	case dtype.BFloat16:
		return 0x1p-126, 0x1.fep127
	case dtype.Float32:
		return 0x1p-126, math.MaxFloat32
	case dtype.Float64:
		return 0x1p-1022, math.MaxFloat64
	case dtype.Float8E8M0:
		return 0x1p-127, 0x1p127
	default:
		return t.Minifloat().LeastNormal(), t.Minifloat().Greatest
	}
}

func broadcastShapesType(c *call) (graph.Type, error) {
	rank := 0
	for _, v := range c.In {
		if err := cmp.Or(checkVector("each shape", v, 0), checkSizes([]*value{v})); err != nil {
			return graph.Type{}, err
		}
		if n := v.Shape()[0]; min(n, rank) < 0 {
			rank = shape.Unknown
		} else {
			rank = max(rank, n)
		}
	}
	return graph.Type{DType: dtype.Int64, Shape: []int{rank}}, nil
}

func broadcastShapes(c *call) *value {
	_, err := broadcastShapesType(c)
	shapes := make([][]int, len(c.In))
	for i := 0; i < len(shapes) && err == nil; i++ {
		if shapes[i], err = c.In[i].Ints(); err == nil {
			err = shape.Check(shapes[i])
		}
	}
	if err != nil {
		return graph.Carry(err)
	}
	dims, err := shape.Broadcast(shapes...)
	if err != nil {
		return graph.Carry(err)
	}
	return graph.From(dims)
}
