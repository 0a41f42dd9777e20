package server

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// call is one request, and its answer.
type call struct {
	server  *Server
	ctx     context.Context
	w       http.ResponseWriter
	r       *http.Request
	control *http.ResponseController

	model    string // The one that has been found for it.
	held     int64  // Of the server's budget.
	answered bool   // The status has been sent.
}

// Deadlines are best effort: a writer that a middleware has wrapped may have none, and is then its server's affair.

func (c *call) expectBody() {
	if c.r.ContentLength != 0 {
		_ = c.control.SetReadDeadline(time.Now().Add(c.server.config.ClientTimeout))
	}
}

func (c *call) expectReader() {
	_ = c.control.SetWriteDeadline(time.Now().Add(c.server.config.ClientTimeout))
}

// reply sends a whole answer. A client that does not take it has gone, and nothing is left to tell it.
func (c *call) reply(status int, contentType string, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if err := c.holdAnswer(size); err != nil {
		return err
	}
	header := c.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(size))
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	c.expectReader()
	c.answered = true
	c.w.WriteHeader(status)
	for _, part := range parts {
		_, _ = c.w.Write(part)
	}
	return nil
}

const jsonType = "application/json"

// object is a JSON object in an answer.
type object = map[string]any

func (c *call) replyJSON(status int, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.reply(status, jsonType, text)
}
