package jit_test

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/elementary"
	"github.com/weft/weft/internal/testing/arraytest"
)

type value = kernel.Value

var wideNumbers = []dtype.Type{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64, dtype.Float32, dtype.Float64}

// operation is an expression over up to three values of one type, which is defined
// for all of their values.
type operation struct {
	name  string
	types dtype.Set
	apply func(x, y, z value) value
}

func unary(name string, types dtype.Set, f func(value) value) operation {
	return operation{name, types, func(x, _, _ value) value { return f(x) }}
}

func binary[Y any](name string, types dtype.Set, f func(value, Y) value) operation {
	return operation{name, types, func(x, y, _ value) value { return f(x, any(y).(Y)) }}
}

func shift(name string, f func(value, any) value, count func(y value, most int) any) operation {
	return operation{name, dtype.Integers, func(x, y, _ value) value { return f(x, count(y, x.Type().Bits()-1)) }}
}

func bitwise(name string, f func(value, any) value) operation {
	return operation{name, dtype.Numeric, func(x, y, _ value) value { return f(withoutNaN(x), withoutNaN(y)) }}
}

// withoutNaN hides the bits of a NaN, which backends are free to choose.
func withoutNaN(x value) value {
	if x.Type().IsFloat() {
		return x.IsNaN().Select(42, x)
	}
	return x
}

var operations = []operation{
	binary("add", dtype.Numbers, value.Add), binary("sub", dtype.Numbers, value.Sub),
	binary("mul", dtype.Numbers, value.Mul), binary("div", dtype.Floats, value.Div),
	binary("min", dtype.Numbers, value.Min), binary("max", dtype.Numbers, value.Max),
	binary("eq", dtype.Numbers, value.Eq), binary("lt", dtype.Numbers, value.Lt), binary("le", dtype.Numbers, value.Le),
	unary("sqrt", dtype.Floats, value.Sqrt),
	unary("floor", dtype.Floats, value.Floor), unary("ceil", dtype.Floats, value.Ceil),
	unary("trunc", dtype.Floats, value.Trunc), unary("round", dtype.Floats, value.Round),
	unary("neg", dtype.Numbers, value.Neg), unary("abs", dtype.Numbers, value.Abs),
	unary("not", dtype.Integers|dtype.Bools, value.Not),
	bitwise("and", value.And), bitwise("or", value.Or), bitwise("xor", value.Xor),
	shift("shl", value.Shl, func(y value, most int) any { return y.And(most) }),
	shift("shr", value.Shr, func(y value, most int) any { return y.And(most) }),
	shift("shl by 0", value.Shl, func(value, int) any { return 0 }),
	shift("shr by 0", value.Shr, func(value, int) any { return 0 }),
	shift("shl by most", value.Shl, func(_ value, most int) any { return most }),
	shift("shr by most", value.Shr, func(_ value, most int) any { return most }),
	{"fma", dtype.Floats, func(x, y, z value) value { return x.FMA(y, z) }},
	{"fma of a product", dtype.Floats, func(x, y, _ value) value { return x.FMA(y, x.Mul(y).Neg()) }},
	{"fma of one value", dtype.Floats, func(x, _, _ value) value { return x.FMA(x, x) }},
	{"lt of a computed value", dtype.Numbers, func(x, y, _ value) value { return x.Lt(y.Neg()) }},
	{"le of a computed value", dtype.Numbers, func(x, y, _ value) value { return x.Le(y.Neg()) }},
	{"select", dtype.Numbers, func(x, y, z value) value { return x.Lt(y).Select(z, x) }},
	{"select bools", dtype.Bools, func(x, y, z value) value { return x.Select(y, z) }},
	{"call quotient", dtype.Integers, func(x, y, z value) value { return y.Ne(0).Call(kernel.Quotient, x, y, z) }},
	{"call sine", dtype.Floats, func(x, y, z value) value { return x.Lt(y).Call(kernel.Sine, x, y, z) }},
}

var functions = []operation{
	unary("acos", dtype.Floats, elementary.Acos), unary("acosh", dtype.Floats, elementary.Acosh),
	unary("asin", dtype.Floats, elementary.Asin), unary("asinh", dtype.Floats, elementary.Asinh),
	unary("atan", dtype.Floats, elementary.Atan), unary("atanh", dtype.Floats, elementary.Atanh),
	unary("cos", dtype.Floats, elementary.Cos), unary("cosh", dtype.Floats, elementary.Cosh),
	unary("sin", dtype.Floats, elementary.Sin), unary("sinh", dtype.Floats, elementary.Sinh),
	unary("tan", dtype.Floats, elementary.Tan), unary("tanh", dtype.Floats, elementary.Tanh),
	unary("erf", dtype.Floats, elementary.Erf), unary("erfc", dtype.Floats, elementary.Erfc),
	unary("exp", dtype.Floats, elementary.Exp), unary("exp2", dtype.Floats, elementary.Exp2),
	unary("expm1", dtype.Floats, elementary.Expm1), unary("log1p", dtype.Floats, elementary.Log1p),
	unary("log", dtype.Floats, elementary.Log), unary("log2", dtype.Floats, elementary.Log2),
	unary("log10", dtype.Floats, elementary.Log10), unary("gelu", dtype.Floats, elementary.Gelu),
	unary("sigmoid", dtype.Floats, elementary.Sigmoid), unary("softplus", dtype.Floats, elementary.Softplus),
	binary("atan2", dtype.Floats, elementary.Atan2), binary("hypot", dtype.Floats, elementary.Hypot),
	binary("pow", dtype.Floats, elementary.Pow), binary("fmod", dtype.Floats, elementary.Fmod),
	binary("logaddexp", dtype.Floats, elementary.LogAddExp), binary("nextafter", dtype.Floats, elementary.NextAfter),
	{"floor quotient", dtype.Floats, func(x, y, _ value) value { q, _ := elementary.FloatDivMod(x, y); return q }},
	{"floor remainder", dtype.Floats, func(x, y, _ value) value { _, r := elementary.FloatDivMod(x, y); return r }},
	{"quotient", dtype.Integers, func(x, y, _ value) value { return elementary.Quotient(x, y.Eq(0).Select(3, y)) }},
	{"power", dtype.Integers, func(x, y, _ value) value { return elementary.IntPow(x, y.And(127)) }},
}

// loopsOf yields a loop for each operation on each wide type that it accepts.
func loopsOf(operations []operation) iter.Seq2[string, *kernel.Loop] {
	return func(yield func(string, *kernel.Loop) bool) {
		for _, o := range operations {
			for _, t := range o.types.Types() {
				if t != t.Wide() {
					continue
				}
				var b kernel.Builder
				result := o.apply(b.Input(t), b.Input(t), b.Input(t))
				if !yield(fmt.Sprint(o.name, "/", t), &kernel.Loop{Program: b.Finish(result, result.Type())}) {
					return
				}
			}
		}
	}
}

func casts(yield func(string, *kernel.Loop) bool) {
	for _, from := range dtype.Numeric.Types() {
		for _, to := range dtype.Numeric.Types() {
			if !yield(fmt.Sprint(from, "/", to), &kernel.Loop{Program: kernel.Copy(from, to)}) {
				return
			}
		}
	}
}

func pick[T any](rng *rand.Rand, choices []T) T { return choices[rng.IntN(len(choices))] }

// randomLoops yields loops of every size, with every kind of access and of fold.
func randomLoops(n int) iter.Seq2[string, *kernel.Loop] {
	return func(yield func(string, *kernel.Loop) bool) {
		for seed := range uint64(n) {
			if !yield(fmt.Sprint(seed), randomLoop(rand.New(rand.NewPCG(seed, 2)))) {
				return
			}
		}
	}
}

func randomLoop(rng *rand.Rand) *kernel.Loop {
	spec, out := new(kernel.Loop), pick(rng, dtype.Numeric.Types())
	accesses := []kernel.Access{kernel.Stream, kernel.Shared, kernel.PerRow, kernel.Scalar}
	if rng.IntN(2) == 0 {
		spec.Fold = kernel.Sum + kernel.Fold(rng.IntN(4))
		spec.Access[0], out = pick(rng, accesses), pick(rng, wideNumbers)
	}
	var b kernel.Builder
	var values []value
	streams := 1
	for i := range 1 + rng.IntN(pick(rng, []int{2, 4, kernel.MaxOperands - 1})) {
		spec.Access[i+1] = pick(rng, accesses)
		t := pick(rng, dtype.Numeric.Types())
		if spec.Access[i+1].Streams() {
			if t.Size() >= 4 {
				spec.Step[i+1] = pick(rng, []int8{0, 0, 0, 0, 2, 3, 4, -1, -2, -3, -4})
			}
			if streams++; streams == kernel.MaxStreams {
				accesses = accesses[2:]
			}
		}
		values = append(values, b.Input(t))
	}
	for range rng.IntN(pick(rng, []int{2, 8, 70})) {
		o, x := pick(rng, operations), pick(rng, values)
		t := x.Type()
		if !o.types.Has(t) {
			t = pick(rng, o.types.Types()).Wide()
		}
		operand := func() value {
			if v := pick(rng, values); rng.IntN(5) > 0 {
				return v.Cast(v.Type(), t)
			}
			return b.Bits(t, arraytest.Bits(rng, t))
		}
		values = append(values, o.apply(x.Cast(x.Type(), t), operand(), operand()))
	}
	result := values[len(values)-1]
	if spec.Fold != kernel.NoFold || rng.IntN(3) > 0 {
		result = foldable(digest(values), spec.Fold, out)
	}
	spec.Program = b.Finish(result.Cast(result.Type(), out), out)
	return spec
}

// digest hashes all the values, which keeps them live to the end of the program.
func digest(values []value) value {
	hash := values[0].Builder().Const(dtype.Uint32, 1)
	for _, v := range values {
		switch v = withoutNaN(v); v.Type().Size() {
		case 1:
			v = v.Cast(dtype.Bool, dtype.Uint32)
		case 8:
			v = v.Bitcast(dtype.Uint64)
			v = v.Add(v.Shr(32)).Convert(dtype.Uint32)
		}
		hash = hash.Xor(hash.Shr(15)).Add(v.Bitcast(dtype.Uint32)).Mul(0x2c1b3c6d)
	}
	return hash.Xor(hash.Shr(15)).Bitcast(dtype.Int32)
}

// foldable turns a hash into values of type t whose fold is exact in any order,
// and shows each value that is lost or taken twice.
func foldable(hash value, fold kernel.Fold, t dtype.Type) value {
	switch {
	case t == dtype.Bool:
		return hash.Lt(0)
	case !t.IsFloat():
		return hash.Or(1)
	case fold == kernel.Product:
		// No factor shrinks the product, so it overflows in every order or in none.
		return hash.And(0x700).Eq(0).Select(hash.Builder().Const(t, 2), -1)
	default:
		return hash.Shr(20)
	}
}

// narrowLoops yields loops on integers of one size. Most of them can run in lanes that narrow,
// and the others differ from those in a way that matters.
func narrowLoops(yield func(string, *kernel.Loop) bool) {
	families := [][]dtype.Type{{dtype.Int8, dtype.Uint8, dtype.Bool}, {dtype.Int16, dtype.Uint16}}
	for seed := range uint64(arraytest.Trials(800)) {
		rng := rand.New(rand.NewPCG(seed, 3))
		spec, types := new(kernel.Loop), pick(rng, families)
		var b kernel.Builder
		var values []value
		for i := range 3 {
			t := pick(rng, types)
			if rng.IntN(5) == 0 {
				spec.Access[i+1], t = kernel.PerRow, pick(rng, []dtype.Type{t, dtype.Int8, dtype.Uint16, dtype.Int32})
			}
			values = append(values, b.Input(t))
		}
		for range 1 + rng.IntN(4) {
			wide := pick(rng, []dtype.Type{dtype.Int32, dtype.Uint32})
			operand := func() value {
				if v := pick(rng, values); rng.IntN(5) > 0 {
					return v.Cast(v.Type(), wide)
				}
				return b.Const(wide, pick(rng, []int{0, 1, 127, 128, 255, 256, -1, -128, -129, 1 << 15, 1<<16 - 1}))
			}
			x, y, narrow := operand(), operand(), pick(rng, types)
			values = append(values, pick(rng, []value{
				x.Add(y), x.Sub(y), x.Min(y), x.Max(y), x.And(y), x.Xor(y), x.Lt(y), x.Eq(y),
				x.Le(y).Select(operand(), y), x.Cast(wide, narrow), x.Sub(y).Cast(wide, narrow),
				x.Mul(y), x.Shl(y.And(15)), x.Shr(y.And(15)), x.Shr(rng.IntN(18)), x.Shl(rng.IntN(18)),
			}))
		}
		result, out := values[len(values)-1], pick(rng, types)
		if rng.IntN(3) == 0 {
			spec.Fold, spec.Access[0] = pick(rng, []kernel.Fold{kernel.Greatest, kernel.Least}), kernel.PerRow
			out = pick(rng, []dtype.Type{dtype.Int32, dtype.Uint32})
		}
		spec.Program = b.Finish(result.Cast(result.Type(), out), out)
		if !yield(fmt.Sprint(seed), spec) {
			return
		}
	}
}
