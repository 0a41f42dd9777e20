package weft_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/weft/weft"
)

// The properties run on a fixed seed, unless the command line gives another.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// mostElements is enough for a loop to be split among threads.
const mostElements = 150_000

var (
	// drawnSizes lie on both sides of the widths of vectors and tiles.
	drawnSizes = []int{1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 130, 257, 1025, 4099, 0}
	drawnTypes = []weft.DType{
		weft.Float32, weft.Float64, weft.Float32, weft.Int32, weft.Bool, weft.Float16, weft.Int64, weft.Uint8,
		weft.BFloat16, weft.Int8, weft.Int16, weft.Uint16, weft.Uint32, weft.Uint64,
	}
	oddNumbers = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, math.NaN(), math.Inf(1), math.Inf(-1), 1e-40, 1e30, -3e9, 255,
	}

	unaryMethods = strings.Fields(`Neg Abs Exp Tanh Sqrt Square Relu Sigmoid Log Sin Cos Erf Gelu
		Floor Round Sign Reciprocal
		Rsqrt Softplus Not BitNot IsNaN Clone`)
	binaryMethods = strings.Fields(`Add Mul Sub Div Maximum Minimum Less Equal GreaterEqual Pow FloorDiv Remainder
		SquaredDifference And BitXor ShiftLeft`)
)

func oneOf[T any](t *rapid.T, what string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, what)
}

func below(t *rapid.T, what string, n int) int { return rapid.IntRange(0, n-1).Draw(t, what) }

// drawShape returns at least least sizes whose product is within mostElements.
func drawShape(t *rapid.T, least int) []int {
	dims, room := make([]int, least+below(t, "rank", 5-least)), mostElements
	for axis := range dims {
		dims[axis] = min(oneOf(t, "size", drawnSizes...), room)
		room /= max(dims[axis], 1)
	}
	return rapid.Permutation(dims).Draw(t, "shape")
}

// drawTensor returns random elements under random strides. With odd, some of them
// are infinite, NaN, tiny or huge.
func drawTensor(t *rapid.T, d weft.DType, dims []int, odd bool) tensor {
	order, stored, at := make([]int, len(dims)), make([]int, len(dims)), make([]weft.Index, len(dims))
	for axis := range order {
		order[axis] = axis
	}
	if oneOf(t, "transposed", false, true) {
		order = rapid.Permutation(order).Draw(t, "order")
	}
	size := 1
	for axis, n := range dims {
		step := oneOf(t, "step", 1, 1, 1, -1, 2, 0)
		stored[order[axis]], at[axis] = n*max(step, -step), weft.All().Step(step)
		if step == 0 {
			stored[order[axis]], at[axis] = 1, weft.All()
		}
		size *= stored[order[axis]]
	}
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	data := make([]float64, size)
	for i := range data {
		data[i] = math.Trunc(r.NormFloat64()*3e6) / 1e6
		if d == weft.Bool {
			data[i] = float64(r.IntN(2))
		} else if odd && r.IntN(16) == 0 {
			data[i] = oddNumbers[r.IntN(len(oddNumbers))]
		}
	}
	return weft.Wrap(data).Cast(d).Reshape(stored...).Transpose(order...).Slice(at...).BroadcastTo(dims...)
}

// program is a random computation. Each step appends a value to the inputs.
type program struct {
	inputs  []tensor
	steps   []func(values []tensor) tensor
	outputs []int
	listing []string
}

func (p *program) String() string {
	return strings.Join(p.listing, "\n") + fmt.Sprint("\nreturn ", p.outputs)
}

func (p *program) run(in []tensor) (out []tensor) {
	values := slices.Clone(in)
	for _, step := range p.steps {
		values = append(values, step(values))
	}
	for _, i := range p.outputs {
		out = append(out, values[i])
	}
	return out
}

// generator draws the steps of a program, and runs them to learn their shapes.
type generator struct {
	*rapid.T
	values []tensor
	// exact keeps the terms of sums to small integers, so that any order of adding
	// gives the same bits.
	exact bool
}

func drawProgram(t *rapid.T, exact bool) *program {
	p, g, dims := new(program), generator{T: t, exact: exact}, drawShape(t, 0)
	for i := range 1 + below(t, "inputs", 3) {
		own := slices.Clone(dims)
		if i > 0 {
			own = own[below(t, "dropped axes", len(own)+1):]
			for axis, n := range own {
				own[axis] = oneOf(t, "size", n, n, 1)
			}
		}
		x := drawTensor(t, oneOf(t, "type", drawnTypes...), own, oneOf(t, "odd", true, false))
		p.inputs, g.values = append(p.inputs, x), append(g.values, x)
		p.listing = append(p.listing, fmt.Sprintf("v%d: %s", i, x.Type()))
	}
	used := map[int]bool{}
	for range 4 + below(t, "steps", 16) {
		x := g.operand()
		text, step := g.step(x)
		// A step that its operands do not suit is left out.
		if y := step(g.values); y.Err() == nil && y.Size() <= 2*mostElements && y.Rank() <= 6 {
			p.listing = append(p.listing, fmt.Sprintf("v%d: %s = %s", len(g.values), y.Type(), text))
			p.steps, g.values = append(p.steps, step), append(g.values, y)
			used[x] = true
		}
	}
	// Every step counts towards an output, and now and then is one as well.
	for i := range g.values {
		if !used[i] || below(t, "output", 8) == 7 {
			p.outputs = append(p.outputs, i)
		}
	}
	return p
}

// operand picks a value, most often a recent one.
func (g *generator) operand() int { return len(g.values) - 1 - below(g.T, "age", len(g.values)) }

// partner picks a value whose broadcast with x is not too large to compute.
func (g *generator) partner(x int) int {
	y := g.operand()
	if weft.BroadcastArrays(g.values[x], g.values[y])[0].Size() > 2*mostElements {
		return x
	}
	return y
}

func callMethod(x tensor, name string, args ...any) tensor {
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		in[i] = reflect.ValueOf(arg)
	}
	return reflect.ValueOf(x).MethodByName(name).Call(in)[0].Interface().(tensor)
}

func (g *generator) step(x int) (string, func([]tensor) tensor) {
	t, y, dims := g.T, g.partner(x), g.values[x].Shape()
	axis := below(t, "axis", max(len(dims), 1))
	method := func(name string, args ...any) (string, func([]tensor) tensor) {
		return fmt.Sprintf("v%d.%s%v", x, name, args), func(v []tensor) tensor {
			return callMethod(v[x], name, args...)
		}
	}
	kind := oneOf(t, "kind",
		"binary", "unary", "reduce", "view", "binary", "number", "matmul", "cast", "where", "concat", "with", "view")
	switch kind {
	case "unary":
		return method(oneOf(t, "op", unaryMethods...))
	case "number":
		return method(oneOf(t, "op", binaryMethods...), oneOf[any](t, "number", 2, 0, 1, -1, 0.5, 0.0, 3))
	case "cast":
		return method("Cast", oneOf(t, "type", drawnTypes...))
	case "view":
		name, args := g.view(dims, axis)
		return method(name, args...)
	case "binary":
		name := oneOf(t, "op", binaryMethods...)
		return fmt.Sprintf("v%d.%s(v%d)", x, name, y), func(v []tensor) tensor { return callMethod(v[x], name, v[y]) }
	case "where":
		return fmt.Sprintf("Where(v%d > 0, v%d, v%[1]d)", x, y), func(v []tensor) tensor {
			return weft.Where(v[x].Greater(0), v[y], v[x])
		}
	case "concat":
		return fmt.Sprintf("Concat(%d, v%d, v%d)", axis, x, y), func(v []tensor) tensor {
			return weft.Concat(axis, v[x], v[y])
		}
	case "with":
		at := g.span(axis)
		return fmt.Sprintf("v%d.With(v%d at %v)", x, y, at), func(v []tensor) tensor {
			return v[x].With(v[x].Add(v[y]).Slice(at...), at...)
		}
	case "reduce":
		name, axes := oneOf(t, "op", "Sum", "Max", "Min"), drawAxes(t, len(dims))
		opts := []any{weft.Axes(axes...)}
		if oneOf(t, "keep", true, false) {
			opts = append(opts, weft.KeepDims())
		}
		return fmt.Sprintf("v%d.%s%v", x, name, axes), func(v []tensor) tensor {
			return g.total(callMethod(g.term(v[x]), name, opts...))
		}
	default:
		return g.product(x, y)
	}
}

func drawAxes(t *rapid.T, rank int) []int {
	axes := []int{}
	for axis := range rank {
		if oneOf(t, "reduced", true, false) {
			axes = append(axes, axis)
		}
	}
	return axes
}

func (g *generator) span(axis int) []weft.Index {
	bounds := []int{weft.End, 1, -1, 2, 8}
	start, stop := oneOf(g.T, "start", bounds...), oneOf(g.T, "stop", bounds...)
	return append(make([]weft.Index, axis), weft.Range(start, stop).Step(oneOf(g.T, "step", 1, -1, 2)))
}

func (g *generator) view(dims []int, axis int) (method string, args []any) {
	switch method = oneOf(g.T, "view", "SwapAxes", "Slice", "Flatten", "Reshape", "ExpandDims", "BroadcastTo"); method {
	case "SwapAxes", "Flatten":
		return method, []any{axis, -1}
	case "ExpandDims":
		return method, []any{axis}
	case "Slice":
		for _, index := range g.span(axis) {
			args = append(args, index)
		}
	case "Reshape":
		for _, n := range rapid.Permutation(dims).Draw(g.T, "shape") {
			args = append(args, n)
		}
	default:
		for _, n := range append([]int{2}, dims...) {
			args = append(args, n)
		}
	}
	return method, args
}

// product multiplies a value by a constant matrix, or by another value transposed.
func (g *generator) product(x, y int) (string, func([]tensor) tensor) {
	a, b := g.values[x], g.values[y]
	if a.Rank() == 0 {
		return "nothing", func([]tensor) tensor { return nil }
	}
	inner := a.Shape()[a.Rank()-1]
	if inner > 0 && b.Rank() > 1 && a.Size()/inner*b.Size()/inner <= mostElements && oneOf(g.T, "traced", true, false) {
		return fmt.Sprintf("v%d @ v%d.mT", x, y), func(v []tensor) tensor {
			return g.total(g.term(v[x]).MatMul(g.term(v[y]).MatrixTranspose()))
		}
	}
	columns := min(oneOf(g.T, "columns", drawnSizes...), 1+mostElements/max(inner, a.Size()/max(inner, 1), 1))
	weight := g.term(drawTensor(g.T, a.DType(), []int{inner, columns}, false))
	return fmt.Sprintf("v%d @ %s", x, weight.Type()), func(v []tensor) tensor {
		return g.total(g.term(v[x]).MatMul(weight))
	}
}

func (g *generator) term(x tensor) tensor {
	if !g.exact || !strings.Contains(x.DType().String(), "float") {
		return x
	}
	return x.Clip(-4, 4).Round()
}

// total drops the sign of a zero, which also depends on the order of the terms.
func (g *generator) total(x tensor) tensor {
	if !g.exact {
		return x
	}
	return x.Add(false)
}
