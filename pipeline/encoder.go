package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer"
)

// encoder runs a model on texts, in batches of similar length.
type encoder struct {
	single
	tokenizer *tokenizer.Tokenizer
	options   []tokenizer.Option
	inputs    textInputs
	pad       int64
	// pads says that padding leaves a text's result as it is.
	pads bool
}

// tokenizerConfig is what an encoder reads of tokenizer_config.json.
type tokenizerConfig struct {
	MaxLength      float64 `json:"model_max_length"` // It is about 1e30 where there is no limit.
	TruncationSide string  `json:"truncation_side"`
}

// encoder compiles the model for one output. ownLength, unless it is 0, replaces the tokenizer's limit.
func (f *folder) encoder(ctx context.Context, output string, ownLength int) (e *encoder, err error) {
	e = &encoder{options: []tokenizer.Option{tokenizer.Pad(0)}}
	if e.inputs, err = f.textInputs(); err != nil {
		return nil, err
	}
	if e.tokenizer, err = f.tokenizer(ctx); err != nil {
		return nil, err
	}
	var config tokenizerConfig
	if _, err := f.decode(ctx, "tokenizer_config.json", &config); err != nil {
		return nil, err
	}
	tokenizerLength := 0
	if config.MaxLength < math.MaxInt32 {
		tokenizerLength = int(config.MaxLength)
	}
	wanted := cmp.Or(f.maxLength, ownLength, tokenizerLength)
	if length := leastPositive(wanted, f.config.positions(), e.inputs.length); length > 0 {
		e.options = append(e.options, tokenizer.Truncate(length))
	}
	if config.TruncationSide == "left" {
		e.options = append(e.options, tokenizer.TruncateLeft())
	}
	e.pads = e.inputs.has("attention_mask")
	if len(f.config.Pads) > 0 {
		e.pad = max(f.config.Pads[0], 0)
	}
	e.single, err = f.compileSingle(ctx, output)
	return e, err
}

// encode tokenizes so many texts, or pairs of them.
func (e *encoder) encode(ctx context.Context, count int,
	one func(i int) (tokenizer.Encoding, error)) ([]tokenizer.Encoding, error) {
	encodings := make([]tokenizer.Encoding, count)
	for i := range encodings {
		encoding, err := one(i)
		if err == nil && len(encoding.IDs) == 0 {
			err = failf(weft.ErrArgument, "it has no tokens, and the model needs one")
		}
		if err != nil {
			return nil, fmt.Errorf("text %d: %w", i, err)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		encodings[i] = tokenizer.Encoding{IDs: encoding.IDs, TypeIDs: encoding.TypeIDs}
	}
	return encodings, nil
}

// rows returns a float32 matrix with a row for each encoding, which finish makes of a batch's output and mask.
func (e *encoder) rows(ctx context.Context, encodings []tokenizer.Encoding,
	finish func(y, mask *weft.Tensor) (*weft.Tensor, error)) (*weft.Tensor, error) {
	lengths := make([]int, len(encodings))
	for i, encoding := range encodings {
		lengths[i] = len(encoding.IDs)
	}
	batches := byLength(lengths, e.inputs.rows, e.pads)
	parts := make([]*weft.Tensor, len(batches))
	err := concurrently(ctx, len(batches), func(ctx context.Context, i int) error {
		b := e.padded(encodings, batches[i])
		y, err := e.run(ctx, e.inputs.values(b, nil))
		if err == nil {
			y, err = finish(y, b.mask)
		}
		parts[i] = y.Slice(weft.Range(0, len(batches[i])))
		return err
	})
	if err != nil {
		return nil, err
	}
	places := make([]int64, len(encodings))
	for place, text := range slices.Concat(batches...) {
		places[text] = int64(place)
	}
	rows := weft.Concat(0, parts...).Take(weft.Wrap(places), 0)
	return rows, rows.Err()
}

// padded returns the batch of some encodings, of which the first is the longest. Padding goes on the right,
// whatever the tokenizer says, so that a text has the positions that it has alone.
func (e *encoder) padded(encodings []tokenizer.Encoding, members []int) tokenBatch {
	rows, length := max(e.inputs.rows, len(members)), max(e.inputs.length, len(encodings[members[0]].IDs))
	ids := slices.Repeat([]int64{e.pad}, rows*length)
	types, mask := make([]int64, len(ids)), make([]int64, len(ids))
	for row := range rows {
		encoding := encodings[members[min(row, len(members)-1)]] // A fixed batch is filled with its last text.
		copy(ids[row*length:], encoding.IDs)
		copy(types[row*length:], encoding.TypeIDs)
		for i := range encoding.IDs {
			mask[row*length+i] = 1
		}
	}
	return tokenBatch{
		ids: weft.Wrap(ids, rows, length), types: weft.Wrap(types, rows, length), mask: weft.Wrap(mask, rows, length),
	}
}
