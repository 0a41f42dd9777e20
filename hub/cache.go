package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// cache is one repository's folder in huggingface_hub's cache:
//
//	blobs/HASH               the contents of a file
//	snapshots/COMMIT/NAME    a relative link to a blob
//	refs/REVISION            the commit of a branch or a tag
//	.no_exist/COMMIT/NAME    an empty file for one that the commit lacks
//
// Each appears by one rename or link, so readers need no lock.
type cache string

const partialSuffix = ".partial"

func cacheOf(root, id string) cache {
	return cache(filepath.Join(root, "models--"+strings.ReplaceAll(id, "/", "--")))
}

func (c cache) path(parts ...string) string {
	return filepath.Join(string(c), filepath.Join(parts...))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// commitOf returns the commit of a revision that has a snapshot, or "".
func (c cache) commitOf(revision string) string {
	if !isCommit(revision) {
		stored, _ := os.ReadFile(c.path("refs", revision)) // What cannot be read is not cached.
		revision = strings.TrimSpace(string(stored))
	}
	if _, err := os.Stat(c.path("snapshots", revision)); err != nil || !isCommit(revision) {
		return ""
	}
	return revision
}

// setCommit records a revision's commit. Python takes one without a snapshot for damage.
func (c cache) setCommit(revision, commit string) error {
	if c.commitOf(revision) == commit {
		return nil
	}
	return c.write("ref", func(f *os.File) (string, error) {
		_, err := f.WriteString(commit)
		return c.path("refs", revision), err
	})
}

// models lists the ONNX files in a snapshot.
func (c cache) models(commit string) (names []string) {
	_ = fs.WalkDir(os.DirFS(c.path("snapshots", commit)), ".", func(name string, _ fs.DirEntry, _ error) error {
		if isONNX(name) && isFile(c.path("snapshots", commit, name)) {
			names = append(names, name)
		}
		return nil // What cannot be read is not cached.
	})
	return names
}

func (c cache) isAbsent(commit, name string) bool { return isFile(c.path(".no_exist", commit, name)) }

// setAbsent only saves a later request, so it may fail, as it does in a cache that is read-only.
func (c cache) setAbsent(commit, name string) {
	_ = c.write("absent", func(*os.File) (string, error) { return c.path(".no_exist", commit, name), nil })
}

// write has fill write a new file, and moves it to the path that fill returns. After a failure nothing is left of it.
func (c cache) write(prefix string, fill func(*os.File) (string, error)) error {
	// Python takes a repository without a folder of snapshots for damage.
	for _, folder := range []string{"snapshots", "blobs"} {
		if err := os.MkdirAll(c.path(folder), 0o777); err != nil {
			return err
		}
	}
	// Unlike os.CreateTemp, this leaves the permissions to the umask, for a cache that users share.
	partial := c.path("blobs", prefix+"."+rand.Text()+partialSuffix)
	f, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	path, err := fill(f)
	if err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// symlink is a variable so that a test can be a system without links.
var symlink = os.Symlink

// link puts a blob in a snapshot, as a copy where links cannot be made.
func (c cache) link(ctx context.Context, blob, commit, name string) error {
	path := c.path("snapshots", commit, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	target := filepath.Join(strings.Repeat("../", 2+strings.Count(name, "/")), "blobs", blob)
	if symlink(target, path) == nil || isFile(path) {
		return nil
	}
	if os.Remove(path) == nil && symlink(target, path) == nil {
		return nil // It was a link to a blob that is gone.
	}
	source, err := os.Open(c.path("blobs", blob))
	if err != nil {
		return err
	}
	defer source.Close()
	return c.write("copy", func(f *os.File) (string, error) {
		_, err := io.Copy(f, interruptible(ctx, source))
		return path, err
	})
}

// lock waits until no other process or goroutine, Python's included, is fetching the blob. That only saves work,
// so where there are no locks it returns at once.
func (c cache) lock(ctx context.Context, blob string) (unlock func(), err error) {
	folder := filepath.Join(filepath.Dir(string(c)), ".locks", filepath.Base(string(c)))
	_ = os.MkdirAll(folder, 0o777)
	f, _ := os.OpenFile(filepath.Join(folder, blob+".lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if f == nil {
		return func() {}, nil
	}
	held, busy := tryLock(f)
	for ; busy; held, busy = tryLock(f) {
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	if held {
		// Any part of this blob is from a process that was killed.
		parts, _ := fs.Glob(os.DirFS(c.path("blobs")), blob+".*"+partialSuffix)
		for _, part := range parts {
			_ = os.Remove(c.path("blobs", part))
		}
	}
	return func() { f.Close() }, nil
}
