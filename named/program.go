package named

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/vespa/algebra"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Values holds tensors by the names that an expression uses, such as "query(q)".
type Values = map[string]*Tensor

// Program is a compiled ranking expression. It is safe for concurrent use.
type Program struct {
	source string
	inputs []input
	typ    syntax.Type
	engine *compile.Program
}

type input struct {
	name string
	typ  syntax.Type
}

// anchor is the program's first input, on which random numbers depend so that
// they are not taken for constants.
var anchor = graph.From(0)

// Compile parses an expression and checks it against the types of its inputs,
// which are given by name: "query(q)" to "tensor<float>(x[3])", say.
func Compile(expression string, types map[string]string) (*Program, error) {
	trace := graph.Record()
	defer trace.Close()
	run := trace.Input("", anchor.Type())
	p, tracers := &Program{source: expression}, map[string]*algebra.Tensor{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		feature, typ, err := declaration(name, types[name])
		if err == nil && tracers[feature] != nil {
			err = fault.New(fault.Argument, "it is given twice")
		}
		if err != nil {
			return nil, fmt.Errorf("input %.60q: %w", name, err)
		}
		var labels []*graph.Value
		for _, d := range typ.Mapped() {
			labels = append(labels, trace.Input(feature+" "+d.Name, graph.Unknown))
		}
		tracers[feature] = algebra.FromParts(typ, labels, trace.Input(feature, graph.Unknown))
		p.inputs = append(p.inputs, input{name, typ})
	}
	y := algebra.Evaluate(expression, tracers, run)
	if err := y.Err(); err != nil {
		return nil, err
	}
	labels, cells := y.Parts()
	var outputs []graph.Port
	for _, v := range append(labels, cells) {
		outputs = append(outputs, graph.Port{Value: v})
	}
	g, err := trace.Finish(outputs)
	if err != nil {
		return nil, algebra.Cause(err)
	}
	p.typ, p.engine = y.Type(), compile.New(g, nil)
	return p, nil
}

func declaration(name, typ string) (feature string, t syntax.Type, err error) {
	if feature, err = syntax.ParseFeature(name); err == nil {
		t, err = syntax.ParseType(typ)
	}
	return feature, t, err
}

// Type returns the type of the result.
func (p *Program) Type() string {
	if p == nil || p.engine == nil {
		return ""
	}
	return p.typ.String()
}

// String returns the expression with every operator in parentheses, so that both
// of Vespa's engines read it alike.
func (p *Program) String() string {
	if p == nil || p.engine == nil {
		return ""
	}
	e, _ := syntax.Parse(p.source) // Compile has accepted it.
	return e.String()
}

// Run evaluates the expression. It needs each input that was declared, under the
// same name, and passes over any others. The number of blocks and the lengths of
// unbound dimensions may change from run to run.
func (p *Program) Run(ctx context.Context, in Values) (*Tensor, error) {
	if p == nil || p.engine == nil || ctx == nil {
		return nil, fault.New(fault.Argument, "the program or the context is nil")
	}
	values := append(make([]*graph.Value, 0, len(p.engine.Graph().Inputs)), anchor)
	for _, want := range p.inputs {
		t, ok := in[want.name]
		switch {
		case !ok:
			return nil, fault.New(fault.Argument, "input %q is missing: it must be a %s", want.name, want.typ)
		case t.Err() != nil:
			return nil, fmt.Errorf("input %q: %w", want.name, t.Err())
		case !want.typ.Accepts(t.inner.Type()):
			return nil, fault.New(fault.Shape, "input %q must be a %s, not a %s", want.name, want.typ, t.Type())
		}
		labels, cells := t.inner.Parts()
		values = append(append(values, labels...), cells)
	}
	if slices.ContainsFunc(values, (*graph.Value).Traced) {
		return nil, fault.New(fault.Trace, "a program cannot run on traced tensors; use the methods of Tensor instead")
	}
	out, err := p.engine.Run(ctx, values, compile.Options{})
	if err != nil {
		return nil, algebra.Cause(err)
	}
	return &Tensor{algebra.FromParts(p.typ, out[:len(out)-1], out[len(out)-1])}, nil
}

// Eval compiles an expression for the types of the inputs, and runs it once.
func Eval(ctx context.Context, expression string, in Values) (*Tensor, error) {
	types := make(map[string]string, len(in))
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if err := in[name].Err(); err != nil {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
		types[name] = in[name].Type()
	}
	p, err := Compile(expression, types)
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, in)
}
