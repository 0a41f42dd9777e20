package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writing(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, result)
	}
}

func TestFailureLeavesTheOldFileAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	path, failure := filepath.Join(dir, "out"), errors.New("failure")
	if err := Write(path, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	err := Write(path, writing(strings.Repeat("new", 1<<20), failure))
	text, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if !errors.Is(err, failure) || string(text) != "old" || len(entries) != 1 {
		t.Errorf("got the error %v, the text %.20q and the files %v", err, text, entries)
	}
}

func TestReplacingKeepsLinksAndPermissions(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "out"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Symlink(path, link)); err != nil {
		t.Skip("the system has no links:", err)
	}
	before, _ := os.Stat(path)
	if err := Write(link, writing("new", nil)); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Stat(path)
	if text, _ := os.ReadFile(path); string(text) != "new" || after.Mode() != before.Mode() {
		t.Errorf("got the text %q and the mode %v", text, after.Mode())
	}
}

func TestErrorsNameThePathThatWasAskedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "out")
	if err := Write(path, writing("", nil)); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
