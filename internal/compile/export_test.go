package compile

import (
	"context"

	"github.com/weft/weft/internal/graph"
)

// PlanBytes returns what the program takes the plan for some inputs to keep.
func (p *Program) PlanBytes(ctx context.Context, in ...*graph.Value) (int, error) {
	s, err := p.segment(ctx, nil, arguments{values: in})
	if err != nil {
		return 0, err
	}
	return s.bytes(), nil
}
