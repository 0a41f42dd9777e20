package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// promptChunk is the most tokens in one run. It bounds the memory of a long prompt, and is
// enough for products to run at their full speed.
const promptChunk = 256

// decoder runs a language model on the tokens that its caches do not hold yet.
type decoder struct {
	program  *weft.Program
	inputs   textInputs
	logits   string
	presents []string // The output that follows each of the caches.
	// stepwise says that only one token at a time may follow a cache. That branch of a
	// merged model may have been traced with one, and then has no causal mask.
	stepwise bool
	idle     idleStates
}

// decoderState is the caches for some tokens. They are nil if there is none.
type decoderState struct {
	tokens []int64
	caches []*weft.Tensor
	uncut  []*weft.Tensor // Longer caches of which those are the start. To grow in place, a run needs these too.
}

func (f *folder) decoder(ctx context.Context) (d *decoder, err error) {
	d = new(decoder)
	if d.inputs, err = f.textInputs(); err != nil {
		return nil, err
	}
	if d.logits, err = f.logitsOutput(); err != nil {
		return nil, err
	}
	for _, name := range f.config.Architectures {
		if strings.HasSuffix(name, "ForMaskedLM") || strings.HasSuffix(name, "Classification") {
			return nil, failf(weft.ErrUnsupported, "a %s does not continue texts", name)
		}
	}
	if in := d.inputs; in.rows > 1 || in.length > 1 || in.length == 1 && in.caches == nil {
		return nil, failf(weft.ErrUnsupported, "the model takes a fixed number of tokens: export it with open sizes")
	}
	d.stepwise = d.inputs.length == 1 || d.inputs.has("use_cache_branch")
	for _, cache := range d.inputs.caches {
		layer := strings.TrimPrefix(strings.TrimPrefix(cache.name, "past"), "_key_values")
		present := f.output("present"+layer, "present_key_values"+layer)
		if present == "" {
			return nil, failf(weft.ErrUnsupported,
				"the model has an input %q and no output %q", cache.name, "present"+layer)
		}
		d.presents = append(d.presents, present)
	}
	g, err := d.forLastToken(ctx, f.graph)
	if err != nil {
		return nil, err
	}
	if d.program, err = g.Compile(ctx, f.compile...); err != nil {
		return nil, err
	}
	// One token packs the weights, and shows that the model takes what it will be given.
	_, err = d.advance(ctx, new(decoderState), []int64{0})
	return d, err
}

// forLastToken returns the model with the logits of its last token alone, so that those of a prompt are not computed.
func (d *decoder) forLastToken(ctx context.Context, model *weft.Graph) (*weft.Graph, error) {
	model, err := model.SelectOutputs(append([]string{d.logits}, d.presents...)...)
	if err != nil {
		return nil, err
	}
	types := weft.Types{}
	for _, port := range model.Inputs() {
		if feeds[port.Name] == nil && !strings.HasPrefix(port.Name, "past") {
			continue
		}
		// Files use one name for sizes that differ, so the names are dropped.
		types[port.Name] = port.Type
		if sizes := port.Type.Sizes(); len(sizes) > 0 {
			for i, size := range port.Type.Shape() {
				sizes[i] = size
			}
			types[port.Name] = weft.Shaped(port.Type.DType(), sizes...)
		}
	}
	var failed error
	g, err := weft.NewGraph(types, func(in weft.Values) (out weft.Values) {
		if out, failed = model.Call(ctx, in); failed == nil {
			out[d.logits] = out[d.logits].Slice(weft.All(), weft.At(-1))
		}
		return out
	})
	return g, cmp.Or(failed, err)
}

// advance reads those of the tokens that the state lacks, and returns the logits of the one after them.
func (d *decoder) advance(ctx context.Context, s *decoderState, tokens []int64) ([]float32, error) {
	for {
		past, end := len(s.tokens), len(tokens)
		switch {
		case d.inputs.length == 1 || d.stepwise && past > 0:
			end = past + 1
		case !d.stepwise && d.presents != nil:
			end = min(end, past+promptChunk)
		}
		ids := weft.FromSlice(tokens[past:end], 1, end-past)
		in := d.inputs.values(tokenBatch{ids: ids, mask: weft.Ones(weft.Int64, 1, end), past: past}, s.caches)
		donated := slices.AppendSeq(s.uncut, maps.Values(in))
		*s = decoderState{} // A run that fails leaves nothing in its caches.
		out, err := d.program.Run(ctx, in, weft.Donate(donated...))
		if err != nil {
			return nil, err
		}
		for _, name := range d.presents {
			s.tokens, s.caches = slices.Clip(tokens[:end]), append(s.caches, out[name])
		}
		if end < len(tokens) {
			continue
		}
		logits := out[d.logits]
		if logits.Rank() != 2 {
			return nil, failf(weft.ErrUnsupported, "output %q does not have logits for each token", d.logits)
		}
		return weft.ToSlice[float32](logits.Cast(weft.Float32))
	}
}
