package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
)

const slowestSteps = 10

// profile is the steps of one run.
type profile []weft.Timing

func (p profile) text(w io.Writer) {
	var total time.Duration
	times, counts := map[string]time.Duration{}, map[string]int{}
	for _, step := range p {
		total += step.Duration
		times[fusedName(step)] += step.Duration
		counts[fusedName(step)]++
	}
	share := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(total, 1)) }

	fmt.Fprintln(w, "time\tshare\tsteps\top")
	for _, name := range largestFirst(times) {
		fmt.Fprintf(w, "%s\t%4.1f%%\t%d\t%s\n", brief(times[name]), share(times[name]), counts[name], name)
	}
	fmt.Fprintf(w, "%s\t\t%d\ttotal\n", brief(total), len(p))

	fmt.Fprintln(w, "\ntime\tshare\tslowest steps")
	steps := slices.SortedStableFunc(slices.Values(p), func(a, b weft.Timing) int {
		return cmp.Compare(b.Duration, a.Duration)
	})
	for _, step := range steps[:min(len(steps), slowestSteps)] {
		fmt.Fprintf(w, "%s\t%4.1f%%\t%s\t%s\n",
			brief(step.Duration), share(step.Duration), fusedName(step), printable(step.Source))
	}
}

// fusedName names a step, and marks one for which a GPU needed the CPU.
func fusedName(step weft.Timing) string {
	if step.OnHost {
		return opNames(step) + " (on the CPU)"
	}
	return opNames(step)
}

// opNames joins the first few of a step's ops.
func opNames(step weft.Timing) string {
	const most = 4
	name := printable(strings.Join(step.Ops[:min(len(step.Ops), most)], "+"))
	if len(step.Ops) > most {
		name += "+…"
	}
	return name
}

// largestFirst returns the keys in order of their values, and then of their names.
func largestFirst[N cmp.Ordered](m map[string]N) []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
}
