package vespa

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// formulas gives the elementwise primitives in terms of their operands A, B and C.
// They use only what both of Vespa's engines have and compute alike: max and min
// differ on NaN, and abs, round, sign and square are missing from one.
var formulas = func() map[string]string {
	all := map[string]string{
		"add": "(A + B)", "subtract": "(A - B)", "multiply": "(A * B)", "divide": "(A / B)", "power": "pow(A, B)",
		"divide_no_nan": "if((B == 0), 0, (A / B))", "fmod": "fmod(A, B)", "atan2": "atan2(A, B)",
		"floor_divide": "floor((A / B))", "trunc_divide": truncated("(A / B)"),
		"remainder": "if(((fmod(A, B) != 0) && ((A < 0) != (B < 0))), (fmod(A, B) + B), fmod(A, B))",
		"maximum":   "if((isNan(A) || (A > B)), A, B)", "minimum": "if((isNan(A) || (A < B)), A, B)",
		"copysign": "if(" + negative("B") + ", (-fabs(A)), fabs(A))", "hypot": "sqrt(((A * A) + (B * B)))",
		"logaddexp": "if((A == B), (A + log(2)), (max(A, B) + log((1 + exp((-fabs((A - B))))))))",
		"xlogy":     "if(((A == 0) && (B == B)), 0, (A * log(B)))",

		"equal": "(A == B)", "not_equal": "(A != B)",
		"less": "(A < B)", "less_equal": "(A <= B)",
		"greater": "(A > B)", "greater_equal": "(A >= B)",
		"logical_and": "(A && B)", "logical_or": "(A || B)",
		"logical_xor": "((A == 0) != (B == 0))", "logical_not": "(A == 0)",
		"isnan": "isNan(A)", "isinf": "(fabs(A) == exp(1000))", "isfinite": "(fabs(A) < exp(1000))",
		"signbit": negative("A"),
		"where":   "if(A, B, C)",

		"negative": "(-A)", "positive": "A", "abs": "fabs(A)", "square": "(A * A)",
		"reciprocal": "(1 / A)", "rsqrt": "(1 / sqrt(A))",
		"sign": "if((A > 0), 1, if((A < 0), (-1), A))", "trunc": truncated("A"),
		"round": "if((fabs(fmod(A, 1)) == 0.5), (2 * floor(((A / 2) + 0.5))), " +
			"if(((A - floor(A)) < 0.5), floor(A), ceil(A)))",
		"exp2": "pow(2, A)", "log2": "(log(A) / log(2))", "erf": erf("A"), "erfc": "(1 - " + erf("A") + ")",
		"expm1":    "if((fabs(A) < 1e-5), (A + ((A * A) / 2)), (exp(A) - 1))",
		"log1p":    "if((fabs(A) < 1e-5), (A - ((A * A) / 2)), log((1 + A)))",
		"asinh":    "(if((A < 0), (-1), 1) * log((fabs(A) + sqrt(((A * A) + 1)))))",
		"acosh":    "log((A + (sqrt((A - 1)) * sqrt((A + 1)))))",
		"atanh":    "(log(((1 + A) / (1 - A))) / 2)",
		"softplus": "(relu(A) + log((1 + exp((-fabs(A))))))", "gelu": "((A / 2) * (1 + " + erf("(A / sqrt(2))") + "))",
	}
	const names = "acos asin atan ceil cos cosh exp floor log log10 relu sigmoid sin sinh sqrt tan tanh"
	for name := range strings.FieldsSeq(names) {
		all[name] = name + "(A)"
	}
	return all
}()

// onBools names the primitive that another one is when its result is a bool.
var onBools = map[string]string{
	"add": "logical_or", "multiply": "logical_and",
	"bitwise_or": "logical_or", "bitwise_and": "logical_and",
	"bitwise_xor": "logical_xor", "bitwise_invert": "logical_not",
}

// overflowing lists the primitives whose integer result may wrap around.
var overflowing = strings.Fields("abs add multiply negative power square subtract")

func truncated(x string) string { return fmt.Sprintf("if((%[1]s < 0), ceil(%[1]s), floor(%[1]s))", x) }

// erf keeps NaN from the Java engine, whose series for it never ends.
func erf(x string) string { return fmt.Sprintf("if(isNan(%[1]s), %[1]s, erf(%[1]s))", x) }

func negative(x string) string { return fmt.Sprintf("((%[1]s < 0) || ((1 / %[1]s) < 0))", x) }

// wrapped brings an integer into the range of its type, as overflow does. That
// of 64 bits is beyond the integers that a double holds.
func wrapped(x string, t dtype.Type) string {
	if !t.IsInteger() || t.Bits() == 64 {
		return x
	}
	least, _ := t.Range()
	return fmt.Sprintf("(fmod((fmod((%s + %s), %[3]s) + %[3]s), %[3]s) - %[2]s)",
		x, literal(float64(-least)), literal(math.Exp2(float64(t.Bits()))))
}

func conversion(from, to dtype.Type) string {
	switch {
	case from == to || from == dtype.Bool || to.IsFloat():
		return "A"
	case to == dtype.Bool:
		return "(A != 0)"
	case from.IsFloat():
		least, greatest := to.Range()
		return fmt.Sprintf("if(isNan(A), 0, max(min(%s, %s), %s))",
			truncated("A"), literal(float64(greatest)), literal(float64(least)))
	}
	if common, _ := dtype.Promote(from, to); common == to {
		return "A"
	}
	return wrapped("A", to)
}

func (t *translator) element(n *graph.Node) (term, error) {
	name, result := n.Op.Name, n.Out[0].DType()
	if result == dtype.Bool && onBools[name] != "" {
		name = onBools[name]
	}
	formula := formulas[name]
	switch {
	case name == "clamp":
		return t.term(op.Minimum.Of(op.Maximum.Of(op.As(n.In[0], result), n.In[1]), n.In[2])), nil
	case n.Op == &op.Cast:
		formula = conversion(n.In[0].DType(), result)
	case formula == "":
		return term{}, noForm(n.Op)
	case slices.Contains(overflowing, name):
		formula = wrapped(formula, result)
	}
	x := make([]term, len(n.In))
	for i, v := range n.In {
		x[i] = t.term(v)
	}
	cell := cellOf(result)
	if tensors, _ := distinct(x, n.Out[0].Rank()); len(tensors) < 3 {
		return t.apply(formula, cell, x...), nil
	}
	// A lambda has at most two parameters. Each half of a choice is -0 where the other
	// holds, which changes nothing that it is added to.
	yes, no := t.apply("if(A, B, (-0.0))", cell, x[0], x[1]), t.apply("if(A, (-0.0), B)", cell, x[0], x[2])
	return t.apply("(A + B)", cell, yes, no), nil
}
