package fourier

import (
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// folded transforms a long row as a matrix, in four steps: it transforms the columns, multiplies by
// twiddle factors, transposes, and transforms the columns again.
type folded[F float] struct {
	first, second *columns[F]
	twiddles      []number[F] // In the order of the transposed matrix.
}

func newFolded[F float](x device.Executor, height, width int) (p *folded[F], err error) {
	p = new(folded[F])
	if p.first, err = newColumns[F](x, height); err != nil {
		return nil, err
	}
	if p.second, err = newColumns[F](x, width); err != nil {
		return nil, err
	}
	p.twiddles, err = table[F](x, height*width,
		func(i int) complex128 { return kernel.Root(i/height*(i%height), height*width) })
	return p, err
}

func (p *folded[F]) bytes() int {
	return len(p.twiddles)*sizeOf[F]() + p.first.bytes() + p.second.bytes()
}

func (p *folded[F]) forward(x device.Executor, dst, src rows[number[F]]) (err error) {
	for i, n := 0, len(p.twiddles); i < src.count && err == nil; i++ {
		err = p.row(x, dst.row(i, n), src.row(i, n))
	}
	return err
}

func (p *folded[F]) row(x device.Executor, dst, src []number[F]) error {
	height, width := p.first.length, p.second.length
	err := p.first.inStrips(x, width, func(w *worker, first, count int) {
		strip := buffer[F](w, 2, height, count)
		p.first.transform(w, strip, rows[number[F]]{src[first:], height, width}, count)
		transposeTimes(dst[first*height:], p.twiddles[first*height:], strip)
	})
	if err != nil {
		return err
	}
	return p.second.inStrips(x, height, func(w *worker, first, count int) {
		strip := rows[number[F]]{dst[first:], width, height}
		p.second.transform(w, strip, strip, count)
	})
}

// transposeTimes writes the columns of a dense strip one after another, each element times its factor.
func transposeTimes[F float](dst, factors []number[F], strip rows[number[F]]) {
	const tall = 64 // So many rows stay in the first cache from one column to the next.
	for top := 0; top < strip.count; top += tall {
		for j := range strip.pitch {
			at, column := j*strip.count+top, strip.data[top*strip.pitch+j:]
			dst := dst[at:][:min(tall, strip.count-top)]
			for i, factor := range factors[at:][:len(dst)] {
				dst[i] = column[i*strip.pitch].times(factor)
			}
		}
	}
}
