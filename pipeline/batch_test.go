package pipeline

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBatchesCoverEachTextOnceWithLittlePaddingAndFewSizes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	lengths, tokens := make([]int, 1000), 0
	for i := range lengths {
		lengths[i] = 3 + rng.IntN(1+rng.IntN(400))
		tokens += lengths[i]
	}
	batches, padded, sizes := byLength(lengths, 0, true), 0, map[int]bool{}
	for _, batch := range batches {
		padded, sizes[len(batch)] = padded+len(batch)*lengths[batch[0]], true
	}
	for want, got := range slices.Sorted(slices.Values(slices.Concat(batches...))) {
		if got != want {
			t.Fatalf("text %d is missing or repeated", want)
		}
	}
	if padded < tokens || padded > tokens*103/100 || len(sizes) > 8 || len(batches) > len(lengths)/3 {
		t.Errorf("%d tokens became %d, in %d batches of the sizes %v", tokens, padded, len(batches), sizes)
	}
}
