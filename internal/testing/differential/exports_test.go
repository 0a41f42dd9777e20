package differential

import (
	"flag"
	"strings"
	"testing"
)

var (
	allExports = flag.Bool("all", false, "export each PyTorch module at each opset by both exporters, and not once")
	modules    = flag.String("modules", "", "export only the PyTorch modules that match this `regexp`")
)

func TestExportsAgreeWithPyTorch(t *testing.T) {
	python, args := interpreter(t, "WEFT_TORCH_PYTHON"), []string{"--only", *modules}
	if *allExports {
		args = append(args, "--all")
	}
	verify(t, generate(t, python, "make_exports.py", args...), func(name string) string {
		module, _, _ := strings.Cut(name, "-")
		return "-run Exports -all -modules '^" + module + "$' -keep FOLDER"
	})
}
