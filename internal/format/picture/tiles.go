package picture

import (
	"context"
	"image"
	"sync"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/format"
)

// The size of a tile of the stored image. All that is made of one stays in the second-level cache.
const (
	tileWidth, tileHeight = 1024, 64
	tilePixels            = tileWidth * tileHeight
)

// scratch is the memory for the work on one tile.
type scratch struct {
	stored, turned [3 * tilePixels]uint8
	chroma         [2][tilePixels]uint8
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// reader returns the samples of a tile as [height, width, channels], in the image's memory or in s.
type reader func(x device.Executor, tile image.Rectangle, s *scratch) (array.Array, error)

// assemble returns the upright image as a dense array. Each tile is turned while it is in the cache,
// so that the whole is written once.
func assemble(
	host device.Host, bounds image.Rectangle, t dtype.Type, channels int, read reader, turn orientation,
) (array.Array, error) {
	size := turn.size(bounds.Size())
	whole, err := format.Alloc(t, []int{size.Y, size.X, channels})
	if err != nil || whole.Size() == 0 {
		return whole, err
	}
	serial := host.Serial().Executor(context.Background())
	put := func(tile image.Rectangle, s *scratch) error {
		a, err := read(serial, tile.Add(bounds.Min), s)
		if err != nil {
			return err
		}
		corner, extent := turn.corner(tile, size), turn.size(tile.Size())
		place := whole.Narrow(0, corner.Y, extent.Y).Narrow(1, corner.X, extent.X)
		return s.move(serial, whole.View(place), a, turn)
	}
	const nanosecondsPerPixel = 2
	across, down := (bounds.Dx()+tileWidth-1)/tileWidth, (bounds.Dy()+tileHeight-1)/tileHeight
	cost := min(bounds.Dx(), tileWidth) * min(bounds.Dy(), tileHeight) * nanosecondsPerPixel
	return whole, host.Executor(context.Background()).For(across*down, cost, func(lo, hi int) error {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		for i := lo; i < hi; i++ {
			first := image.Pt(i%across*tileWidth, i/across*tileHeight)
			last := image.Pt(min(first.X+tileWidth, bounds.Dx()), min(first.Y+tileHeight, bounds.Dy()))
			if err := put(image.Rectangle{Min: first, Max: last}, s); err != nil {
				return err
			}
		}
		return nil
	})
}

// move copies a stored tile to its upright place. One copy could do that, but each of these has a
// vector kernel: the device transposes only planes that run forwards, and interleaves long runs best.
func (s *scratch) move(x device.Executor, place, tile array.Array, turn orientation) error {
	place = place.View(orientation{mirrorY: turn.mirrorY}.view(place.Layout))
	turn.mirrorY = false
	tile = tile.View(turn.view(tile.Layout))
	var copies []*device.Task
	if planar := tile.Strides[2] > 1; planar && turn != (orientation{}) {
		turned := planes(s.turned[:], tile.Shape...)
		for i := range tile.Shape[2] {
			copies = append(copies, device.Copy(channel(turned, i), channel(tile, i)))
		}
		tile = array.Wrap(s.stored[:tile.Size()], tile.Shape)
		copies = append(copies, device.Copy(tile, turned))
	}
	for _, task := range append(copies, device.Copy(place, tile)) {
		if err := x.Do(task); err != nil {
			return err
		}
	}
	return nil
}

// planes returns memory as [height, width, channels], with one channel after another.
func planes(memory []uint8, dims ...int) array.Array {
	a := array.Wrap(memory[:shape.Size(dims)], []int{dims[2], dims[0], dims[1]})
	return a.View(a.Permute([]int{1, 2, 0}))
}

func channel(a array.Array, i int) array.Array { return a.View(a.Narrow(2, i, 1)) }

// strided returns a view of bytes. Kernels check no bounds, so this panics as the image's At would.
func strided(pix []uint8, offset int, dims, strides []int) array.Array {
	l := shape.Layout{Shape: dims, Strides: strides, Offset: offset}
	low, high := l.Extent()
	_, _ = pix[low], pix[high]
	return array.Wrap(pix, []int{len(pix)}).View(l)
}

// byteReader reads the memory of the images that decoders make most often.
func byteReader(img image.Image, channels int) reader {
	inPlace := func(pix []uint8, offset func(x, y int) int, stride, step int) reader {
		return func(_ device.Executor, tile image.Rectangle, _ *scratch) (array.Array, error) {
			dims := []int{tile.Dy(), tile.Dx(), channels}
			return strided(pix, offset(tile.Min.X, tile.Min.Y), dims, []int{stride, step, 1}), nil
		}
	}
	switch img := img.(type) {
	case *image.YCbCr:
		if img.Rect.Min == (image.Point{}) {
			return ycbcrReader(img)
		}
	case lossyWebP:
		return pixelReader(channels, img.pixel)
	case *image.Gray:
		return inPlace(img.Pix, img.PixOffset, img.Stride, 1)
	case *image.NRGBA:
		return inPlace(img.Pix, img.PixOffset, img.Stride, 4)
	case *image.RGBA:
		if channels == 3 {
			return inPlace(img.Pix, img.PixOffset, img.Stride, 4)
		}
	}
	deep := colorsOf(img, channels)
	return pixelReader(channels, func(x, y int) [4]uint8 {
		c := deep(x, y)
		return [4]uint8{uint8(c[0] >> 8), uint8(c[1] >> 8), uint8(c[2] >> 8), uint8(c[3] >> 8)}
	})
}

// pixelReader asks for one pixel at a time.
func pixelReader[T uint8 | uint16](channels int, pixel func(x, y int) [4]T) reader {
	return func(_ device.Executor, tile image.Rectangle, _ *scratch) (array.Array, error) {
		dims := []int{tile.Dy(), tile.Dx(), channels}
		samples := make([]T, 0, shape.Size(dims))
		for y := tile.Min.Y; y < tile.Max.Y; y++ {
			for x := tile.Min.X; x < tile.Max.X; x++ {
				c := pixel(x, y)
				samples = append(samples, c[:channels]...)
			}
		}
		return array.Wrap(samples, dims), nil
	}
}
