package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() {
	define(classical+"Scaler", 1, "N -> float32", func(n *Node) kernel {
		offset, scale := n.floats("offset"), n.floats("scale")
		return func(c *call) *value {
			x := realFeatures(c.in[0])
			return op.Mul.Of(op.Sub.Of(x, perFeature(offset, 0, x)), perFeature(scale, 1, x))
		}
	})
	define(classical+"Normalizer", 1, "N -> float32", func(n *Node) kernel {
		norm := n.choice("norm", "MAX", "L1", "L2")
		return func(c *call) *value {
			x := realFeatures(c.in[0])
			ranked(x, "the input", 1, 2)
			size := op.Max.Of(x, -1, true)
			if norm != "MAX" {
				size = op.VectorNorm.Of(x, -1, true, either(norm == "L1", 1, 2))
			}
			return op.Div.Of(x, op.Where.Of(op.Equal.Of(size, 0), 1, size))
		}
	})
	define(classical+"Binarizer", 1, "N -> N", func(n *Node) kernel {
		threshold := n.float("threshold", 0)
		return func(c *call) *value { return op.Greater.Of(widened(c.in[0]), threshold) }
	})
	define(classical+"Imputer", 1, "N -> N", func(n *Node) kernel {
		reals, whole := n.floats("imputed_value_floats"), n.int64s("imputed_value_int64s")
		absentReal, absentWhole := n.float("replaced_value_float", 0), n.int64("replaced_value_int64", 0)
		return func(c *call) *value {
			x := c.in[0]
			require(either(x.DType().IsFloat(), len(reals), len(whole)) > 0,
				fault.DType, "there are no imputed values for %s", x.DType())
			if !x.DType().IsFloat() {
				return op.Where.Of(op.Equal.Of(x, absentWhole), perFeature(whole, 0, x), x)
			}
			return op.Where.Of(either(math.IsNaN(absentReal), op.IsNaN.Of(x), op.Equal.Of(x, absentReal)),
				perFeature(reals, 0, x), x)
		}
	})
	define(classical+"ArrayFeatureExtractor", 1, "T, int -> T", plain(func(c *call) *value {
		x := c.in[0]
		if x.Rank() == 1 {
			x = samples(x)
		}
		return op.Take.Of(x, reshape(c.in[1], shape.Size(c.in[1].Shape())), -1)
	}))
	define(classical+"FeatureVectorizer", 1, "N... -> float32", func(n *Node) kernel {
		widths := n.ints("inputdimensions")
		require(len(widths) == len(n.Inputs),
			fault.Format, "inputdimensions %v must have an entry for each of %d inputs", widths, len(n.Inputs))
		return func(c *call) *value {
			parts := make([]*value, len(widths))
			for i, x := range c.in {
				dims := ranked(x, "an input", 1, shape.MaxRank)
				rows := min(len(dims)-1, 1)
				x = reshape(x, shape.Size(dims[:rows]), shape.Size(dims[rows:]))
				parts[i] = pad(x, []int{0, widths[i] - x.Shape()[1]}, []int{1}, "constant", nil)
			}
			return op.Concat.Of(parts, 1)
		}
	})
	// The loader has made the map a matrix, with a column for each key of the vocabulary.
	define(classical+"DictVectorizer", 1, "T -> T", func(n *Node) kernel {
		width := noteLabels(n, n.Proto.Inputs[0], n.texts("string_vocabulary"), n.int64s("int64_vocabulary"))
		return func(c *call) *value {
			require(ranked(c.in[0], "the input", 2, 2)[1] == width,
				fault.Shape, "the input %v must have a column for each of %d keys", c.in[0].Shape(), width)
			return c.in[0]
		}
	})
	defineEncoders()
}

// realFeatures returns numbers as float32, unless they are float64.
func realFeatures(x *value) *value {
	return op.As(x, either(x.DType() == dtype.Float64, dtype.Float64, dtype.Float32))
}

// perFeature returns a list that has a number for all features of x, or for each.
func perFeature[T float32 | int64](list []T, otherwise T, x *value) *value {
	if len(list) == 0 {
		list = []T{otherwise}
	}
	v := perColumn(constant(list))
	check(shape.CheckStretch(v.Shape(), x.Shape()))
	return op.As(v, x.DType())
}

func defineEncoders() {
	define(classical+"OneHotEncoder", 1, "_ -> float32", func(n *Node) kernel {
		categories, lenient := oneList(n, "cats"), n.flag("zeros", true)
		find, count := finder(categories, !lenient), categories.Shape()[0]
		return func(c *call) *value {
			x := c.in[0]
			if x.DType().IsFloat() {
				x = category(x)
			}
			return op.Equal.Of(op.ExpandDims.Of(find(x), -1), op.Iota(count))
		}
	})
	define(classical+"CategoryMapper", 1, "_ -> _", func(n *Node) kernel {
		return twoWayMapping(n, constant(n.texts("cats_strings")), constant(n.int64s("cats_int64s")))
	})
	define(classical+"LabelEncoder", 1, "_ -> _", func(n *Node) kernel {
		classes := n.texts("classes_strings")
		return twoWayMapping(n, constant(classes), op.Iota(len(classes)))
	})
	define(classical+"LabelEncoder", 2, "_ -> _", func(n *Node) kernel {
		values := oneList(n, "values")
		n.gives(0, values.DType())
		encode := mapping(n, oneList(n, "keys"), values)
		return func(c *call) *value { return encode(c.in[0]) }
	})
}

// oneList reads a list from whichever of the attributes with a prefix is given.
func oneList(n *Node, prefix string) *value {
	lists := slices.DeleteFunc([]*value{
		constant(n.texts(prefix + "_strings")),
		constant(n.int64s(prefix + "_int64s")),
		constant(n.floats(prefix + "_floats")),
		n.tensor(prefix + "_tensor"),
	}, func(list *value) bool { return list == nil || shape.Size(list.Shape()) == 0 })
	require(len(lists) == 1, fault.Format, "just one of the %s_ attributes must be given", prefix)
	return reshape(lists[0], -1)
}

// twoWayMapping maps strings to integers, or integers to strings.
func twoWayMapping(n *Node, texts, numbers *value) kernel {
	if t := n.inputType(0); t != dtype.Invalid {
		n.gives(0, either(t == dtype.String, dtype.Int64, dtype.String))
	}
	encode, decode := mapping(n, texts, numbers), mapping(n, numbers, texts)
	return func(c *call) *value { return either(c.in[0].DType() == dtype.String, encode, decode)(c.in[0]) }
}

// mapping replaces each key with its value, and anything else with the node's default.
func mapping(n *Node, keys, values *value) func(x *value) *value {
	require(keys.Shape()[0] == values.Shape()[0],
		fault.Format, "there are %d keys and %d values", keys.Shape()[0], values.Shape()[0])
	text, whole := n.text("default_string", "_Unused"), n.int64("default_int64", -1)
	number := n.float("default_float", float32(math.Copysign(0, -1)))
	otherwise := n.tensor("default_tensor")
	if t := values.DType(); otherwise == nil {
		otherwise = op.As(either(t == dtype.String, constant([]string{text}),
			either(t.IsFloat(), constant([]float64{number}), constant([]int64{whole}))), t)
	}
	require(otherwise.DType() == values.DType(),
		fault.Format, "the default is %s, and the values are %s", otherwise.DType(), values.DType())
	find, table := finder(keys, false), checked(op.Concat.Of([]*value{values, reshape(otherwise, 1)}))
	return func(x *value) *value { return op.Take.Of(table, find(x), 0) }
}

// finder returns a function that gives the last position of each element among
// the keys. One that is not there is an error if it is strict, and else lies just past them.
func finder(keys *value, strict bool) func(x *value) *value {
	switch t := keys.DType(); {
	case t == dtype.String:
		return finderBy(keys, strict, t, func(text string) string { return text })
	case t.IsFloat():
		return finderBy(keys, strict, dtype.Float64, func(f float64) uint64 {
			return math.Float64bits(either(math.IsNaN(f), math.NaN(), f+0)) // Any NaN finds any other, and -0 finds 0.
		})
	default:
		return finderBy(keys, strict, dtype.Int64, func(i int64) int64 { return i })
	}
}

func finderBy[T any, K comparable](keys *value, strict bool, t dtype.Type, identify func(T) K) func(x *value) *value {
	positions, count := map[K]int64{}, int64(keys.Shape()[0])
	for i, key := range array.Elements[T](must(op.As(keys, t).Dense())) {
		positions[identify(key)] = int64(i)
	}
	return func(x *value) *value {
		alike := x.DType().IsFloat() == t.IsFloat() && x.DType().IsInteger() == t.IsInteger()
		require(alike, fault.DType, "the input is %s, and the keys are %s", x.DType(), keys.DType())
		return rowwise(dtype.Int64, x.Shape(), func(x device.Executor, out array.Array, in []array.Array) error {
			found, wanted := array.Elements[int64](out), array.Elements[T](in[0])
			return eachElement(x, len(wanted), func(i int) error {
				at, known := positions[identify(wanted[i])]
				if strict && !known {
					return fault.New(fault.Argument, "%#v is not one of the categories", wanted[i])
				}
				found[i] = either(known, at, count)
				return nil
			})
		}, op.As(x, t))
	}
}
