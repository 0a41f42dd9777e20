package expr

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// typeAliases holds the other names that NumPy has for element types on 64-bit systems.
var typeAliases = map[string]dtype.Type{
	"bool_": dtype.Bool, "str": dtype.String, "str_": dtype.String,
	"int": dtype.Int64, "int_": dtype.Int64, "intp": dtype.Int64, "intc": dtype.Int32, "uint": dtype.Uint64,
	"float": dtype.Float64, "double": dtype.Float64, "single": dtype.Float32, "half": dtype.Float16,
	"complex": dtype.Complex128, "cdouble": dtype.Complex128, "csingle": dtype.Complex64,
	"i1": dtype.Int8, "i2": dtype.Int16, "i4": dtype.Int32, "i8": dtype.Int64,
	"u1": dtype.Uint8, "u2": dtype.Uint16, "u4": dtype.Uint32, "u8": dtype.Uint64,
	"f2": dtype.Float16, "f4": dtype.Float32, "f8": dtype.Float64, "c8": dtype.Complex64, "c16": dtype.Complex128,
}

func typeNamed(name string) (dtype.Type, bool) {
	if t, ok := typeAliases[name]; ok {
		return t, true
	}
	return dtype.Parse(name)
}

// conversion is a function of one value that is not an op, since it takes or gives Python's values.
type conversion func(value any) (any, error)

func (c conversion) apply(args []any) (any, error) { return c(args[0]) }

var conversions = map[string]conversion{
	"len": length, "np.shape": attributes["shape"].of, "np.ndim": attributes["ndim"].of,
	"int": toInt, "float": toPythonFloat,
	"item": func(value any) (any, error) { return op.Only.Of(tensor(value)), nil },
	"bool": func(value any) (any, error) {
		if isNumber(value) {
			return truth(value), nil
		}
		return op.Only.Of(tensor(value), dtype.Bool), nil
	},
	"tolist": func(value any) (any, error) { return tensor(value), nil },
}

// conversionNamed also finds the names of element types, which cast.
func conversionNamed(name string) (conversion, bool) {
	if c, ok := conversions[name]; ok {
		return c, true
	}
	t, ok := dtype.Parse(name)
	if bare, qualified := strings.CutPrefix(name, "np."); qualified {
		t, ok = typeNamed(bare)
	}
	return func(value any) (any, error) { return op.AsArray.Of(tensor(value), t), nil }, ok
}

func length(value any) (any, error) {
	if items, ok := members(value); ok {
		return big.NewInt(int64(len(items))), nil
	}
	if text, ok := value.(string); ok {
		return big.NewInt(int64(utf8.RuneCountInString(text))), nil
	}
	switch x, ok := value.(*graph.Value); {
	case !ok || !x.Type().Unranked && x.Rank() == 0:
		return nil, fault.New(fault.Argument, "a single value has no length")
	case x.Type().Unranked || x.Shape()[0] < 0:
		return op.Dim(x, 0), nil
	default:
		return big.NewInt(int64(x.Shape()[0])), nil
	}
}

func toInt(value any) (any, error) {
	if n, ok := toInteger(value); ok {
		return n, nil
	}
	x, ok := value.(float64)
	switch {
	case !ok:
		return op.Only.Of(tensor(value), dtype.Int64), nil
	case math.IsNaN(x) || math.IsInf(x, 0):
		return nil, fault.New(fault.Arithmetic, "%v is not an integer", x)
	}
	n, _ := big.NewFloat(x).Int(nil)
	return n, nil
}

func toPythonFloat(value any) (any, error) {
	if text, ok := value.(string); ok {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, fault.New(fault.Format, "%s is not a number", quote(text))
		}
		return x, nil
	}
	if isNumber(value) && !isComplex(value) {
		return toFloat(value), nil
	}
	return op.Only.Of(tensor(value), dtype.Float64), nil
}
