// Package picture reads PNG and JPEG images as uint8 [height, width, channels].
package picture

import (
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
		config, _, err := image.DecodeConfig(io.NewSectionReader(r, 0, r.Size()))
		if err != nil {
			return array.Array{}, fault.New(fault.Format, "not a PNG or JPEG image: %w", err)
		}
		switch pixels := int64(config.Width) * int64(config.Height); {
		case pixels/maxPixelsPerByte > r.Size():
			return array.Array{}, fault.New(fault.Format,
				"the file is truncated: %d bytes cannot hold %d by %d pixels", r.Size(), config.Width, config.Height)
		case !memory.Fits(pixels*bytesPerPixel, memory.Available()):
			return array.Array{}, fault.New(fault.Limit,
				"%d by %d pixels cannot be decoded within the memory limit of %s",
				config.Width, config.Height, memory.Format(memory.Available()))
		}
		img, _, err := image.Decode(r)
		if err != nil {
			return array.Array{}, fault.New(fault.Format, "the image is damaged or truncated: %w", err)
		}
		return samples(img)
	})
}

func samples(img image.Image) (array.Array, error) {
	bounds, n := img.Bounds(), channels(img.ColorModel())
	a, err := format.Alloc(dtype.Uint8, []int{bounds.Dy(), bounds.Dx(), n})
	if err != nil {
		return a, err
	}
	data := a.Bytes()
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			rgba := straight(img.At(x, y))
			data = data[copy(data, rgba[:n]):]
		}
	}
	return a, nil
}

// channels is 1 for gray, 4 where the file has alpha, and otherwise 3.
func channels(model color.Model) int {
	palette, _ := model.(color.Palette)
	switch {
	case slices.ContainsFunc(palette, func(c color.Color) bool { return straight(c)[3] < 0xff }):
		return 4
	case model == color.NRGBAModel || model == color.NRGBA64Model:
		return 4
	case model == color.GrayModel || model == color.Gray16Model:
		return 1
	default:
		return 3
	}
}

// straight returns a color's high bytes, not multiplied by its alpha.
func straight(c color.Color) [4]uint8 {
	switch c := c.(type) {
	case color.NRGBA:
		return [4]uint8{c.R, c.G, c.B, c.A}
	case color.NRGBA64:
		return [4]uint8{uint8(c.R >> 8), uint8(c.G >> 8), uint8(c.B >> 8), uint8(c.A >> 8)}
	default: // The decoders' other colors are opaque.
		r, g, b, a := c.RGBA()
		return [4]uint8{uint8(r >> 8), uint8(g >> 8), uint8(b >> 8), uint8(a >> 8)}
	}
}
