package ops

import (
	"cmp"
	"math/rand/v2"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() {
	for name, read := range map[string]func(n *Node) (draw func(*rand.Rand) float64, scale, shift float64){
		"RandomUniform": func(n *Node) (func(*rand.Rand) float64, float64, float64) {
			return (*rand.Rand).Float64, n.float("high", 1) - n.float("low", 0), n.float("low", 0)
		},
		"RandomNormal": func(n *Node) (func(*rand.Rand) float64, float64, float64) {
			return (*rand.Rand).NormFloat64, n.float("scale", 1), n.float("mean", 0)
		},
	} {
		build := func(n *Node, t dtype.Type, dims func(c *call) []int) kernel {
			draw, scale, shift := read(n)
			sample := sampler(n, int(n.float("seed", 0)), func(r *rand.Rand) float64 {
				return float64(draw(r)*scale) + shift // The conversion keeps the two from being fused.
			})
			n.gives(0, cmp.Or(t, n.inputType(0)))
			return func(c *call) *value {
				single := t == dtype.Float32 || t == dtype.Invalid && c.in[0].DType() == dtype.Float32
				return typedLike(sample(c, either(single, dtype.Float32, dtype.Float64), dims(c)), t, c)
			}
		}
		define(name, 1, "-> _", func(n *Node) kernel {
			n.need("shape")
			dims := n.ints("shape")
			return build(n, n.dtype("dtype", dtype.Float32), func(*call) []int { return dims })
		})
		define(name+"Like", 1, "_ -> _", func(n *Node) kernel {
			return build(n, n.dtype("dtype", dtype.Invalid), func(c *call) []int { return c.in[0].Shape() })
		})
	}
	define("Bernoulli", 15, "N -> _", func(n *Node) kernel {
		t, sample := n.dtype("dtype", dtype.Invalid), sampler(n, int(n.float("seed", 0)), (*rand.Rand).Float64)
		n.gives(0, cmp.Or(t, n.inputType(0)))
		return func(c *call) *value {
			return typedLike(op.Less.Of(sample(c, dtype.Float64, c.in[0].Shape()), c.in[0]), t, c)
		}
	})
	define("Multinomial", 7, "F -> _", func(n *Node) kernel {
		count, sample := n.int("sample_size", 1), sampler(n, int(n.float("seed", 0)), (*rand.Rand).Float64)
		n.gives(0, n.dtype("dtype", dtype.Int32))
		return func(c *call) *value {
			dims := ranked(c.in[0], "the input", 2, 2)
			edges := op.CumSum.Of(op.Softmax.Of(op.As(c.in[0], dtype.Float64)), 1)
			draws := op.Mul.Of(sample(c, dtype.Float64, []int{dims[0], count, 1}),
				op.ExpandDims.Of(op.Narrow(edges, 1, dims[1]-1, dims[1]), 1))
			return op.Sum.Of(op.LessEqual.Of(op.ExpandDims.Of(edges, 1), draws), 2)
		}
	})
	// Before opset 12 a model cannot ask for training, and before 10 the mask is not bool.
	inference := func(n *Node) kernels {
		n.ignore("ratio", "is_test")
		return func(c *call) []*value { return keepAll(c.in[0]) }
	}
	define("Dropout", 1, "N -> N, N?", inference)
	define("Dropout", 10, "N -> N, bool?", inference)
	define("Dropout", 12, "N, G?, bool? -> N, bool?", dropout)
}

// typedLike casts y to t, or to the type of the first input if t is Invalid.
func typedLike(y *value, t dtype.Type, c *call) *value {
	if t == dtype.Invalid {
		t = c.in[0].DType()
	}
	return op.As(y, t)
}

// sampler returns a source of float32 or float64 tensors. With a seed it gives the same
// on every run, and other numbers on each trip of a loop. Without, it takes an input of
// the model as an operand, so that it is not folded into a constant.
func sampler(n *Node, seed int, draw func(*rand.Rand) float64) func(*call, dtype.Type, []int) *value {
	seeded, anchors := n.given("seed"), []Operand{n.host.Trip()}
	if !seeded {
		if input, ok := n.host.Varying(); ok {
			anchors = append(anchors, input)
		}
	}
	anchor := n.capture(anchors...)
	n.holds.draws = true
	return func(c *call, t dtype.Type, dims []int) *value {
		return routine(t, dims, func(x device.Executor, out array.Array, in []array.Array) error {
			trip := array.Elements[int64](in[0])[0]
			r := rand.New(newTwister(either(seeded, uint32(seed)+uint32(trip), rand.Uint32())))
			if t == dtype.Float32 {
				return fillWith(x, array.Elements[float32](out), r, draw)
			}
			return fillWith(x, array.Elements[float64](out), r, draw)
		}, anchor(c)...)
	}
}

func fillWith[T float32 | float64](x device.Executor, samples []T, r *rand.Rand, draw func(*rand.Rand) float64) error {
	return device.InOrder(x.Context(), len(samples), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			samples[i] = T(draw(r))
		}
	})
}

func keepAll(x *value) []*value { return []*value{x, op.BroadcastTo.Of(true, x.Shape())} }

func dropout(n *Node) kernels {
	seed := n.int("seed", 0)
	if !n.has(2) {
		return func(c *call) []*value { return keepAll(c.in[0]) }
	}
	sample := sampler(n, seed, (*rand.Rand).Float64)
	return func(c *call) []*value {
		x := c.in[0]
		if intOr(c.in[2], 0) == 0 {
			return keepAll(x)
		}
		ratio := floatOr(c.in[1], 0.5)
		require(ratio >= 0 && ratio < 1, fault.Argument, "the ratio must be at least 0 and below 1, not %v", ratio)
		mask := op.GreaterEqual.Of(sample(c, dtype.Float64, x.Shape()), ratio)
		return []*value{op.Where.Of(mask, op.Div.Of(widened(x), 1-ratio), 0), mask}
	}
}

// twister is the Mersenne Twister MT19937. With it, a seed gives the uniform
// numbers of NumPy's RandomState, by which ONNX's reference defines dropout.
type twister struct {
	state [624]uint32
	at    int
}

func newTwister(seed uint32) *twister {
	t := new(twister)
	for i := range t.state {
		t.state[i], seed = seed, 1812433253*(seed^seed>>30)+uint32(i)+1
	}
	return t
}

func (t *twister) word() uint32 {
	s, i, next := &t.state, t.at, (t.at+1)%len(t.state)
	y := s[i]&0x80000000 | s[next]&0x7fffffff
	y = s[(i+397)%len(s)] ^ y>>1 ^ (y&1)*0x9908b0df
	s[i], t.at = y, next
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Uint64 puts lowest the 53 bits of which NumPy makes a float.
func (t *twister) Uint64() uint64 {
	a, b := uint64(t.word()), uint64(t.word())
	return a&31<<59 | b&63<<53 | a>>5<<26 | b>>6
}
