package algebra

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/vespa/syntax"
)

// call evaluates a function, whose arguments the parser has checked by kind.
func (s *scope) call(e *syntax.Expr) *Tensor {
	if aggregator, names, ok := reductionOf(e); ok {
		if product := e.Args[0]; aggregator == "sum" && isProduct(product) {
			return s.sumProduct(product, names)
		}
		return Reduce(s.eval(e.Args[0]), aggregator, names...)
	}
	if e.Text == "max" || e.Text == "min" {
		return s.extreme(e)
	}
	if Functions[e.Text].Apply != nil || Operators[e.Text].Apply != nil {
		return s.cellwise(e)
	}
	var x []*Tensor
	for _, arg := range e.Args {
		if arg.Kind == syntax.Words || arg.Kind == syntax.Lambda {
			break
		}
		x = append(x, s.eval(arg))
		if x[len(x)-1].Err() != nil {
			return x[len(x)-1]
		}
	}
	if s.batched && (e.Text == "top" || e.Text == "filter_subspaces" || e.Text == "if" && !fixed(x[1].typ)) {
		return Failed(errVaries)
	}
	if last := e.Args[len(e.Args)-1]; last.Kind == syntax.Lambda {
		return s.withLambda(e.Text, x, last)
	}
	if e.Text == "rename" {
		return Rename(x[0], e.Args[1].Names, e.Args[2].Names)
	}
	return withWords(e.Text, x, words(e.Args[len(x):]))
}

func words(args []*syntax.Expr) (all []string) {
	for _, arg := range args {
		all = append(all, arg.Names...)
	}
	return all
}

// reductionOf recognises reduce and those of its short forms that mean nothing else.
func reductionOf(e *syntax.Expr) (aggregator string, names []string, ok bool) {
	switch e.Text {
	case "reduce":
		return e.Args[1].Names[0], words(e.Args[2:]), true
	case "avg", "count", "median", "prod", "sum":
		return e.Text, words(e.Args[1:]), true
	default:
		return "", nil, false
	}
}

func isProduct(e *syntax.Expr) bool {
	return e.Kind == syntax.Operator && e.Text == "*" ||
		e.Kind == syntax.Call && e.Text == "join" && operatorOf(e.Args[2]) == "*"
}

func (s *scope) sumProduct(product *syntax.Expr, names []string) *Tensor {
	return SumProduct(s.eval(product.Args[0]), s.eval(product.Args[1]), names...)
}

// extreme evaluates max or min, which reduces if its second argument names a
// dimension of its first.
func (s *scope) extreme(e *syntax.Expr) *Tensor {
	t, second := s.eval(e.Args[0]), e.Args[1]
	switch _, named := t.typ.Dim(second.Text); {
	case t.Err() != nil:
		return t
	case second.Kind == syntax.Reference && (named || len(e.Args) > 2):
		return Reduce(t, e.Text, append([]string{second.Text}, words(e.Args[2:])...)...)
	case len(e.Args) > 2:
		return failf(fault.Argument, "takes two operands, or a tensor and its dimensions")
	default:
		return Join(t, s.eval(second), Operators[e.Text])
	}
}

func (s *scope) withLambda(function string, x []*Tensor, lambda *syntax.Expr) *Tensor {
	onBlocks := func(block *Tensor) *Tensor { return s.apply(lambda, block) }
	switch function {
	case "map":
		return Map(x[0], s.function(lambda))
	case "join":
		return Join(x[0], x[1], s.function(lambda))
	case "merge":
		return Merge(x[0], x[1], s.function(lambda))
	case "map_subspaces":
		return mapSubspaces(x[0], onBlocks)
	default:
		return filterSubspaces(x[0], onBlocks)
	}
}

// withWords applies a function to its tensors and the words that follow them.
func withWords(function string, x []*Tensor, words []string) *Tensor {
	switch function {
	case "if":
		return If(x[0], x[1], x[2])
	case "top":
		return Top(x[0], x[1])
	case "argmax", "argmin":
		return Extremes(x[0], function[len("arg"):], words...)
	case "cell_cast":
		cell, err := syntax.ParseCell(words[0])
		if err != nil {
			return Failed(err)
		}
		return Cast(x[0], cell)
	case "unpack_bits":
		return unpackBits(x[0], words)
	case "xw_plus_b":
		return Join(SumProduct(x[0], x[1], words[0]), x[2], Operators["+"])
	case "matmul":
		return SumProduct(x[0], x[1], words[0])
	}
	if len(x) == 1 {
		return ofOne[function](x[0], words[0])
	}
	return ofTwo[function](x[0], x[1], words[0])
}

// The other functions, of one tensor or two, and one word.
var (
	ofOne = map[string]func(*Tensor, string) *Tensor{
		"cell_order": CellOrder, "expand": Expand,
		"l1_normalize": L1Normalize, "l2_normalize": L2Normalize, "softmax": Softmax,
	}
	ofTwo = map[string]func(*Tensor, *Tensor, string) *Tensor{
		"concat": Concat, "cosine_similarity": CosineSimilarity, "euclidean_distance": EuclideanDistance,
	}
)

func unpackBits(t *Tensor, words []string) *Tensor {
	cell := dtype.Float32
	if len(words) > 0 {
		var err error
		if cell, err = syntax.ParseCell(words[0]); err != nil {
			return Failed(err)
		}
	}
	if len(words) > 1 && words[1] != "big" && words[1] != "little" {
		return failf(fault.Argument, "the bit order must be big or little, not %.40q", words[1])
	}
	return UnpackBits(t, cell, len(words) < 2 || words[1] == "big")
}
