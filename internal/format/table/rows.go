package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

// row is a record with its cells trimmed.
type row struct {
	cells []string
	line  int
	// afterBlank is set if an empty line lies directly above.
	afterBlank bool
}

// extent returns the number of cells up to the last one that is filled.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// kinds returns what the cells look like, empty ones aside.
func (r row) kinds() kinds {
	var seen kinds
	for _, cell := range r.cells {
		seen |= classify(cell)
	}
	return seen &^ empty
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return r
}

// rows yields every record. A row's cells are valid until the next is read.
func rows(content []byte, separator rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		r := newReader(bytes.NewReader(content), separator)
		for {
			next := content[r.InputOffset():]
			cells, err := r.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(row{}, fault.New(fault.Format, "%w", err))
				return
			}
			for i, cell := range cells {
				cells[i] = strings.TrimSpace(cell)
			}
			line, _ := r.FieldPos(0)
			if !yield(row{cells, line, next[0] == '\n' || next[0] == '\r'}, nil) {
				return
			}
		}
	}
}

// sample is the first filled rows of a file, from which its layout is told.
type sample struct {
	rows      []row
	separator rune
	cells     int // The most common number of cells in a row.
	agreeing  int // The rows that have that many.
}

// takeSample returns the sample under the separator that splits the most rows
// alike, or under the usual one if none splits any. The comma comes last, since
// decimal commas split rows alike too.
func takeSample(content []byte, usual rune) sample {
	best := sampleWith(content, usual)
	for _, separator := range ";\t|," {
		if separator == usual || separator == ',' && best.cells > 1 {
			continue
		}
		s := sampleWith(content, separator)
		if s.cells > 1 &&
			(best.cells <= 1 || s.agreeing > best.agreeing || s.agreeing == best.agreeing && best.separator == ',') {
			best = s
		}
	}
	return best
}

func sampleWith(content []byte, separator rune) sample {
	const mostRows, mostCells = 200, 1 << 16
	s := sample{separator: separator}
	counts, total := map[int]int{}, 0
	for r, err := range rows(content, separator) {
		if err != nil || len(s.rows) == mostRows || total > mostCells && len(s.rows) > 2 {
			break // A fault is reported when the whole table is read.
		}
		if r.extent() == 0 {
			continue
		}
		r.cells = slices.Clone(r.cells)
		s.rows = append(s.rows, r)
		n := len(r.cells)
		total += n
		if counts[n]++; counts[n] >= s.agreeing {
			s.cells, s.agreeing = n, counts[n]
		}
	}
	return s
}
