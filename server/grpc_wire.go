package server

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A unary call of gRPC is a POST with one message each way, after a flag for compression and a length, and a status in
// the trailers. It is read here, and not by a library, so that a message is inflated within the server's budget.

const prefixSize = 5

func (s *Server) routeMethod(procedure, name string, answer func(*call, message) (message, error)) {
	limit := int64(math.MaxInt32)
	if name != "infer" {
		limit = 64 << 10 // Some of these need no key.
	}
	handle := func(c *call) error {
		if given := c.r.Header.Get("Grpc-Timeout"); given != "" {
			timeout, ok := parseTimeout(given)
			if !ok {
				return badRequest("%.20q is not a timeout of gRPC", given)
			}
			var cancel context.CancelFunc
			c.ctx, cancel = context.WithTimeout(c.ctx, timeout)
			defer cancel()
		}
		m, err := c.receive(limit)
		if err == nil {
			m, err = answer(c, m)
		}
		if err != nil {
			return err
		}
		return c.send(m)
	}
	s.route("POST "+procedure, endpoint{name: name, public: name == "health", refuse: refuseAsGRPC, handle: handle})
}

// parseTimeout reads up to eight digits and a unit.
func parseTimeout(text string) (time.Duration, bool) {
	units := [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, 1}
	unit := strings.IndexByte("HMSmun", text[len(text)-1])
	count, err := strconv.ParseUint(text[:len(text)-1], 10, 32)
	if unit < 0 || err != nil {
		return 0, false
	}
	return min(time.Duration(count), math.MaxInt64/units[unit]) * units[unit], true
}

func (c *call) receive(limit int64) (message, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(c.r.Body, prefix[:]); err != nil {
		return nil, c.bodyFailure(err)
	}
	size, encoding := int64(binary.BigEndian.Uint32(prefix[1:])), ""
	if prefix[0] != 0 {
		encoding = cmp.Or(c.r.Header.Get("Grpc-Encoding"), "none")
	}
	m, err := c.content(c.r.Body, size, encoding, limit)
	if err == nil && encoding == "" && int64(len(m)) != size {
		err = badRequest("the request must be one message of %d bytes, and has %d", size, len(m))
	}
	return m, err
}

func (c *call) beginGRPC() http.Header {
	c.expectReader()
	header := c.w.Header()
	header.Set("Content-Type", "application/grpc")
	header.Set("Grpc-Accept-Encoding", "gzip,deflate")
	header["Date"], header["Content-Length"] = nil, nil // This keeps net/http from adding them.
	return header
}

// send gives the answer. A client that does not take it has gone, and nothing is left to tell it.
func (c *call) send(m message) error {
	if len(m) > math.MaxInt32 {
		return badRequest("the answer has %d bytes, too many for a message", len(m))
	}
	if err := c.holdAnswer(len(m)); err != nil {
		return err
	}
	header := c.beginGRPC()
	_, _ = c.w.Write(binary.BigEndian.AppendUint32(make([]byte, 1, prefixSize), uint32(len(m))))
	_, _ = c.w.Write(m)
	header.Set(http.TrailerPrefix+"Grpc-Status", "0")
	return nil
}

// grpcCodes has gRPC's code for each status, other than INTERNAL.
var grpcCodes = map[int]string{
	statusGone:                       "1", // CANCELLED
	http.StatusBadRequest:            "3", // INVALID_ARGUMENT
	http.StatusRequestTimeout:        "4", // DEADLINE_EXCEEDED
	http.StatusGatewayTimeout:        "4",
	http.StatusNotFound:              "5", // NOT_FOUND
	http.StatusForbidden:             "7", // PERMISSION_DENIED
	http.StatusRequestEntityTooLarge: "8", // RESOURCE_EXHAUSTED
	http.StatusTooManyRequests:       "8",
	http.StatusNotImplemented:        "12", // UNIMPLEMENTED
	http.StatusUnsupportedMediaType:  "12",
	http.StatusServiceUnavailable:    "14", // UNAVAILABLE
	http.StatusUnauthorized:          "16", // UNAUTHENTICATED
}

// refuseAsGRPC sends the status among the headers, as an answer without a message has it.
func refuseAsGRPC(c *call, f *failure) {
	const internal, longest = "13", 2000 // Clients refuse headers beyond 8 KiB.
	header := c.beginGRPC()
	header.Set("Grpc-Status", cmp.Or(grpcCodes[f.status], internal))
	header.Set("Grpc-Message", url.PathEscape(strings.ToValidUTF8(f.message[:min(len(f.message), longest)], "?")))
	c.w.WriteHeader(http.StatusOK)
}
