package compile

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// curve is a number as a function of the distance along a line: its value at 0, and
// its first and second differences there.
type curve struct{ value, slope, bend int }

func (c curve) at(d int) int { return c.value + c.slope*d + c.bend*(d*(d-1)/2) }

func (c curve) varies() bool { return c.slope != 0 || c.bend != 0 }

// monotone reports whether the curve never turns between two distances.
func (c curve) monotone(lo, hi int) bool {
	first, last := c.at(lo+1)-c.at(lo), c.at(hi)-c.at(hi-1)
	return first >= 0 && last >= 0 || first <= 0 && last <= 0
}

func vary(curves []curve) bool { return slices.ContainsFunc(curves, curve.varies) }

// fit is a sample at distance 0, and a curve for each of its numbers.
type fit struct {
	*sample
	curves []curve
}

func (f *fit) of(p part) []curve { return f.curves[p.first:p.end] }

// sampler replays a segment at points of a line.
type sampler struct {
	ctx      context.Context
	program  *Program
	previous *segment
	args     arguments
	line     *line
}

// at returns the sample at a distance, or nil if the graph does not take those sizes.
func (s sampler) at(d int) *sample {
	r, err := s.program.replay(s.ctx, s.previous, s.args.resized(s.line.at(d)), true)
	if err != nil {
		return nil
	}
	return describe(r)
}

// fit returns the curves of a line and sets its ends, or returns nil if it has none.
//
// Ops are written for known sizes, so the curves are read off replays at neighbouring
// sizes. What makes them hold between the ends:
//
//   - The samples have every number that the replay made of sizes: the shape of each
//     step's results, each value that was computed from sizes, and the draft. So each
//     number is one op's function of others that follow curves.
//   - An op adds and multiplies sizes, which gives curves, or else clamps, compares or
//     divides them. Then its result leaves the curve at some point and does not come
//     back, which a replay at the end shows. Division by a step shows in neighbours,
//     and an op that takes a remainder by a size says so with [graph.Value.Choose].
//   - Where a graph itself computes on sizes in any other way, as in n % 8 == 0, that
//     computation is a [guard], and is done again for each run.
func (s sampler) fit() *fit {
	first := s.at(0)
	if first == nil {
		return nil
	}
	next := s.at(1)
	if !first.matches(next) {
		return nil
	}
	f := &fit{first, make([]curve, len(first.numbers))}
	for i, n := range first.numbers {
		f.curves[i] = curve{value: n, slope: next.numbers[i] - n}
	}
	// A stride or a size may be the square of a length. Most are not, which saves a replay.
	straight := true
	holdsAt := func(d int) bool {
		end := s.at(d)
		if straight && first.matches(end) && !f.predicts(end, d) {
			straight = false
			f.bendThrough(s.at(2))
		}
		return first.matches(end) && f.predicts(end, d) && f.steady(min(d, 0), max(d, 1))
	}
	const shortest, tries = 4, 3
	least, greatest := s.line.moving()
	for reach := s.reach(greatest); s.line.hi == 0; reach /= 4 {
		if reach < shortest || s.ctx.Err() != nil {
			return nil
		}
		if holdsAt(reach) {
			s.line.hi = reach
		}
	}
	straight = false // The curves are settled.
	if f.hidesTurn() || f.losesTrack() {
		return nil
	}
	for reach, try := least-leastMoving, 0; reach > 0 && try < tries; reach, try = reach*3/4, try+1 {
		if holdsAt(-reach) && f.steady(-reach, s.line.hi) {
			s.line.lo = -reach
			break
		}
	}
	return f
}

// reach returns the greatest distance to try: far, but within the room of inputs that grow in place.
func (s sampler) reach(greatest int) int {
	const far = 4096
	reach, next := max(far, min(4*greatest, 1<<20)), s.args.resized(s.line.at(1))
	for i, v := range s.args.values {
		if g := s.args.gift(i); g.capacity > 0 && next.values[i].Shape()[g.axis] > v.Shape()[g.axis] {
			reach = min(reach, g.capacity-1-v.Shape()[g.axis])
		}
	}
	return reach
}

// matches reports whether another sample, which may be nil, has the same structure.
func (s *sample) matches(other *sample) bool {
	return other != nil && bytes.Equal(s.structure, other.structure) && len(s.numbers) == len(other.numbers)
}

func (f *fit) predicts(s *sample, d int) bool {
	return slices.EqualFunc(f.curves, s.numbers, func(c curve, n int) bool { return c.at(d) == n })
}

// bendThrough makes the curves pass through the sample at distance 2, if it has their structure.
func (f *fit) bendThrough(s *sample) {
	for i := 0; f.matches(s) && i < len(f.curves); i++ {
		f.curves[i].bend = s.numbers[i] - f.curves[i].at(2)
	}
}

// steady reports whether the ends of a range bound all between. A curve must not turn,
// and a computed size must keep its sign, since a negative index counts from the end.
func (f *fit) steady(lo, hi int) bool {
	for _, p := range f.computed {
		if slices.ContainsFunc(f.of(p), func(c curve) bool { return c.at(lo) < 0 != (c.at(hi) < 0) }) {
			return false
		}
	}
	return !slices.ContainsFunc(f.curves, func(c curve) bool { return !c.monotone(lo, hi) })
}

// hidesTurn reports whether a step makes nothing of sizes that vary. A slice whose
// bounds both move can be empty at the ends of a range and not between them.
func (f *fit) hidesTurn() bool {
	return slices.ContainsFunc(f.logged, func(step loggedPart) bool { return step.empty && vary(f.of(step.sizes)) })
}

// losesTrack reports whether sizes that vary go into a result that is too large to be
// followed. No guard could then see what is computed from it.
func (f *fit) losesTrack() bool {
	for i, n := range f.log.Computed {
		if _, short := shortData(n.Out[0]); !short && vary(f.of(f.computed[i])) {
			return true
		}
	}
	return false
}

// numbers is a short array whose elements follow curves.
type numbers struct {
	first  array.Array // Dense, at distance 0.
	curves []curve
}

func (n numbers) at(d int) array.Array {
	a := array.Zeros(n.first.DType, n.first.Shape)
	copy(a.Bytes(), n.first.Bytes())
	for i, c := range n.curves {
		if c.varies() {
			a.Set(i, int64(c.at(d)))
		}
	}
	return a
}

// guard is a computation on sizes that need not follow a curve, with the result that
// a span relies on.
type guard struct {
	op       *graph.Op
	attrs    []any
	operands []func(d int) *graph.Value
	results  []func(d int) *graph.Value
}

// guards returns the distinct guards of the fit.
func (f *fit) guards() (guards []guard) {
	seen := map[string]bool{}
	for i, n := range f.log.Computed {
		p, curves := f.computed[i], f.of(f.computed[i])
		var values []func(int) *graph.Value
		var varying []int
		for j, v := range slices.Concat(n.In, n.Out) {
			at := func(int) *graph.Value { return v }
			if a, ok := shortData(v); ok {
				own := numbers{a, curves[:a.Size()]}
				curves = curves[a.Size():]
				if vary(own.curves) {
					at, varying = func(d int) *graph.Value { return graph.FromArray(own.at(d)) }, append(varying, j)
				}
			}
			values = append(values, at)
		}
		if !slices.ContainsFunc(varying, func(j int) bool { return j < len(n.In) && !isPolynomial(n, j) }) {
			continue
		}
		if key := f.keyOf(p); !seen[key] {
			seen[key] = true
			guards = append(guards, guard{n.Op, n.Attrs, values[:len(n.In)], values[len(n.In):]})
		}
	}
	return guards
}

// keyOf returns what is equal for parts that are equal at every distance.
func (f *fit) keyOf(p part) string {
	key := slices.Clone(f.structure[p.from:p.to])
	for _, c := range f.of(p) {
		for _, n := range [...]int{c.value, c.slope, c.bend} {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	return string(key)
}

// isPolynomial reports whether a primitive only moves, adds or multiplies the elements of an operand.
func isPolynomial(n *graph.Node, operand int) bool {
	switch n.Op {
	case &op.Add, &op.Sub, &op.Mul, &op.Neg:
		return n.Out[0].DType() != dtype.Bool
	case &op.Cast:
		return n.Out[0].DType().Size() >= 4
	case &op.Where:
		return operand > 0
	case &op.Gather:
		return operand == 0
	default:
		return n.Op.View != nil && operand == 0 || n.Op.Parts != nil ||
			n.Op.Fold == kernel.Sum || n.Op.Fold == kernel.Product
	}
}

func (g guard) holds(d int) bool {
	c := graph.Call{Op: g.op, Attrs: g.attrs, In: make([]*graph.Value, len(g.operands))}
	for i, at := range g.operands {
		c.In[i] = at(d)
	}
	return slices.EqualFunc(c.Apply(), g.results, func(v *graph.Value, result func(int) *graph.Value) bool {
		got, short := shortData(v)
		want, _ := shortData(result(d))
		return short && slices.Equal(got.Shape, want.Shape) && bytes.Equal(got.Bytes(), want.Bytes())
	})
}
