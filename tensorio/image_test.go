package tensorio_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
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

func TestFullDepthKeepsSixteenBitSamples(t *testing.T) {
	onePixel := image.Rect(0, 0, 1, 1)
	for img, want := range map[image.Image]string{
		&image.Gray16{Pix: []byte{0, 9, 1, 2}, Stride: 4, Rect: twoPixels}:                "uint16[1 2 1] [9 258]",
		&image.RGBA64{Pix: []byte{0, 1, 0, 2, 1, 0, 255, 255}, Stride: 8, Rect: onePixel}: "uint16[1 1 3] [1 2 256]",
		&image.NRGBA64{Pix: []byte{0, 1, 0, 2, 255, 255, 0, 3}, Stride: 8,
			Rect: onePixel}: "uint16[1 1 4] [1 2 65535 3]",
		&image.Gray{Pix: []byte{1, 255}, Stride: 2, Rect: twoPixels}: "uint8[1 2 1] [1 255]",
	} {
		checkRead(t, tensorio.PNG, pngFile(img), want, tensorio.FullDepth())
	}
}

func TestPaletteIndicesAreTheLabelsOfAMask(t *testing.T) {
	// Two labels share a color, and a palette this short is stored in two bits a pixel.
	palette := color.Palette{color.Transparent, color.White, color.White}
	for _, img := range []image.Image{
		&image.Paletted{Pix: []byte{2, 1}, Stride: 2, Rect: twoPixels, Palette: palette},
		&image.Gray{Pix: []byte{2, 1}, Stride: 2, Rect: twoPixels},
	} {
		checkRead(t, tensorio.PNG, pngFile(img), "uint8[1 2 1] [2 1]", tensorio.PaletteIndices())
	}
	checkRefusal(t, tensorio.PNG, pngFile(image.NewNRGBA(twoPixels)),
		weft.ErrArgument, "no palette", tensorio.PaletteIndices())
}

// exif returns TIFF data whose one directory has another tag and then an orientation.
func exif(order binary.ByteOrder, orientation uint16) string {
	mark := "MM"
	if order == binary.LittleEndian {
		mark = "II"
	}
	data := []byte(mark)
	for _, field := range []any{
		uint16(42), uint32(8), uint16(2),
		[]uint16{0x0100, 3}, uint32(1), []uint16{3, 0},
		[]uint16{0x0112, 3}, uint32(1), []uint16{orientation, 0},
		uint32(0),
	} {
		data = must(binary.Append(data, order, field))
	}
	return string(data)
}

func segment(marker byte, payload string) string {
	return string(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(payload)+2))) + payload
}

// withEXIF puts TIFF data into a JPEG, behind other metadata, or into a PNG.
func withEXIF(file, tiff string) string {
	if file[0] == 0xff {
		return file[:2] + segment(0xe1, "XMP \xff\xd9") + segment(0xe1, "Exif\x00\x00"+tiff) + file[2:]
	}
	const afterHeader = 33
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(tiff))), "eXIf"+tiff...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	return file[:afterHeader] + string(chunk) + file[afterHeader:]
}

func TestUprightFollowsTheEXIFOrientation(t *testing.T) {
	// Each level fills one block of the JPEG, which then loses nothing.
	img := image.NewGray(image.Rect(0, 0, 24, 16))
	for i := range img.Pix {
		img.Pix[i] = uint8(1 + i/(24*8)*3 + i%24/8)
	}
	var b strings.Builder
	files := []string{must(&b, jpeg.Encode(&b, img, &jpeg.Options{Quality: 100})).String(), pngFile(img)}
	blocks := func(file string, opts ...tensorio.ReadOption) string {
		x := must(tensorio.Read(strings.NewReader(file), tensorio.JPEG, opts...))[tensorio.Unnamed]
		return describe(alone(x.Slice(weft.All().Step(8), weft.All().Step(8), weft.At(0))))
	}
	const stored = "uint8[2 3] [1 2 3 4 5 6]"
	// These are what Pillow's exif_transpose gives.
	for orientation, want := range []string{
		0: stored, 1: stored, 9: stored,
		2: "uint8[2 3] [3 2 1 6 5 4]", 3: "uint8[2 3] [6 5 4 3 2 1]", 4: "uint8[2 3] [4 5 6 1 2 3]",
		5: "uint8[3 2] [1 4 2 5 3 6]", 6: "uint8[3 2] [4 1 5 2 6 3]",
		7: "uint8[3 2] [6 3 5 2 4 1]", 8: "uint8[3 2] [3 6 2 5 1 4]",
	} {
		for _, file := range files {
			for _, order := range []binary.ByteOrder{binary.BigEndian, binary.LittleEndian} {
				tagged := withEXIF(file, exif(order, uint16(orientation)))
				if got, plain := blocks(tagged, tensorio.Upright()), blocks(tagged); got != want || plain != stored {
					t.Errorf("%.4q with orientation %d in %v: got %s, and %s without the option, want %s",
						file, orientation, order, got, plain, want)
				}
			}
		}
	}
	const endOfTag = 34
	for _, file := range files {
		for n := range endOfTag {
			if got := blocks(withEXIF(file, exif(binary.BigEndian, 6)[:n]), tensorio.Upright()); got != stored {
				t.Errorf("%.4q with %d bytes of EXIF data: got %s", file, n, got)
			}
		}
	}
}

// grayJPEG returns a file of 16 by 16 gray pixels in three components with these sampling
// factors. Its tables code a block's DC coefficient as one zero bit, and all the others as one more.
func grayJPEG(frame, bits byte, sampling [3]byte, scans string) string {
	header := []byte{bits, 0, 16, 0, 16, 3, 1, sampling[0], 0, 2, sampling[1], 0, 3, sampling[2], 0}
	table := "\x01" + strings.Repeat("\x00", 16)
	return "\xff\xd8" + segment(0xdb, "\x00"+strings.Repeat("\x01", 64)) + segment(frame, string(header)) +
		segment(0xc4, "\x00"+table+"\x10"+table) + scans + "\xff\xd9"
}

const allComponents = "\x03\x01\x00\x02\x00\x03\x00"

// progressiveJPEG has a scan of all DC coefficients, and one of the AC coefficients of the four luma blocks.
func progressiveJPEG(restarts bool) string {
	interval, luma := "", "\x0f"
	if restarts {
		interval, luma = segment(0xdd, "\x00\x02"), "\x3f\xff\xd0\x3f"
	}
	return grayJPEG(0xc2, 8, [3]byte{0x22, 0x11, 0x11}, interval+
		segment(0xda, allComponents+"\x00\x00\x00")+"\x03"+segment(0xda, "\x01\x01\x00\x01\x3f\x00")+luma)
}

func TestAJPEGThatGoCannotDecodeIsNotCalledDamaged(t *testing.T) {
	checkRead(t, tensorio.JPEG, progressiveJPEG(false), fmt.Sprint("uint8[16 16 3] ", slices.Repeat([]int{128}, 768)))
	scan, even := segment(0xda, allComponents+"\x00\x3f\x00")+"\x00\x03", [3]byte{0x22, 0x11, 0x11}
	for words, file := range map[string]string{
		"progressive scans with restart markers":    progressiveJPEG(true),
		"uneven chroma subsampling (2x2, 2x1, 1x1)": grayJPEG(0xc0, 8, [3]byte{0x22, 0x21, 0x11}, scan),
		"arithmetic coding":                         grayJPEG(0xc9, 8, even, scan),
		"lossless coding":                           grayJPEG(0xc3, 8, even, scan),
		"12-bit samples":                            grayJPEG(0xc1, 12, even, scan),
	} {
		for _, kind := range []error{weft.ErrUnsupported, weft.ErrFormat} {
			checkRefusal(t, tensorio.JPEG, file, kind, "with "+words+" is not supported")
		}
		checkRefusal(t, tensorio.JPEG, file[:len(file)-3], weft.ErrFormat, "truncated")
	}
	checkRefusal(t, tensorio.JPEG, progressiveJPEG(true), weft.ErrUnsupported, "jpegtran")
	checkRefusal(t, tensorio.JPEG, "RIFF....WAVEfmt ", weft.ErrFormat, "not a PNG, JPEG or WebP")
}

func TestEveryYCbCrColorIsGos(t *testing.T) {
	img := image.NewYCbCr(image.Rect(0, 0, 256, 256), image.YCbCrSubsampleRatio444)
	for cb := range 256 {
		for i := range img.Y {
			img.Y[i], img.Cb[i], img.Cr[i] = uint8(i), uint8(cb), uint8(i>>8)
		}
		got := must(weft.View[uint8](tensorio.FromImage(img)))
		for i := range img.Y {
			c := color.YCbCr{Y: img.Y[i], Cb: img.Cb[i], Cr: img.Cr[i]}
			if r, g, b, _ := c.RGBA(); [3]uint8(got[3*i:]) != [3]uint8{uint8(r >> 8), uint8(g >> 8), uint8(b >> 8)} {
				t.Fatalf("%v became %v", c, got[3*i:][:3])
			}
		}
	}
}

func TestSubsampledChromaIsRepeatedAsGoDoes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		img := image.NewYCbCr(image.Rect(0, 0, 1027, 67), ratio)
		for _, plane := range [][]uint8{img.Y, img.Cb, img.Cr} {
			must(random.Read(plane))
		}
		for _, part := range []image.Image{img, img.SubImage(image.Rect(1, 1, 8, 4))} {
			wefttest.Equal(t, tensorio.FromImage(part), tensorio.FromImage(tinted{part}))
		}
	}
}

func TestAnImageOfManyTilesIsTurnedWhole(t *testing.T) {
	img := must(tensorio.ToImage(weft.RandomIntegers(1, 0, 256, 131, 1091, 3).Cast(weft.Uint8)))
	var b strings.Builder
	for _, file := range []string{must(&b, jpeg.Encode(&b, img, nil)).String(), pngFile(img)} {
		decoded, _, err := image.Decode(strings.NewReader(file))
		x := tensorio.FromImage(tinted{must(decoded, err)})
		turned := x.SwapAxes(0, 1)
		for i, want := range []*weft.Tensor{
			x, x.Flip(1), x.Flip(0, 1), x.Flip(0), turned, turned.Flip(1), turned.Flip(0, 1), turned.Flip(0),
		} {
			tagged := strings.NewReader(withEXIF(file, exif(binary.BigEndian, uint16(i+1))))
			wefttest.Equal(t, must(tensorio.Read(tagged, tensorio.JPEG, tensorio.Upright())), alone(want))
		}
	}
}

// tinted is an image with no methods beyond the interface's.
type tinted struct{ image.Image }

func TestAnImageInMemoryKeepsItsAlphaAndItsBounds(t *testing.T) {
	wide := &image.RGBA{Pix: []byte{9, 9, 9, 9, 1, 2, 3, 255, 4, 5, 6, 255}, Stride: 12, Rect: image.Rect(-1, 5, 2, 6)}
	opaque := wide.SubImage(image.Rect(0, 5, 2, 6))
	faint := &image.RGBA{Pix: []byte{51, 0, 17, 51, 1, 2, 3, 255}, Stride: 8, Rect: twoPixels}
	mask := &image.Paletted{Pix: []byte{1, 0}, Stride: 2, Rect: twoPixels, Palette: palette.Plan9}
	deep := &image.Gray16{Pix: []byte{1, 9, 2, 9}, Stride: 4, Rect: twoPixels}
	for name, c := range map[string]struct {
		got  *weft.Tensor
		want any
	}{
		"opaque":        {tensorio.FromImage(opaque), [][][]uint8{{{1, 2, 3}, {4, 5, 6}}}},
		"plain opaque":  {tensorio.FromImage(tinted{opaque}), [][][]uint8{{{1, 2, 3}, {4, 5, 6}}}},
		"premultiplied": {tensorio.FromImage(faint), [][][]uint8{{{255, 0, 85, 51}, {1, 2, 3, 255}}}},
		"plain faint":   {tensorio.FromImage(tinted{faint}), [][][]uint8{{{255, 0, 85, 51}, {1, 2, 3, 255}}}},
		"indices":       {tensorio.FromImage(mask, tensorio.PaletteIndices()), [][][]uint8{{{1}, {0}}}},
		"16 bits":       {tensorio.FromImage(deep, tensorio.FullDepth()), [][][]uint16{{{0x109}, {0x209}}}},
		"empty":         {tensorio.FromImage(&image.Gray{}), weft.Zeros(weft.Uint8, 0, 0, 1)},
	} {
		t.Run(name, func(t *testing.T) { wefttest.Equal(t, c.got, c.want) })
	}
}

func TestATensorSurvivesAnImageAndItsPNG(t *testing.T) {
	for d, limit := range map[weft.DType]int{weft.Uint8: 1 << 8, weft.Uint16: 1 << 16} {
		for _, channels := range []int{1, 3, 4} {
			x := weft.RandomIntegers(channels, 0, limit, channels, 2, 5).Cast(d).Transpose(1, 2, 0)
			img := must(tensorio.ToImage(x))
			wefttest.Equal(t, tensorio.FromImage(img, tensorio.FullDepth()), x)
			file := strings.NewReader(pngFile(img))
			wefttest.Equal(t, must(tensorio.Read(file, tensorio.PNG, tensorio.FullDepth())), alone(x))
		}
	}
	if got := must(tensorio.ToImage(weft.From([][]uint8{{1, 2, 3}, {4, 5, 6}}))).At(2, 0); got != (color.Gray{3}) {
		t.Errorf("the top right pixel is %v", got)
	}
}

func TestWhatIsNoImageIsRefused(t *testing.T) {
	for words, c := range map[string]struct {
		x    *weft.Tensor
		kind error
	}{
		"not float32":   {weft.Zeros(weft.Float32, 2, 2, 3), weft.ErrDType},
		"not complex64": {weft.Zeros(weft.Complex64, 2, 2), weft.ErrDType},
		"not [3 8 8]":   {weft.Zeros(weft.Uint8, 3, 8, 8), weft.ErrShape},
		"not [1 2 2 1]": {weft.Zeros(weft.Uint8, 1, 2, 2, 1), weft.ErrShape},
		"not [4]":       {weft.Zeros(weft.Uint8, 4), weft.ErrShape},
		"limit":         {weft.From(uint8(1)).BroadcastTo(1<<25, 1<<25), weft.ErrLimit},
		"nil":           {nil, weft.ErrArgument},
	} {
		_, err := tensorio.ToImage(c.x)
		checkError(t, err, c.kind, words)
	}
	checkError(t, tensorio.FromImage(nil).Err(), weft.ErrArgument, "nil")
	checkError(t, tensorio.FromImage((*image.RGBA)(nil)).Err(), weft.ErrArgument, "nil")
	checkError(t, tensorio.FromImage(tinted{image.White}).Err(), weft.ErrLimit, "from_image")
}

func ExampleFromImage() {
	photo := image.NewRGBA(image.Rect(0, 0, 2, 1))
	draw.Draw(photo, photo.Rect, image.NewUniform(color.RGBA{200, 100, 50, 255}), image.Point{}, draw.Src)

	x := tensorio.FromImage(photo)
	negative, err := tensorio.ToImage(x.BitNot()) // Ready for png.Encode.
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(x.Type(), negative.At(0, 0))
	// Output: uint8[1 2 3] {55 155 205 255}
}
