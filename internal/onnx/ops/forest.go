package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/fault"
)

// forest is decision trees in flat arrays. A link is the position of a fork, or
// the complement of that of a leaf.
type forest struct {
	roots     []int32
	forks     []fork
	columns   map[column]int32 // The position of each that the forks test.
	leaves    [][]vote
	targets   int
	features  int // How many a sample needs.
	aggregate string
}

// fork follows its first link if the key of a column is at most the threshold, and otherwise its
// second. Every test is made of these.
type fork struct {
	threshold uint64
	column    int32
	links     [2]int32
}

// column is a feature, with the key that stands for it where it is missing: the least or the greatest.
type column struct {
	feature int
	missing uint64
}

// keyOf returns an integer that has the order of a number, and lies strictly between the keys for what is missing.
func keyOf(x float64) uint64 {
	bits := math.Float64bits(x + 0) // The sum makes -0 positive.
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

type vote struct {
	target int
	weight float64
}

// The tests of a fork, in the order of their codes.
var forkModes = []string{
	"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER",
}

// newForest returns one with room for the forks that a model has. Their tests may add more.
func newForest(forks, targets int, aggregate string) *forest {
	return &forest{forks: make([]fork, forks), columns: map[column]int32{}, targets: targets, aggregate: aggregate}
}

// forkOn returns a fork on a feature, which follows low or high where that is missing.
func (f *forest) forkOn(feature int, threshold uint64, low, high int32, missingIsLow bool) fork {
	c := column{feature, either[uint64](missingIsLow, 0, math.MaxUint64)}
	if _, known := f.columns[c]; !known {
		f.columns[c] = int32(len(f.columns))
	}
	f.features = max(f.features, feature+1)
	return fork{threshold, f.columns[c], [2]int32{low, high}}
}

// test returns the fork that follows yes if a feature passes a test against the
// operands, which are one number unless the test is for membership.
func (f *forest) test(mode string, feature int, operands []float64, yes, no int32, missingIsYes bool) fork {
	require(feature >= 0 && feature < math.MaxInt32, fault.Format, "a tree tests feature %d", feature)
	keys := mapped(slices.DeleteFunc(slices.Clone(operands), math.IsNaN), keyOf)
	switch {
	case mode == "BRANCH_NEQ":
		return f.membership(feature, keys, no, yes, false)
	case mode == "BRANCH_EQ" || mode == "BRANCH_MEMBER" || len(keys) == 0: // Nothing compares with NaN.
		return f.membership(feature, keys, yes, no, missingIsYes)
	case mode == "BRANCH_LT" || mode == "BRANCH_GTE":
		keys[0]--
	}
	if mode == "BRANCH_GT" || mode == "BRANCH_GTE" {
		return f.forkOn(feature, keys[0], no, yes, !missingIsYes)
	}
	return f.forkOn(feature, keys[0], yes, no, missingIsYes)
}

// membership returns the top of a binary search for a feature among some keys.
func (f *forest) membership(feature int, keys []uint64, in, out int32, missingIsIn bool) fork {
	// Each bound ends a range of keys, and after the last comes the rest.
	var bounds []uint64
	var ways []int32
	if missingIsIn || len(keys) == 0 {
		bounds, ways = []uint64{0}, []int32{either(missingIsIn, in, out)}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		bounds, ways = append(bounds, key-1, key), append(ways, out, in)
	}
	return f.search(feature, bounds, append(ways, out))
}

// search returns the fork that leads to the way for each range. There is one more way than there are bounds.
func (f *forest) search(feature int, bounds []uint64, ways []int32) fork {
	link := func(bounds []uint64, ways []int32) int32 {
		if len(bounds) == 0 {
			return ways[0]
		}
		inner := f.search(feature, bounds, ways)
		f.forks = append(f.forks, inner)
		return int32(len(f.forks) - 1)
	}
	mid := len(bounds) / 2
	return f.forkOn(feature, bounds[mid], link(bounds[:mid], ways[:mid+1]), link(bounds[mid+1:], ways[mid+1:]), true)
}

// validate gives up unless every walk ends, at a leaf that votes for real targets.
func (f *forest) validate() {
	require(f.targets > 0, fault.Format, "the trees have no targets")
	for _, votes := range f.leaves {
		for _, v := range votes {
			require(v.target >= 0 && v.target < f.targets,
				fault.Format, "a leaf votes for target %d of %d", v.target, f.targets)
		}
	}
	parents := make([]int, len(f.forks))
	children := func(k fork) []int32 {
		return slices.DeleteFunc(k.links[:], func(link int32) bool { return link < 0 })
	}
	for _, k := range f.forks {
		for _, child := range children(k) {
			parents[child]++
		}
	}
	// Taking away the forks that have no parent leaves only cycles.
	var free []int32
	for i, count := range parents {
		if count == 0 {
			free = append(free, int32(i))
		}
	}
	for i := 0; i < len(free); i++ {
		for _, child := range children(f.forks[free[i]]) {
			if parents[child]--; parents[child] == 0 {
				free = append(free, child)
			}
		}
	}
	require(len(free) == len(f.forks), fault.Format, "a tree has a cycle")
}
