package op

import (
	"errors"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Pushforward returns the derivative of each output as the leaves of a [graph.Tape] move along their tangents.
//
// A gradient is linear in the cotangents, so its own gradient by them is the derivative that is wanted,
// whatever their values. No op needs a second rule, and a plan drops the first pass, which nothing reads.
func Pushforward(leaves, outputs, tangents []*graph.Value) ([]*graph.Value, error) {
	zeros := make([]*value, len(outputs))
	for i, y := range outputs {
		zeros[i] = ZerosLike.Of(y)
	}
	if err := graph.FirstError(slices.Concat(zeros, tangents)); err != nil {
		return nil, err
	}
	cotangents, err := graph.Watch(zeros, slices.Concat(leaves, tangents))
	if err != nil {
		return nil, err
	}
	defer cotangents.Close()
	grads, err := Pullback(leaves, outputs, cotangents.Leaves)
	if err != nil {
		return nil, err
	}
	return Pullback(cotangents.Leaves, grads, tangents)
}

// Jacobian returns, for each of the leaves of a [graph.Tape], the derivative of each element
// of y by each element of the leaf. The axes of y come first. It closes the tape.
func Jacobian(tape *graph.Tape, y *graph.Value) ([]*graph.Value, error) {
	leaves := slices.Clone(tape.Leaves)
	if slices.ContainsFunc(leaves, (*value).IsComplex) {
		return nil, graph.Blame("jacobian",
			fault.New(fault.DType, "the operands must be real: pass the two parts of a complex one"))
	}
	forward, used, err := graph.Extract(leaves, []*value{y})
	if err == nil {
		err = CheckGuesses(forward, graph.MisuseOf(y))
	}
	if err != nil {
		return nil, err
	}
	tape.Close(leaves, used) // So it keeps none of what follows.
	node := &graph.Op{Name: "jacobian", Concrete: true, Declared: true, Results: graph.TypesOf(leaves)}
	for i, t := range node.Results {
		node.Results[i] = graph.Type{
			DType: jacobianType(y, leaves[i]), Shape: slices.Concat(y.Shape(), t.Shape),
			Unranked: t.Unranked || y.Type().Unranked,
		}
	}
	node.ComposeAll = func(c *call) []*value { return orFailed(jacobian(c.Env, forward, c.In, len(leaves))) }
	out := (&call{Op: node, In: slices.Concat(leaves, used)}).Apply()
	return slices.Clone(out), graph.FirstError(out)
}

func jacobianType(y, leaf *value) dtype.Type {
	if y.IsComplex() {
		return dtype.Join(y.DType(), leaf.DType())
	}
	return leaf.DType()
}

// jacobian differentiates a graph by its first inputs: by rows or by columns, whichever are fewer.
func jacobian(env *graph.Env, forward *graph.Graph, in []*value, primals int) ([]*value, error) {
	results, err := forward.Call(env, in)
	if err != nil {
		return nil, err
	}
	y, columns := results[0], 0
	for _, x := range in[:primals] {
		columns += shape.Size(x.Shape())
	}
	// along applies a body to the inputs, followed by each unit vector in the shape of v.
	along := func(v *value, body func(in []*value, unit *value) ([]*value, error)) ([]*value, error) {
		n := shape.Size(v.Shape())
		positions := graph.Iota(graph.Leading(in), n)
		units := Reshape.Of(Equal.Of(ExpandDims.Of(positions, 1), positions), append([]int{n}, v.Shape()...))
		mapped := append(make([]bool, len(in)), true)
		return batched(env, append(slices.Clone(in), units), mapped, func(in []*value) []*value {
			return orFailed(body(in[:len(in)-1], As(in[len(in)-1], v.DType().Partner().Real())))
		})
	}
	byRows := func() ([]*value, error) {
		return along(y, func(in []*value, unit *value) ([]*value, error) {
			return PullbackOf(env, forward, in[:primals], in[primals:], []*value{unit})
		})
	}
	byColumns := func() (blocks []*value, err error) {
		for i, x := range in[:primals] {
			if !x.DType().IsInexact() {
				zeros := As(ZerosLike.Of(x), jacobianType(y, x))
				blocks = append(blocks, BroadcastTo.Of(zeros, slices.Concat(y.Shape(), x.Shape())))
				continue
			}
			rates, err := along(x, func(in []*value, unit *value) ([]*value, error) {
				return pushforwardOf(env, forward, in, i, unit)
			})
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, MoveAxis.Of(rates[0], 0, -1))
		}
		return blocks, nil
	}
	var blocks []*value
	if shape.Size(y.Shape()) <= columns && !y.IsComplex() {
		blocks, err = byRows()
	} else if blocks, err = byColumns(); errors.Is(err, ErrNoGradient) && !y.IsComplex() {
		blocks, err = byRows() // A user's rule may apply an op that has no rule itself.
	}
	for i, block := range blocks {
		blocks[i] = As(Reshape.Of(block, slices.Concat(y.Shape(), in[i].Shape())), jacobianType(y, in[i]))
	}
	return blocks, err
}

// pushforwardOf is [Pushforward] for a graph, of whose inputs only one moves.
func pushforwardOf(env *graph.Env, g *graph.Graph, in []*value, moving int, tangent *value) ([]*value, error) {
	tape, err := graph.Watch(in[moving:moving+1], append(slices.Clone(in), tangent))
	if err != nil {
		return nil, err
	}
	results, err := g.Call(env, slices.Concat(in[:moving], tape.Leaves, in[moving+1:]))
	if err == nil {
		results, err = Pushforward(tape.Leaves, results, []*value{tangent})
	}
	tape.Close(results)
	return results, err
}
