package picture

import (
	"image"
	"image/color"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

const fullAlpha = 0xffff

// FromImage copies an image into an array, as [Read] does once it has decoded one.
func FromImage(img image.Image, req format.Request) (array.Array, error) {
	// An image that computes its colors can have more pixels than could be visited.
	if err := graph.Admit(dtype.Uint8, []int{img.Bounds().Dy(), img.Bounds().Dx()}); err != nil {
		return array.Array{}, err
	}
	// The caller's image may not be safe for concurrent use.
	return samplesOf(img, orientation{}, req, cpu.Default().Serial())
}

func samplesOf(img image.Image, turn orientation, req format.Request, host device.Host) (array.Array, error) {
	if req.PaletteIndices {
		var err error
		if img, err = indices(img); err != nil {
			return array.Array{}, err
		}
	}
	n := channels(img)
	if req.FullDepth && isDeep(img.ColorModel()) {
		return assemble(host, img.Bounds(), dtype.Uint16, n, pixelReader(n, colorsOf(img, n)), turn)
	}
	return assemble(host, img.Bounds(), dtype.Uint8, n, byteReader(img, n), turn)
}

// indices returns a gray image whose levels are the positions in img's palette.
func indices(img image.Image) (image.Image, error) {
	if p, ok := img.(*image.Paletted); ok {
		return &image.Gray{Pix: p.Pix, Stride: p.Stride, Rect: p.Rect}, nil
	}
	if n := channels(img); n > 1 {
		return nil, fault.New(fault.Argument, "the image has %d channels and no palette, so it has no indices", n)
	}
	return img, nil
}

// colorsOf returns a function that gives an image's colors as [straight] does.
func colorsOf(img image.Image, channels int) func(x, y int) [4]uint16 {
	// This allocates no color, and there is no alpha to undo.
	if direct, ok := img.(image.RGBA64Image); ok && channels < 4 {
		return func(x, y int) [4]uint16 {
			c := direct.RGBA64At(x, y)
			return [4]uint16{c.R, c.G, c.B}
		}
	}
	return func(x, y int) [4]uint16 { return straight(img.At(x, y)) }
}

func isDeep(model color.Model) bool {
	return model == color.Gray16Model || model == color.Alpha16Model ||
		model == color.RGBA64Model || model == color.NRGBA64Model
}

// channels is 1 for gray, 4 where there is alpha, and otherwise 3. The decoders give a
// premultiplied model to files that have no alpha, so with such a model the pixels decide.
func channels(img image.Image) int {
	model := img.ColorModel()
	palette, _ := model.(color.Palette)
	switch {
	case slices.ContainsFunc(palette, func(c color.Color) bool { return straight(c)[3] < fullAlpha }):
		return 4
	case model == color.NRGBAModel || model == color.NRGBA64Model:
		return 4
	case model == color.GrayModel || model == color.Gray16Model:
		return 1
	case isOpaque(img):
		return 3
	default:
		return 4
	}
}

func isOpaque(img image.Image) bool {
	if quick, ok := img.(interface{ Opaque() bool }); ok {
		return quick.Opaque()
	}
	bounds := img.Bounds()
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			if straight(img.At(x, y))[3] < fullAlpha {
				return false
			}
		}
	}
	return true
}

// straight returns a color in 16 bits, not multiplied by its alpha.
func straight(c color.Color) [4]uint16 {
	if c, ok := c.(color.NRGBA); ok { // Conversion would multiply and divide, and lose a faint color.
		const widen = 0x101
		return [4]uint16{uint16(c.R) * widen, uint16(c.G) * widen, uint16(c.B) * widen, uint16(c.A) * widen}
	}
	wide := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return [4]uint16{wide.R, wide.G, wide.B, wide.A}
}

// ToImage is the inverse of [FromImage]. It also takes gray without the axis of channels.
func ToImage(a array.Array) (image.Image, error) {
	if a.DType != dtype.Uint8 && a.DType != dtype.Uint16 {
		return nil, fault.New(fault.DType, "an image is uint8 or uint16, not %s: scale, round and cast it", a.DType)
	}
	n := shape.Size(a.Shape[min(2, len(a.Shape)):])
	if len(a.Shape) < 2 || len(a.Shape) > 3 || n != 1 && n != 3 && n != 4 {
		return nil, fault.New(fault.Shape,
			"an image is [height width] or [height width channels], with 1, 3 or 4 channels, not %v", a.Shape)
	}
	stored, size := 4, a.DType.Size() // Go has no image of three channels.
	if n == 1 {
		stored = 1
	}
	memory, err := format.Alloc(dtype.Uint8, []int{a.Shape[0], a.Shape[1], stored * size})
	if err != nil {
		return nil, err
	}
	pix := memory.Bytes()[:0]
	put := func(sample int64) {
		if size == 2 {
			pix = append(pix, byte(sample>>8))
		}
		pix = append(pix, byte(sample))
	}
	channel := 0
	for offset := range a.Offsets() {
		put(a.Int(offset))
		if channel++; n == 3 && channel%3 == 0 {
			put(fullAlpha)
		}
	}
	plain := image.Gray{Pix: pix, Stride: a.Shape[1] * stored * size, Rect: image.Rect(0, 0, a.Shape[1], a.Shape[0])}
	switch deep := size == 2; {
	case n == 1 && deep:
		return (*image.Gray16)(&plain), nil
	case n == 1:
		return &plain, nil
	case n == 3 && deep:
		return (*image.RGBA64)(&plain), nil
	case n == 3:
		return (*image.RGBA)(&plain), nil
	case deep:
		return (*image.NRGBA64)(&plain), nil
	default:
		return (*image.NRGBA)(&plain), nil
	}
}
