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
	python := interpreter(t, "WEFT_PYTHON")
	for first, end := *firstSeed, *firstSeed+*graphs; first < end; first += batch {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			args := []string{strconv.Itoa(first), strconv.Itoa(min(first+batch, end))}
			if *every {
				args = append(args, "--every")
			}
			verify(t, generate(t, python, "make_graphs.py", args...), func(seed string) string {
				return "-run RandomGraphs -seed " + seed + " -graphs 1 -every -keep FOLDER"
			})
		})
	}
}
