package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/weft/weft/hub"
)

const modelHelp = `A MODEL is an .onnx file, a folder in Hugging Face's layout, or hf:ORG/NAME[@REVISION],
which is downloaded into Hugging Face's cache. --variant q4 picks onnx/model_q4.onnx.`

// isModel tells MODEL from EXPR, as the first of a command's arguments. A folder
// without a model may just share its name with an input, or with a quotient of two.
func isModel(ctx context.Context, args []string) bool {
	path := args[0]
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		_, err := findModel(ctx, path)
		return !errors.Is(err, fs.ErrNotExist) || len(args) == 1 && filepath.Base(path) != path
	}
	return exists(path) || isOnHub(path) || strings.HasSuffix(strings.ToLower(path), ".onnx")
}

func isOnHub(arg string) bool { return strings.HasPrefix(arg, "hf:") && !exists(arg) }

func findModel(ctx context.Context, model string, opts ...hub.Option) (string, error) {
	folder, err := hub.Open(ctx, model, opts...)
	if err != nil {
		return "", err
	}
	return folder.Model(ctx)
}

// modelFile returns the file that MODEL stands for. It looks only once, however often a command loads the model.
func (s *shared) modelFile(ctx context.Context, model string) (path string, err error) {
	if s.modelPath == "" {
		s.modelPath, err = findModel(ctx, model, s.hubOptions()...)
	}
	return s.modelPath, err
}

// hubOptions are for opening a MODEL.
func (s *shared) hubOptions() []hub.Option {
	d := &downloads{bars: map[string]*progressbar.ProgressBar{}}
	return []hub.Option{hub.Variant(s.variant), hub.Progress(d.show)}
}
