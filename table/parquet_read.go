package table

import (
	"errors"
	"io"
	"io/fs"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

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
	rows, columns := new(Rows), make([]*parquetCells, len(selected))
	for i, position := range selected {
		columns[i] = &parquetCells{s.columns[position], make([]leafValues, len(s.columns[position].leaves))}
	}
	// Only reading shows how long the rows are, so the steps start small.
	const longestStep = 256
	count, most := 0, int(min(int64(most), s.file.NumRows()-s.done))
	for size := 0; count < most && size < chunkBytes; {
		count = min(count+min(count+1, longestStep), most)
		for _, c := range columns {
			added, err := c.extend(s.file.RowGroups(), count)
			if err != nil {
				return rows, inColumn(c.field.name, err)
			}
			size += added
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

// extend reads on until the cells have so many rows, and returns the bytes that this adds.
func (c *parquetCells) extend(groups []parquet.RowGroup, rows int) (size int, err error) {
	err = decoding(func() error {
		for i, leaf := range c.leaves {
			v, before := &c.values[i], len(c.values[i].values)
			if err := leaf.extend(v, groups, rows); err != nil {
				return err
			}
			leaf.widen(v.values[before:])
			size += sizeOf(v.values[before:]) + (len(v.values)-before)*int(unsafe.Sizeof(parquet.Value{}))
		}
		return nil
	})
	return size, err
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
