package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// Mode is a way to run a case.
type Mode string

// The modes.
const (
	Eager    Mode = "eager"
	Compiled Mode = "compiled"
)

// Run checks every case on a device in both modes, with a subtest for each family and mode.
func Run(t *testing.T, device *weft.Device) {
	for _, family := range Families(t) {
		for _, mode := range []Mode{Eager, Compiled} {
			t.Run(family.Name+"/"+string(mode), func(t *testing.T) {
				for _, c := range family.Cases {
					if err := c.Check(t.Context(), device, mode); err != nil {
						t.Errorf("%s: %s: %v", c.ID, c.Expr, err)
					}
				}
			})
		}
	}
}

// Check runs the case, and returns an error unless its outcome is the expected one.
func (c *Case) Check(ctx context.Context, device *weft.Device, mode Mode) error {
	// A case that is to fail must do so for its operands, not for a missing function.
	e, err := expr.Parse(c.Expr)
	if err != nil {
		return err
	}
	got, err := c.evaluate(ctx, e, device, mode)
	switch {
	case c.Error && err == nil:
		return errors.New("the expression was not refused")
	case c.Error:
		return nil
	case err != nil:
		return err
	default:
		return c.compare(bridge.Value(got), bridge.Value(c.Want.Tensor))
	}
}

func (c *Case) evaluate(ctx context.Context, e *expr.Expr, device *weft.Device, mode Mode) (*weft.Tensor, error) {
	fn := e.Eval
	if c.Wrt != "" {
		fn = func(in weft.Values) *weft.Tensor {
			_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
				watched := maps.Clone(in)
				watched[c.Wrt] = x
				return e.Eval(watched).Sum()
			}, in[c.Wrt])
			return grad
		}
	}
	in := weft.Values{}
	for name, t := range c.Inputs {
		in[name] = t.To(device)
	}
	if mode == Compiled {
		return weft.Compile(fn, weft.On(device)).Run(ctx, in)
	}
	got := fn(in)
	return got, got.Err()
}

func (c *Case) compare(got, want *graph.Value) error {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %s%v, want %s%v", got.DType(), got.Shape(), want.DType(), want.Shape())
	}
	a, errA := got.Dense()
	b, errB := want.Dense()
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	for i := range a.Size() {
		x, y := a.Get(a.Offset+i), b.Get(b.Offset+i)
		if x != y && (!a.DType.IsFloat() || !c.near(a.Float(a.Offset+i), b.Float(b.Offset+i))) {
			return fmt.Errorf("element %d is %v, want %v", i, x, y)
		}
	}
	return nil
}

func (c *Case) near(got, want float64) bool {
	if math.IsNaN(want) {
		return math.IsNaN(got)
	}
	return !math.IsInf(want, 0) && math.Abs(got-want) <= c.ATol+c.RTol*math.Abs(want)
}
