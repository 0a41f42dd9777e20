package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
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

var errIncomplete = fault.New(fault.Argument, "an op needs a Name, an Infer and a Run")

// Apply applies the op. Each operand is a *Tensor or anything that [From] takes, and
// a []*Tensor stands for its members.
func (o Op) Apply(operands ...any) *Tensor {
	if o.Name == "" || o.Infer == nil || o.Run == nil {
		return failed(o.Name, errIncomplete)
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
	types, err := o.multiple().infer(c.In)
	if err != nil {
		return graph.Type{}, err
	}
	return types[0], nil
}

func (o Op) run(_ *graph.Call, x device.Executor, out array.Array, in []array.Array) error {
	return o.multiple().run(x, []array.Array{out}, in)
}

// multiple returns the op with lists of one result.
func (o Op) multiple() MultiOp {
	return MultiOp{
		Infer: func(in []Type) ([]Type, error) {
			t, err := o.Infer(in)
			return []Type{t}, err
		},
		Run: func(ctx context.Context, in []*Tensor) ([]*Tensor, error) {
			y, err := o.Run(ctx, in)
			return []*Tensor{y}, err
		},
	}
}

// MultiOp is an [Op] with several results, which one call of Run computes. None is of strings.
type MultiOp struct {
	Name  string
	Infer func(in []Type) ([]Type, error)
	Run   func(ctx context.Context, in []*Tensor) ([]*Tensor, error)
	// Grad is optional. It is a [GradRule] for what result i alone sends to each operand, and is called
	// for each result that has a gradient.
	Grad func(in, out []*Tensor, i int, grad *Tensor) []*Tensor
}

// Apply applies the op as [Op.Apply] does, to operands whose element types and ranks are known. If that
// fails before Infer has told the number of results, there is just one, which carries the error.
func (o MultiOp) Apply(operands ...any) []*Tensor {
	operands = spread(operands)
	in := make([]*graph.Value, len(operands))
	for i, x := range operands {
		in[i] = operand(x)
	}
	if err := graph.FirstError(in); err != nil {
		return []*Tensor{tensor(graph.Carry(err))}
	}
	if o.Name == "" || o.Infer == nil || o.Run == nil {
		return []*Tensor{failed(o.Name, errIncomplete)}
	}
	types, err := o.infer(in)
	if err != nil {
		return []*Tensor{failed(o.Name, err)}
	}
	return applyAll(op.Several(o.Name, types, o.infer, o.run, o.partials), len(types), operands)
}

func (o MultiOp) partials(in, out []*graph.Value, i int, g *graph.Value) []*graph.Value {
	if o.Grad == nil {
		return failAll(in, op.ErrNoGradient)
	}
	return checkPartials(o.Grad(tensors(in), tensors(out), i, tensor(op.As(g, out[i].DType()))), in, out[i], g)
}

func (o MultiOp) infer(operands []*graph.Value) ([]graph.Type, error) {
	in, known := make([]Type, len(operands)), true
	var symbols []string
	for i, v := range operands {
		in[i], known = publicType(v.Type(), v.Symbols()), known && v.Type().Known()
		if v.Type().Unranked || !v.DType().Valid() {
			return nil, fault.New(fault.Shape,
				"operand %d is %s: its element type and its rank must be known", i, in[i])
		}
		if len(v.Symbols()) > 0 {
			symbols = v.Symbols()
		}
	}
	results, err := o.Infer(in)
	if err != nil {
		return nil, err
	}
	types := make([]graph.Type, len(results))
	for i, result := range results {
		if result.err != nil {
			return nil, result.err
		}
		types[i] = result.engine(func(name string) int {
			if i := slices.Index(symbols, name); i >= 0 {
				return shape.Symbol(i)
			}
			return shape.Unknown
		})
		if known && !types[i].Known() {
			return nil, fault.New(fault.Shape, "Infer gives %s for %s, which leaves something open", result, in)
		}
	}
	return types, nil
}

func (o MultiOp) run(x device.Executor, out, operands []array.Array) error {
	in := make([]*Tensor, len(operands))
	for i, a := range operands {
		in[i] = tensor(graph.FromArray(a))
	}
	results, err := o.Run(x.Context(), in)
	if err == nil && len(results) != len(out) {
		err = fault.New(fault.Argument, "Run gives %d results, but Infer gives %d", len(results), len(out))
	}
	for i := 0; i < len(out) && err == nil; i++ {
		err = store(x.Context(), tensor(graph.FromArray(out[i])), results[i])
	}
	return err
}

// store copies a result of Run to the memory that was set aside for it.
func store(ctx context.Context, dst, result *Tensor) error {
	var kind error
	switch {
	case result.Err() != nil:
		return result.Err()
	case result.DType() != dst.DType():
		kind = fault.DType
	case !slices.Equal(result.Shape(), dst.Shape()):
		kind = fault.Shape
	default:
		return dst.value().Assign(ctx, result.value())
	}
	return fault.New(kind, "Run gives %s, but Infer gives %s", result.Type(), dst.Type())
}
