package op

import "github.com/weft/weft/internal/graph"

// HasBatchRule reports whether Vmap applies a primitive to a whole batch at once.
func HasBatchRule(o *graph.Op) bool { return batchRuleOf(o) != nil }
