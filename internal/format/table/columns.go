package table

import (
	"fmt"
	"io"
	"strconv"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Table is a file whose columns have names, and types of their own.
type Table struct {
	// Names has the heading of each column, or without a header its position. A heading that
	// is empty or repeated is followed by the position, as in "price[3]".
	Names []string

	survey
	inferredText []int // The columns that have been read as text without being asked to.
}

// Open reads a file and finds its header. The key, if it is not empty, may tell that from a row.
func (d Dialect) Open(r *io.SectionReader, key string) (*Table, error) {
	content, err := readContent(r)
	if err != nil {
		return nil, err
	}
	l, err := findLayout(content, rune(d), expectation{key: key, named: true})
	if err != nil {
		return nil, err
	}
	names, err := l.names()
	if err != nil {
		return nil, err
	}
	return &Table{Names: names, survey: survey{layout: l}}, nil
}

func (l layout) names() ([]string, error) {
	names, uses, taken := make([]string, l.width), map[string]int{}, map[string]bool{}
	for _, heading := range l.headings {
		uses[heading]++
	}
	for i := range names {
		name := l.heading(i)
		if l.headings == nil {
			name = strconv.Itoa(i)
		} else if name == "" || uses[name] > 1 {
			name = fmt.Sprintf("%s[%d]", name, i)
		}
		if taken[name] {
			return nil, fault.New(fault.Format, "line %d: two columns would be named %s", l.top, format.Quote(name))
		}
		names[i], taken[name] = name, true
	}
	return names, nil
}

// HasHeader reports whether the names are headings rather than positions.
func (t *Table) HasHeader() bool { return t.headings != nil }

func (d Dialect) readColumns(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	t, err := d.Open(r, req.Key)
	if err != nil {
		return nil, err
	}
	if req.Key == "" {
		return t.Columns(func(int) bool { return true }, req)
	}
	return t.Picked(req)
}

// Picked reads the one column that the request's key names, under that name.
func (t *Table) Picked(req format.Request) ([]format.Tensor, error) {
	picked, err := t.find(req.Key)
	if err != nil {
		return nil, err
	}
	t.Names[picked] = req.Key
	return t.Columns(func(i int) bool { return i == picked }, req)
}

// Columns reads the wanted columns as vectors, all in one sweep of the rows. It leaves out the
// margins that a spreadsheet saves around a table.
func (t *Table) Columns(wanted func(column int) bool, req format.Request) (columns []format.Tensor, err error) {
	var texts []int
	for i, name := range t.Names {
		if wanted(i) && req.Type(name) != dtype.String {
			texts = nil
			break
		}
		if wanted(i) {
			texts = append(texts, i)
		}
	}
	if t.survey, err = t.layout.survey(texts); err != nil {
		return nil, err
	}
	var picked []int
	var types []dtype.Type
	bytes := 0
	for i, name := range t.Names {
		if !wanted(i) || t.isMargin(i) {
			continue
		}
		as, err := t.columnType(i, req.Type(name))
		if err != nil {
			return nil, err
		}
		picked, types, bytes = append(picked, i), append(types, as), bytes+t.height*as.Size()
		if as == dtype.String {
			bytes += t.lengths[i]
		}
		if as == dtype.String && req.Type(name) != as {
			t.inferredText = append(t.inferredText, i)
		}
	}
	if err := graph.Admit(dtype.Uint8, []int{bytes}); err != nil {
		return nil, fmt.Errorf("%d columns of %d rows: %w", len(picked), t.height, err)
	}
	columns = make([]format.Tensor, len(picked))
	for n, i := range picked {
		columns[n].Name = t.Names[i]
		if columns[n].Array, err = format.Alloc(types[n], []int{t.height}); err != nil {
			return nil, err
		}
	}
	return columns, t.fill(picked, func(row, n int, cell string) error { return store(columns[n].Array, row, cell) })
}

// columnType returns as, or if that is Invalid, the first type that loses nothing of a column.
func (s survey) columnType(i int, as dtype.Type) (dtype.Type, error) {
	if as != dtype.Invalid {
		return s.elementType([]int{i}, as)
	}
	if s.columns[i]&(text|formatted) != 0 || s.losses(i) != 0 {
		return dtype.String, nil
	}
	t, err := s.elementType([]int{i}, as)
	if err != nil {
		return dtype.String, nil //nolint:nilerr // What may be either of two numbers stays as it is written.
	}
	return t, nil
}

// losses returns the kinds of the integers in a column whose digits its numeric type would not keep.
func (s survey) losses(i int) kinds {
	lost := padded
	switch seen := s.columns[i]; {
	case seen&(floating|points|commas) != 0: // Among measurements, a long integer is one too.
	case seen&(empty|missing) != 0:
		lost |= beyondFloat
	default:
		lost |= beyondInteger
	}
	return s.integers[i] & lost
}

// Doubts says, for each column that [Table.Columns] has read as text although it has numbers,
// which cell made it so.
func (t *Table) Doubts() (doubts []error) {
	for _, i := range t.inferredText {
		if t.columns[i]&numbers == 0 {
			continue
		}
		_, err := t.elementType([]int{i}, dtype.Float64)
		if err == nil {
			err = t.blame([]int{i}, t.losses(i), "would lose digits as a number")
		}
		doubts = append(doubts, err)
	}
	return doubts
}
