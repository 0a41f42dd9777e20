package op

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/graph"
)

// band is a rectangle of the scores: some queries by some keys.
type band struct{ firstQuery, endQuery, firstKey, endKey int }

// bands cuts the rows of the scores into runs, each without the columns that are hidden
// from all its rows. For a long causal attention, that saves about 40% of the work.
// Any other is one band. The widest comes first, so that its scratch memory serves all.
func (a attending) bands(o orientation) []band {
	// With these, a band has enough rows for a chain, and there are four to seven.
	const shortest, fewest = 512, 4
	queries, keys := positionCount(a.q), positionCount(a.k)
	offset, known := a.knownOffset()
	if !known || offset < 0 || offset > queries/fewest || keys != queries+offset || queries < shortest {
		return []band{a.whole()}
	}
	height := 1 << (bits.Len(uint(queries/fewest)) - 1)
	var bands []band
	for first := 0; first+height <= queries; first += height {
		if o == byQuery {
			bands = append(bands, band{first, first + height, 0, first + height + offset})
		} else {
			bands = append(bands, band{max(0, first-offset), queries, first, first + height})
		}
	}
	last := &bands[len(bands)-1]
	last.endQuery, last.endKey = queries, keys
	if o == byQuery {
		slices.Reverse(bands)
	}
	return bands
}

func (a attending) whole() band { return band{0, positionCount(a.q), 0, positionCount(a.k)} }

// ofQueries returns the rows of x that belong to the band's queries.
func (b band) ofQueries(x *value) *value { return narrowed(x, -2, b.firstQuery, b.endQuery) }

// narrowed returns part of an axis that counts from the end, unless x is broadcast along it.
func narrowed(x *value, axis, first, end int) *value {
	if x == nil || x.Rank() < -axis {
		return x
	}
	axis += x.Rank()
	if n := x.Shape()[axis]; n == 1 || n == end-first {
		return x
	}
	return Narrow(x, axis, first, end)
}

// within returns the attention of the band's queries on its keys.
func (a attending) within(b band) attending {
	a.q, a.k, a.v = b.ofQueries(a.q), narrowed(a.k, -2, b.firstKey, b.endKey), narrowed(a.v, -2, b.firstKey, b.endKey)
	a.mask = narrowed(b.ofQueries(a.mask), -1, b.firstKey, b.endKey)
	if offset, known := a.knownOffset(); known {
		a.offset = graph.Operand(offset + b.firstQuery - b.firstKey)
	}
	return a
}

// join returns the rows that the bands gave as one tensor.
func (o orientation) join(parts []*value) *value {
	if len(parts) == 1 {
		return parts[0]
	}
	if o == byQuery {
		slices.Reverse(parts)
	}
	return Concat.Of(parts, -2)
}

// resultInBands is [attending.result] for long sequences.
func (a attending) resultInBands() *value {
	var parts []*value
	for _, b := range a.bands(byQuery) {
		parts = append(parts, a.within(b).result())
	}
	return byQuery.join(parts)
}
