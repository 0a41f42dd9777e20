package cases

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// ErrWrong is the kind of error for an output that differs from the expected one.
var ErrWrong = errors.New("wrong answer")

// Tolerance bounds the error of a float by Absolute + Relative × |want|.
type Tolerance struct {
	Relative float64            `json:"rtol"`
	Absolute float64            `json:"atol"`
	ByOutput map[string]float64 `json:"atol_by_output"` // In place of Absolute.
}

// Compare returns an error unless an output has the type, the shape and the
// elements that are wanted. NaN matches NaN, and all but floats match exactly.
func (t Tolerance) Compare(name string, got, want *graph.Value) error {
	if describe(got) != describe(want) {
		return fault.New(ErrWrong, "output %q is %s, want %s", name, describe(got), describe(want))
	}
	if absolute, ok := t.ByOutput[name]; ok {
		t.Absolute = absolute
	}
	if items, is := got.Items(); is {
		wanted, _ := want.Items()
		for i := range items {
			if err := t.Compare(format.ItemName(name, i), items[i], wanted[i]); err != nil {
				return err
			}
		}
		return nil
	}
	a, gotErr := got.Dense()
	b, wantErr := want.Dense()
	if err := cmp.Or(gotErr, wantErr); err != nil {
		return err
	}
	if a.DType != b.DType || !slices.Equal(a.Shape, b.Shape) {
		return fault.New(ErrWrong, "output %q is %s%v, want %s%v", name, a.DType, a.Shape, b.DType, b.Shape)
	}
	first, count := 0, 0
	for i := a.Size() - 1; i >= 0; i-- {
		if a.DType.IsFloat() && t.admits(a.Float(a.Offset+i), b.Float(b.Offset+i)) ||
			a.Get(a.Offset+i) == b.Get(b.Offset+i) {
			continue
		}
		first, count = i, count+1
	}
	if count == 0 {
		return nil
	}
	return fault.New(ErrWrong, "output %q differs in %d of %d elements: element %d is %v, want %v",
		name, count, a.Size(), first, a.Get(a.Offset+first), b.Get(b.Offset+first))
}

// describe tells what kind of value v is.
func describe(v *graph.Value) string {
	switch items, is := v.Items(); {
	case v.IsNone():
		return "absent"
	case is:
		return fmt.Sprintf("a sequence of %d", len(items))
	default:
		return "a tensor"
	}
}

func (t Tolerance) admits(got, want float64) bool {
	if math.IsNaN(want) {
		return math.IsNaN(got)
	}
	return !math.IsInf(want, 0) && math.Abs(got-want) <= t.Absolute+t.Relative*math.Abs(want)
}
