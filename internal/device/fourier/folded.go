package fourier

import (
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// folded transforms a long row as a matrix, in four steps: it transforms the columns, multiplies by
// twiddle factors, transposes, and transforms the columns again.
type folded[F float] struct {
	first, second strips[F]
	twiddles      []number[F] // A dense matrix for each strip of the first step.
}

// strips is a transform of so many columns, cut into strips that fit the cache and fill the lanes.
type strips[F float] struct {
	*columns[F]
	width, each, count int
}

func newStrips[F float](x device.Executor, height, width int, last kernel.Twiddles) (strips[F], error) {
	const stripBytes, rowBytes = 256 << 10, 256
	c, err := newColumns[F](x, height, last)
	if err != nil {
		return strips[F]{}, err
	}
	each := max(c.lanes, min(rowBytes, stripBytes/height)/sizeOf[F]()/c.lanes*c.lanes)
	return strips[F]{c, width, each, (width + each - c.lanes) / each}, nil
}

// strip returns the first column and the width of strip i. The last takes in what is too narrow to be one.
func (s strips[F]) strip(i int) (first, width int) {
	if i < s.count-1 {
		return i * s.each, s.each
	}
	first = (s.count - 1) * s.each
	return first, s.width - first
}

// inParallel calls body for each strip.
func (s strips[F]) inParallel(x device.Executor, body func(w *worker, first, width int)) error {
	return x.For(s.count, s.each*timeOf(s.length), func(lo, hi int) error {
		return withWorker[F](x, s.length*(s.each+s.lanes), func(w *worker) {
			for i := lo; i < hi; i++ {
				first, width := s.strip(i)
				body(w, first, width)
			}
		})
	})
}

func newFolded[F float](x device.Executor, height, width int) (p *folded[F], err error) {
	p = new(folded[F])
	if p.first, err = newStrips[F](x, height, width, kernel.OwnTwiddles); err != nil {
		return nil, err
	}
	if p.second, err = newStrips[F](x, width, height, kernel.NoTwiddles); err != nil {
		return nil, err
	}
	p.twiddles, err = table[F](x, height*width, func(i int) complex128 {
		first, count := p.first.strip(i / (height * p.first.each))
		i -= first * height
		return kernel.Root(i/count*(first+i%count), height*width)
	})
	return p, err
}

func (p *folded[F]) bytes() int {
	return len(p.twiddles)*sizeOf[F]() + p.first.bytes() + p.second.bytes()
}

func (p *folded[F]) Forward(x device.Executor, dst, src rows[number[F]]) (err error) {
	for i, n := 0, len(p.twiddles); i < src.count && err == nil; i++ {
		err = p.row(x, dst.row(i, n), src.row(i, n))
	}
	return err
}

func (p *folded[F]) row(x device.Executor, dst, src []number[F]) error {
	height, width := p.first.length, p.second.length
	err := p.first.inParallel(x, func(w *worker, first, count int) {
		strip := buffer[F](w, 2, height, count)
		p.first.transform(w, strip, rows[number[F]]{src[first:], height, width}, count, p.twiddles[first*height:])
		clear(dst[first*height:][:count*height]) // Memory that is not in the cache comes sooner in order.
		transpose(rows[number[F]]{dst[first*height:], count, height}, strip)
	})
	if err != nil {
		return err
	}
	return p.second.inParallel(x, func(w *worker, first, count int) {
		strip := rows[number[F]]{dst[first:], width, height}
		p.second.transform(w, strip, strip, count, nil)
	})
}
