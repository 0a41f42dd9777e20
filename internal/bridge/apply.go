package bridge

import (
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
)

// Option is an argument for an op, by the name of its parameter. The public options are defined on it.
type Option struct {
	name  string // Of the function that made it.
	param string
	value any
	other *Option // For an op that lacks the parameter, or nil.
}

// NewOption returns the option that a public function of some name makes.
func NewOption(name, param string, value any) Option { return Option{name, param, value, nil} }

// Or returns the option with another argument, for ops that have that parameter instead.
func (o Option) Or(param string, value any) Option { return Option{o.name, param, value, &o} }

// Sets reports whether the option is for a parameter.
func (o Option) Sets(param string) bool { return o.param == param }

// resolve returns the position of the option's parameter in an op, or -1, and its argument.
func (o *Option) resolve(params []graph.Param) (int, any) {
	i := slices.IndexFunc(params, func(p graph.Param) bool { return p.Name == o.param })
	if i < 0 && o.other != nil {
		return o.other.resolve(params)
	}
	return i, o.value
}

// option is the types that are defined on [Option].
type option interface {
	~struct {
		name, param string
		value       any
		other       *Option
	}
}

var eager = compile.Eager(context.Background())

// Apply calls an op with its leading arguments, and with options for the others. If it fails,
// there is one result, which carries the error.
func Apply[O option](o *graph.Op, opts []O, leading ...any) []*graph.Value {
	args := make([]any, len(o.Params))
	given := make([]*graph.Value, 0, 8)
	for i, arg := range leading {
		t, _ := arg.(*weft.Tensor)
		given = append(given, Value(t))
		args[i] = arg
		if o.Params[i].IsTensor() {
			args[i] = Operand(arg)
		}
	}
	for _, public := range opts {
		opt := Option(public)
		i, arg := opt.resolve(o.Params)
		if i < len(leading) {
			err := fault.New(fault.Argument, "the option %q does not apply", opt.name)
			return []*graph.Value{graph.Failed(o.Name, err)}
		}
		v, _ := arg.(*graph.Value)
		args[i], given = arg, append(given, v)
	}
	if err := graph.Together(given...); err != nil {
		return []*graph.Value{graph.Failed(o.Name, err)}
	}
	return o.Under(eager, args...)
}

// Operand returns a tensor, or anything that [weft.From] takes, as an operand of an op.
func Operand(x any) *graph.Value {
	if t, ok := x.(*weft.Tensor); ok {
		x = Value(t)
	}
	return graph.Operand(x)
}
