package optim_test

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/optim"
)

type tensor = *weft.Tensor

// must is for steps that only prepare a test.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func vec(xs ...float64) tensor { return weft.FromSlice(xs) }

func near(t *testing.T, what string, got tensor, tolerance float64, want ...float64) {
	t.Helper()
	numbers, err := weft.ToSlice[float64](got.Cast(weft.Float64))
	within := func(a, b float64) bool { return a == b || math.Abs(a-b) <= tolerance*math.Abs(b) }
	if err != nil || !slices.EqualFunc(numbers, want, within) {
		t.Errorf("%s: got %v, %v; want %v", what, numbers, err, want)
	}
}

func fails(t *testing.T, got tensor, kind error, phrase string) {
	t.Helper()
	if err := got.Err(); !errors.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("the error is %v, want one of the kind %q with %q", err, kind, phrase)
	}
}

type training[P any] struct {
	Params P
	State  optim.State
}

// everyWay takes some steps in each of the ways in which a step can run, and checks each result.
func everyWay[P any](t *testing.T, o optim.Optimizer[P], params P, gradient func(P) P, steps int,
	check func(way string, end training[P]),
) {
	t.Helper()
	step := func(s training[P]) training[P] {
		s.Params, s.State = o.Step(s.Params, gradient(s.Params), s.State)
		return s
	}
	compiled := weft.Compile(step)
	scanned := weft.Compile(func(s training[P]) training[P] {
		s, _ = weft.Scan(func(s training[P], _ tensor) (training[P], tensor) {
			return step(s), nil
		}, s, weft.Arange(0, steps, 1))
		return s
	})
	for way, advance := range map[string]func(training[P]) training[P]{
		"eager":    step,
		"donated":  func(s training[P]) training[P] { return must(compiled.Run(t.Context(), s, weft.Donate())) },
		"in place": func(s training[P]) training[P] { return must(s, compiled.RunInto(t.Context(), s, s)) },
	} {
		s := training[P]{weft.Map(tensor.Clone, params), o.Init(params)}
		for range steps {
			s = advance(s)
		}
		check(way, s)
	}
	check("scanned", must(scanned.Run(t.Context(), training[P]{params, o.Init(params)})))
}

// The numbers are PyTorch 2.13's, after six steps in float64 on the sum of p⁴/4 - cp.
func TestOptimizersAgreeWithPyTorch(t *testing.T) {
	for name, test := range map[string]struct {
		optim.Optimizer[tensor]
		want []float64
	}{
		"SGD": {optim.SGD[tensor](0.05), []float64{1.3713210545549832, -0.8315536704241743, -0.11090602607212005}},
		"momentum": {
			optim.SGD[tensor](0.05, optim.Momentum(0.9), optim.WeightDecay(0.1)),
			[]float64{1.6615423562009004, 1.646743744375778, -1.2978264346662354},
		},
		"Nesterov": {
			optim.SGD[tensor](0.05, optim.Nesterov(0.8)),
			[]float64{1.50690703668355, 0.8385380280387283, -1.2506596422097271},
		},
		"Adam": {optim.Adam[tensor](0.1), []float64{1.540148624773082, -1.4166015027277803, -0.09877362676079315}},
		"Adam with options": {
			optim.Adam[tensor](0.1, optim.Betas(0, 0.9), optim.Epsilon(0.01), optim.WeightDecay(0.2)),
			[]float64{1.3797283310468171, -1.4850621503172068, -0.08228823019278242},
		},
		"AdamW": {optim.AdamW[tensor](0.1), []float64{1.5346133921314578, -1.406544931061974, -0.10026896178759108}},
		"AdamW with a schedule": {
			optim.AdamW[tensor](optim.Decay(0.2, 0.5, 2), optim.WeightDecay(0.3)),
			[]float64{1.410736444271263, -1.0138672284393069, -0.24016262878788308},
		},
	} {
		for d, tolerance := range map[weft.DType]float64{weft.Float64: 1e-13, weft.Float32: 5e-6} {
			gradient := func(p tensor) tensor { return p.Mul(p).Mul(p).Sub(vec(3, 1, -2).Cast(d)) }
			everyWay(t, test.Optimizer, vec(1, -2, 0.5).Cast(d), gradient, 6, func(way string, end training[tensor]) {
				near(t, name+", "+way+", "+d.String(), end.Params, tolerance, test.want...)
			})
		}
	}
}

func TestAdamScalesAComplexNumberByItsMagnitude(t *testing.T) {
	const target = 2 - 1i
	want, mean, square := 0.5+3i, 0i, 0.0
	for step := 1.0; step <= 4; step++ {
		g := 2 * (want - target)
		mean, square = 0.9*mean+0.1*g, 0.999*square+0.001*math.Pow(cmplx.Abs(g), 2)
		scale := 0.1 / (1 - math.Pow(0.9, step)) / (math.Sqrt(square/(1-math.Pow(0.999, step))) + 1e-8)
		want -= mean * complex(scale, 0)
	}
	gradient := func(z tensor) tensor {
		_, g := weft.Grad(func(z tensor) tensor { return z.Sub(target).Abs().Square() }, z)
		return g
	}
	for d, tolerance := range map[weft.DType]float64{weft.Complex128: 1e-13, weft.Complex64: 1e-6} {
		start := weft.From(0.5 + 3i).Cast(d)
		everyWay(t, optim.Adam[tensor](0.1), start, gradient, 4, func(way string, end training[tensor]) {
			near(t, way, weft.Stack(0, end.Params.Real(), end.Params.Imag()), tolerance, real(want), imag(want))
		})
	}
}

// Each step is far less than half the distance between two neighbours of the type.
func TestSmallUpdatesToHalfFloatsAddUp(t *testing.T) {
	for _, d := range []weft.DType{weft.Float16, weft.BFloat16} {
		// The square of this gradient is zero in float16.
		gradient := func(p tensor) tensor { return weft.FullLike(p, 1.0/8192) }
		adam, start := optim.Adam[tensor](1.0/8192), vec(1, math.Inf(-1)).Cast(d)
		everyWay(t, adam, start, gradient, 128, func(way string, end training[tensor]) {
			near(t, way, end.Params, 0, 1-1.0/64, math.Inf(-1))
			if square := end.State.Square[""]; end.Params.DType() != d || square.DType() != weft.Float32 {
				t.Errorf("%s: the parameter is %s, and its state %s", way, end.Params.Type(), square.Type())
			}
		})
	}
}

type mixed struct {
	Single, Double, Count, Empty, Absent tensor
	Label                                string
}

func TestOnlyFloatsAreUpdatedAndTheyStayOnTheirDevice(t *testing.T) {
	portable := must(weft.OpenDevice("portable"))
	params := weft.Map(func(x tensor) tensor { return x.To(portable) }, mixed{
		Single: vec(1).Cast(weft.Float32), Double: vec(2), Count: weft.From(3), Empty: weft.Zeros(weft.Float32, 0, 2),
		Label: "kept",
	})
	sgd := optim.SGD[mixed](0.5, optim.Momentum(0.5))
	if momentum := sgd.Init(params).Momentum; len(momentum) != 3 || momentum["Single"].Device().Name() != "portable" {
		t.Errorf("the momentum is %v, on %s", momentum, momentum["Single"].Device())
	}
	ones := func(m mixed) mixed { return weft.Map(weft.OnesLike, m) }
	everyWay(t, sgd, params, ones, 2, func(way string, end training[mixed]) {
		p := end.Params
		near(t, way, weft.Concat(0, p.Single, p.Double, p.Count.Reshape(1)), 0, 1-1.25, 2-1.25, 3)
		if p.Single.DType() != weft.Float32 || p.Absent != nil || p.Label != "kept" {
			t.Errorf("%s: the parameters are %+v", way, p)
		}
		if p.Single.Device().Name() != "portable" {
			t.Errorf("%s: the parameters are on %s", way, p.Single.Device())
		}
	})
}

func TestAChangingRateIsTracedOnce(t *testing.T) {
	type input struct {
		training[tensor]
		Rate      tensor
		Optimizer optim.Optimizer[tensor]
	}
	for name, choose := range map[string]func(input) optim.Optimizer[tensor]{
		"a schedule":         func(input) optim.Optimizer[tensor] { return optim.SGD[tensor](optim.Decay(1, 2, 1)) },
		"a tensor":           func(in input) optim.Optimizer[tensor] { return optim.SGD[tensor](in.Rate) },
		"a passed optimiser": func(in input) optim.Optimizer[tensor] { return in.Optimizer },
	} {
		traces := 0
		step := weft.Compile(func(in input) (next training[tensor]) {
			traces++
			next.Params, next.State = choose(in).Step(in.Params, vec(-1), in.State)
			return next
		})
		s := training[tensor]{vec(0), optim.SGD[tensor](1).Init(vec(0))}
		for _, rate := range []float64{1, 2, 4, 8} {
			s = must(step.Run(t.Context(), input{s, weft.From(rate), optim.SGD[tensor](rate)}))
		}
		near(t, name, s.Params, 1e-15, 15)
		if traces != 1 {
			t.Errorf("%s is traced %d times", name, traces)
		}
	}
}

func TestAStepIsDifferentiableInItsRate(t *testing.T) {
	_, slope := weft.Grad(func(rate tensor) tensor {
		sgd := optim.SGD[tensor](rate)
		next, _ := sgd.Step(vec(1, 2), vec(3, 4), sgd.Init(vec(1, 2)))
		return next
	}, weft.From(0.1))
	near(t, "the slope", slope, 0, -7)
}

func TestSettingsThatMakeNoSenseAreRefused(t *testing.T) {
	for _, test := range []struct {
		optim.Optimizer[tensor]
		kind   error
		phrase string
	}{
		{optim.Optimizer[tensor]{}, weft.ErrArgument, "must come from"},
		{optim.SGD[tensor](-1), weft.ErrArgument, "not negative"},
		{optim.SGD[tensor](math.NaN()), weft.ErrArgument, "is NaN"},
		{optim.SGD[tensor](nil), weft.ErrArgument, "must be a number"},
		{optim.SGD[tensor](tensor(nil)), weft.ErrArgument, "the rate is nil"},
		{optim.SGD[tensor](vec(1, 2)), weft.ErrShape, "must be a scalar"},
		{optim.SGD[tensor](weft.From(1i)), weft.ErrDType, "real number"},
		{optim.SGD[tensor](optim.Cosine(1, 0, 0)), weft.ErrArgument, "cannot take 0 steps"},
		{optim.SGD[tensor](optim.WarmUp(-1, 1)), weft.ErrArgument, "-1 steps"},
		{optim.SGD[tensor](optim.WarmUp(1, optim.Decay(1, -1, 1))), weft.ErrArgument, "not negative"},
		{optim.SGD[tensor](1, optim.Betas(0.9, 0.9)), weft.ErrArgument, "Betas does not apply"},
		{optim.Adam[tensor](1, optim.Betas(0.9, 1)), weft.ErrArgument, "less than 1, and is 1"},
	} {
		next, state := test.Step(vec(1), vec(1), test.Init(vec(1)))
		fails(t, next, test.kind, test.phrase)
		fails(t, state.Steps, test.kind, test.phrase)
	}
}

func TestGradientsAndStatesMustSuitTheParameters(t *testing.T) {
	adam, params := optim.Adam[weft.Values](1), weft.Values{"w": vec(1, 2)}
	state, sgd := adam.Init(params), optim.SGD[weft.Values](1, optim.Momentum(0.9))
	for _, test := range []struct {
		grads  weft.Values
		state  optim.State
		kind   error
		phrase string
	}{
		{nil, state, weft.ErrArgument, `"w" has no gradient`},
		{weft.Values{"w": vec(1, 2), "v": vec(1)}, state, weft.ErrArgument, `gradient for "v"`},
		{weft.Values{"w": vec(1)}, state, weft.ErrShape, `"w" is float64[2], and its gradient is float64[1]`},
		{weft.Values{"w": vec(1, 2).Mul(1i)}, state, weft.ErrDType, "complex128"},
		{weft.Values{"w": vec(1, 2).Add(vec(1, 2, 3))}, state, weft.ErrShape, "add: cannot broadcast"},
		{params, optim.State{}, weft.ErrArgument, "get one from Init"},
		{params, sgd.Init(params), weft.ErrArgument, `Square differs at "w"`},
		{params, adam.Init(weft.Values{"w": vec(1)}), weft.ErrArgument, `Momentum differs at "w"`},
		{params, adam.Init(weft.Values{"w": vec(1, 2), "v": vec(1)}), weft.ErrArgument, `Momentum differs at "v"`},
	} {
		next, _ := adam.Step(params, test.grads, test.state)
		fails(t, next["w"], test.kind, test.phrase)
	}
}
