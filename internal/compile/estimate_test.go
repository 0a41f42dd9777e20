package compile_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/testing/spy"
)

// The caches are bounded by estimates, so the bounds mean only as much as these do.
func TestEstimatesOfPlansAndGraphsAreNearWhatTheyKeep(t *testing.T) {
	const copies = 50
	for name, c := range map[string]struct {
		rows int
		fn   func(tensor) []tensor
	}{
		"one step": {10, func(x tensor) []tensor { return []tensor{x.Neg()} }},
		"layers":   {10, block},
		"chains":   {7001, block},
	} {
		near := func(what string, estimate int, keep func() any) {
			keep() // It generates the code and packs the weights.
			before, kept := spy.LiveBytes(), make([]any, copies)
			for i := range kept {
				kept[i] = keep()
			}
			measured := (spy.LiveBytes(kept) - before) / copies
			if estimate < measured/2 || estimate > 4*measured {
				t.Errorf("%s: %s is taken for %d bytes, and keeps %d", name, what, estimate, measured)
			}
		}
		shared, g, x := compile.NewShared(), bridge.Graph(ofRows(t, c.fn)), weft.Zeros(weft.Float64, c.rows, columns)
		plan := func() int {
			bytes, err := shared.Program(g, nil).PlanBytes(t.Context(), bridge.Value(x))
			if err != nil {
				t.Fatal(err)
			}
			return bytes
		}
		near("a plan", plan(), func() any {
			plan()
			return shared
		})
		nodes, _ := shared.Program(g, nil).Bytes()
		near("a graph", nodes, func() any { return shared.Program(bridge.Graph(ofRows(t, c.fn)), nil) })
	}
}
