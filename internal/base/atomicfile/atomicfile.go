// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write calls write with a buffered writer, and puts the result at path only if
// everything succeeds. A file that is replaced keeps its permissions, and a link
// to it stays a link. A pipe or a device cannot be replaced, and is written to.
func Write(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(f, write), f.Close())
	}
	mode := fs.FileMode(0o666)
	if exists {
		mode = old.Mode().Perm()
	}
	// Unlike os.CreateTemp, this lets the umask decide a new file's permissions.
	temporary := filepath.Join(filepath.Dir(path), ".weft-"+rand.Text())
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return about(path, temporary, err)
	}
	defer os.Remove(temporary)
	defer f.Close()
	if exists {
		_ = f.Chmod(mode) // This only undoes the umask, and some file systems refuse it.
	}
	if err := fill(f, write); err != nil {
		return about(path, temporary, err)
	}
	if err := cmp.Or(f.Sync(), f.Close()); err != nil {
		return about(path, temporary, err)
	}
	return os.Rename(temporary, path)
}

func fill(f *os.File, write func(io.Writer) error) error {
	b := bufio.NewWriterSize(f, 64<<10)
	if err := write(b); err != nil {
		return err
	}
	return b.Flush()
}

// about makes an error on the temporary file name the file that was asked for.
func about(path, temporary string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == temporary {
		return &fs.PathError{Op: e.Op, Path: path, Err: e.Err}
	}
	return err
}
