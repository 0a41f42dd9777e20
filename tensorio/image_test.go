package tensorio_test

import (
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

var twoPixels = image.Rect(0, 0, 2, 1)

func pngFile(img image.Image) string {
	var b strings.Builder
	return must(&b, png.Encode(&b, img)).String()
}

func TestPNGKeepsTheChannelsOfTheFile(t *testing.T) {
	paletted := func(alpha uint8) image.Image {
		return &image.Paletted{
			Pix: []byte{1, 0}, Stride: 2, Rect: twoPixels,
			Palette: color.Palette{color.NRGBA{1, 2, 3, alpha}, color.White},
		}
	}
	for img, want := range map[image.Image]string{
		&image.Gray{Pix: []byte{1, 2}, Stride: 1, Rect: image.Rect(0, 0, 1, 2)}:          "uint8[2 1 1] [1 2]",
		&image.Gray16{Pix: []byte{1, 9, 2, 9}, Stride: 4, Rect: twoPixels}:               "uint8[1 2 1] [1 2]",
		&image.RGBA{Pix: []byte{1, 2, 3, 255, 4, 5, 6, 255}, Stride: 8, Rect: twoPixels}: "uint8[1 2 3] [1 2 3 4 5 6]",
		&image.NRGBA{
			Pix: []byte{200, 2, 3, 0, 4, 5, 6, 128}, Stride: 8, Rect: twoPixels,
		}: "uint8[1 2 4] [200 2 3 0 4 5 6 128]",
		paletted(255): "uint8[1 2 3] [255 255 255 1 2 3]",
		paletted(7):   "uint8[1 2 4] [255 255 255 255 1 2 3 7]",
	} {
		checkRead(t, tensorio.PNG, pngFile(img), want)
	}
}

func TestJPEGIsReadAsRGB(t *testing.T) {
	img := image.NewRGBA(twoPixels)
	draw.Draw(img, twoPixels, image.NewUniform(color.RGBA{200, 100, 50, 255}), image.Point{}, draw.Src)
	var b strings.Builder
	file := must(&b, jpeg.Encode(&b, img, &jpeg.Options{Quality: 100})).String()
	x := must(tensorio.Read(strings.NewReader(file), must(tensorio.FormatOf("photo.JPG"))))[tensorio.Unnamed]
	got := must(weft.ToSlice[uint8](x))
	near := func(a uint8, b int) bool { return max(int(a)-b, b-int(a)) <= 1 }
	if !slices.Equal(x.Shape(), []int{1, 2, 3}) || !slices.EqualFunc(got, []int{200, 100, 50, 200, 100, 50}, near) {
		t.Errorf("got %v %v", x.Shape(), got)
	}
	checkRefusal(t, tensorio.JPEG, file[:len(file)-4], weft.ErrFormat, "truncated")
}

func TestImageSizeIsCheckedAgainstTheFile(t *testing.T) {
	file := []byte(pngFile(image.NewGray(twoPixels)))
	binary.BigEndian.PutUint32(file[16:], 10_000)
	binary.BigEndian.PutUint32(file[20:], 10_000)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	checkRefusal(t, tensorio.PNG, string(file), weft.ErrFormat, "cannot hold 10000 by 10000 pixels")
}
