package expr

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

// An option is a parameter of a function of NumPy's that its op lacks.
var (
	// hints say how to compute, and change no result.
	hints = strings.Fields("assume_unique copy kind optimize overwrite_input sorted stable subok")

	// usual gives the values, besides None, with which an option asks for what the op does anyway.
	usual = map[string][]any{
		"casting": {"same_kind", "unsafe"}, "device": {"cpu"}, "hermitian": {false}, "initial": nil, "like": nil,
		"mode": {"raise"}, "order": {"C"}, "out": nil, "retstep": {false}, "sparse": {false}, "where": {true},
	}
)

func isOption(name string) bool {
	_, ok := usual[name]
	return ok || name == "dtype" || slices.Contains(hints, name)
}

// applyOption notes in call what an option asks for, or refuses it.
func applyOption(call *op.NumPyCall, name string, value any) error {
	switch {
	case value == nil || slices.Contains(hints, name) || slices.Contains(usual[name], value):
		return nil
	case name != "dtype":
		return fault.New(fault.Unsupported,
			"the argument %s is not supported with %s as its value", name, describe(value))
	}
	t, ok := value.(dtype.Type)
	if text, isText := value.(string); isText {
		t, ok = typeNamed(text)
	}
	if !ok {
		return fault.New(fault.Argument, "dtype must be an element type, not %s", describe(value))
	}
	call.DType = t
	return nil
}
