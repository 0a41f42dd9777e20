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
)

func tooLarge(limit int64) *failure {
	return failf(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d bytes", limit)
}

// body returns the request's body, decompressed.
func (c *call) body(limit int64) ([]byte, error) {
	return c.content(c.r.Body, c.r.ContentLength, c.r.Header.Get("Content-Encoding"), limit)
}

// content reads and decompresses the rest of a body, whose size is -1 if it is not known.
func (c *call) content(r io.ReadCloser, size int64, encoding string, limit int64) (content []byte, err error) {
	limit = min(limit, c.server.config.MaxBody)
	if size > limit {
		return nil, tooLarge(limit)
	}
	r = http.MaxBytesReader(c.w, r, limit)
	switch encoding {
	case "", "identity":
		content, err = c.readAll(r, size)
		return content, c.bodyFailure(err)
	case "gzip":
		r, err = gzip.NewReader(r)
	case "deflate":
		r, err = zlib.NewReader(r)
	default:
		return nil, failf(http.StatusUnsupportedMediaType, "the encoding %.40q is not gzip or deflate", encoding)
	}
	if err == nil {
		content, err = c.readAll(http.MaxBytesReader(c.w, r, limit), -1)
	}
	return content, c.bodyFailure(err)
}

// readAll takes memory as the bytes arrive, so that a client cannot reserve it by a promise.
func (c *call) readAll(r io.Reader, size int64) (content []byte, err error) {
	for err == nil {
		if len(content) == cap(content) {
			more := max(len(content), 64<<10)
			if left := size - int64(len(content)); left >= 0 {
				more = int(min(int64(more), left+1)) // One more shows the end.
			}
			if err := c.hold(more); err != nil {
				return nil, err
			}
			content = append(make([]byte, 0, len(content)+more), content...)
		}
		var n int
		n, err = r.Read(content[len(content):cap(content)])
		content = content[:len(content)+n]
	}
	if errors.Is(err, io.EOF) {
		return content, nil
	}
	return nil, err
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
