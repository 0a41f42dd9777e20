// Package photo prepares an image for a classifier as transformers' image processors do: it
// resizes, crops the center, and scales the levels. The arithmetic is that of Pillow and NumPy.
// The processors named Fast, which resize with torchvision, get the same arithmetic.
package photo

import (
	"context"
	"fmt"
	"math"

	"github.com/weft/weft"
)

const (
	colors = 3
	levels = 256
)

// extent is a height and a width.
type extent [2]int

// Recipe is how one model's images are prepared. It does not change once it is parsed.
type Recipe struct {
	// An image is resized to size, or else until its shorter side is shortest. Both may be zero.
	size     extent
	shortest int
	filter   *filter
	// crop is what is kept of the center, padded with black, or zero for all.
	crop extent
	// cropToEven rounds half of an odd margin to even, as torchvision does, rather than down.
	cropToEven bool
	reversed   bool // The result is in the order blue, green, red.
	values     [colors][levels]float32
}

// Prepare turns uint8 [height, width, channels] or [height, width] into new float32
// [3, height', width']. One or two channels are gray, and the last of two or four is alpha, which
// is dropped as by Pillow's convert("RGB"). The image may have any strides and is not written to.
// Prepare is safe for concurrent use.
func (r *Recipe) Prepare(ctx context.Context, image *weft.Tensor) (*weft.Tensor, error) {
	image, err := withChannels(image)
	if err != nil {
		return nil, err
	}
	size := extent(image.Shape())
	resized := r.resized(size)
	var axes [2]axis
	var canvas, margin extent
	for i, length := range resized {
		axes[i] = axis{from: size[i], to: length, count: int(min(length, math.MaxInt))}
		canvas[i] = axes[i].count
		if r.crop[i] > 0 {
			first := r.cropStart(length - int64(r.crop[i]))
			axes[i].first, axes[i].count = max(first, 0), int(min(length, int64(r.crop[i])))
			canvas[i], margin[i] = r.crop[i], int(max(-first, 0))
		}
	}
	result := weft.Zeros(weft.Float32, colors, canvas[0], canvas[1])
	planes, err := weft.View[float32](result)
	if err != nil {
		return nil, err
	}
	if image, err = resize(ctx, image, axes, r.filter); err != nil {
		return nil, err
	}
	if err := r.scale(ctx, planes, image, canvas, margin); err != nil {
		return nil, err
	}
	return result, nil
}

// withChannels returns a view of an image with three axes.
func withChannels(image *weft.Tensor) (*weft.Tensor, error) {
	if err := image.Err(); err != nil {
		return nil, err
	}
	if image.DType() != weft.Uint8 {
		return nil, fmt.Errorf("%w: an image is uint8, not %s", weft.ErrArgument, image.DType())
	}
	if image.Rank() == 2 {
		image = image.ExpandDims(2)
	}
	dims := image.Shape()
	if len(dims) != 3 || dims[2] > colors+1 || image.Size() == 0 {
		return nil, fmt.Errorf("%w: an image is [height width channels], not empty and with 1 to 4 channels, not %v",
			weft.ErrArgument, dims)
	}
	return image, nil
}

// resized returns the size before the crop. That of a thin strip is far more than is ever computed.
func (r *Recipe) resized(size extent) [2]int64 {
	if r.shortest > 0 {
		short := float64(min(size[0], size[1]))
		stretch := func(n int) int64 { return int64(float64(r.shortest) * float64(n) / short) }
		return [2]int64{stretch(size[0]), stretch(size[1])}
	}
	if r.size != (extent{}) {
		size = r.size
	}
	return [2]int64{int64(size[0]), int64(size[1])}
}

// cropStart returns where a crop that leaves out excess pixels starts. Both are negative if it pads.
func (r *Recipe) cropStart(excess int64) int64 {
	switch {
	case !r.cropToEven:
		return excess >> 1
	case excess < 0:
		return excess / 2
	default:
		return int64(math.RoundToEven(float64(excess) / 2))
	}
}

// scale fills the planes of a black canvas that has the image at margin from its top left corner.
func (r *Recipe) scale(ctx context.Context, planes []float32, image *weft.Tensor, canvas, margin extent) error {
	size, channels := extent(image.Shape()), image.Shape()[2]
	pixels, err := weft.ToSlice[uint8](image)
	if err != nil {
		return err
	}
	for plane := range colors {
		color := plane
		if r.reversed {
			color = colors - 1 - plane
		}
		values, channel := &r.values[color], color
		if channels < colors {
			channel = 0
		}
		for y := range canvas[0] {
			if err := ctx.Err(); err != nil {
				return err
			}
			row := planes[(plane*canvas[0]+y)*canvas[1]:][:canvas[1]]
			for x := range row {
				row[x] = values[0]
			}
			if y < margin[0] || y >= margin[0]+size[0] {
				continue
			}
			source := pixels[(y-margin[0])*size[1]*channels+channel:]
			for x := range size[1] {
				row[margin[1]+x] = values[source[x*channels]]
			}
		}
	}
	return nil
}
