package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// ParseLiteral reads a tensor such as "tensor(k{},x[2]):{a:[1,2]}", or a number.
func ParseLiteral(text string) (*Cells, error) {
	return parse(text, func(s *scanner) *Cells {
		t, written := Number, []Dim(nil)
		if _, err := parseNumber(strings.TrimSpace(text)); err != nil {
			t, written = s.tensorType()
			s.expect(":")
		}
		return s.literal(t, written, false)
	})
}

// literalReader reads what follows a type and its colon.
type literalReader struct {
	*scanner
	*Builder
	// inExpression allows expressions as cells, and so rules out hex.
	inExpression bool
}

func (s *scanner) literal(t Type, written []Dim, inExpression bool) *Cells {
	r := literalReader{s, newBuilder(t, written), inExpression}
	switch {
	case s.ahead(func() bool { return s.accept("{") && (s.accept("{") || s.accept("}")) }):
		s.list("{", "}", r.addressedCell)
	case t.IsNumber() && s.accept("{"):
		r.dense(nil)
		s.expect("}")
	default:
		var order []int
		for _, d := range written {
			if d.Size == Mapped {
				order = append(order, Position(r.mapped, d.Name))
			}
		}
		r.labelled(make([]string, len(order)), order)
	}
	if s.err != nil {
		return nil
	}
	cells, err := r.Finish()
	s.check(err)
	return cells
}

func (r literalReader) addressedCell() {
	address := map[string]string{}
	r.list("{", "}", func() {
		name := r.name()
		if _, ok := address[name]; ok {
			r.fail(fault.Format, "an address has two labels for dimension %s", name)
		}
		r.expect(":")
		address[name] = r.label()
	})
	r.expect(":")
	r.cell()
	r.check(r.endCell(address))
}

// labelled reads one level of braces for each of the mapped dimensions in order.
func (r literalReader) labelled(labels []string, order []int) {
	if len(order) == 0 {
		r.dense(labels)
		return
	}
	r.list("{", "}", func() {
		labels[order[0]] = r.label()
		r.expect(":")
		r.labelled(labels, order[1:])
	})
}

func (r literalReader) dense(labels []string) {
	switch {
	case len(r.indexed) == 0:
		r.cell()
		r.check(r.endBlock(labels, nil))
	case r.peek() == '[':
		var g grid
		r.nested(&g, 0)
		r.check(r.endGrid(labels, g))
	case r.inExpression || r.peek() == '{':
		r.expected(`"["`)
	default:
		r.check(r.hexBlock(labels, r.label()))
	}
}

func (r literalReader) nested(g *grid, depth int) {
	if r.peek() != '[' {
		r.cell()
		g.value(depth)
		return
	}
	length := 0
	r.nest(func() {
		r.list("[", "]", func() {
			r.nested(g, depth+1)
			length++
		})
	})
	g.array(depth, length)
}

func (r literalReader) cell() {
	if !r.inExpression {
		word := r.run(inLabel)
		if word == "" {
			r.expected("a number")
		}
		r.check(r.addNumber(word))
		return
	}
	e := r.expression()
	if e.Kind == Constant {
		r.nodes--
	} else {
		r.computed[len(r.values)] = e
	}
	r.values = append(r.values, e.Value)
}

// FormatNumber returns the shortest text that reads back as a cell's value.
func FormatNumber(value float64, cell dtype.Type) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(value, 'g', -1, 64), "+"))
	}
	format, bits := byte('f'), 32
	if size := math.Abs(value); size != 0 && (size < 1e-5 || size >= 1e9) {
		format = 'e'
	}
	if cell == dtype.Float64 {
		bits = 64
	}
	return strconv.FormatFloat(value, format, -1, bits)
}

// String returns the cells as a literal that [ParseLiteral] reads.
func (c *Cells) String() string {
	return string(c.appendLiteral(nil, func(text []byte, offset int) []byte {
		return append(text, FormatNumber(c.Values[offset], c.Type.Cell)...)
	}))
}

func (c *Cells) appendLiteral(text []byte, cell func(text []byte, offset int) []byte) []byte {
	text = append(text, c.Type.String()+":"...)
	if len(c.Labels) == 0 && len(c.Sizes) > 0 && len(c.Values) > 0 {
		return appendNested(text, c.Sizes, 0, cell)
	}
	text = append(text, '{')
	if len(c.Labels) == 1 && len(c.Values) > 0 {
		for block, label := range c.Labels[0] {
			text = append(comma(text, block), labelText(label)+":"...)
			text = appendNested(text, c.Sizes, block*shape.Size(c.Sizes), cell)
		}
		return append(text, '}')
	}
	for offset, labels := range c.Addresses() {
		text = append(comma(text, offset), '{')
		for i, d := range c.Type.Dims {
			text = append(comma(text, i), d.Name+":"+labelText(labels[i])...)
		}
		text = cell(append(text, "}:"...), offset)
	}
	return append(text, '}')
}

// comma appends what goes before the item at a position of a list.
func comma(text []byte, position int) []byte {
	if position == 0 {
		return text
	}
	return append(text, ',')
}

func appendNested(text []byte, sizes []int, offset int, cell func(text []byte, offset int) []byte) []byte {
	if len(sizes) == 0 {
		return cell(text, offset)
	}
	text = append(text, '[')
	for i := range sizes[0] {
		text = appendNested(comma(text, i), sizes[1:], offset+i*shape.Size(sizes[1:]), cell)
	}
	return append(text, ']')
}
