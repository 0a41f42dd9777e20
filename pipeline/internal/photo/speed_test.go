package photo_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/pipeline/internal/photo"
	"github.com/weft/weft/tensorio"
)

// phonePhoto returns a JPEG of 12 megapixels in 4:2:0, with enough grain to be as large as a phone's.
func phonePhoto() []byte {
	img := image.NewYCbCr(image.Rect(0, 0, 4032, 3024), image.YCbCrSubsampleRatio420)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range img.Y {
		img.Y[i] = uint8(128 + 110*math.Sin(float64(i%img.YStride+i/img.YStride)/300) + 16*random.Float64())
	}
	for i := range img.Cb {
		img.Cb[i], img.Cr[i] = uint8(108+i%img.CStride/50), uint8(108+i/img.CStride/40)
	}
	var file bytes.Buffer
	return must(&file, jpeg.Encode(&file, img, &jpeg.Options{Quality: 90})).Bytes()
}

// BenchmarkPhoto times image/jpeg alone, and then loading and preparing the same file.
func BenchmarkPhoto(b *testing.B) {
	recipe, plain := must(photo.Parse([]byte(resNet))), phonePhoto()
	for _, orientation := range []byte{1, 3, 6} {
		b.Run(fmt.Sprint("orientation=", orientation), func(b *testing.B) {
			exif := "\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01"
			file := slices.Concat(plain[:2], []byte(exif), []byte{0, orientation, 0, 0}, plain[2:])
			path := filepath.Join(b.TempDir(), "photo.jpg")
			if err := os.WriteFile(path, file, 0o600); err != nil {
				b.Fatal(err)
			}
			var decode, load, prepare time.Duration
			for b.Loop() {
				start := time.Now()
				must(jpeg.Decode(bytes.NewReader(file)))
				decoded := time.Now()
				x := must(tensorio.LoadTensor(path, tensorio.Upright()))
				loaded := time.Now()
				must(recipe.Prepare(b.Context(), x))
				decode, load, prepare = decode+decoded.Sub(start), load+loaded.Sub(decoded), prepare+time.Since(loaded)
			}
			for unit, d := range map[string]time.Duration{"decode-ms": decode, "load-ms": load, "prepare-ms": prepare} {
				b.ReportMetric(1000*d.Seconds()/float64(b.N), unit)
			}
			b.ReportMetric(float64(load+prepare)/float64(decode), "whole/decode")
		})
	}
}
