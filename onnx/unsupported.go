package onnx

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/onnx/load"
)

// UnsupportedError lists all that keeps a well-formed model from loading. It
// matches [weft.ErrUnsupported].
type UnsupportedError struct {
	Model string // The base name of the file.
	Items []Unsupported
}

// Unsupported is one operator, attribute or type that is not supported.
type Unsupported struct {
	// Where names the node, as in `node "up" (Resize, opset 18)`, or the value.
	Where  string
	Reason string
	// The rest is zero for a value.
	Node, Domain, OpType string
	Opset                int
}

// String says where it is and what is not supported.
func (u Unsupported) String() string { return u.Where + ": " + u.Reason }

func unsupported(model string, refusals []load.Refusal) error {
	items := make([]Unsupported, len(refusals))
	for i, r := range refusals {
		items[i] = Unsupported(r)
	}
	return &UnsupportedError{model, items}
}

// Error lists the items, with one line for all that differ only in their place.
func (e *UnsupportedError) Error() string {
	refusals := make([]load.Refusal, len(e.Items))
	for i, item := range e.Items {
		refusals[i] = load.Refusal(item)
	}
	lines := load.Summary(refusals)
	if len(lines) == 1 {
		return e.Model + ": " + lines[0]
	}
	return fmt.Sprintf("%s: %d things are not supported:\n  %s", e.Model, len(lines), strings.Join(lines, "\n  "))
}

// Unwrap returns [weft.ErrUnsupported].
func (e *UnsupportedError) Unwrap() error { return fault.Unsupported }
