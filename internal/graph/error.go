package graph

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/weft/weft/internal/base/fault"
)

var (
	errEscaped = fault.New(fault.Trace, "the tensor has escaped from the function that was traced; "+
		"return it from that function instead")
	errSequence = fault.New(fault.DType, "a sequence stands where a tensor is needed")
	errComplex  = fault.New(fault.DType, "real numbers are needed, not complex ones: take real, imag or abs first")
)

// Error is the failure of an op.
type Error struct {
	Where string // The caller's line, or the node of a model. It may be empty.
	Op    string // It may be empty.
	Err   error
}

func (e *Error) Error() string {
	message := e.Err.Error()
	// The label of a model's node gives the op in parentheses already.
	if e.Op != "" && !strings.Contains(e.Where, "("+e.Op+",") {
		message = e.Op + ": " + message
	}
	if e.Where != "" {
		message = e.Where + ": " + message
	}
	return message
}

func (e *Error) Unwrap() error { return e.Err }

// Blame attributes err to an op that the user's code has just called. If err
// came from the ops that this one is composed of, it takes their place.
func Blame(op string, err error) error {
	var site site
	site.capture()
	return &Error{Where: site.String(), Op: op, Err: cause(err)}
}

// Locate returns err with another place, such as a position in an expression.
func Locate(where string, err error) error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // Only an outermost Error is replaced.
		return &Error{Where: where, Op: e.Op, Err: e.Err}
	}
	return &Error{Where: where, Err: err}
}

func cause(err error) error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // Only an outermost Error is replaced.
		return e.Err
	}
	return err
}

// Cause returns err without the places and the ops that it has been laid on.
func Cause(err error) error {
	for e := (*Error)(nil); errors.As(err, &e); {
		err = e.Err
	}
	return err
}

// Failed returns a value that carries [Blame](op, err).
func Failed(op string, err error) *Value { return &Value{err: Blame(op, err)} }

// Failf returns the value with which a composite op or a gradient rule fails.
func Failf(kind error, format string, args ...any) *Value {
	return &Value{err: fault.New(kind, format, args...)}
}

// Carry returns a value that carries err as it is.
func Carry(err error) *Value { return &Value{err: err} }

// FirstError returns the first error that the values carry.
func FirstError(values []*Value) error {
	for _, v := range values {
		if v.err != nil {
			return v.err
		}
	}
	return nil
}

// NeedsData reports whether err comes from reading a tracer.
func NeedsData(err error) bool { return errors.Is(err, ErrNeedsData) }

// site is a call stack, which is resolved to a line only when one is needed.
type site [24]uintptr

func (s *site) capture() { runtime.Callers(3, s[:]) }

var module = strings.TrimSuffix(reflect.TypeFor[site]().PkgPath(), "/internal/graph")

// inCommand reports whether the program is weft's own command, in which no line is a user's.
var inCommand = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.HasPrefix(info.Path, module+"/cmd/")
})

// String returns the innermost line that is not weft's own.
func (s *site) String() string {
	if inCommand() {
		return ""
	}
	frames := runtime.CallersFrames(s[:])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		ours := strings.HasPrefix(f.Function, module+".") || strings.HasPrefix(f.Function, module+"/")
		if f.File != "" && (!ours || strings.HasSuffix(f.File, "_test.go")) {
			return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
		}
	}
	return ""
}
