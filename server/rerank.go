package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// refuseAsTEI writes an error as Text Embeddings Inference does.
func refuseAsTEI(c *call, f *failure) {
	kind := "Validation"
	switch {
	case f.status == http.StatusTooManyRequests:
		kind = "Overloaded"
	case f.status == http.StatusServiceUnavailable:
		kind = "Unhealthy"
	case f.status >= http.StatusInternalServerError:
		kind = "Backend"
	}
	_ = c.replyJSON(f.status, object{"error": f.message, "error_type": kind}) // Strings cannot fail.
}

// onlyReranks reports whether the model gives one logit. One that gives two may as well tell moods apart.
func (m *model) onlyReranks() bool {
	return m.reranks() && slices.ContainsFunc(m.outputs, func(p weft.Port) bool {
		return p.Name == "logits" && p.Type.Shape()[1] == 1
	})
}

func (s *Server) rerank(c *call) error {
	var request struct {
		Model      string
		Query      *string
		Texts      oneOrMore
		RawScores  bool   `json:"raw_scores"`
		ReturnText bool   `json:"return_text"`
		Direction  string `json:"truncation_direction"`
	}
	if err := c.decodeJSON(&request); err != nil {
		return err
	}
	can := (*model).reranks
	if request.Model == "" && slices.ContainsFunc(s.models.all(), (*model).onlyReranks) {
		can = (*model).onlyReranks
	}
	m, err := c.findFor(request.Model, "rerank", can)
	switch err = cmp.Or(err, checkTexts("texts", request.Texts)); {
	case err != nil:
		return err
	case request.Query == nil:
		return badRequest("the query is missing")
	case len(*request.Query) > min(maxTextBytes, maxTextBody/len(request.Texts)):
		// It is read once more for each text.
		return failf(http.StatusRequestEntityTooLarge, "the query is too long for %d texts", len(request.Texts))
	case !strings.EqualFold(cmp.Or(request.Direction, "right"), "right"):
		return badRequest("truncation_direction is not supported: the model's folder decides")
	}
	var ranking []pipeline.Ranked
	err = m.do(c.ctx, func(ctx context.Context) (err error) {
		ranking, err = m.Reranker.Rerank(ctx, *request.Query, request.Texts)
		return err
	})
	if err != nil {
		return err
	}
	ranks := make([]object, len(ranking))
	for i, r := range ranking {
		ranks[i] = object{"index": r.Index, "score": r.Score}
		if request.RawScores {
			ranks[i]["score"] = r.Logit
		}
		if request.ReturnText {
			ranks[i]["text"] = request.Texts[r.Index]
		}
	}
	return c.replyJSON(http.StatusOK, ranks)
}
