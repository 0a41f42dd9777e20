package tensorio

import (
	"image"
	"reflect"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format/picture"
	"github.com/weft/weft/internal/graph"
)

// FromImage copies an image into a tensor of uint8 [height, width, channels], as [Load]
// does a file. Gray has one channel. Color has four, not premultiplied, if it is stored
// that way, as in an [image.NRGBA], or if any pixel or color of the palette is not
// opaque. Otherwise it has three.
//
// Of the options, [FullDepth] and [PaletteIndices] apply.
func FromImage(img image.Image, opts ...ReadOption) *weft.Tensor {
	if v := reflect.ValueOf(img); img == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return bridge.Tensor(graph.Failed("from_image", fault.New(fault.Argument, "the image is nil")))
	}
	a, err := picture.FromImage(img, readingOf(opts).Request)
	if err != nil {
		return bridge.Tensor(graph.Failed("from_image", err))
	}
	return bridge.Tensor(graph.FromArray(a))
}

// ToImage copies a tensor of uint8 [height, width, channels], or [height, width], into a
// new image. One channel gives an [*image.Gray], three an opaque [*image.RGBA], and four an
// [*image.NRGBA]. A tensor of uint16 gives their 16-bit kin. Floats have no agreed range, so
// scale and cast them first.
func ToImage(t *weft.Tensor) (image.Image, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	a, err := bridge.Value(t).Array()
	if err != nil {
		return nil, graph.Blame("to_image", err)
	}
	img, err := picture.ToImage(a)
	if err != nil {
		return nil, graph.Blame("to_image", err)
	}
	return img, nil
}
