package table

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
)

// Column describes a column of a file.
type Column struct {
	// Name is the heading, or without a header the position from 0. A heading that is empty or
	// repeated is followed by the position, as in "price[3]".
	Name string
	// Numeric says that it holds numbers or bools, or lists of them. Where a format has no types,
	// most of the values in the first rows decide.
	Numeric bool
	// List says that its cells are lists.
	List bool
}

// Reader reads a table from its first row to its last. It is not safe for concurrent use.
type Reader struct {
	columns  []Column
	source   source
	file     io.Reader
	selected []int
	names    map[string]int // The place of each selected column in Rows.
	begun    bool
	err      error
}

// source splits a file into rows. It may return some rows together with an error.
type source interface {
	read(most int, selected []int) (*Rows, error)
}

// chunkBytes is the size of text at which Rows take no more.
const chunkBytes = 4 << 20

// NewReader reads the start of a table. In CSV and TSV, a row with one of the expected headings is the header.
//
// For Parquet, r must also be an [io.ReaderAt] and an [io.Seeker], as a file is.
func NewReader(r io.Reader, f Format, expected ...string) (*Reader, error) {
	reader, err := &Reader{file: r}, f.unknown()
	switch f {
	case CSV:
		reader.source, reader.columns, err = openDelimited(r, delimited.CSV, expected)
	case TSV:
		reader.source, reader.columns, err = openDelimited(r, delimited.TSV, expected)
	case JSONLines:
		reader.source, reader.columns, err = openJSONLines(r)
	case Parquet:
		reader.source, reader.columns, err = openParquet(r)
	}
	if err != nil {
		return nil, err
	}
	return reader, reader.Select(reader.allNames()...)
}

// Columns returns the table's columns, in order. Those of JSON Lines are the keys in its first 4 MiB.
func (r *Reader) Columns() []Column { return slices.Clone(r.columns) }

func (r *Reader) allNames() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.Name
	}
	return names
}

// Select leaves out all other columns, which then cost little and cannot spoil a row. It comes before any Read.
func (r *Reader) Select(names ...string) error {
	if r.begun {
		return fault.New(fault.Argument, "columns cannot be selected once rows have been read")
	}
	positions := make(map[string]int, len(r.columns))
	for i, c := range r.columns {
		positions[c.Name] = i
	}
	var selected []int
	places := make(map[string]int, len(names))
	for _, name := range names {
		position, found := positions[name]
		if !found {
			return fault.New(fault.Argument,
				"there is no column %s: there are %s", format.Quote(name), format.List(r.allNames()))
		}
		if _, twice := places[name]; !twice {
			places[name], selected = len(selected), append(selected, position)
		}
	}
	r.selected, r.names = selected, places
	return nil
}

// Read returns the next rows, or fewer where they are long. After the last, it gives no rows and [io.EOF].
// Any other error also ends the table, and comes after the rows that precede its cause.
func (r *Reader) Read(most int) (*Rows, error) {
	if most < 1 {
		return nil, fault.New(fault.Argument, "cannot read %d rows", most)
	}
	rows := new(Rows)
	r.begun = true
	if r.err == nil || errors.Is(r.err, io.EOF) {
		rows, r.err = r.source.read(most, r.selected)
		rows.names = r.names
	}
	if rows.Len() > 0 {
		return rows, nil
	}
	return rows, r.err
}

// Progress returns about how much of the table has been read, from 0 to 1. For a text it is 0 unless
// that comes from a file.
func (r *Reader) Progress() float64 {
	if s, ok := r.source.(*parquetSource); ok {
		return float64(s.done) / float64(max(s.file.NumRows(), 1))
	}
	file, ok := r.file.(interface {
		io.Seeker
		Stat() (fs.FileInfo, error)
	})
	if !ok {
		return 0
	}
	at, _ := file.Seek(0, io.SeekCurrent) // It is 0 where it fails.
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return min(float64(at)/float64(max(info.Size(), 1)), 1)
}

// Trailing returns how many rows without any value have been passed over at the end of CSV or TSV, once that has
// been read. A spreadsheet saves such rows below a table, but pandas writes the same for a row of missing values.
func (r *Reader) Trailing() int {
	if s, ok := r.source.(delimitedSource); ok {
		return s.Trailing()
	}
	return 0
}
