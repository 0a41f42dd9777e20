package load

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// Folder opens a file beside a model, by a name for which [fs.ValidPath] holds.
type Folder func(name string) (fs.File, error)

var errOutside = fault.New(fault.Format, "the file is outside the model's folder")

// DiskFolder is the folder of a model on disk. With links resolved, a file must
// lie in it, or in the folder that the model's own link leads to: a Hugging Face
// cache links the model and its data into one folder of blobs.
func DiskFolder(model string) Folder {
	return func(name string) (fs.File, error) {
		beside, err := resolve(filepath.Dir(model))
		if err != nil {
			return nil, err
		}
		target, err := resolve(model)
		if err != nil {
			return nil, err
		}
		folders := []string{beside, filepath.Dir(target)}
		file, err := resolve(filepath.Join(folders[0], name))
		if errors.Is(err, fs.ErrNotExist) {
			file, err = resolve(filepath.Join(folders[1], name))
		}
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			if inside, _ := filepath.Rel(folder, file); filepath.IsLocal(inside) {
				return openRegular(os.DirFS(folder), filepath.ToSlash(inside))
			}
		}
		return nil, errOutside
	}
}

func resolve(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// FSFolder is the folder of a model in a file system. It follows no links, as
// a file system cannot say where they end.
func FSFolder(fsys fs.FS, model string) Folder {
	return func(name string) (fs.File, error) {
		for part := name; part != "."; part = path.Dir(part) {
			info, err := fs.Lstat(fsys, path.Join(path.Dir(model), part))
			if err == nil && info.Mode()&fs.ModeSymlink != 0 {
				return nil, fault.New(fault.Format,
					"%q is a link, which may lead outside the model's folder; load the model by its path", part)
			}
		}
		return openRegular(fsys, path.Join(path.Dir(model), name))
	}
}

// openRegular refuses what could block or never end, such as a pipe.
func openRegular(fsys fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fault.New(fault.Format, "it is not a regular file")
	}
	if err := Admit(info.Size()); err != nil {
		return nil, err
	}
	return fsys.Open(name)
}

// Admit returns an error if size bytes of a file are too many to hold in memory.
func Admit(size int64) error { return graph.Admit(dtype.Uint8, []int{pb.Int(size)}) }
