package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// repository is a folder in Triton's layout, which is watched.
type repository struct {
	server *Server
	root   string
	// only is the name of the model whose versions the root holds. Without it, the root holds models.
	only   string
	models map[string]*watched
}

// watched is what is known of one model's folder. A stamp is a version with the sizes and times of its files.
type watched struct {
	version, stamp string // Of what is serving.
	// seen has the stamps of the latest look. One that has changed since is still being written.
	seen map[string]bool
	// failed has the stamps that have not loaded, by version.
	failed map[string]string
	// missed says that the folder was gone at the latest look, which may have caught it while it was replaced.
	missed bool
}

// repositoryAt returns nil unless a path holds versions, or models with versions, and no model of its own.
func (s *Server) repositoryAt(path, name string) *repository {
	for _, pattern := range []string{"*.onnx", "onnx/*.onnx"} {
		if own, _ := fs.Glob(os.DirFS(path), pattern); len(own) > 0 { // Only a malformed pattern is an error.
			return nil
		}
	}
	r := &repository{server: s, root: path, models: map[string]*watched{}}
	folders, _ := r.folders() // What cannot be read is no repository.
	for _, folder := range folders {
		if len(versionsIn(folder)) > 0 {
			return r
		}
	}
	absolute, err := filepath.Abs(path)
	if err != nil || len(versionsIn(path)) == 0 {
		return nil
	}
	r.only = cmp.Or(name, filepath.Base(absolute))
	return r
}

// folders returns the folder of each model.
func (r *repository) folders() (map[string]string, error) {
	if r.only != "" {
		return map[string]string{r.only: r.root}, nil
	}
	entries, err := os.ReadDir(r.root)
	folders := map[string]string{}
	for _, entry := range entries {
		if path := filepath.Join(r.root, entry.Name()); isFolder(path) && !strings.HasPrefix(entry.Name(), ".") {
			folders[entry.Name()] = path
		}
	}
	return folders, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// versionsIn returns the folders in a folder whose names are numbers, the greatest first.
func versionsIn(folder string) (versions []string) {
	entries, _ := os.ReadDir(folder) // What cannot be read has no version.
	for _, entry := range entries {
		if name := entry.Name(); strings.Trim(name, "0123456789") == "" && isFolder(filepath.Join(folder, name)) {
			versions = append(versions, name)
		}
	}
	slices.SortStableFunc(versions, func(a, b string) int { return compareVersions(b, a) })
	return versions
}

func compareVersions(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func stampOf(folder string) string {
	stamp, files := []byte(folder), os.DirFS(folder)
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error { // A load reports what cannot be read.
		if info, err := fs.Stat(files, name); err == nil && !info.IsDir() {
			stamp = fmt.Append(stamp, "\n", name, " ", info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
		return nil
	})
	return string(stamp)
}

// watch loads what the repository holds now, and goes on to follow it until ctx ends.
func (r *repository) watch(ctx context.Context) error {
	err := r.refresh(ctx, true)
	if !slices.ContainsFunc(slices.Collect(maps.Values(r.models)), func(w *watched) bool { return w.version != "" }) {
		return fmt.Errorf("%s: no model loads: %w", r.root, cmp.Or(ctx.Err(), err, fs.ErrNotExist))
	}
	go func() {
		ticks := time.Tick(r.server.config.Poll)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				_ = r.refresh(ctx, false) // It has logged its errors.
			}
		}
	}()
	return nil
}

// refresh brings the models up to date. At the start, it does not wait for files to stay as they are.
func (r *repository) refresh(ctx context.Context, start bool) error {
	folders, err := r.folders()
	if err != nil {
		return err // A volume that is gone for a while takes no model with it.
	}
	for name, w := range r.models {
		switch _, present := folders[name]; {
		case present || !w.missed:
			w.missed = !present
		case w.version != "":
			r.server.models.remove(name)
			r.server.config.Logger.Info("removed", "model", name, "version", w.version)
			fallthrough
		default:
			delete(r.models, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		if r.models[name] == nil {
			r.models[name] = &watched{failed: map[string]string{}}
			if isFile(filepath.Join(folders[name], "config.pbtxt")) {
				r.server.config.Logger.Warn("config.pbtxt is not read", "model", name)
			}
		}
		err = errors.Join(err, r.update(ctx, name, folders[name], start))
	}
	return err
}

// update goes down a model's versions until one serves.
func (r *repository) update(ctx context.Context, name, folder string, start bool) (errs error) {
	w := r.models[name]
	settled := w.seen
	w.seen = map[string]bool{}
	for _, version := range versionsIn(folder) {
		path := filepath.Join(folder, version)
		stamp := stampOf(path)
		w.seen[stamp] = true
		if stamp == w.stamp || !settled[stamp] && !start {
			return errs
		}
		if w.failed[version] != stamp {
			if inner := filepath.Join(path, "model.onnx"); isFolder(inner) {
				path = inner // Triton's place for a model with external data.
			}
			err := r.server.loadVersion(ctx, name, version, path, r.root)
			if err == nil {
				w.version, w.stamp = version, stamp
			}
			if err == nil || ctx.Err() != nil {
				return errs
			}
			w.failed[version], errs = stamp, errors.Join(errs, fmt.Errorf("%s, version %s: %w", name, version, err))
			r.server.config.Logger.Error("not loaded", "model", name, "version", version, "error", err)
			r.server.metrics.GetOrCreateCounter(series("weft_load_failures_total", "model", name)).Inc()
		}
		if version == w.version {
			return errs // Its files are broken now, and it goes on from memory.
		}
	}
	return errs
}
