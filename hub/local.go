package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/weft/weft"
)

// local is a folder on disk.
type local struct {
	root    string
	given   string // The file that stood for the folder, if one did.
	variant string
}

func openLocal(path string, isFolder bool, variant string) (*Folder, error) {
	l := &local{root: path, variant: variant}
	if !isFolder {
		l.root, l.given = filepath.Dir(path), path
	}
	absolute, err := filepath.Abs(l.root)
	if err != nil {
		return nil, err
	}
	if !isFolder && filepath.Base(absolute) == "onnx" {
		l.root, absolute = filepath.Join(l.root, ".."), filepath.Dir(absolute)
	}
	return &Folder{filepath.Base(absolute), l}, nil
}

func (l *local) file(_ context.Context, name string) (string, error) {
	folders := []string{l.root}
	switch {
	case isJSON(l.given) && name == "tokenizer.json":
		return l.given, nil
	case l.given != "":
		// An export into a folder named onnx has all of its files there.
		folders = []string{filepath.Dir(l.given), l.root}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		info, err := os.Stat(path)
		if err == nil && !info.IsDir() {
			return path, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return "", err
		}
	}
	return "", failure(fs.ErrNotExist, "the folder %s holds no %s", l.root, name)
}

func (l *local) model(ctx context.Context) (string, error) {
	switch {
	case l.given != "" && !isJSON(l.given) && l.variant != "":
		return "", failure(weft.ErrArgument, "%s is one file; a variant needs its folder", l.given)
	case l.given != "" && !isJSON(l.given):
		return l.given, nil
	case isONNX(l.variant):
		return l.file(ctx, l.variant)
	}
	own, _ := fs.Glob(os.DirFS(l.root), "*.onnx") // Only a malformed pattern is an error.
	inner, _ := fs.Glob(os.DirFS(l.root), "onnx/*.onnx")
	name, err := choice{"the folder " + l.root, "ORG/NAME", l.variant}.among(append(own, inner...))
	if err != nil {
		return "", err
	}
	return filepath.Join(l.root, name), nil
}
