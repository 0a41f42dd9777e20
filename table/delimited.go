package table

import (
	"io"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
)

// delimitedSource reads CSV or TSV.
type delimitedSource struct{ *delimited.Stream }

func openDelimited(r io.Reader, d delimited.Dialect, expected []string) (source, []Column, error) {
	stream, err := d.Stream(r, expected)
	if err != nil {
		return nil, nil, err
	}
	columns := make([]Column, len(stream.Names))
	for i, name := range stream.Names {
		columns[i] = Column{Name: name, Numeric: stream.Numeric[i]}
	}
	return delimitedSource{stream}, columns, nil
}

func (s delimitedSource) read(most int, selected []int) (rows *Rows, err error) {
	records := make([]delimited.Record, 0, min(most, 1<<12))
	for size := 0; len(records) < most && size < chunkBytes; {
		var r delimited.Record
		if r, err = s.Next(); err != nil {
			break
		}
		records, size = append(records, r), size+len(r.Raw)+len(r.Cells)*int(unsafe.Sizeof(""))
	}
	rows = &Rows{
		lines: make([]int, len(records)), faults: make([]error, len(records)),
		text: func(row int) string { return string(records[row].Raw) },
	}
	for row, r := range records {
		rows.lines[row], rows.faults[row] = r.Line, r.Err
	}
	for _, column := range selected {
		rows.columns = append(rows.columns, &delimitedCells{s.Stream, records, column})
	}
	rows.parse = func() {
		for row, r := range records {
			if r.Err == nil && !utf8.Valid(r.Raw) {
				rows.faults[row] = s.checkText(r.Cells, selected)
			}
		}
	}
	return rows, err
}

func (s delimitedSource) checkText(cells []string, selected []int) error {
	for _, column := range selected {
		if !utf8.ValidString(cells[column]) {
			return inColumn(s.Names[column],
				fault.New(fault.Format, "%s is not UTF-8: save the file as CSV UTF-8", format.Quote(cells[column])))
		}
	}
	return nil
}

// delimitedCells have no type, so they are written as texts.
type delimitedCells struct {
	stream  *delimited.Stream
	records []delimited.Record
	column  int
}

func (c *delimitedCells) at(row int) string { return c.records[row].Cells[c.column] }

func (c *delimitedCells) store(row int, a array.Array, offset, room int) (int, error) {
	if room < 1 {
		return 1, nil
	}
	return 1, c.stream.Store(a, offset, c.column, c.at(row))
}

func (c *delimitedCells) appendDelimited(dst []byte, row int) ([]byte, error) {
	return delimited.AppendCell(dst, c.at(row)), nil
}

func (c *delimitedCells) appendJSON(dst []byte, row int) ([]byte, error) {
	return appendJSONString(dst, c.at(row)), nil
}

func (c *delimitedCells) node() parquet.Node { return parquet.Optional(parquet.String()) }

func (c *delimitedCells) appendValues(leaves [][]parquet.Value, row int) error {
	leaves[0] = append(leaves[0], present(parquet.ByteArrayValue([]byte(c.at(row)))))
	return nil
}
