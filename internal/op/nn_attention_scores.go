package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// attending is one attention whose operands simply broadcast, with q, k and v in one
// float type. All its work on the scores goes row by row, so the compiler makes it
// a chain that holds only a strip of them.
type attending struct {
	q, k, v        *value
	mask, offset   *value // Each is nil, or broadcasts to the scores.
	scale, softcap float64
}

// operands returns q, k, v, the mask and the offset, without those that are nil.
func (a attending) operands() []*value {
	return slices.DeleteFunc([]*value{a.q, a.k, a.v, a.mask, a.offset}, func(x *value) bool { return x == nil })
}

// orientation is what a row of scores belongs to.
type orientation bool

const byQuery, byKey orientation = false, true

// of returns x, which broadcasts to the scores by query, for this orientation.
func (o orientation) of(x *value) *value {
	switch {
	case o == byQuery || x.Rank() == 0:
		return x
	case x.Rank() == 1:
		return ExpandDims.Of(x, 1)
	default:
		return MatrixTranspose.Of(x)
	}
}

// stagesOfScores is the scores after each thing that is done to them.
type stagesOfScores struct{ scaled, capped, masked *value }

var hiddenScore = math.Inf(-1)

func (a attending) scores(o orientation) stagesOfScores {
	rows, columns := a.q, a.k
	if o == byKey {
		rows, columns = columns, rows
	}
	scaled := Mul.Of(MatMul.Of(rows, MatrixTranspose.Of(columns)), a.scale)
	capped := scaled
	if a.softcap != 0 {
		capped = Mul.Of(Tanh.Of(Div.Of(scaled, a.softcap)), a.softcap)
	}
	masked := capped
	switch {
	case a.mask == nil:
	case a.mask.DType() == dtype.Bool:
		masked = Where.Of(o.of(a.mask), masked, hiddenScore)
	default:
		// The sum alone would not hide a score that is NaN, as that of padding may be.
		bias := As(stretchedFor(o.of(a.mask), scaled), scaled.DType())
		masked = Where.Of(Equal.Of(bias, hiddenScore), hiddenScore, Add.Of(masked, bias))
	}
	if a.offset != nil {
		masked = Where.Of(a.inThePast(o, scaled), masked, hiddenScore)
	}
	return stagesOfScores{scaled, capped, masked}
}

// stretchedFor stretches x to the shape of like if x is computed in a plan. A little work
// on it then joins the kernel that uses it, and is not a step with a stored result.
func stretchedFor(x, like *value) *value {
	if !x.Staged() || x.Static() || graph.Recorded([]*value{x}) || like.Err() != nil {
		return x
	}
	return BroadcastTo.Of(x, like.Shape())
}

// positionCount returns the size of the axis of x before its features.
func positionCount(x *value) int { return x.Shape()[x.Rank()-2] }

// inThePast reports for each score whether the offset lets its query see its key.
func (a attending) inThePast(o orientation, scores *value) *value {
	queryAxis, keyAxis := -2, -1
	if o == byKey {
		queryAxis, keyAxis = keyAxis, queryAxis
	}
	key := Positions.Of(scores, keyAxis)
	if positionCount(a.q) == 1 {
		return LessEqual.Of(stretchedFor(o.of(key), scores), As(stretchedFor(o.of(a.offset), scores), dtype.Int64))
	}
	// A vector holds twice as many int32. An offset beyond all positions is as good as any
	// other, and is clamped so that no sum overflows.
	t, far := dtype.Int64, int64(1)<<62
	if n := []int{positionCount(a.q), positionCount(a.k)}; slices.Min(n) >= 0 && slices.Max(n) < 1<<30 {
		t, far = dtype.Int32, 1<<30
	}
	offset := Minimum.Of(Maximum.Of(As(a.offset, dtype.Int64), -far), far)
	last := Add.Of(ExpandDims.Of(Positions.Of(scores, queryAxis), 1), offset)
	return LessEqual.Of(stretchedFor(o.of(As(key, t)), scores), stretchedFor(o.of(As(last, t)), scores))
}

// mayBeBlind reports whether there can be a query that sees no key.
func (a attending) mayBeBlind() bool {
	if a.mask != nil || positionCount(a.k) <= 0 {
		return true
	}
	offset, known := a.knownOffset()
	return a.offset != nil && (!known || offset < 0)
}

// knownOffset returns the offset if it is a plain number.
func (a attending) knownOffset() (offset int, known bool) {
	if a.offset == nil || !a.offset.Bare() {
		return 0, false
	}
	numbers, err := a.offset.Ints()
	if err != nil {
		return 0, false
	}
	return numbers[0], true
}

// shift returns what to take from each score of a row, given the greatest, so that
// its exponential neither overflows nor is NaN.
func (a attending) shift(greatest *value) *value {
	if !a.mayBeBlind() {
		return greatest
	}
	return Where.Of(Equal.Of(greatest, hiddenScore), 0, greatest)
}

// exponentials returns the terms of the softmax of scores by query, and for each
// row the greatest score and the total of the terms, which is 0 if it sees no key.
func (a attending) exponentials(scores *value) (terms, greatest, total *value) {
	if scores.Err() != nil {
		return scores, scores, scores
	}
	last := []int{scores.Rank() - 1}
	greatest = StopGradient.Of(peak(scores, last))
	shifted := Sub.Of(scores, a.shift(stretchedFor(greatest, scores)))
	terms = steered(termsRule, Exp.Of(shifted), shifted)
	return terms, greatest, Sum.Of(terms, last, true)
}

// termsRule takes the slope of an exponential from its result, which spares keeping the scores.
var termsRule = gradientRule("exp", func(_ *call, y, g *value) []*value { return []*value{Mul.Of(g, y)} },
	graph.Tensor("x"))

// normalised divides each row of x by its total, and gives zeros for a total of 0.
func (a attending) normalised(x, total *value) *value {
	if !a.mayBeBlind() {
		return Div.Of(x, total)
	}
	// Nothing is divided by 0, which would put NaN in the gradient.
	total = stretchedFor(total, x)
	blind := Equal.Of(total, 0)
	return Where.Of(blind, 0, Div.Of(x, Where.Of(blind, 1, total)))
}

// result normalises after the product, where there is less to divide.
func (a attending) result() *value {
	terms, _, total := a.exponentials(a.scores(byQuery).masked)
	return a.normalised(MatMul.Of(terms, a.v), total)
}
