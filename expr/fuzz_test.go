package expr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/cpu"
	"github.com/weft/weft/internal/device"
)

// FuzzExpression holds that no source panics, and that every error has a position.
func FuzzExpression(f *testing.F) {
	// A short source can ask for gigabytes.
	small, err := device.Open("cpu", device.Options{MemoryLimit: 1 << 20})
	if err != nil {
		f.Fatal(err)
	}
	cpu.SetDefault(small.(*cpu.Device))
	for _, seed := range slices.Concat(asInPython, extensions, refusals) {
		f.Add(seed.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := expr.Parse(source)
		if err == nil {
			_, _ = e.Graph(nil)
			_, _ = e.Graph(types(inputs()))
			_, err = e.EvalAll(inputs())
		}
		if err != nil && !strings.HasPrefix(err.Error(), "column ") && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q: the error has no position: %v", source, err)
		}
	})
}
