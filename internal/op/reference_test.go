package op_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/op"
)

var update = flag.Bool("update", false, "write docs/ops.md from the registry")

const referenceHead = `# Ops

These are the functions of the expression language, which ` + "`weft ops`" + ` lists too. A name may be written in any
letter case, with or without underscores. [From NumPy](from-numpy.md) gives the Go calls, and
[Semantics](semantics.md) the rules that all ops share.

"Types" is what the first operand may be, or for an elementwise op the promoted operands. "Numeric" is bool,
integers and floats, and "any" adds complex numbers and strings.

This page is generated: ` + "`go test ./internal/op -run Reference -update`" + `.

| Call | Synonyms | Types | Result |
|---|---|---|---|
`

func TestTheReferenceListsTheRegistry(t *testing.T) {
	page := bytes.NewBufferString(referenceHead)
	for _, o := range op.Registered() {
		if o.Doc == "" {
			continue
		}
		types := cmp.Or(map[dtype.Set]string{
			0: "any", dtype.All | dtype.Complexes: "any", dtype.All: "numeric, string",
			dtype.Numeric: "numeric", dtype.Numeric | dtype.Complexes: "numeric, complex",
		}[o.Types], o.Types.String())
		doc := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "~", `\~`).Replace(o.Doc)
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", o.Usage(), strings.Join(o.Synonyms, ", "), types, doc)
	}
	const path = "../../docs/ops.md"
	if *update {
		if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, err := os.ReadFile(path); err != nil || !bytes.Equal(have, page.Bytes()) {
		t.Errorf("%s is out of date; run this test with -update (%v)", path, err)
	}
}
