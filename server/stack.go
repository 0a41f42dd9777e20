package server

import (
	"context"
	"slices"

	"github.com/weft/weft"
)

// tensorModel runs requests of tensors. It never joins them along the model's own axis, where the model might mix
// them. They are stacked along a new one, which [weft.Graph.Vmap] keeps out of the model's reach.
type tensorModel struct {
	alone   *weft.Program
	stacked *weft.Program // It is nil for a graph that cannot be mapped.
}

func compileTensors(ctx context.Context, g *weft.Graph, opts []weft.CompileOption) (m tensorModel, err error) {
	if m.alone, err = g.Compile(ctx, opts...); err != nil {
		return m, err
	}
	if mapped, unmappable := g.Vmap(); unmappable == nil {
		m.stacked, err = mapped.Compile(ctx, opts...)
	}
	return m, err
}

// run computes requests whose inputs have the same names, types and shapes.
func (m tensorModel) run(ctx context.Context, requests []weft.Values) ([]weft.Values, error) {
	if len(requests) == 1 {
		out, err := m.alone.Run(ctx, requests[0])
		return []weft.Values{out}, err
	}
	in, parts := make(weft.Values, len(requests[0])), make([]*weft.Tensor, len(requests))
	for name := range requests[0] {
		for i, request := range requests {
			parts[i] = request[name]
		}
		in[name] = weft.Stack(0, parts...)
	}
	out, err := m.stacked.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	results := make([]weft.Values, len(requests))
	for i := range results {
		results[i] = make(weft.Values, len(out))
		for name, y := range out {
			results[i][name] = y.Slice(weft.At(i))
		}
	}
	return results, nil
}

// warm runs the model on zeros, which generates its code and packs its weights. Nothing says which
// sizes a model needs where it leaves them open, so it tries a few.
func (m tensorModel) warm(ctx context.Context, inputs []weft.Port) (err error) {
	for _, open := range []struct{ first, others int }{{1, 1}, {1, 64}, {64, 64}} {
		in, elements := weft.Values{}, 0
		for _, port := range inputs {
			sizes := port.Type.Shape()
			for axis, size := range sizes {
				if size < 0 && axis == 0 {
					sizes[axis] = open.first
				} else if size < 0 {
					sizes[axis] = open.others
				}
			}
			in[port.Name] = weft.Zeros(port.Type.DType(), sizes...)
			elements += in[port.Name].Size()
		}
		if _, err = m.alone.Run(ctx, in); err != nil {
			continue
		}
		if m.stacked != nil && 2*elements <= batchSize {
			_, _ = m.run(ctx, slices.Repeat([]weft.Values{in}, 2)) // Requests that fail together run alone.
		}
		break
	}
	return err
}
