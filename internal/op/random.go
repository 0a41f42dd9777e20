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
	defineFloats := func(o *graph.Op, name, synonym, doc string, draw func(seed *value, dims []int, t dtype.Type) *value) {
		define(o, definition{
			Name: name, Synonyms: synonyms(synonym), Doc: doc, Params: params(seed, dims, graph.DType("dtype").Or(dtype.Float64)), Types: dtype.Integers,
			Compose: func(c *call) *value {
				if t := c.DType("dtype"); !t.IsFloat() {
					return graph.Failf(fault.DType, "makes floats, not %s", t)
				}
				return draw(c.In[0], c.Ints("shape"), c.DType("dtype"))
			},
		})
	}
	defineFloats(&RandomUniform, "random_uniform", "rand", "Random floats from 0 up to but not including 1.",
		func(seed *value, dims []int, t dtype.Type) *value { return fraction(randomBits(seed, dims), t) })
	defineFloats(&RandomNormal, "random_normal", "randn", "Random floats with the standard normal distribution.", normal)
	define(&RandomIntegers, definition{
		Name: "random_integers", Synonyms: synonyms("randint"), Doc: "Random integers from low up to but not including high.",
		Params: params(seed, graph.Int("low"), graph.Int("high"), dims), Types: dtype.Integers,
		Compose: func(c *call) *value {
			low, high := int64(c.Int("low")), int64(c.Int("high"))
			if low >= high {
				return graph.Failf(fault.Argument, "there is no integer from %d up to %d", low, high)
			}
			return Add.Of(As(Fmod.Of(randomBits(c.In[0], c.Ints("shape")), uint64(high-low)), dtype.Int64), low)
		},
	})
	define(&RandomPermutation, definition{
		Name: "random_permutation", Synonyms: synonyms("randperm"), Doc: "The integers from 0 up to n, in random order.",
		Params: params(seed, graph.Int("n")), Types: dtype.Integers,
		Compose: func(c *call) *value { return ArgSort.Of(randomBits(c.In[0], []int{c.Int("n")})) },
	})
}

// randomBits returns the generator's first outputs.
func randomBits(seed *value, dims []int) *value {
	if seed.Rank() != 0 {
		return graph.Failf(fault.Shape, "the seed must be a scalar, not %s", shape.Format(seed.Shape()))
	}
	if err := shape.Check(dims); err != nil {
		return graph.Carry(err)
	}
	return splitMix.Of(As(seed.As(seed.DType()), dtype.Uint64), As(Reshape.Of(Iota(shape.Size(dims)), dims), dtype.Uint64))
}

// fraction returns as many of the high bits as type t holds exactly, scaled to below 1.
func fraction(bits *value, t dtype.Type) *value {
	precision := map[dtype.Type]int{dtype.BFloat16: 8, dtype.Float16: 11, dtype.Float32: 24, dtype.Float64: 53}[t]
	return Mul.Of(As(ShiftRight.Of(bits, 64-precision), t), math.Ldexp(1, -precision))
}

// normal applies the Box-Muller transform to two outputs for each element.
func normal(seed *value, dims []int, t dtype.Type) *value {
	if err := shape.Check(dims); err != nil {
		return graph.Carry(err)
	}
	pairs := Unstack.All(fraction(randomBits(seed, []int{shape.Size(dims), 2}), dtype.Float64), 1)
	if err := graph.FirstError(pairs); err != nil {
		return graph.Carry(err)
	}
	radius := Sqrt.Of(Mul.Of(Log.Of(Sub.Of(1, pairs[0])), -2))
	return Reshape.Of(As(Mul.Of(radius, Cos.Of(Mul.Of(pairs[1], 2*math.Pi))), t), dims)
}
