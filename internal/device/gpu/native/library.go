//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package native

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/internal/base/fault"
)

// library says how to find a shared library.
type library struct {
	title string
	// files has the names to try on each operating system, in order.
	files map[string][]string
	// folderVariable, if there is one and it is set, names the only folder to look in.
	folderVariable string
}

// bound returns a function that loads a library once, into a struct of functions.
func bound[API any](l library) func() (*API, error) {
	return sync.OnceValues(func() (*API, error) {
		api := new(API)
		if err := l.load(api); err != nil {
			return nil, err
		}
		return api, nil
	})
}

func (l library) load(api any) error {
	var first error
	for _, file := range l.files[runtime.GOOS] {
		handle, err := openLibrary(filepath.Join(os.Getenv(l.folderVariable), file))
		if err == nil {
			return l.bind(handle, api)
		}
		if first == nil {
			first = err
		}
	}
	if first == nil {
		first = errors.New("it does not exist for " + runtime.GOOS)
	}
	if l.folderVariable != "" {
		first = fmt.Errorf("%w; %s can name its folder", first, l.folderVariable)
	}
	return fault.New(fault.Device, "cannot load %s: %w", l.title, first)
}

func (l library) bind(handle uintptr, api any) error {
	for field, function := range reflect.ValueOf(api).Elem().Fields() {
		address, err := findSymbol(handle, field.Tag.Get("c"))
		if err != nil {
			return fault.New(fault.Device, "%s is too old: %w", l.title, err)
		}
		purego.RegisterFunc(function.Addr().Interface(), address)
	}
	return nil
}

// text returns a C string that is in a buffer.
func text(buffer []byte) string {
	buffer, _, _ = bytes.Cut(buffer, []byte{0})
	return strings.TrimSpace(string(buffer))
}

// cString returns a pointer to a copy of s that ends in a zero.
func cString(s string) *byte { return &append([]byte(s), 0)[0] }
