package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func toyFolder(t *testing.T, types weft.Types, model func(weft.Values) weft.Values, files toy.Files) string {
	t.Helper()
	dir := t.TempDir()
	noError(t, toy.Write(dir, types, model, files))
	return dir
}

func opened[P any](t testing.TB, open func(context.Context, string, ...pipeline.Option) (P, error),
	model string, opts ...pipeline.Option) P {
	t.Helper()
	p, err := open(t.Context(), model, opts...)
	noError(t, err)
	return p
}
