// Package picture reads PNG and JPEG images as [height, width, channels].
package picture

import (
	"bufio"
	"cmp"
	"errors"
	"image"
	"image/color"
	_ "image/jpeg" // The decoders register themselves.
	_ "image/png"
	"io"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/format"
)

const (
	// maxPixelsPerByte is what a PNG of one bit per pixel can reach. JPEG is less dense.
	maxPixelsPerByte = 8 * format.MaxInflation
	// bytesPerPixel is the most that a decoder holds, for a progressive JPEG.
	bytesPerPixel = 20
)

// Read reads an image in either format.
func Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	return req.Collect([]string{""}, func(int) (array.Array, error) {
		img, err := decode(r)
		if err != nil {
			return array.Array{}, err
		}
		var turn orientation
		if req.Upright {
			turn = orientationOf(r)
		}
		if req.PaletteIndices {
			if img, err = indices(img); err != nil {
				return array.Array{}, err
			}
		}
		if req.FullDepth && isDeep(img.ColorModel()) {
			return samples[uint16](img, turn, dtype.Uint16)
		}
		return samples[uint8](img, turn, dtype.Uint8)
	})
}

// fromStart returns a reader of the whole file.
func fromStart(r *io.SectionReader) *bufio.Reader {
	return bufio.NewReader(io.NewSectionReader(r, 0, r.Size()))
}

func decode(r *io.SectionReader) (image.Image, error) {
	config, _, err := image.DecodeConfig(fromStart(r))
	if err != nil {
		return nil, explain(r, err)
	}
	switch pixels := int64(config.Width) * int64(config.Height); {
	case pixels/maxPixelsPerByte > r.Size():
		return nil, fault.New(fault.Format,
			"the file is truncated: %d bytes cannot hold %d by %d pixels", r.Size(), config.Width, config.Height)
	case !memory.Fits(pixels*bytesPerPixel, memory.Available()):
		return nil, fault.New(fault.Limit, "%d by %d pixels cannot be decoded within the memory limit of %s",
			config.Width, config.Height, memory.Format(memory.Available()))
	}
	img, _, err := image.Decode(fromStart(r))
	if err != nil {
		return nil, explain(r, err)
	}
	return img, nil
}

// explain returns the cause of a decoder's error.
func explain(r *io.SectionReader, err error) error {
	if errors.Is(err, image.ErrFormat) {
		return fault.New(fault.Format, "not a PNG or JPEG image: %w", err)
	}
	return cmp.Or(unsupportedJPEG(r, err), fault.New(fault.Format, "the image is damaged or truncated: %w", err))
}

// indices returns a gray image whose levels are the positions in img's palette.
func indices(img image.Image) (image.Image, error) {
	if p, ok := img.(*image.Paletted); ok {
		return &image.Gray{Pix: p.Pix, Stride: p.Stride, Rect: p.Rect}, nil
	}
	if n := channels(img.ColorModel()); n > 1 {
		return nil, fault.New(fault.Argument, "the image has %d channels and no palette, so it has no indices", n)
	}
	return img, nil
}

// samples returns the high bits of each sample, as many as T has.
func samples[T uint8 | uint16](img image.Image, turn orientation, t dtype.Type) (array.Array, error) {
	bounds, n := img.Bounds(), channels(img.ColorModel())
	size := turn.size(bounds.Size())
	a, err := format.Alloc(t, []int{size.Y, size.X, n})
	if err != nil {
		return a, err
	}
	data, dropped := array.Elements[T](a), 16-t.Bits()
	for y := range size.Y {
		for x := range size.X {
			from := turn.source(image.Pt(x, y), size).Add(bounds.Min)
			rgba := straight(img.At(from.X, from.Y))
			for i, sample := range rgba[:n] {
				data[i] = T(sample >> dropped)
			}
			data = data[n:]
		}
	}
	return a, nil
}

func isDeep(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// channels is 1 for gray, 4 where the file has alpha, and otherwise 3.
func channels(model color.Model) int {
	palette, _ := model.(color.Palette)
	switch {
	case slices.ContainsFunc(palette, func(c color.Color) bool { return straight(c)[3] < 0xffff }):
		return 4
	case model == color.NRGBAModel || model == color.NRGBA64Model:
		return 4
	case model == color.GrayModel || model == color.Gray16Model:
		return 1
	default:
		return 3
	}
}

// straight returns a color in 16 bits, not multiplied by its alpha.
func straight(c color.Color) [4]uint16 {
	switch c := c.(type) {
	case color.NRGBA:
		const widen = 0x101
		return [4]uint16{uint16(c.R) * widen, uint16(c.G) * widen, uint16(c.B) * widen, uint16(c.A) * widen}
	case color.NRGBA64:
		return [4]uint16{c.R, c.G, c.B, c.A}
	default: // The decoders' other colors are opaque.
		r, g, b, a := c.RGBA()
		return [4]uint16{uint16(r), uint16(g), uint16(b), uint16(a)}
	}
}
