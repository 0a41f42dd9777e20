package pipeline

import (
	"cmp"
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensorio"
)

// head is the modules of sentence-transformers that follow the model.
type head struct {
	output      string // The one that it reads.
	pools       []pool
	poolsPrompt bool
	layers      []func(*weft.Tensor) *weft.Tensor
}

// pool makes [texts, width] of [texts, tokens, width], given which tokens count, as bools of [texts, tokens, 1].
type pool func(x, counts *weft.Tensor) *weft.Tensor

// poolings has each mode's name, and its flag in older files, in the order in which those join their results.
var poolings = []struct {
	name, flag string
	pool       pool
}{
	{"cls", "cls_token", atGreatest},
	{"max", "max_tokens", func(x, counts *weft.Tensor) *weft.Tensor {
		return weft.Where(counts, x, math.Inf(-1)).Max(weft.Axes(1))
	}},
	{"mean", "mean_tokens", meanPool},
	{"mean_sqrt_len_tokens", "mean_sqrt_len_tokens", func(x, counts *weft.Tensor) *weft.Tensor {
		return meanPool(x, counts).Mul(counts.Sum(weft.Axes(1)).Cast(weft.Float32).Sqrt())
	}},
	{"weightedmean", "weightedmean_tokens", func(x, counts *weft.Tensor) *weft.Tensor {
		return meanPool(x, ordinals(counts))
	}},
	{"lasttoken", "lasttoken", func(x, counts *weft.Tensor) *weft.Tensor { return atGreatest(x, ordinals(counts)) }},
}

func meanPool(x, weights *weft.Tensor) *weft.Tensor {
	weights = weights.Cast(weft.Float32)
	// A model may leave NaN at the padding.
	sums := weft.Where(weights.Greater(0), x.Mul(weights), 0).Sum(weft.Axes(1))
	return sums.Div(weights.Sum(weft.Axes(1)).Maximum(1))
}

// ordinals numbers the tokens from 1, and gives 0 to those that do not count.
func ordinals(counts *weft.Tensor) *weft.Tensor {
	return weft.Arange(1, counts.Shape()[1]+1, 1).ExpandDims(1).Mul(counts)
}

func atGreatest(x, keys *weft.Tensor) *weft.Tensor {
	return x.TakeAlongAxis(keys.ArgMax(weft.Axes(1), weft.KeepDims()), 1).Squeeze(1)
}

func unitLength(x *weft.Tensor) *weft.Tensor {
	return x.Div(x.VectorNorm(2, weft.Axes(-1), weft.KeepDims()).Maximum(1e-12))
}

// apply takes the model's output for a batch. One that has a vector for each text is not pooled.
func (h head) apply(y, mask *weft.Tensor) (*weft.Tensor, error) {
	switch {
	case y.Rank() == 3 && y.Shape()[1] == mask.Shape()[1]:
		counts, parts := mask.Greater(0).ExpandDims(2), make([]*weft.Tensor, len(h.pools))
		for i, pool := range h.pools {
			parts[i] = pool(y, counts)
		}
		y = weft.Concat(1, parts...)
	case y.Rank() != 2:
		return nil, failf(weft.ErrUnsupported,
			"output %q is %s, which is no vector for each text or for each token", h.output, y.Type())
	}
	for _, layer := range h.layers {
		y = layer(y)
	}
	return y, y.Err()
}

// module is an entry of modules.json.
type module struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

// className returns the last part of a name in Python's modules, which have moved between versions.
func className(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func (f *folder) head(ctx context.Context) (h head, err error) {
	h = head{pools: []pool{meanPool}, poolsPrompt: true}
	var modules []module
	found, err := f.decode(ctx, "modules.json", &modules)
	// An export with the output sentence_embedding has the modules inside, but cannot leave a prompt out.
	tokens, whole := f.output(vectorOutputs...), f.output("sentence_embedding")
	if whole != "" && (!found || tokens == "") {
		h.output = whole
		return h, err
	}
	h.output = cmp.Or(tokens, f.graph.Outputs()[0].Name)
	if h.output == "logits" {
		return h, failf(weft.ErrUnsupported,
			"the model gives logits and no vectors: export it with --task feature-extraction")
	}
	if !found {
		modules = []module{{"1_Pooling", "Pooling"}, {"", "Normalize"}}
	}
	for i := 0; i < len(modules) && err == nil; i++ {
		switch m := modules[i]; className(m.Type) {
		case "Transformer", "Dropout":
		case "Pooling":
			err = h.readPooling(ctx, f, path.Join(m.Path, "config.json"), found)
		case "Dense":
			err = h.readDense(ctx, f, m.Path)
		case "Normalize":
			h.layers = append(h.layers, unitLength)
		default:
			err = failf(weft.ErrUnsupported, "modules.json: the module %q is not supported", m.Type)
		}
	}
	return h, err
}

func (h *head) readPooling(ctx context.Context, f *folder, name string, required bool) error {
	var flags map[string]any
	config := struct {
		Modes         list[string] `json:"pooling_mode"`
		IncludePrompt bool         `json:"include_prompt"`
	}{IncludePrompt: true}
	found, err := f.decode(ctx, name, &flags, &config)
	if err == nil && required && !found {
		err = failf(weft.ErrFormat, "modules.json lists a pooling, and %s is missing", name)
	}
	if err != nil {
		return err
	}
	var flagged []string
	known := map[string]pool{}
	for _, p := range poolings {
		known[p.name] = p.pool
		if flags["pooling_mode_"+p.flag] == true {
			flagged = append(flagged, p.name)
		}
	}
	if len(config.Modes) == 0 {
		config.Modes = flagged
	}
	h.poolsPrompt = config.IncludePrompt
	if len(config.Modes) > 0 {
		h.pools = nil
	}
	for _, mode := range config.Modes {
		if known[mode] == nil {
			return failf(weft.ErrUnsupported, "%s: the pooling %q is not supported", name, mode)
		}
		h.pools = append(h.pools, known[mode])
	}
	return nil
}

var activations = map[string]func(*weft.Tensor) *weft.Tensor{
	"Identity": func(x *weft.Tensor) *weft.Tensor { return x },
	"Tanh":     (*weft.Tensor).Tanh, "ReLU": (*weft.Tensor).Relu, "GELU": (*weft.Tensor).Gelu,
	"Sigmoid": (*weft.Tensor).Sigmoid,
}

func (h *head) readDense(ctx context.Context, f *folder, dir string) error {
	var config struct {
		Activation string `json:"activation_function"`
		Input      string `json:"module_input_name"`
	}
	name := path.Join(dir, "config.json")
	if _, err := f.decode(ctx, name, &config); err != nil {
		return err
	}
	activate := activations[className(config.Activation)]
	if activate == nil {
		return failf(weft.ErrUnsupported, "%s: the activation %q is not supported", name, config.Activation)
	}
	if !slices.Contains([]string{"", "sentence_embedding"}, config.Input) {
		return failf(weft.ErrUnsupported, "%s: a layer on %q is not supported", name, config.Input)
	}
	file, err := f.File(ctx, path.Join(dir, "model.safetensors"))
	if err != nil {
		return err
	}
	weights, err := tensorio.Load(file)
	if err != nil {
		return err
	}
	weights = weft.Map(func(t *weft.Tensor) *weft.Tensor { return t.Cast(weft.Float32) }, weights)
	weight, bias := weights["linear.weight"], weights["linear.bias"]
	if weight == nil {
		return failf(weft.ErrFormat, "%s has no tensor named linear.weight", file)
	}
	h.layers = append(h.layers, func(x *weft.Tensor) *weft.Tensor {
		return activate(nn.Linear(x, weight, nn.Bias(bias)))
	})
	return nil
}
