package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft"
)

var (
	errOffline     = errors.New("HF_HUB_OFFLINE forbids a download")
	errOtherCommit = failure(weft.ErrFormat, "the hub answers with another commit than the one asked for")
)

// repository is one commit of a model on the hub.
type repository struct {
	client
	options
	cache            cache
	label            string // As the caller wrote it.
	revision, commit string

	// record notes the revision's commit in the cache. It waits for the first file, so that a download
	// that fails leaves the last snapshot in use.
	record func() error
	// answered is set once the hub has spoken. From then on, a failure is not taken to mean that a file is absent.
	answered atomic.Bool
	// cutOff is why only the cache is asked, if that is so.
	cutOff atomic.Pointer[error]
}

func openRepository(ctx context.Context, model string, o options) (*Folder, error) {
	id, revision, err := parseName(model)
	if err != nil {
		return nil, err
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &repository{
		client: client{s, id}, options: o, cache: cacheOf(s.cacheRoot, id), label: model, revision: revision,
	}
	r.record = sync.OnceValue(func() error { return r.cache.setCommit(revision, r.commit) })
	if err := r.pin(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	return &Folder{path.Base(id), r}, nil
}

// pin finds the revision's commit.
func (r *repository) pin(ctx context.Context) error {
	r.commit = r.cache.commitOf(r.revision)
	ask := func() error {
		commit, err := r.askCommit(ctx)
		if err == nil {
			r.commit = commit
			r.answered.Store(true)
		}
		return err
	}
	switch {
	case r.offline && r.commit == "":
		return failure(fs.ErrNotExist, "it is not in the cache %s, and %w", r.cacheRoot, errOffline)
	case r.offline:
		r.cutOff.Store(&errOffline)
		return nil
	case r.commit == "":
		return retry(ctx, ask)
	case r.commit == r.revision:
		return nil
	}
	err := ask() // With the cache to fall back on, more attempts are not worth their time.
	if err == nil || ctx.Err() != nil || errors.Is(err, errNoRevision) {
		return err
	}
	// A hub that failed quickly is tried again if the cache turns out to lack something.
	if !errors.Is(err, errTransient) || errors.Is(err, errStalled) {
		r.cutOff.Store(&err)
	}
	return nil
}

// askCommit takes one request on the hub itself, which names the commit even of a file that it lacks.
func (r *repository) askCommit(ctx context.Context) (string, error) {
	names := slices.Concat([]string{"config.json", "tokenizer.json", "model.safetensors"}, r.candidates())
	for i, name := range names {
		e, err := r.describe(ctx, r.revision, name)
		if err == nil && e.commit != "" && isCommit(r.revision) && e.commit != r.revision {
			err = errOtherCommit
		}
		if err != nil || e.commit != "" {
			return e.commit, err
		}
		if i == 0 {
			if l := r.list(ctx, r.revision); l != nil && (l.Commit == r.revision || !isCommit(r.revision)) {
				return l.Commit, nil
			}
		}
	}
	return "", fmt.Errorf("the repository or its revision is not found at %s; check the name", r.endpoint.Host)
}

// find asks the hub about a file of the commit. It asks by the revision's name first, since that is all that some
// mirrors serve.
func (r *repository) find(ctx context.Context, name string) (entry, error) {
	e, err := r.describe(ctx, r.revision, name)
	if r.revision != r.commit && (err == nil && e.commit != r.commit || errors.Is(err, errNoRevision)) {
		unsure := err == nil && e.commit == ""
		e, err = r.describe(ctx, r.commit, name)
		if unsure && errors.Is(err, errNoRevision) {
			return entry{}, nil
		}
	}
	switch {
	case err != nil:
		return e, err
	case e.commit != "" && e.commit != r.commit:
		return e, errOtherCommit
	case e.commit != "" && !e.exists:
		r.cache.setAbsent(r.commit, name)
	}
	r.answered.Store(true)
	return e, nil
}

// stat is find with retries. If the hub is not to be had, the error matches [fs.ErrNotExist],
// because what the cache holds is then all there is of the folder.
func (r *repository) stat(ctx context.Context, name string) (e entry, err error) {
	if r.cache.isAbsent(r.commit, name) {
		return e, nil
	}
	if r.cutOff.Load() == nil {
		err = retry(ctx, func() (err error) {
			e, err = r.find(ctx, name)
			return err
		})
		if err == nil {
			return e, nil
		}
		if ctx.Err() != nil || r.answered.Load() {
			return e, fmt.Errorf("%s: %s: %w", r.label, name, err)
		}
		r.cutOff.Store(new(err))
	}
	return e, r.notCached(name)
}

func (r *repository) notCached(what string) error {
	return failure(fs.ErrNotExist, "%s: %s is not in the cache, and %w", r.label, what, *r.cutOff.Load())
}

func (r *repository) file(ctx context.Context, name string) (string, error) {
	pointer := r.cache.path("snapshots", r.commit, name)
	if isFile(pointer) {
		_ = r.record() // A cache that is read-only still serves.
		return pointer, nil
	}
	e, err := r.stat(ctx, name)
	if err != nil {
		return "", err
	}
	if !e.exists {
		return "", failure(fs.ErrNotExist, "%s holds no %s", r.label, name)
	}
	if err := r.fetch(ctx, name, e); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New(err.Error()) // A fault of the disk must not pass for a file that the folder lacks.
		}
		return "", fmt.Errorf("%s: %s: %w", r.label, name, err)
	}
	return pointer, nil
}

// fetch puts a file in the snapshot, and downloads it unless its blob is there.
func (r *repository) fetch(ctx context.Context, name string, e entry) error {
	blob := e.hash
	if blob != "" {
		unlock, err := r.cache.lock(ctx, blob)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if !isFile(r.cache.path("blobs", blob)) {
		err := r.cache.write(cmp.Or(blob, "unnamed"), func(f *os.File) (_ string, err error) {
			blob, err = r.fill(ctx, f, name, e)
			return r.cache.path("blobs", blob), err
		})
		if err != nil {
			return err
		}
	}
	if err := r.cache.link(ctx, blob, r.commit, name); err != nil {
		return err
	}
	return r.record()
}

// fill downloads a file into f, and returns the name of its blob.
func (r *repository) fill(ctx context.Context, f *os.File, name string, e entry) (blob string, err error) {
	report := func(done int64) {
		if r.progress != nil {
			r.progress(name, done, e.size)
		}
	}
	report(0)
	attempts := 0
	err = retry(ctx, func() error {
		if attempts++; attempts > 1 {
			// The revision may have moved, and the file with it.
			if moved, err := r.find(ctx, name); err == nil && moved.exists {
				e.path = moved.path
			}
		}
		if err := r.download(ctx, e, f, report); err != nil {
			return err
		}
		size, err := f.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		if blob, err = verify(ctx, f, size, e.hash); err == nil {
			e.size = size
			report(size)
		}
		return err
	})
	return blob, err
}
