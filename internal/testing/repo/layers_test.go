package repo

import (
	"regexp"
	"strings"
	"testing"
)

func TestLayersAboveTheEngineImportOnlyItsPublicPackages(t *testing.T) {
	sources(t)
	imports := output(t, root, nil, "go", "list", "-f", `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`,
		"./hub/...", "./pipeline/...", "./tokenizer/...")
	for line := range strings.Lines(imports) {
		if strings.Contains(line, " "+module+"/internal/") {
			t.Errorf("the first of these imports the second: %s", line)
		}
	}
}

func TestTheEngineLinksNoNetworkOrTemplateCode(t *testing.T) {
	sources(t)
	unwanted := regexp.MustCompile(`(?m)^(net/http|\w+/template|` + module + `/(hub|pipeline|tokenizer).*)$`)
	linked := output(t, root, nil, "go", "list", "-deps", ".", "./onnx", "./nn", "./expr")
	if found := unwanted.FindAllString(linked, -1); found != nil {
		t.Errorf("it links %q", found)
	}
}
