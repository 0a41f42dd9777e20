package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// Option adjusts a function. One that does not apply to it is an error.
type Option bridge.Option

func option(name, param string, value any) Option {
	return Option(bridge.NewOption(name, param, value))
}

// or adds what the option means to an op that has another parameter for it.
func (o Option) or(param string, value any) Option { return Option(bridge.Option(o).Or(param, value)) }

// Upper has [Cholesky], [Eigh], [EigValsH] and [SolveTriangular] read the upper triangle, and not the lower.
func Upper() Option { return option("Upper", "upper", true).or("UPLO", "U").or("lower", false) }

// Full has [QR] and [SVD] give square matrices of vectors. The vectors that this adds have no gradient.
func Full() Option { return option("Full", "full_matrices", true).or("mode", "complete") }

// Tolerance has [PInv], [LstSq] and [MatrixRank] take for zero the singular values up to this share of the
// greatest. Without it, the share is the longer side of the matrix times epsilon: that of the matrix's type for
// MatrixRank, and that of float64 for the others, which also drop what rounding to a narrower type can make of zero.
func Tolerance(share float64) Option { return option("Tolerance", "rtol", share).or("rcond", share) }

// Order chooses the norm of [Norm], [MatrixNorm] and [Cond]. For a matrix, it is the greatest sum of a
// column's magnitudes if p is 1, of a row's if p is infinite, and the greatest singular value if p is 2.
// A negative p takes the least.
func Order(p float64) Option { return option("Order", "ord", p).or("p", p) }

// Frobenius is the [Order] of the length of all of a matrix's elements.
func Frobenius() Option { return option("Frobenius", "ord", "fro").or("p", "fro") }

// Nuclear is the [Order] of the sum of the singular values.
func Nuclear() Option { return option("Nuclear", "ord", "nuc").or("p", "nuc") }

// Axes names the axis of the vectors for [Norm], or the two of the matrices.
func Axes(axes ...int) Option { return option("Axes", "axis", append([]int{}, axes...)) }

// KeepDims has [Norm] and [MatrixNorm] keep the axes that they reduce, with size 1.
func KeepDims() Option { return option("KeepDims", "keepdims", true) }

// applyAll calls an op that has n results.
func applyAll(o *graph.Op, n int, opts []Option, leading ...any) []*weft.Tensor {
	results := make([]*weft.Tensor, n)
	for i, v := range graph.Results(bridge.Apply(o, opts, leading...), n) {
		results[i] = bridge.Tensor(v)
	}
	return results
}

func apply(o *graph.Op, opts []Option, leading ...any) *weft.Tensor {
	return applyAll(o, 1, opts, leading...)[0]
}
