package table

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// layout says where the table lies in a file.
type layout struct {
	content   []byte
	separator rune
	headings  []string // Nil without a header.
	width     int
	top       int // The line of the header, or else of the first row.
}

// expectation is what a caller asks of a table, which may tell a header from a row.
type expectation struct {
	key   string // A heading or a position, or empty.
	text  bool   // The cells are to be strings.
	named bool   // The columns are to have names.
}

// findLayout skips any titles and tells whether the row below is a header.
func findLayout(content []byte, usual rune, want expectation) (layout, error) {
	return takeSample(content, usual).layout(content, want)
}

func (s sample) layout(content []byte, want expectation) (layout, error) {
	l := layout{content: content, separator: s.separator}
	if len(s.rows) == 0 {
		for _, err := range rows(content, s.separator) {
			if err != nil {
				return l, err
			}
		}
		return l, fault.New(fault.Format, "the file has no rows")
	}
	titles := s.titles(want.key)
	first, below := s.rows[titles], s.rows[titles+1:]
	header, err := isHeader(first, below, want)
	l.top, l.width = first.line, len(first.cells)
	switch {
	case header:
		l.width = first.extent()
		l.headings = first.cells[:l.width]
		l.headings[0] = strings.TrimPrefix(l.headings[0], "# ") // As numpy.savetxt writes it.
	case titles > 0 && s.separator == ',' && l.width == 2 &&
		len(s.rows[titles-1].cells) == 1 && kindsOf(s.rows[titles:]) == integer:
		err = fault.New(fault.Format, "line %d: %s may be two numbers under a title, "+
			"or one with a decimal comma under a heading: remove the title, or use decimal points",
			first.line, format.Quote(strings.Join(first.cells, ",")))
	}
	return l, err
}

func kindsOf(rows []row) kinds {
	var seen kinds
	for _, r := range rows {
		seen |= r.kinds()
	}
	return seen
}

// titles counts the rows above the table: they start with text and are narrower
// than it. Without a header below them they must also be unlike its rows.
func (s sample) titles(key string) int {
	span := 0
	for _, r := range s.rows {
		if len(r.cells) == s.cells {
			span = max(span, r.extent())
		}
	}
	last := s.rows[len(s.rows)-1]
	unlike := 0
	for i, r := range s.rows {
		lead := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
		lone := lead == r.extent()-1 && span > 1
		switch {
		case r.extent() >= span &&
			(r.names(key) || !lone && r.kinds()&numbers == 0 && kindsOf(s.rows[i:])&numbers != 0):
			return i
		case classify(r.cells[lead]) != text || r.extent() >= span || i == len(s.rows)-1:
			return unlike
		case unlike == i && lone &&
			(len(r.cells) < s.cells || lead >= len(last.cells) || classify(last.cells[lead]) != text):
			unlike++
		}
	}
	return unlike
}

func isHeader(first row, below []row, want expectation) (bool, error) {
	seen, key := first.kinds(), want.key
	switch {
	case seen&text == 0:
		return countsColumns(first), nil
	case first.names(key), want.named && first.mayHead(below):
		return true, nil
	case seen&numbers == 0:
		return first.isName(key) || kindsOf(below)&numbers != 0 && (key != "" || !want.text), nil
	case want.text || len(below) == 0:
		return false, nil
	}
	for i, cell := range first.cells {
		if next := below[0].cells; classify(cell) == text && i < len(next) && classify(next[i])&numbers != 0 {
			return false, fault.New(fault.Format,
				"line %d mixes numbers with the text %s, so it is neither clearly a header nor a row: "+
					"rename its headings, or pick a column by one",
				first.line, format.Quote(cell))
		}
	}
	return false, nil
}

var year = regexp.MustCompile(`^(19|20)\d\d$`)

// mayHead reports whether the only numbers in r are years that stand above something else.
func (r row) mayHead(below []row) bool {
	for i, cell := range r.cells {
		recurs := len(below) > 0 && i < len(below[0].cells) && year.MatchString(below[0].cells[i])
		if classify(cell)&numbers != 0 && (recurs || !year.MatchString(cell)) {
			return false
		}
	}
	return true
}

// isName reports whether key is a heading, since it is not a position in r.
func (r row) isName(key string) bool {
	position, err := strconv.Atoi(key)
	return key != "" && (err != nil || position >= len(r.cells))
}

// names reports whether r has the heading key.
func (r row) names(key string) bool { return r.isName(key) && len(matches(r.cells, key)) > 0 }

// countsColumns reports whether r is ",0,1,...", the header that pandas writes
// over row labels and unnamed columns.
func countsColumns(r row) bool {
	for i, cell := range r.cells[1:] {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return r.cells[0] == "" && len(r.cells) > 2
}

// matches returns the positions of the headings that equal key, or failing
// that, of those that differ from it only in case.
func matches(headings []string, key string) []int {
	exact := slices.Contains(headings, key)
	var found []int
	for i, heading := range headings {
		if heading == key || !exact && strings.EqualFold(heading, key) {
			found = append(found, i)
		}
	}
	return found
}

// find returns the position of the column that key names.
func (l layout) find(key string) (int, error) {
	found := matches(l.headings, key)
	position, err := strconv.Atoi(key)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fault.New(fault.Argument, "line %d: columns %d and %d are both headed %s: pick one by position",
			l.top, found[0], found[1], format.Quote(key))
	case err == nil && position >= 0 && position < l.width:
		return position, nil
	case l.headings == nil:
		return 0, fault.New(fault.Argument,
			"there is no column %s: line %d is not a header, so the columns are 0 to %d",
			format.Quote(key), l.top, l.width-1)
	default:
		return 0, fault.New(fault.Argument, "there is no column %s: the headings on line %d are %s",
			format.Quote(key), l.top, format.List(l.headings))
	}
}

// heading returns the heading of a column, which may be empty.
func (l layout) heading(column int) string {
	if l.headings == nil {
		return ""
	}
	return l.headings[column]
}

// body yields the rows of data, each cut to the table's width.
func (l layout) body() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		blank, started := 0, false
		for r, err := range rows(l.content, l.separator) {
			extent := r.extent()
			switch {
			case err != nil:
			case r.line < l.top || r.line == l.top && l.headings != nil:
				continue
			case extent == 0:
				blank = r.line
				continue
			case len(r.cells) < l.width || extent > l.width:
				err = fault.New(fault.Format, "line %d: the number of cells is %d, and on line %d it is %d",
					r.line, len(r.cells), l.top, l.width)
			case l.width == 1 && started && (r.afterBlank || blank > 0):
				err = fault.New(fault.Format,
					"line %d is blank, which in a single column may be a missing value or no row at all: "+
						"write nan there, or remove it",
					max(blank, r.line-1))
			default:
				r.cells, blank, started = r.cells[:l.width], 0, true
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}
