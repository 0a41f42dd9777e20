package jit

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Butterfly implements [kernel.Backend]. A vector holds complex numbers as memory does, so
// a product takes one exchange of the parts, and nothing else moves between lanes.
func (b *Backend) Butterfly(spec kernel.Butterfly) kernel.Kernel {
	g := newGenerator(b.newMachine())
	rows, left, walker, twiddle := g.newReg(), g.newReg(), g.newReg(), g.newReg()
	var starts, at [3]Reg
	for i := range starts {
		starts[i], at[i] = g.newReg(), g.newReg()
		g.LoadInt(starts[i], pointerOf(i), wordSize)
	}
	var legs [2]Reg
	for i := range legs {
		legs[i] = g.newReg()
		g.LoadInt(legs[i], colStrideOf(i), wordSize)
	}
	g.LoadInt(rows, tileRows, wordSize)
	g.whileAtLeast(rows, 1, func() {
		for i, start := range starts {
			g.Address(at[i], Mem{Base: start})
			g.LoadInt(walker, rowStrideOf(i), wordSize)
			g.AddInt(start, walker)
		}
		g.LoadInt(left, tileCols, wordSize)
		again, v := g.here(), complexVectors{&g, g.newBlock(), spec.Size}
		g.Address(walker, Mem{Base: at[1]})
		g.Address(twiddle, Mem{Base: at[2]})
		results := v.transform(g.loadLines(v.b, spec.Radix, spec.Radix, walker, legs[1]))
		v.b.Add(Void, func(Vec, []Operand) { g.Address(walker, Mem{Base: at[0]}) })
		for k, y := range results {
			if spec.Twiddles == kernel.OwnTwiddles {
				w := g.loadLines(v.b, 1, 1, twiddle, legs[0])[0]
				y = v.timesParts(y, v.picked(w, 0, 0), v.picked(w, 1, 1))
			} else if w := (Mem{twiddle, 2 * (k - 1) * spec.Size}); spec.Twiddles == kernel.RowTwiddles && k > 0 {
				y = v.timesParts(y, v.b.broadcast(w, spec.Size), v.b.broadcast(w.Plus(spec.Size), spec.Size))
			}
			g.storeLines(v.b, []Value{y}, 1, walker, legs[0])
		}
		v.b.emit()
		for i, r := range at {
			if i < 2 || spec.Twiddles == kernel.OwnTwiddles {
				g.add(r, g.traits.VectorBytes)
			}
		}
		g.add(left, -g.traits.VectorBytes/(2*spec.Size))
		g.Branch(left, GreaterEqual, 1, again)
	})
	g.Return()
	return g.plainKernel()
}

// complexVectors adds arithmetic to a block, on complex numbers whose parts have a size.
type complexVectors struct {
	g    *generator
	b    *Block
	size int
}

func (v complexVectors) do(op kernel.Op, args ...Value) Value {
	if v.size == 4 {
		return v.g.Select(v.b, op, dtype.Float32, args...)
	}
	return v.g.Select(v.b, op, dtype.Float64, args...)
}

// constant returns the vector that has re in place of each real part, and im in place of each imaginary one.
func (v complexVectors) constant(re, im float64) Value {
	var pattern []byte
	for _, part := range []float64{re, im} {
		bits := math.Float64bits(part)
		if v.size == 4 {
			bits = uint64(math.Float32bits(float32(part)))
		}
		pattern = append(pattern, littleEndian(bits, v.size)...)
	}
	return v.b.At(v.g.Constant(pattern))
}

// picked returns numbers whose two parts are the given parts of those in x.
func (v complexVectors) picked(x Value, parts ...int) Value {
	var from [pieceBytes]byte
	for i := range from {
		from[i] = byte(i&^v.size | parts[i/v.size%2]*v.size)
	}
	return v.g.Pick(v.b, x, from)
}

func (v complexVectors) swapped(x Value) Value { return v.picked(x, 1, 0) }

// turned returns x times i, if the sign is 1, or times -i, if it is -1.
func (v complexVectors) turned(x Value, sign float64) Value {
	return v.do(kernel.Xor, v.swapped(x), v.constant(math.Copysign(0, -sign), math.Copysign(0, sign)))
}

func (v complexVectors) times(x Value, w complex128) Value {
	switch w {
	case 1:
		return x
	case -1i:
		return v.turned(x, -1)
	default:
		scaled := v.do(kernel.Mul, x, v.constant(real(w), real(w)))
		return v.do(kernel.FMA, v.swapped(x), v.constant(-imag(w), imag(w)), scaled)
	}
}

// timesParts multiplies x by numbers whose real parts fill one vector, and whose imaginary ones fill another.
func (v complexVectors) timesParts(x, re, im Value) Value {
	return v.do(kernel.FMA, v.turned(x, 1), im, v.do(kernel.Mul, x, re))
}

// transform returns the forward transform of x. It splits a length that is not prime, as Cooley and Tukey do.
func (v complexVectors) transform(x []Value) []Value {
	n := len(x)
	p := kernel.LeastFactor(n)
	switch n {
	case 2:
		return []Value{v.do(kernel.Add, x[0], x[1]), v.do(kernel.Sub, x[0], x[1])}
	case p:
		return v.transformOdd(x)
	}
	parts := make([][]Value, p)
	for i, term := range x {
		parts[i%p] = append(parts[i%p], term)
	}
	for i, part := range parts {
		parts[i] = v.transform(part)
	}
	y := make([]Value, n)
	for k := range n / p {
		column := make([]Value, p)
		for i, part := range parts {
			column[i] = v.times(part[k], kernel.Root(i*k, n))
		}
		for j, sum := range v.transform(column) {
			y[k+j*n/p] = sum
		}
	}
	return y
}

// transformOdd pairs each term with its mirror image, and each result with its own, which quarters the products.
func (v complexVectors) transformOdd(x []Value) []Value {
	n := len(x)
	y, sums, differences := make([]Value, n), make([]Value, n/2+1), make([]Value, n/2+1)
	y[0] = x[0]
	for k := 1; k <= n/2; k++ {
		sums[k], differences[k] = v.do(kernel.Add, x[k], x[n-k]), v.swapped(v.do(kernel.Sub, x[k], x[n-k]))
		y[0] = v.do(kernel.Add, y[0], sums[k])
	}
	for j := 1; j <= n/2; j++ {
		even, odd := x[0], Value(0)
		for k := 1; k <= n/2; k++ {
			w := kernel.Root(j*k%n, n)
			even = v.do(kernel.FMA, sums[k], v.constant(real(w), real(w)), even)
			if sine := v.constant(-imag(w), imag(w)); k == 1 {
				odd = v.do(kernel.Mul, differences[k], sine)
			} else {
				odd = v.do(kernel.FMA, differences[k], sine, odd)
			}
		}
		y[j], y[n-j] = v.do(kernel.Add, even, odd), v.do(kernel.Sub, even, odd)
	}
	return y
}
