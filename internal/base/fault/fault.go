// Package fault defines the kinds of error that weft reports, so that every
// layer can make an error that matches one of them under [errors.Is].
package fault

import (
	"errors"
	"fmt"
)

// The kinds of error. The root package documents and exports them.
var (
	Shape       = errors.New("shape mismatch")
	DType       = errors.New("wrong element type")
	Index       = errors.New("index out of range")
	Argument    = errors.New("invalid argument")
	Arithmetic  = errors.New("undefined integer arithmetic")
	ReadOnly    = errors.New("tensor cannot be written")
	Trace       = errors.New("misuse of a traced tensor")
	Device      = errors.New("device failure")
	Limit       = errors.New("limit exceeded")
	Unsupported = errors.New("not supported")
	Format      = errors.New("malformed input")
)

// New returns an error of the given kind. Its message is the formatted text
// alone, and a %w verb wraps a cause as it does in [fmt.Errorf].
func New(kind error, format string, args ...any) error {
	return &kinded{kind: kind, detail: fmt.Errorf(format, args...)}
}

type kinded struct{ kind, detail error }

func (e *kinded) Error() string   { return e.detail.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.detail} }
