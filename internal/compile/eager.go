package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// worthFusing is the size of an operand from which an eager composite saves more
// on its intermediates than it costs to plan.
const worthFusing = 1 << 16

type fusedKey struct {
	op             *graph.Op
	placed, device device.Device
	arguments      string
}

// The programs of eager calls share one budget for their plans.
var (
	fusedShared = NewShared()
	fused       = cache.New[fusedKey, *Program](256)
)

// Eager returns the environment in which large eager calls of composite ops run
// as programs, and so make no intermediates.
func Eager(ctx context.Context) *graph.Env { return &graph.Env{Context: ctx, Fuse: fuse} }

// fuse declines a small call, and one with a fault in its arguments, whose error
// is clearer op by op.
func fuse(c *graph.Call) ([]*graph.Value, error) {
	d, err := graph.DeviceOf(c.In)
	if err != nil || !isLarge(c) {
		return nil, nil //nolint:nilerr // Op by op, the call fails again.
	}
	if slices.ContainsFunc(c.In, (*graph.Value).Traced) {
		return op.FusedOnTape(c, Eager(context.Background())) // The backward pass may outlast this context.
	}
	if c.Op.Generates {
		for i, v := range c.In {
			c.In[i] = v.As(v.DType()) // As an input, another seed needs no other program.
		}
	}
	key := fmt.Appendf(AppendSignature(nil, c.In), "%#v", c.Attrs)
	var in []*graph.Value
	for i, v := range c.In {
		if a, _ := v.Data(); v.Bare() {
			key = fmt.Appendf(key, " %d:%#v", i, a.Get(a.Offset))
		} else {
			in = append(in, v)
		}
	}
	p, err := fused.GetOrMake(fusedKey{c.Op, d, graph.OrDefault(d), string(key)}, func() (*Program, error) {
		trace := graph.Record()
		traced := graph.Call{Op: c.Op, Attrs: c.Attrs}
		for i, v := range c.In {
			if !v.Bare() {
				v = trace.Input(strconv.Itoa(i), v.Type())
			}
			traced.In = append(traced.In, v)
		}
		var outputs []graph.Port
		for _, v := range traced.Apply() {
			outputs = append(outputs, graph.Port{Value: v})
		}
		g, err := trace.Finish(outputs)
		if err != nil {
			return nil, err
		}
		return fusedShared.Program(g, d), nil
	})
	var out []*graph.Value
	if err == nil {
		out, err = p.Run(c.Context(), in, Options{})
	}
	if errors.Is(err, fault.Limit) || err != nil && c.Context().Err() != nil {
		return nil, graph.Cause(err)
	}
	return out, nil
}

func isLarge(c *graph.Call) bool {
	if c.Op.Generates {
		result, err := c.Op.Infer(c)
		return err == nil && shape.CheckLimits(result.Shape) == nil && shape.Size(result.Shape) >= worthFusing
	}
	if c.Op.Intermediate != nil && c.Op.Intermediate(c) >= worthFusing {
		return true
	}
	return slices.ContainsFunc(c.In, func(v *graph.Value) bool { return shape.Size(v.Shape()) >= worthFusing })
}
