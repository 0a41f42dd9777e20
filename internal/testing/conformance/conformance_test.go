package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
)

func open(t *testing.T, name string) *weft.Device {
	t.Helper()
	device, err := weft.OpenDevice(name)
	if err != nil {
		t.Fatal(err)
	}
	return device
}

func TestEveryCasePassesOnTheHostDevices(t *testing.T) {
	for _, name := range []string{"cpu", "portable"} {
		t.Run(name, func(t *testing.T) { Run(t, open(t, name)) })
	}
}

// Answers are compared within each case's tolerance, since NumPy may round otherwise on another machine.
func TestTheCasesAreWhatTheScriptWrites(t *testing.T) {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" || testing.Short() {
		t.Skip("WEFT_PYTHON does not name a Python with numpy, or -short is set")
	}
	script := exec.CommandContext(t.Context(), python, "-B", "testdata/make_cases.py")
	script.Stderr = t.Output()
	output, err := script.Output()
	if err != nil {
		t.Fatal(err)
	}
	written, stored := parse(t, "the script's output", output), parse(t, "numpy.jsonl", numpyCases)
	if len(written) != len(stored) {
		t.Fatalf("the script writes %d cases, and numpy.jsonl has %d", len(written), len(stored))
	}
	for i, c := range written {
		if err := difference(stored[i], c); err != nil {
			t.Errorf("%s: %s: numpy.jsonl is out of date: %v", c.ID, c.Expr, err)
		}
	}
}

// difference returns an error unless two cases ask the same and expect the same.
func difference(got, want Case) error {
	question := func(c Case) string {
		return fmt.Sprintln(c.ID, c.Expr, slices.Sorted(maps.Keys(c.Inputs)), c.Wrt, c.Error, c.RTol, c.ATol)
	}
	if question(got) != question(want) {
		return fmt.Errorf("got %q, want %q", question(got), question(want))
	}
	var exact Case
	for name, input := range want.Inputs {
		if err := exact.compare(bridge.Value(got.Inputs[name].Tensor), bridge.Value(input.Tensor)); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	if want.Error {
		return nil
	}
	return want.compare(bridge.Value(got.Want.Tensor), bridge.Value(want.Want.Tensor))
}

func TestCheckTellsRightFromWrong(t *testing.T) {
	const inputs = `"inputs": {"a": {"dtype": "float32", "shape": [2], "data": [1, 3]}}`
	want := func(dtype, shape, data string) string {
		return `"want": {"dtype": "` + dtype + `", "shape": ` + shape + `, "data": ` + data + `}`
	}
	for _, test := range []struct {
		fields string
		passes bool
	}{
		{`"expr": "a * a", ` + want("float32", "[2]", "[1, 9]"), true},
		{`"expr": "a * a", "wrt": "a", ` + want("float32", "[2]", "[2, 6]"), true},
		{`"expr": "a", "rtol": 0.1, ` + want("float32", "[2]", "[1, 3.25]"), true},
		{`"expr": "a * nan", ` + want("float32", "[2]", `["nan", "nan"]`), true},
		{`"expr": "a[5]", "error": true`, true},
		{`"expr": "a", ` + want("float32", "[2]", "[1, 3.25]"), false},
		{`"expr": "a", ` + want("float64", "[2]", "[1, 3]"), false},
		{`"expr": "a", ` + want("float32", "[1, 2]", "[1, 3]"), false},
		{`"expr": "a", "rtol": 0.1, ` + want("float32", "[2]", `[1, "inf"]`), false},
		{`"expr": "a * nan", "atol": 1, ` + want("float32", "[2]", "[1, 3]"), false},
		{`"expr": "2**62 + 1", ` + want("int64", "[]", "[4611686018427387904]"), false},
		{`"expr": "a", "error": true`, false},
		{`"expr": "no_such_function(a)", "error": true`, false},
	} {
		var c Case
		if err := json.Unmarshal([]byte("{"+inputs+", "+test.fields+"}"), &c); err != nil {
			t.Fatal(err)
		}
		for _, mode := range []Mode{Eager, Compiled} {
			if err := c.Check(t.Context(), open(t, "portable"), mode); (err == nil) != test.passes {
				t.Errorf("%s, %s: Check returned %v", test.fields, mode, err)
			}
		}
	}
}
