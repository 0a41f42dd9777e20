package photo_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline/internal/photo"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

// resNet is microsoft/resnet-50's way to prepare images.
const resNet = `{"feature_extractor_type": "ConvNextFeatureExtractor", "size": 224, "crop_pct": 0.875, "resample": 3,
	"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func prepare(config string, image *weft.Tensor) *weft.Tensor {
	return must(must(photo.Parse([]byte(config))).Prepare(context.Background(), image))
}

func noise(dims ...int) *weft.Tensor { return weft.RandomIntegers(1, 0, 256, dims...).Cast(weft.Uint8) }

func checkError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one of the kind %q with %q", err, kind, words)
	}
}

// checkRecord holds that every bit is as in a file from testdata/record.py.
func checkRecord(t *testing.T, path string) {
	record := must(tensorio.Load(path))
	shapes, answers := must(weft.ToNested[[][][3]int64](record["shapes"])), record["answers"]
	for i, config := range must(weft.ToSlice[string](record["configs"])) {
		for j, dims := range shapes[i] {
			image, n := record[fmt.Sprint("photo ", j)], int(dims[0]*dims[1]*dims[2])
			want := answers.Slice(weft.Range(0, n)).Reshape(int(dims[0]), int(dims[1]), -1)
			answers = answers.Slice(weft.Range(n, weft.End))
			if err := wefttest.Diff(prepare(config, image), want); err != nil {
				t.Errorf("%s on %v: %v", config, image.Shape(), err)
			}
		}
	}
}

func TestSmallPhotosHaveTheRecordedBitsOfTransformers(t *testing.T) {
	checkRecord(t, "testdata/small.npz")
}

func TestEveryProcessorsDefaultsGiveTheBitsOfTransformers(t *testing.T) {
	python := os.Getenv("WEFT_HUB_PYTHON")
	if python == "" {
		t.Skip("WEFT_HUB_PYTHON does not name a Python with transformers and Pillow")
	}
	path := filepath.Join(t.TempDir(), "large.npz")
	record := exec.CommandContext(t.Context(), python, "testdata/record.py", "large", path)
	record.Env = append(os.Environ(), "USE_TORCH=0") // Importing it would take most of the time.
	if out, err := record.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkRecord(t, path)
}

func TestGrayIsRepeatedAndAlphaIsDropped(t *testing.T) {
	x := noise(30, 40, 4)
	first := func(n int) *weft.Tensor { return x.Slice(weft.Ellipsis(), weft.Range(0, n)).Clone() }
	wefttest.Equal(t, prepare(resNet, x), prepare(resNet, first(3)))
	want := prepare(resNet, first(1).Tile(1, 1, 3))
	for _, gray := range []*weft.Tensor{first(1), first(2), first(1).Squeeze(2)} {
		wefttest.Equal(t, prepare(resNet, gray), want)
	}
}

func TestStridesAndConcurrentCallsChangeNothing(t *testing.T) {
	recipe, x := must(photo.Parse([]byte(resNet))), noise(600, 900, 3)
	var group sync.WaitGroup
	for _, view := range []*weft.Tensor{
		x.Flip(), x.SwapAxes(0, 1), x.Slice(weft.Range(5, 99)), x.Slice(weft.All(), weft.All().Step(7)),
		x.Reshape(3, 600, 900).Transpose(1, 2, 0), x.Slice(weft.Range(0, 1)).BroadcastTo(50, 900, 3),
	} {
		group.Go(func() { wefttest.Equal(t, must(recipe.Prepare(t.Context(), view)), prepare(resNet, view.Clone())) })
	}
	group.Wait()
}

func TestAThinStripCostsOnlyItsCrop(t *testing.T) {
	for _, resample := range []string{"0", "3"} {
		config := `{"image_processor_type": "CLIPImageProcessor", "do_rescale": false, "do_normalize": false,
			"resample": ` + resample + "}"
		for _, dims := range [][]int{{1, 20_000}, {20_000, 1}, {1, 1_000_000}} {
			// The middle tenth has one level, and the crop sees nothing else.
			n := dims[0] * dims[1]
			strip := noise(n).With(uint8(77), weft.Range(n*45/100, n*55/100)).Reshape(dims...)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := prepare(config, strip)
			runtime.ReadMemStats(&after)
			wefttest.Equal(t, got, weft.Full(77, weft.Float32, 3, 224, 224))
			if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 16<<20 {
				t.Errorf("%v took %d bytes", dims, bytes)
			}
		}
	}
}

func TestWhatCannotBePreparedIsRefused(t *testing.T) {
	recipe := must(photo.Parse([]byte(resNet)))
	for words, image := range map[string]*weft.Tensor{
		"not float32":   weft.Zeros(weft.Float32, 2, 2, 3),
		"not [3 8 8]":   noise(3, 8, 8),
		"not [0 8 3]":   noise(0, 8, 3),
		"not [1 2 2 3]": noise(1, 2, 2, 3),
		"not []":        noise(),
		"nil":           nil,
	} {
		_, err := recipe.Prepare(t.Context(), image)
		checkError(t, err, weft.ErrArgument, words)
	}
	uncropped := must(photo.Parse([]byte(`{"image_processor_type": "BitImageProcessor", "do_center_crop": false}`)))
	_, err := uncropped.Prepare(t.Context(), noise().BroadcastTo(1, 1<<30))
	checkError(t, err, weft.ErrLimit, "")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = recipe.Prepare(ended, noise(9, 9))
	checkError(t, err, context.Canceled, "")
}
