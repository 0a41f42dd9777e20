package kernel

import "math"

// ByteSums is how a processor adds up the products of a tile of uint8.
type ByteSums uint8

// The ways of adding them.
const (
	NoBytes ByteSums = iota // It has no such tile.
	InPairs                 // Each two go to 16 bits, which can overflow. The tile follows [Mark]s.
	InQuads                 // Each four go to 32 bits.
)

// Mark says what a tile that sums [InPairs] does at a row of its panel. Moving the 16-bit sums to
// 32 bits takes as long as multiplying, and the weights tell how long that can wait for any input.
//
// Part of a stretch that cannot overflow cannot either. So a call may start at any row, and a
// tile of several panels may follow the greatest of their marks.
type Mark uint8

// The marks. No sum of Flush for the panels of a tile reaches Split.
const (
	Continue Mark = 0  // It adds the row to the sums.
	Flush    Mark = 1  // It empties them first.
	Split    Mark = 16 // Even one pair could overflow, so it also empties them between the two products.
)

// PairLimit is the most that the weights of either sign may add up to in one 16-bit sum.
const PairLimit = math.MaxInt16 / math.MaxUint8

// MarkRows fills in the mark of each row of a panel.
func MarkRows(marks []Mark, panel []int8) {
	width := len(panel) / len(marks)
	sums := make([]reach, width/2)
	for i := range marks {
		row := panel[i*width:][:width]
		if extend(sums, row) {
			marks[i] = Continue
			continue
		}
		clear(sums)
		marks[i] = Flush
		if !extend(sums, row) {
			marks[i] = Split // The sums stay beyond the limit, so the next row starts afresh.
		}
	}
}

// reach is the sum of the positive weights in a 16-bit sum, and that of the magnitudes of the others.
type reach struct{ up, down int32 }

// extend adds each pair of a row to its sum, and reports whether all are still within the limit.
func extend(sums []reach, row []int8) bool {
	var room int32 // Its sign is that of any room that is negative.
	for j := range sums {
		s, x, y := &sums[j], int32(row[2*j]), int32(row[2*j+1])
		s.up += max(x, 0) + max(y, 0)
		s.down -= min(x, 0) + min(y, 0)
		room |= (PairLimit - s.up) | (PairLimit - s.down)
	}
	return room >= 0
}
