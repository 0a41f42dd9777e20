package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// parquetSource reads Parquet, and holds one page of each leaf that is selected.
type parquetSource struct {
	file    *parquet.File
	columns []*parquetColumn
	done    int64 // Rows.
}

func openParquet(r io.Reader) (source, []Column, error) {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	var size int64
	var err error
	if ok {
		size, err = file.Seek(0, io.SeekEnd)
	}
	if !ok || err != nil {
		return nil, nil, fault.New(fault.Unsupported, "Parquet is read from its end, so it cannot come from a pipe")
	}
	s := new(parquetSource)
	if err := decoding(func() error { return s.open(file, size) }); err != nil {
		return nil, nil, err
	}
	columns := make([]Column, len(s.columns))
	for i, c := range s.columns {
		columns[i] = Column{c.field.name, c.numeric(), c.element > 0}
	}
	return s, columns, nil
}

func (s *parquetSource) open(file io.ReaderAt, size int64) (err error) {
	s.file, err = parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	named, halves := map[string]bool{}, map[int]bool{}
	for _, element := range s.file.Metadata().Schema[1:] {
		if _, half := element.LogicalType.Value.(*logical.Float16Type); element.Type.Valid {
			halves[len(halves)] = half
		}
	}
	for _, column := range s.file.Root().Columns() {
		if named[column.Name()] {
			return errors.New("two columns are named " + format.Quote(column.Name()))
		}
		s.columns, named[column.Name()] = append(s.columns, describeParquet(column, halves)), true
	}
	return nil
}

// decoding gives weft's error for one from the decoder, which may also panic on a damaged file.
func decoding(decode func() error) (err error) {
	defer func() {
		cause := recover()
		if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable {
			cause = err // It is not wrapped, because it may be io.EOF.
		}
		if cause != nil {
			err = fault.New(fault.Format, "the file is not valid Parquet: %v", cause)
		}
	}()
	return decode()
}

func (s *parquetSource) read(most int, selected []int) (*Rows, error) {
	rows, count := new(Rows), int(min(int64(most), max(s.file.NumRows()-s.done, 0)))
	columns := make([]*parquetCells, len(selected))
	for i, position := range selected {
		c := &parquetCells{s.columns[position], make([]leafValues, len(s.columns[position].leaves))}
		for j, leaf := range c.leaves {
			err := decoding(func() (err error) {
				c.values[j], err = leaf.read(s.file.RowGroups(), count)
				return err
			})
			if err != nil {
				return rows, inColumn(c.field.name, err)
			}
		}
		columns[i] = c
	}
	for _, c := range columns {
		rows.columns = append(rows.columns, c)
	}
	rows.lines, rows.faults = make([]int, count), make([]error, count)
	for row := range count {
		s.done++
		rows.lines[row] = int(s.done)
	}
	rows.text = func(row int) string { return parquetRowText(columns, row) }
	if count == 0 {
		return rows, io.EOF
	}
	return rows, nil
}

func parquetRowText(columns []*parquetCells, row int) string {
	text := []byte{'{'}
	for _, c := range columns {
		value, err := c.appendJSON(nil, row)
		if err != nil {
			continue // The row's number leads to what JSON cannot hold.
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(append(appendJSONString(text, c.field.Name()), ':'), value...)
	}
	return string(append(text, '}'))
}

// leafReader reads the values of a leaf through all its pages and row groups.
type leafReader struct {
	column *parquet.Column
	half   bool // Its values are widened to float32.
	groups int  // Those that have been begun.
	pages  parquet.Pages
	page   parquet.ValueReader
	buffer [256]parquet.Value
	ahead  []parquet.Value // Those in the buffer that have not been taken.
}

// leafValues are the values of some rows in a leaf. Each row has at least one, which may be null.
type leafValues struct {
	values []parquet.Value
	starts []int // For each row and for the end, unless each has just one.
}

func (v leafValues) of(row int) []parquet.Value {
	if v.starts == nil {
		return v.values[row : row+1]
	}
	return v.values[v.starts[row]:v.starts[row+1]]
}

var errTooFewValues = errors.New("it has fewer values than the file has rows")

func (l *leafReader) read(groups []parquet.RowGroup, rows int) (v leafValues, err error) {
	repeated := l.column.MaxRepetitionLevel() > 0
	v.values = make([]parquet.Value, 0, rows)
	for repeated || len(v.values) < rows {
		if err := l.refill(groups); err != nil {
			return v, err
		}
		if len(l.ahead) == 0 {
			break
		}
		n := min(len(l.ahead), rows-len(v.values))
		if repeated {
			if l.ahead[0].RepetitionLevel() == 0 {
				if len(v.starts) == rows {
					break
				}
				v.starts = append(v.starts, len(v.values))
			}
			n = 1
		}
		v.values, l.ahead = append(v.values, l.ahead[:n]...), l.ahead[n:]
	}
	if len(v.values) < rows || repeated && len(v.starts) < rows {
		return v, errTooFewValues
	}
	if repeated {
		v.starts = append(v.starts, len(v.values))
	}
	for i, x := range v.values {
		if l.half && !x.IsNull() {
			wide := float16.Frombits(binary.LittleEndian.Uint16(x.ByteArray())).Float32()
			v.values[i] = parquet.FloatValue(wide).Level(x.RepetitionLevel(), x.DefinitionLevel(), 0)
		}
	}
	return v, nil
}

// refill leaves no value ahead only at the end. It releases no page, because rows may still point into it.
func (l *leafReader) refill(groups []parquet.RowGroup) error {
	for len(l.ahead) == 0 {
		switch {
		case l.page != nil:
			n, err := l.page.ReadValues(l.buffer[:])
			l.ahead = l.buffer[:n]
			if errors.Is(err, io.EOF) {
				l.page = nil
			} else if err != nil || n == 0 {
				return cmp.Or(err, io.ErrNoProgress)
			}
		case l.pages != nil:
			page, err := l.pages.ReadPage()
			if errors.Is(err, io.EOF) {
				err, l.pages = l.pages.Close(), nil
			} else if err == nil {
				l.page = page.Values()
			}
			if err != nil {
				return err
			}
		case l.groups < len(groups):
			l.pages = groups[l.groups].ColumnChunks()[l.column.Index()].Pages()
			l.groups++
		default:
			return nil
		}
	}
	return nil
}
