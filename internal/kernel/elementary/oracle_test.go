package elementary_test

import (
	"math"
	"math/big"
	"sync"
)

// These stand in where package math is short of accuracy or range.

const precision = 1200

func exact(x float64) *big.Float { return big.NewFloat(x).SetPrec(precision) }

func toFloat(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// halfPi comes from Machin's formula.
var halfPi = sync.OnceValue(func() *big.Float {
	sum := exact(0)
	for _, term := range [][2]float64{{8, 5}, {-2, 239}} {
		power := exact(0).Quo(exact(term[0]), exact(term[1]))
		for k := 1.0; power.MantExp(nil) > -precision; k += 2 {
			sum.Add(sum, exact(0).Quo(power, exact(k)))
			power.Quo(power, exact(-term[1]*term[1]))
		}
	}
	return sum
})

var twoOverPi = sync.OnceValue(func() *big.Float { return exact(0).Quo(exact(1), halfPi()) })

func sincos(x float64) (sin, cos float64) {
	sin, cos = math.Sincos(x)
	if math.Abs(x) < 1 || !(min(math.Abs(sin), math.Abs(cos)) < 0.1) {
		return sin, cos
	}
	turns := exact(x)
	turns.Mul(turns, twoOverPi())
	n, _ := exact(0).Add(turns, exact(math.Copysign(0.5, x))).Int(nil)
	sin, cos = math.Sincos(toFloat(turns.Sub(turns, exact(0).SetInt(n))) * math.Pi / 2)
	for range n.Bit(0) + 2*n.Bit(1) {
		sin, cos = cos, -sin
	}
	return sin, cos
}

func sin(x float64) float64 { s, _ := sincos(x); return s }
func cos(x float64) float64 { _, c := sincos(x); return c }
func tan(x float64) float64 { s, c := sincos(x); return s / c }

func exp(x float64) float64 { return math.Exp(x/2) * math.Exp(x/2) }

func expm1(x float64) float64 {
	if x > 100 {
		return exp(x)
	}
	return math.Expm1(x)
}

// farOut extends sinh or cosh to where e^x overflows and they do not.
func farOut(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		if math.Abs(x) > 100 {
			return f(x/2) * math.Exp(math.Abs(x)/2)
		}
		return f(x)
	}
}

func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p60) - 60*math.Ln2
	}
	return math.Log(x)
}

func asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

func atan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

func sigmoid(x float64) float64 { return exp(min(x, 0)) / (1 + exp(-math.Abs(x))) }

func logAddExp(x, y float64) float64 {
	if x == y {
		return x + math.Ln2
	}
	return max(x, y) + math.Log1p(exp(-math.Abs(x-y)))
}

func gelu(x float64) float64 {
	if x > -3 || math.IsNaN(x) {
		return x * (math.Erfc(-x/math.Sqrt2) / 2)
	}
	// Rounding x/√2 costs too much in the tail, where Laplace's continued fraction is good.
	x = max(x, -50)
	fraction := x
	for k := 100.0; k > 0; k-- {
		fraction = x + k/fraction
	}
	square := float64(x * x)
	root := math.Exp(-square / 4)
	return -x / fraction / math.Sqrt(2*math.Pi) * (1 - math.FMA(x, x, -square)/2) * root * root
}

// pow multiplies out the whole part of y, where math.Pow gathers rounding error.
func pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if x == 0 || math.IsInf(x, 0) || math.IsNaN(x+rough) || !(math.Abs(y*log(math.Abs(x))) < 800) {
		return rough
	}
	whole, fraction := math.Modf(math.Abs(y))
	m, e := math.Frexp(math.Abs(x))
	shift := float64(float64(e) * fraction)
	shiftWhole, shiftRest := math.Modf(shift)
	rest := math.Pow(m, fraction) * math.Exp2(shiftRest+math.FMA(float64(e), fraction, -shift))
	base, power := exact(x).SetPrec(160), exact(rest).SetPrec(160)
	power.SetMantExp(power, int(shiftWhole))
	for ; whole > 0; whole = math.Floor(whole / 2) {
		if math.Mod(whole, 2) == 1 {
			power.Mul(power, base)
		}
		base.Mul(base, base)
	}
	if y < 0 {
		power.Quo(big.NewFloat(1), power)
	}
	return toFloat(power)
}
