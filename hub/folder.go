// Package hub finds a model's files, in a folder on disk or by name on Hugging Face's hub.
//
//	folder, err := hub.Open(ctx, "hf:Xenova/all-MiniLM-L6-v2")
//	...
//	path, err := folder.Model(ctx)
//	...
//	g, err := onnx.Load(path)
//
// Files are downloaded when they are asked for, into the cache of Python's huggingface_hub, so
// each finds what the other has fetched. Open reads the same environment variables as that does:
// HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE among them.
package hub

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/weft/weft"
)

// Folder is a model's files in Hugging Face's layout. One from the hub stays on the commit
// that [Open] found. It is safe for concurrent use, and holds nothing that must be closed.
type Folder struct {
	name   string
	source source
}

// source is a folder on disk or a repository. File names have been checked.
type source interface {
	file(ctx context.Context, name string) (string, error)
	model(ctx context.Context) (string, error)
}

// Option changes one call of [Open].
type Option struct{ apply func(*options) }

type options struct {
	variant  string
	progress func(file string, done, total int64)
}

// Variant picks among a folder's ONNX files: "q4" stands for onnx/model_q4.onnx and its like.
// A name that ends in .onnx is the file itself, such as "onnx/encoder_model.onnx". The empty name has no effect.
func Variant(name string) Option {
	return Option{func(o *options) { o.variant = name }}
}

// Progress has report called as a file is downloaded, first with 0 bytes done and last, unless it fails,
// with done equal to total. Until then total is -1 if the hub gives no size. A file that is in the cache
// is not reported. Calls come from the goroutine that asked for the file.
func Progress(report func(file string, done, total int64)) Option {
	return Option{func(o *options) { o.progress = report }}
}

// Open finds a model: a folder in Hugging Face's layout, an ONNX file or a tokenizer.json in one, or
// hf:ORG/NAME[@REVISION]. The folder of onnx/x.onnx is the parent of onnx. Open downloads nothing,
// but asks the hub which commit a revision stands for, or the cache if the hub does not say.
func Open(ctx context.Context, model string, opts ...Option) (*Folder, error) {
	var o options
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	if o.variant != "" && !isFileName(o.variant) {
		return nil, failure(weft.ErrArgument, "%q is not the name of a variant, such as q4", o.variant)
	}
	info, err := os.Stat(model)
	switch {
	case err == nil:
		return openLocal(model, info.IsDir(), o.variant)
	case strings.HasPrefix(model, scheme):
		return openRepository(ctx, model, o)
	case isRepositoryID(model) && strings.Contains(model, "/") && !isONNX(model) && !isJSON(model):
		return nil, fmt.Errorf("%w; for the model of that name on the hub, write %s%s", err, scheme, model)
	}
	return nil, err
}

// Name returns the folder's or the repository's own name, without its parent or its owner.
func (f *Folder) Name() string { return f.name }

// File returns the path on disk of a file such as "1_Pooling/config.json", and downloads it if need be.
// The file is shared with other programs, and must not be written. The error matches [io/fs.ErrNotExist] if the
// folder lacks the file, and also if only the cache can be asked and that lacks it.
func (f *Folder) File(ctx context.Context, name string) (path string, err error) {
	if !isFileName(name) {
		return "", failure(weft.ErrArgument, "%q is not the name of a file inside a model's folder", name)
	}
	return f.source.file(ctx, name)
}

// Model is [Folder.File] for the folder's ONNX model, and fetches its external data too. That is the file given
// to [Open], or else the first of model.onnx, decoder_model_merged.onnx and decoder_model.onnx in the
// folder or in its folder onnx, or else the only one. A decoder that has an encoder is not chosen.
func (f *Folder) Model(ctx context.Context) (path string, err error) { return f.source.model(ctx) }

// failure returns an error that matches kind, and whose message is the formatted text alone.
func failure(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

type kinded struct{ kind, detail error }

func (e *kinded) Error() string   { return e.detail.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.detail} }
