package tensorio_test

import (
	"archive/zip"
	"encoding/binary"
	"image"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

// fuzz holds that no input panics, and that whatever is read survives being
// written in the format via and read again.
func fuzz(f *testing.F, format, via tensorio.Format, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, "", uint8(0))
	}
	for name, x := range extremes() {
		if !slices.Contains(lacking[format], x.DType()) {
			f.Add(encode(format, weft.Values{name: x}), name, uint8(x.DType()))
		}
	}
	f.Fuzz(func(t *testing.T, file, key string, as uint8) {
		opts := []tensorio.ReadOption{tensorio.Select(key)}
		if as != 0 {
			opts = append(opts, tensorio.ParseAs(weft.DType(as)))
		}
		values, err := tensorio.Read(strings.NewReader(file), format, opts...)
		if err != nil {
			return
		}
		for _, x := range values {
			named := weft.Values{"x": x}
			checkRead(t, via, encode(via, named), describe(named))
		}
	})
}

func FuzzNPY(f *testing.F) {
	fuzz(f, tensorio.NPY, tensorio.NPZ, slices.Sorted(maps.Keys(npyFiles))...)
}

func FuzzNPZ(f *testing.F) {
	fuzz(f, tensorio.NPZ, tensorio.NPZ, npzFile(npyFile(1, "'|u1'", "False", "", "1"), func(*zip.FileHeader) {}))
}

func FuzzSafetensors(f *testing.F) {
	fuzz(f, tensorio.Safetensors, tensorio.Safetensors, safetensorsFile(`{"__metadata__":{"a":"b"}}`, ""))
}

func FuzzTensorProto(f *testing.F) { fuzz(f, tensorio.TensorProto, tensorio.TensorProto) }

func FuzzJSON(f *testing.F) {
	fuzz(f, tensorio.JSON, tensorio.JSON, slices.Sorted(maps.Keys(jsonFiles))...)
}

// FuzzImage holds that no image panics, whatever the options.
func FuzzImage(f *testing.F) {
	f.Add(withEXIF(progressiveJPEG(true), exif(binary.BigEndian, 6)))
	f.Add(withEXIF(progressiveJPEG(false), exif(binary.LittleEndian, 5)))
	f.Add(withEXIF(pngFile(image.NewGray16(twoPixels)), exif(binary.LittleEndian, 8)))
	for name, file := range pillowFiles() {
		if strings.HasSuffix(name, ".webp") {
			f.Add(file)
		}
	}
	f.Fuzz(func(t *testing.T, file string) {
		if c, _, err := image.DecodeConfig(strings.NewReader(file)); err == nil && c.Width*c.Height > 1<<20 {
			t.Skip("a few bytes of WebP can hold this many pixels, which take long")
		}
		values, err := tensorio.Read(strings.NewReader(file), tensorio.PNG, tensorio.Upright(), tensorio.FullDepth())
		if err == nil && values[tensorio.Unnamed].Rank() != 3 {
			t.Errorf("got %v", values)
		}
	})
}

// FuzzColumns holds that the columns of any table have one length.
func FuzzColumns(f *testing.F) {
	for _, seed := range spreadsheets {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		values, _ := tensorio.Read(strings.NewReader(file), tensorio.CSV, tensorio.Columns()) // It may refuse.
		lengths := map[int]bool{}
		for _, column := range values {
			lengths[column.Shape()[0]] = true
		}
		if len(lengths) > 1 {
			t.Errorf("got %v", values)
		}
	})
}

func FuzzCSV(f *testing.F) { fuzz(f, tensorio.CSV, tensorio.JSON, spreadsheets...) }
