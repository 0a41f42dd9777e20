package onnx_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/internal/onnx/ops"
)

// supportTable has a row for each domain, and in the default one for each initial.
func supportTable() string {
	table, previous := "| Domain | Last opset | Operators |\n|---|---|---", ""
	for _, o := range ops.Supported() {
		group, separator := cmp.Or(o.Domain, o.Type[:1]), ", "
		if group != previous {
			previous, separator = group, fmt.Sprintf("|\n| %s | %d | ", cmp.Or(o.Domain, "ai.onnx"), o.Last)
		}
		table += separator + o.Type
		if o.First > 1 {
			table += fmt.Sprintf("<sup>%d</sup>", o.First)
		}
	}
	return table + "|\n"
}

func TestDocsListTheSupportedOperators(t *testing.T) {
	const page, mark = "../docs/onnx.md", "<!-- The rest is written by: go test ./onnx -run Docs -update -->\n\n"
	prose, table, found := strings.Cut(string(must(os.ReadFile(page))), mark)
	switch {
	case found && *update:
		check(t, os.WriteFile(page, []byte(prose+mark+supportTable()), 0o644))
	case table != supportTable():
		t.Errorf("the table in %s is out of date: run this test with -update", page)
	}
}
