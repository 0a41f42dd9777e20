package score

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
)

// Rejects writes bad rows as a table with the columns file, line, error and row. It is not safe for concurrent use.
type Rejects struct {
	format table.Format
	writer *table.Writer

	files, causes, texts []string
	lines                []int64
	bytes                int
}

// NewRejects returns a table of rejects that writes to w.
func NewRejects(w io.Writer, f table.Format) *Rejects {
	return &Rejects{format: f, writer: table.NewWriter(w)}
}

// Add adds a row of a file. Bytes in it that are not UTF-8 are replaced, so that the table can be read.
func (r *Rejects) Add(file string, row BadRow) error {
	const mostHeld = 64 << 10
	valid := func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
	cause := fmt.Sprint(row.Err)
	r.files, r.lines = append(r.files, valid(file)), append(r.lines, int64(row.Line))
	r.causes, r.texts = append(r.causes, valid(cause)), append(r.texts, valid(row.Text))
	r.bytes += len(cause) + len(row.Text)
	if r.bytes < mostHeld {
		return nil
	}
	return r.flush()
}

func (r *Rejects) flush() error {
	block, err := r.format.Encode(
		table.CellsOf("file", weft.Wrap(r.files)), table.CellsOf("line", weft.Wrap(r.lines)),
		table.CellsOf("error", weft.Wrap(r.causes)), table.CellsOf("row", weft.Wrap(r.texts)))
	if err != nil {
		return err
	}
	*r = Rejects{format: r.format, writer: r.writer}
	return r.writer.Write(block)
}

// Close ends the table. It does not close what it has written to.
func (r *Rejects) Close() error { return cmp.Or(r.flush(), r.writer.Close()) }
