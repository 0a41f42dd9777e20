package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// fewestNarrow is the fewest weights that are worth keeping narrow. A product of fewer is
// mostly overhead, and a loop can make one kernel of it.
const fewestNarrow = 1 << 10

// withNarrowWeights returns a product of float32 that reads its constant operand as it is
// stored, or nil if that is no narrower.
func withNarrowWeights(n *graph.Node) *graph.Value {
	x, w, result := n.In[0], n.In[1], n.Out[0].Type()
	switch {
	case result.DType != dtype.Float32:
		return nil
	case n.Op == &op.Correlate:
		return narrowCorrelation(n)
	case !x.Static():
		return narrowProduct(x, w, result.Shape)
	}
	last, dims := len(result.Shape)-1, slices.Clone(result.Shape)
	dims[last-1], dims[last] = dims[last], dims[last-1]
	if y := narrowProduct(op.MatrixTranspose.Of(w), op.MatrixTranspose.Of(x), dims); y != nil {
		return op.MatrixTranspose.Of(y)
	}
	return nil
}

// narrowWeights finds the narrow constant behind some elements.
func narrowWeights(s selection) (quantised, bool) {
	if !s.of.Static() || shape.Size(s.of.Shape()) < fewestNarrow {
		return quantised{}, false
	}
	q, ok := dissect(s)
	return q, ok && q.codes.of.Static()
}

// narrowCorrelation leaves out a depthwise filter, which is small and has a kernel of its own.
func narrowCorrelation(n *graph.Node) *graph.Value {
	w, ok := narrowWeights(whole(n.In[1]))
	if !ok || n.In[1].Shape()[1] == 1 {
		return nil
	}
	how := op.Coded{Window: *op.WindowOf(&n.Call), Result: n.Out[0].Type()}
	return w.scaledAfter(n.In[0], how, shape.Iota(n.In[1].Rank())[1:]...)
}

// scaledAfter returns the product of x with the codes, times their scale. It returns nil unless
// the scale is the same along the axes that are summed over, and there is at most one zero point.
func (q *quantised) scaledAfter(x *graph.Value, how op.Coded, summed ...int) *graph.Value {
	scale, ok := q.scale.across(summed...)
	if how = q.coded(how); !ok || how.Zeros || q.round != dtype.Invalid {
		return nil
	}
	y := op.CodedProduct.Of([]*graph.Value{x, q.stored()}, how)
	if scale == nil {
		return y
	}
	return op.Mul.Of(y, op.As(perColumn(scale, how), dtype.Float32))
}

// coded returns how with the coding of the weights filled in, but for its blocks.
func (q *quantised) coded(how op.Coded) op.Coded {
	how.Packing, how.Codes, how.Round, how.Zeros = q.packing, q.codes.Layout, q.round, !q.zero.absent()
	if zero, ok := q.zero.across(shape.Iota(len(q.codes.Shape))...); ok {
		if n, known := knownByte(zero); known && n >= 0 {
			how.Zero, how.Zeros = n, false
		}
	}
	return how
}

// stored returns the operand of a coded product that has the codes.
func (q *quantised) stored() *graph.Value {
	if q.packing.Bits > 0 {
		return q.codes.of
	}
	return op.Strided.Of(q.codes.of, q.codes.Layout)
}

func narrowProduct(x, weights *graph.Value, dims []int) *graph.Value {
	how := op.Coded{Result: graph.Type{DType: dtype.Float32, Shape: dims}}
	w, ok := narrowWeights(whole(weights))
	if !ok {
		return nil
	}
	matrix := shape.Dense(weights.Shape()[weights.Rank()-2:])
	if matrix.Size() < shape.Size(weights.Shape()) || !w.isIntegers() && w.scale.absent() {
		return w.scaledAfter(x, how, weights.Rank()-2)
	}
	if w, ok = narrowWeights(selection{weights, matrix}); !ok {
		return nil
	}
	// A scale for each row of the weights can go to the other factor.
	if perRow, ok := w.scale.across(1); ok && perRow != nil && perRow.Shape()[0] > 1 && w.round == dtype.Invalid {
		x, w.scale = op.Mul.Of(x, op.As(op.Reshape.Of(perRow, -1), dtype.Float32)), parameter{}
	}
	how = w.coded(how)
	parameters := w.blocks(&how)
	if parameters == nil {
		return nil
	}
	operands := append([]*graph.Value{x, w.stored()}, parameters...)
	if codes, scales, sums := inRuns(x, &how, operands[1:]); codes != nil {
		how.Result.Shape = []int{codes.Shape()[0], matrix.Shape[1]}
		operands[0] = codes
		return op.Reshape.Of(op.CodedProduct.Of(append(operands, scales, sums), how), dims)
	}
	return op.CodedProduct.Of(operands, how)
}

// blockUnit divides the size of a block, as [device.Coding] demands.
const blockUnit = 16

// blocks fills in the block of a matrix, and returns its scales and any zero points. It
// returns nil unless those are the same within blocks of rows.
func (q *quantised) blocks(how *op.Coded) []*graph.Value {
	rows, cols := q.codes.Shape[0], q.codes.Shape[1]
	if !how.Zeros {
		q.zero = parameter{}
	}
	sizes := slices.DeleteFunc(slices.Concat(q.scale.blockSizes(), q.zero.blockSizes()), func(size int) bool {
		return size >= rows || size%blockUnit != 0
	})
	for _, block := range slices.Insert(sizes, 0, rows) {
		scales, scalesFit := q.scale.perBlock(block)
		zeros, zerosFit := q.zero.perBlock(block)
		if !scalesFit || !zerosFit {
			continue
		}
		if how.Block = block; scales == nil {
			one := array.Scalar(dtype.Float32, 1.0)
			scales = graph.Frozen(one.View(one.BroadcastTo([]int{(rows + block - 1) / block, cols})))
		}
		if zeros == nil {
			return []*graph.Value{scales}
		}
		return []*graph.Value{scales, zeros}
	}
	return nil
}

// perBlock is inBlocks as an operand, which is nil if the parameter is absent.
func (p parameter) perBlock(block int) (*graph.Value, bool) {
	if p.absent() {
		return nil, true
	}
	s, ok := p.inBlocks(block)
	if !ok {
		return nil, false
	}
	return op.Strided.Of(s.of, s.Layout), true
}

// inRuns returns x as a matrix of int8 with the scale and the sum of each run, if it was made
// of such, and if the weights, which are given with their parameters, are integers too.
func inRuns(x *graph.Value, how *op.Coded, weights []*graph.Value) (codes, scales, sums *graph.Value) {
	depth := x.Shape()[x.Rank()-1]
	rows := shape.Size(x.Shape()) / depth
	a, ok := dissect(selection{x, shape.Dense([]int{rows, depth}).Permute([]int{1, 0})})
	integers := weights[0].DType().IsInteger() && how.Levels == nil && how.Round == dtype.Invalid &&
		(!how.Zeros || weights[2].DType() == dtype.Uint8 || weights[2].DType() == dtype.Int8)
	if !ok || !integers || !a.isBytes() || a.codes.of.DType() != dtype.Int8 || a.scale.absent() || !a.zero.absent() ||
		a.round != dtype.Invalid {
		return nil, nil, nil
	}
	for _, run := range []int{2 * blockUnit, blockUnit} {
		if depth%run != 0 || how.Block%run != 0 {
			continue
		}
		if s, ok := a.scale.inBlocks(run); ok {
			codes = op.Strided.Of(a.codes.of, a.codes.Permute([]int{1, 0}))
			scales = op.As(op.Strided.Of(s.of, s.Permute([]int{1, 0})), dtype.Float32)
			return codes, scales, op.Sum.Of(op.Reshape.Of(codes, []int{rows, depth / run, run}), 2, false, dtype.Int32)
		}
	}
	return nil, nil, nil
}
