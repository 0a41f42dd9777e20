package op_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func TestEverySampleIsForAnOp(t *testing.T) {
	for name := range samples {
		if !slices.ContainsFunc(op.Registered(), func(o *graph.Op) bool { return o.Name == name }) {
			t.Errorf("no op is named %s", name)
		}
	}
}

func TestLookupIgnoresCaseAndUnderscoresAndHidesInternalOps(t *testing.T) {
	for name, want := range map[string]*graph.Op{
		"notEqualStrict": &op.NotEqualStrict, "CUM_SUM": &op.CumSum, "ranking": nil, "": nil,
	} {
		if got, _ := op.Lookup(name); got != want {
			t.Errorf("Lookup(%q) found the wrong op", name)
		}
	}
}

// knownType and symbolicType give the type of a graph's input that v will fill.
func knownType(_ *graph.Trace, v *value) graph.Type { return v.Type() }

// A symbol is named after its size. Size 1 stays, since it is what broadcasts.
func symbolicType(trace *graph.Trace, v *value) graph.Type {
	dims := slices.Clone(v.Shape())
	for i, n := range dims {
		if n != 1 {
			dims[i] = trace.Symbol(fmt.Sprint(n))
		}
	}
	return graph.Type{DType: v.DType(), Shape: dims}
}

func record(f func([]*value) []*value, like []*value,
	typeOf func(*graph.Trace, *value) graph.Type) (*graph.Graph, error) {
	trace := graph.Record()
	defer trace.Close()
	in := make([]*value, len(like))
	for i, v := range like {
		in[i] = trace.Input(fmt.Sprint(i), typeOf(trace, v))
	}
	var outputs []graph.Port
	for i, v := range f(in) {
		outputs = append(outputs, graph.Port{Name: fmt.Sprint(i), Value: v})
	}
	return trace.Finish(outputs)
}

// checkCompiled compares f, which uses the op o, with its graph and that graph's program.
func checkCompiled(t *testing.T, o *graph.Op, f func([]*value) []*value, in []*value, tolerance float64) {
	t.Helper()
	want := f(in)
	typings := []func(*graph.Trace, *value) graph.Type{knownType, symbolicType}
	if o == &op.Unstack {
		typings = typings[:1] // A size is the number of its results.
	}
	for _, typeOf := range typings {
		g, err := record(f, in, typeOf)
		if err != nil {
			t.Fatal(err)
		}
		got, err := compile.New(g, nil).Run(t.Context(), in, compile.Options{})
		if err != nil || len(got) != len(want) {
			t.Fatalf("the program gave %d results, want %d: %v", len(got), len(want), err)
		}
		for i, port := range g.Outputs {
			if inferred := port.Value.Type(); !admits(g, inferred, want[i]) {
				t.Errorf("result %d is %v, and was inferred as %v with the symbols %v",
					i, want[i].Type(), inferred, g.Symbols)
			}
			if err := difference(got[i], want[i], tolerance); err != nil {
				t.Errorf("compiled result %d: %v", i, err)
			}
		}
	}
}

func TestEveryOpInfersItsTypeFromSymbolicSizesAndCompilesToItsEagerResult(t *testing.T) {
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		f := func(in []*value) []*value { return o.All(args.with(in)...) }
		for typ, tolerance := range map[dtype.Type]float64{
			dtype.Float64: 1e-12, dtype.Float16: 1e-3, dtype.Int16: 1e-6, dtype.Complex64: 1e-5,
		} {
			in := args.inputs()
			for i, v := range in {
				if v.DType().IsFloat() {
					in[i] = op.Cast.Of(v, typ)
				}
			}
			if graph.FirstError(f(in)) == nil { // Not every op takes every type.
				checkCompiled(t, o, f, in, tolerance)
			}
		}
	})
}

func TestEveryGradientCompilesToItsEagerResult(t *testing.T) {
	eachSampleAndComplex(t, func(t *testing.T, o *graph.Op, args arguments) {
		if o == &op.LU || o == &op.Decomposition {
			return // They have none.
		}
		f := sineSum(o, args)
		checkCompiled(t, o, func(in []*value) []*value { return gradient(f, in) }, args.inputs(), 1e-12)
	})
}

// sineSum returns a scalar function of an op's first result, which is constant if that is a name.
func sineSum(o *graph.Op, args arguments) function {
	return func(in []*value) *value {
		if y := o.Of(args.with(in)...); y.DType() != dtype.String {
			return op.Sum.Of(op.Sin.Of(y))
		}
		return of(0.0)
	}
}

// admits reports whether an inferred type has v's element type and rank, and no
// size that contradicts v's.
func admits(g *graph.Graph, inferred graph.Type, v *value) bool {
	return inferred.DType == v.DType() && !inferred.Unranked &&
		slices.EqualFunc(inferred.Shape, v.Shape(), func(size, n int) bool {
			if i, ok := shape.SymbolIndex(size); ok {
				return g.Symbols[i] == fmt.Sprint(n)
			}
			return size == n || size == shape.Unknown
		})
}

// difference returns an error unless got has want's type and shape, and its
// elements to within a tolerance.
func difference(got, want *value, tolerance float64) error {
	a, errA := got.Dense()
	b, errB := want.Dense()
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	if a.DType != b.DType || !slices.Equal(a.Shape, b.Shape) {
		return fmt.Errorf("got %s%v, want %s%v", a.DType, a.Shape, b.DType, b.Shape)
	}
	if a.DType.IsComplex() {
		a, b = a.Pairs(), b.Pairs()
	}
	for i := range a.Size() {
		x, y := a.Get(a.Offset+i), b.Get(b.Offset+i)
		if u, ok := x.(float64); ok {
			v := y.(float64)
			if math.IsNaN(u) && math.IsNaN(v) || !math.IsInf(v, 0) && math.Abs(u-v) <= tolerance*(1+math.Abs(v)) {
				continue
			}
		}
		if x != y {
			return fmt.Errorf("element %d is %v, want %v", i, x, y)
		}
	}
	return nil
}

func TestNoArgumentMakesAnOpPanic(t *testing.T) {
	odd := []any{
		nil, 0, -1, 1, 5, math.MaxInt, math.MinInt, shape.MaxElements, math.NaN(), math.Inf(1),
		true, "", "x", "string", "int8", "float16",
		[]int{}, []int{0, 0}, []int{-1, 7}, []int{math.MaxInt, 2}, []*value{},
		of("text"), of([]string{"a", "b"}), of([]bool{true}), of(uint64(math.MaxUint64)), of([][]int8{{1, -1}}),
		2i, "complex64", complexes(2, 3), complexes(slices.Repeat([]int{1}, shape.MaxRank-1)...),
		floats(), floats(0), floats(2, 0), floats(0, 3), floats(slices.Repeat([]int{1}, shape.MaxRank)...),
	}
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		if o.Doc == "" {
			return // Only other ops call an internal one.
		}
		for i, p := range o.Params {
			for _, arg := range odd {
				changed := append(slices.Clone(args), make(arguments, len(o.Params)-len(args))...)
				changed[i] = arg
				if failure := attempt(o, changed); failure != nil {
					t.Errorf("with %s = %v: %v", p.Name, describe(arg), failure)
				}
			}
		}
	})
}

// attempt calls an op, and returns what it panics with or an error of no known kind.
func attempt(o *graph.Op, args arguments) (failure any) {
	defer func() { failure = cmp.Or(recover(), failure) }()
	err := graph.FirstError(o.All(args...))
	kinds := []error{
		fault.Shape, fault.DType, fault.Index, fault.Argument, fault.Arithmetic, fault.Limit, fault.Unsupported,
	}
	if err != nil && !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		return err
	}
	return nil
}

func describe(arg any) any {
	if v, ok := arg.(*value); ok {
		return fmt.Sprint(v.DType(), v.Shape())
	}
	return arg
}
