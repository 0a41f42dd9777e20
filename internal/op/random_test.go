package op_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// The expected values come from a sequential SplitMix64 in Python. They must never change.
func TestRandomTensorsAreFixedByTheirSeed(t *testing.T) {
	checkAnswers(t, []answer{
		{`random_uniform(1234567, [3])`, "float64", `[0.3500795420214081, 0.17364409667091263, 0.5322073040624192]`},
		{`random_uniform(-1, [1, 2], "float32")`, "float32", `[[0.8939428925514221, 0.9125971794128418]]`},
		{`random_uniform(1234567, [2], "bfloat16")`, "bfloat16", `[0.34765625, 0.171875]`},
		{`random_normal(1234567, [3])`, "float64", `[0.4284879007349292, 0.007685698515048663, -1.858684499989007]`},
		{`random_integers(1234567, -3, 97, [6])`, "int64", `[14, 70, 20, 28, 18, 51]`},
		{`random_permutation(1234567, 6)`, "int64", `[1, 3, 0, 5, 2, 4]`},
	})
}

func TestRandomFloatsHaveTheMomentsOfTheirDistribution(t *testing.T) {
	const n = 1 << 16
	for source, want := range map[string]float64{
		"mean(rand(1, n))": 0.5, "var(rand(1, n))": 1.0 / 12, "mean(randn(1, n))": 0, "var(randn(1, n))": 1,
		"mean(abs(randn(1, n)) < 1)":      math.Erf(1 / math.Sqrt2),
		"mean(randn(1, n) * randn(2, n))": 0,
	} {
		got := numbers(t, evaluate(strings.ReplaceAll(source, ", n)", fmt.Sprintf(", %d)", n))))[0]
		if math.Abs(got-want) > 5/math.Sqrt(n) {
			t.Errorf("%s is %v, want about %v", source, got, want)
		}
	}
}
