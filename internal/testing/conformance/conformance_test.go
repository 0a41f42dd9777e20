package conformance

import (
	"encoding/json"
	"testing"

	"github.com/weft/weft"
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
