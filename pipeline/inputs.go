package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// textInputs is the inputs of a model of text, which exporters name alike.
type textInputs struct {
	tokens []weft.Port
	caches []cachePort
	// rows and length are those of input_ids, or 0 where the model leaves them open.
	rows, length int
}

// cachePort is an input for the keys or the values of the earlier tokens.
type cachePort struct {
	name  string
	axis  int // That of the tokens.
	dtype weft.DType
	sizes []int
}

// tokenBatch is rows of tokens, which follow so many that are in the caches.
type tokenBatch struct {
	ids, types, mask *weft.Tensor // The mask covers the cached tokens too.
	past             int
}

// feeds has what each input other than a cache gets.
var feeds = map[string]func(b tokenBatch) *weft.Tensor{
	"input_ids":          func(b tokenBatch) *weft.Tensor { return b.ids },
	"attention_mask":     func(b tokenBatch) *weft.Tensor { return b.mask },
	"token_type_ids":     func(b tokenBatch) *weft.Tensor { return cmp.Or(b.types, weft.ZerosLike(b.ids)) },
	"position_ids":       func(b tokenBatch) *weft.Tensor { return b.positions().Tile(b.ids.Shape()[0], 1) },
	"cache_position":     tokenBatch.positions,
	"use_cache_branch":   func(b tokenBatch) *weft.Tensor { return weft.From([]bool{b.past > 0}) },
	"num_logits_to_keep": func(tokenBatch) *weft.Tensor { return weft.From(1) },
}

func (b tokenBatch) positions() *weft.Tensor { return weft.Arange(b.past, b.past+b.ids.Shape()[1], 1) }

func (f *folder) textInputs() (in textInputs, err error) {
	var unknown []string
	for _, port := range f.graph.Inputs() {
		switch {
		case feeds[port.Name] != nil:
			in.tokens = append(in.tokens, port)
			if sizes := port.Type.Shape(); port.Name == "input_ids" && len(sizes) == 2 {
				in.rows, in.length = max(sizes[0], 0), max(sizes[1], 0)
			}
		case strings.HasPrefix(port.Name, "past"):
			cache, err := f.cachePort(port)
			if err != nil {
				return in, err
			}
			in.caches = append(in.caches, cache)
		case port.Value == nil && !port.Type.IsOptional():
			unknown = append(unknown, port.Name)
		}
	}
	switch {
	case !in.has("input_ids"):
		return in, failf(weft.ErrUnsupported, "the model takes no text: it needs %q, and has no input_ids", unknown)
	case unknown != nil:
		return in, failf(weft.ErrUnsupported, "the model needs %q beside the tokens of a text", unknown)
	}
	return in, nil
}

func (f *folder) cachePort(port weft.Port) (cachePort, error) {
	sizes := port.Type.Shape()
	if last := len(sizes) - 1; len(sizes) == 4 && sizes[last] < 0 && sizes[last-1] < 0 && f.config.HeadWidth > 0 {
		sizes[last] = f.config.HeadWidth
	}
	if len(sizes) > 1 {
		sizes[0] = 1
	}
	axis := slices.Index(sizes, -1)
	if axis < 1 || slices.Contains(sizes[axis+1:], -1) {
		return cachePort{}, failf(weft.ErrUnsupported,
			"input %q is %s, and a cache must have one open size after the batch, for its tokens", port.Name, port.Type)
	}
	return cachePort{port.Name, axis, port.Type.DType(), sizes}, nil
}

func (in textInputs) has(name string) bool {
	return slices.ContainsFunc(in.tokens, func(p weft.Port) bool { return p.Name == name })
}

// values returns the inputs for a batch. Without caches, the model gets empty ones.
func (in textInputs) values(b tokenBatch, caches []*weft.Tensor) weft.Values {
	values := make(weft.Values, len(in.tokens)+len(in.caches))
	for _, port := range in.tokens {
		x := feeds[port.Name](b)
		if x.DType() != port.Type.DType() {
			x = x.Cast(port.Type.DType())
		}
		values[port.Name] = x
	}
	for i, port := range in.caches {
		if caches != nil {
			values[port.name] = caches[i]
			continue
		}
		sizes := slices.Clone(port.sizes)
		sizes[0], sizes[port.axis] = b.ids.Shape()[0], 0
		values[port.name] = weft.Zeros(port.dtype, sizes...)
	}
	return values
}
