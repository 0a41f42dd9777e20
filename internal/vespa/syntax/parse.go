package syntax

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

// MaxNodes is how many operators, calls and operands an expression may have,
// apart from the numbers in its literals.
const MaxNodes = 200_000

// Aggregators are the ways to reduce.
var Aggregators = []string{"avg", "count", "max", "median", "min", "prod", "sum"}

// signatures has a letter for each argument of each function:
//
//	e     an expression
//	w     a word: a dimension or a keyword
//	l     a word, or several in parentheses
//	1, 2  a lambda with that many parameters
//
// The arguments after a "?" may be left out, and a final "*" repeats the last.
// max and min take an expression or dimensions, which only types can tell apart.
var signatures = func() map[string]string {
	all := map[string]string{}
	for signature, names := range map[string]string{
		"e": `abs acos asin atan ceil cos cosh elu erf exp fabs floor isNan log log10 relu round
			sigmoid sign sin sinh sqrt square tan tanh`,
		"ee":    "atan2 bit fmod hamming ldexp pow top",
		"ee?w*": "max min",
		"e?w*":  "argmax argmin avg count median prod sum",
		"ew?w*": "reduce",
		"e1":    "filter_subspaces map map_subspaces",
		"ee2":   "join merge",
		"ell":   "rename",
		"ew":    "cell_cast cell_order expand l1_normalize l2_normalize softmax",
		"eew":   "concat cosine_similarity euclidean_distance matmul",
		"eeew":  "xw_plus_b",
		"eee?e": "if",
		"e?ww":  "unpack_bits",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = signature
		}
	}
	return all
}()

// levels lists the binary operators, loosest first. A symbol comes before its prefixes.
var levels = [][]string{{"||"}, {"&&"}, {"==", "!=", "~=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}

const comparisons = 2

// Parse reads a ranking expression. A switch becomes a chain of ifs.
func Parse(text string) (*Expr, error) { return parse(text, (*scanner).expression) }

func (s *scanner) node(e Expr) *Expr {
	if s.nodes++; s.nodes > MaxNodes {
		s.fail(fault.Limit, "the expression has more than %d parts", MaxNodes)
	}
	return &e
}

// deeper reads an expression one level of nesting down. It is never nil.
func (s *scanner) deeper(rule func() *Expr) *Expr {
	e := &Expr{}
	s.nest(func() { e = rule() })
	return e
}

func (s *scanner) expression() *Expr { return s.deeper(func() *Expr { return s.binary(0) }) }

func (s *scanner) parenthesised() *Expr {
	s.expect("(")
	e := s.expression()
	s.expect(")")
	return e
}

func (s *scanner) binary(level int) *Expr {
	if level == len(levels) {
		return s.power()
	}
	left := s.binary(level + 1)
	for {
		s.peek()
		at := s.at
		if i := slices.IndexFunc(levels[level], s.accept); i >= 0 {
			left = s.node(Expr{
				Kind: Operator, Offset: at, Text: levels[level][i],
				Args: []*Expr{left, s.binary(level + 1)},
			})
		} else if level == comparisons && s.keyword("in") {
			left = s.node(Expr{Kind: In, Offset: at, Args: []*Expr{left}})
			s.list("[", "]", func() { left.Args = append(left.Args, s.item()) })
		} else {
			return left
		}
	}
}

func (s *scanner) item() *Expr {
	item := s.deeper(s.unary)
	if item.Kind != Constant && item.Kind != String {
		s.fail(fault.Format, `the items after "in" must be numbers or strings`)
	}
	return item
}

func (s *scanner) power() *Expr {
	base := s.unary()
	if !s.accept("^") {
		return base
	}
	at := s.at - 1
	return s.node(Expr{Kind: Operator, Offset: at, Text: "^", Args: []*Expr{base, s.deeper(s.power)}})
}

func (s *scanner) unary() *Expr {
	if !s.accept("-") && !s.accept("!") {
		return s.sliced()
	}
	at := s.at - 1
	symbol, operand := s.text[at:at+1], s.deeper(s.unary)
	if symbol == "-" && operand.Kind == Constant {
		operand.Value = -operand.Value
		return operand
	}
	return s.node(Expr{Kind: Operator, Offset: at, Text: symbol, Args: []*Expr{operand}})
}

func (s *scanner) sliced() *Expr {
	e := s.primary()
	for c := s.peek(); c == '{' || c == '['; c = s.peek() {
		at := s.at
		e = s.node(Expr{Kind: Slice, Offset: at, Args: []*Expr{e}, Address: s.address()})
	}
	return e
}

func (s *scanner) address() (address []Coordinate) {
	if s.accept("[") {
		c := Coordinate{Square: true}
		if s.ahead(func() bool { return s.run(isDigit) != "" && s.accept("]") }) {
			c.Label = s.label()
		} else {
			c.Computed = s.expression()
		}
		s.expect("]")
		return []Coordinate{c}
	}
	s.list("{", "}", func() {
		var c Coordinate
		if s.ahead(func() bool { return IsName(s.run(inName)) && s.accept(":") }) {
			c.Dim = s.name()
			s.expect(":")
		}
		if s.ahead(s.loneLabel) {
			c.Label = s.label()
		} else {
			c.Computed = s.expression()
		}
		address = append(address, c)
	})
	if len(address) != 1 &&
		(address == nil || slices.ContainsFunc(address, func(c Coordinate) bool { return c.Dim == "" })) {
		s.fail(fault.Format, "a slice needs one label, or pairs of a dimension and a label")
	}
	return address
}

// loneLabel reads a coordinate that is a label, and not an expression such as i+1.
func (s *scanner) loneLabel() bool {
	quoted := isQuote(s.peek())
	label := s.label()
	_, err := strconv.Atoi(label)
	return (quoted || err == nil || !strings.ContainsAny(label, "+-.")) && (s.accept(",") || s.accept("}"))
}

func (s *scanner) primary() *Expr {
	c := s.peek()
	if c == '(' {
		return s.parenthesised()
	}
	e := s.node(Expr{Offset: s.at})
	switch {
	case isQuote(c):
		e.Kind, e.Text = String, s.quoted()
	case isDigit(c) || c == '.':
		e.Value = s.number()
	case inName(c):
		s.named(e)
	default:
		s.expected("an operand")
	}
	return e
}

func (s *scanner) number() float64 {
	start := s.at
	s.skip(func(c byte) bool {
		return isDigit(c) || c == '.' || c|' ' == 'e' || (c == '+' || c == '-') && s.text[s.at-1]|' ' == 'e'
	})
	text := s.text[start:s.at]
	value, err := parseNumber(text)
	if s.check(err); math.IsInf(value, 0) {
		s.fail(fault.Format, "%.20s is too large for a double", text)
	}
	return value
}

// named reads into e an operand that starts with a name.
func (s *scanner) named(e *Expr) {
	e.Text = s.name()
	called := s.peek() == '('
	typed := called || s.ahead(func() bool {
		return s.accept("<") && s.run(inName) != "" && s.accept(">") && s.accept("(")
	})
	switch {
	case e.Text == "true":
		e.Value = 1
	case e.Text == "false":
	case typed && e.Text == "tensor":
		var written []Dim
		e.Type, written = s.typeSuffix()
		if s.accept(":") {
			e.Kind, e.Cells = Literal, s.literal(e.Type, written, true)
		} else {
			e.Kind, e.Args = Generator, []*Expr{s.parenthesised()}
		}
	case typed && (e.Text == "range" || e.Text == "diag" || e.Text == "random"):
		e.Kind = Shaped
		e.Type, _ = s.typeSuffix()
	case called && e.Text == "switch":
		s.choice(e)
	case called && signatures[e.Text] != "":
		s.call(e)
	default:
		e.Kind, e.Text = Reference, s.feature(e.Text)
	}
}

// ParseFeature returns the one spelling of an input's name that references have.
func ParseFeature(text string) (string, error) {
	return parse(text, func(s *scanner) string { return s.feature(s.name()) })
}

// feature reads the arguments and the output that may follow a feature's name.
func (s *scanner) feature(name string) string {
	if s.peek() == '(' {
		var args []string
		s.nest(func() {
			s.list("(", ")", func() {
				if isQuote(s.peek()) {
					args = append(args, labelText(s.quoted()))
				} else if word := s.label(); IsName(word) {
					args = append(args, s.feature(word))
				} else {
					args = append(args, word)
				}
			})
		})
		if args != nil {
			name += "(" + strings.Join(args, ",") + ")"
		}
	}
	if s.peek() == '.' {
		name += s.run(func(c byte) bool { return inName(c) || c == '.' })
	}
	return name
}

func (s *scanner) call(e *Expr) {
	e.Kind = Call
	required, optional, _ := strings.Cut(signatures[e.Text], "?")
	optional, repeats := strings.CutSuffix(optional, "*")
	letters := required + optional
	s.list("(", ")", func() {
		if len(e.Args) >= len(letters) && !repeats {
			s.fail(fault.Argument, "%s takes at most %d arguments", e.Text, len(letters))
		}
		e.Args = append(e.Args, s.argument(letters[min(len(e.Args), len(letters)-1)]))
	})
	if len(e.Args) < len(required) {
		s.fail(fault.Argument, "%s needs %d arguments, not %d", e.Text, len(required), len(e.Args))
	}
}

func (s *scanner) argument(letter byte) *Expr {
	if letter == 'e' {
		return s.expression()
	}
	e := s.node(Expr{Kind: Words, Offset: s.at})
	word := func() {
		if !isQuote(s.peek()) {
			e.Names = append(e.Names, s.name())
		} else if e.Names = append(e.Names, s.quoted()); !IsName(e.Names[len(e.Names)-1]) {
			s.fail(fault.Format, "%.40q is not a name", e.Names[len(e.Names)-1])
		}
	}
	switch {
	case letter == 'l' && s.peek() == '(':
		s.list("(", ")", word)
	case letter == 'l' || letter == 'w':
		word()
	default:
		if !s.keyword("f") {
			s.expected("a lambda such as f(x)(x + 1)")
		}
		s.list("(", ")", word)
		if count := int(letter - '0'); len(e.Names) != count || count == 2 && e.Names[0] == e.Names[1] {
			s.fail(fault.Argument, "the lambda needs %s",
				[...]string{1: "one parameter", 2: "two different parameters"}[count])
		}
		e.Kind, e.Args = Lambda, []*Expr{s.parenthesised()}
	}
	return e
}

// choice reads a switch into e, as the first of a chain of ifs.
func (s *scanner) choice(e *Expr) {
	before := s.nodes
	subject := s.parenthesised()
	size := s.nodes - before
	var fallback *Expr
	next := e
	s.list("{", "}", func() {
		if fallback == nil && s.keyword("default") {
			s.expect(":")
			fallback = s.expression()
			return
		}
		if !s.keyword("case") {
			s.expected(`"case"`)
		}
		s.nodes += size // Each case repeats the subject.
		test := s.node(Expr{Kind: Operator, Offset: e.Offset, Text: "==", Args: []*Expr{subject, s.expression()}})
		s.expect(":")
		*next = Expr{Kind: Call, Offset: e.Offset, Text: "if", Args: []*Expr{test, s.expression(), s.node(Expr{})}}
		next = next.Args[2]
	})
	if fallback == nil || next == e {
		s.fail(fault.Format, "a switch needs a case and a default")
		return
	}
	*next = *fallback
}

var keywords = strings.Fields("bfloat16 case default diag double f false float in int8 random range switch tensor true")

// Reserved reports whether a name has a meaning of its own in expressions.
func Reserved(name string) bool { return signatures[name] != "" || slices.Contains(keywords, name) }
