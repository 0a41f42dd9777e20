package photo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weft/weft"
)

// processor is what sets one of transformers' image processors apart.
type processor struct {
	// defaults are members of a JSON object, and list all the settings that it takes beyond common.
	defaults []string
	square   bool // A size of one number is both sides, and not the shorter.
	sizing   sizing
	optional string // A number whose step is left out if it is null.
}

// sizing adjusts a recipe that has the size of the settings.
type sizing func(r *Recipe, s settings) error

const (
	common       = `"do_resize": true, "do_rescale": true, "rescale_factor": 0.00392156862745098`
	commonToFast = `"do_center_crop": false, "crop_size": null, "default_to_square": null`

	linear  = `"resample": 2`
	cubic   = `"resample": 3`
	crop224 = `"do_center_crop": true, "crop_size": 224`

	halves   = `"do_normalize": true, "image_mean": 0.5, "image_std": 0.5`
	imageNet = `"do_normalize": true, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]`
	openAI   = `"do_normalize": true, "image_mean": [0.48145466, 0.4578275, 0.40821073],
		"image_std": [0.26862954, 0.26130258, 0.27577711]`
)

// processors are named without ImageProcessor or FeatureExtractor. Most models have none of their own:
// Swin has ViT's, ResNet and RegNet have ConvNext's, and DINOv2 has Bit's.
var processors = map[string]processor{
	"Beit":        {defaults: []string{`"size": 256`, cubic, crop224, halves}, square: true, sizing: asGiven},
	"Bit":         {defaults: []string{`"size": 224`, cubic, crop224, openAI}, sizing: asGiven},
	"CLIP":        {defaults: []string{`"size": 224`, cubic, crop224, openAI}, sizing: asGiven},
	"ConvNext":    {defaults: []string{`"size": 384, "crop_pct": 0.875`, linear, halves}, sizing: convNext},
	"DeiT":        {defaults: []string{`"size": 256`, cubic, crop224, halves}, square: true, sizing: asGiven},
	"Levit":       {defaults: []string{`"size": 224`, cubic, crop224, imageNet}, sizing: levit},
	"MobileNetV1": {defaults: []string{`"size": 256`, linear, crop224, halves}, sizing: asGiven},
	"MobileNetV2": {defaults: []string{`"size": 256`, linear, crop224, halves}, sizing: asGiven},
	"Pvt":         {defaults: []string{`"size": 224`, linear, imageNet}, square: true, sizing: asGiven},
	"Segformer":   {defaults: []string{`"size": 512`, linear, imageNet}, square: true, sizing: asGiven},
	"Siglip":      {defaults: []string{`"size": 224`, cubic, halves}, square: true, sizing: asGiven},
	"ViT":         {defaults: []string{`"size": 224`, linear, halves}, square: true, sizing: asGiven},
	"EfficientNet": {
		defaults: []string{
			`"size": 346, "resample": 0, "do_center_crop": false, "crop_size": 289`,
			`"rescale_offset": false, "include_top": true`, halves,
		},
		square: true, sizing: asGiven,
	},
	"MobileViT": {
		defaults: []string{
			`"size": 224, "do_center_crop": true, "crop_size": 256, "do_flip_channel_order": true`, linear,
		},
		sizing: asGiven,
	},
	"PoolFormer": {
		defaults: []string{`"size": 224, "crop_pct": 0.9`, cubic, crop224, imageNet},
		sizing:   poolFormer, optional: "crop_pct",
	},
}

func asGiven(*Recipe, settings) error { return nil }

// convNext crops a small size out of a larger one, and squashes the image into a large size.
func convNext(r *Recipe, s settings) error {
	const large = 384
	side := r.shortest
	switch {
	case side == 0:
		return fmt.Errorf("%w: size needs a shortest_edge", weft.ErrFormat)
	case side >= large:
		r.size, r.shortest = extent{side, side}, 0
		return nil
	default:
		r.crop = extent{side, side}
		return r.enlarge(*s.CropFraction)
	}
}

func levit(r *Recipe, _ settings) error {
	r.shortest = int(256.0 / 224 * float64(r.shortest))
	return nil
}

func poolFormer(r *Recipe, s settings) error {
	if s.CropFraction == nil {
		return nil
	}
	if r.shortest == 0 && r.size[0] == r.size[1] {
		r.size, r.shortest = extent{}, r.size[0]
	}
	return r.enlarge(*s.CropFraction)
}

// enlarge divides the size by the fraction of it that the crop is to keep.
func (r *Recipe) enlarge(fraction float64) error {
	for _, side := range []*int{&r.shortest, &r.size[0], &r.size[1]} {
		if *side == 0 {
			continue
		}
		larger := float64(*side) / fraction
		if larger < 1 || larger > maxSide {
			return fmt.Errorf("%w: a crop_pct of %v makes a side of %d pixels %v",
				weft.ErrFormat, fraction, *side, larger)
		}
		*side = int(larger)
	}
	return nil
}

// parseTimm follows timm's transform for evaluation. The other members of a pretrained_cfg describe the
// model, or the larger input that timm uses only on request.
func parseTimm(config json.RawMessage) (*Recipe, error) {
	c := struct {
		InputSize     []int    `json:"input_size"`
		Interpolation string   `json:"interpolation"`
		CropFraction  float64  `json:"crop_pct"`
		CropMode      string   `json:"crop_mode"`
		Mean          perColor `json:"mean"`
		Std           perColor `json:"std"`
	}{
		[]int{colors, 224, 224}, "bicubic", 0.875, "center",
		perColor{0.485, 0.456, 0.406}, perColor{0.229, 0.224, 0.225},
	}
	if err := decode(config, &c); err != nil {
		return nil, err
	}
	number := slices.IndexFunc(filters, func(f *filter) bool { return f.name == c.Interpolation })
	switch dims := c.InputSize; {
	case len(dims) != 3 || slices.Min(dims) < 1 || slices.Max(dims) > maxSide:
		return nil, fmt.Errorf("%w: timm's input_size needs three numbers from 1 to %d", weft.ErrFormat, maxSide)
	case dims[0] != colors || dims[1] != dims[2] && c.CropMode == "center":
		return nil, fmt.Errorf("%w: timm's input_size %v", weft.ErrUnsupported, dims)
	case c.CropMode != "center" && c.CropMode != "squash":
		return nil, fmt.Errorf("%w: timm's crop_mode %.60q", weft.ErrUnsupported, c.CropMode)
	case number < 0:
		return nil, fmt.Errorf("%w: timm's interpolation %.60q", weft.ErrUnsupported, c.Interpolation)
	}
	r := &Recipe{filter: filters[number], crop: extent(c.InputSize[1:]), cropToEven: true}
	if c.CropMode == "squash" {
		r.size = r.crop
	} else {
		r.shortest = r.crop[0]
	}
	s := settings{DoRescale: true, RescaleFactor: 1.0 / 255, DoNormalize: true, Mean: c.Mean, Std: c.Std}
	if err := cmp.Or(r.enlarge(c.CropFraction), s.tabulate(&r.values)); err != nil {
		return nil, err
	}
	return r, nil
}
