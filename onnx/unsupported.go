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
		items[i] = Unsupported{Where: r.Where, Reason: r.Reason, Opset: r.Opset}
		if r.Node != nil {
			items[i].Node, items[i].Domain, items[i].OpType = r.Node.Name, r.Node.Domain, r.Node.OpType
		}
	}
	return &UnsupportedError{model, items}
}

// Error lists the items, one to a line.
func (e *UnsupportedError) Error() string {
	if len(e.Items) == 1 {
		return e.Model + ": " + e.Items[0].String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d things are not supported:", e.Model, len(e.Items))
	for _, item := range e.Items {
		b.WriteString("\n  " + item.String())
	}
	return b.String()
}

// Unwrap returns [weft.ErrUnsupported].
func (e *UnsupportedError) Unwrap() error { return fault.Unsupported }
