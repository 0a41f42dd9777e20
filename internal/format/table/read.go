// Package table reads and writes CSV and TSV.
//
// A file is read once, and decoded in three steps. A sample of rows gives the layout:
// the separator, titles and header. A survey of every cell gives the size and the
// element types, and refuses whatever could be read in two ways. A last sweep parses
// each cell into its place, so no number is kept as a string of its own.
//
// A [Stream] takes the first two steps on the head of a file alone, and then gives one row at a time.
package table

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// Dialect is the separator that a file is written with, and expected to have.
type Dialect rune

// The dialects.
const (
	CSV Dialect = ','
	TSV Dialect = '\t'
)

// Read reads a table as a matrix without a name, or columns as vectors.
func (d Dialect) Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	if req.Columns {
		return d.readColumns(r, req)
	}
	content, err := readContent(r)
	if err != nil {
		return nil, err
	}
	a, err := d.parse(content, req.Key, req.Type(req.Key))
	if err != nil {
		return nil, err
	}
	return []format.Tensor{{Name: req.Key, Array: a}}, nil
}

var errZeroBytes = fault.New(fault.Format, "the file holds zero bytes, so it is not UTF-8 text: save it as CSV UTF-8")

func readContent(r *io.SectionReader) ([]byte, error) {
	content, err := format.ReadText(r)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errZeroBytes
	}
	if bytes.IndexByte(content, '\n') < 0 {
		content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n")) // Excel's "CSV (Macintosh)".
	}
	return content, nil
}

func (d Dialect) parse(content []byte, key string, as dtype.Type) (array.Array, error) {
	l, err := findLayout(content, rune(d), expectation{key: key, text: as == dtype.String})
	if err != nil {
		return array.Array{}, err
	}
	s, err := l.survey(nil)
	if err != nil {
		return array.Array{}, err
	}
	picked, dims := []int{0}, []int{s.height}
	if key != "" {
		picked[0], err = s.find(key)
	} else {
		picked, err = s.all()
		dims = append(dims, len(picked))
	}
	if err != nil {
		return array.Array{}, err
	}
	t, err := s.elementType(picked, as)
	if err != nil {
		return array.Array{}, err
	}
	if t == dtype.String && as != t && s.headings == nil && s.height == 1 {
		return array.Array{}, fault.New(fault.Format, "line %d looks like a header, and no rows follow it", s.top)
	}
	a, err := format.Alloc(t, dims)
	if err != nil {
		return a, err
	}
	return a, s.fill(picked, func(row, n int, cell string) error { return store(a, row*len(picked)+n, cell) })
}

// fill calls put for each row's cell in the nth of the picked columns.
func (l layout) fill(picked []int, put func(row, n int, cell string) error) error {
	height := 0
	for r, err := range l.body() {
		if err != nil {
			return err
		}
		for n, i := range picked {
			if err := put(height, n, r.cells[i]); err != nil {
				return l.at(r, i, err)
			}
		}
		height++
	}
	return nil
}

func store(a array.Array, offset int, cell string) error {
	switch {
	case a.DType == dtype.String && !utf8.ValidString(cell):
		return fault.New(fault.Format, "%s is not UTF-8: save the file as CSV UTF-8", format.Quote(cell))
	case a.DType == dtype.String:
		a.Set(offset, strings.Clone(cell)) // The cell shares its memory with the whole row.
		return nil
	case cell == "" && !a.DType.IsFloat():
		return fault.New(fault.DType, "the cell is empty, and %s has no NaN", a.DType)
	default:
		return format.Parse(a, offset, canonical(cell))
	}
}
