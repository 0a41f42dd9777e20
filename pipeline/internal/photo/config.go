package photo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// maxSide is far beyond any model's input.
const maxSide = 1 << 16

// fields are the members of a JSON object.
type fields map[string]json.RawMessage

// settings are those of all processors. What a processor lacks stays zero.
type settings struct {
	DoResize      bool            `json:"do_resize"`
	Size          json.RawMessage `json:"size"`
	Square        bool            `json:"default_to_square"`
	Resample      int             `json:"resample"`
	CropFraction  *float64        `json:"crop_pct"`
	DoCenterCrop  bool            `json:"do_center_crop"`
	CropSize      json.RawMessage `json:"crop_size"`
	DoRescale     bool            `json:"do_rescale"`
	RescaleFactor float64         `json:"rescale_factor"`
	RescaleOffset bool            `json:"rescale_offset"`
	DoNormalize   bool            `json:"do_normalize"`
	Mean          perColor        `json:"image_mean"`
	Std           perColor        `json:"image_std"`
	IncludeTop    bool            `json:"include_top"`
	DoFlip        bool            `json:"do_flip_channel_order"`
}

// perColor is written as three numbers, or as one for all.
type perColor [colors]float32

func (p *perColor) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var list []float64
	if one := 0.0; json.Unmarshal(data, &one) == nil {
		list = []float64{one, one, one}
	} else if json.Unmarshal(data, &list) != nil || len(list) != colors {
		return fmt.Errorf("a mean or a deviation is one number or three, not %.60s", data)
	}
	*p = perColor{float32(list[0]), float32(list[1]), float32(list[2])}
	return nil
}

// Parse reads a preprocessor_config.json, or a config.json that has timm's pretrained_cfg.
// A processor or a setting that is not implemented is an error that matches [weft.ErrUnsupported].
func Parse(config []byte) (*Recipe, error) {
	config = bytes.TrimPrefix(config, []byte("\ufeff"))
	var file fields
	if err := decode(config, &file); err != nil {
		return nil, err
	}
	if timm, ok := file["pretrained_cfg"]; ok {
		return parseTimm(timm)
	}
	name, err := processorName(config, file)
	if err != nil {
		return nil, err
	}
	family, fast := strings.CutSuffix(name, "Fast")
	p, ok := processors[strings.TrimSuffix(strings.TrimSuffix(family, "ImageProcessor"), "FeatureExtractor")]
	if !ok {
		return nil, fmt.Errorf("%w: the image processor %.60q: there are those of %s",
			weft.ErrUnsupported, name, strings.Join(slices.Sorted(maps.Keys(processors)), ", "))
	}
	s, err := p.settings(file, fast)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, err := s.recipe(p.sizing)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", weft.ErrFormat, err)
	}
	return nil
}

// processorName takes a file that names none for ViT's, as the first that were published are.
// One that crops could be any of several.
func processorName(config []byte, file fields) (string, error) {
	var names struct {
		New string `json:"image_processor_type"`
		Old string `json:"feature_extractor_type"`
	}
	if err := decode(config, &names); err != nil {
		return "", err
	}
	if name := cmp.Or(names.New, names.Old); name != "" {
		return name, nil
	}
	if file["size"] == nil || string(file["do_center_crop"]) == "true" || file["crop_pct"] != nil {
		return "", fmt.Errorf("%w: the file names no processor: add its image_processor_type", weft.ErrFormat)
	}
	return "ViTImageProcessor", nil
}

// settings lays a file over the processor's defaults.
func (p processor) settings(file fields, fast bool) (s settings, err error) {
	known := fields{}
	defaults := append([]string{common}, p.defaults...)
	if fast {
		defaults = slices.Insert(defaults, 0, commonToFast)
	}
	if err := decode([]byte("{"+strings.Join(defaults, ",")+"}"), &known); err != nil {
		return s, err
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		value := string(file[key])
		// Null leaves the default, except that it turns a step off in the processors that are not Fast.
		step := strings.HasPrefix(key, "do_") || key == "include_top" || key == p.optional
		switch _, takes := known[key]; {
		case value == "null" && (fast || !step):
		case takes:
			known[key] = file[key]
		case !harmless(key, value):
			return s, fmt.Errorf("%w: the setting %.60q, which is %.60s", weft.ErrUnsupported, key, value)
		}
	}
	merged, err := json.Marshal(known)
	if err != nil {
		return s, err
	}
	s.Square = p.square
	err = decode(merged, &s)
	return s, err
}

// harmless reports whether a setting that a processor lacks asks for nothing that Prepare does not do.
func harmless(key, value string) bool {
	switch key {
	case "image_processor_type", "feature_extractor_type", "processor_class", "_processor_class",
		"_valid_processor_keys", "transformers_version", "return_tensors", "device", "disable_grouping":
		return true
	case "do_convert_rgb", "input_data_format", "reduce_labels", "do_reduce_labels": // Of other kinds of input.
		return true
	case "crop_size", "default_to_square": // These do nothing by themselves.
		return true
	case "data_format":
		return value == `"channels_first"`
	case "do_flip_channels": // The first MobileViT files have this, and transformers flips whatever it is.
		return value == "true"
	default:
		return value == "null" || value == "false"
	}
}

func (s settings) recipe(rule sizing) (r *Recipe, err error) {
	if s.Resample < 0 || s.Resample >= len(filters) {
		return nil, fmt.Errorf("%w: resample %d", weft.ErrUnsupported, s.Resample)
	}
	r = &Recipe{filter: filters[s.Resample], reversed: s.DoFlip}
	if s.DoResize {
		if r.size, r.shortest, err = parseSize("size", s.Size, s.Square); err != nil {
			return nil, err
		}
		if err := rule(r, s); err != nil {
			return nil, err
		}
	}
	if s.DoCenterCrop {
		if r.crop != (extent{}) {
			return nil, fmt.Errorf("%w: do_center_crop after the crop of crop_pct", weft.ErrUnsupported)
		}
		if r.crop, _, err = parseSize("crop_size", s.CropSize, true); err != nil {
			return nil, err
		}
		if r.crop == (extent{}) {
			return nil, fmt.Errorf("%w: crop_size needs a height and a width", weft.ErrFormat)
		}
	}
	return r, s.tabulate(&r.values)
}

// parseSize returns a height and a width, or else a shortest edge. square says which one number is.
func parseSize(key string, data json.RawMessage, square bool) (size extent, shortest int, err error) {
	var sides []int
	var named map[string]*int
	switch side := 0; {
	case json.Unmarshal(data, &side) == nil && square:
		sides = []int{side, side}
	case side != 0:
		sides = []int{side}
	case json.Unmarshal(data, &named) == nil:
		maps.DeleteFunc(named, func(_ string, n *int) bool { return n == nil })
		names := slices.Sorted(maps.Keys(named))
		if form := strings.Join(names, " and "); form != "height and width" && form != "shortest_edge" {
			return size, 0, fmt.Errorf("%w: a %s of %.60q", weft.ErrUnsupported, key, form)
		}
		for _, name := range names {
			sides = append(sides, *named[name])
		}
	case json.Unmarshal(data, &sides) != nil || len(sides) != 2:
		sides = nil
	}
	if sides == nil || slices.Min(sides) < 1 || slices.Max(sides) > maxSide {
		return size, 0, fmt.Errorf("%w: %s needs whole numbers from 1 to %d, not %.60s",
			weft.ErrFormat, key, maxSide, data)
	}
	if len(sides) == 1 {
		return size, sides[0], nil
	}
	return extent(sides), 0, nil
}

// tabulate works out what each level becomes, with NumPy's roundings.
func (s settings) tabulate(values *[colors][levels]float32) error {
	for color := range values {
		for level := range levels {
			v := float32(level)
			if s.DoRescale {
				v = float32(float64(level) * s.RescaleFactor)
			}
			if s.DoRescale && s.RescaleOffset {
				v--
			}
			if s.DoNormalize {
				v = (v - s.Mean[color]) / s.Std[color]
			}
			if s.IncludeTop { // EfficientNet divides twice.
				v /= s.Std[color]
			}
			if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
				return fmt.Errorf("%w: a rescale_factor of %v, a mean of %v and a deviation of %v make a pixel %v",
					weft.ErrFormat, s.RescaleFactor, s.Mean, s.Std, v)
			}
			values[color][level] = v
		}
	}
	return nil
}
