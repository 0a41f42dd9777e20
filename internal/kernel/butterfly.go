package kernel

import "math"

// Butterfly is one pass of a Fourier transform over a [Tile] of complex numbers, whose columns are adjacent.
//
// For each element of the tile it reads Radix numbers from operand 1, and writes their forward transform to
// operand 0, which overlaps none of them. In both, ColStride is the distance between those numbers.
type Butterfly struct {
	Size     int // Of each part of a number.
	Radix    int
	Twiddles Twiddles
}

// Twiddles says by which factors, in operand 2, a [Butterfly] multiplies its results.
type Twiddles uint8

// The kinds of factors.
const (
	NoTwiddles Twiddles = iota
	// RowTwiddles are the same for a whole row. There is one for each result but the first, side by side.
	RowTwiddles
	// OwnTwiddles lie as the results do.
	OwnTwiddles
)

// MaxRadix bounds the radix of a [Butterfly], whose code grows with the square of a prime one.
const MaxRadix = 61

// Root returns exp(-2πi·k/n), for k from 0 up to n. It reduces the angle exactly to the first
// octant, so that each part is accurate, and zero where it should be.
func Root(k, n int) complex128 {
	octant, rest := int64(k)*8/int64(n), int64(k)*8%int64(n)
	if octant%2 == 1 {
		rest = int64(n) - rest
	}
	sin, cos := math.Sincos(math.Pi / 4 * (float64(rest) / float64(n)))
	if (octant+1)&2 != 0 {
		sin, cos = cos, sin
	}
	if (octant+2)&4 != 0 {
		cos = -cos
	}
	if octant < 4 {
		sin = -sin
	}
	return complex(cos, sin)
}

// LeastFactor returns the least prime that divides n, which is at least 2.
func LeastFactor(n int) int {
	for p := 2; p <= n/p; p++ {
		if n%p == 0 {
			return p
		}
	}
	return n
}
