package server

import (
	"encoding/json"
	"net/http"
	"slices"
)

func openAIError(f *failure) object {
	kind, code := "invalid_request_error", any(nil)
	switch {
	case f.status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case f.status == http.StatusNotFound:
		code = "model_not_found"
	case f.status == http.StatusTooManyRequests:
		kind, code = "rate_limit_error", "rate_limit_exceeded"
	case f.status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return object{"error": object{"message": f.message, "type": kind, "param": nil, "code": code}}
}

// refuseAsOpenAI sends the error as the last event, where a stream has begun.
func refuseAsOpenAI(c *call, f *failure) {
	if c.answered {
		_ = c.sendEvent(openAIError(f)) // A client that does not take it has gone.
	} else {
		_ = c.replyJSON(f.status, openAIError(f)) // Strings cannot fail.
	}
}

func (m *model) asOpenAI() object {
	return object{"id": m.Name, "object": "model", "created": m.loaded.Unix(), "owned_by": "weft"}
}

func (s *Server) listModels(c *call) error {
	list := []object{}
	for _, m := range s.models.all() {
		list = append(list, m.asOpenAI())
	}
	return c.replyJSON(http.StatusOK, object{"object": "list", "data": list})
}

// oneOrMore is a text, or a list of them.
type oneOrMore []string

func (l *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*l = make(oneOrMore, 1)
		return json.Unmarshal(text, &(*l)[0])
	}
	var items []*string
	if json.Unmarshal(text, &items) != nil || slices.Contains(items, nil) {
		return badRequest("%.40s is not a text or a list of texts, and token ids are not supported", text)
	}
	*l = make(oneOrMore, len(items))
	for i, item := range items {
		(*l)[i] = *item
	}
	return nil
}
