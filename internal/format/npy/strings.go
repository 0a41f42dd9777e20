package npy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// readStrings reads items of bytes or of UTF-32, which are padded with zeros.
func readStrings(r *io.LimitedReader, h header) (array.Array, error) {
	a, err := format.Alloc(dtype.String, h.dims)
	if err != nil || a.Size() == 0 {
		return a, err
	}
	if err := graph.Admit(dtype.Uint8, []int{a.Size(), h.itemSize}); err != nil {
		return a, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if h.bigEndian {
		order = binary.BigEndian
	}
	b, item, texts := bufio.NewReader(r), make([]byte, h.itemSize), array.Elements[string](a)
	for i := range texts {
		if err := format.ReadFull(b, item); err != nil {
			return a, err
		}
		text := item
		if h.unicode {
			text = item[:0] // UTF-8 is never longer, so it does not overtake the reading.
			for unit := range slices.Chunk(item, runeSize) {
				c := rune(order.Uint32(unit))
				if !utf8.ValidRune(c) {
					return a, fault.New(fault.Format, "string %d holds %#x, which is not a Unicode character",
						i, uint32(c))
				}
				text = utf8.AppendRune(text, c)
			}
		}
		texts[i] = string(bytes.TrimRight(text, "\x00"))
	}
	return a, nil
}

// writeStrings writes unicode strings, or byte strings if any is not UTF-8.
func writeStrings(w io.Writer, a array.Array) error {
	texts := array.Elements[string](a)
	unicode, mostBytes, mostRunes := true, 1, 1
	for _, s := range texts {
		if strings.HasSuffix(s, "\x00") {
			return fault.New(fault.Unsupported, "NumPy cannot hold the string %s, which ends in a zero byte",
				format.Quote(s))
		}
		unicode = unicode && utf8.ValidString(s)
		mostBytes, mostRunes = max(mostBytes, len(s)), max(mostRunes, utf8.RuneCountInString(s))
	}
	code, size := fmt.Sprint("S", mostBytes), mostBytes
	if unicode {
		code, size = fmt.Sprint("U", mostRunes), mostRunes*runeSize
	}
	if err := writeHeader(w, code, a.Shape); err != nil {
		return err
	}
	b, item := bufio.NewWriter(w), make([]byte, size)
	for _, s := range texts {
		clear(item)
		if unicode {
			for i, c := range []rune(s) {
				binary.LittleEndian.PutUint32(item[i*runeSize:], uint32(c))
			}
		} else {
			copy(item, s)
		}
		if _, err := b.Write(item); err != nil {
			return err
		}
	}
	return b.Flush()
}
