package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
)

// MaxRow is the most bytes in a row of a stream. Without it, one open quote would hold the rest of a file in memory.
const MaxRow = 16 << 20

// Record is a row of a [Stream].
type Record struct {
	// Cells are without the spaces around them, unless those are inside quotes.
	Cells []string
	Line  int
	// Raw is the row as it is written.
	Raw []byte
	// Err says why the row cannot be used. The rows after it can.
	Err error

	blanks int // The empty lines above it.
}

func (r Record) row() row { return row{cells: r.Cells, line: r.Line} }

// records splits a text into records, and keeps the bytes of each.
type records struct {
	text    io.Reader
	csv     *csv.Reader
	width   int
	pending []byte // What has been read from the text, and belongs to no record yet.
	line    int    // That of the first pending byte.
}

func newRecords(text io.Reader, l layout) *records {
	r := &records{text: text, width: l.width, line: 1}
	r.csv = newReader(r, l.separator)
	return r
}

// Read is for the CSV reader.
func (r *records) Read(p []byte) (int, error) {
	if len(r.pending) > MaxRow {
		return 0, fault.New(fault.Limit, "line %d: the row is longer than %s: a quote may not be closed",
			r.line, memory.Format(MaxRow))
	}
	n, err := r.text.Read(p)
	r.pending = append(r.pending, p[:n]...)
	return n, err
}

func (r *records) next() (Record, error) {
	start := r.csv.InputOffset()
	cells, err := r.csv.Read()
	taken := r.pending[:r.csv.InputOffset()-start]
	raw := bytes.TrimLeft(taken, "\r\n")
	blanks := bytes.Count(taken[:len(taken)-len(raw)], []byte("\n"))
	record := Record{Line: r.line + blanks, Raw: bytes.TrimRight(raw, "\r\n"), blanks: blanks}
	if first, spans := r.spansRows(record.Raw); spans && err == nil {
		return record, fault.New(fault.Format, "line %d: a quote that closes on a later line may join several rows: "+
			"quote that cell, and write its own quotes twice", record.Line)
	} else if spans {
		// The quote is text, so all that follows its line is read again.
		r.text = io.MultiReader(bytes.NewReader(r.pending[len(taken)-len(raw)+len(first):]), r.text)
		r.csv, r.pending, r.line = newReader(r, '\t'), nil, record.Line+1
		record.Raw = bytes.TrimRight(first, "\r\n")
		record.Cells, record.Err = r.resplit(record.Raw, nil)
		return record, nil
	}
	r.pending, r.line = r.pending[len(taken):], record.Line+bytes.Count(raw, []byte("\n"))
	if err == nil {
		record.Cells = slices.Clone(cells)
		for i, cell := range cells {
			if trimmed := strings.TrimSpace(cell); len(trimmed) < len(cell) && !r.isQuoted(record, i) {
				record.Cells[i] = trimmed
			}
		}
		return record, nil
	}
	misquoted, ok := errors.AsType[*csv.ParseError](err)
	switch {
	case !ok:
		return record, err
	case bytes.IndexByte(record.Raw, '\n') >= 0: // Nothing tells where the next row starts.
		return record, fault.New(fault.Format,
			"line %d: a quote is still open, or is out of place, on line %d", record.Line, misquoted.Line)
	}
	record.Cells, record.Err = r.resplit(record.Raw, misquoted)
	return record, nil
}

// spansRows reports whether the first two lines of a record would each be a row of a TSV that quotes nothing.
func (r *records) spansRows(raw []byte) (first []byte, spans bool) {
	end := bytes.IndexByte(raw, '\n')
	if end < 0 || r.csv.Comma != '\t' || r.width == 1 {
		return nil, false
	}
	second, _, _ := bytes.Cut(raw[end+1:], []byte("\n"))
	tab := []byte("\t")
	return raw[:end+1], bytes.Count(raw[:end], tab) == r.width-1 && bytes.Count(second, tab) == r.width-1
}

// isQuoted reports whether a cell of the latest record starts with a quote.
func (r *records) isQuoted(record Record, cell int) bool {
	line, column := r.csv.FieldPos(cell)
	text := record.Raw
	for range line - record.Line {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return column <= len(text) && text[column-1] == '"'
}

// resplit reads a line in which quotes are text, as they are in 5" disk, and anywhere between tabs.
func (r *records) resplit(line []byte, misquoted *csv.ParseError) (cells []string, err error) {
	switch {
	case r.csv.Comma == '\t':
		cells = strings.Split(string(line), "\t")
	case errors.Is(misquoted, csv.ErrBareQuote):
		lenient := newReader(bytes.NewReader(line), r.csv.Comma)
		lenient.LazyQuotes = true
		cells, err = lenient.Read()
	default:
		err = fault.New(fault.Format,
			"the quote at position %d is out of place: write a quote inside quotes twice", misquoted.Column)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, err
}
