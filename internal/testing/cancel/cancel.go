// Package cancel lets a test cancel work at a chosen place, with no timing.
package cancel

import (
	"bytes"
	"context"
	"runtime/debug"
)

// Inside returns a context that ends when it is first asked for its error during a
// call of a function whose name contains the given text. So the work stops only if
// that function is given the context and looks at it.
func Inside(function string) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	return watcher{ctx, cancel, []byte(function)}
}

type watcher struct {
	context.Context
	cancel   context.CancelFunc
	function []byte
}

func (w watcher) Err() error {
	if bytes.Contains(debug.Stack(), w.function) {
		w.cancel()
	}
	return w.Context.Err()
}
