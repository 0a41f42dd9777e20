package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// Add serves a model under its name, as version 1. It returns when the model has been warmed up.
// A graph of your own needs only the fields Name and Graph.
//
// It replaces one of that name that has been added, and fails if the old one can embed, rerank, chat or
// run on zeros and the new one cannot.
func (s *Server) Add(ctx context.Context, opened *pipeline.Model) error {
	if opened == nil {
		return fmt.Errorf("%w: the model is nil", weft.ErrArgument)
	}
	return s.install(ctx, opened, "1", "")
}

// Load serves some sources, and returns when they have been warmed up. Until then the server is not ready.
//
// A source is an .onnx file, a folder in Hugging Face's layout, or hf:ORG/NAME, and its model is named after its
// folder. NAME=SOURCE gives another name, and several files from one folder go by their own.
//
// A source may also be a repository in Triton's layout, NAME/VERSION/model.onnx, or one model's folder from that.
// It is watched until ctx ends. Each model serves the greatest version that loads, and goes on with the one that it
// has while a new one loads. Load fails on a repository only if no model in it loads.
func (s *Server) Load(ctx context.Context, sources ...string) error {
	s.loading.Add(1)
	defer s.loading.Add(-1)
	files := map[string]int{} // By folder.
	for _, source := range sources {
		if _, path := splitName(source); isFile(path) {
			files[filepath.Dir(path)]++
		}
	}
	for _, source := range sources {
		name, path := splitName(source)
		if name == "" && isFile(path) && files[filepath.Dir(path)] > 1 {
			name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		}
		var err error
		if r := s.repositoryAt(path, name); r != nil {
			err = r.watch(ctx)
		} else {
			err = s.loadVersion(ctx, name, "1", path, source)
			if errors.Is(err, fs.ErrNotExist) && isFolder(path) {
				err = fmt.Errorf("%w; a repository has NAME/VERSION/model.onnx, where VERSION is a number", err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func splitName(source string) (name, path string) {
	name, path, named := strings.Cut(source, "=")
	if _, err := os.Stat(source); err == nil || !named || strings.ContainsAny(name, `/\`) {
		return "", source
	}
	return name, path
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// loadVersion opens a model and serves it. Without a name, it has that of its folder.
func (s *Server) loadVersion(ctx context.Context, name, version, path, source string) error {
	opened, err := pipeline.Open(ctx, path, pipeline.Hub(s.config.Hub...), pipeline.Compile(s.config.Compile...))
	if err != nil {
		return err
	}
	opened.Name = cmp.Or(name, opened.Name)
	return s.install(ctx, opened, version, source)
}

func (s *Server) install(ctx context.Context, opened *pipeline.Model, version, source string) error {
	m, err := s.prepare(ctx, opened, version, source)
	if err != nil {
		return err
	}
	if old := s.models.get(m.Name); old != nil && old.source == source {
		if err := m.fallsShortOf(old); err != nil {
			return err
		}
	}
	if err := s.models.put(m); err != nil {
		return err
	}
	log := s.config.Logger.With("model", m.Name, "version", version)
	if m.cold != nil {
		log.Warn("not warmed up, because it fails on zeros", "error", m.cold)
	}
	if m.NoText != nil {
		log.Warn("it takes tokens, and not texts", "error", m.NoText)
	}
	log.Info("serving")
	return nil
}
