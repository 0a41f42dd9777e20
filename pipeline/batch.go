package pipeline

import (
	"cmp"
	"context"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// batchTokens is enough for products to run at their full speed, and keeps their operands in the cache.
	batchTokens = 1024
	// freePadding is the tokens that take as long as one more run does in reading the weights.
	freePadding = 24
)

// byLength divides texts of some lengths into batches of their positions, in each of which the longest is first.
// A batch has the fixed number of rows at most, if that is not 0. Unless it pads, its texts are of one length.
func byLength(lengths []int, fixed int, pads bool) (batches [][]int) {
	order := make([]int, len(lengths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })
	for len(order) > 0 {
		longest := lengths[order[0]]
		most := min(len(order), cmp.Or(fixed, batchTokens/longest))
		rows, padding := 1, 0
		for ; rows < most; rows++ {
			padding += longest - lengths[order[rows]]
			if padding > 0 && !pads || padding > freePadding && fixed == 0 {
				break
			}
		}
		if fixed == 0 && rows < len(order) {
			rows = 1 << (bits.Len(uint(rows)) - 1) // One plan serves many lengths, but only one number of rows.
		}
		batches, order = append(batches, order[:rows]), order[rows:]
	}
	return batches
}

// concurrently calls do for each position below n, until one fails. Whole runs side by side keep the
// cores busier than one run does, whose threads wait for each other after every step.
func concurrently(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				if err := do(ctx, i); err != nil {
					stop(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
