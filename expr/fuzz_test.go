package expr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
)

// FuzzExpression holds that no source panics, and that every error has a position.
func FuzzExpression(f *testing.F) {
	limitMemory(f)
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

// limitMemory guards a test in which a short source can ask for gigabytes.
func limitMemory(tb testing.TB) {
	tb.Helper()
	small, err := device.Open("cpu", device.Options{MemoryLimit: 1 << 20})
	if err != nil {
		tb.Fatal(err)
	}
	usual := cpu.Default()
	cpu.SetDefault(small.(*cpu.Device))
	tb.Cleanup(func() { cpu.SetDefault(usual) })
}
