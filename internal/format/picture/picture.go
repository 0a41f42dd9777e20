// Package picture reads PNG, JPEG and WebP images as [height, width, channels], and converts
// between such arrays and Go's images.
package picture

import (
	"bufio"
	"cmp"
	"errors"
	"image"
	_ "image/jpeg" // The decoders register themselves.
	_ "image/png"
	"io"

	_ "golang.org/x/image/webp" // So does this one.

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/device/cpu"
	"github.com/weft/weft/internal/format"
)

const (
	// maxPixelsPerByte is what a PNG of one bit per pixel can reach. JPEG is less dense.
	maxPixelsPerByte = 8 * format.MaxInflation
	// bytesPerPixel is the most that a decoder holds, for a progressive JPEG.
	bytesPerPixel = 20
)

// Read reads an image in any of the formats, which it tells by the content.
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
		return samplesOf(img, turn, req, cpu.Default())
	})
}

// fromStart returns a reader of the whole file.
func fromStart(r *io.SectionReader) *bufio.Reader {
	return bufio.NewReader(io.NewSectionReader(r, 0, r.Size()))
}

func decode(r *io.SectionReader) (image.Image, error) {
	config, kind, err := image.DecodeConfig(fromStart(r))
	if err != nil {
		return nil, explain(r, err)
	}
	switch pixels := int64(config.Width) * int64(config.Height); {
	case kind != "webp" && pixels/maxPixelsPerByte > r.Size(): // A WebP of one color takes no bits for a pixel.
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
	if kind == "webp" {
		return fromWebP(r, img), nil
	}
	return img, nil
}

// explain returns the cause of a decoder's error.
func explain(r *io.SectionReader, err error) error {
	if errors.Is(err, image.ErrFormat) {
		return fault.New(fault.Format, "not a PNG, JPEG or WebP image: %w", err)
	}
	return cmp.Or(unsupportedJPEG(r, err), unsupportedWebP(r),
		fault.New(fault.Format, "the image is damaged or truncated: %w", err))
}
