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
	"github.com/weft/weft/internal/op"
)

func init() {
	float8Only := []string{"saturate", "round_mode"}
	define("Cast", 6, "_ -> _", func(n *Node) kernel {
		n.ignore(float8Only...)
		to := target(n)
		return func(c *call) *value { return cast(c.in[0], to) }
	})
	define("CastLike", 15, "_, T -> T", func(n *Node) kernel {
		n.ignore(float8Only...)
		return func(c *call) *value { return cast(c.in[0], c.in[1].DType()) }
	})
	define("BitCast", 26, "_ -> _", func(n *Node) kernel {
		to := target(n)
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

func cast(x *value, to dtype.Type) *value {
	switch from := x.DType(); {
	case from == to || from != dtype.String && to != dtype.String:
		return op.As(x, to)
	case to == dtype.String:
		return routine(to, x.Shape(), formatNumbers, x)
	case to == dtype.Bool:
		return op.As(routine(dtype.Float64, x.Shape(), parseNumbers, x), to)
	default:
		return routine(to, x.Shape(), parseNumbers, x)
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
	return routine(t, x.Shape(), func(_ device.Executor, out array.Array, in []array.Array) error {
		copy(out.Bytes(), in[0].Bytes())
		return nil
	}, x)
}
