package compile

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// longestExact is the most products of differences of bytes whose sum is sure to fit an int32.
const longestExact = math.MaxInt32 / (255 * 255)

// factor is an operand of a product as bytes. Its zero point, an int32, and its scale, which
// may be nil, have size 1 on the axes that are summed over.
type factor struct {
	bytes, zero, scale *graph.Value
	summed             []int
}

func factorOf(v *graph.Value, summed ...int) (f factor, ok bool) {
	q, ok := dissect(whole(v))
	if !ok || !q.isBytes() || q.round != dtype.Invalid {
		return f, false
	}
	zero, zeroOK := q.zero.across(summed...)
	scale, scaleOK := q.scale.across(summed...)
	if !zeroOK || !scaleOK || !q.zeroIsCode() {
		return f, false
	}
	f = factor{q.stored(), integer(0), scale, summed}
	if zero != nil {
		f.zero = op.As(zero, dtype.Int32)
	}
	if n, known := knownByte(zero); known {
		f.zero = integer(n)
	}
	return f, true
}

// isValueOf reports whether a number is a value of an integer type.
func isValueOf(t dtype.Type, x float64) bool {
	least, greatest := t.Range()
	return x == math.Trunc(x) && x >= float64(least) && x <= float64(greatest)
}

// knownNumbers returns the elements of a constant, and nil for any other value.
func knownNumbers(v *graph.Value) []float64 {
	if !v.Constant() || v.Foreseen() {
		return nil
	}
	numbers, _ := v.Floats() // What cannot be computed is not known.
	return numbers
}

// knownByte returns the one value that all elements of a constant have, if that is a byte's. Nil counts as 0.
func knownByte(v *graph.Value) (int, bool) {
	if v == nil {
		return 0, true
	}
	numbers := knownNumbers(v)
	if numbers == nil || slices.Min(numbers) != slices.Max(numbers) ||
		!isValueOf(dtype.Int8, numbers[0]) && !isValueOf(dtype.Uint8, numbers[0]) {
		return 0, false
	}
	return int(numbers[0]), true
}

func integer(n int) *graph.Value { return graph.Frozen(array.Scalar(dtype.Int32, int64(n))) }

func isKnown(v *graph.Value, n int) bool {
	if v.Rank() > 0 {
		return false // One that is the same everywhere has been made a scalar.
	}
	value, known := knownByte(v)
	return known && value == n
}

// sums returns the sum of the bytes for each row or column.
func (f factor) sums() *graph.Value { return op.Sum.Of(f.bytes, f.summed, true, dtype.Int32) }

// integerProduct is a matrix product or a convolution of two factors.
type integerProduct struct {
	a, b factor
	how  op.Coded
}

// inIntegers returns a product whose operands were made of bytes as a product of those bytes,
// or nil. The zero points and the scales become elementwise work on the sums, and so an
// epilogue, which then also rounds to the bytes of the next layer.
func inIntegers(n *graph.Node) *graph.Value {
	x, w, result := n.In[0], n.In[1], n.Out[0].Type()
	p := integerProduct{how: op.Coded{Result: graph.Type{DType: dtype.Int32, Shape: result.Shape}}}
	ofA, ofB := []int{x.Rank() - 1}, []int{w.Rank() - 2}
	if n.Op == &op.Correlate {
		ofA, ofB, p.how.Window = shape.Iota(x.Rank()), shape.Iota(w.Rank())[1:], *op.WindowOf(&n.Call)
	}
	// Integers wrap as they would have, but a float must not.
	terms := shape.Size(shape.Pick(w.Shape(), ofB))
	if x.DType() != dtype.Int16 && (x.DType() != dtype.Float32 || terms > longestExact) ||
		result.DType != x.DType().Wide() {
		return nil
	}
	var ok bool
	if p.b, ok = factorOf(w, ofB...); !ok {
		return nil
	}
	if p.a, ok = factorOf(x, ofA...); !ok {
		return nil
	}
	y := op.As(p.sums(terms), result.DType)
	switch a, b := p.a.scale, perColumn(p.b.scale, p.how); {
	case a != nil && b != nil:
		return op.Mul.Of(y, op.Mul.Of(op.As(a, result.DType), op.As(b, result.DType)))
	case a != nil || b != nil:
		return op.Mul.Of(y, op.As(cmp.Or(a, b), result.DType))
	default:
		return y
	}
}

func (p *integerProduct) isConvolution() bool { return p.how.Window.Groups > 0 }

// perColumn makes a parameter of B broadcast against the result, and passes nil on.
func perColumn(v *graph.Value, how op.Coded) *graph.Value {
	if v == nil || v.Rank() == 0 || how.Window.Groups == 0 {
		return v
	}
	return op.Squeeze.Of(v, 1)
}

// sums returns Σ(a - za)(b - zb), as Σab - za Σ(b - zb) - zb Σa, for unsigned a and signed b.
func (p *integerProduct) sums(terms int) *graph.Value {
	a, b := &p.a, &p.b
	if a.bytes.DType() == dtype.Int8 {
		a.bytes, a.zero = op.As(op.Add.Of(op.As(a.bytes, dtype.Int32), 128), dtype.Uint8), op.Add.Of(a.zero, 128)
	}
	centred := op.Sub.Of(b.sums(), op.Mul.Of(b.zero, terms))
	if b.bytes.DType() == dtype.Uint8 {
		p.how.Zero = 128
	}
	balanced := isKnown(b.zero, p.how.Zero)
	// Depthwise filters have a kernel for int16, and other groups would each need their own Σa.
	if p.how.Window.Groups > 1 && (b.bytes.Shape()[1] == 1 || !balanced) {
		b.bytes, p.how.Zero, balanced = op.As(op.Sub.Of(op.As(b.bytes, dtype.Int32), b.zero), dtype.Int16), 0, true
	}
	if p.isConvolution() && (!isKnown(a.zero, 0) || p.joinsTaps()) {
		p.pad()
	}
	y := p.times(b.bytes, p.how)
	if !isKnown(a.zero, 0) {
		y = op.Sub.Of(y, op.Mul.Of(a.zero, perColumn(centred, p.how)))
	}
	if !balanced {
		y = op.Sub.Of(y, op.Mul.Of(perColumn(op.Sub.Of(b.zero, p.how.Zero), p.how), p.sumsOfA()))
	}
	return y
}

// pad gives A its padding, which is its zero point and not 0.
func (p *integerProduct) pad() {
	w, rank := &p.how.Window, p.a.bytes.Rank()
	none := make([]int, rank-2)
	if p.joinsTaps() {
		// Joined taps are read in whole steps, and so a little beyond the last window.
		w.After = slices.Clone(w.After)
		w.After[rank-3] += channelsInStep - 1
	}
	if slices.Equal(w.Before, none) && slices.Equal(w.After, none) {
		return
	}
	around := func(widths []int) []int { return slices.Concat([]int{0}, widths, []int{0}) }
	fill, last := op.As(op.Reshape.Of(p.a.zero, []int{}), dtype.Uint8), channelsLast(rank)
	padded := op.Border.Of(op.Transpose.Of(p.a.bytes, last), fill, around(w.Before), around(w.After))
	p.a.bytes, w.Before, w.After = op.Transpose.Of(padded, op.Inverse(last)), none, none
}

// sumsOfA returns the sum of each row of A, or of each window.
func (p *integerProduct) sumsOfA() *graph.Value {
	if !p.isConvolution() {
		return p.a.sums()
	}
	how, one := p.how, array.Scalar(dtype.Int8, int64(1))
	how.Zero, how.Result.Shape = 0, slices.Clone(how.Result.Shape)
	how.Result.Shape[1] = 1
	ones := graph.Frozen(one.View(one.BroadcastTo(append([]int{1}, p.b.bytes.Shape()[1:]...))))
	return p.times(ones, how)
}

// channelsInStep is how many channels of bytes a kernel takes at once.
const channelsInStep = 4

// joinsTaps reports whether a convolution has so few channels, as that of an image does, that each
// tap would end in a part of a step. The taps of its last axis then count as channels.
func (p *integerProduct) joinsTaps() bool {
	w, dims := &p.how.Window, p.b.bytes.Shape()
	return w.Groups == 1 && dims[1] < channelsInStep && dims[len(dims)-1] > 1 && w.Dilations[len(dims)-3] == 1
}

// times returns the product of A with bytes that have the shape of B's.
func (p *integerProduct) times(b *graph.Value, how op.Coded) *graph.Value {
	if !p.joinsTaps() {
		return op.CodedProduct.Of([]*graph.Value{p.a.bytes, b}, how)
	}
	order, width := channelsLast(b.Rank()), b.Rank()-2 // The position of the last axis once the channels are last.
	a, b := op.Transpose.Of(p.a.bytes, order), op.ExpandDims.Of(merge(op.Transpose.Of(b, order), width), width)
	none, filling := make([]int, len(order)), make([]int, len(order))
	filling[width+1] = -b.Shape()[width+1] & (channelsInStep - 1)
	b = op.Border.Of(b, how.Zero, none, filling)

	windows := shape.Dense(slices.Clone(a.Shape()))
	windows.Shape[width], windows.Shape[width+1] = how.Result.Shape[width+1], b.Shape()[width+1]
	windows.Strides[width] *= how.Window.Strides[width-1]
	how.Window.Strides = append(slices.Clone(how.Window.Strides[:width-1]), 1)
	back := op.Inverse(order)
	return op.CodedProduct.Of([]*graph.Value{op.Strided.Of(a, windows.Permute(back)), op.Transpose.Of(b, back)}, how)
}
