package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/weft/weft/pipeline"
)

// completion is the answer to a chat, whole or as a stream of events. A stream
// begins with its first piece, so that an error before that has its own status.
type completion struct {
	*call
	id      string
	created int64
	streams bool
	text    strings.Builder
	report  pipeline.Report
}

func (c *completion) envelope(kind string, choices ...object) object {
	return object{
		"id": c.id, "object": kind, "created": c.created, "model": c.model, "choices": append([]object{}, choices...),
	}
}

func (c *completion) add(piece string) error {
	if !c.streams {
		c.text.WriteString(piece)
		return nil
	}
	return c.sendDelta(object{"content": piece}, nil)
}

const chunkKind = "chat.completion.chunk"

func (c *completion) sendDelta(delta object, finish any) error {
	if !c.answered {
		delta["role"] = "assistant"
	}
	return c.sendEvent(c.envelope(chunkKind, object{"index": 0, "delta": delta, "finish_reason": finish}))
}

func (c *completion) finish(streamsUsage bool) error {
	reason, prompt, generated := "stop", c.report.PromptTokens, len(c.report.IDs)
	if c.report.Truncated {
		reason = "length"
	}
	usage := object{
		"prompt_tokens": prompt, "completion_tokens": generated, "total_tokens": prompt + generated,
	}
	if !c.streams {
		message := object{"role": "assistant", "content": c.text.String()}
		whole := c.envelope("chat.completion", object{"index": 0, "message": message, "finish_reason": reason})
		whole["usage"] = usage
		return c.replyJSON(http.StatusOK, whole)
	}
	err := c.sendDelta(object{}, reason)
	if err == nil && streamsUsage {
		last := c.envelope(chunkKind)
		last["usage"] = usage
		err = c.sendEvent(last)
	}
	if err != nil {
		return err
	}
	return c.sendData([]byte("[DONE]"))
}

func (c *call) sendEvent(value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.sendData(text)
}

// sendData sends a server-sent event at once.
func (c *call) sendData(line []byte) error {
	if !c.answered {
		c.w.Header().Set("Content-Type", "text/event-stream")
		c.w.Header().Set("Cache-Control", "no-cache")
		c.w.Header().Set("X-Accel-Buffering", "no") // Without it, nginx holds the events back.
		c.answered = true
	}
	c.expectReader()
	_, err := fmt.Fprintf(c.w, "data: %s\n\n", line)
	if err == nil {
		err = c.control.Flush()
	}
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return context.Canceled
	}
	// HTTP/2 ends a stream at its deadline even if nothing is being written, and the next token may be slow.
	_ = c.control.SetWriteDeadline(time.Time{})
	return nil
}
