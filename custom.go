package weft

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Op is an op written in Go, for what cannot be composed of others. It works
// eagerly, in graphs and in compiled code, where it is a step that does not fuse.
//
// Its functions must be pure and safe for concurrent use: a call on constants is
// made only once, and one whose result is not used is not made at all. A panic in
// one of them reaches the goroutine that applied the op or ran the program.
type Op struct {
	// Name stands for the op in errors, listings and profiles.
	Name string

	// Infer returns the type of the result from those of the operands, whose element
	// types and ranks are known. Where all their sizes are known too, so must the
	// result's be.
	Infer func(in []Type) (Type, error)

	// Run returns the result, of the type that Infer gives. The operands are dense
	// and on the host, so [View] works on them. Run must not change or keep them.
	Run func(ctx context.Context, in []*Tensor) (*Tensor, error)

	// Grad is optional. Without it, a gradient through the op is an error.
	Grad GradRule
}

// Apply applies the op. Each operand is a *Tensor or anything that [From] takes, and
// a []*Tensor stands for its members.
func (o Op) Apply(operands ...any) *Tensor {
	if o.Name == "" || o.Infer == nil || o.Run == nil {
		return failed(o.Name, fault.New(fault.Argument, "an op needs a Name, an Infer and a Run"))
	}
	primitive := &graph.Op{
		Name: o.Name, Params: []graph.Param{graph.Tensors("operands")},
		Infer: o.infer, Routine: o.run, NeedsRank: true,
	}
	if o.Grad != nil {
		primitive.Grads = func(c *graph.Call, y, g *graph.Value) []*graph.Value { return o.Grad.partials(c.In, y, g) }
	}
	return apply(primitive, spread(operands))
}

func (o Op) infer(c *graph.Call) (graph.Type, error) {
	in, known := make([]Type, len(c.In)), true
	var symbols []string
	for i, v := range c.In {
		in[i], known = publicType(v.Type(), v.Symbols()), known && v.Type().Known()
		if len(v.Symbols()) > 0 {
			symbols = v.Symbols()
		}
	}
	result, err := o.Infer(in)
	if err != nil || result.err != nil {
		return graph.Type{}, cmp.Or(err, result.err)
	}
	t := result.engine(func(name string) int {
		if i := slices.Index(symbols, name); i >= 0 {
			return shape.Symbol(i)
		}
		return shape.Unknown
	})
	if known && !t.Known() {
		return t, fault.New(fault.Shape, "Infer gives %s for %s, which leaves something open", result, in)
	}
	return t, nil
}

func (o Op) run(_ *graph.Call, x device.Executor, out array.Array, operands []array.Array) error {
	in := make([]*Tensor, len(operands))
	for i, a := range operands {
		in[i] = tensor(graph.FromArray(a))
	}
	result, err := o.Run(x.Context(), in)
	if err != nil {
		return err
	}
	dst := tensor(graph.FromArray(out))
	var kind error
	switch {
	case result.Err() != nil:
		return result.Err()
	case result.DType() != dst.DType():
		kind = fault.DType
	case !slices.Equal(result.Shape(), dst.Shape()):
		kind = fault.Shape
	default:
		return dst.value().Assign(x.Context(), result.value())
	}
	return fault.New(kind, "Run gives %s, but Infer gives %s", result.Type(), dst.Type())
}
