package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sideways writes a PNG with the EXIF orientation 6, a quarter turn.
func sideways(t *testing.T, img image.Image) string {
	const afterHeader, tiff = 33, "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(tiff))), "eXIf"+tiff...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	var file bytes.Buffer
	path, err := filepath.Join(t.TempDir(), "image.png"), png.Encode(&file, img)
	content := slices.Insert(file.Bytes(), afterHeader, chunk...)
	if err = errors.Join(err, os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheKeyOfAnImageSaysHowToReadIt(t *testing.T) {
	row := image.Rect(0, 0, 2, 1)
	depth := sideways(t, &image.Gray16{Pix: []byte{0, 7, 1, 0}, Stride: 4, Rect: row})
	mask := sideways(t, &image.Paletted{
		Pix: []byte{1, 0}, Stride: 2, Rect: row, Palette: color.Palette{color.Black, color.White},
	})
	for source, want := range map[string]string{
		depth:                    "uint8[1 2 1] [0 1]",
		depth + ":16bit":         "uint16[1 2 1] [7 256]",
		depth + ":upright,16bit": "uint16[2 1 1] [7 256]",
		mask + ":indices":        "uint8[1 2 1] [1 0]",
	} {
		for _, arg := range []string{"x=" + source, source} {
			in, err := modelInputs(needs{{name: "x"}}, []string{arg})
			if got := in["x"].LogValue().String(); err != nil || got != want {
				t.Errorf("%s: got %s, %v, want %s", arg, got, err, want)
			}
		}
	}
	if _, err := (need{}).read(mask + ":labels"); err == nil || !strings.Contains(err.Error(), `"indices"`) {
		t.Errorf("got %v, want an error that lists the ways", err)
	}
}
