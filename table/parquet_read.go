package table

import (
	"cmp"
	"errors"
	"io"
	"io/fs"

	"github.com/parquet-go/parquet-go"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// parquetSource reads Parquet, and holds one page of each leaf that is selected.
type parquetSource struct {
	file    *parquet.File
	columns []*parquetColumn
	done    int64 // Rows.
}

func openParquet(r io.Reader) (_ source, columns []Column, err error) {
	defer asDamage(&err)
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	var size int64
	if ok {
		size, err = file.Seek(0, io.SeekEnd)
	}
	if !ok || err != nil {
		return nil, nil, fault.New(fault.Unsupported, "Parquet is read from its end, so it cannot come from a pipe")
	}
	s := new(parquetSource)
	if s.file, err = parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
		return nil, nil, err
	}
	named := map[string]bool{}
	for _, column := range s.file.Root().Columns() {
		if named[column.Name()] {
			return nil, nil, errors.New("two columns are named " + format.Quote(column.Name()))
		}
		c := describeParquet(column)
		named[column.Name()] = true
		s.columns, columns = append(s.columns, c), append(columns, Column{column.Name(), c.numeric(), c.element > 0})
	}
	return s, columns, nil
}

// asDamage makes weft's error of one from the decoder, which may also panic on a damaged file.
func asDamage(err *error) {
	_, unreadable := errors.AsType[*fs.PathError](*err)
	if cause := recover(); cause != nil {
		*err = fault.New(fault.Format, "the file is not valid Parquet: %v", cause)
	} else if *err != nil && *err != io.EOF && !unreadable && !errors.Is(*err, fault.Unsupported) {
		*err = fault.New(fault.Format, "the file is not valid Parquet: %v", *err) //nolint:errorlint // It must not pass for io.EOF.
	}
}

func (s *parquetSource) read(most int, selected []int) (rows *Rows, err error) {
	defer asDamage(&err)
	rows = new(Rows)
	count := int(min(int64(most), max(s.file.NumRows()-s.done, 0)))
	columns := make([]*parquetCells, len(selected))
	for i, position := range selected {
		columns[i] = &parquetCells{parquetColumn: s.columns[position]}
		for _, leaf := range columns[i].leaves {
			values, err := leaf.read(s.file.RowGroups(), count)
			if err != nil {
				return rows, inColumn(columns[i].field.Name(), err)
			}
			columns[i].values = append(columns[i].values, values)
		}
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
	groups int // Those that have been begun.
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
	return v, nil
}

// refill leaves no value ahead only at the end. It releases no page, because rows may still point into it.
func (l *leafReader) refill(groups []parquet.RowGroup) error {
	for len(l.ahead) == 0 {
		switch {
		case l.page != nil:
			n, err := l.page.ReadValues(l.buffer[:])
			if l.ahead = l.buffer[:n]; err == io.EOF {
				l.page = nil
			} else if err != nil || n == 0 {
				return cmp.Or(err, io.ErrNoProgress)
			}
		case l.pages != nil:
			page, err := l.pages.ReadPage()
			if err == io.EOF {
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
