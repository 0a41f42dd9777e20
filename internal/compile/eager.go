package compile

import (
	"fmt"
	"strconv"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// worthFusing is the size of an operand from which an eager composite saves more
// on its intermediates than it costs to plan.
const worthFusing = 1 << 16

type fusedKey struct {
	op        *graph.Op
	device    device.Device
	arguments string
}

var fused = cache.New[fusedKey, *Program](256)

func init() { graph.Fuse = fuse }

// fuse runs an eager call of a composite op as a program. It returns nil for a
// small call, and for one that fails, whose error is clearer op by op.
func fuse(c *graph.Call) *graph.Value {
	large := false
	for _, v := range c.In {
		large = large || shape.Size(v.Shape()) >= worthFusing
	}
	d, err := graph.DeviceOf(c.In)
	if !large || err != nil {
		return nil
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
	p, err := fused.GetOrMake(fusedKey{c.Op, d, string(key)}, func() (*Program, error) {
		trace := graph.Record()
		traced := graph.Call{Op: c.Op, Attrs: c.Attrs}
		for i, v := range c.In {
			if !v.Bare() {
				v = trace.Input(strconv.Itoa(i), v.Type())
			}
			traced.In = append(traced.In, v)
		}
		g, err := trace.Finish([]graph.Port{{Value: traced.Apply()[0]}})
		if err != nil {
			return nil, err
		}
		return New(g, d), nil
	})
	if err != nil {
		return nil
	}
	out, err := p.Run(c.Context(), in, Options{})
	if err != nil {
		return nil
	}
	return out[0]
}
