// Package conformance runs expressions with known answers on a device, eagerly and
// compiled. It holds about a thousand, which testdata/make_cases.py writes with NumPy's
// answers. The environment variable WEFT_CASES may name a folder with more.
package conformance

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

// Case is an expression with its inputs and its expected outcome.
type Case struct {
	ID, Expr string
	Inputs   map[string]Tensor
	// Wrt, if set, names the input for which Want is the gradient of sum(Expr).
	Wrt  string
	Want Tensor
	// Error says that the expression must be refused.
	Error      bool
	RTol, ATol float64
}

// Tensor decodes the JSON form of a tensor.
type Tensor struct{ *weft.Tensor }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Tensor) UnmarshalJSON(data []byte) error {
	values, err := tensorio.Read(bytes.NewReader(data), tensorio.JSON)
	t.Tensor = values[tensorio.Unnamed]
	return err
}

// parse returns the cases in JSON lines. name is for errors.
func parse(t *testing.T, name string, data []byte) []Case {
	t.Helper()
	var cases []Case
	for line := range bytes.Lines(bytes.TrimSpace(data)) {
		var c Case
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatalf("%s:%d: %v", name, len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	return cases
}
