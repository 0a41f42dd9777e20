package named

import (
	"context"
	"errors"
	"math"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/graph"
)

var sample = map[string]string{
	"v": "tensor(x[3]):[1,2,4]", "f": "tensor<float>(x[2]):[0.1,2]", "u": "tensor(x[]):[5,6]", "n": "2",
	"s": "tensor(k{}):{0:3,1:1,b:2}", "m": "tensor(k{},x[2]):{a:[1,2],b:[3,4]}",
	"p": "tensor(k{},l{}):{0:{a:1,b:2},1:{a:5}}",
	"i": "tensor<int8>(x[1]):[-127]", "query(q)": "7", "fieldMatch(title).completeness": "0.5",
}

// results has expressions with their values, worked out from the definitions.
var results = [][2]string{
	{"-2^2 + 2^3^2 + 2*7%4 # a comment", "518"},
	{"query( q ) * fieldMatch(title).completeness", "3.5"},
	{"switch(n) { case 1: 10, case 2: 20, default: 30 }", "20"},
	{"('a' in ['b', \"a\"]) + (1 ~= 1.00000001) + (1 ~= 1.001)", "2"},
	{"s{k:2-1} + s{k:b} + s{k:-1} + v{x:n * 0.9}", "5"},
	{"8 / v", "tensor(x[3]):[8,4,2]"},
	{"f == 0.1", "tensor<float>(x[2]):[0,0]"},
	{"max(v, x) + max(v, n)", "tensor(x[3]):[6,6,8]"},
	{"reduce(sqrt(v - 2), min)", "0"},
	{"ldexp(pow(2, -1000), 2000) == pow(2, 1000)", "1"},
	{"hamming(i, 1) + 10 * bit(i, 7)", "tensor<float>(x[1]):[11]"},
	{"unpack_bits(cell_cast(i + 2, int8), int8, little)", "tensor<int8>(x[8]):[1,1,0,0,0,0,0,1]"},
	{"cell_cast(tensor(x[2]):[1.999,-1.999], bfloat16)", "tensor<bfloat16>(x[2]):[1.9921875,-1.9921875]"},
	{"u + v{x:0} + u[5]", "tensor(x[]):[6,7]"},
	{"concat(u, v, x) * u", "tensor(x[]):[25,36]"},
	{"concat(m, 9, x)", "tensor(k{},x[3]):{a:[1,2,9],b:[3,4,9]}"},
	{"rename(m, (k, x), (x, k))", "tensor(k[2],x{}):{a:[1,2],b:[3,4]}"},
	{"top(n, s)", "tensor(k{}):{0:3,b:2}"},
	{"cell_order(m, max)", "tensor(k{},x[2]):{a:[3,2],b:[1,0]}"},
	{"argmax(m, k)", "tensor(k{},x[2]):{a:[0,0],b:[1,1]}"},
	{"filter_subspaces(m, f(b)(b > 3))", "tensor(k{},x[2]):{b:[3,4]}"},
	{"if(n > 1, top(1, s), s)", "tensor(k{}):{0:3}"},
	{"if(n > 2, top(1, s), s)", "tensor(k{}):{0:3,1:1,b:2}"},
	{"range(x[2],y[2]) + diag(x[2],y[2])", "tensor(x[2],y[2]):[[1,1],[1,3]]"},
	{"tensor(y[2],x[2]):[[1,n],[sum(v),4]]", "tensor(x[2],y[2]):[[1,7],[2,4]]"},
	{"tensor(j[4])(v{x:(j - 1)} + s{k:(j)})", "tensor(j[4]):[3,2,2,4]"},
	{"tensor(j[2])(sum(tensor(h[3])(h * j + v{x:(h)})))", "tensor(j[2]):[7,10]"},
	{"tensor(j[2])(sum(m * (s + j)) + median(p * j))", "tensor(j[2]):[14,23]"},
	{"tensor(j[3])(sum(p{k:(j)}) + sum(top(j, s)))", "tensor(j[3]):[3,8,5]"},
	{"tensor(j[2])(sum(tensor(h[2])(sum(m{x:(h)}) * j)))", "tensor(j[2]):[0,10]"},
	{"map(v, f(a)(sum(tensor(j[2]):[a, 1] * a)))", "tensor(x[3]):[2,6,20]"},
	{"map_subspaces(m, f(b)(tensor(j[2])(b{x:(1 - j)} * sum(b))))", "tensor(j[2],k{}):{a:[6,3],b:[28,21]}"},
}

func TestExpressionsGiveTheirValues(t *testing.T) {
	in := parseAll(sample)
	for _, row := range results {
		p := compileFor(t, row[0], in)
		compiled, err := p.Run(t.Context(), in)
		want := Parse(row[1])
		for _, got := range []*Tensor{compiled, eagerly(row[0], in), eagerly(p.String(), in)} {
			if err != nil || got.String() != want.String() || p.Type() != want.Type() {
				t.Errorf("%s gives %s, %v; want %s", row[0], got, err, want)
			}
		}
	}
}

func TestRefusalsAreShortAndNameTheCause(t *testing.T) {
	in := parseAll(sample)
	for _, c := range []struct {
		expression string
		kind       error
		says       string
	}{
		{"1 +\n v * f", weft.ErrShape, "line 2, column 4: *: tensor(x[3]) and tensor<float>(x[2]) do not match"},
		{"v + i", weft.ErrShape, "x[1]"},
		{"u + v", weft.ErrShape, "x[3] cannot be joined with x[] of length 2"},
		{"merge(u, concat(u, 1, x), f(a,b)(a))", weft.ErrShape, "same lengths"},
		{"sum(v, y)", weft.ErrShape, `no dimension "y"`},
		{"v{x:3}", weft.ErrIndex, "not an index of x[3]"},
		{"map(v, f(a)(a + n))", weft.ErrArgument, "n is not an input"},
		{"map(v, f(a)(sum(top(a, tensor(k{}):{a:1}))))", weft.ErrUnsupported, "inside a lambda"},
		{"if(v, 1, 2)", weft.ErrShape, "condition must be a number"},
		{"v +", weft.ErrFormat, "column 4: expected an operand"},
		{strings.Repeat("(", 50_000), weft.ErrLimit, "nesting"},
		{strings.Repeat("-", 50_000) + "n", weft.ErrLimit, "nesting"},
		{strings.Repeat("n^", 50_000) + "n", weft.ErrLimit, "nesting"},
		{strings.Repeat("q(", 50_000), weft.ErrLimit, "nesting"},
		{"tensor(x[1]):" + strings.Repeat("[", 50_000), weft.ErrLimit, "nesting"},
		{strings.Repeat("n+", 150_000) + "n", weft.ErrLimit, "parts"},
		{strings.Repeat("switch(", 40) + "n" + strings.Repeat("){case 1:1,case 2:2,default:3}", 40),
			weft.ErrLimit, "parts"},
		{"tensor(x[1000000],y[1000000])(x * y)", weft.ErrLimit, ""},
		{"tensor(x[99999999999999999999])(1)", weft.ErrLimit, "size of a dimension"},
		{"tensor(x[20000000]):{{x:0}:1}", weft.ErrLimit, "omitted"},
		{"tensor(j[100000])(sum(top(j, s)))", weft.ErrLimit, "steps"},
	} {
		_, err := Eval(t.Context(), c.expression, in)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) || len(err.Error()) > 250 {
			t.Errorf("%.60s: got %.300v; want %v with %q", c.expression, err, c.kind, c.says)
		}
	}
}

func TestRunChecksItsInputsAndContext(t *testing.T) {
	p := compileFor(t, "sum(u)", Values{"u": Parse("tensor(x[]):[1]")})
	got, err := p.Run(t.Context(), Values{"u": Parse("tensor(x[2]):[1,2]"), "other": nil})
	if err != nil || got.String() != "tensor():{{}:3}" {
		t.Errorf("a bound tensor for an unbound input gives %s, %v", got, err)
	}
	for kind, in := range map[error]Values{
		weft.ErrArgument: {},
		weft.ErrShape:    {"u": Parse("tensor(x{}):{a:1}")},
		weft.ErrFormat:   {"u": Parse("tensor(x[]):[1")},
	} {
		if _, err := p.Run(t.Context(), in); !errors.Is(err, kind) || !strings.Contains(err.Error(), `input "u"`) {
			t.Errorf("got %v, want %v", err, kind)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Run(ctx, Values{"u": Parse("tensor(x[]):[1]")}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

func TestRandomIsDrawnAnewInEachRun(t *testing.T) {
	p := compileFor(t, "random<float>(x[1000])", nil)
	a, _ := p.Run(t.Context(), nil)
	b, _ := p.Run(t.Context(), nil)
	mean, err := a.Reduce(Avg).Item()
	if err != nil || math.Abs(mean-0.5) > 0.1 || a.String() == b.String() {
		t.Errorf("the mean is %v, %v, and the runs are the same: %t", mean, err, a.String() == b.String())
	}
}

func TestOneProgramServesConcurrentCallersWithAnyNumberOfBlocks(t *testing.T) {
	p := compileFor(t, maxSim, tokens(uniform(0, 1, 16), uniform(0, 1, 16)))
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for n := 1; n < 30; n++ {
				q, d := uniform(uint64(caller), 1+caller%3, 16), uniform(uint64(n), n, 16)
				want, _ := weft.Item[float32](plainMaxSim([2]*weft.Tensor{q, d}))
				y, err := p.Run(t.Context(), tokens(q, d))
				if got, _ := y.Item(); err != nil || math.Abs(got-float64(want)) > 1e-4 {
					t.Errorf("%d tokens: got %v, %v; want %v", n, got, err, want)
				}
			}
		})
	}
	callers.Wait()
}

func TestASumOfProductsIsAMatrixProductAcrossMappedDimensions(t *testing.T) {
	rows := weft.From(float32(1)).BroadcastTo(30, 20)
	in := Values{"a": FromBlocks(rows, "p", numbered(0, 30), "x"), "b": FromBlocks(rows, "q", numbered(0, 30), "x")}
	for _, expression := range []string{
		"sum(a * b, x)", "reduce(join(a, b, f(l,r)(l * r)), sum, x)", "matmul(a, b, x)",
	} {
		ops := primitivesOf(t, compileFor(t, expression, in), in)
		if !ops["batch_product"] || ops["multiply"] || ops["gather"] {
			t.Errorf("%s runs %v", expression, ops)
		}
	}
}

// primitivesOf returns the names of the primitives that compute a program's cells.
func primitivesOf(t *testing.T, p *Program, in Values) map[string]bool {
	t.Helper()
	trace := graph.Plan(graph.Target{Loops: graph.UnrollAll})
	defer trace.Close()
	values := []*graph.Value{anchor}
	for _, input := range p.inputs {
		labels, cells := in[input.name].inner.Parts()
		values = append(append(values, labels...), trace.Placeholder(cells.Type()))
	}
	out, err := p.engine.Graph().Call(nil, values)
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, n := range graph.History(out[len(out)-1:], func(*graph.Value) bool { return false }) {
		names[n.Op.Name] = true
	}
	return names
}

func FuzzExpression(f *testing.F) {
	for _, row := range results {
		f.Add(row[0])
	}
	in := parseAll(sample)
	large := regexp.MustCompile(`\[[^\]]*\d\d`)
	f.Fuzz(func(t *testing.T, expression string) {
		if len(expression) > 200 || large.MatchString(expression) || strings.Contains(expression, "random") {
			t.Skip("the result may be huge, or differ between runs")
		}
		compiled, err := Eval(t.Context(), expression, in)
		eager := eagerly(expression, in)
		if err == nil && (eager.Err() != nil || compiled.Type() != eager.Type()) || err != nil && eager.Err() == nil {
			t.Fatalf("compiled: %s, %v; eager: %s", compiled, err, eager)
		}
	})
}
