package server

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
)

// budget bounds the memory that all requests in progress hold for their bodies, and for what is decoded of them.
type budget struct {
	limit int64
	used  atomic.Int64
}

// budgetFor leaves room for a few of the largest requests.
func budgetFor(maxBody int64) int64 { return max(256<<20, 8*min(maxBody, 1<<50)) }

// hold counts memory against the budget until the call ends.
func (c *call) hold(bytes int) error {
	b := &c.server.memory
	c.held += int64(bytes)
	switch used := b.used.Add(int64(bytes)); {
	case c.held > b.limit:
		return failf(http.StatusRequestEntityTooLarge,
			"decoded, the request is larger than the limit of %d bytes", b.limit)
	case used > b.limit:
		return errBusy
	default:
		return nil
	}
}

func (c *call) release() { c.server.memory.used.Add(-c.held) }

// heldReader counts bytes as they arrive, so that a client cannot reserve memory by a promise.
type heldReader struct {
	io.Reader
	call *call
}

func (r heldReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, cmp.Or(r.call.hold(n), err)
}

func tooLarge(limit int64) *failure {
	return failf(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d bytes", limit)
}

// body returns the request's body, decompressed.
func (c *call) body(limit int64) ([]byte, error) {
	if limit = min(limit, c.server.config.MaxBody); c.r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	content := http.MaxBytesReader(c.w, c.r.Body, limit)
	var err error
	switch encoding := c.r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
	case "gzip":
		content, err = gzip.NewReader(content)
	case "deflate":
		content, err = zlib.NewReader(content)
	default:
		return nil, failf(http.StatusUnsupportedMediaType, "the encoding %.40q is not gzip or deflate", encoding)
	}
	const mostOnTrust = 64 << 10
	body := bytes.NewBuffer(make([]byte, 0, min(max(c.r.ContentLength, 0), mostOnTrust)+bytes.MinRead))
	if err == nil {
		_, err = body.ReadFrom(heldReader{http.MaxBytesReader(c.w, content, limit), c})
	}
	return body.Bytes(), c.bodyFailure(err)
}

func (c *call) bodyFailure(err error) error {
	if _, known := errors.AsType[*failure](err); known || err == nil {
		return err
	}
	if exceeded, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(exceeded.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return failf(http.StatusRequestTimeout, "the body has not arrived in %v", c.server.config.ClientTimeout)
	}
	return badRequest("the body cannot be read: %v", err)
}

// The limits on requests with texts. A tokenizer may need a hundred times the size of a text.
const (
	maxTextBody  = 8 << 20
	maxTextBytes = 1 << 20
	maxTexts     = 2048
)

// decodeJSON reads a request with texts.
func (c *call) decodeJSON(request any) error {
	// A list of empty objects or texts takes that many times its size as Go values.
	const expansion = 16
	body, err := c.body(maxTextBody)
	if err == nil {
		err = c.hold(expansion * len(body))
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), request)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("%s cannot be a JSON %.40s", cmp.Or(wrong.Field, "the request"), wrong.Value)
	}
	if _, known := errors.AsType[*failure](err); err != nil && !known {
		return badRequest("the request is not JSON: %v", err)
	}
	return err
}

// byteOrderMark starts a file that Windows has saved, and so the body that curl makes of it.
var byteOrderMark = []byte("\ufeff")

func checkTexts(field string, texts []string) error {
	if len(texts) == 0 || len(texts) > maxTexts {
		return badRequest("%s must have from 1 to %d texts, and has %d", field, maxTexts, len(texts))
	}
	if i := slices.IndexFunc(texts, func(text string) bool { return len(text) > maxTextBytes }); i >= 0 {
		return failf(http.StatusRequestEntityTooLarge, "%s: text %d is longer than %d bytes", field, i, maxTextBytes)
	}
	return nil
}
