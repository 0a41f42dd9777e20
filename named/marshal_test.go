package named

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/weft/weft"
)

func TestATensorSurvivesJSONAsAPointerAndAsAValue(t *testing.T) {
	type record struct {
		Pointer, Absent *Tensor
		Value           Tensor
	}
	for _, literal := range []string{"tensor<float>(k{},x[2]):{a:[1,2.5],b:[3,4]}", "tensor(x[1]):[7]", "2.5"} {
		x := Parse(literal)
		data, err := json.Marshal(record{Pointer: x, Value: *x})
		var back record
		if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil {
			t.Fatal(err)
		}
		if back.Pointer.String() != x.String() || back.Value.String() != x.String() || back.Absent != nil {
			t.Errorf("%s comes back from %s as %v and %v", literal, data, back.Pointer, &back.Value)
		}
	}
	x := Number(1)
	if err := json.Unmarshal([]byte(`[1, 2]`), x); !errors.Is(err, weft.ErrFormat) || x.String() != Number(1).String() {
		t.Errorf("JSON without a type gives %v, %v", x, err)
	}
}

func TestVerbsForNumbersApplyToEachCell(t *testing.T) {
	x := Parse("tensor(k{}):{a:1.256}")
	for directive, want := range map[string]string{
		"%v":   "tensor(k{}):{a:1.256}",
		"%q":   `"tensor(k{}):{a:1.256}"`,
		"%#v":  `named.Parse("tensor(k{}):{a:1.256}")`,
		"%.2f": "tensor(k{}):{a:1.26}",
		"%d":   "tensor(k{}):{a:%!d(float64=1.256)}",
	} {
		if got := fmt.Sprintf(directive, x); got != want {
			t.Errorf("%s: got %s, want %s", directive, got, want)
		}
	}
}
