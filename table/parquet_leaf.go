package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/x448/float16"
)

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
	starts []int // For each row, unless each has just one.
}

func (v leafValues) of(row int) []parquet.Value {
	switch {
	case v.starts == nil:
		return v.values[row : row+1]
	case row == len(v.starts)-1:
		return v.values[v.starts[row]:]
	default:
		return v.values[v.starts[row]:v.starts[row+1]]
	}
}

var errTooFewValues = errors.New("it has fewer values than the file has rows")

// extend reads on until v has so many rows.
func (l *leafReader) extend(v *leafValues, groups []parquet.RowGroup, rows int) error {
	repeated := l.column.MaxRepetitionLevel() > 0
	for repeated || len(v.values) < rows {
		if err := l.refill(groups); err != nil {
			return err
		}
		if len(l.ahead) == 0 {
			break
		}
		n := 1
		if !repeated {
			n = min(len(l.ahead), rows-len(v.values))
		} else if l.ahead[0].RepetitionLevel() == 0 {
			if len(v.starts) == rows {
				break
			}
			v.starts = append(v.starts, len(v.values))
		}
		v.values, l.ahead = append(v.values, l.ahead[:n]...), l.ahead[n:]
	}
	if len(v.values) < rows || repeated && len(v.starts) < rows {
		return errTooFewValues
	}
	return nil
}

func (l *leafReader) widen(values []parquet.Value) {
	for i := 0; l.half && i < len(values); i++ {
		if x := values[i]; !x.IsNull() {
			wide := float16.Frombits(binary.LittleEndian.Uint16(x.ByteArray())).Float32()
			values[i] = parquet.FloatValue(wide).Level(x.RepetitionLevel(), x.DefinitionLevel(), 0)
		}
	}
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
