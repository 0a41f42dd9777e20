// Package wefttest compares tensors in tests: their element types, their shapes and their values.
//
//	wefttest.Equal(t, x.Softmax(-1), [][]float32{{0.27, 0.73}}, wefttest.Absolute(0.005))
//
// Nothing is broadcast or promoted, so a result of the wrong shape or type never passes.
package wefttest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// Option is a tolerance. Two numbers agree if |got - want| <= absolute + relative * |want|.
// Both are zero unless they are given.
type Option struct{ tolerance }

// Absolute allows numbers to differ by so much.
func Absolute(bound float64) Option { return Option{tolerance{absolute: bound}} }

// Relative allows numbers to differ by this share of the wanted one's magnitude.
func Relative(bound float64) Option { return Option{tolerance{relative: bound}} }

// Equal marks the test as failed, with the message of [Diff], unless got and want agree.
func Equal(t testing.TB, got, want any, opts ...Option) {
	t.Helper()
	if err := Diff(got, want, opts...); err != nil {
		t.Error(err)
	}
}

// Diff returns nil if got and want agree, and otherwise an error that gives the indices of
// the first difference and of the greatest. It wraps any error that a tensor carries.
//
// If got is a *[weft.Tensor], want is one too, or anything that [weft.From] takes. Otherwise
// both are structures of tensors, as for [weft.Grad], whose tensors are matched by the
// names that [weft.Flatten] gives them. Other fields are not compared, and structures
// without any tensor are an error.
//
// NaN agrees with NaN, an infinity only with itself, and 0 with -0. Bools and strings have
// no tolerance. The tensors may be on any devices.
func Diff(got, want any, opts ...Option) error {
	var tol tolerance
	for _, o := range opts {
		if !(o.absolute >= 0 && o.relative >= 0) {
			return errors.New("a tolerance cannot be negative or NaN")
		}
		tol = tolerance{max(tol.absolute, o.absolute), max(tol.relative, o.relative)}
	}
	if x, ok := got.(*weft.Tensor); ok {
		return tol.compare(x, weft.From(want))
	}
	gotten, gotErr := weft.Flatten(got)
	wanted, wantErr := weft.Flatten(want)
	if err := cmp.Or(gotErr, wantErr); err != nil {
		return err
	}
	if len(gotten)+len(wanted) == 0 {
		return fmt.Errorf("neither the %T nor the %T holds a tensor", got, want)
	}
	return tol.compareAll(gotten, wanted)
}

func (tol tolerance) compareAll(got, want weft.Values) error {
	all := maps.Clone(got)
	maps.Copy(all, want)
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(all)) {
		var err error
		switch x, y := got[path], want[path]; {
		case x == nil:
			err = fmt.Errorf("got no tensor, want %s", y.Type())
		case y == nil:
			err = fmt.Errorf("got %s, want no tensor", x.Type())
		default:
			err = tol.compare(x, y)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}
