package onnx_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// overlapOf is the intersection over the union of two boxes, given by opposite corners.
func overlapOf(a, b []float32) float32 {
	shared, areaA, areaB := float32(1), float32(1), float32(1)
	for i := range 2 {
		lowA, highA, lowB, highB := min(a[i], a[i+2]), max(a[i], a[i+2]), min(b[i], b[i+2]), max(b[i], b[i+2])
		shared *= max(0, min(highA, highB)-max(lowA, lowB))
		areaA, areaB = areaA*(highA-lowA), areaB*(highB-lowB)
	}
	return shared / (areaA + areaB - shared)
}

func TestSuppressionKeepsWhatComparingEveryPairDoes(t *testing.T) {
	const images, classes, count, least = 2, 3, 300, 0
	for seed, c := range []struct {
		origin, unit, limit float32
		most, centred       int
	}{
		{-20, 1, 0, count, 0}, {-20, 1, 0.25, count, 0}, {-5, 0.25, 0.125, 70, 1},
		{4090, 0.5, 0.125, count, 0}, {-4110, 0.5, 0, count, 1},
	} {
		// On a grid, areas are exact, and many boxes are flipped, empty or just touching.
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		draw := func(from, to int) float32 { return float32(from + r.IntN(to-from)) }
		var corners, centres, scores []float32
		for range images * count {
			y, x := c.origin+c.unit*draw(0, 40), c.origin+c.unit*draw(0, 40)
			h, w := c.unit*draw(-6, 7), c.unit*draw(-6, 7)
			corners = append(corners, y, x, y+h, x+w)
			centres = append(centres, x+w/2, y+h/2, max(w, -w), max(h, -h))
		}
		for range images * classes * count {
			scores = append(scores, draw(-2, 20))
		}
		var want []int64
		for line := range images * classes {
			box := func(i int) []float32 { return corners[4*(line/classes*count+i):] }
			score, order, kept := scores[line*count:], r.Perm(count), []int(nil)
			slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(score[j], score[i]), i-j) })
			for _, i := range order {
				hides := func(j int) bool { return overlapOf(box(i), box(j)) > c.limit }
				if score[i] > least && len(kept) < c.most && !slices.ContainsFunc(kept, hides) {
					kept, want = append(kept, i), append(want, int64(line/classes), int64(line%classes), int64(i))
				}
			}
			if len(kept) <= 64 {
				t.Fatalf("%v: only %d boxes are kept, which one word of bits can stand for", c, len(kept))
			}
		}
		boxes := weft.FromSlice([][]float32{corners, centres}[c.centred], images, count, 4)
		row(11, nodeOf("y = NonMaxSuppression boxes scores most overlap least", "center_point_box", c.centred),
			boxes, weft.FromSlice(scores, images, classes, count), i64(int64(c.most)), f32(c.limit), f32(least),
			i64(want...).Reshape(-1, 3)).holds(t)
	}
}
