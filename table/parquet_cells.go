package table

import (
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
)

// parquetColumn is a column of a Parquet file. Any can be copied to Parquet. Only scalars and
// lists of them, which have one leaf, have another form.
type parquetColumn struct {
	field  plainField
	leaves []*leafReader
	// structured says that it is neither a scalar nor lists of them.
	structured bool
	// element is the definition level from which a value is an element of a list, and not the lack of one.
	element int
	// deepened is what a copy adds to each definition level.
	deepened int
	scalar
}

// scalar is how the values of a leaf are read.
type scalar struct {
	text     func(parquet.Value) string
	isNumber bool
	// exact says that the physical type is the value.
	exact bool
}

// describeParquet is told which of the file's leaves hold float16, which the decoder does not know of.
func describeParquet(column *parquet.Column, halves map[int]bool) *parquetColumn {
	c := new(parquetColumn)
	var visit func(node *parquet.Column, inList bool) plainField
	visit = func(node *parquet.Column, inList bool) plainField {
		field := plain(node.Name(), node)
		if node.Repeated() {
			c.element = node.MaxDefinitionLevel()
		}
		if node.Leaf() {
			leaf := &leafReader{column: node, half: halves[node.Index()]}
			if leaf.half {
				field.typ = parquet.FloatType
			}
			c.leaves, c.scalar = append(c.leaves, leaf), scalarOf(field.typ)
			return field
		}
		_, isList := annotation(node.Type()).(*logical.ListType)
		c.structured = c.structured || len(node.Columns()) != 1 || !isList && !inList
		for _, child := range node.Columns() {
			field.fields = append(field.fields, visit(child, isList))
		}
		return field
	}
	c.field = visit(column, false)
	if column.Required() {
		// Parts of one table differ in whether a column may be null, and are to be copied into one.
		c.field.Node, c.deepened = parquet.Optional(column), 1
	}
	return c
}

func (c *parquetColumn) numeric() bool { return c.isNumber && !c.structured }

func annotation(t parquet.Type) logical.LogicalTypeValue {
	if l := t.LogicalType(); l != nil {
		return l.Value
	}
	return nil
}

func scalarOf(t parquet.Type) scalar {
	number := func(text func(parquet.Value) string) scalar { return scalar{text: text, isNumber: true} }
	switch a := annotation(t).(type) {
	case *logical.IntType:
		if !a.IsSigned {
			mask := uint64(math.MaxUint64) >> (64 - min(a.BitWidth, 64))
			return number(func(v parquet.Value) string { return strconv.FormatUint(v.Uint64()&mask, 10) })
		}
	case *logical.DecimalType:
		return number(func(v parquet.Value) string { return decimalText(v, int(a.Scale)) })
	case *logical.DateType:
		return moment(24*time.Hour, time.DateOnly)
	case *logical.TimeType:
		return moment(a.Unit.Value.Duration(), "15:04:05.999999999")
	case *logical.TimestampType:
		if a.IsAdjustedToUTC {
			return moment(a.Unit.Value.Duration(), time.RFC3339Nano)
		}
		return moment(a.Unit.Value.Duration(), localTime)
	case *logical.UUIDType:
		return scalar{text: func(v parquet.Value) string { return uuid.UUID(v.ByteArray()).String() }}
	}
	s := scalar{isNumber: true, exact: true}
	switch t.Kind() {
	case parquet.Boolean:
		return number(func(v parquet.Value) string { return strconv.FormatBool(v.Boolean()) })
	case parquet.Int32, parquet.Int64:
		s.text = func(v parquet.Value) string { return strconv.FormatInt(integerOf(v), 10) }
	case parquet.Float:
		s.text = func(v parquet.Value) string { return floatText(float64(v.Float()), 32) }
	case parquet.Double:
		s.text = func(v parquet.Value) string { return floatText(v.Double(), 64) }
	case parquet.Int96:
		return scalar{text: julianText}
	default:
		return scalar{text: func(v parquet.Value) string { return string(v.ByteArray()) }}
	}
	return s
}

const localTime = "2006-01-02T15:04:05.999999999"

func integerOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func floatText(f float64, bits int) string { return string(format.AppendFloat(nil, f, bits)) }

// moment is for a count of units since 1970.
func moment(unit time.Duration, layout string) scalar {
	return scalar{text: func(v parquet.Value) string {
		n := integerOf(v)
		if unit >= time.Second {
			return time.Unix(n*int64(unit/time.Second), 0).UTC().Format(layout)
		}
		perSecond := int64(time.Second / unit)
		return time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC().Format(layout)
	}}
}

// julianText is for Spark's timestamps, which are the nanoseconds of a day and its Julian number.
func julianText(v parquet.Value) string {
	const unixEpoch, day = 2440588, 24 * 60 * 60
	words := v.Int96()
	return time.Unix((int64(words[2])-unixEpoch)*day, int64(words[1])<<32|int64(words[0])).UTC().Format(localTime)
}

func decimalText(v parquet.Value, scale int) string {
	unscaled := new(big.Int)
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		unscaled.SetInt64(integerOf(v))
	} else if b := v.ByteArray(); unscaled.SetBytes(b).BitLen() == 8*len(b) && len(b) > 0 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, power).FloatString(scale)
}

// parquetCells are the values of some rows, for each leaf.
type parquetCells struct {
	*parquetColumn
	values []leafValues
}

var errStructured = fault.New(fault.Unsupported, "a struct, a map or a list of lists can only be copied to Parquet")

func (c *parquetCells) textOf(v parquet.Value) (string, error) {
	if v.IsNull() {
		return "", nil
	}
	text := c.text(v)
	if !utf8.ValidString(text) {
		return "", fault.New(fault.Format, "%s is not UTF-8", format.Quote(text))
	}
	return text, nil
}

func (c *parquetCells) store(row int, a array.Array, offset, room int) (n int, err error) {
	if c.structured {
		return 0, fault.New(fault.DType, "a struct or a map cannot be read as %s", a.DType)
	}
	for _, v := range c.values[0].of(row) {
		if v.DefinitionLevel() < c.element {
			continue
		}
		if n < room && !c.storeExact(v, a, offset+n) {
			text, err := c.textOf(v)
			if err == nil {
				err = delimited.StoreText(a, offset+n, text)
			}
			if err != nil {
				return 0, err
			}
		}
		n++
	}
	return n, nil
}

// storeExact stores the usual numbers without spelling them, and reports whether it has.
func (c *parquetCells) storeExact(v parquet.Value, a array.Array, offset int) bool {
	kind, isWide := v.Kind(), a.DType == dtype.Float32 || a.DType == dtype.Float64
	switch {
	case !c.exact:
		return false
	case kind == parquet.Float && isWide:
		a.Set(offset, float64(v.Float()))
	case kind == parquet.Double && isWide && math.Abs(v.Double()) <= math.MaxFloat32:
		a.Set(offset, v.Double())
	case (kind == parquet.Int32 || kind == parquet.Int64) && (isWide || a.DType == dtype.Int64):
		a.Set(offset, integerOf(v))
	default:
		return false
	}
	return true
}

func (c *parquetCells) appendDelimited(dst []byte, row int) ([]byte, error) {
	if c.structured || c.element > 0 {
		list, err := c.appendJSON(nil, row)
		if err != nil {
			return dst, err
		}
		return delimited.AppendCell(dst, jsonTextOf(list)), nil
	}
	text, err := c.textOf(c.values[0].values[row])
	return delimited.AppendCell(dst, text), err
}

func (c *parquetCells) appendJSON(dst []byte, row int) (_ []byte, err error) {
	if c.structured || c.leaves[0].column.MaxRepetitionLevel() > 1 {
		return dst, errStructured
	}
	values := c.values[0].of(row)
	switch level := values[0].DefinitionLevel(); {
	case c.element == 0:
		return c.appendScalar(dst, values[0])
	case level < c.element-1:
		return append(dst, jsonNull...), nil
	case level < c.element:
		return append(dst, "[]"...), nil
	}
	dst = append(dst, '[')
	for i := 0; i < len(values) && err == nil; i++ {
		dst, err = c.appendScalar(dst, values[i])
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], ']'), err
}

func (c *parquetCells) appendScalar(dst []byte, v parquet.Value) ([]byte, error) {
	text, err := c.textOf(v)
	switch {
	case v.IsNull():
		return append(dst, jsonNull...), nil
	case c.isNumber:
		return asJSONNumber(append(dst, text...), len(dst)), nil
	default:
		return appendJSONString(dst, text), err
	}
}

func (c *parquetCells) node() parquet.Node { return c.field }

func (c *parquetCells) appendValues(leaves [][]parquet.Value, row int) error {
	for i, values := range c.values {
		for _, v := range values.of(row) {
			leaves[i] = append(leaves[i], v.Level(v.RepetitionLevel(), v.DefinitionLevel()+c.deepened, 0))
		}
	}
	return nil
}
