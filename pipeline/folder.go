package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/tokenizer"
)

// folder is a model that is being opened.
type folder struct {
	*hub.Folder
	openSettings
	graph  *weft.Graph
	config modelConfig
}

// modelConfig is what the pipelines read of config.json.
type modelConfig struct {
	Type          string         `json:"model_type"`
	Architectures []string       `json:"architectures"`
	Positions     int            `json:"max_position_embeddings"`
	GPTContext    int            `json:"n_positions"`
	HeadWidth     int            `json:"head_dim"`
	Pads          list[int64]    `json:"pad_token_id"`
	Labels        map[string]any `json:"id2label"`
	ProblemType   string         `json:"problem_type"`

	// A model from timm has these.
	LabelNames []string `json:"label_names"`
	Pretrained any      `json:"pretrained_cfg"`
}

// open loads a model's graph, and has build make a pipeline of it.
func open[P any](ctx context.Context, model string, opts []Option, build func(*folder) (*P, error)) (*P, error) {
	f := new(folder)
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&f.openSettings)
		}
	}
	if f.maxLength < 0 {
		return nil, failf(weft.ErrArgument, "the greatest length cannot be %d", f.maxLength)
	}
	var err error
	if f.Folder, err = hub.Open(ctx, model, f.hub...); err != nil {
		return nil, err
	}
	path, err := f.Model(ctx)
	if err != nil {
		return nil, err
	}
	if f.graph, err = onnx.Load(path); err != nil {
		return nil, err
	}
	if len(f.graph.Outputs()) == 0 {
		return nil, failf(weft.ErrFormat, "%s: the model has no output", model)
	}
	if _, err = f.decode(ctx, "config.json", &f.config); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	if most := f.config.positions(); most > 0 && f.maxLength > most {
		return nil, failf(weft.ErrArgument, "%s has %d positions, too few for a length of %d", model, most, f.maxLength)
	}
	pipeline, err := build(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	return pipeline, nil
}

// failf returns an error that matches one of weft's kinds.
func failf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// read returns the text of a file, or nil if the folder has none of that name.
func (f *folder) read(ctx context.Context, name string) ([]byte, error) {
	path, err := f.File(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// stringsAndNonFinite matches JSON's strings, and outside them the numbers that only Python writes.
var stringsAndNonFinite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`("(?:[^"\\]|\\.)*")|-?Infinity|NaN`)
})

// decode reads a JSON file into each of the targets, if the folder has it. It takes what Python writes:
// a number that is not finite counts as left out, and 512.0 is an integer.
func (f *folder) decode(ctx context.Context, name string, targets ...any) (found bool, err error) {
	text, err := f.read(ctx, name)
	if text == nil || err != nil {
		return false, err
	}
	text = stringsAndNonFinite().ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
	var content any
	if err = json.Unmarshal(text, &content); err == nil {
		text, err = json.Marshal(content)
	}
	for i := 0; i < len(targets) && err == nil; i++ {
		err = json.Unmarshal(text, targets[i])
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	if err != nil {
		return true, failf(weft.ErrFormat, "%s: %w", name, err)
	}
	return true, nil
}

func (f *folder) tokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	path, err := f.File(ctx, "tokenizer.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; `optimum-cli export onnx` writes one, as does a tokenizer's save_pretrained", err)
	}
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(path)
}

// positions returns how many tokens the model can take, or 0 if it does not say.
func (c modelConfig) positions() int {
	// These count their positions from behind the padding token's id.
	offset := []string{"roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer", "data2vec-text"}
	if c.Positions > 2 && slices.Contains(offset, c.Type) {
		return c.Positions - 2
	}
	return max(cmp.Or(c.Positions, c.GPTContext), 0)
}

// output returns the first of the names that the graph gives, or "".
func (f *folder) output(names ...string) string {
	for _, name := range names {
		if slices.ContainsFunc(f.graph.Outputs(), func(p weft.Port) bool { return p.Name == name }) {
			return name
		}
	}
	return ""
}

// vectorOutputs are exporters' names for the states of the tokens.
var vectorOutputs = []string{"last_hidden_state", "token_embeddings"}

// logitsOutput returns the output named logits, or else the first, unless the model gives vectors.
func (f *folder) logitsOutput() (string, error) {
	if f.output("logits") == "" && f.output(vectorOutputs...) != "" {
		return "", failf(weft.ErrUnsupported, "the model gives vectors and no logits, so it can only embed")
	}
	return cmp.Or(f.output("logits"), f.graph.Outputs()[0].Name), nil
}

// single is a compiled model with one output.
type single struct {
	program *weft.Program
	output  string
}

func (f *folder) compileSingle(ctx context.Context, name string) (single, error) {
	g, err := f.graph.SelectOutputs(name)
	if err != nil {
		return single{}, err
	}
	program, err := g.Compile(ctx, f.compile...)
	return single{program, name}, err
}

// run returns the output as float32, on the device of plain tensors.
func (s single) run(ctx context.Context, in weft.Values) (*weft.Tensor, error) {
	out, err := s.program.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	y := out[s.output].To(weft.From(0).Device())
	if y.DType() != weft.Float32 {
		y = y.Cast(weft.Float32)
	}
	return y, y.Err()
}

// leastPositive returns the least of the limits that are set, or 0.
func leastPositive(limits ...int) (least int) {
	for _, limit := range limits {
		if limit > 0 && (least == 0 || limit < least) {
			least = limit
		}
	}
	return least
}

// list is a setting that a file gives as one value or as several.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && string(text) != "null" {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(l))
}
