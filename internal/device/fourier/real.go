package fourier

import (
	"unsafe"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// A real row of even length is read as half as many complex numbers. Their transform mixes those of
// the even and the odd samples, which symmetry separates. An odd length takes a whole complex transform.

// halves has the factors that join the transforms of the even and the odd samples.
type halves[F float] []number[F]

func (h halves[F]) bytes() int { return len(h) * sizeOf[F]() }

// realPlan returns the complex transform behind a real one, and its halves if the length is even.
func realPlan[F float](x device.Executor, n int) (plan[F], halves[F], error) {
	if n%2 == 1 {
		p, err := planOf[F](x, n)
		return p, nil, err
	}
	p, err := planOf[F](x, n/2)
	if err != nil {
		return nil, nil, err
	}
	h, err := cached[F](x, n, true, func() (halves[F], error) {
		return table[F](x, n/4+1, func(k int) complex128 { return -1i * kernel.Root(k, n) })
	})
	return p, h, err
}

// mix is the step between the bins from 1 on of a real row, and those of its complex half. The same
// step on the conjugates goes the other way. dst may be src.
func (h halves[F]) mix(dst, src []number[F], scale, imaginaryScale F) {
	for j, k := 1, len(src)-1; j <= k; j, k = j+1, k-1 {
		a, b := src[j], src[k]
		even := number[F]{a.re + b.re, a.im - b.im}
		odd := number[F]{a.re - b.re, a.im + b.im}.times(h[j])
		dst[j] = number[F]{(even.re + odd.re) * scale, (even.im + odd.im) * imaginaryScale}
		dst[k] = number[F]{(even.re - odd.re) * scale, (odd.im - even.im) * imaginaryScale}
	}
}

// paired returns real rows of even length as complex ones.
func paired[F float](r rows[F]) rows[number[F]] {
	data := unsafe.Slice((*number[F])(unsafe.Pointer(&r.data[0])), len(r.data)/2)
	return rows[number[F]]{data, r.count, r.pitch / 2}
}

// scales returns the factors for the two parts of a number, which conjugate it if the transform is an inverse.
func scales[F float](t Transform) (re, im F) {
	if t.Inverse {
		return F(t.Scale), F(-t.Scale)
	}
	return F(t.Scale), F(t.Scale)
}

func fromReal[F float](x device.Executor, t Transform, dst rows[number[F]], src rows[F]) error {
	n := t.Length
	p, h, err := realPlan[F](x, n)
	if err != nil {
		return err
	}
	re, im := scales[F](t)
	return inBlocks(x, src.count, n, func(lo, hi int) (err error) {
		dst, src, spectra := dst.between(lo, hi), src.between(lo, hi), dst.between(lo, hi)
		if h != nil {
			err = p.Forward(x, spectra, paired(src))
		} else {
			spectra, err = throughScratch(x, p, src.count, n, func(i int, row []number[F]) {
				for j, sample := range src.row(i, n) {
					row[j] = number[F]{re: sample}
				}
			})
		}
		for i := 0; i < src.count && err == nil; i++ {
			bins, first := dst.row(i, dst.pitch), spectra.row(i, 1)[0]
			if h != nil {
				h.mix(bins, bins[:n/2], re/2, im/2)
				bins[0] = number[F]{re: (first.re + first.im) * re}
				bins[n/2] = number[F]{re: (first.re - first.im) * re}
			} else {
				for k, z := range spectra.row(i, n/2+1) {
					bins[k] = number[F]{z.re * re, z.im * im}
				}
				bins[0].im = 0
			}
			for k := n/2 + 1; k < len(bins); k++ {
				bins[k] = bins[n-k].conjugate()
			}
		}
		return err
	})
}

func toReal[F float](x device.Executor, t Transform, dst rows[F], src rows[number[F]]) error {
	n := t.Length
	p, h, err := realPlan[F](x, n)
	if err != nil {
		return err
	}
	re, im := scales[F](t)
	// The result is real, so an inverse is the forward transform of the conjugates.
	halfOf := func(i int, row []number[F]) {
		for k, z := range src.row(i, n/2+n%2) {
			row[k] = number[F]{z.re * re, z.im * im}
		}
		row[0].im = 0
	}
	return inBlocks(x, src.count, n, func(lo, hi int) error {
		length, fill := n, func(i int, row []number[F]) {
			halfOf(lo+i, row)
			for k := n/2 + 1; k < n; k++ {
				row[k] = row[n-k].conjugate()
			}
		}
		if h != nil {
			length, fill = n/2, func(i int, row []number[F]) {
				halfOf(lo+i, row)
				h.mix(row, row, 1, 1)
				first, last := row[0].re, src.row(lo+i, n/2+1)[n/2].re*re
				row[0] = number[F]{first + last, last - first}
			}
		}
		signals, err := throughScratch(x, p, hi-lo, length, fill)
		for i := 0; i < hi-lo && err == nil; i++ {
			samples := dst.row(lo+i, n)
			for j, z := range signals.row(i, length) {
				if h != nil {
					samples[2*j], samples[2*j+1] = z.re, -z.im
				} else {
					samples[j] = z.re
				}
			}
		}
		return err
	})
}

// throughScratch returns the transforms of so many rows of a length, which fill writes.
func throughScratch[F float](x device.Executor, p plan[F], count, n int,
	fill func(i int, row []number[F])) (rows[number[F]], error) {
	memory, err := scratch[F](x, 2*count*n)
	if err != nil {
		return rows[number[F]]{}, err
	}
	src, dst := rows[number[F]]{memory, count, n}, rows[number[F]]{memory[count*n:], count, n}
	for i := range count {
		fill(i, src.row(i, n))
	}
	return dst, p.Forward(x, dst, src)
}
