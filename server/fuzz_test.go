package server_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/server"
)

// Whatever comes, the server must blame the client or answer it. A panic outside a run fails the test by itself.

func fuzzRig(f *testing.F) rig {
	return newRig(f, server.Config{MaxBody: 1 << 16, Timeout: 100 * time.Millisecond}).withToys()
}

func FuzzREST(f *testing.F) {
	r := fuzzRig(f)
	f.Add("FP32", input("FP32", "[2, 2]", `[[0.123456789012, NaN], ["Infinity", -1e3]]`), "")
	f.Add("BYTES", input("BYTES", "[1, 2]", `["\u00e9\"", ""]`), "")
	f.Add("BYTES", binaryInput("BYTES", "[1, 1]", 5), "\x01\x00\x00\x00a")
	f.Add("FP16", `{"id": "a", "outputs": [{"name": "y", "parameters": {"binary_data": false}}],`+
		binaryInput("FP16", "[1, 1]", 2)[1:], "ab")
	f.Fuzz(func(t *testing.T, model, head, raw string) {
		if _, known := datatypes[model]; !known {
			model = "lookup"
		}
		answer := r.ask(t.Context(), inferOn(model), head+raw, lengthHeader, strconv.Itoa(len(head)))
		isBinary := strings.Contains(answer, "binary_data_size")
		if strings.HasPrefix(answer, "500") || !isBinary && !json.Valid([]byte(answer[4:])) {
			t.Error(answer)
		}
	})
}

func FuzzGRPC(f *testing.F) {
	r := fuzzRig(f)
	// The name, and an input with its name, datatype and shape, and then its contents or the raw ones.
	f.Add([]byte("\n\x04INT8*\x13\n\x01x\x12\x04INT8\x1a\x02\x01\x02*\x04\x12\x02\x01\x7f"))
	f.Add([]byte("\n\x04FP32*\x14\n\x01x\x12\x04FP32\x18\x01\x18\x01*\x055abcd2\x03\n\x01y"))
	f.Add([]byte("\n\x05BYTES*\x0e\n\x01x\x12\x05BYTES\x1a\x02\x01\x01:\x05\x01\x00\x00\x00a"))
	f.Fuzz(func(t *testing.T, message []byte) {
		status, answer := r.callInfer(t.Context(), framed(0, string(message)))
		const ok, invalid, late, notFound, tooLarge = "0", "3", "4", "5", "8"
		if !slices.Contains([]string{ok, invalid, late, notFound, tooLarge}, status) {
			t.Error(status, answer)
		}
	})
}

func FuzzTexts(f *testing.F) {
	r, routes := fuzzRig(f), []string{embeddings, chats, "POST /rerank"}
	f.Add(byte(0), `{"model": "encoder", "input": ["a", "b c"], "dimensions": 1, "encoding_format": "base64"}`)
	f.Add(byte(1), `{"messages": [{"role": "user", "content": [{"type": "text", "text": "a"}]}], "stop": ["b"],
		"max_tokens": 2, "temperature": 0.5, "top_p": 0.9, "top_k": 2, "seed": -1, "stream": true}`)
	f.Add(byte(2), `{"query": "a", "texts": ["a", ""], "raw_scores": true, "return_text": true}`)
	f.Fuzz(func(t *testing.T, route byte, body string) {
		if answer := r.ask(t.Context(), routes[int(route)%len(routes)], body); strings.HasPrefix(answer, "500") {
			t.Error(answer)
		}
	})
}
