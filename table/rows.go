package table

import (
	"fmt"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Rows are some adjacent rows of a table, numbered from 0. They stay valid when the [Reader] goes on,
// and are for one goroutine at a time.
type Rows struct {
	lines   []int
	faults  []error
	names   map[string]int
	columns []readCells
	text    func(row int) string
	// parse, unless it is nil, fills in the columns and the faults.
	parse  func()
	parsed sync.Once
}

// readCells is a column of some rows, in the form that its file has.
type readCells interface {
	cells
	// store returns how many values a cell has. It puts them in a from an offset, as far as there is room.
	store(row int, a array.Array, offset, room int) (int, error)
}

func (r *Rows) ready() {
	if r.parse != nil {
		r.parsed.Do(r.parse)
	}
}

// Len returns the number of rows, the bad ones included.
func (r *Rows) Len() int { return len(r.lines) }

// Line returns the line of the file on which a row starts, or in Parquet the row's number. Both count from 1.
func (r *Rows) Line(row int) int { return r.lines[row] }

// Text returns a row as it is written. For Parquet, that is the selected columns as a JSON object.
func (r *Rows) Text(row int) string { return r.text(row) }

// Err says why a row is bad, or is nil. A row can turn bad in [Rows.Tensor].
func (r *Rows) Err(row int) error {
	r.ready()
	return r.faults[row]
}

func (r *Rows) column(name string) (readCells, error) {
	r.ready()
	place, found := r.names[name]
	if !found {
		return nil, fault.New(fault.Argument, "no column %s has been read", format.Quote(name))
	}
	return r.columns[place], nil
}

// Tensor returns a new tensor of [rows, width] with the values of some columns side by side. A list gives all
// of its values. With a width of -1, the first row that has values and no error yet decides.
//
// A string gets a cell's text, so 01234 and NA stay as they are, and a null is empty. A float gets NaN for
// what is missing. A row that does not fit gets an error, and its elements are unspecified.
func (r *Rows) Tensor(d weft.DType, width int, columns ...string) (*weft.Tensor, error) {
	t := dtype.Type(d)
	if !t.Valid() || t.IsComplex() {
		return nil, fault.New(fault.DType, "a table cannot be read as %s", d)
	}
	sources := make([]readCells, len(columns))
	for i, name := range columns {
		var err error
		if sources[i], err = r.column(name); err != nil {
			return nil, err
		}
	}
	// fill returns how many values a good row has, of which it stores as many as there is room for.
	fill := func(a array.Array, row, room int) (n int) {
		for i := 0; i < len(sources) && r.faults[row] == nil; i++ {
			count, err := sources[i].store(row, a, row*room+n, room-n)
			n += count
			if err != nil {
				r.faults[row] = inColumn(columns[i], err)
			}
		}
		return n
	}
	for row := 0; row < r.Len() && width < 0; row++ {
		switch n := fill(array.Array{DType: t}, row, 0); {
		case r.faults[row] != nil:
		case n == 0:
			r.faults[row] = fault.New(fault.Shape, "there is no value in %s", format.List(columns))
		default:
			width = n
		}
	}
	dims := []int{r.Len(), max(width, 0)}
	if err := graph.Admit(t, dims); err != nil {
		return nil, err
	}
	a := array.Zeros(t, dims)
	for row := range r.Len() {
		if n := fill(a, row, dims[1]); r.faults[row] == nil && n != width {
			r.faults[row] = fault.New(fault.Shape,
				"the number of values in %s is %d, and must be %d", format.List(columns), n, width)
		}
	}
	return bridge.Tensor(graph.FromArray(a)), nil
}

func inColumn(name string, err error) error {
	return fmt.Errorf("column %s: %w", format.Quote(name), err)
}

// Cells returns the cells of a column in some good rows, to be written as they are.
func (r *Rows) Cells(column string, rows []int) Cells {
	c := Cells{name: column, rows: rows, count: len(rows)}
	c.cells, c.err = r.column(column)
	for i := 0; i < len(rows) && c.err == nil; i++ {
		if row := rows[i]; row < 0 || row >= r.Len() || r.faults[row] != nil {
			c.err = fault.New(fault.Argument, "row %d is bad, or is not one of the %d", row, r.Len())
		}
	}
	return c
}
