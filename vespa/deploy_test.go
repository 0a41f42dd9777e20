package vespa_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/testing/vespajava"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/vespa"
)

func record(t *testing.T, x *weft.Tensor, fn func(x *weft.Tensor) *weft.Tensor) *weft.Graph {
	t.Helper()
	return must(weft.NewGraph(weft.Types{"x": x.Type()}, func(in weft.Values) weft.Values {
		return weft.Values{"y": fn(in["x"])}
	}))(t)
}

// checked exports a function of x, and compares the export with the function.
func checked(t *testing.T, x *weft.Tensor, fn func(x *weft.Tensor) *weft.Tensor) export {
	t.Helper()
	p := exported(t, record(t, x, fn))
	expect(t, p, weft.Values{"x": x}, fn(x))
	return p
}

// edit replaces a text in the file of a profile.
func (p export) edit(t *testing.T, old, replacement string) {
	t.Helper()
	path := rankprofile.Path(p.dir, p.Schema, p.Name)
	text := string(must(os.ReadFile(path))(t))
	if !strings.Contains(text, old) {
		t.Fatalf("there is no %q in\n%s", old, text)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, old, replacement)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestASliceOfASliceHasOneAddress(t *testing.T) {
	roundTrip(t, "z[1, 0, 2], z[:, 0, 1], z[1][0, ::2], take(z[0, 0], i % 3), (x * 2)[1][None].T[2]")
	x := ramp(1, 3)
	p := checked(t, x, func(x *weft.Tensor) *weft.Tensor { return x.Slice(weft.At(0), weft.At(1)) })
	p.edit(t, "{d0:0,d1:1}", "{d0:0}{d1:1}")
	if _, err := rankprofile.Read(p.dir, p.Schema, p.Name); !errors.Is(err, weft.ErrFormat) {
		t.Errorf("reading two addresses gives %v", err)
	}
	if _, err := p.inVespa(t, []*graph.Value{bridge.Value(x)}); err == nil {
		t.Error("Vespa takes two addresses")
	}
}

func TestNegativeZeroKeepsItsSign(t *testing.T) {
	zero := float32(math.Copysign(0, -1))
	for _, factor := range []*weft.Tensor{weft.From(zero), vector(zero, 0, 1)} {
		checked(t, vector(1, 2, 4), func(x *weft.Tensor) *weft.Tensor { return x.Mul(factor).Reciprocal() })
	}
	p := checked(t, vector(zero, 1), func(x *weft.Tensor) *weft.Tensor {
		return weft.Where(x.Less(1), x, x.Exp()).Reciprocal()
	})
	p.edit(t, "-0.0", "-0")
	if _, err := rankprofile.Read(p.dir, p.Schema, p.Name); !errors.Is(err, weft.ErrFormat) {
		t.Errorf("reading -0 gives %v", err)
	}
}

func TestExportsIntoOneApplicationKeepTheirOwnConstants(t *testing.T) {
	dir, x := t.TempDir(), vector(1, 2)
	for i, schema := range []string{"news", "music"} {
		g := record(t, x, func(x *weft.Tensor) *weft.Tensor { return x.Mul(vector(float32(i), 5)) })
		must(vespa.Export(t.Context(), g, dir, vespa.Schema(schema)))(t)
	}
	expect(t, readBack(t, dir, "news", "model"), weft.Values{"x": x}, vector(0, 10))
	expect(t, readBack(t, dir, "music", "model"), weft.Values{"x": x}, vector(1, 10))
}

// This follows the steps in docs/named.md.
func TestAFieldCanTakeThePlaceOfAnInput(t *testing.T) {
	x := vector(1, 2)
	p := checked(t, x, func(x *weft.Tensor) *weft.Tensor { return x.Square().Sum() })
	p.edit(t, "query(x) tensor<float>(d0[2])", "")
	p.edit(t, "query(x)", "attribute(embedding)")
	out := must(vespajava.Evaluate(t, vespajava.Call{
		Application: p.dir, Schema: p.Schema, Profile: p.Name, Functions: []string{"m_y"},
		Fields:   "field embedding type tensor<float>(d0[2]) {\nindexing: attribute\n}",
		Features: map[string]*graph.Value{"attribute(embedding)": bridge.Value(x)},
	}))(t)
	if got := must(out[0].Floats())(t); got[0] != 5 {
		t.Errorf("the score is %v, want 5", got)
	}
}

func TestProductsAreSumsOverOneDimensionOfTwoMatrices(t *testing.T) {
	for name, c := range map[string]struct {
		x     *weft.Tensor
		fn    func(x *weft.Tensor) *weft.Tensor
		sizes string // Of the matrix that x becomes.
	}{
		"rows in batches": {ramp(2, 5, 4), func(x *weft.Tensor) *weft.Tensor { return x.MatMul(ramp(4, 3)) }, "10 4"},
		"columns in batches": {
			ramp(2, 4, 5), func(x *weft.Tensor) *weft.Tensor { return ramp(3, 4).MatMul(x) }, "10 4",
		},
		"both": {
			ramp(2, 3, 5, 4), func(x *weft.Tensor) *weft.Tensor { return x.MatMul(ramp(3, 4, 6)) }, "3 10 4",
		},
		"convolution": {
			ramp(2, 3, 5, 6), func(x *weft.Tensor) *weft.Tensor { return nn.Conv(x, ramp(4, 3, 2, 2)) }, "40 12",
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := checked(t, c.x, c.fn).String()
			dims := regexp.MustCompile(`\d+`).ReplaceAllString(c.sizes, `d\d\[$0\]`)
			for _, want := range []string{`tensor<float>\(` + strings.ReplaceAll(dims, " ", ",") + `\)`, `sum, d\d\)`} {
				if !regexp.MustCompile(want).MatchString(text) {
					t.Errorf("there is no %s in\n%s", want, text)
				}
			}
		})
	}
}

func TestDeepModelsAreInlinedOrRefused(t *testing.T) {
	x, w := ramp(2, 2, 3), ramp(3, 3)
	repeated := func(times int, step func(x *weft.Tensor) *weft.Tensor) func(x *weft.Tensor) *weft.Tensor {
		return func(x *weft.Tensor) *weft.Tensor {
			for range times {
				x = step(x)
			}
			return x
		}
	}
	gated := func(x *weft.Tensor) *weft.Tensor {
		z := x.Sigmoid()
		return z.Mul(x).Add(z.Cos())
	}
	layer := func(x *weft.Tensor) *weft.Tensor { return x.MatMul(w).Tanh().Mul(0.1).Add(x.Cos()) }
	checked(t, x, repeated(200, gated))
	deep := checked(t, x, repeated(200, layer))
	if products := strings.Count(deep.String(), "sum,"); products != 200 || len(deep.Constants) > 10 {
		t.Errorf("200 products with one matrix are written %d times, with %d constants", products, len(deep.Constants))
	}
	_, err := vespa.Export(t.Context(), record(t, x, repeated(300, layer)), t.TempDir())
	if !errors.Is(err, weft.ErrUnsupported) || !strings.Contains(err.Error(), "Vespa's limit") {
		t.Errorf("300 layers give %v", err)
	}

	p := &rankprofile.Profile{Schema: "s", Name: "m", Functions: []rankprofile.Function{{Name: "f0", Expression: "1"}}}
	for i := range 256 {
		next := rankprofile.Function{Name: fmt.Sprint("f", i+1), Expression: fmt.Sprint("f", i)}
		p.Functions = append(p.Functions, next)
	}
	dir := t.TempDir()
	if err := p.Write(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := rankprofile.Read(dir, "s", "m"); !errors.Is(err, weft.ErrLimit) {
		t.Errorf("reading a chain of 257 functions gives %v", err)
	}
}
