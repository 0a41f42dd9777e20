package repo

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/weft/weft"

var root = must(filepath.Abs(filepath.Join("..", "..", "..")))

// must is for steps that only prepare a test.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func read(name string) string { return string(must(os.ReadFile(filepath.Join(root, name)))) }

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// sources lists the repository's files, but not the hidden ones. A test that runs
// the go command calls it, since only then does a change to them void its cached result.
func sources(t *testing.T) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && entry.Name()[0] == '.':
			return fs.SkipDir
		case entry.Type().IsRegular() && entry.Name()[0] != '.':
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// output runs a program in dir, with additions to the environment, and returns its standard output.
func output(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	stderr := new(strings.Builder)
	cmd.Dir, cmd.Stderr = dir, stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, stderr)
	}
	return string(out)
}
