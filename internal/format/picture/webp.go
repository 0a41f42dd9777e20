package picture

import (
	"image"
	"image/color"
	"io"

	"golang.org/x/image/riff"

	"github.com/weft/weft/internal/base/fault"
)

// webpChunk returns up to limit bytes of the first chunk with this name in a WebP, or nil.
func webpChunk(r *io.SectionReader, name string, limit int64) []byte {
	form, chunks, err := riff.NewReader(fromStart(r))
	if err != nil || string(form[:]) != "WEBP" {
		return nil
	}
	for {
		id, _, chunk, err := chunks.Next()
		if err != nil {
			return nil
		}
		if string(id[:]) == name {
			data, _ := io.ReadAll(io.LimitReader(chunk, limit)) // Callers check its length.
			return data
		}
	}
}

// unsupportedWebP returns an error for an animation, which matches both kinds as that for a JPEG does.
func unsupportedWebP(r *io.SectionReader) error {
	const animated = 1 << 1
	if flags := webpChunk(r, "VP8X", 1); len(flags) == 0 || flags[0]&animated == 0 {
		return nil
	}
	return fault.New(fault.Format,
		`an animated WebP is %w: "webpmux -get frame 1 IN.webp -o OUT.webp" extracts a frame`, fault.Unsupported)
}

// fromWebP returns a decoded WebP as an image with the file's own colors and channels.
func fromWebP(r *io.SectionReader, decoded image.Image) image.Image {
	switch img := decoded.(type) {
	case *image.YCbCr:
		return lossyWebP{&image.NYCbCrA{YCbCr: *img}}
	case *image.NYCbCrA:
		return lossyWebP{img}
	case *image.NRGBA:
		const headerSize, usesAlpha = 5, 1 << 4
		header := webpChunk(r, "VP8L", headerSize)
		if len(header) == headerSize && header[headerSize-1]&usesAlpha == 0 && img.Opaque() {
			return (*image.RGBA)(img)
		}
	}
	return decoded
}

// lossyWebP converts colors as libwebp does, and so as browsers and Pillow do. Go's decoder returns
// planes that it takes for a JPEG's, but their luma runs from 16 to 235.
type lossyWebP struct {
	planes *image.NYCbCrA // Its A is nil if there is no alpha.
}

func (w lossyWebP) Bounds() image.Rectangle { return w.planes.Rect }

func (w lossyWebP) Opaque() bool { return w.planes.A == nil }

func (w lossyWebP) ColorModel() color.Model {
	if w.Opaque() {
		return color.RGBAModel
	}
	return color.NRGBAModel
}

func (w lossyWebP) At(x, y int) color.Color {
	c := w.pixel(x, y)
	return color.NRGBA{c[0], c[1], c[2], c[3]}
}

// neighbors returns the chroma sample that is nearest to pixel i of n, and the next nearest.
func neighbors(i, n int) (near, far int) {
	return i >> 1, min(max(i>>1+i&1*2-1, 0), (n-1)>>1)
}

func (w lossyWebP) pixel(x, y int) [4]uint8 {
	m := w.planes
	near, far := neighbors(x, m.Rect.Max.X)
	nearRow, farRow := neighbors(y, m.Rect.Max.Y)
	interpolate := func(plane []uint8) int {
		a, b := plane[nearRow*m.CStride:], plane[farRow*m.CStride:]
		return (9*int(a[near]) + 3*(int(a[far])+int(b[near])) + int(b[far]) + 8) >> 4
	}
	alpha := uint8(0xff)
	if m.A != nil {
		alpha = m.A[y*m.AStride+x]
	}
	// The factors are BT.601's, with 14 bits of fraction, and each product keeps 6.
	luma, cb, cr := int(m.Y[y*m.YStride+x])*19077>>8, interpolate(m.Cb), interpolate(m.Cr)
	level := func(sum int) uint8 { return uint8(min(max(sum>>6, 0), 0xff)) }
	return [4]uint8{
		level(luma + cr*26149>>8 - 14234),
		level(luma - cb*6419>>8 - cr*13320>>8 + 8708),
		level(luma + cb*33050>>8 - 17685),
		alpha,
	}
}
