package compile

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/device"
)

const (
	maxFamilies = 256
	// A family remembers so many of the sizes that it has planned for, and so many lines.
	maxRecent, maxLines = 8, 8
)

// family is the inputs of a segment that differ only in their sizes. It watches for
// a length that keeps changing while the other sizes stay, and then has a [span] made.
type family struct {
	mu     sync.Mutex
	recent [][]int
	lines  []*line
	// Making a span costs several plans, so each failure doubles the wait for the next try.
	busy           bool
	failures, wait int
}

// line is the sizes that are base plus a distance from lo to hi on those that move.
type line struct {
	base   []int
	moves  []bool
	lo, hi int
	key    string // Of its span among the plans.
}

// distance returns how far along the line, or its extension, some sizes are.
func (l *line) distance(sizes []int) (d int, on bool) {
	first := slices.Index(l.moves, true)
	d = sizes[first] - l.base[first]
	for i, n := range sizes {
		if l.moves[i] && n != l.base[i]+d || !l.moves[i] && n != l.base[i] {
			return 0, false
		}
	}
	return d, true
}

func (l *line) at(d int) []int {
	sizes := slices.Clone(l.base)
	for i, moves := range l.moves {
		if moves {
			sizes[i] += d
		}
	}
	return sizes
}

// moving returns the least and the greatest of the sizes that move.
func (l *line) moving() (least, greatest int) {
	least = math.MaxInt
	for i, n := range l.base {
		if l.moves[i] {
			least, greatest = min(least, n), max(greatest, n)
		}
	}
	return least, greatest
}

// find returns a span for some sizes, with their distance in it, or else nil.
func (f *family) find(plans *cache.Map[string, *segment], sizes []int) (*segment, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, l := range slices.Backward(f.lines) {
		if d, on := l.distance(sizes); on && d >= l.lo && d <= l.hi {
			if s, ok := plans.Get(l.key); ok {
				return s, d
			}
			f.lines = slices.Delete(f.lines, i, i+1)
		}
	}
	return nil, 0
}

// note remembers sizes that no plan serves. If enough earlier ones are on a line with them,
// it returns that line, and the caller tries to make its span and then calls [family.finish].
func (f *family) note(sizes []int, enough int) *line {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent = slices.DeleteFunc(f.recent, func(other []int) bool { return slices.Equal(other, sizes) })
	earlier, base := f.recent, slices.Clone(sizes)
	f.recent = append(slices.Clone(earlier[max(0, len(earlier)+1-maxRecent):]), base)
	f.wait--
	if f.busy || f.wait > 0 {
		return nil
	}
	for _, other := range slices.Backward(earlier) {
		l := &line{base: base, moves: make([]bool, len(base))}
		for i := range base {
			l.moves[i] = base[i] != other[i]
		}
		count := 0
		for _, third := range earlier {
			if _, on := l.distance(third); on {
				count++
			}
		}
		_, on := l.distance(other)
		if least, _ := l.moving(); on && count >= enough && least >= leastMoving {
			f.busy = true
			return l
		}
	}
	return nil
}

// leastMoving is the least size in a span, since sizes of 0 and 1 have rules of their own.
const leastMoving = 2

// finish ends the try that [family.note] began.
func (f *family) finish(l *line, made bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.busy = false
	if made {
		f.lines, f.failures = append(f.lines[max(0, len(f.lines)+1-maxLines):], l), 0
		return
	}
	const longestWait = 12
	f.failures = min(f.failures+1, longestWait)
	f.wait = 1 << f.failures
}

// fromSpan returns a segment for the inputs from a span, or nil if none serves them.
// It also reports whether the span has served these very sizes before.
func (p *Program) fromSpan(ctx context.Context, previous *segment, after uint64,
	args arguments) (*segment, bool, error) {
	if _, host := p.device.(device.Host); !host || slices.ContainsFunc(args.values, isSequence) {
		return nil, false, nil
	}
	var keyBuffer [128]byte
	var sizeBuffer [64]int
	key, sizes := args.split(binary.AppendUvarint(keyBuffer[:0], after), sizeBuffer[:0])
	f, ok := cache.GetBytes(p.families, key)
	if !ok {
		f = p.families.Add(string(key), new(family))
	}
	s, d := f.find(p.plans, sizes)
	if s == nil {
		enough := 2
		if args.growing() {
			enough = 1 // More lengths are sure to come.
		}
		l := f.note(sizes, enough)
		if l == nil {
			return nil, false, nil
		}
		s = p.trySpan(ctx, previous, args, f, l)
		if s == nil {
			return nil, false, nil
		}
	}
	if !s.span.admits(d) {
		return nil, false, nil
	}
	bound := *s
	bound.span = nil
	var err error
	bound.plan, err = s.span.bind(ctx, p, d)
	return &bound, s.span.seen(d), err
}

// trySpan returns the span for a line, or nil. It reports no error, since the plan
// for the sizes at hand is made next, and finds any that is theirs.
func (p *Program) trySpan(ctx context.Context, previous *segment, args arguments, f *family, l *line) (s *segment) {
	defer func() { f.finish(l, s != nil) }()
	sampler := sampler{ctx, p, previous, args, l}
	fitted := sampler.fit()
	if fitted == nil {
		return nil
	}
	s, err := p.newSpan(ctx, fitted, l)
	if err != nil {
		return nil
	}
	l.key = string(binary.AppendUvarint([]byte{0}, s.id)) // No other key starts with a zero.
	p.makeRoom(previous, s.plan)
	return p.plans.Add(l.key, s)
}
