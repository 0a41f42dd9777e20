package tensorio_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

func TestPythonReadsOurFilesAndWeReadItsFiles(t *testing.T) {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		t.Skip("WEFT_PYTHON does not name a Python with numpy, onnx and safetensors")
	}
	values := extremes()
	values["scalar"], values["empty"] = weft.From(1.5), weft.Zeros(weft.Int32, 0, 3)
	numeric, inNumPy := maps.Clone(values), maps.Clone(values)
	delete(numeric, "string")
	delete(numeric, "complex128")
	inNumPy["bfloat16"] = values["bfloat16"].Cast(weft.Float32)

	ours := map[string]weft.Values{"all.npz": values, "all.safetensors": numeric}
	theirs := map[string]weft.Values{"stored.npz": inNumPy, "deflated.npz": inNumPy, "all.safetensors": numeric}
	for name, x := range values {
		ours[name+".npy"], ours[name+".pb"] = alone(x), weft.Values{name: x}
		theirs[name+".pb"] = ours[name+".pb"]
		for _, version := range []string{"1", "2", "3"} {
			theirs[name+version+".npy"] = alone(inNumPy[name])
		}
	}
	ourDir, theirDir := t.TempDir(), t.TempDir()
	for file, values := range ours {
		if err := tensorio.Save(filepath.Join(ourDir, file), values); err != nil {
			t.Fatal(err)
		}
	}
	exchange := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "exchange.py"), ourDir, theirDir)
	if out, err := exchange.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, strings.TrimSpace(string(out)))
	}
	for file, want := range theirs {
		checkRead(t, must(tensorio.FormatOf(file)),
			string(must(os.ReadFile(filepath.Join(theirDir, file)))), describe(want))
	}
}
