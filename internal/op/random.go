package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The random ops, which are pure functions of a seed. Element i of a result, in
// row-major order, comes from output i of SplitMix64 (Steele, Lea and Flood, 2014)
// started at the seed. Programs rely on the numbers, so this never changes.
var RandomUniform, RandomNormal, RandomIntegers, RandomPermutation, splitMix graph.Op

func init() {
	binary(&splitMix, definition{Name: "split_mix", Types: 1 << dtype.Uint64}, same, func(seed, i lane) lane {
		z := seed.Add(i.Add(1).Mul(uint64(0x9e3779b97f4a7c15)))
		z = z.Xor(z.Shr(30)).Mul(uint64(0xbf58476d1ce4e5b9))
		z = z.Xor(z.Shr(27)).Mul(uint64(0x94d049bb133111eb))
		return z.Xor(z.Shr(31))
	})
	seed, dims := graph.Tensor("seed"), graph.Ints("shape").Or([]int{})
	defineFloats := func(o *graph.Op, name, synonym, doc string, draw func(*value, graph.Type) *value) {
		defineSized(o, definition{
			Name: name, Synonyms: synonyms(synonym), Doc: doc, Types: dtype.Integers, Fused: true, Generates: true,
			Params: params(seed, dims, graph.DType("dtype").Or(dtype.Float64)),
			Infer: func(c *call) (graph.Type, error) {
				if t := c.DType("dtype"); !t.IsFloat() {
					return graph.Type{}, fault.New(fault.DType, "makes floats, not %s", t)
				}
				return drawnType(c, c.DType("dtype"))
			},
		}, func(c *call, result graph.Type) *value { return draw(c.In[0], result) })
	}
	defineFloats(&RandomUniform, "random_uniform", "rand", "Random floats from 0 up to but not including 1.", uniform)
	defineFloats(&RandomNormal, "random_normal", "randn",
		"Random floats with the standard normal distribution.", normal)
	defineSized(&RandomIntegers, definition{
		Name: "random_integers", Synonyms: synonyms("randint"),
		Doc:    "Random integers from low up to but not including high.",
		Params: params(seed, graph.Int("low"), graph.Int("high"), dims),
		Types:  dtype.Integers, Fused: true, Generates: true,
		Infer: func(c *call) (graph.Type, error) {
			if low, high := c.Int("low"), c.Int("high"); low >= high {
				return graph.Type{}, fault.New(fault.Argument, "there is no integer from %d up to %d", low, high)
			}
			return drawnType(c, dtype.Int64)
		},
	}, func(c *call, result graph.Type) *value {
		low, high := int64(c.Int("low")), int64(c.Int("high"))
		bits := randomBits(c.In[0], counters(c.In[0], result.Shape))
		return Add.Of(As(Fmod.Of(bits, uint64(high-low)), dtype.Int64), low)
	})
	define(&RandomPermutation, definition{
		Name: "random_permutation", Synonyms: synonyms("randperm"),
		Doc:    "The integers from 0 up to n, in random order.",
		Params: params(seed, graph.Int("n")), Types: dtype.Integers,
		Compose: func(c *call) *value { return ArgSort.Of(randomBits(c.In[0], counters(c.In[0], []int{c.Int("n")}))) },
	})
}

func checkDraw(seed *value, dims []int) error {
	if seed.Rank() != 0 {
		return fault.New(fault.Shape, "the seed must be a scalar, not %s", shape.Format(seed.Shape()))
	}
	return shape.Check(dims)
}

func drawnType(c *call, t dtype.Type) (graph.Type, error) {
	return graph.Type{DType: t, Shape: c.Ints("shape")}, checkDraw(c.In[0], c.Ints("shape"))
}

// counters numbers the elements of a shape in row-major order.
func counters(seed *value, dims []int) *value {
	if err := checkDraw(seed, dims); err != nil {
		return graph.Carry(err)
	}
	return As(Reshape.Of(graph.Iota(seed, shape.Size(dims)), dims), dtype.Uint64)
}

// randomBits returns the generator's outputs with the given numbers.
func randomBits(seed, numbers *value) *value {
	return splitMix.Of(As(seed.As(seed.DType()), dtype.Uint64), numbers)
}

// fraction returns as many of the high bits as type t holds exactly, scaled to below 1.
func fraction(bits *value, t dtype.Type) *value {
	precision := t.Digits()
	return Mul.Of(As(ShiftRight.Of(bits, 64-precision), t), math.Ldexp(1, -precision))
}

func uniform(seed *value, result graph.Type) *value {
	return fraction(randomBits(seed, counters(seed, result.Shape)), result.DType)
}

// normal applies the Box-Muller transform to two outputs for each element.
func normal(seed *value, result graph.Type) *value {
	even := ShiftLeft.Of(counters(seed, result.Shape), 1)
	u, v := fraction(randomBits(seed, even), dtype.Float64), fraction(randomBits(seed, Add.Of(even, 1)), dtype.Float64)
	radius := Sqrt.Of(Mul.Of(Log.Of(Sub.Of(1, u)), -2))
	return As(Mul.Of(radius, Cos.Of(Mul.Of(v, 2*math.Pi))), result.DType)
}
