package ops

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Cast", 6, "_ -> _", func(n *Node) kernel {
		to := target(n)
		n.Packings[0] = n.code("to").Packing()
		narrow := narrowing(n)
		return func(c *call) *value { return narrow(c.in[0], to) }
	})
	define("CastLike", 15, "_, T -> T", func(n *Node) kernel {
		narrow := narrowing(n)
		return func(c *call) *value { return narrow(c.in[0], c.in[1].DType()) }
	})
	define("BitCast", 26, "_ -> _", func(n *Node) kernel {
		to := target(n)
		if n.Packings[0] = n.code("to").Packing(); n.Packings[0].Bits+n.packing(0).Bits > 0 {
			n.refuse("elements of less than a byte are not supported")
		}
		return func(c *call) *value { return bitCast(c.in[0], to) }
	})
}

// target reads the type that a node casts to.
func target(n *Node) dtype.Type {
	require(n.int("to", 0) != 0, fault.Format, `attribute "to" is missing`)
	to := n.dtype("to", dtype.Invalid)
	n.gives(0, to)
	return to
}

// narrowing reads the attributes that say how a cast rounds to a float8. It returns the cast
// to the type of the node's output, which is given as the one that carries it.
func narrowing(n *Node) func(x *value, to dtype.Type) *value {
	saturate, mode := n.flag("saturate", true), n.choice("round_mode", "up", "down", "nearest")
	return func(x *value, to dtype.Type) *value {
		p := n.Packings[0]
		switch {
		case p.Bits > 0 && p.Levels == nil:
			unused := 8 - p.Bits // Integers wrap.
			return op.ShiftRight.Of(op.ShiftLeft.Of(op.As(cast(x, dtype.Int32), to), unused), unused)
		case !to.IsFloat8() || x.DType() == to && p == n.packing(0):
			return cast(x, to)
		}
		x = cast(x, either(x.DType().Size() < 8, dtype.Float32, dtype.Float64))
		switch greatest := to.Minifloat().Greatest; {
		case p.Levels != nil:
			x = nearestFloat4(x)
		case to == dtype.Float8E8M0:
			x = powerOfTwo(x, mode, saturate)
		case saturate && to.Minifloat().OneZero && n.Opset < 24:
			x = op.Where.Of(op.IsInf.Of(x), x, op.Clip.Of(x, -greatest, greatest))
		case saturate:
			x = op.Clip.Of(x, -greatest, greatest)
		}
		return op.As(x, to)
	}
}

// nearestFloat4 rounds to float4e2m1, ties to even. That type saturates, and has -0 for NaN.
func nearestFloat4(x *value) *value {
	size := op.Minimum.Of(op.Abs.Of(x), 6)
	spacing := op.Where.Of(op.Less.Of(size, 2), op.As(graph.Operand(0.5), x.DType()),
		op.Where.Of(op.Less.Of(size, 4), op.As(graph.Operand(1), x.DType()), 2))
	nearest := op.CopySign.Of(op.Mul.Of(op.Round.Of(op.Div.Of(size, spacing)), spacing), x)
	return op.Where.Of(op.IsNaN.Of(x), math.Copysign(0, -1), nearest)
}

// powerOfTwo rounds to float8e8m0 in one of Cast's modes. Without saturation, what is out of range is NaN.
func powerOfTwo(x *value, mode string, saturate bool) *value {
	const least, greatest = 0x1p-127, 0x1p127
	inside := op.Clip.Of(x, least, greatest)
	y := op.As(op.As(inside, dtype.Float8E8M0), x.DType())
	switch mode {
	case "up":
		y = op.Where.Of(op.Less.Of(y, inside), op.Mul.Of(y, 2), y)
	case "down":
		y = op.Where.Of(op.Greater.Of(y, inside), op.Mul.Of(y, 0.5), y)
	}
	if saturate {
		return y
	}
	return op.Where.Of(op.Equal.Of(x, inside), y, math.NaN())
}

func cast(x *value, to dtype.Type) *value {
	switch from := x.DType(); {
	case from == to || from != dtype.String && to != dtype.String:
		return op.As(x, to)
	case to == dtype.String:
		return rowwise(to, x.Shape(), formatNumbers, x)
	case to == dtype.Bool:
		return op.As(rowwise(dtype.Float64, x.Shape(), parseNumbers, x), to)
	default:
		return rowwise(to, x.Shape(), parseNumbers, x)
	}
}

// formatNumbers writes floats with eight digits, as ONNX Runtime does.
func formatNumbers(x device.Executor, out array.Array, in []array.Array) error {
	const longest = 24
	numbers, texts := in[0], array.Elements[string](out)
	if err := device.Afford(x, len(texts), longest); err != nil {
		return err
	}
	return eachElement(x, len(texts), func(i int) error {
		switch f := numbers.Float(numbers.Offset + i); {
		case math.IsInf(f, 0):
			texts[i] = either(f < 0, "-INF", "INF")
		case numbers.DType.IsFloat():
			texts[i] = strconv.FormatFloat(f, 'g', 8, 64)
		case numbers.DType.IsUnsigned():
			texts[i] = strconv.FormatUint(uint64(numbers.Int(numbers.Offset+i)), 10)
		default:
			texts[i] = strconv.FormatInt(numbers.Int(numbers.Offset+i), 10)
		}
		return nil
	})
}

func parseNumbers(x device.Executor, out array.Array, in []array.Array) error {
	texts := array.Elements[string](in[0])
	return eachElement(x, len(texts), func(i int) error {
		number, err := parseNumber(strings.TrimSpace(texts[i]), out.DType)
		if err != nil {
			return fault.New(fault.Argument, "cannot read %q as %s", texts[i], out.DType)
		}
		out.Set(out.Offset+i, number)
		return nil
	})
}

func parseNumber(text string, t dtype.Type) (any, error) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return nil, err
	case t.IsFloat():
		return f, nil
	case strings.ContainsAny(text, ".eE"):
		text = strconv.FormatFloat(math.Trunc(f)+0, 'f', 0, 64)
	}
	if t.IsUnsigned() {
		return strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, t.Bits())
	}
	return strconv.ParseInt(text, 10, t.Bits())
}

func bitCast(x *value, to dtype.Type) *value {
	from := x.DType()
	require(from != dtype.String && to != dtype.String && from.Size() == to.Size(),
		fault.DType, "%s does not have the bits of %s", from, to)
	// A bool must be 0 or 1, so it is made from a byte.
	t := either(to == dtype.Bool, dtype.Uint8, to)
	return rowwise(t, x.Shape(), func(_ device.Executor, out array.Array, in []array.Array) error {
		copy(out.Bytes(), in[0].Bytes())
		return nil
	}, x)
}
