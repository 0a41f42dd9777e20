package table

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// survey is what one pass finds out about a table.
type survey struct {
	layout
	height   int
	columns  []kinds
	anywhere kinds
	// For each column, the further kinds of its integers, and the bytes of its cells.
	integers []kinds
	lengths  []int
}

var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub)?totals?|sum):?$`)

func (r row) isTotal() bool {
	return len(r.cells[0]) <= len("grand totals:") && totalLabel.MatchString(r.cells[0]) && r.kinds()&numbers != 0
}

func (r row) asTotal() error {
	return fault.New(fault.Format,
		"starts with %s, and looks like a total or a note rather than a row: remove it", format.Quote(r.cells[0]))
}

// survey refuses a first or last row that is not data. If only some columns of texts are wanted, a row
// that has one of those is data whatever stands beside it, unless it calls itself a total.
func (l layout) survey(texts []int) (survey, error) {
	s := survey{layout: l, columns: make([]kinds, l.width)}
	s.integers, s.lengths = make([]kinds, l.width), make([]int, l.width)
	var first, last row
	var labels kinds // The first column, without its last cell.
	for r, err := range l.body() {
		if err != nil {
			return s, err
		}
		labels = s.columns[0]
		for i, cell := range r.cells {
			k := classify(cell)
			if k == integer {
				s.integers[i] |= classifyInteger(cell)
			}
			s.columns[i] |= k
			s.anywhere |= k
			s.lengths[i] += len(cell)
		}
		if s.height++; s.height == 1 {
			first = row{cells: slices.Clone(r.cells), line: r.line}
		}
		last.line, last.cells = r.line, append(last.cells[:0], r.cells...)
	}
	if s.height < 2 || l.width < 2 {
		return s, nil
	}
	hasText := func(r row) bool { return slices.ContainsFunc(texts, func(i int) bool { return r.cells[i] != "" }) }
	// Left in, these rows would pass for data in some of the columns.
	if l.headings != nil && first.kinds()&numbers == 0 && !hasText(first) {
		for i, cell := range first.cells {
			if classify(cell) == text && s.columns[i]&numbers != 0 {
				return s, fault.New(fault.Format,
					"line %d has %s above numbers, "+
						"and looks like units or a second header rather than a row: remove it",
					first.line, format.Quote(cell))
			}
		}
	}
	if last.isTotal() || classify(last.cells[0]) == text && labels&text == 0 && labels&numbers != 0 && !hasText(last) {
		return s, fault.New(fault.Format, "line %d %w", last.line, last.asTotal())
	}
	return s, nil
}

// isMargin reports whether a column is one that a spreadsheet saves around a table,
// which only a header tells from missing values.
func (s survey) isMargin(i int) bool {
	return s.headings != nil && s.headings[i] == "" && s.columns[i]&^empty == 0
}

// all returns the columns of the matrix, without margins.
func (s survey) all() ([]int, error) {
	var picked []int
	for i := range s.columns {
		switch {
		case s.headings == nil || s.headings[i] != "":
			picked = append(picked, i)
		case !s.isMargin(i):
			return nil, fault.New(fault.Format,
				"line %d: column %d has no heading, so it may be row labels rather than data: "+
					"name it, remove it, or pick a column",
				s.top, i)
		}
	}
	if s.headings == nil && s.height > 1 && s.columns[s.width-1] == empty {
		return nil, fault.New(fault.Format,
			"line %d and all below end in an empty cell, which may be a missing value or a stray separator: "+
				"remove it, write nan, or add a header",
			s.top)
	}
	return picked, nil
}

// What is wrong with a cell that is meant as a number.
const (
	notPlain = "is not a plain number: save it without thousands separators, units or other formatting"
	inDoubt  = "may have a decimal mark or a thousands separator: " +
		"save the file with commas between cells, decimal points and no thousands separators"
)

// doubtful returns the kinds that cannot be read among cells of the kinds seen. A mark that may group thousands
// is a decimal one if other numbers show that, or if none says otherwise and the separator goes with it.
func (s survey) doubtful(seen kinds) (refused kinds) {
	isDecimal := func(mark, other kinds, usual bool) bool {
		return seen&other == 0 && (seen&mark != 0 || s.anywhere&other == 0 && (usual || s.anywhere&mark != 0))
	}
	if !isDecimal(point, comma, s.separator != ';') {
		refused |= pointOrGroup
	}
	if !isDecimal(comma, point, s.separator == ';') {
		refused |= commaOrGroup
	}
	return refused
}

// elementType returns the type of the picked columns, which is as unless that is
// Invalid. It refuses cells that would be misread as that type.
func (s survey) elementType(picked []int, as dtype.Type) (dtype.Type, error) {
	var seen kinds
	for _, i := range picked {
		seen |= s.columns[i]
	}
	switch {
	case as == dtype.String || as == dtype.Invalid && seen&text != 0 && seen&numbers == 0:
		return dtype.String, nil
	case seen&text != 0 && len(picked) > 1:
		return as, s.blame(picked, text, "is not a number: correct it, or pick one column")
	case seen&text != 0:
		return as, s.blame(picked, text, "is not a number")
	case seen&formatted != 0:
		return as, s.blame(picked, formatted, notPlain)
	case seen&points != 0 && seen&commas != 0:
		return as, s.blame(picked, commas,
			"has a comma, and other numbers have a point: save them with one decimal mark and no thousands separators")
	case seen&s.doubtful(seen) != 0:
		return as, s.blame(picked, seen&s.doubtful(seen), inDoubt)
	case as != dtype.Invalid:
		return as, nil
	case seen == boolean:
		return dtype.Bool, nil
	case seen&^boolean == integer:
		return dtype.Int64, nil
	default:
		return dtype.Float64, nil
	}
}

// blame returns an error about the first picked cell of one of these kinds.
func (s survey) blame(picked []int, of kinds, complaint string) error {
	for r, err := range s.body() {
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(picked, func(i int) bool { return isOf(r.cells[i], of) }); i >= 0 {
			return s.at(r, picked[i], fault.New(fault.Format, "%s %s", format.Quote(r.cells[picked[i]]), complaint))
		}
	}
	return fault.New(fault.Format, "a cell %s", complaint)
}

func isOf(cell string, of kinds) bool {
	k := classify(cell)
	return k&of != 0 || k == integer && classifyInteger(cell)&of != 0
}

// at adds the place of a cell to an error.
func (l layout) at(r row, column int, err error) error {
	if heading := l.heading(column); heading != "" {
		return fmt.Errorf("line %d, column %s: %w", r.line, format.Quote(heading), err)
	}
	return fmt.Errorf("line %d, column %d: %w", r.line, column, err)
}
