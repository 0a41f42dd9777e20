package named

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/weft/weft/internal/vespa/algebra"
)

// vespaCase is one answer of Vespa's own engines.
type vespaCase struct {
	ID, Expr, Type string
	Inputs         map[string]string
	JSON           json.RawMessage
	Error          bool
	Want           struct {
		Type  string
		Cells [][2]any
	}
}

func readCases(t *testing.T, file string) []vespaCase {
	t.Helper()
	folder := os.Getenv("WEFT_CASES")
	if folder == "" {
		t.Skip("WEFT_CASES is not set")
	}
	data, err := os.ReadFile(filepath.Join(folder, "named", file))
	if err != nil {
		t.Fatal(err)
	}
	var cases []vespaCase
	for line := range bytes.Lines(data) {
		cases = append(cases, vespaCase{})
		if err := json.Unmarshal(line, &cases[len(cases)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return cases
}

func (c vespaCase) check(t *testing.T, how string, got *Tensor, err error) {
	t.Helper()
	if err == nil {
		err = got.Err()
	}
	want := map[string]float64{}
	for _, cell := range c.Want.Cells {
		want[fmt.Sprint(cell[0])], _ = strconv.ParseFloat(fmt.Sprint(cell[1]), 64)
	}
	switch {
	case c.Error && err == nil:
		t.Errorf("%s, %s: %s%s gives %s, and must fail", c.ID, how, c.Expr, c.JSON, got)
	case c.Error:
	case err != nil:
		t.Errorf("%s, %s: %s%s: %v", c.ID, how, c.Expr, c.JSON, err)
	case got.Type() != c.Want.Type || !holds(got, want):
		t.Errorf("%s, %s: %s%s on %v\n got %s\nwant %v", c.ID, how, c.Expr, c.JSON, c.Inputs, got, c.Want)
	}
}

// holds reports whether t has just the given cells, which are keyed by their printed address.
func holds(t *Tensor, want map[string]float64) bool {
	cells, err := t.Cells()
	seen := map[string]bool{}
	for _, cell := range cells {
		key := fmt.Sprint(cell.Address)
		value, ok := want[key]
		near := !math.IsInf(value, 0) && math.Abs(cell.Value-value) <= 1e-5*max(1, math.Abs(value))
		if !ok || seen[key] || !near && cell.Value != value && (!math.IsNaN(value) || !math.IsNaN(cell.Value)) {
			return false
		}
		seen[key] = true
	}
	return err == nil && len(cells) == len(want)
}

func parseAll(literals map[string]string) Values {
	in := Values{}
	for name, literal := range literals {
		in[name] = Parse(literal)
	}
	return in
}

// eagerly evaluates an expression op by op, without the compiler.
func eagerly(expression string, in Values) *Tensor {
	inputs := map[string]*algebra.Tensor{}
	for name, t := range in {
		inputs[name] = t.inner
	}
	return &Tensor{algebra.Evaluate(expression, inputs, nil)}
}

func TestExpressionsAgreeWithVespa(t *testing.T) {
	for _, file := range []string{"cases.jsonl", "cpp.jsonl", "unbound.jsonl"} {
		for _, c := range readCases(t, file) {
			in, types := parseAll(c.Inputs), map[string]string{}
			for name, x := range in {
				types[name] = x.Type()
				if x.Err() != nil {
					t.Errorf("%s: %s: %v", c.ID, c.Inputs[name], x.Err())
				}
			}
			c.check(t, "eager", eagerly(c.Expr, in), nil)
			p, err := Compile(c.Expr, types)
			if err != nil || c.Error {
				c.check(t, "compiling", Number(0), err)
				continue
			}
			got, err := p.Run(t.Context(), in)
			c.check(t, "compiled", got, err)
			c.check(t, "printed as "+p.String(), eagerly(p.String(), in), nil)
			c.check(t, "as a literal", Parse(got.String()), nil)
			for _, form := range []func() ([]byte, error){got.MarshalJSON, got.ShortJSON} {
				data, err := form()
				c.check(t, "as "+string(data), ParseJSON("", data), err)
			}
		}
	}
}

func TestDocumentJSONAgreesWithVespa(t *testing.T) {
	for _, c := range readCases(t, "literals.jsonl") {
		c.check(t, c.Type, ParseJSON(c.Type, c.JSON), nil)
	}
}
