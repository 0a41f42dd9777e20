package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
	"slices"

	"github.com/weft/weft/internal/base/shape"
)

// orientation leads from a stored pixel to its place in the upright image: the axes are
// exchanged, and then mirrored.
type orientation struct{ mirrorX, mirrorY, exchange bool }

// orientations has the meaning of EXIF's values. Any other leaves an image as it is stored.
var orientations = map[uint32]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {exchange: true},
	6: {mirrorX: true, exchange: true},
	7: {mirrorX: true, mirrorY: true, exchange: true},
	8: {mirrorY: true, exchange: true},
}

// size returns the size of the upright image.
func (o orientation) size(stored image.Point) image.Point {
	if o.exchange {
		return image.Pt(stored.Y, stored.X)
	}
	return stored
}

// view returns the upright view of a stored [height, width, channels].
func (o orientation) view(l shape.Layout) shape.Layout {
	if o.exchange {
		l = l.Permute([]int{1, 0, 2})
	}
	l.Strides = slices.Clone(l.Strides)
	for axis, mirror := range []bool{o.mirrorY, o.mirrorX} {
		if mirror {
			l.Offset += (l.Shape[axis] - 1) * l.Strides[axis]
			l.Strides[axis] *= -1
		}
	}
	return l
}

// corner returns the top left of where a stored tile lies in the upright image, which has this size.
func (o orientation) corner(tile image.Rectangle, size image.Point) image.Point {
	corner, opposite := o.size(tile.Min), o.size(tile.Max)
	if o.mirrorX {
		corner.X = size.X - opposite.X
	}
	if o.mirrorY {
		corner.Y = size.Y - opposite.Y
	}
	return corner
}

const (
	exifPrefix = "Exif\x00\x00"
	// maxEXIF is what one segment of a JPEG can hold. The first directory lies well within it.
	maxEXIF = 1 << 16
)

// orientationOf ignores EXIF data that is damaged, as viewers do.
func orientationOf(r *io.SectionReader) orientation {
	for marker, payload := range segments(r) {
		if tiff, ok := bytes.CutPrefix(payload, []byte(exifPrefix)); ok && marker == markerEXIF {
			return orientations[orientationTag(tiff)]
		}
		if marker == markerScan {
			break
		}
	}
	tiff := pngEXIF(r)
	if tiff == nil {
		tiff = webpChunk(r, "EXIF", maxEXIF)
	}
	return orientations[orientationTag(bytes.TrimPrefix(tiff, []byte(exifPrefix)))]
}

// pngEXIF returns the eXIf chunk of a PNG, or nil.
func pngEXIF(r *io.SectionReader) []byte {
	const signature, checksum = "\x89PNG\r\n\x1a\n", 4
	file, header := fromStart(r), make([]byte, len(signature)) // A chunk's length and name are as long.
	if _, err := io.ReadFull(file, header); err != nil || string(header) != signature {
		return nil
	}
	for {
		if _, err := io.ReadFull(file, header); err != nil {
			return nil
		}
		length := int64(binary.BigEndian.Uint32(header))
		if string(header[4:]) == "eXIf" {
			data, _ := io.ReadAll(io.LimitReader(file, min(length, maxEXIF))) // What is cut short has no tag.
			return data
		}
		if _, err := io.CopyN(io.Discard, file, length+checksum); err != nil {
			return nil
		}
	}
}

// orientationTag returns the value of that tag in the first directory of TIFF data, or 0.
func orientationTag(tiff []byte) uint32 {
	const headerSize, entrySize, tag, typeLong = 8, 12, 0x0112, 4
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return 0
	}
	entries := tiff[start+2:]
	for n := order.Uint16(tiff[start:]); n > 0 && len(entries) >= entrySize; n-- {
		switch {
		case order.Uint16(entries) != tag:
			entries = entries[entrySize:]
		case order.Uint16(entries[2:]) == typeLong:
			return order.Uint32(entries[8:])
		default:
			return uint32(order.Uint16(entries[8:]))
		}
	}
	return 0
}
