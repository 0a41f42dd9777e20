package expr_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
)

// FuzzExpression holds that no source panics, and that every error has a position.
func FuzzExpression(f *testing.F) {
	limitMemory(f)
	for _, seed := range slices.Concat(asInPython, extensions, refusals, pasted, numPyExamples(f)) {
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
	usual := weft.From(0).Device()
	small, err := weft.OpenDevice("cpu", weft.MemoryLimit(1<<20))
	if err = cmp.Or(err, weft.SetDefaultDevice(small)); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = weft.SetDefaultDevice(usual) }) // It has been the default before.
}
