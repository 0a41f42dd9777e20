package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/batch"
)

// statusGone is nginx's status for a client that has not waited. It shows only in metrics and logs.
const statusGone = 499

// failure is an error as a client gets it.
type failure struct {
	status  int
	message string
	cause   error // Only the log has this, if it is not nil.
}

func (f *failure) Error() string { return f.message }

func failf(status int, format string, args ...any) *failure {
	return &failure{status: status, message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *failure {
	return failf(http.StatusBadRequest, format, args...)
}

var errBusy = failf(http.StatusTooManyRequests, "the server has more requests than it can take: try again later")

// callersFaults are the errors that a model gives for inputs that it cannot take.
var callersFaults = []error{
	weft.ErrShape, weft.ErrDType, weft.ErrIndex, weft.ErrArgument, weft.ErrArithmetic,
	weft.ErrFormat, weft.ErrUnsupported, weft.ErrLimit,
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return failf(f.status, "%v", err)
	}
	switch {
	case errors.Is(err, batch.ErrFull):
		return errBusy
	case errors.Is(err, context.DeadlineExceeded):
		return failf(http.StatusGatewayTimeout, "the request's deadline has passed")
	case errors.Is(err, context.Canceled):
		return failf(statusGone, "the client has gone")
	}
	for _, kind := range callersFaults {
		if errors.Is(err, kind) {
			return badRequest("%v", err)
		}
	}
	return &failure{http.StatusInternalServerError, "the server has failed: its log has the cause", err}
}
