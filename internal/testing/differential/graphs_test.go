package differential

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
)

var (
	firstSeed = flag.Int("seed", 0, "the seed of the first random graph")
	graphs    = flag.Int("graphs", 300, "how many random graphs to try")
	every     = flag.Bool("every", false, "make every value of a random graph an output, to find the node that differs")
)

// batch is how many graphs are on disk at a time.
const batch = 500

func TestRandomGraphsAgreeWithONNXRuntime(t *testing.T) {
	checkGraphs(t, interpreter(t, "WEFT_PYTHON"), "RandomGraphs")
}

// Those operators have many attributes each, and are too rare in other graphs to cover them.
func TestRandomNodesOfItsOwnOperatorsAgreeWithONNXRuntime(t *testing.T) {
	checkGraphs(t, interpreter(t, "WEFT_RECENT_PYTHON"), "RandomNodes", "--ops", "microsoft|dequantized")
}

func checkGraphs(t *testing.T, python, name string, options ...string) {
	if *every {
		options = append(options, "--every")
	}
	for first, end := *firstSeed, *firstSeed+*graphs; first < end; first += batch {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			args := append([]string{strconv.Itoa(first), strconv.Itoa(min(first+batch, end))}, options...)
			verify(t, generate(t, python, "make_graphs.py", args...), func(seed string) string {
				return "-run " + name + " -seed " + seed + " -graphs 1 -every -keep FOLDER"
			})
		})
	}
}
