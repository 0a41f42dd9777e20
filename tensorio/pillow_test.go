package tensorio_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

// recorded is what testdata/pictures.py wrote.
var recorded = sync.OnceValue(func() weft.Values { return must(tensorio.Load("testdata/pictures.npz")) })

func pillowFiles() map[string]string {
	files := map[string]string{}
	for name, x := range recorded() {
		if x.Rank() == 1 {
			files[name] = string(must(weft.ToSlice[uint8](x)))
		}
	}
	return files
}

func TestImagesHavePillowsPixelsUnderAnyImageExtension(t *testing.T) {
	files := pillowFiles()
	delete(files, "animated.webp")
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			levels := 0.0
			if strings.HasSuffix(name, ".jpeg") {
				levels = 3 // The standard leaves the rounding of the cosine transform open.
			}
			want := recorded()[name+" pixels"].Cast(weft.Float32)
			for _, misnamed := range []string{"a.jpg", "a.png", "a.WEBP"} {
				path := filepath.Join(t.TempDir(), misnamed)
				if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
					t.Fatal(err)
				}
				got := must(tensorio.LoadTensor(path, tensorio.Upright()))
				must(weft.View[uint8](got)) // It is dense however it was turned.
				wefttest.Equal(t, got.Cast(weft.Float32), want, wefttest.Absolute(levels))
			}
		})
	}
}

func TestAWebPThatCannotBeReadSaysWhy(t *testing.T) {
	files := pillowFiles()
	for _, kind := range []error{weft.ErrUnsupported, weft.ErrFormat} {
		checkRefusal(t, tensorio.WebP, files["animated.webp"], kind, "an animated WebP is not supported")
	}
	for _, name := range []string{"lossy 18x20.webp", "lossy alpha.webp", "lossless.webp"} {
		checkRefusal(t, tensorio.WebP, files[name][:len(files[name])/2], weft.ErrFormat, "truncated")
	}
	checkRefusal(t, tensorio.WebP, files["lossy 2x2.webp"], weft.ErrArgument, "no palette", tensorio.PaletteIndices())
}
