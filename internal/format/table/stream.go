package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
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
	// ahead is a row that has been read to judge those before it, of which the blank ones have these lines.
	ahead  *Record
	blanks []int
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
	l, err := d.streamLayout(head, expected)
	if err != nil {
		return nil, err
	}
	l.content = nil
	s := &Stream{layout: l, records: newRecords(text, l)}
	if s.Names, err = l.names(); err != nil {
		return nil, err
	}
	s.surveyHead(head)
	return s, nil
}

func (d Dialect) streamLayout(head []byte, expected []string) (layout, error) {
	s, usual := takeSample(head, rune(d)), sampleWith(head, rune(d))
	want := s.expecting(expected)
	l, err := s.layout(head, want)
	if s.separator != usual.separator && usual.cells == 1 && want.key == "" && len(s.rows[0].cells) == 1 {
		// A heading over texts that hold another separator looks like a title over a table.
		own := usual.expecting(expected)
		if own.key != "" || l.top == s.rows[0].line+1 && (l.headings == nil || kindsOf(s.rows)&numbers == 0) {
			return usual.layout(head, own)
		}
	}
	if err != nil || l.headings != nil {
		return l, err
	}
	// pandas heads the columns of an array with their positions.
	top := slices.IndexFunc(s.rows, func(r row) bool { return r.line == l.top })
	for i, cell := range s.rows[top].cells {
		if cell != strconv.Itoa(i) {
			return l, nil
		}
	}
	switch floats := kindsOf(s.rows[top+1:])&(points|commas) != 0; {
	case floats && l.width > 2:
		l.headings = s.rows[top].cells
	case floats || l.width > 1:
		err = fault.New(fault.Format,
			"line %d counts from 0, so it may be a header or a row: give the table a header with names", l.top)
	}
	return l, err
}

func (s sample) expecting(headings []string) expectation {
	for _, r := range s.rows {
		if i := slices.IndexFunc(headings, r.names); i >= 0 && len(r.cells) == s.cells {
			return expectation{key: headings[i], named: true}
		}
	}
	return expectation{named: true}
}

func (s *Stream) surveyHead(head []byte) {
	const mostCells = 1 << 16
	seen := survey{layout: s.layout, columns: make([]kinds, s.layout.width)}
	rows := Stream{layout: s.layout, records: newRecords(bytes.NewReader(head), s.layout)}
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
	if len(s.blanks) > 0 {
		s.hold(r)
		r, s.blanks = Record{Line: s.blanks[0], Err: errBlank}, s.blanks[1:]
		return r, nil
	}
	s.started = true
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

// Trailing returns how many blank rows have been passed over at the end, once Next has reached that.
func (s *Stream) Trailing() int { return len(s.blanks) }

func (s *Stream) hold(r Record) { s.ahead = &r }

// filled returns the next row of data that is not blank, and notes the blank ones before it.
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
		for line := r.Line - r.blanks; single && s.started && line < r.Line; line++ {
			s.blanks = append(s.blanks, line)
		}
		if !filled && len(r.Cells) >= s.layout.width && (s.started || !single) {
			s.blanks = append(s.blanks, r.Line)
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
