package table

import (
	"github.com/parquet-go/parquet-go"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
)

// CellsOf returns a vector as a column with a name. It shares the elements.
func CellsOf(name string, vector *weft.Tensor) Cells {
	a, err := bridge.Value(vector).Array()
	switch {
	case err != nil:
	case len(a.Shape) != 1:
		err = fault.New(fault.Shape, "a column must be a vector, and not of shape %v", a.Shape)
	case a.DType.IsComplex():
		err = fault.New(fault.Unsupported, "a table cannot hold %s: write real and imag as columns", a.DType)
	default:
		return Cells{name: name, cells: &tensorCells{a}, count: a.Shape[0]}
	}
	return Cells{name: name, err: err}
}

// tensorCells are the elements of a vector.
type tensorCells struct{ a array.Array }

func (c *tensorCells) offset(row int) int { return c.a.Offset + row*c.a.Strides[0] }

func (c *tensorCells) text(row int) string { return c.a.Get(c.offset(row)).(string) }

func (c *tensorCells) appendDelimited(dst []byte, row int) ([]byte, error) {
	if c.a.DType == dtype.String {
		return delimited.AppendCell(dst, c.text(row)), nil
	}
	return format.Append(dst, c.a, c.offset(row)), nil
}

func (c *tensorCells) appendJSON(dst []byte, row int) ([]byte, error) {
	if c.a.DType == dtype.String {
		return appendJSONString(dst, c.text(row)), nil
	}
	return asJSONNumber(format.Append(dst, c.a, c.offset(row)), len(dst)), nil
}

// asJSONNumber rewrites the number from a start to the end of dst, if JSON has none like it.
func asJSONNumber(dst []byte, start int) []byte {
	switch string(dst[start:]) {
	case "nan":
		return append(dst[:start], jsonNull...)
	case "inf", "-inf":
		return appendJSONString(dst[:start], string(dst[start:]))
	default:
		return dst
	}
}

func (c *tensorCells) node() parquet.Node {
	switch t := c.a.DType; {
	case t == dtype.String:
		return parquet.String()
	case t == dtype.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case t == dtype.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case t.IsFloat():
		return parquet.Leaf(parquet.FloatType)
	case t.IsSigned():
		return parquet.Int(t.Bits())
	default:
		return parquet.Uint(t.Bits())
	}
}

func (c *tensorCells) appendValues(leaves [][]parquet.Value, row int) error {
	var v parquet.Value
	switch t, offset := c.a.DType, c.offset(row); {
	case t == dtype.String:
		v = parquet.ByteArrayValue([]byte(c.text(row)))
	case t == dtype.Bool:
		v = parquet.BooleanValue(c.a.Int(offset) != 0)
	case t == dtype.Float64:
		v = parquet.DoubleValue(c.a.Float(offset))
	case t.IsFloat():
		v = parquet.FloatValue(float32(c.a.Float(offset)))
	case t.Bits() == 64:
		v = parquet.Int64Value(c.a.Int(offset))
	default:
		v = parquet.Int32Value(int32(c.a.Int(offset)))
	}
	leaves[0] = append(leaves[0], v)
	return nil
}
