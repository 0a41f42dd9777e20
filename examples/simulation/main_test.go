package main

import (
	"math"
	"testing"

	"github.com/weft/weft"
)

func TestTheFrictionOfSmallSwingsIsThatOfTheirClosedForm(t *testing.T) {
	const start, friction = 0.01, 0.5
	rate := math.Sqrt(gravity - friction*friction/4)
	observed := make([]float64, steps)
	for i := range observed {
		at := float64(i+1) * tick
		sin, cos := math.Sincos(rate * at)
		observed[i] = start * math.Exp(-friction*at/2) * (cos + friction/(2*rate)*sin)
	}
	got, err := estimate(t.Context(), weft.From([]float64{start}), weft.FromSlice(observed, 1, steps))
	if err != nil || math.Abs(got-friction) > 0.01 {
		t.Errorf("the friction is %v, with the error %v; want %v", got, err, friction)
	}
}
