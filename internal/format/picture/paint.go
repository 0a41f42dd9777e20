package picture

import (
	"context"
	"image"
	"reflect"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/format"
)

// run is where a piece of a stored row goes: the first sample of each pixel is step from the one before.
type run[T uint8 | uint16] struct {
	data     []T
	at, step int
}

// painter writes the n pixels of an image from p to the right.
type painter[T uint8 | uint16] func(to run[T], p image.Point, n int)

// samples returns the upright image as a dense array. It is turned while it is painted, at little cost.
func samples[T uint8 | uint16](
	bounds image.Rectangle, channels int, paint painter[T], turn orientation, host device.Host,
) (array.Array, error) {
	// A strip is so many upright rows. Where those are stored columns, the cache holds a line of each.
	const strip, nanosecondsPerPixel = 128, 2
	size := turn.size(bounds.Size())
	a, err := format.Alloc(array.TypeOf(reflect.TypeFor[T]()), []int{size.Y, size.X, channels})
	if err != nil || a.Size() == 0 {
		return a, err
	}
	data := array.Elements[T](a)
	origin, step := turn.place(size)
	strips, cost := (size.Y+strip-1)/strip, min(strip, size.Y)*size.X*nanosecondsPerPixel
	return a, host.Executor(context.Background()).For(strips, cost, func(lo, hi int) error {
		first := turn.size(image.Pt(0, lo*strip))
		part := turn.size(image.Pt(size.X, min(hi*strip, size.Y)-lo*strip))
		for p := first; p.Y < first.Y+part.Y; p.Y++ {
			at := origin + p.X*step.X + p.Y*step.Y
			paint(run[T]{data, at * channels, step.X * channels}, p.Add(bounds.Min), part.X)
		}
		return nil
	})
}

// bytePainter reads the memory of the images that decoders make most often.
func bytePainter(img image.Image, channels int) painter[uint8] {
	switch img := img.(type) {
	case *image.YCbCr:
		if img.Rect.Min == (image.Point{}) {
			return ycbcrPainter(img)
		}
	case lossyWebP:
		return img.paint
	case *image.Gray:
		return copier(img.Pix, img.PixOffset, 1, 1)
	case *image.NRGBA:
		return copier(img.Pix, img.PixOffset, 4, 4)
	case *image.RGBA:
		if channels == 3 {
			return copier(img.Pix, img.PixOffset, 4, 3)
		}
	}
	return anyPainter[uint8](img, channels, 8)
}

// copier paints the first channels of the stored bytes of each pixel.
func copier(pix []uint8, offset func(x, y int) int, stored, channels int) painter[uint8] {
	return func(to run[uint8], p image.Point, n int) {
		row := pix[offset(p.X, p.Y):][:n*stored]
		if stored == channels && to.step == channels {
			copy(to.data[to.at:], row)
			return
		}
		for channel := range channels {
			for from, at := channel, to.at+channel; from < len(row); from, at = from+stored, at+to.step {
				to.data[at] = row[from]
			}
		}
	}
}

// anyPainter paints the high bits of each sample.
func anyPainter[T uint8 | uint16](img image.Image, channels, bits int) painter[T] {
	colorAt := func(x, y int) [4]uint16 { return straight(img.At(x, y)) }
	// This allocates no color, and there is no alpha to undo.
	if direct, ok := img.(image.RGBA64Image); ok && channels < 4 {
		colorAt = func(x, y int) [4]uint16 {
			c := direct.RGBA64At(x, y)
			return [4]uint16{c.R, c.G, c.B}
		}
	}
	return func(to run[T], p image.Point, n int) {
		for x := range n {
			rgba := colorAt(p.X+x, p.Y)
			for i, sample := range rgba[:channels] {
				to.data[to.at+x*to.step+i] = T(sample >> (16 - bits))
			}
		}
	}
}
