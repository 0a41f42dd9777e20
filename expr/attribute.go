package expr

import (
	"math/big"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// attribute returns a property of a tensor, or nil if the tensor's type leaves it open.
type attribute func(x *graph.Value) any

var attributes = map[string]attribute{
	"T":    func(x *graph.Value) any { return op.Transpose.Of(x) },
	"mT":   func(x *graph.Value) any { return op.MatrixTranspose.Of(x) },
	"real": func(x *graph.Value) any { return op.Real.Of(x) },
	"imag": func(x *graph.Value) any { return op.Imag.Of(x) },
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

// isField reports whether some op gives one of its results this name.
func isField(name string) bool {
	return slices.ContainsFunc(op.Registered(), func(o *graph.Op) bool { return slices.Contains(o.Fields, name) })
}

// field computes value.name.
func field(value any, name string) (any, error) {
	switch x := value.(type) {
	case record:
		if i := slices.Index(x.fields, name); i >= 0 {
			return x.items[i], nil
		}
		return nil, fault.New(fault.Argument, "there is no result %s; the results are %s",
			quote(name), strings.Join(x.fields, ", "))
	case complex128:
		if part, ok := map[string]float64{"real": real(x), "imag": imag(x)}[name]; ok {
			return part, nil
		}
	}
	if attributes[name] == nil {
		return nil, unknownAttribute(name)
	}
	return attributes[name].of(value)
}

func (a attribute) of(value any) (any, error) {
	x := tensor(value)
	if x.Err() != nil {
		return nil, x.Err()
	}
	if value := a(x); value != nil {
		return value, nil
	}
	return nil, fault.New(fault.Trace, "the type and rank of this tensor are not known before it has data")
}
