package load

import (
	"errors"
	"fmt"

	"github.com/weft/weft/internal/base/fault"
)

// Refusal is one thing in a model that is not supported. It converts to the public onnx.Unsupported.
type Refusal struct {
	Where  string // The node or the value.
	Reason string
	// The rest is zero for a value.
	Node, Domain, OpType string
	Opset                int
}

// tolerate notes an error that only says what is not supported, so that loading
// goes on to find the rest. It returns any other error, with its place.
func (l *loader) tolerate(at Refusal, err error) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, fault.Unsupported):
		return fmt.Errorf("%s: %w", at.Where, err)
	}
	at.Reason = err.Error()
	if !l.refused[at] {
		l.refused[at], l.refusals = true, append(l.refusals, at)
	}
	return nil
}

func named(kind, name string) Refusal { return Refusal{Where: fmt.Sprintf("%s %q", kind, name)} }

// Summary returns a line for each cause of refusal. The nodes of one operator that share a
// reason are one cause, and so are the values that share one.
func Summary(refusals []Refusal) (lines []string) {
	cause := func(r Refusal) Refusal {
		r.Where, r.Node = "", ""
		return r
	}
	counts := map[Refusal]int{}
	for _, r := range refusals {
		counts[cause(r)]++
	}
	for _, r := range refusals {
		if count := counts[cause(r)]; count == 1 {
			lines = append(lines, r.Where+": "+r.Reason)
		} else if count > 1 {
			lines = append(lines, fmt.Sprintf("%s and %d more: %s", r.Where, count-1, r.Reason))
		}
		delete(counts, cause(r))
	}
	return lines
}
