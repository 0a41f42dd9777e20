package spy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/weft/weft"
)

// Long says that tests are to try many more cases.
var Long = os.Getenv("WEFT_LONG") != ""

// Orders returns the lengths from least to most, rising, falling and shuffled. A
// program sees a range from another side in each.
func Orders(least, most int) map[string][]int {
	var rising []int
	for n := least; n <= most; n++ {
		rising = append(rising, n)
	}
	falling, shuffled := slices.Clone(rising), slices.Clone(rising)
	slices.Reverse(falling)
	random := rand.New(rand.NewPCG(uint64(least), uint64(most)))
	random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return map[string][]int{"rising": rising, "falling": falling, "shuffled": shuffled}
}

// Outcome is what a run gave.
type Outcome struct {
	Values weft.Values
	Err    error
}

// OutcomeOf returns the results of a call as an outcome.
func OutcomeOf(values weft.Values, err error) Outcome { return Outcome{values, err} }

// Match returns an error unless the outcome is the wanted one: an error of the same
// kind, or values that differ by at most a share of the greatest magnitude, or of 1.
func (o Outcome) Match(want Outcome, tolerance float64) error {
	if o.Err != nil || want.Err != nil {
		kinds := []error{weft.ErrShape, weft.ErrIndex, weft.ErrArgument, weft.ErrArithmetic}
		shared := func(kind error) bool { return errors.Is(o.Err, kind) && errors.Is(want.Err, kind) }
		if slices.ContainsFunc(kinds, shared) {
			return nil
		}
		return fmt.Errorf("the error is %v, want %v", o.Err, want.Err) //nolint:errorlint // Either may be nil.
	}
	for name, w := range want.Values {
		got := o.Values[name]
		if got.DType() != w.DType() || !slices.Equal(got.Shape(), w.Shape()) {
			return fmt.Errorf("%s is %v, want %v", name, got.Type(), w.Type())
		}
		same := got.Equal(w)
		if w.DType() != weft.String && w.Size() > 0 {
			a, b := got.Cast(weft.Float64), w.Cast(weft.Float64)
			scale := weft.Where(b.IsFinite(), b.Abs(), 0).Max().Maximum(1)
			same = same.Or(a.Sub(b).Abs().LessEqual(scale.Mul(tolerance))).Or(a.IsNaN().And(b.IsNaN()))
		}
		if all, err := weft.Item[bool](same.All()); !all {
			return errors.Join(fmt.Errorf("%s is %v, want %v", name, got, w), err)
		}
	}
	return nil
}
