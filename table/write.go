package table

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
)

// Cells are a named column of some rows, from [Rows.Cells] or [CellsOf]. They carry any error to [Format.Encode].
type Cells struct {
	name  string
	cells cells
	count int
	rows  []int // These pick among the cells, unless they are nil.
	err   error
}

// cells is a column that can be written in any format.
type cells interface {
	appendDelimited(dst []byte, row int) ([]byte, error)
	appendJSON(dst []byte, row int) ([]byte, error)
	// node is the column's type in Parquet, and appendValues adds a cell to each leaf of that.
	node() parquet.Node
	appendValues(leaves [][]parquet.Value, row int) error
}

func (c Cells) row(i int) int {
	if c.rows == nil {
		return i
	}
	return c.rows[i]
}

// As returns the cells under another name.
func (c Cells) As(name string) Cells {
	c.name = name
	return c
}

// Block is some rows that are ready to be written.
type Block struct {
	format Format
	names  []string
	text   []byte
	// These are for Parquet.
	nodes  []parquet.Node
	leaves [][]parquet.Value
}

// Encode makes a block of columns of one length, which may be 0.
//
// A cell that the format cannot hold gives [weft.ErrFormat] or [weft.ErrDType].
//
// In CSV and TSV, a text that a spreadsheet would run as a formula gets an apostrophe before it. JSON Lines has
// null for NaN, and "inf" and "-inf". Cells keep their type as far as the format has it: those of CSV are strings.
func (f Format) Encode(columns ...Cells) (*Block, error) {
	if len(columns) == 0 {
		return nil, fault.New(fault.Shape, "a table needs at least one column")
	}
	b, named := &Block{format: f}, make(map[string]bool, len(columns))
	for _, c := range columns {
		switch {
		case c.err != nil:
			return nil, inColumn(c.name, c.err)
		case c.cells == nil:
			return nil, fault.New(fault.Argument, "the zero Cells are no column")
		case named[c.name]:
			return nil, fault.New(fault.Argument, "two columns are named %s", format.Quote(c.name))
		case c.count != columns[0].count:
			return nil, fault.New(fault.Shape, "column %s has %d rows, and %s has %d",
				format.Quote(c.name), c.count, format.Quote(columns[0].name), columns[0].count)
		}
		b.names, named[c.name] = append(b.names, c.name), true
	}
	before := make([]string, len(columns))
	switch f {
	case CSV, TSV:
		for i := range before[1:] {
			before[i+1] = f.separator()
		}
		return b, b.encodeLines(columns, before, cells.appendDelimited, "\n")
	case JSONLines:
		for i, name := range b.names {
			before[i] = string(appendJSONString([]byte(","), name)) + ":"
		}
		before[0] = "{" + before[0][1:]
		return b, b.encodeLines(columns, before, cells.appendJSON, "}\n")
	case Parquet:
		return b, b.encodeLeaves(columns)
	default:
		return nil, f.unknown()
	}
}

func (f Format) separator() string {
	if f == TSV {
		return "\t"
	}
	return ","
}

func (b *Block) encodeLines(columns []Cells, before []string,
	appendCell func(cells, []byte, int) ([]byte, error), end string) (err error) {
	for i := range columns[0].count {
		for j := range columns {
			c := &columns[j]
			if b.text, err = appendCell(c.cells, append(b.text, before[j]...), c.row(i)); err != nil {
				return inColumn(c.name, err)
			}
		}
		b.text = append(b.text, end...)
	}
	return nil
}

// Writer joins blocks into a table. It is not safe for concurrent use.
type Writer struct {
	w       io.Writer
	first   *Block
	parquet *parquetWriter
}

// NewWriter returns a writer whose first block decides the format and the columns.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write adds the rows of a block, and before the first of them a header if the format has one.
func (w *Writer) Write(b *Block) error {
	switch {
	case b == nil || b.names == nil:
		return fault.New(fault.Argument, "the block has not been encoded")
	case w.first == nil:
		w.first = &Block{format: b.format, names: b.names, nodes: b.nodes}
		if err := w.begin(b); err != nil {
			return err
		}
	case b.format != w.first.format || !slices.Equal(b.names, w.first.names):
		return fault.New(fault.Shape, "%s with the columns %s cannot follow %s with %s",
			b.format, format.List(b.names), w.first.format, format.List(w.first.names))
	}
	if w.parquet != nil {
		return w.parquet.write(w.first, b)
	}
	_, err := w.w.Write(b.text)
	return err
}

func (w *Writer) begin(b *Block) (err error) {
	switch f := b.format; f {
	case Parquet:
		w.parquet = newParquetWriter(w.w, b)
	case CSV, TSV:
		var header []byte
		for _, name := range b.names {
			header = append(delimited.AppendCell(header, name), f.separator()...)
		}
		header[len(header)-1] = '\n'
		_, err = w.w.Write(header)
	}
	return err
}

// Close ends the table. It does not close what it has written to.
func (w *Writer) Close() error {
	if w.parquet == nil {
		return nil
	}
	return w.parquet.file.Close()
}
