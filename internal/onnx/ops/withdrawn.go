package ops

import (
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

// These were experimental in ONNX until opset 10. Old converters wrote them, and ONNX Runtime still runs them.
func init() {
	for _, name := range []string{"Affine", "ScaledTanh", "ParametricSoftplus"} {
		f := namedFunctions[strings.ToLower(name)]
		activation(name, 1, f.apply, floatAttribute{"alpha", f.defaults[0]}, floatAttribute{"beta", f.defaults[1]})
	}
	activation("Scale", 1, affine, floatAttribute{"scale", 1})
	define("DynamicSlice", 1, "T, int, int, int? -> T", plain(func(c *call) *value {
		return slice(c.in[0], ints(c.in[1]), ints(c.in[2]), ints(c.in[3]), nil)
	}))
	define("ImageScaler", 1, "F -> F", func(n *Node) kernel {
		scale, bias := n.float("scale", 1), n.floats("bias")
		return func(c *call) *value {
			channels, y := ranked(c.in[0], "the input", 4, 4)[1], scaled(c.in[0], scale)
			if len(bias) == 0 {
				return y
			}
			return op.Add.Of(y, along(op.As(constant(bias, channels), y.DType()), 1, 4))
		}
	})
	define("Crop", 1, "T -> T", func(n *Node) kernel {
		n.need("border")
		border, size := spatial("border", n.ints("border"), 4, 0), n.ints("scale")
		return func(c *call) *value {
			x := c.in[0]
			for i, length := range ranked(x, "the input", 4, 4)[2:] {
				start, end := border[1-i], length-border[3-i] // The border is left, top, right and bottom.
				if len(size) > 0 {
					end = start + spatial("scale", size, 2, 0)[i]
				}
				require(start <= end && end <= length, fault.Shape, "cannot take %d to %d of axis %d of %v",
					start, end, 2+i, c.in[0].Shape())
				x = op.Narrow(x, 2+i, start, end)
			}
			return x
		}
	})
}
