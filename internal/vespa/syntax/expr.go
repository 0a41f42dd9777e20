package syntax

import (
	"math"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
)

// Kind tells the nodes of an expression apart.
type Kind uint8

// The kinds of node, with the fields that each uses.
const (
	Constant  Kind = iota // Value.
	String                // Text.
	Reference             // Text: a variable, or a feature such as query(q).
	Operator              // Text, with one or two Args.
	In                    // Args: the operand, and then the items.
	Call                  // Text and Args.
	Words                 // Names: dimensions or keywords, as one argument of a call.
	Lambda                // Names: the parameters; Args: the body.
	Slice                 // Args: the operand; Address.
	Generator             // Type; Args: the body.
	Shaped                // Text and Type: range, diag or random.
	Literal               // Cells.
)

// Expr is a node of a ranking expression.
type Expr struct {
	Kind    Kind
	Offset  int // In the source.
	Value   float64
	Text    string
	Names   []string
	Args    []*Expr
	Address []Coordinate
	Type    Type
	Cells   *Cells
}

// Coordinate picks one label of one dimension.
type Coordinate struct {
	// Dim is empty in the short forms, t{a} and t[0]; Square is set for the second.
	Dim      string
	Square   bool
	Label    string
	Computed *Expr // If not nil, it stands for the label.
}

// String returns the expression with every operator in parentheses, so that it
// means the same under any precedence.
func (e *Expr) String() string { return string(e.append(nil)) }

func (e *Expr) append(text []byte) []byte {
	switch e.Kind {
	case Constant:
		return append(text, NumberText(e.Value)...)
	case String:
		return append(text, quote(e.Text)...)
	case Operator:
		text = append(text, '(')
		if len(e.Args) == 2 {
			return append(appendList(text, e.Args, " "+e.Text+" "), ')')
		}
		return append(e.Args[0].append(append(text, e.Text...)), ')')
	case In:
		text = append(e.Args[0].append(append(text, '(')), " in ["...)
		return append(appendList(text, e.Args[1:], ", "), "])"...)
	case Call:
		return append(appendList(append(text, e.Text+"("...), e.Args, ", "), ')')
	case Words:
		if len(e.Names) == 1 {
			return append(text, e.Names[0]...)
		}
		return append(text, "("+strings.Join(e.Names, ", ")+")"...)
	case Lambda:
		return append(e.Args[0].append(append(text, "f("+strings.Join(e.Names, ",")+")("...)), ')')
	case Slice:
		return e.appendSlice(text)
	case Generator:
		return append(e.Args[0].append(append(text, e.Type.String()+"("...)), ')')
	case Shaped:
		return append(text, e.Text+strings.TrimPrefix(e.Type.String(), "tensor")...)
	case Literal:
		return e.Cells.appendLiteral(text, func(text []byte, offset int) []byte {
			if cell := e.Cells.Computed[offset]; cell != nil {
				return cell.append(text)
			}
			return append(text, NumberText(e.Cells.Values[offset])...)
		})
	default:
		return append(text, e.Text...)
	}
}

func appendList(text []byte, items []*Expr, separator string) []byte {
	for i, item := range items {
		if i > 0 {
			text = append(text, separator...)
		}
		text = item.append(text)
	}
	return text
}

func (e *Expr) appendSlice(text []byte) []byte {
	if operand := e.Args[0]; operand.Kind == Constant || operand.Kind == Literal {
		text = append(operand.append(append(text, '(')), ')')
	} else {
		text = operand.append(text)
	}
	brackets := "{}"
	if e.Address[0].Square {
		brackets = "[]"
	}
	text = append(text, brackets[0])
	for i, c := range e.Address {
		text = comma(text, i)
		if c.Dim != "" {
			text = append(text, c.Dim+":"...)
		}
		if c.Computed != nil {
			text = append(c.Computed.append(append(text, '(')), ')')
		} else {
			text = append(text, labelText(c.Label)...)
		}
	}
	return append(text, brackets[1])
}

// NumberText returns an expression with a number's value. The language has no
// words for infinity and NaN.
func NumberText(value float64) string {
	switch {
	case math.IsNaN(value):
		return "(0 / 0)"
	case math.IsInf(value, 1):
		return "exp(1000)"
	case math.IsInf(value, -1):
		return "log(0)"
	default:
		return finiteText(value)
	}
}

// finiteText keeps the sign of a zero, which Vespa drops from a whole number.
func finiteText(value float64) string {
	if value == 0 && math.Signbit(value) {
		return "-0.0"
	}
	return FormatNumber(value, dtype.Float64)
}
