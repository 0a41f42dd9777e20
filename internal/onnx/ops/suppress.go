package ops

import (
	"bytes"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/order"
	"github.com/weft/weft/internal/op"
)

func init() { define("NonMaxSuppression", 10, "F, F, int?, F?, F? -> int64", suppressOverlaps) }

// box is the least and the greatest coordinate on each axis.
type box struct {
	low, high [2]float32
	area      float32
}

// overlap returns the intersection over the union of boxes that are not apart, which is NaN for empty ones.
func (b *box) overlap(other *box) float32 {
	height := min(b.high[0], other.high[0]) - max(b.low[0], other.low[0])
	width := min(b.high[1], other.high[1]) - max(b.low[1], other.low[1])
	shared := float32(height * width)
	return shared / (b.area + other.area - shared)
}

// suppressor is the attributes and the limits of NonMaxSuppression.
type suppressor struct {
	centred bool
	most    int
	limit   float32
}

func suppressOverlaps(n *Node) kernel {
	centred := n.flag("center_point_box", false)
	return func(c *call) *value {
		dims := ranked(c.in[1], "the scores", 3, 3)
		corners := op.As(sizedOr(c.in[0], "the boxes", dtype.Float32, dims[0], dims[2], 4), dtype.Float32)
		boxes, scores := array.Elements[float32](must(corners.Dense())), must(widened(c.in[1]).Dense())
		rank := either(scores.DType == dtype.Float64, bestFirst[float64], bestFirst[float32])
		s := suppressor{centred, intOr(c.in[2], 0), float32(floatOr(c.in[3], 0))}
		require(s.limit >= 0 && s.limit <= 1, fault.Argument, "iou_threshold is %v, and must be from 0 to 1", s.limit)
		passing := op.BroadcastTo.Of(true, dims)
		if n.has(4) {
			passing = op.Greater.Of(c.in[1], scalar(c.in[4]))
		}
		x, count, passes := c.outer.Executor(), dims[2], must(passing.Dense()).Bytes()
		chosen := scratch[[]int64](c, scores.Size()/max(count, 1))
		check(x.For(len(chosen), count, func(lo, hi int) (err error) {
			for row := lo; row < hi && err == nil; row++ {
				if chosen[row], err = rank(x, scores, row*count, passes[row*count:][:count]); err == nil {
					chosen[row], err = s.choose(x, boxes[row/dims[1]*count*4:], chosen[row])
				}
			}
			return err
		}))
		total := 0
		for _, some := range chosen {
			total += len(some)
		}
		selected := scratch[int64](c, 3*total)[:0]
		for row, some := range chosen {
			for _, i := range some {
				selected = append(selected, int64(row/dims[1]), int64(row%dims[1]), i)
			}
		}
		return constant(selected, total, 3)
	}
}

func (s *suppressor) boxOf(numbers []float32) (b box) {
	for axis := range 2 {
		from, to := numbers[axis], numbers[2+axis]
		if s.centred {
			from, to = from-to/2, from+to/2
		}
		b.low[axis], b.high[axis] = min(from, to), max(from, to)
	}
	b.area = float32((b.high[0] - b.low[0]) * (b.high[1] - b.low[1]))
	return b
}

// choose returns the candidates that are kept, of those for one class of one image.
func (s *suppressor) choose(x device.Executor, boxes []float32, candidates []int64) ([]int64, error) {
	kept, err := device.Scratch[box](x, max(min(s.most, len(candidates)), 0))
	pace, n := device.NewPace(x.Context()), 0
	for i := 0; i < len(candidates) && n < len(kept) && err == nil; i++ {
		kept[n], candidates[n] = s.boxOf(boxes[4*candidates[i]:]), candidates[i]
		if !s.suppresses(kept[:n], &kept[n]) {
			n++
		}
		err = pace.Step(n)
	}
	return slices.Clone(candidates[:n]), err
}

func (s *suppressor) suppresses(kept []box, b *box) bool {
	for i := range kept {
		// Most boxes are apart, which takes one branch to find out. Four could not be predicted.
		k := &kept[i]
		gaps := math.Float32bits(b.high[0]-k.low[0]) | math.Float32bits(k.high[0]-b.low[0]) |
			math.Float32bits(b.high[1]-k.low[1]) | math.Float32bits(k.high[1]-b.low[1])
		if int32(gaps) >= 0 && k.overlap(b) > s.limit {
			return true
		}
	}
	return false
}

// bestFirst returns the positions that pass in a row of scores, by falling score, and with any NaN last.
func bestFirst[F float32 | float64](x device.Executor, all array.Array, start int, passes []byte) ([]int64, error) {
	scores, n := array.Elements[F](all)[start:], bytes.Count(passes, []byte{1})
	both, err := device.Scratch[int64](x, 2*n)
	if err != nil || n == 0 {
		return nil, err
	}
	negated, err := device.Scratch[F](x, n)
	if err != nil {
		return nil, err
	}
	positions, ranks, dims := both[:n], both[n:], []int{1, n}
	for i, at := 0, 0; i < n; i, at = i+1, at+1 {
		at += bytes.IndexByte(passes[at:], 1)
		positions[i], negated[i] = int64(at), -scores[at]
	}
	if err := order.Of(all.DType).Rank(x, array.Wrap(ranks, dims), array.Wrap(negated, dims), false); err != nil {
		return nil, err
	}
	for i, rank := range ranks {
		ranks[i] = positions[rank]
	}
	return ranks, nil
}
