package op

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Einsum is Einstein summation.
var Einsum graph.Op

func init() {
	defineSized(&Einsum, definition{
		Name:   "einsum",
		Doc:    `The product of the operands, summed over the axes whose labels the output lacks, as in "ij,jk->ik".`,
		Params: params(graph.String("subscripts"), graph.Tensors("operands")), Types: anyNumber,
		Infer: func(c *call) (graph.Type, error) {
			e, err := parseEquation(c.Text("subscripts"), c.In)
			if err != nil {
				return graph.Type{}, err
			}
			t, err := graph.Promote(c.In...)
			return graph.Type{DType: t, Shape: e.sizesOf(e.output)}, err
		},
	}, func(c *call, result graph.Type) *value {
		e, _ := parseEquation(c.Text("subscripts"), c.In)
		return e.evaluate(result.DType)
	})
}

// equation is a parsed Einstein summation. A label is a letter, or for an axis
// under the ellipsis its negative position from the ellipsis' end.
type equation struct {
	terms  []term
	output []rune
	sizes  map[rune]int
}

// term is a tensor with a label for each axis.
type term struct {
	x      *value
	labels []rune
}

func parseEquation(text string, operands []*value) (*equation, error) {
	inputs, output, explicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	specs := strings.Split(inputs, ",")
	if len(specs) != len(operands) {
		return nil, fault.New(fault.Argument, "%q has subscripts for %d operands, not %d",
			text, len(specs), len(operands))
	}
	e := &equation{sizes: map[rune]int{}}
	uses, elided := map[rune]int{}, 0
	for i, x := range operands {
		count := max(x.Rank()-utf8.RuneCountInString(specs[i])+len("..."), 0)
		labels, err := parseLabels(specs[i], count)
		if err != nil {
			return nil, err
		}
		if len(labels) != x.Rank() {
			return nil, fault.New(fault.Shape, "the subscripts %q do not fit an operand of shape %s",
				specs[i], shape.Format(x.Shape()))
		}
		if err := e.add(term{x, labels}); err != nil {
			return nil, err
		}
		for _, label := range labels {
			uses[label]++
			elided = max(elided, -int(label))
		}
	}
	if !explicit {
		e.output = slices.DeleteFunc(slices.Sorted(maps.Keys(uses)), func(label rune) bool {
			return label > 0 && uses[label] > 1
		})
		return e, nil
	}
	if elided > 0 && !strings.Contains(output, "...") {
		return nil, fault.New(fault.Argument, "the output of %q needs an ellipsis, as its operands have", text)
	}
	var err error
	e.output, err = parseLabels(output, elided)
	for i, label := range e.output {
		if uses[label] == 0 || slices.Contains(e.output[:i], label) {
			return nil, fault.New(fault.Argument, "the label %q must occur in an operand, and only once in the output",
				label)
		}
	}
	return e, err
}

// parseLabels reads the subscripts of one tensor, whose ellipsis stands for elided axes.
func parseLabels(spec string, elided int) ([]rune, error) {
	before, after, found := strings.Cut(spec, "...")
	if strings.ContainsFunc(before+after, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return nil, fault.New(fault.Argument, "the subscripts %q may hold only letters and one ellipsis", spec)
	}
	labels := []rune(before)
	for i := -elided; found && i < 0; i++ {
		labels = append(labels, rune(i))
	}
	return append(labels, []rune(after)...), nil
}

// add takes in an operand. Its sizes broadcast against the others', label by label.
func (e *equation) add(t term) error {
	dims := t.x.Shape()
	for axis, label := range t.labels {
		n := dims[axis]
		if _, ok := shape.Unify(n, dims[slices.Index(t.labels, label)]); !ok {
			return fault.New(fault.Shape, "the axes of %s with the label %q differ in size", shape.Format(dims), label)
		}
		if other, seen := e.sizes[label]; seen {
			both, err := shape.Broadcast([]int{n}, []int{other})
			if err != nil {
				return fault.New(fault.Shape, "axis %d of %s has size %d, and its match in an earlier operand %d",
					axis, shape.Format(dims), n, other)
			}
			n = both[0]
		}
		e.sizes[label] = n
	}
	e.terms = append(e.terms, t)
	return nil
}

func (e *equation) sizesOf(labels []rune) []int {
	dims := make([]int, len(labels))
	for i, label := range labels {
		dims[i] = e.sizes[label]
	}
	return dims
}

// evaluate multiplies the terms pair by pair, and sums over each label as soon as
// no other term has it.
func (e *equation) evaluate(t dtype.Type) *value {
	for i := range e.terms {
		e.terms[i].x = ordered(As(e.terms[i].x, t))
		e.terms[i] = e.simplified(e.terms[i])
	}
	alone := len(e.terms) == 1
	for i := range e.terms {
		e.terms[i] = e.terms[i].summed(e.needed(i, i))
	}
	for len(e.terms) > 1 {
		i, j := e.cheapestPair()
		e.terms[i] = e.contract(e.terms[i], e.terms[j], e.needed(i, j))
		e.terms = slices.Delete(e.terms, j, j+1)
	}
	y := e.terms[0].arranged(e.output)
	if alone || !slices.Equal(e.terms[0].labels, e.output) {
		return copyAs(y, t) // The result is dense, and never a view of an operand.
	}
	return As(y, t)
}

// simplified returns a term without repeated labels and without axes that broadcast.
func (e *equation) simplified(t term) term {
	for axis := len(t.labels) - 1; axis >= 0 && t.x.Err() == nil; axis-- {
		label := t.labels[axis]
		rest := slices.Delete(slices.Clone(t.labels), axis, axis+1)
		if repeat := slices.Index(rest, label); repeat >= 0 {
			return e.simplified(term{
				Diagonal.Of(t.x, 0, repeat, axis), append(slices.Delete(rest, repeat, repeat+1), label),
			})
		}
		if t.x.Shape()[axis] != e.sizes[label] {
			t = term{Squeeze.Of(t.x, axis), rest}
		}
	}
	return t
}

// needed returns the labels of the output and of the terms other than i and j.
func (e *equation) needed(i, j int) []rune {
	labels := slices.Clone(e.output)
	for k, t := range e.terms {
		if k != i && k != j {
			labels = append(labels, t.labels...)
		}
	}
	return labels
}

// cheapestPair returns the two terms whose product grows the data least.
func (e *equation) cheapestPair() (first, second int) {
	size := func(labels []rune) float64 {
		n := 1.0
		for _, label := range labels {
			n *= float64(e.sizes[label])
		}
		return n
	}
	first, second = 0, 1
	least := math.Inf(1)
	for j, b := range e.terms {
		for i, a := range e.terms[:j] {
			kept := common(slices.Concat(a.labels, without(b.labels, a.labels)), e.needed(i, j))
			if growth := size(kept) - size(a.labels) - size(b.labels); growth < least {
				first, second, least = i, j, growth
			}
		}
	}
	return first, second
}

// common returns the labels of a that b has too.
func common(a, b []rune) []rune { return without(a, without(a, b)) }

func (t term) axesOf(labels []rune) []int {
	axes := make([]int, len(labels))
	for i, label := range labels {
		axes[i] = slices.Index(t.labels, label)
	}
	return axes
}

// summed returns the sum of a term over all labels but the needed ones.
func (t term) summed(needed []rune) term {
	gone := without(t.labels, needed)
	if len(gone) == 0 || t.x.Err() != nil {
		return term{t.x, common(t.labels, needed)}
	}
	return term{Sum.Of(t.x, t.axesOf(gone), false, t.x.DType()), without(t.labels, gone)}
}

// arranged returns the tensor with its axes in the order of the groups of labels.
func (t term) arranged(groups ...[]rune) *value {
	return Transpose.Of(t.x, t.axesOf(slices.Concat(groups...)))
}

func (e *equation) contract(a, b term, needed []rune) term {
	shared := common(a.labels, b.labels)
	batch, inner := common(shared, needed), without(shared, needed)
	rows, columns := without(a.labels, shared), without(b.labels, shared)
	matrices := func(t term, first, second []rune) *value {
		dims := append(e.sizesOf(batch), shape.Size(e.sizesOf(first)), shape.Size(e.sizesOf(second)))
		return Reshape.Of(t.arranged(batch, first, second), dims)
	}
	var y *value
	switch left := matrices(a, rows, inner); {
	case len(inner) == 0:
		y = Mul.Of(left, matrices(b, inner, columns))
	case len(rows)+len(columns) == 0:
		y = VecDot.Of(conjugate(left), matrices(b, columns, inner)) // It undoes that.
	default:
		y = MatMul.Of(left, matrices(b, inner, columns))
	}
	labels := slices.Concat(batch, rows, columns)
	return term{Reshape.Of(y, e.sizesOf(labels)), labels}
}
