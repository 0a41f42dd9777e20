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
	pixel := []uint8{3: 0xff}
	w.paint(run[uint8]{data: pixel}, image.Pt(x, y), 1)
	return color.NRGBA{pixel[0], pixel[1], pixel[2], pixel[3]}
}

// neighbors returns the chroma sample that is nearest to pixel i of n, and the next nearest.
func neighbors(i, n int) (near, far int) {
	return i / 2, min(max(i/2+i%2*2-1, 0), (n-1)/2)
}

func (w lossyWebP) paint(to run[uint8], p image.Point, n int) {
	m := w.planes
	nearRow, farRow := neighbors(p.Y, m.Rect.Max.Y)
	nearRow, farRow = nearRow*m.CStride, farRow*m.CStride
	level := func(sum int) uint8 { return uint8(min(max(sum>>6, 0), 0xff)) }
	for x := p.X; x < p.X+n; x++ {
		near, far := neighbors(x, m.Rect.Max.X)
		interpolate := func(plane []uint8) int {
			sides := int(plane[nearRow+far]) + int(plane[farRow+near])
			return (9*int(plane[nearRow+near]) + 3*sides + int(plane[farRow+far]) + 8) >> 4
		}
		// The factors are BT.601's, with 14 bits of fraction, and each product keeps 6.
		y, cb, cr := int(m.Y[p.Y*m.YStride+x])*19077>>8, interpolate(m.Cb), interpolate(m.Cr)
		pixel := to.data[to.at+(x-p.X)*to.step:]
		pixel[0] = level(y + cr*26149>>8 - 14234)
		pixel[1] = level(y - cb*6419>>8 - cr*13320>>8 + 8708)
		pixel[2] = level(y + cb*33050>>8 - 17685)
		if m.A != nil {
			pixel[3] = m.A[p.Y*m.AStride+x]
		}
	}
}
