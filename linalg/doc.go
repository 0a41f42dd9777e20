// Package linalg solves linear systems and decomposes matrices. It is the linear algebra of the
// Python Array API, with NumPy's least squares, general eigenvalues and norms. Products, diagonals,
// traces and the norms of vectors are methods of [weft.Tensor].
//
// The last two axes of an operand are a matrix, and any before them a batch, which broadcasts.
// Elements are floats or complex numbers, and integers count as the floats that they divide to.
// Every result is a new dense tensor.
//
// The functions work under [weft.Compile], [weft.Grad], [weft.JVP] and [weft.Vmap]. A matrix that
// is singular, indefinite or not finite where that matters gives [weft.ErrArithmetic], with its place
// in the batch. On a GPU the factorisations run on the host.
package linalg
