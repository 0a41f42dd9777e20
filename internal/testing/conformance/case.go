// Package conformance runs the expression cases of the conformance data on a
// device, eagerly and compiled. The data lies outside the repository, in the folder
// that the environment variable WEFT_CASES names.
package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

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

// Read returns the cases in a file of JSON lines.
func Read(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []Case
	for line := range bytes.Lines(bytes.TrimSpace(data)) {
		var c Case
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}
