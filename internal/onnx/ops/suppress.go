package ops

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

func init() { define("NonMaxSuppression", 10, "F, F, int?, F?, F? -> int64", suppressOverlaps) }

// coordinate is a float32 as an integer of the same order, whose min and max take no branch.
type coordinate int32

func coordinateOf(x float32) coordinate { return coordinate(math.Float32bits(x)).mirrored() }

func (c coordinate) mirrored() coordinate { return c ^ c>>31&math.MaxInt32 }

func (c coordinate) float() float32 { return math.Float32frombits(uint32(c.mirrored())) }

// extent is the least and the greatest coordinate of a box on one axis.
type extent struct{ low, high coordinate }

func (e extent) length() float32 { return e.high.float() - e.low.float() }

func (e extent) within(other extent) extent {
	low := max(e.low, other.low)
	return extent{low, max(low, min(e.high, other.high))}
}

type box struct {
	y, x extent
	area float32
}

// overlap returns the intersection over the union, which is NaN if both boxes are empty.
func (b *box) overlap(other *box) float32 {
	shared := float32(b.y.within(other.y).length() * b.x.within(other.x).length())
	return shared / (b.area + other.area - shared)
}

// outline is the leading 15 bits of a box's corners, each under a spare bit. One subtraction
// of outlines compares all four, and shows that most boxes are apart.
type outline uint64

func outlineOf(y, x, otherY, otherX coordinate) outline {
	lead := func(c coordinate) outline { return outline(c>>17 + 1<<14) }
	return lead(y)<<48 | lead(x)<<32 | lead(^otherY)<<16 | lead(^otherX)
}

// near has a bit for each of up to 64 outlines that the box may meet, of which the last is the lowest.
// A branch on each could not be predicted.
func (b *box) near(outlines []outline) (set uint64) {
	const spare = 0x8000_8000_8000_8000
	reach := outlineOf(b.y.high, b.x.high, b.y.low, b.x.low) | spare
	for _, o := range outlines {
		set *= 2
		if spare&^(reach-o) == 0 {
			set++
		}
	}
	return set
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
		boxes, scores := array.Elements[float32](must(corners.Dense())), reshape(widened(c.in[1]), -1)
		s := suppressor{centred, intOr(c.in[2], 0), float32(floatOr(c.in[3], 0))}
		require(s.limit >= 0 && s.limit <= 1, fault.Argument, "iou_threshold is %v, and must be from 0 to 1", s.limit)
		passing := op.BroadcastTo.Of(true, scores.Shape())
		if n.has(4) {
			passing = op.Greater.Of(scores, scalar(c.in[4]))
		}
		x, count := c.outer.Executor(), dims[2]
		chosen := bestFirst(c, scores, c.within(&op.FlatNonZero, passing)[0], count)
		check(x.For(len(chosen), count, func(lo, hi int) (err error) {
			for row := lo; row < hi && err == nil; row++ {
				chosen[row], err = s.choose(x, boxes[row/dims[1]*count*4:], chosen[row])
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

func (s *suppressor) extentOf(from, to float32) extent {
	if s.centred {
		from, to = from-to/2, from+to/2
	}
	first, second := coordinateOf(from), coordinateOf(to)
	return extent{min(first, second), max(first, second)}
}

// choose returns the candidates that are kept, of those for one class of one image.
func (s *suppressor) choose(x device.Executor, boxes []float32, candidates []int64) ([]int64, error) {
	most := max(min(s.most, len(candidates)), 0)
	kept, err := device.Scratch[box](x, most)
	if err != nil {
		return nil, err
	}
	outlines, err := device.Scratch[outline](x, most)
	pace, n := device.NewPace(x.Context()), 0
	for i := 0; i < len(candidates) && n < most && err == nil; i++ {
		b, given := &kept[n], boxes[4*candidates[i]:][:4]
		b.y, b.x = s.extentOf(given[0], given[2]), s.extentOf(given[1], given[3])
		b.area = float32(b.y.length() * b.x.length())
		if !s.suppresses(kept[:n], outlines[:n], b) {
			outlines[n], candidates[n] = outlineOf(b.y.low, b.x.low, b.y.high, b.x.high), candidates[i]
			n++
		}
		err = pace.Step(n)
	}
	return candidates[:n], err
}

func (s *suppressor) suppresses(kept []box, outlines []outline, b *box) bool {
	const wordBits = 64
	for first := 0; first < len(kept); first += wordBits {
		end := min(len(kept), first+wordBits)
		for near := b.near(outlines[first:end]); near != 0; near &= near - 1 {
			if kept[end-1-bits.TrailingZeros64(near)].overlap(b) > s.limit {
				return true
			}
		}
	}
	return false
}

// bestFirst deals some rising positions among the scores to rows of a length. It returns those of each row,
// counted from its start, by falling score and with any NaN last.
func bestFirst(c *call, scores, passed *value, length int) [][]int64 {
	positions := array.Elements[int64](must(passed.Dense()))
	rows, room := scratch[[]int64](c, scores.Shape()[0]/max(length, 1)), scratch[int64](c, len(positions))
	for row, start := 0, 0; row < len(rows); row++ {
		end, _ := slices.BinarySearch(positions, int64(row+1)*int64(length))
		rows[row], start = room[start:start:end], end
	}
	ranked := op.Take.Of(passed, c.within(&op.ArgSort, op.Neg.Of(op.Take.Of(scores, passed, 0)))[0], 0)
	for _, at := range array.Elements[int64](must(ranked.Dense())) {
		row := at / int64(length)
		rows[row] = append(rows[row], at-row*int64(length))
	}
	return rows
}
