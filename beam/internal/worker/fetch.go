package worker

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
)

// IsRemote reports whether a path is in one of Beam's file systems other than the disk.
func IsRemote(path string) bool { return strings.Contains(path, "://") }

// Literal returns the pattern that matches only a path.
func Literal(path string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}

// fetchModel copies a file with its external data, or a folder, into a local folder, and returns its new path.
func fetchModel(ctx context.Context, path, into string) (string, error) {
	files, err := filesystem.New(ctx, path)
	if err != nil {
		return "", err
	}
	defer files.Close()
	folder, model, patterns := strings.TrimSuffix(path, "/")+"/", "", []string{"*", "*/*"}
	if strings.HasSuffix(strings.ToLower(path), ".onnx") {
		folder = path[:strings.LastIndex(path, "/")+1]
		model = path[len(folder):]
		patterns = []string{Literal(model) + "*"}
	}
	fetched := map[string]bool{}
	for _, pattern := range patterns {
		found, err := files.List(ctx, Literal(folder)+pattern)
		if err != nil {
			return "", err
		}
		for _, file := range found {
			name := strings.TrimPrefix(file, folder)
			if fetched[name] || !filepath.IsLocal(name) || strings.HasSuffix(name, "/") {
				continue
			}
			if err := Fetch(ctx, files, file, filepath.Join(into, name)); err != nil {
				return "", err
			}
			fetched[name] = true
		}
	}
	if len(fetched) == 0 {
		return "", fs.ErrNotExist
	}
	return filepath.Join(into, model), nil
}

// Fetch copies a file to the disk.
func Fetch(ctx context.Context, files filesystem.Interface, from, to string) error {
	source, err := files.OpenRead(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	local, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(local, source)
	return cmp.Or(err, local.Close())
}
