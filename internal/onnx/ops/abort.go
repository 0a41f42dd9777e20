package ops

import (
	"fmt"
	"runtime/debug"

	"github.com/weft/weft/internal/base/fault"
)

// abort is the panic with which an operator gives up. It never leaves the package.
type abort struct{ err error }

// rescue is deferred to turn an abort into its error. Any other panic is a bug in an
// operator, which costs one call and not the process, since a model is untrusted input.
// Its error has the stack, and none of the kinds that blame the caller.
func rescue(err *error) {
	switch r := recover().(type) {
	case nil:
	case abort:
		*err = r.err
	case error:
		*err = fmt.Errorf("panic: %w\n\n%s", r, debug.Stack())
	default:
		*err = fmt.Errorf("panic: %v\n\n%s", r, debug.Stack())
	}
}

// check gives up if there is an error.
func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// must returns a result, or gives up with its error.
func must[T any](result T, err error) T {
	check(err)
	return result
}

// failf gives up with an error of a kind in package fault.
func failf(kind error, format string, args ...any) { check(fault.New(kind, format, args...)) }

// require calls [failf] unless a condition holds.
func require(holds bool, kind error, format string, args ...any) {
	if !holds {
		failf(kind, format, args...)
	}
}

// checked returns a computed value whose shape is about to be used, or gives up
// with the error that it carries.
func checked(v *value) *value {
	check(v.Err())
	return v
}
