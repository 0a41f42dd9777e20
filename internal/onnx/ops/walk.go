package ops

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

// walker is a [forest] laid out for samples to go down several trees at once. No step takes a branch,
// which a processor could not predict, so the waits for their memory overlap.
type walker struct {
	// stations has one for each leaf, from the last to the first, then two for the links of each fork, and
	// then one for each root. A place counts from the first fork's, so that of a leaf is its link.
	stations []station
	leaves   int
	roots    []treesAtOnce
	columns  []column
	// The votes of leaf i go from firstVotes[i] to the next.
	votes      []vote
	firstVotes []int32

	trees, targets, features int
	aggregate                string
}

// station sends a sample to a place, or if the key of a column is above the threshold, to the one after it.
// That of a leaf sends every sample to the leaf's own place.
type station struct {
	threshold    uint64
	column, next int32
}

// treesAtOnce has a place in each of enough trees to hide the latency of a step.
type treesAtOnce [8]int32

// walker returns the forest's, or gives up if the forest is not valid.
func (f *forest) walker() *walker {
	f.validate()
	require(2*len(f.forks)+len(f.roots) < math.MaxInt32, fault.Limit, "the trees have too many nodes")
	w := &walker{
		leaves: len(f.leaves), columns: make([]column, max(len(f.columns), 1)), firstVotes: []int32{0},
		trees: len(f.roots), targets: f.targets, features: f.features, aggregate: f.aggregate,
	}
	for c, i := range f.columns {
		w.columns[i] = c
	}
	add := func(link int32) {
		s := station{threshold: math.MaxUint64, next: link}
		if link >= 0 {
			s = station{f.forks[link].threshold, f.forks[link].column, 2 * link}
		}
		w.stations = append(w.stations, s)
	}
	for i, votes := range f.leaves {
		add(int32(i - w.leaves))
		w.votes = append(w.votes, votes...)
		w.firstVotes = append(w.firstVotes, int32(len(w.votes)))
	}
	for _, k := range f.forks {
		add(k.links[0])
		add(k.links[1])
	}
	for i, root := range f.roots {
		if i%len(treesAtOnce{}) == 0 {
			atFirstLeaf := slices.Repeat([]int32{^0}, len(treesAtOnce{}))
			w.roots = append(w.roots, treesAtOnce(atFirstLeaf))
		}
		w.roots[len(w.roots)-1][i%len(treesAtOnce{})] = int32(len(w.stations) - w.leaves)
		add(root)
	}
	return w
}

// scores returns what the trees give each sample for each target.
func (w *walker) scores(x *value) *value {
	x = samples(x)
	require(x.Shape()[1] >= w.features,
		fault.Shape, "the trees use %d features, and the input has shape %v", w.features, x.Shape())
	t := either(x.DType() == dtype.Float64, dtype.Float64, dtype.Float32)
	predict := either(t == dtype.Float64, predictRows[float64], predictRows[float32])
	dims := []int{x.Shape()[0], w.targets}
	sums := rowwise(t, dims, func(x device.Executor, out array.Array, in []array.Array) error {
		rows := shape.Size(out.Shape[:len(out.Shape)-1])
		// A block of samples goes down some trees while both are in the cache.
		const keysInCache, mostRows, fewestBlocks = 4096, 64, 8
		block := max(1, min(keysInCache/len(w.columns), mostRows, rows/fewestBlocks))
		return x.For(ceilDiv(rows, block), block*(10*w.trees+len(w.columns)), func(lo, hi int) error {
			keys, err := device.Scratch[uint64](x, block*len(w.columns))
			var voted []bool
			if err == nil && (w.aggregate == "MAX" || w.aggregate == "MIN") {
				voted, err = device.Scratch[bool](x, block*w.targets)
			}
			for ; lo < hi && err == nil; lo++ {
				predict(w, out, in[0], keys, voted, lo*block, min((lo+1)*block, rows))
			}
			return err
		})
	}, op.As(x, t))
	if w.aggregate == "AVERAGE" {
		return op.Div.Of(sums, max(w.trees, 1))
	}
	return sums
}

// predictRows adds in the input's type and in the trees' order, so that ties fall as they do in other
// runtimes. keys has room for the rows' columns, and voted for a flag on each score, unless votes add up.
func predictRows[F float32 | float64](w *walker, out, in array.Array, keys []uint64, voted []bool, lo, hi int) {
	width, scores := in.Shape[len(in.Shape)-1], array.Elements[F](out)[lo*w.targets:hi*w.targets]
	for row := 0; row < hi-lo && w.features > 0; row++ {
		sample, own := array.Elements[F](in)[(lo+row)*width:], keys[row*len(w.columns):]
		for i, c := range w.columns {
			x := float64(sample[c.feature])
			own[i] = either(math.IsNaN(x), c.missing, keyOf(x))
		}
	}
	clear(scores)
	clear(voted)
	for group := range w.roots {
		trees := min(len(treesAtOnce{}), w.trees-group*len(treesAtOnce{}))
		for row := range hi - lo {
			places := w.roots[group]
			w.descend(&places, keys[row*len(w.columns):])
			if voted == nil {
				addVotes(w, scores[row*w.targets:], places[:trees])
			} else {
				compareVotes(w, scores[row*w.targets:], voted[row*w.targets:], places[:trees])
			}
		}
	}
}

// descend takes a sample to a leaf in each tree.
//
//go:noinline
func (w *walker) descend(places *treesAtOnce, keys []uint64) {
	stations, leaves := w.stations, w.leaves
	for arrived := int32(0); arrived >= 0; {
		arrived = -1
		for i := range places {
			s := &stations[leaves+int(places[i])]
			_, above := bits.Sub64(s.threshold, keys[s.column], 0)
			places[i] = s.next + int32(above)
			arrived &= places[i]
		}
	}
}

func (w *walker) votesOf(leaf int32) []vote {
	return w.votes[w.firstVotes[^leaf]:w.firstVotes[^leaf+1]]
}

// addVotes keeps a score in a register for as long as the votes are for it.
//
//go:noinline
func addVotes[F float32 | float64](w *walker, scores []F, leaves []int32) {
	target, score := 0, scores[0]
	for _, leaf := range leaves {
		for _, v := range w.votesOf(leaf) {
			if v.target != target {
				scores[target] = score
				target, score = v.target, scores[v.target]
			}
			score += F(v.weight)
		}
	}
	scores[target] = score
}

// compareVotes keeps the greatest or the least vote for each target.
func compareVotes[F float32 | float64](w *walker, scores []F, voted []bool, leaves []int32) {
	greatest := w.aggregate == "MAX"
	for _, leaf := range leaves {
		for _, v := range w.votesOf(leaf) {
			if weight := F(v.weight); !voted[v.target] || weight > scores[v.target] == greatest {
				scores[v.target], voted[v.target] = weight, true
			}
		}
	}
}
