package factor

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// Triangle says which elements of a square matrix count. The others are never read.
type Triangle struct {
	Upper bool
	Unit  bool // The diagonal is taken for ones.
}

// SolveTriangular fills out with the x for which a·x = b. The batches of a and b broadcast.
func SolveTriangular(x device.Executor, out, a, b array.Array, t Triangle) error {
	solve := byType(a.DType, solveTriangles[float32], solveTriangles[float64], solveTriangles[complex128])
	return solve(x, out, a, b, t)
}

func solveTriangles[T scalar](x device.Executor, out, a, b array.Array, t Triangle) error {
	err := eachOf(x, a, func(a []T, n int) {
		for i := 0; i < n && !t.Unit; i++ {
			if a[i*n+i] == 0 {
				check(singular)
			}
		}
	})
	if err != nil {
		return err
	}
	return eachSystem(x, out, a, b, func(w *work, a, b []T, n, sides int) {
		substitute(w, dense(a, n, n), dense(b, n, sides), t)
	})
}

// eachOf calls do, which takes a few steps for each of the n columns, with the elements of each matrix of an operand.
func eachOf[T scalar](x device.Executor, a array.Array, do func(elements []T, n int)) error {
	batch, _ := batchOf(a)
	matrices := stackOf[T](a, batch)
	return eachMatrix(x, batch, float64(matrices.cols), func(_ *work, i int) {
		do(matrices.elements(i), matrices.cols)
	})
}

// eachSystem copies each right-hand side, of n rows, to out, and has solve turn it into the solution there.
func eachSystem[T scalar](x device.Executor, out, a, b array.Array, solve func(w *work, a, b []T, n, sides int)) error {
	batch, _ := batchOf(out)
	solutions, matrices, sides := stackOf[T](out, batch), stackOf[T](a, batch), stackOf[T](b, batch)
	return eachMatrix(x, batch, float64(sides.rows)*float64(sides.rows*sides.cols), func(w *work, i int) {
		solution := solutions.elements(i)
		copy(solution, sides.elements(i))
		solve(w, matrices.elements(i), solution, sides.rows, sides.cols)
	})
}

// leaf is the order up to which a recursion over halves ends in plain loops.
const leaf = 8

// half returns where to cut a recursion of order n, so that its leaves are whole.
func half(n int) int { return (n/2 + leaf - 1) / leaf * leaf }

// substitute replaces b with the x for which a·x = b, where b is not conjugated.
func substitute[T scalar](w *work, a, b matrix[T], t Triangle) {
	// Threads gain more from a strip of columns each than from sharing each product.
	const widestStrip = 256
	strips := 2 * (b.cols/(2*widestStrip) + 1)
	if b.cols < widestStrip/4 || a.rows <= leaf {
		substituteByHalves(w, a, b, t)
		return
	}
	inOrder(w, strips, float64(a.rows)*float64(a.rows*b.cols/strips), func(w *work, i int) {
		left, right := b.cols/leaf*i/strips*leaf, b.cols/leaf*(i+1)/strips*leaf
		if i == strips-1 {
			right = b.cols
		}
		substituteByHalves(w, a, b.part(0, left, b.rows, right-left), t)
	})
}

func substituteByHalves[T scalar](w *work, a, b matrix[T], t Triangle) {
	n := a.rows
	if n <= leaf {
		if t.Upper { // Read backwards, it is a lower triangle.
			a, b = a.upsideDown().transposed().upsideDown().transposed(), b.upsideDown()
		}
		w.spend(n * n * b.cols)
		substituteLeaf(&a, &b, t.Unit)
		return
	}
	k := half(n)
	first, second := b.splitRows(k)
	if t.Upper {
		substituteByHalves(w, a.from(k, k), second, t)
		subtract(w, first, a.part(0, k, k, n-k), second)
		substituteByHalves(w, a.part(0, 0, k, k), first, t)
	} else {
		substituteByHalves(w, a.part(0, 0, k, k), first, t)
		subtract(w, second, a.part(k, 0, n-k, k), first)
		substituteByHalves(w, a.from(k, k), second, t)
	}
}

// substituteLeaf is [substitute] for a small lower triangle.
func substituteLeaf[T scalar](a, b *matrix[T], unit bool) {
	if a.rows == leaf && b.cols >= leaf {
		substituteInRegisters(a, b, unit)
		return
	}
	for j := range b.cols {
		for i := range a.rows {
			x := *b.cell(i, j)
			for k := range i {
				x -= a.at(i, k) * *b.cell(k, j)
			}
			if !unit {
				x /= a.at(i, i)
			}
			*b.cell(i, j) = x
		}
	}
}

// substituteInRegisters is [substituteLeaf] written out for a whole leaf.
func substituteInRegisters[T scalar](a, b *matrix[T], unit bool) {
	// Dividing each row of the triangle by its diagonal takes the divisions out of the chain of dependent steps.
	var l [leaf][leaf]T
	for i := range l {
		l[i][i] = 1
		if !unit {
			l[i][i] = a.at(i, i)
		}
		for k := range i {
			l[i][k] = a.at(i, k) / l[i][i]
		}
	}
	data, s := b.data, b.down
	for j, at := 0, b.offset; j < b.cols; j, at = j+1, at+b.across {
		x0, x1, x2, x3 := data[at], data[at+s], data[at+2*s], data[at+3*s]
		x4, x5, x6, x7 := data[at+4*s], data[at+5*s], data[at+6*s], data[at+7*s]
		if !unit {
			x0, x1, x2, x3 = x0/l[0][0], x1/l[1][1], x2/l[2][2], x3/l[3][3]
			x4, x5, x6, x7 = x4/l[4][4], x5/l[5][5], x6/l[6][6], x7/l[7][7]
		}
		x1 = x1 - l[1][0]*x0
		x2 = x2 - l[2][0]*x0 - l[2][1]*x1
		x3 = x3 - l[3][0]*x0 - l[3][1]*x1 - l[3][2]*x2
		x4 = x4 - l[4][0]*x0 - l[4][1]*x1 - l[4][2]*x2 - l[4][3]*x3
		x5 = x5 - l[5][0]*x0 - l[5][1]*x1 - l[5][2]*x2 - l[5][3]*x3 - l[5][4]*x4
		x6 = x6 - l[6][0]*x0 - l[6][1]*x1 - l[6][2]*x2 - l[6][3]*x3 - l[6][4]*x4 - l[6][5]*x5
		x7 = x7 - l[7][0]*x0 - l[7][1]*x1 - l[7][2]*x2 - l[7][3]*x3 - l[7][4]*x4 - l[7][5]*x5 - l[7][6]*x6
		data[at], data[at+s], data[at+2*s], data[at+3*s] = x0, x1, x2, x3
		data[at+4*s], data[at+5*s], data[at+6*s], data[at+7*s] = x4, x5, x6, x7
	}
}
