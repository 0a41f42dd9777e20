package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/onnx/cases"
)

// isModel tells MODEL from EXPR, as the first of a command's arguments. A folder
// without a model may just share its name with an input, or with a quotient of two.
func isModel(args []string) bool {
	path := args[0]
	if isFolder(path) {
		return len(modelsIn(path)) > 0 || len(args) == 1 && filepath.Base(path) != path
	}
	return exists(path) || strings.HasSuffix(strings.ToLower(path), ".onnx")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// modelsIn lists the models of a folder, and then those in its folder onnx, as Hugging Face has them.
func modelsIn(folder string) []string {
	own, _ := fs.Glob(os.DirFS(folder), "*.onnx") // Only a malformed pattern is an error.
	inner, _ := fs.Glob(os.DirFS(folder), "onnx/*.onnx")
	return append(own, inner...)
}

// modelFile returns the file that MODEL stands for. In a folder, that is model.onnx or else the only model.
func modelFile(path string) (string, error) {
	if !isFolder(path) {
		return path, nil
	}
	models := modelsIn(path)
	usual := slices.IndexFunc(models, func(name string) bool { return filepath.Base(name) == cases.ModelFile })
	switch {
	case len(models) == 0:
		return "", fmt.Errorf("the folder %s holds no .onnx file", path)
	case usual < 0 && len(models) > 1:
		return "", fmt.Errorf("the folder %s holds several models; name one of %s", path, format.List(models))
	}
	return filepath.Join(path, models[max(usual, 0)]), nil
}
