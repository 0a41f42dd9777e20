package vespa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/vespa/syntax"
)

// term is a value of the graph as an expression.
type term struct {
	text string     // A reference to a part, or a number.
	dims []dim      // For each axis of the value.
	cell dtype.Type // If there is any dimension.
}

// A dimension is written as $n until it has a name, and a part as @n.
func (d dim) String() string { return fmt.Sprintf("$%d", int(d)) }

func present(dims []dim) []dim {
	return slices.DeleteFunc(slices.Clone(dims), func(d dim) bool { return d == none })
}

func absent(rank int) []dim { return slices.Repeat([]dim{none}, rank) }

func list[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ",")
}

func (x term) isNumber() bool { return len(present(x.dims)) == 0 }

// start returns the first axis that has a dimension, or else the rank.
func (x term) start() (axis int) {
	for axis < len(x.dims) && x.dims[axis] == none {
		axis++
	}
	return axis
}

func (x term) isLiteral() bool { return !strings.HasPrefix(x.text, "@") }

func literal(value float64) string {
	text := syntax.NumberText(value)
	if strings.HasPrefix(text, "-") {
		return "(" + text + ")"
	}
	return text
}

// bare returns a fully parenthesised expression without its outermost pair, for
// a place that has one of its own.
func bare(text string) string {
	if strings.HasPrefix(text, "(") {
		return text[1 : len(text)-1]
	}
	return text
}

// cellOf returns the smallest of Vespa's computing types that holds an element type.
func cellOf(t dtype.Type) dtype.Type {
	if t == dtype.Float64 || t.IsInteger() && t.Bits() > 16 {
		return dtype.Float64
	}
	return dtype.Float32
}

func (t *translator) cast(x term, cell dtype.Type) term {
	if x.isNumber() || x.cell == cell {
		return x
	}
	return term{t.part("cell_cast(%s, %s)", x.text, syntax.CellName(cell)), x.dims, cell}
}

// renamed returns x with the wanted dimension for each of its own.
func (t *translator) renamed(x term, wanted []dim) term {
	var from, to []dim
	dims := slices.Clone(x.dims)
	for axis, d := range x.dims {
		if d != none && !t.dims.unify(d, wanted[axis]) {
			from, to, dims[axis] = append(from, d), append(to, wanted[axis]), wanted[axis]
		}
	}
	if from == nil {
		return x
	}
	return term{t.part("rename(%s, (%s), (%s))", x.text, list(from), list(to)), dims, x.cell}
}

// align makes the trailing axes of two operands share names, so that their join
// broadcasts them. Both have one rank. It returns their texts, and the result's dimensions.
func (t *translator) align(x, y term) (first, second string, dims []dim) {
	if y.outranks(x) {
		second, first, dims = t.align(y, x)
		return first, second, dims
	}
	wanted := slices.Clone(x.dims)
	// Shared axes go first, or a new one could take a name that they need.
	for axis, d := range y.dims {
		if d != none && wanted[axis] != none {
			t.dims.unify(d, wanted[axis])
		}
	}
	for axis, d := range y.dims {
		if d != none && wanted[axis] == none {
			if t.dims.among(d, wanted) {
				d = t.dims.fresh()
			}
			wanted[axis] = t.dims.separate(d, wanted)
		}
	}
	return x.text, t.renamed(y, wanted).text, wanted
}

// outranks reports whether x, rather than y, keeps its names in a join. That is the one that
// starts at an earlier axis, whose names the result needs, or else the one with more dimensions.
func (x term) outranks(y term) bool {
	return cmp.Or(y.start()-x.start(), len(present(x.dims))-len(present(y.dims))) > 0
}

// typeText writes the type with the given dimensions, one for each size or none.
func typeText(cell dtype.Type, dims []dim, sizes []int) string {
	var sized []string
	for axis, d := range dims {
		if d != none {
			sized = append(sized, fmt.Sprintf("%s[%d]", d, sizes[axis]))
		}
	}
	return fmt.Sprintf("tensor<%s>(%s)", syntax.CellName(cell), list(sized))
}

// generate returns the tensor with a body for its cells, or the body if it has no dimensions.
func (t *translator) generate(cell dtype.Type, dims []dim, sizes []int, body string) term {
	if len(present(dims)) > 0 {
		body = typeText(cell, dims, sizes) + "(" + bare(body) + ")"
	}
	return term{t.part("%s", body), dims, cell}
}

// spread gives x a dimension for each of the given axes that lacks one.
func (t *translator) spread(x term, cell dtype.Type, sizes, axes []int) term {
	added := absent(len(sizes))
	for _, axis := range axes {
		if x.dims[axis] == none {
			added[axis] = t.dims.separate(t.dims.fresh(), added)
		}
	}
	return t.repeat(x, cell, added, sizes)
}

// repeat gives x more dimensions, along which its cells are the same.
func (t *translator) repeat(x term, cell dtype.Type, added []dim, sizes []int) term {
	switch {
	case len(present(added)) == 0:
		return x
	case x.isLiteral():
		return t.generate(cell, added, sizes, x.text)
	default:
		return t.apply("(A * B)", cell, x, t.generate(cell, added, sizes, "1"))
	}
}

// apply computes a formula of the operands A, B and C cell by cell. At most two
// of them differ and are not literals.
//
// All arithmetic goes into lambdas. Outside them, Vespa's Java engine gets a
// number on the left of a tensor wrong.
func (t *translator) apply(formula string, cell dtype.Type, operands ...term) term {
	rank := 0
	for _, x := range operands {
		rank = max(rank, len(x.dims))
	}
	tensors, names := distinct(operands, rank)
	if len(tensors) == 0 {
		tensors, names[0] = []term{{text: operands[0].text, dims: absent(rank)}}, "a"
	}
	body := bare(strings.NewReplacer("A", names[0], "B", names[1], "C", names[2]).Replace(formula))
	// The lambda computes in doubles, and its result has the widest of its operands' cells.
	widest := func() (widest dtype.Type) {
		for _, x := range tensors {
			if !x.isNumber() {
				widest = max(widest, x.cell)
			}
		}
		return widest
	}
	if i := slices.IndexFunc(tensors, func(x term) bool { return !x.isNumber() }); i >= 0 && widest() < cell {
		tensors[i] = t.cast(tensors[i], cell)
	}
	y := term{tensors[0].text, tensors[0].dims, widest()}
	if len(tensors) == 2 {
		first, second, dims := t.align(tensors[0], tensors[1])
		y.text, y.dims = t.part("join(%s, %s, f(a,b)(%s))", first, second, body), dims
	} else if body != "a" {
		y.text = t.part("map(%s, f(a)(%s))", y.text, body)
	}
	return t.cast(y, cell)
}

// distinct returns the different operands that are not literals, at one rank, and
// what stands for each operand in a lambda of those.
func distinct(operands []term, rank int) (tensors []term, names [3]string) {
	for i, x := range operands {
		names[i] = x.text
		if x.isLiteral() {
			continue
		}
		x.dims = append(absent(rank-len(x.dims)), x.dims...)
		at := slices.IndexFunc(tensors, func(y term) bool { return x.text == y.text && slices.Equal(x.dims, y.dims) })
		if at < 0 {
			at, tensors = len(tensors), append(tensors, x)
		}
		names[i] = "abc"[at : at+1]
	}
	return tensors, names
}
