package weft

import "github.com/weft/weft/internal/op"

// Sqrt returns the square root.
func (t *Tensor) Sqrt() *Tensor { return apply(&op.Sqrt, t) }

// Rsqrt returns 1 / sqrt(t).
func (t *Tensor) Rsqrt() *Tensor { return apply(&op.Rsqrt, t) }

// Exp returns e to the power t.
func (t *Tensor) Exp() *Tensor { return apply(&op.Exp, t) }

// Exp2 returns 2 to the power t.
func (t *Tensor) Exp2() *Tensor { return apply(&op.Exp2, t) }

// Expm1 returns exp(t) - 1, accurate near 0.
func (t *Tensor) Expm1() *Tensor { return apply(&op.Expm1, t) }

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return apply(&op.Log, t) }

// Log1p returns log(1 + t), accurate near 0.
func (t *Tensor) Log1p() *Tensor { return apply(&op.Log1p, t) }

// Log2 returns the logarithm to base 2.
func (t *Tensor) Log2() *Tensor { return apply(&op.Log2, t) }

// Log10 returns the logarithm to base 10.
func (t *Tensor) Log10() *Tensor { return apply(&op.Log10, t) }

// Sin returns the sine.
func (t *Tensor) Sin() *Tensor { return apply(&op.Sin, t) }

// Cos returns the cosine.
func (t *Tensor) Cos() *Tensor { return apply(&op.Cos, t) }

// Tan returns the tangent.
func (t *Tensor) Tan() *Tensor { return apply(&op.Tan, t) }

// Asin returns the inverse sine.
func (t *Tensor) Asin() *Tensor { return apply(&op.Asin, t) }

// Acos returns the inverse cosine.
func (t *Tensor) Acos() *Tensor { return apply(&op.Acos, t) }

// Atan returns the inverse tangent.
func (t *Tensor) Atan() *Tensor { return apply(&op.Atan, t) }

// Sinh returns the hyperbolic sine.
func (t *Tensor) Sinh() *Tensor { return apply(&op.Sinh, t) }

// Cosh returns the hyperbolic cosine.
func (t *Tensor) Cosh() *Tensor { return apply(&op.Cosh, t) }

// Tanh returns the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return apply(&op.Tanh, t) }

// Asinh returns the inverse hyperbolic sine.
func (t *Tensor) Asinh() *Tensor { return apply(&op.Asinh, t) }

// Acosh returns the inverse hyperbolic cosine.
func (t *Tensor) Acosh() *Tensor { return apply(&op.Acosh, t) }

// Atanh returns the inverse hyperbolic tangent.
func (t *Tensor) Atanh() *Tensor { return apply(&op.Atanh, t) }

// Erf returns the error function.
func (t *Tensor) Erf() *Tensor { return apply(&op.Erf, t) }

// Erfc returns 1 - erf(t), accurate for large t.
func (t *Tensor) Erfc() *Tensor { return apply(&op.Erfc, t) }

// Sigmoid returns 1 / (1 + exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return apply(&op.Sigmoid, t) }

// Softplus returns log(1 + exp(t)), without overflow.
func (t *Tensor) Softplus() *Tensor { return apply(&op.Softplus, t) }

// Gelu returns t times the standard normal distribution function of t.
func (t *Tensor) Gelu() *Tensor { return apply(&op.Gelu, t) }

// Relu returns t where it is positive or NaN, and otherwise 0.
func (t *Tensor) Relu() *Tensor { return apply(&op.Relu, t) }

// Atan2 returns the angle of the point (x, t).
func (t *Tensor) Atan2(x any) *Tensor { return apply(&op.Atan2, t, x) }

// Hypot returns sqrt(t² + x²), without overflow.
func (t *Tensor) Hypot(x any) *Tensor { return apply(&op.Hypot, t, x) }

// LogAddExp returns log(exp(t) + exp(x)), without overflow.
func (t *Tensor) LogAddExp(x any) *Tensor { return apply(&op.LogAddExp, t, x) }

// Xlogy returns t * log(x), and 0 where t is 0 and x is not NaN.
func (t *Tensor) Xlogy(x any) *Tensor { return apply(&op.Xlogy, t, x) }
