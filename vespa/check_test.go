package vespa_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/testing/vespajava"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/internal/vespa/syntax"
	"github.com/weft/weft/vespa"
)

// export is a profile as it is read back from an application package.
type export struct {
	*rankprofile.Profile
	dir string
}

func exported(t *testing.T, g *weft.Graph) export {
	t.Helper()
	dir := t.TempDir()
	must(vespa.Export(t.Context(), g, dir, vespa.Name("m"), vespa.Schema("s")))(t)
	return readBack(t, dir, "s", "m")
}

func readBack(t *testing.T, dir, schema, name string) export {
	t.Helper()
	p := must(rankprofile.Read(dir, schema, name))(t)
	for _, f := range p.Functions {
		checkBothEnginesAgree(t, must(syntax.Parse(f.Expression))(t), "")
	}
	return export{p, dir}
}

// checkBothEnginesAgree fails on what one of Vespa's engines lacks or gets wrong.
// Its Java engine takes even an index in a generator for a tensor.
func checkBothEnginesAgree(t *testing.T, e *syntax.Expr, inside string) {
	t.Helper()
	switch {
	case e.Kind == syntax.Call && slices.Contains([]string{"abs", "round", "sign", "square"}, e.Text):
		t.Errorf("only the Java engine has %s", e)
	case e.Kind == syntax.Operator && inside != "lambda" &&
		e.Args[0].Kind == syntax.Constant && e.Args[len(e.Args)-1].Kind != syntax.Constant:
		t.Errorf("%s may have a number on the left of a tensor", e)
	case e.Kind == syntax.Slice && inside == "generator" && e.Args[0].Kind != syntax.Reference:
		t.Errorf("%s is computed again for each cell", e.Args[0])
	case e.Kind == syntax.Lambda:
		inside = "lambda"
	case e.Kind == syntax.Generator:
		inside = "generator"
	}
	for _, arg := range e.Args {
		checkBothEnginesAgree(t, arg, inside)
	}
	for _, c := range e.Address {
		if c.Computed != nil {
			checkBothEnginesAgree(t, c.Computed, inside)
		}
	}
}

func (p export) arrange(in weft.Values) (values []*graph.Value) {
	for _, input := range p.Inputs {
		values = append(values, bridge.Value(in[input.Port.Name]))
	}
	return values
}

// inVespa is Profile.Evaluate by Vespa's own libraries.
func (p export) inVespa(t *testing.T, in []*graph.Value) ([]*graph.Value, error) {
	t.Helper()
	call := vespajava.Call{Application: p.dir, Schema: p.Schema, Profile: p.Name, Features: map[string]*graph.Value{}}
	for i, input := range p.Inputs {
		call.Features["query("+input.Name+")"] = in[i]
	}
	var ports []*rankprofile.Port
	for _, f := range p.Functions {
		if f.Port != nil {
			call.Functions, ports = append(call.Functions, f.Name), append(ports, f.Port)
		}
	}
	out, err := vespajava.Evaluate(t, call)
	for i, v := range out {
		out[i] = ports[i].Convert(v)
	}
	return out, err
}

// expect compares a profile's outputs, as weft computes them and as Vespa does.
func expect(t *testing.T, p export, in weft.Values, want ...*weft.Tensor) {
	t.Helper()
	values := p.arrange(in)
	compare := func(t *testing.T, out []*graph.Value, err error) {
		t.Helper()
		if err != nil || len(out) != len(want) {
			t.Fatalf("%d outputs, %v, from\n%.5000s", len(out), err, p)
		}
		for i := range want {
			tolerance := cases.Tolerance{Relative: 1e-5, Absolute: 1e-6}
			if err := tolerance.Compare(strconv.Itoa(i), out[i], bridge.Value(want[i])); err != nil {
				t.Errorf("%v, from\n%.5000s", err, p)
			}
		}
	}
	out, err := p.Evaluate(t.Context(), values)
	compare(t, out, err)
	t.Run("in Vespa", func(t *testing.T) {
		out, err := p.inVespa(t, values)
		compare(t, out, err)
	})
}
