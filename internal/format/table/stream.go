package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// Stream reads a table row by row. The head of the file decides its layout and its decimal marks.
type Stream struct {
	// Names are those of [Table.Names].
	Names []string
	// Numeric says of each column whether most of its filled cells in the head are numbers.
	Numeric []bool

	layout   layout
	doubtful []kinds // For each column.
	records  *records
	started  bool
	// ahead is a row that has been read to judge those before it, of which the blank ones start on the line blank.
	ahead *Record
	blank int
}

// Stream finds the header. A row that has one of the expected headings is that, whatever else it holds.
func (d Dialect) Stream(r io.Reader, expected []string) (*Stream, error) {
	text, head, err := format.StreamText(r)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errZeroBytes
	}
	want, top := expectation{named: true}, takeSample(head, rune(d))
	for _, r := range top.rows {
		if i := slices.IndexFunc(expected, r.names); i >= 0 && len(r.cells) == top.cells {
			want.key = expected[i]
			break
		}
	}
	l, err := findLayout(head, rune(d), want)
	if err != nil {
		return nil, err
	}
	l.content = nil
	s := &Stream{layout: l, records: newRecords(text, l.separator)}
	if s.Names, err = l.names(); err != nil {
		return nil, err
	}
	s.surveyHead(head)
	return s, nil
}

func (s *Stream) surveyHead(head []byte) {
	const mostCells = 1 << 16
	seen := survey{layout: s.layout, columns: make([]kinds, s.layout.width)}
	rows := Stream{layout: s.layout, records: newRecords(bytes.NewReader(head), s.layout.separator)}
	lead := make([]int, s.layout.width) // Of numbers over texts.
	for range 1 + mostCells/s.layout.width {
		r, err := rows.Next()
		if err != nil {
			break // A fault is reported when its turn comes.
		}
		for i := 0; i < len(lead) && r.Err == nil; i++ {
			k := classify(strings.TrimSpace(r.Cells[i]))
			seen.columns[i] |= k
			seen.anywhere |= k
			if k == text {
				lead[i]--
			} else if k&numbers != 0 {
				lead[i]++
			}
		}
	}
	for i, k := range seen.columns {
		s.Numeric, s.doubtful = append(s.Numeric, lead[i] >= 0), append(s.doubtful, seen.doubtful(k))
	}
}

var errBlank = fault.New(fault.Format,
	"the row is blank, so it may be missing values or no row at all: write NA in it, or remove it")

// Next returns the next row, or [io.EOF]. Unless the row has an error, it has a cell for each name.
func (s *Stream) Next() (Record, error) {
	r, err := s.filled()
	if err != nil {
		return r, err
	}
	if s.blank > 0 && s.blank < r.Line {
		s.hold(r)
		s.blank++
		return Record{Line: s.blank - 1, Err: errBlank}, nil
	}
	s.blank, s.started = 0, true
	if r.Err == nil {
		r.Err = s.misshapen(r)
	}
	if r.Err == nil && r.row().isTotal() {
		next, err := s.filled()
		if errors.Is(err, io.EOF) {
			r.Err, err = fault.New(fault.Format, "the row %w", r.row().asTotal()), nil
		} else {
			s.hold(next)
		}
		return r, err
	}
	return r, nil
}

func (s *Stream) misshapen(r Record) error {
	switch width := s.layout.width; {
	case len(r.Cells) < width || r.row().extent() > width:
		return fault.New(fault.Format,
			"the number of cells is %d, and on line %d it is %d", len(r.Cells), s.layout.top, width)
	case width > 1 && slices.Equal(r.Cells[:width], s.layout.headings):
		return fault.New(fault.Format, "the row repeats the header: remove it")
	default:
		return nil
	}
}

func (s *Stream) hold(r Record) { s.ahead = &r }

// filled returns the next row of data that is not blank, and notes where blank ones before it start.
// Those around the table are no rows, and neither is an empty line where a row would have separators.
func (s *Stream) filled() (Record, error) {
	if r := s.ahead; r != nil {
		s.ahead = nil
		return *r, nil
	}
	for {
		r, err := s.records.next()
		switch {
		case err != nil:
			return r, err
		case r.Line < s.layout.top || r.Line == s.layout.top && s.layout.headings != nil:
			continue
		}
		single := s.layout.width == 1
		filled := r.Err != nil || r.row().extent() > 0 || single && len(bytes.TrimSpace(r.Raw)) > 0
		if s.blank == 0 && single && s.started {
			s.blank = r.Line - r.blanks
		} else if s.blank == 0 && !filled && len(r.Cells) >= s.layout.width && !single {
			s.blank = r.Line
		}
		if filled {
			return r, nil
		}
	}
}

// Store puts a cell of a column at an offset. It is safe for concurrent use.
func (s *Stream) Store(a array.Array, offset, column int, cell string) error {
	return storeUnless(a, offset, cell, s.doubtful[column])
}

// StoreText is [Stream.Store] for a text from a file that has no separator to tell its decimal mark by.
func StoreText(a array.Array, offset int, cell string) error {
	return storeUnless(a, offset, cell, commaOrGroup)
}

func storeUnless(a array.Array, offset int, cell string, doubtful kinds) error {
	if a.DType == dtype.String {
		array.Elements[string](a)[offset] = cell
		return nil
	}
	cell = strings.TrimSpace(cell)
	switch k := classify(cell); {
	case k == text:
		return fault.New(fault.Format, "%s is not a number", format.Quote(cell))
	case k == formatted:
		return fault.New(fault.Format, "%s %s", format.Quote(cell), notPlain)
	case k&doubtful != 0:
		return fault.New(fault.Format, "%s %s", format.Quote(cell), inDoubt)
	case k&(empty|missing) != 0 && !a.DType.IsFloat():
		return fault.New(fault.DType, "the value is missing, and %s has no NaN", a.DType)
	case k&(integer|points) != 0:
		return format.Parse(a, offset, cell)
	default:
		return format.Parse(a, offset, canonical(cell))
	}
}
