package vespa_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/testing/vespajava"
	"github.com/weft/weft/internal/vespa/roundtrip"
	"github.com/weft/weft/onnx"
)

func TestModelsGiveTheirOutputsFromTheWrittenFiles(t *testing.T) {
	data := os.Getenv("WEFT_CASES")
	if data == "" {
		t.Skip("WEFT_CASES is not set")
	}
	root := os.DirFS(data)
	folders, err := cases.Find(root, "named/models")
	if err != nil || len(folders) == 0 {
		t.Fatalf("found %v: %v", folders, err)
	}
	for _, folder := range append(folders, "models/mnist", "models/resnet-ts-op12", "models/bert-ts-op14") {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			c := must(cases.Open(root, folder))(t)
			g := must(onnx.Load(filepath.Join(data, folder, cases.ModelFile)))(t)
			if err := c.Check(t.Context(), must(roundtrip.Graph(g))(t)); err != nil {
				t.Error(err)
			}
			t.Run("in Vespa", func(t *testing.T) {
				vespajava.Require(t)
				if err := c.CheckWith(g, inVespa(t, g)); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

// inVespa exports a graph for the sizes of its inputs, and has Vespa's libraries evaluate it.
func inVespa(t *testing.T, g *weft.Graph) cases.Runner {
	return func(in weft.Values) (weft.Values, error) {
		types := weft.Types{}
		for name, x := range in {
			types[name] = x.Type()
		}
		p := exported(t, must(g.Bind(types))(t))
		results, err := p.inVespa(t, p.arrange(in))
		out := weft.Values{}
		for i, v := range results {
			out[g.Outputs()[i].Name] = bridge.Tensor(v)
		}
		return out, err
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
