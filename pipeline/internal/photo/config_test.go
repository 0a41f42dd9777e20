package photo_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline/internal/photo"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

func of(processor, members string) string {
	return fmt.Sprintf(`{"image_processor_type": %q, %s}`, processor, members)
}

func timm(members string) string { return `{"pretrained_cfg": {` + members + "}}" }

// refusals has the words of each error, with its config, by its kind.
var refusals = map[error]map[string]string{
	weft.ErrUnsupported: {
		"DetrImageProcessor": of("DetrImageProcessor", `"size": 800`),
		`"do_pad"`:           of("ViTImageProcessorFast", `"do_pad": true`),
		`"do_center_crop"`:   of("ViTImageProcessor", `"do_center_crop": true`),
		`"auto_map"`:         of("ViTImageProcessor", `"auto_map": {"AutoImageProcessor": "own.Code"}`),
		`"data_format"`:      of("ViTImageProcessorFast", `"data_format": "channels_last"`),
		`"do_flip_channels"`: of("MobileViTImageProcessor", `"do_flip_channels": false`),
		"longest_edge":       of("BitImageProcessor", `"size": {"shortest_edge": 8, "longest_edge": 9}`),
		"resample 6":         of("ViTImageProcessor", `"resample": 6`),
		"after the crop":     of("ConvNextImageProcessorFast", `"size": 9, "do_center_crop": true, "crop_size": 4`),
		`crop_mode "border"`: timm(`"crop_mode": "border"`),
		`"random"`:           timm(`"interpolation": "random"`),
		"[1 28 28]":          timm(`"input_size": [1, 28, 28]`),
		"[3 28 40]":          timm(`"input_size": [3, 28, 40]`),
	},
	weft.ErrFormat: {
		"unexpected end":       `{"size": 2`,
		"names no processor":   `{"size": 256, "do_center_crop": true}`,
		"image_processor_type": `{}`,
		"not 0":                of("BitImageProcessor", `"size": 0`),
		"not 1e9":              of("ViTImageProcessor", `"size": 1e9`),
		`not [1,"2"]`:          of("ViTImageProcessor", `"size": [1, "2"]`),
		"crop_size needs a":    of("BitImageProcessor", `"crop_size": {"shortest_edge": 8}`),
		"not null":             of("ViTImageProcessorFast", `"do_center_crop": true`),
		"needs a shortest":     of("ConvNextImageProcessor", `"size": [8, 8]`),
		"crop_pct of 0":        of("ConvNextImageProcessor", `"size": 8, "crop_pct": 0`),
		"one number or three":  of("ViTImageProcessor", `"image_mean": [0.5, 0.5]`),
		"deviation of [0 0 0]": of("ViTImageProcessor", `"image_std": 0`),
		"do_resize":            of("ViTImageProcessor", `"do_resize": "yes"`),
		"three numbers":        timm(`"input_size": [224, 224]`),
	},
}

func TestWhatIsNotImplementedOrMalformedIsRefusedByName(t *testing.T) {
	for kind, configs := range refusals {
		for words, config := range configs {
			_, err := photo.Parse([]byte(config))
			checkError(t, err, kind, words)
		}
	}
}

func TestSpellingsOfOneRecipeAgree(t *testing.T) {
	const imageNet = `"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]`
	x := noise(20, 28, 3)
	for config, same := range map[string]string{
		"\ufeff" + resNet: resNet,
		of("ViTImageProcessorFast", `"size": {"height": 4, "width": 5, "longest_edge": null}, "do_center_crop": null,
			"do_rescale": null, "resample": null, "data_format": "channels_first", "default_to_square": true,
			"device": null, "do_pad": false`): of("ViTImageProcessor", `"size": [4, 5]`),
		of("ViTImageProcessorFast", `"size": 8, "default_to_square": false, "do_center_crop": true,
			"crop_size": 4`): of("MobileNetV2ImageProcessor", `"size": 8, "crop_size": 4`),
		`{"feature_extractor_type": "MobileViTFeatureExtractor",
			"do_flip_channels": true}`: of("MobileViTImageProcessor", `"size": 224`),
		timm(`"input_size": [3, 8, 8], "crop_pct": 0.8, "test_crop_pct": 1`): of("BitImageProcessor",
			`"size": 10, "crop_size": 8, "do_center_crop": true, `+imageNet),
		timm(`"input_size": [3, 8, 16], "crop_pct": 0.8, "crop_mode": "squash", "interpolation": "bilinear",
			"mean": [0.5, 0.5, 0.5], "std": [0.5, 0.5, 0.5]`): of("MobileNetV2ImageProcessor",
			`"size": [10, 20], "crop_size": [8, 16]`),
	} {
		if err := wefttest.Diff(prepare(config, x), prepare(same, x)); err != nil {
			t.Errorf("%s: %v", config, err)
		}
	}
}

func TestTimmRoundsHalfOfAMarginToEven(t *testing.T) {
	config := timm(`"input_size": [3, 1, 1], "crop_pct": 1, "mean": 0, "std": 1`)
	// These are Python's round((width - 1) / 2).
	for width, start := range map[int]int{2: 0, 3: 1, 4: 2, 6: 2, 8: 4} {
		got := prepare(config, weft.Arange(0, width, 1).Cast(weft.Uint8).Reshape(1, width))
		wefttest.Equal(t, got, weft.Full(float32(start)/255, weft.Float32, 3, 1, 1))
	}
}

// FuzzParse holds that a config is refused with one of two kinds of error, or else prepares any image.
func FuzzParse(f *testing.F) {
	for _, config := range must(weft.ToSlice[string](must(tensorio.Load("testdata/small.npz"))["configs"])) {
		f.Add(config, uint8(5), uint8(90))
	}
	for _, configs := range refusals {
		for _, config := range configs {
			f.Add(config, uint8(0), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, config string, height, width uint8) {
		recipe, err := photo.Parse([]byte(config))
		if err != nil {
			if !errors.Is(err, weft.ErrFormat) && !errors.Is(err, weft.ErrUnsupported) {
				t.Error(err)
			}
			return
		}
		if recipe.LongestSide() > 600 {
			t.Skip("a result this large takes long")
		}
		x, err := recipe.Prepare(t.Context(), noise(1+int(height), 1+int(width)))
		if err != nil || x.Rank() != 3 || !must(weft.Item[bool](x.IsFinite().All())) {
			t.Errorf("got %v, %v", x, err)
		}
	})
}
