package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

func TestTheSavedModelTellsTheSpiralsApart(t *testing.T) {
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "spirals.onnx")
	if err := run(t.Context(), &out, 200, path); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "accuracy on new points: 9") {
		t.Errorf("the program printed\n%s", &out)
	}
	g, err := onnx.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	points, labels := spirals(30)
	results, err := g.Call(t.Context(), weft.Values{"points": points})
	if err != nil {
		t.Fatal(err)
	}
	accuracy, err := weft.Item[float32](results["probabilities"].ArgMax(weft.Axes(1)).Equal(labels).Mean())
	if err != nil || accuracy < 0.95 {
		t.Errorf("the accuracy is %v, %v; guessing gives a third", accuracy, err)
	}
}
