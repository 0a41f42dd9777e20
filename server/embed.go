package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/http"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// embedded is the result for the texts of one request.
type embedded struct {
	vectors [][]float32
	tokens  int
}

// embedAll embeds the texts of some requests in one call.
func (m *model) embedAll(ctx context.Context, requests [][]string) ([]embedded, error) {
	var counts []int
	y, err := m.Embedder.Embed(ctx, slices.Concat(requests...), pipeline.CountTokens(&counts))
	if err != nil {
		return nil, err
	}
	vectors, err := weft.ToNested[[][]float32](y)
	if err != nil {
		return nil, err
	}
	results := make([]embedded, len(requests))
	for i, texts := range requests {
		results[i].vectors = vectors[:len(texts)]
		for _, n := range counts[:len(texts)] {
			results[i].tokens += n
		}
		vectors, counts = vectors[len(texts):], counts[len(texts):]
	}
	return results, nil
}

// sampleTexts differ in length but for one pair, so that a model meets both padding and company.
var sampleTexts = []string{"a b c", "Rates fell again in 2020, and nobody knew why!", "d e f", "g"}

// embedsApart reports whether a text's vector is the same, but for rounding, beside other texts.
// It is not where a model quantises its activations by the range of the whole batch.
func embedsApart(ctx context.Context, e *pipeline.Embedder) (bool, error) {
	const rounding = 1e-5
	together, err := e.Embed(ctx, sampleTexts)
	alone := make([]*weft.Tensor, len(sampleTexts))
	for i := 0; i < len(alone) && err == nil; i++ {
		alone[i], err = e.Embed(ctx, sampleTexts[i:i+1])
	}
	if err != nil {
		return false, err
	}
	moved := together.Sub(weft.Concat(0, alone...)).Abs().Max()
	return weft.Item[bool](moved.LessEqual(together.Abs().Max().Mul(rounding)))
}

func (s *Server) embed(c *call) error {
	var request struct {
		Model      string
		Input      oneOrMore
		Format     string `json:"encoding_format"`
		Dimensions *int
	}
	if err := c.decodeJSON(&request); err != nil {
		return err
	}
	m, err := c.findFor(request.Model, "embed", (*model).embeds)
	if err = cmp.Or(err, checkTexts("input", request.Input)); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "float", "base64"}, request.Format) {
		return badRequest("encoding_format must be float or base64")
	}
	size := 0
	for _, text := range request.Input {
		size += len(text)
	}
	result, err := m.embeddings.Do(c.ctx, "", size, request.Input)
	if err != nil {
		return err
	}
	s.countTokens(m.Name, "prompt", result.tokens)
	data := make([]object, len(result.vectors))
	for i, vector := range result.vectors {
		if width := request.Dimensions; width != nil {
			if *width < 1 || *width > len(vector) {
				return badRequest("dimensions must be from 1 to %d", len(vector))
			}
			vector = shortened(vector, *width)
		}
		data[i] = object{"object": "embedding", "index": i, "embedding": encodeVector(vector, request.Format)}
	}
	return c.replyJSON(http.StatusOK, object{
		"object": "list", "model": m.Name, "data": data,
		"usage": object{"prompt_tokens": result.tokens, "total_tokens": result.tokens},
	})
}

// shortened returns the start of a vector, at the length of the whole.
func shortened(vector []float32, width int) []float32 {
	var whole, start float64
	for i, x := range vector {
		whole += float64(x) * float64(x)
		if i < width {
			start = whole
		}
	}
	scale := math.Sqrt(whole / start)
	for i := 0; i < width && start > 0; i++ {
		vector[i] = float32(float64(vector[i]) * scale)
	}
	return vector[:width]
}

func encodeVector(vector []float32, format string) any {
	if format != "base64" {
		return json.RawMessage(appendList(nil, vector, appendFloat))
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, vector) // It takes any floats.
	return base64.StdEncoding.EncodeToString(raw)
}
