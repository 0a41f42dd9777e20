package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/format"
	delimited "github.com/weft/weft/internal/format/table"
	"github.com/weft/weft/internal/format/tensorjson"
)

// jsonSource reads JSON Lines.
type jsonSource struct {
	lines *bufio.Scanner
	line  int
	keys  []*jsonKey
}

// jsonKey is a column, with what the head of the file shows of its values.
type jsonKey struct {
	name  string
	kinds jsonKinds
	// These are the leads of numbers over texts, and of lists over other values.
	lead, lists int
}

// jsonKinds is a set of the kinds of value. Null is none.
type jsonKinds uint8

const (
	jsonBool jsonKinds = 1 << iota
	jsonInteger
	jsonFloat
	jsonText // A string, a list, an object, or an integer that int64 cannot hold.
)

func kindOfJSON(value []byte) jsonKinds {
	switch value[0] {
	case 'n':
		return 0
	case 't', 'f':
		return jsonBool
	case '"', '[', '{':
		return jsonText
	}
	if bytes.ContainsAny(value, ".eENI") {
		return jsonFloat
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err != nil {
		return jsonText
	}
	return jsonInteger
}

func openJSONLines(r io.Reader) (source, []Column, error) {
	text, head, err := format.StreamText(r)
	if err != nil {
		return nil, nil, err
	}
	s, known, line := &jsonSource{lines: bufio.NewScanner(text)}, map[string]*jsonKey{}, 0
	s.lines.Buffer(nil, delimited.MaxRow)
	var firstFault error
	for object := range bytes.Lines(head) {
		names, values, err := tensorjson.Members(object)
		line++
		if err != nil && firstFault == nil && len(bytes.TrimSpace(object)) > 0 {
			firstFault = fault.New(fault.Format, "line %d: %w: each line must be one whole object", line, err)
		}
		for i, name := range names {
			if known[name] == nil {
				known[name] = &jsonKey{name: name}
				s.keys = slices.Insert(s.keys, s.placeBefore(names[i+1:], known), known[name])
			}
			known[name].note(values[i])
		}
	}
	if len(s.keys) == 0 {
		return nil, nil, cmp.Or(firstFault, fault.New(fault.Format, "the file has no rows"))
	}
	columns := make([]Column, len(s.keys))
	for i, key := range s.keys {
		columns[i] = Column{key.name, key.lead >= 0, key.lists > 0}
	}
	return s, columns, nil
}

// placeBefore returns the position for a new key that has some others after it. Spark leaves out each key whose
// value is null, so the first object need not show the order.
func (s *jsonSource) placeBefore(later []string, known map[string]*jsonKey) int {
	for _, name := range later {
		if key := known[name]; key != nil {
			return max(slices.Index(s.keys, key), 0) // A key that is given twice is not there yet.
		}
	}
	return len(s.keys)
}

func (k *jsonKey) note(value []byte) {
	k.kinds |= kindOfJSON(value)
	if value[0] == '[' {
		k.lists++
	} else if value[0] != 'n' {
		k.lists--
	}
	switch bytes.TrimLeft(value, "[ \t")[0] {
	case '"', '{':
		k.lead--
	case 'n', ']':
	default:
		k.lead++
	}
}

func (s *jsonSource) read(most int, selected []int) (*Rows, error) {
	var objects [][]byte
	var err error
	rows := &Rows{text: func(row int) string { return string(objects[row]) }}
	for size := 0; len(objects) < most && size < chunkBytes; {
		if !s.lines.Scan() {
			err = cmp.Or(s.lines.Err(), io.EOF)
			break
		}
		s.line++
		if object := bytes.TrimSpace(s.lines.Bytes()); len(object) > 0 {
			objects, rows.lines = append(objects, bytes.Clone(object)), append(rows.lines, s.line)
			size += len(object)
		}
	}
	if errors.Is(err, bufio.ErrTooLong) {
		err = fault.New(fault.Limit, "line %d is longer than %s", s.line+1, memory.Format(delimited.MaxRow))
	}
	rows.parse = func() { s.parse(rows, objects, selected) }
	return rows, err
}

func (s *jsonSource) parse(rows *Rows, objects [][]byte, selected []int) {
	columns := make(map[string]*jsonCells, len(selected))
	for _, position := range selected {
		c := &jsonCells{make([][]byte, len(objects)), s.keys[position]}
		columns[s.keys[position].name], rows.columns = c, append(rows.columns, c)
	}
	rows.faults = make([]error, len(objects))
	for row, object := range objects {
		names, values, err := tensorjson.Members(object)
		for i, name := range names {
			switch c := columns[name]; {
			case c == nil:
			case c.values[row] != nil:
				err = fault.New(fault.Format, "the key %s is given twice", format.Quote(name))
			default:
				c.values[row] = values[i]
			}
		}
		rows.faults[row] = err
	}
}

// jsonCells are values as they are written. A key that an object lacks is null.
type jsonCells struct {
	values [][]byte
	*jsonKey
}

var jsonNull = []byte("null")

func (c *jsonCells) at(row int) []byte {
	if c.values[row] == nil {
		return jsonNull
	}
	return c.values[row]
}

// jsonTextOf returns a value as a cell of CSV would have it. pandas writes NaN for a text that is missing.
func jsonTextOf(value []byte) string {
	if value[0] == 'n' || value[0] == 'N' {
		return ""
	}
	return tensorjson.Unquote(value)
}

func (c *jsonCells) store(row int, a array.Array, offset, room int) (n int, err error) {
	if c.lists > 0 && c.at(row)[0] == 'n' {
		return 0, nil
	}
	for token := range tensorjson.Tokens(c.at(row)) {
		switch token[0] {
		case '[', ']':
			continue
		case '{':
			return 0, fault.New(fault.DType, "an object cannot be read as %s", a.DType)
		}
		if n < room {
			if err := delimited.StoreText(a, offset+n, jsonTextOf(token)); err != nil {
				return 0, err
			}
		}
		n++
	}
	return n, nil
}

func (c *jsonCells) appendDelimited(dst []byte, row int) ([]byte, error) {
	return delimited.AppendCell(dst, jsonTextOf(c.at(row))), nil
}

func (c *jsonCells) appendJSON(dst []byte, row int) ([]byte, error) {
	switch value := c.at(row); string(value) {
	case "NaN":
		return append(dst, jsonNull...), nil
	case "Infinity", "-Infinity":
		return appendJSONString(dst, strings.Replace(string(value), "Infinity", "inf", 1)), nil
	default:
		return append(dst, value...), nil
	}
}

// common returns the one kind that holds the values of all.
func (k jsonKinds) common() jsonKinds {
	switch k {
	case jsonBool, jsonInteger:
		return k
	case jsonFloat, jsonFloat | jsonInteger:
		return jsonFloat
	default:
		return jsonText
	}
}

func (c *jsonCells) node() parquet.Node {
	switch c.kinds.common() {
	case jsonBool:
		return parquet.Optional(parquet.Leaf(parquet.BooleanType))
	case jsonInteger:
		return parquet.Optional(parquet.Int(64))
	case jsonFloat:
		return parquet.Optional(parquet.Leaf(parquet.DoubleType))
	default:
		return parquet.Optional(parquet.String())
	}
}

func (c *jsonCells) appendValues(leaves [][]parquet.Value, row int) error {
	value := c.at(row)
	var v parquet.Value
	switch kind, column := kindOfJSON(value), c.kinds.common(); {
	case kind == 0:
		leaves[0] = append(leaves[0], parquet.NullValue())
		return nil
	case (column | kind).common() != column:
		return fault.New(fault.DType, "%s is not of the type that the first rows have, and Parquet has one for all",
			format.Quote(string(value)))
	case column == jsonBool:
		v = parquet.BooleanValue(value[0] == 't')
	case column == jsonInteger:
		n, _ := strconv.ParseInt(string(value), 10, 64) // Its kind says that it fits.
		v = parquet.Int64Value(n)
	case column == jsonFloat:
		f, _ := strconv.ParseFloat(string(value), 64) // What is too large becomes infinite.
		v = parquet.DoubleValue(f)
	default:
		v = parquet.ByteArrayValue([]byte(jsonTextOf(value)))
	}
	leaves[0] = append(leaves[0], present(v))
	return nil
}

func appendJSONString(dst []byte, s string) []byte {
	text, _ := json.Marshal(s) // A string cannot fail.
	return append(dst, text...)
}
