package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/base/memory"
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

// downloads shows progress on standard error: a bar on a terminal, and elsewhere one line for each file.
type downloads struct {
	mu   sync.Mutex
	bars map[string]*progressbar.ProgressBar // A file has nil where there is no terminal.
}

func (d *downloads) show(file string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	bar, begun := d.bars[file]
	switch {
	case begun:
	case term.IsTerminal(int(os.Stderr.Fd())) && total > 0:
		bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(printable(file)),
			progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	case total < 0:
		fmt.Fprintf(os.Stderr, "downloading %s\n", printable(file))
	default:
		fmt.Fprintf(os.Stderr, "downloading %s (%s)\n", printable(file), memory.Format(total))
	}
	d.bars[file] = bar
	if bar != nil {
		_ = bar.Set64(done) // The download does not depend on the bar.
	}
}
