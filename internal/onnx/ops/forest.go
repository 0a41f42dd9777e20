package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
)

// forest is decision trees in flat arrays. A link is the position of a fork, or
// the complement of that of a leaf.
type forest struct {
	roots     []int32
	forks     []fork
	sets      map[int32][]float64 // For the forks that test membership.
	leaves    [][]vote
	targets   int
	features  int // How many a sample needs.
	aggregate string
}

// fork sends a sample low if a feature is at most the threshold. Every comparison
// is put in this form. With a threshold of NaN, low is for the members of a set.
type fork struct {
	threshold float64
	feature   int32
	links     [3]int32
}

// The ways out of a fork.
const (
	wayLow = iota
	wayHigh
	wayMissing
)

type vote struct {
	target int
	weight float64
}

// The tests of a fork, in the order of their codes.
var forkModes = []string{
	"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER",
}

// addFork appends a fork that follows yes if a feature passes a test against the
// operands, which are one number unless the test is for membership.
func (f *forest) addFork(mode string, feature int, operands []float64, yes, no int32, missingIsYes bool) {
	require(feature >= 0 && feature < math.MaxInt32, fault.Format, "a tree tests feature %d", feature)
	k := fork{math.NaN(), int32(feature), [3]int32{yes, no, either(missingIsYes || mode == "BRANCH_NEQ", yes, no)}}
	switch mode {
	case "BRANCH_LEQ", "BRANCH_GT":
		k.threshold = operands[0]
	case "BRANCH_LT", "BRANCH_GTE":
		k.threshold = either(math.IsInf(operands[0], -1), math.NaN(), math.Nextafter(operands[0], math.Inf(-1)))
	default:
		f.sets[int32(len(f.forks))] = slices.Sorted(slices.Values(operands))
	}
	if mode == "BRANCH_NEQ" || (mode == "BRANCH_GT" || mode == "BRANCH_GTE") && !math.IsNaN(operands[0]) {
		k.links[wayLow], k.links[wayHigh] = no, yes
	}
	f.forks, f.features = append(f.forks, k), max(f.features, feature+1)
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
		return slices.DeleteFunc(k.links[:wayMissing], func(link int32) bool { return link < 0 })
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

// scores returns what the trees give each sample for each target.
func (f *forest) scores(x *value) *value {
	x = samples(x)
	rows, width := x.Shape()[0], x.Shape()[1]
	require(width >= f.features,
		fault.Shape, "the trees use %d features, and the input has shape %v", f.features, x.Shape())
	t := either(x.DType() == dtype.Float64, dtype.Float64, dtype.Float32)
	predict := either(t == dtype.Float64, predictRows[float64], predictRows[float32])
	sums := routine(t, []int{rows, f.targets}, func(x device.Executor, out array.Array, in []array.Array) error {
		return x.For(rows, 20*len(f.roots), func(lo, hi int) error {
			var voted []bool
			var err error
			if f.aggregate == "MAX" || f.aggregate == "MIN" {
				voted, err = device.Scratch[bool](x, min(rowsAtOnce, hi-lo)*f.targets)
			}
			for ; lo < hi && err == nil; lo += rowsAtOnce {
				predict(f, out, in[0], voted, lo, min(lo+rowsAtOnce, hi))
			}
			return err
		})
	}, op.As(x, t))
	if f.aggregate == "AVERAGE" {
		return op.Div.Of(sums, max(len(f.roots), 1))
	}
	return sums
}

// rowsAtOnce is how many samples walk one tree while it is in the cache.
const rowsAtOnce = 128

// predictRows adds in the input's type and in the trees' order, so that ties fall
// as they do in other runtimes. voted has room for a flag on each score, unless votes add up.
func predictRows[F float32 | float64](f *forest, out, in array.Array, voted []bool, lo, hi int) {
	x, width := array.Elements[F](in), in.Shape[1]
	scores := array.Elements[F](out)[lo*f.targets : hi*f.targets]
	clear(scores)
	links := make([]int32, hi-lo, rowsAtOnce)
	greatest := f.aggregate == "MAX"
	clear(voted)
	for _, root := range f.roots {
		descend(f, root, links, x[lo*width:], width)
		for row, link := range links {
			for _, v := range f.leaves[^link] {
				switch i, weight := row*f.targets+v.target, F(v.weight); {
				case voted == nil:
					scores[i] += weight
				case !voted[i] || weight > scores[i] == greatest:
					scores[i], voted[i] = weight, true
				}
			}
		}
	}
}

// descend finds the link to the leaf that each sample reaches from a root. The samples
// go down a level together, and no branch depends on a comparison, which a processor
// could not predict: so their walks overlap.
func descend[F float32 | float64](f *forest, root int32, links []int32, samples []F, width int) {
	var rows [rowsAtOnce]uint8
	for i := range links {
		links[i], rows[i] = root, uint8(i)
	}
	for walking := rows[:either(root >= 0, len(links), 0)]; len(walking) > 0; {
		left := 0
		for _, row := range walking {
			k := &f.forks[links[row]]
			x := float64(samples[int(row)*width+int(k.feature)])
			way := wayOf(x > k.threshold)
			if math.IsNaN(x) || math.IsNaN(k.threshold) {
				way = f.unordered(links[row], x)
			}
			links[row], walking[left] = k.links[way], row
			left += int(uint32(^links[row]) >> 31)
		}
		walking = walking[:left]
	}
}

func wayOf(above bool) int {
	if above {
		return wayHigh
	}
	return wayLow
}

// unordered returns the way out of a fork that no comparison decides.
func (f *forest) unordered(link int32, x float64) int {
	if math.IsNaN(x) {
		return wayMissing
	}
	_, member := slices.BinarySearch(f.sets[link], x)
	return either(member, wayLow, wayHigh)
}
