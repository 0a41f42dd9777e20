package table

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
)

// Write writes tensors side by side, a vector as a column. They have a header
// unless there is just one, without a name.
func (d Dialect) Write(w io.Writer, tensors []format.Tensor) error {
	height, width := 0, 0
	for i, t := range tensors {
		if len(t.Shape) > 2 {
			return format.In(t.Name,
				fault.New(fault.Shape, "a table cannot hold the shape %v, which has more than two axes", t.Shape))
		}
		if t.DType.IsComplex() {
			return format.In(t.Name,
				fault.New(fault.Unsupported, "a table cannot hold %s: write real and imag as columns", t.DType))
		}
		n := shape.Size(t.Shape[:min(1, len(t.Shape))])
		if i > 0 && n != height {
			return fault.New(fault.Shape, "the columns of a table have one length, and %s has %d rows where %s has %d",
				format.Quote(t.Name), n, format.Quote(tensors[0].Name), height)
		}
		height, width = n, width+columnsOf(t)
	}
	if width == 0 {
		return fault.New(fault.Shape, "a table needs at least one column")
	}
	b := bufio.NewWriter(w)
	if len(tensors) > 1 || tensors[0].Name != "" {
		if err := d.writeRow(b, format.Named(tensors), appendHeading); err != nil {
			return err
		}
	}
	for i := range height {
		err := d.writeRow(b, tensors, func(dst []byte, t format.Tensor, column int) []byte {
			offset := t.Offset + i*columnsOf(t) + column
			if t.DType == dtype.String {
				return appendText(dst, t.Get(offset).(string))
			}
			return format.Append(dst, t.Array, offset)
		})
		if err != nil {
			return err
		}
	}
	return b.Flush()
}

func columnsOf(t format.Tensor) int { return shape.Size(t.Shape[min(1, len(t.Shape)):]) }

func (d Dialect) writeRow(
	b *bufio.Writer, tensors []format.Tensor, appendCell func([]byte, format.Tensor, int) []byte,
) error {
	line := b.AvailableBuffer()
	for _, t := range tensors {
		for column := range columnsOf(t) {
			line = append(appendCell(line, t, column), byte(d))
		}
	}
	line[len(line)-1] = '\n'
	_, err := b.Write(line)
	return err
}

// appendHeading indexes the columns of a matrix, and a name that would read as data.
func appendHeading(dst []byte, t format.Tensor, column int) []byte {
	if len(t.Shape) == 2 || classify(t.Name) != text {
		return appendText(dst, fmt.Sprintf("%s[%d]", t.Name, column))
	}
	return appendText(dst, t.Name)
}

// AppendCell appends a cell that may be a text or a number. A plain number keeps its sign, which starts no formula.
func AppendCell(dst []byte, s string) []byte {
	if classifyNumber(s) != text {
		return appendQuoted(dst, s)
	}
	return appendText(dst, s)
}

// appendText puts an apostrophe before what a spreadsheet would run as a formula.
func appendText(dst []byte, s string) []byte {
	if strings.IndexAny(strings.TrimSpace(s), "=+-@＝＋－＠") == 0 || strings.IndexAny(s, "\t\r\n") == 0 {
		s = "'" + s
	}
	return appendQuoted(dst, s)
}

// appendQuoted quotes the separators of every locale, which encoding/csv cannot be made to
// do, since a cell that is split could start a formula too.
func appendQuoted(dst []byte, s string) []byte {
	if s == "" || strings.ContainsAny(s, ",;|\t\r\n\" ") {
		s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	return append(dst, s...)
}
