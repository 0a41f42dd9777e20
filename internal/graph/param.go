package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// ParamKind is what a parameter accepts.
type ParamKind uint8

// The kinds of parameter. A number or a list of them may also be given as a
// tensor that holds it, even a traced one.
const (
	TensorParam  ParamKind = iota // A *Value, or anything that [Operand] takes.
	TensorsParam                  // A []*Value, or a []any of tensors.
	IntParam                      // An int or an int64.
	IntsParam                     // A []int (nil is an empty list), a []any of integers, or one integer.
	FloatParam                    // A float64 or an integer.
	BoolParam
	StringParam
	DTypeParam   // A dtype.Type or its name.
	IndicesParam // A []shape.Index.
	OpaqueParam  // Anything, for internal ops.
)

// Param is one parameter of an op.
type Param struct {
	Name     string
	Kind     ParamKind
	Optional bool
	Default  any
}

// Or makes the parameter optional. A default of nil leaves it absent.
func (p Param) Or(value any) Param {
	p.Optional, p.Default = true, value
	return p
}

// Tensor declares a [TensorParam].
func Tensor(name string) Param { return Param{Name: name, Kind: TensorParam} }

// Tensors declares a [TensorsParam].
func Tensors(name string) Param { return Param{Name: name, Kind: TensorsParam} }

// Int declares an [IntParam].
func Int(name string) Param { return Param{Name: name, Kind: IntParam} }

// Ints declares an [IntsParam].
func Ints(name string) Param { return Param{Name: name, Kind: IntsParam} }

// Float declares a [FloatParam].
func Float(name string) Param { return Param{Name: name, Kind: FloatParam} }

// Bool declares a [BoolParam].
func Bool(name string) Param { return Param{Name: name, Kind: BoolParam} }

// String declares a [StringParam].
func String(name string) Param { return Param{Name: name, Kind: StringParam} }

// DType declares a [DTypeParam].
func DType(name string) Param { return Param{Name: name, Kind: DTypeParam} }

// Indices declares an [IndicesParam].
func Indices(name string) Param { return Param{Name: name, Kind: IndicesParam} }

// Opaque declares an [OpaqueParam].
func Opaque(name string) Param { return Param{Name: name, Kind: OpaqueParam} }

// IsTensor reports whether the parameter's arguments are operands of the call.
func (p Param) IsTensor() bool { return p.Kind <= TensorsParam }

// Bind matches arguments to the op's parameters by position. A nil or missing
// argument takes the default.
func (o *Op) Bind(args ...any) (Call, error) {
	c := Call{Op: o}
	err := c.bind(args)
	return c, err
}

func (c *Call) bind(args []any) error {
	o := c.Op
	if len(args) > len(o.Params) {
		return fault.New(fault.Argument, "takes at most %d arguments, not %d", len(o.Params), len(args))
	}
	if slices.ContainsFunc(o.Params, func(p Param) bool { return p.Kind != TensorParam || p.Optional }) {
		c.Attrs = make([]any, len(o.Params))
	}
	for i, p := range o.Params {
		arg := p.Default
		if i < len(args) && args[i] != nil {
			arg = args[i]
		}
		if arg == nil && !p.Optional {
			return fault.New(fault.Argument, "the argument %s is missing", p.Name)
		}
		before := len(c.In)
		var attr any
		var err error
		switch {
		case arg == nil:
		case p.Kind == TensorParam:
			c.In = append(c.In, Operand(arg))
		case p.Kind == TensorsParam:
			c.In = appendOperands(c.In, arg)
		default:
			attr, err = p.convert(arg)
		}
		if err != nil {
			return err
		}
		if p.IsTensor() {
			attr = len(c.In) - before
		}
		if c.Attrs != nil {
			c.Attrs[i] = attr
		}
	}
	return nil
}

func appendOperands(in []*Value, arg any) []*Value {
	switch list := arg.(type) {
	case []*Value:
		for _, v := range list {
			in = append(in, Operand(v))
		}
	case []any:
		for _, v := range list {
			in = append(in, Operand(v))
		}
	default:
		in = append(in, Operand(arg))
	}
	return in
}

// convert returns an argument in the one Go type that its kind is kept in.
func (p Param) convert(arg any) (any, error) {
	if p.Kind == OpaqueParam {
		return arg, nil
	}
	if v, ok := arg.(*Value); ok {
		var err error
		if arg, err = p.read(Operand(v)); err != nil {
			return nil, err
		}
	}
	switch n := arg.(type) {
	case int64:
		arg = int(min(max(n, -math.MaxInt), math.MaxInt))
	case uint64:
		arg = int(min(n, math.MaxInt))
	}
	switch x := arg.(type) {
	case int:
		switch p.Kind {
		case IntParam:
			return arg, nil
		case IntsParam:
			return []int{x}, nil
		case FloatParam:
			return float64(x), nil
		}
	case []int:
		if p.Kind == IntsParam {
			return append([]int{}, x...), nil
		}
	case []any:
		if p.Kind == IntsParam {
			return p.convertInts(x)
		}
	case float64:
		if p.Kind == FloatParam {
			return arg, nil
		}
	case bool:
		if p.Kind == BoolParam {
			return arg, nil
		}
	case string:
		if t, ok := dtype.Parse(x); ok && p.Kind == DTypeParam {
			return t, nil
		}
		if p.Kind == StringParam {
			return arg, nil
		}
	case dtype.Type:
		if p.Kind == DTypeParam && x.Valid() {
			return arg, nil
		}
	case []shape.Index:
		if p.Kind == IndicesParam {
			return slices.Clone(x), nil
		}
	}
	return nil, p.refuse(fmt.Sprint(arg))
}

func (p Param) convertInts(list []any) ([]int, error) {
	ints := make([]int, len(list))
	for i, item := range list {
		n, err := Int("each of " + p.Name).convert(item)
		if err != nil {
			return nil, err
		}
		ints[i] = n.(int)
	}
	return ints, nil
}

// read returns the Go value in a tensor that was given for a plain parameter.
func (p Param) read(v *Value) (any, error) {
	a, err := v.Array()
	switch {
	case err != nil:
		return nil, err
	case len(a.Shape) == 0:
		return a.Get(a.Offset), nil
	case len(a.Shape) > 1 || p.Kind != IntsParam:
		return nil, fault.New(fault.Shape, "%w", p.refuse("a tensor of shape "+shape.Format(a.Shape)))
	case !a.DType.IsInteger() && a.Size() > 0:
		return nil, fault.New(fault.DType, "%w", p.refuse("a tensor of "+a.DType.String()))
	default:
		return v.Ints()
	}
}

func (p Param) refuse(got string) error {
	want := [...]string{
		IntParam: "an integer", IntsParam: "an integer or a list of integers", FloatParam: "a number",
		BoolParam: "True or False", StringParam: "a string", IndicesParam: "a subscript",
		DTypeParam: "an element type, such as \"float32\"",
	}[p.Kind]
	return fault.New(fault.Argument, "%s must be %s, not %s", p.Name, want, got)
}
