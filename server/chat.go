package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/pipeline"
)

type chatRequest struct {
	Model    string
	Messages []struct {
		Role      string
		Content   chatContent
		ToolCalls []struct{} `json:"tool_calls"`
	}
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	Temperature         *float64
	TopP                *float64 `json:"top_p"`
	TopK                *int     `json:"top_k"`
	Seed                *int64
	Stop                oneOrMore

	// These would change the answer, and are taken only as their defaults.
	N                 *int
	Tools, Functions  []struct{}
	Logprobs          bool
	LogitBias         map[string]float64    `json:"logit_bias"`
	PresencePenalty   float64               `json:"presence_penalty"`
	FrequencyPenalty  float64               `json:"frequency_penalty"`
	RepetitionPenalty *float64              `json:"repetition_penalty"`
	MinP              float64               `json:"min_p"`
	ResponseFormat    struct{ Type string } `json:"response_format"`
}

// chatContent is a text, or a list of parts that are all texts.
type chatContent string

func (c *chatContent) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		return json.Unmarshal(text, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(text, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
		if part.Type != "text" {
			return badRequest("a part of a message has the type %.40q, and only text is supported", part.Type)
		}
	}
	*c = chatContent(strings.Join(texts, "\n"))
	return nil
}

// unsupported returns the first field that asks for what is not implemented, or "".
func (r *chatRequest) unsupported() string {
	switch {
	case r.N != nil && *r.N != 1:
		return "n"
	case len(r.Tools)+len(r.Functions) > 0:
		return "tools"
	case r.Logprobs:
		return "logprobs"
	case len(r.LogitBias) > 0:
		return "logit_bias"
	case r.PresencePenalty != 0:
		return "presence_penalty"
	case r.FrequencyPenalty != 0:
		return "frequency_penalty"
	case r.RepetitionPenalty != nil && *r.RepetitionPenalty != 1:
		return "repetition_penalty"
	case r.MinP != 0:
		return "min_p"
	case cmp.Or(r.ResponseFormat.Type, "text") != "text":
		return "response_format"
	default:
		return ""
	}
}

func (r *chatRequest) conversation() ([]pipeline.Message, error) {
	if len(r.Messages) == 0 || len(r.Messages) > maxTexts {
		return nil, badRequest("there must be from 1 to %d messages, and there are %d", maxTexts, len(r.Messages))
	}
	chat, size := make([]pipeline.Message, len(r.Messages)), 0
	for i, m := range r.Messages {
		chat[i] = pipeline.Message{Role: m.Role, Content: string(m.Content)}
		if m.Role == "developer" {
			chat[i].Role = "system"
		}
		// A template writes the role as it is, so any other could forge a turn.
		if !slices.Contains([]string{"system", "user", "assistant"}, chat[i].Role) || len(m.ToolCalls) > 0 {
			return nil, badRequest("message %d must be a text whose role is system, developer, user or assistant", i)
		}
		size += len(m.Content)
		if size > maxTextBytes {
			return nil, failf(http.StatusRequestEntityTooLarge, "the messages are longer than %d bytes", maxTextBytes)
		}
	}
	return chat, nil
}

func (r *chatRequest) options() ([]pipeline.GenerateOption, error) {
	const maxStops, maxStopBytes = 16, 1 << 10
	most := cmp.Or(r.MaxCompletionTokens, r.MaxTokens)
	switch field := r.unsupported(); {
	case field != "":
		return nil, badRequest("%s is not supported: leave it out", field)
	case most != nil && *most < 1:
		return nil, badRequest("the limit on the tokens must be at least 1")
	case len(r.Stop) > maxStops || len(strings.Join(r.Stop, "")) > maxStopBytes:
		return nil, badRequest("stop can have %d texts, of %d bytes in all", maxStops, maxStopBytes)
	}
	opts := slices.Concat(given(most, pipeline.MaxTokens), given(r.Temperature, pipeline.Temperature),
		given(r.TopP, pipeline.TopP), given(r.TopK, pipeline.TopK),
		given(r.Seed, func(seed int64) pipeline.GenerateOption { return pipeline.Seed(uint64(seed)) }))
	if len(r.Stop) > 0 {
		opts = append(opts, pipeline.Stop(r.Stop...))
	}
	return opts, nil
}

func given[T any](value *T, option func(T) pipeline.GenerateOption) []pipeline.GenerateOption {
	if value == nil {
		return nil
	}
	return []pipeline.GenerateOption{option(*value)}
}

func (s *Server) chat(c *call) error {
	var request chatRequest
	if err := c.decodeJSON(&request); err != nil {
		return err
	}
	m, err := c.findFor(request.Model, "chat", (*model).chats)
	chat, badChat := request.conversation()
	opts, badOption := request.options()
	if err = cmp.Or(err, badChat, badOption); err != nil {
		return err
	}
	answer := completion{call: c, id: "chatcmpl-" + rand.Text(), created: time.Now().Unix(), streams: request.Stream}
	err = m.do(c.ctx, func(ctx context.Context) error {
		for piece, err := range m.Generator.Generate(ctx, chat, append(opts, pipeline.Record(&answer.report))...) {
			if err == nil {
				err = answer.add(piece)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	s.countTokens(m.Name, "prompt", answer.report.PromptTokens)
	s.countTokens(m.Name, "generated", len(answer.report.IDs))
	if err != nil {
		return err
	}
	return answer.finish(request.StreamOptions.IncludeUsage)
}
