package fourier

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// chirp is Bluestein's transform, for any length. Since 2jk = j² + k² - (k-j)², the transform is
// a convolution with a chirp, and that can be padded to a length with small factors.
type chirp[F float] struct {
	padded plan[F]
	turns  []number[F] // exp(-πi·j²/n).
	filter []number[F] // The transform of their conjugates, over the padded length.
}

func newChirp[F float](x device.Executor, n int) (p *chirp[F], err error) {
	m := smoothFrom(2*n - 1)
	turn := func(j int) complex128 {
		high, low := bits.Mul64(uint64(j), uint64(j))
		return kernel.Root(int(bits.Rem64(high, low, uint64(2*n))), 2*n)
	}
	p = new(chirp[F])
	if p.turns, err = table[F](x, n, turn); err != nil {
		return nil, err
	}
	taps, err := table[F](x, m, func(j int) complex128 {
		if j = min(j, m-j); j < n {
			return complex(float64(p.turns[j].re)/float64(m), -float64(p.turns[j].im)/float64(m))
		}
		return 0
	})
	if err != nil {
		return nil, err
	}
	if p.filter, err = scratch[F](x, m); err != nil {
		return nil, err
	}
	if p.padded, err = planOf[F](x, m); err != nil {
		return nil, err
	}
	return p, p.padded.Forward(x, rows[number[F]]{p.filter, 1, m}, rows[number[F]]{taps, 1, m})
}

// smoothFrom returns the least length from n on that is a power of two times 16, 18, 20, 24, 25, 27 or 30.
func smoothFrom(n int) int {
	least := math.MaxInt
	for _, m := range []int{16, 18, 20, 24, 25, 27, 30} {
		for m < n {
			m *= 2
		}
		least = min(least, m)
	}
	return least
}

func (p *chirp[F]) bytes() int { return (len(p.turns)+len(p.filter))*sizeOf[F]() + p.padded.bytes() }

func (p *chirp[F]) Forward(x device.Executor, dst, src rows[number[F]]) error {
	n, m, count := len(p.turns), len(p.filter), src.count
	memory, err := scratch[F](x, 2*count*m)
	if err != nil {
		return err
	}
	signal, spectrum := rows[number[F]]{memory, count, m}, rows[number[F]]{memory[count*m:], count, m}
	for i := range count {
		multiply(signal.row(i, n), src.row(i, n), p.turns)
		clear(signal.row(i, m)[n:])
	}
	if err := p.padded.Forward(x, spectrum, signal); err != nil {
		return err
	}
	for i := range count {
		multiply(spectrum.row(i, m), spectrum.row(i, m), p.filter)
	}
	if err := p.padded.Forward(x, signal, spectrum); err != nil {
		return err
	}
	// A forward transform in place of the inverse has left the convolution in the other order.
	for i := range count {
		bins, sums := dst.row(i, n), signal.row(i, m)
		bins[0] = sums[0]
		for k := 1; k < len(bins); k++ {
			bins[k] = sums[m-k].times(p.turns[k])
		}
	}
	return nil
}

func multiply[F float](dst, a, b []number[F]) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i].times(b[i])
	}
}
