package compile

import "context"

const maxFamilies = 256

type family struct{}
type span struct{}

func (p *Program) fromSpan(context.Context, *segment, uint64, arguments) (*segment, bool, error) {
	return nil, false, nil
}
