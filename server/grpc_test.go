package server_test

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/weft/weft/server"
)

func framed(compressed byte, message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(message)))) + message
}

// callInfer returns gRPC's status, and the body or else the message of the error.
func (r rig) callInfer(ctx context.Context, body string, headers ...string) (status, answer string) {
	const method = "/inference.GRPCInferenceService/ModelInfer"
	in := httptest.NewRequestWithContext(ctx, http.MethodPost, method, strings.NewReader(body))
	out := httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		in.Header.Set(headers[i], headers[i+1])
	}
	r.ServeHTTP(out, in)
	result := out.Result()
	return result.Trailer.Get("Grpc-Status") + result.Header.Get("Grpc-Status"),
		out.Body.String() + must(url.PathUnescape(result.Header.Get("Grpc-Message")))
}

func TestGRPCTakesOneMessageWithinItsLimitAndItsDeadline(t *testing.T) {
	r := newGate().gated(newRig(t, server.Config{MaxBody: 1000}), 1, same)
	// The model's name, an input with its name, datatype and shape, and the tag of its four raw bytes.
	const start = "\n\x01m*\x0d\n\x01x\x12\x04FP32\x1a\x02\x01\x01:\x04"
	const one, gateClosed = "\x00\x00\x80\x3f", "\x00\x40\x9a\x44"
	answer := framed(0, "\n\x01m\x12\x011\x1a\x00*\x0d\n\x01y\x12\x04FP32\x18\x01\x18\x012\x04"+one)
	good := framed(0, start+one)
	for _, c := range []struct{ body, header, value, status, want string }{
		{good, "Grpc-Timeout", "99999999H", "0", answer},
		{framed(1, zipped(start+one)), "Grpc-Encoding", "gzip", "0", answer},
		{framed(1, zipped(strings.Repeat("a", 1001))), "Grpc-Encoding", "gzip", "8", "limit of 1000 bytes"},
		{framed(1, start+one), "Grpc-Encoding", "snappy", "12", `"snappy" is not gzip`},
		{framed(0, start+gateClosed), "Grpc-Timeout", "5m", "4", "deadline"},
		{good, "Grpc-Timeout", "5", "3", "not a timeout"},
		{good + good, "Te", "trailers", "3", "one message"},
		{good[:9], "Te", "trailers", "3", "one message"},
		{framed(0, start), "Te", "trailers", "3", "not a valid protocol buffer"},
	} {
		if status, got := r.callInfer(t.Context(), c.body, c.header, c.value); status != c.status ||
			!strings.Contains(got, c.want) {
			t.Errorf("%q gives %s, %q", c.body, status, got)
		}
	}
}

func zipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return packed.String()
}
