package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

func init() {
	define(classical+"TreeEnsembleRegressor", 1, "N -> float32", func(n *Node) kernel {
		f := readNumberedTrees(n, "target", n.int("n_targets", 1),
			n.choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX"))
		base, transform := reals(n, "base_values"), readTransform(n)
		return func(c *call) *value { return transform.apply(shifted(f.scores(c.in[0]), base)) }
	})
	define(classical+"TreeEnsembleClassifier", 1, "N -> _?, float32?", treeClassifier)
	define(classical+"TreeEnsemble", 5, "F -> F", func(n *Node) kernel {
		f := readLinkedTrees(n)
		transform := transform(coded(n, "post_transform", n.int("post_transform", 0), transforms))
		return func(c *call) *value { return transform.apply(f.scores(c.in[0])) }
	})
}

// coded returns the option that an attribute gives by its position.
func coded(n *Node, name string, code int, options []string) string {
	if code < 0 || code >= len(options) {
		n.refuse("%s %d is not supported", name, code)
		return options[0]
	}
	return options[code]
}

// reals reads a list of floats, which may be given as a tensor for more precision.
func reals(n *Node, name string) []float64 {
	list, precise := n.floats(name), n.tensor(name+"_as_tensor")
	require(len(list) == 0 || precise == nil, fault.Format, "%s is given twice", name)
	return either(precise != nil, floats(precise), doubles(list))
}

// shifted adds a number to each column, if there are any.
func shifted(scores *value, base []float64) *value {
	if len(base) == 0 {
		return scores
	}
	return plus(scores, op.As(constant(base), scores.DType()))
}

func requireParallel(prefix string, lengths ...int) {
	require(slices.Min(lengths) == slices.Max(lengths),
		fault.Format, "the %s_ attributes differ in length: %v", prefix, lengths)
}

// missingIsYes reads whether a missing value passes the test of each of so many nodes.
func missingIsYes(n *Node, count int) []int {
	n.ignore("nodes_hitrates", "nodes_hitrates_as_tensor") // They are hints for speed.
	flags := n.ints("nodes_missing_value_tracks_true")
	return either(len(flags) == 0, make([]int, count), flags)
}

// readNumberedTrees reads trees whose nodes refer to each other by number. The
// attributes for the leaves' votes start with the prefix.
func readNumberedTrees(n *Node, prefix string, targets int, aggregate string) *walker {
	trees, numbers, modes := n.ints("nodes_treeids"), n.ints("nodes_nodeids"), n.texts("nodes_modes")
	features, thresholds, missing := n.ints("nodes_featureids"), reals(n, "nodes_values"), missingIsYes(n, len(trees))
	yes, no := n.ints("nodes_truenodeids"), n.ints("nodes_falsenodeids")
	requireParallel("nodes", len(trees), len(numbers), len(modes), len(features), len(thresholds),
		len(missing), len(yes), len(no))

	isLeaf := func(mode string) bool { return mode == "LEAF" }
	f := newForest(len(slices.DeleteFunc(slices.Clone(modes), isLeaf)), targets, aggregate)
	links, rooted := make(map[[2]int]int32, len(trees)), map[int]bool{}
	for i, tree := range trees {
		link := int32(i - len(f.leaves))
		if isLeaf(modes[i]) {
			link, f.leaves = ^int32(len(f.leaves)), append(f.leaves, nil)
		}
		links[[2]int{tree, numbers[i]}] = link
		require(len(links) > i, fault.Format, "tree %d has two nodes numbered %d", tree, numbers[i])
		if !rooted[tree] {
			rooted[tree], f.roots = true, append(f.roots, link)
		}
	}
	find := func(tree, number int) int32 {
		link, ok := links[[2]int{tree, number}]
		require(ok, fault.Format, "tree %d has no node %d", tree, number)
		return link
	}
	for i, mode := range modes {
		if !isLeaf(mode) {
			require(slices.Contains(forkModes[:6], mode),
				fault.Unsupported, "the mode %q of a tree's node is not supported", mode)
			k := f.test(mode, features[i], thresholds[i:i+1],
				find(trees[i], yes[i]), find(trees[i], no[i]), missing[i] != 0)
			f.forks[find(trees[i], numbers[i])] = k
		}
	}

	trees, numbers = n.ints(prefix+"_treeids"), n.ints(prefix+"_nodeids")
	voted, weights := n.ints(prefix+"_ids"), reals(n, prefix+"_weights")
	requireParallel(prefix, len(trees), len(numbers), len(voted), len(weights))
	for i, tree := range trees {
		// Some converters give forks votes too, which no walk collects.
		if link := find(tree, numbers[i]); link < 0 {
			f.leaves[^link] = append(f.leaves[^link], vote{voted[i], weights[i]})
		}
	}
	return f.walker()
}

// readLinkedTrees reads trees whose nodes refer to each other by position.
func readLinkedTrees(n *Node) *walker {
	aggregate := coded(n, "aggregate_function", n.int("aggregate_function", 1),
		[]string{"AVERAGE", "SUM", "MIN", "MAX"})
	modes, features := ints(n.tensor("nodes_modes")), n.ints("nodes_featureids")
	f := newForest(len(modes), n.int("n_targets", 1), aggregate)
	voted, weights := n.ints("leaf_targetids"), floats(n.tensor("leaf_weights"))
	requireParallel("leaf", len(voted), len(weights))
	for i, target := range voted {
		f.leaves = append(f.leaves, []vote{{target, weights[i]}})
	}
	splits := floats(n.tensor("nodes_splits"))
	yes, yesIsLeaf := n.ints("nodes_truenodeids"), n.ints("nodes_trueleafs")
	no, noIsLeaf := n.ints("nodes_falsenodeids"), n.ints("nodes_falseleafs")
	missing, members := missingIsYes(n, len(modes)), floats(n.tensor("membership_values"))
	requireParallel("nodes", len(modes), len(features), len(splits),
		len(yes), len(yesIsLeaf), len(no), len(noIsLeaf), len(missing))
	link := func(at, isLeaf int) int32 {
		require(at >= 0 && at < either(isLeaf != 0, len(voted), len(modes)),
			fault.Format, "a tree refers to a node or leaf %d that is not there", at)
		return int32(either(isLeaf != 0, ^at, at))
	}
	for i, code := range modes {
		mode, operands := coded(n, "the mode of a tree's node", code, forkModes), splits[i:i+1]
		if mode == "BRANCH_MEMBER" {
			end := slices.IndexFunc(members, math.IsNaN)
			require(end >= 0, fault.Format, "membership_values has too few sets, of which each ends in NaN")
			operands, members = members[:end], members[end+1:]
		}
		k := f.test(mode, features[i], operands, link(yes[i], yesIsLeaf[i]), link(no[i], noIsLeaf[i]), missing[i] != 0)
		f.forks[i] = k
	}
	f.roots = mapped(n.ints("tree_roots"), func(at int) int32 { return link(at, 0) })
	return f.walker()
}

func treeClassifier(n *Node) kernels {
	labels, base, transform := classifierLabels(n, "classlabels_int64s"), reals(n, "base_values"), readTransform(n)
	f, voted := readNumberedTrees(n, "class", labels.Shape()[0], "SUM"), slices.Compact(n.ints("class_ids"))
	lone := f.targets == 2 && len(voted) == 1
	if lone && len(base) > either(voted[0] == 0, 1, 0) {
		n.refuse("base_values of length %d is ambiguous where the leaves vote only for class %d of two",
			len(base), voted[0])
	}
	if !lone || voted[0] != 0 {
		return func(c *call) []*value {
			scores := shifted(f.scores(c.in[0]), base)
			return []*value{bestLabel(labels, scores), transform.apply(scores)}
		}
	}
	// Of two classes, converters score only the second, under the first number. A forest's score
	// is a probability. Boosting's is a margin, and shows by a transform, a base or a negative leaf.
	margin := transform != "NONE" || len(base) > 0 || slices.Min(reals(n, "class_weights")) < 0
	both := transform.forTwoClasses(n, margin)
	return func(c *call) []*value {
		second := shifted(op.Narrow(f.scores(c.in[0]), 1, 0, 1), base)
		return []*value{labelAbove(labels, second, either(margin, 0, 0.5)), both(second)}
	}
}
