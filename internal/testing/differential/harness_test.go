package differential

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/onnx"
)

var keep = flag.String("keep", "", "copy the cases that fail to this `folder`")

// portableShare is how many cases there are for each one that also runs on the slow device.
const portableShare = 3

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// interpreter returns the Python that an environment variable names, or skips the test.
func interpreter(t *testing.T, variable string) string {
	python := os.Getenv(variable)
	if python == "" || testing.Short() {
		t.Skipf("%s does not name a Python, or -short is set", variable)
	}
	return python
}

// generate runs a script of testdata with a new folder and then args as its arguments, and
// returns that folder. The script writes each case to a folder inside it, with layout.py.
func generate(t *testing.T, python, script string, args ...string) string {
	folder := t.TempDir()
	args = append([]string{filepath.Join("testdata", script), folder}, args...)
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Env = append(cmd.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "TORCH_CPP_LOG_LEVEL=ERROR")
	cmd.Stderr = t.Output() // PyTorch fills the standard output with the graphs that it cannot export.
	check(t, cmd.Run())
	return folder
}

// verify checks each case in a folder as a subtest. For a case that fails, repeat
// gives the arguments of go test that run it again.
func verify(t *testing.T, folder string, repeat func(name string) string) {
	names, err := cases.Find(os.DirFS(folder), ".")
	check(t, err)
	if len(names) == 0 {
		t.Fatal("the script wrote no case")
	}
	for i, name := range names {
		devices := []string{"cpu"}
		if i%portableShare == 0 {
			devices = append(devices, "portable")
		}
		source := filepath.Join(folder, name)
		passed := t.Run(name, func(t *testing.T) {
			for _, device := range devices {
				if err := difference(t, source, device); err != nil {
					t.Fatalf("on %s, %v\nrepeat with: go test ./internal/testing/differential %s",
						device, err, repeat(name))
				}
			}
		})
		if !passed && *keep != "" {
			target := filepath.Join(*keep, name)
			check(t, os.RemoveAll(target))
			check(t, os.CopyFS(target, os.DirFS(source)))
		}
	}
}

// difference returns the first way in which weft departs from the case in a folder.
func difference(t *testing.T, folder, deviceName string) error {
	c, err := cases.Open(os.DirFS(folder), ".")
	check(t, err)
	device, err := weft.OpenDevice(deviceName)
	check(t, err)
	g, err := onnx.Load(filepath.Join(folder, c.Model))
	if err != nil {
		return fmt.Errorf("loading: %w", err)
	}
	if err := c.Check(t.Context(), g, weft.On(device)); err != nil {
		return fmt.Errorf("compiled: %w", err)
	}
	err = c.CheckWith(g, func(in weft.Values) (weft.Values, error) {
		for name, x := range in {
			in[name] = x.To(device)
		}
		return g.Call(t.Context(), in)
	})
	if err != nil {
		return fmt.Errorf("eager: %w", err)
	}
	return nil
}
