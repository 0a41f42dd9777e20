package expr

import (
	"math/big"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// attribute returns a property of a tensor, or nil if the tensor's type leaves it open.
type attribute func(x *graph.Value) any

var attributes = map[string]attribute{
	"T":  func(x *graph.Value) any { return op.Transpose.Of(x) },
	"mT": func(x *graph.Value) any { return op.MatrixTranspose.Of(x) },
	"dtype": func(x *graph.Value) any {
		if x.DType() == dtype.Invalid {
			return nil
		}
		return x.DType()
	},
	"ndim": func(x *graph.Value) any {
		if x.Type().Unranked {
			return nil
		}
		return big.NewInt(int64(x.Rank()))
	},
	"size": func(x *graph.Value) any {
		if !x.Type().Known() {
			return op.Count.Of(x)
		}
		return big.NewInt(int64(shape.Size(x.Shape())))
	},
	"shape": func(x *graph.Value) any {
		if x.Type().Unranked {
			return nil
		}
		sizes := make(tuple, x.Rank())
		for axis, n := range x.Shape() {
			sizes[axis] = big.NewInt(int64(n))
			if n < 0 {
				sizes[axis] = op.Dim(x, axis)
			}
		}
		return sizes
	},
}

func (a attribute) apply(args []any) (any, error) {
	x := tensor(args[0])
	if x.Err() != nil {
		return nil, x.Err()
	}
	if value := a(x); value != nil {
		return value, nil
	}
	return nil, fault.New(fault.Trace, "the type and rank of this tensor are not known before it has data")
}
