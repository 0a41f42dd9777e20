package picture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image/jpeg"
	"io"
	"iter"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

// The markers of a JPEG's segments, from table B.1 of ITU-T T.81.
const (
	markerBaseline    = 0xc0 // The first of the frame headers, which end before markerRestart0.
	markerProgressive = 0xc2
	markerLossless    = 0xc3
	markerHuffman     = 0xc4 // Not a frame header.
	markerArithmetic  = 0xc8 // Nor is this. Those that follow it use arithmetic coding.
	markerConditions  = 0xcc // Nor this.
	markerRestart0    = 0xd0
	markerRestart7    = 0xd7
	markerStart       = 0xd8
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerEXIF        = 0xe1
)

// segments yields the markers of a JPEG with their payloads, as far as they can be
// read. It passes over the coded data, and yields nothing for another kind of file.
func segments(r *io.SectionReader) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		file, pair := fromStart(r), make([]byte, 2)
		if _, err := io.ReadFull(file, pair); err != nil || pair[0] != 0xff || pair[1] != markerStart {
			return
		}
		for previous := byte(0); ; {
			marker, err := file.ReadByte()
			if err != nil {
				return
			}
			isMarker := previous == 0xff && marker != 0 && marker != 0xff
			previous = marker
			if !isMarker {
				continue
			}
			var payload []byte
			if marker < markerRestart0 || marker > markerEnd {
				if _, err = io.ReadFull(file, pair); err == nil {
					payload = make([]byte, max(2, binary.BigEndian.Uint16(pair))-2)
					_, err = io.ReadFull(file, payload)
				}
			}
			if err != nil || !yield(marker, payload) || marker == markerEnd {
				return
			}
		}
	}
}

// survey is what decides whether Go can decode a JPEG.
type survey struct {
	frame    byte // The marker of the frame's header.
	bits     byte
	sampling []string // Of each component, as in "2x1".
	// splitRestarts says that a scan of one component, which has several blocks for each
	// of another's, holds restart markers. Go's decoder looks for those in the wrong place.
	splitRestarts bool
	complete      bool
}

func surveyOf(r *io.SectionReader) survey {
	const frameSize, componentSize, oneBlock = 6, 3, 0x11
	var s survey
	dense, inDenseScan := map[byte]bool{}, false
	for marker, payload := range segments(r) {
		switch {
		case marker == markerHuffman || marker == markerArithmetic || marker == markerConditions:
		case marker >= markerBaseline && marker < markerRestart0 && s.frame == 0 && len(payload) > frameSize:
			s.frame, s.bits = marker, payload[0]
			for c := payload[frameSize:]; len(c) >= componentSize; c = c[componentSize:] {
				dense[c[0]] = c[1] != oneBlock
				s.sampling = append(s.sampling, fmt.Sprintf("%dx%d", c[1]>>4, c[1]&0xf))
			}
		case marker == markerScan:
			inDenseScan = len(s.sampling) > 1 && len(payload) > 1 && payload[0] == 1 && dense[payload[1]]
		case marker >= markerRestart0 && marker <= markerRestart7:
			s.splitRestarts = s.splitRestarts || inDenseScan
		case marker == markerEnd:
			s.complete = s.frame != 0
		}
	}
	return s
}

// unsupportedJPEG returns an error that names what Go's decoder lacks, if that is why it failed with err.
func unsupportedJPEG(r *io.SectionReader, err error) error {
	const recode, convert = `"jpegtran -copy all IN.jpg > OUT.jpg" rewrites it without loss`, "convert it to PNG"
	s := surveyOf(r)
	lacks, _ := errors.AsType[jpeg.UnsupportedError](err)
	var feature, remedy string
	switch {
	case !s.complete:
		return nil
	case s.frame&markerLossless == markerLossless:
		feature, remedy = "lossless coding", convert
	case s.frame > markerArithmetic:
		feature, remedy = "arithmetic coding", recode
	case s.bits != 8:
		feature, remedy = fmt.Sprintf("%d-bit samples", s.bits), convert
	case strings.Contains(string(lacks), "subsampling"):
		feature, remedy = "uneven chroma subsampling ("+strings.Join(s.sampling, ", ")+")", convert
	case strings.Contains(string(lacks), "color model"), strings.Contains(string(lacks), "number of components"):
		feature, remedy = fmt.Sprintf("%d components of an unknown color model", len(s.sampling)), convert
	case s.splitRestarts && s.frame == markerProgressive:
		feature, remedy = "progressive scans with restart markers", recode
	case s.splitRestarts:
		feature, remedy = "separate scans with restart markers", recode
	default:
		return nil
	}
	// It matches both kinds, since callers take Format for any file that cannot be read.
	return fault.New(fault.Format, "a JPEG with %s is %w by Go's decoder: %s", feature, fault.Unsupported, remedy)
}
