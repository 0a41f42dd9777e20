package repo

import (
	"regexp"
	"strings"
	"testing"
)

func TestLayersAboveTheEngineImportOnlyItsPublicPackages(t *testing.T) {
	layered := regexp.MustCompile(`^(beam|hub|pipeline|score|server|tokenizer)/.*\.go$`)
	for _, name := range sources(t) {
		if layered.MatchString(name) && !strings.HasSuffix(name, "_test.go") &&
			strings.Contains(read(name), `"`+module+"/internal/") {
			t.Errorf("%s imports from internal", name)
		}
	}
}

func TestTheEngineLinksNoServerParquetOrTemplateCode(t *testing.T) {
	sources(t)
	unwanted := regexp.MustCompile(`(?m)^(net/http|\w+/template|.*(parquet|connectrpc|VictoriaMetrics).*|` +
		module + `/(hub|pipeline|score|server|table|tokenizer).*)$`)
	linked := output(t, root, nil, "go", "list", "-deps", ".", "./onnx", "./nn", "./expr", "./tensorio")
	if found := unwanted.FindAllString(linked, -1); found != nil {
		t.Errorf("it links %q", found)
	}
}
