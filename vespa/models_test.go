package vespa_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/onnxcase"
	"github.com/weft/weft/internal/viavespa"
	"github.com/weft/weft/onnx"
)

func TestModelsGiveTheirOutputsFromTheWrittenFiles(t *testing.T) {
	cases := os.Getenv("WEFT_CASES")
	if cases == "" {
		t.Skip("WEFT_CASES is not set")
	}
	root := os.DirFS(cases)
	folders, err := onnxcase.Find(root, "named/models")
	if err != nil || len(folders) == 0 {
		t.Fatalf("found %v: %v", folders, err)
	}
	for _, folder := range append(folders, "models/mnist", "models/resnet-ts-op12", "models/bert-ts-op14") {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			c := must(onnxcase.Open(root, folder))(t)
			g := must(onnx.Load(filepath.Join(cases, folder, onnxcase.ModelFile)))(t)
			if err := c.Check(t.Context(), must(viavespa.Graph(g))(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
