package weft

import "github.com/weft/weft/internal/op"

// Ones returns a new tensor of ones.
func Ones(d DType, dims ...int) *Tensor { return apply(&op.Ones, dims, d) }

// Full returns a new tensor that holds value, broadcast and cast.
func Full(value any, d DType, dims ...int) *Tensor { return apply(&op.Full, dims, value, d) }

// ZerosLike returns a new tensor of zeros with t's type and shape.
func ZerosLike(t *Tensor) *Tensor { return apply(&op.ZerosLike, t) }

// OnesLike returns a new tensor of ones with t's type and shape.
func OnesLike(t *Tensor) *Tensor { return apply(&op.OnesLike, t) }

// FullLike returns a new tensor with t's type and shape that holds value, broadcast and cast.
func FullLike(t *Tensor, value any) *Tensor { return apply(&op.FullLike, t, value) }

// Arange returns the numbers from start up to but not including stop, step apart,
// in the common type of those three scalars. Arange(0, x.Dim(1), 1) counts the
// positions of an axis, even if its size is symbolic.
func Arange(start, stop, step any) *Tensor { return apply(&op.Arange, start, stop, step) }

// Linspace returns n evenly spaced floats from start to stop, both included, along
// a new first axis. Go numbers give float64s.
func Linspace(start, stop any, n int) *Tensor { return apply(&op.Linspace, start, stop, n) }

// Eye returns a new matrix with ones on its diagonal and zeros elsewhere.
func Eye(d DType, rows, columns int) *Tensor { return apply(&op.Eye, rows, columns, 0, d) }

// OneHot returns a tensor with a new last axis of n zeros, in which the position
// that each integer of t names, if it is from 0 to n-1, holds a one.
func (t *Tensor) OneHot(d DType, n int) *Tensor { return apply(&op.OneHot, t, n, -1, d) }

// RandomUniform returns random floats from 0 up to but not including 1.
//
// Like the other random tensors it is a pure function of seed, an integer or a
// scalar tensor of one, and is the same on every platform and in every version.
// The generator is SplitMix64, which is not for cryptography. Use another seed for
// each tensor that is to be independent; consecutive ones will do.
func RandomUniform(seed any, d DType, dims ...int) *Tensor {
	return apply(&op.RandomUniform, seed, dims, d)
}

// RandomNormal returns random floats with mean 0 and variance 1. See [RandomUniform] for the seed.
func RandomNormal(seed any, d DType, dims ...int) *Tensor {
	return apply(&op.RandomNormal, seed, dims, d)
}

// RandomIntegers returns random int64s from low up to but not including high. See
// [RandomUniform] for the seed.
func RandomIntegers(seed any, low, high int, dims ...int) *Tensor {
	return apply(&op.RandomIntegers, seed, low, high, dims)
}

// RandomPermutation returns the int64s from 0 to n-1 in random order. See
// [RandomUniform] for the seed.
func RandomPermutation(seed any, n int) *Tensor { return apply(&op.RandomPermutation, seed, n) }
