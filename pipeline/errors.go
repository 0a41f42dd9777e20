package pipeline

import "fmt"

// kindError matches one of weft's kinds of error, without repeating that in its message.
type kindError struct {
	kind, cause error
}

func failf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Errorf(format, args...)}
}

func (e kindError) Error() string { return e.cause.Error() }

func (e kindError) Unwrap() []error { return []error{e.kind, e.cause} }
