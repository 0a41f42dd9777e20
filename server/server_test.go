package server_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a server with the helpers of the tests.
type rig struct {
	*server.Server
	t testing.TB
}

func newRig(t testing.TB, config server.Config) rig {
	config.Logger = slog.New(slog.DiscardHandler)
	return rig{server.New(config), t}
}

func (r rig) add(name string, types weft.Types, fn func(weft.Values) weft.Values) rig {
	must(0, r.Add(r.t.Context(), &pipeline.Model{Name: name, Graph: must(weft.NewGraph(types, fn))}))
	return r
}

// unary adds a model from "x" to "y".
func (r rig) unary(name string, x weft.Type, fn func(*weft.Tensor) *weft.Tensor) rig {
	return r.add(name, weft.Types{"x": x}, func(in weft.Values) weft.Values { return weft.Values{"y": fn(in["x"])} })
}

var datatypes = map[string]weft.DType{
	"BOOL": weft.Bool, "UINT8": weft.Uint8, "UINT16": weft.Uint16, "UINT32": weft.Uint32, "UINT64": weft.Uint64,
	"INT8": weft.Int8, "INT16": weft.Int16, "INT32": weft.Int32, "INT64": weft.Int64, "BYTES": weft.String,
	"FP16": weft.Float16, "BF16": weft.BFloat16, "FP32": weft.Float32, "FP64": weft.Float64,
}

// withToys adds a model that transposes a matrix for each datatype, and one for each task on texts.
func (r rig) withToys() rig {
	for name, t := range datatypes {
		r.unary(name, weft.Shaped(t, -1, -1), func(x *weft.Tensor) *weft.Tensor { return x.Transpose() })
	}
	r.add("lookup", weft.Types{"i": weft.Shaped(weft.Int64, "n"), "scale": weft.Shaped(weft.Float32)},
		func(in weft.Values) weft.Values {
			return weft.Values{
				"name":  weft.From([]string{"zero", "één"}).Take(in["i"], 0),
				"value": in["i"].Cast(weft.Float32).Mul(in["scale"]),
			}
		})
	dir := r.t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(0, toy.Write(in("encoder"), toy.Tokens("input_ids", "attention_mask"), toy.Encoder, nil))
	must(0, toy.Write(in("counter"), toy.Tokens("input_ids", "token_type_ids"), toy.Counter(4), nil))
	must(0, toy.Write(in("decoder"), toy.DecoderInputs(), toy.Decoder, toy.Chat))
	must(0, r.Load(r.t.Context(), in("encoder"), in("counter"), in("decoder")))
	return r
}

// ask returns the status and the body of an answer. A request is as in "POST /path", and headers come in pairs.
func (r rig) ask(ctx context.Context, request, body string, headers ...string) string {
	method, path, _ := strings.Cut(request, " ")
	in, out := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		in.Header.Set(headers[i], headers[i+1])
	}
	r.ServeHTTP(out, in)
	return fmt.Sprint(out.Code, " ", out.Body)
}

// wants holds that an answer has a status, and then some text.
func wants(t testing.TB, answer string, status int, text string) {
	t.Helper()
	if !strings.HasPrefix(answer, strconv.Itoa(status)) || !strings.Contains(answer, text) {
		t.Errorf("got %.400s, want %d with %s", answer, status, text)
	}
}

func (r rig) gives(request, body string, status int, text string, headers ...string) {
	r.t.Helper()
	wants(r.t, r.ask(r.t.Context(), request, body, headers...), status, text)
}

func decoded[T any](answer string) (value T) {
	must(0, json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &value))
	return value
}

func inferOn(model string) string { return "POST /v2/models/" + model + "/infer" }

// input returns a request with the input "x".
func input(datatype, shape, data string) string {
	return fmt.Sprintf(`{"inputs": [{"name": "x", "data": %s, "shape": %s, "datatype": %q}]}`, data, shape, datatype)
}

// metric returns the value of a series, or 0.
func (r rig) metric(series string) float64 {
	line := regexp.MustCompile(`(?m)[\n ]` + regexp.QuoteMeta(series) + ` (.*)`)
	if found := line.FindStringSubmatch(r.ask(r.t.Context(), "GET /metrics", "")); found != nil {
		return must(strconv.ParseFloat(found[1], 64))
	}
	return 0
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it has not come about that", what)
		}
	}
}

// listen serves on loopback until stop is called, which returns the error of Serve.
func (r rig) listen(config *tls.Config) (address string, stop func() error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.Serve(ctx, listener, config) }()
	return listener.Addr().String(), func() error { cancel(); return <-ended }
}

func answerOf(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
}

func TestAServerIsLiveAtOnceAndReadyAfterItsWarmUp(t *testing.T) {
	r, g := newRig(t, server.Config{}), newGate()
	loaded := make(chan struct{})
	go func() {
		defer close(loaded)
		r.unary("m", weft.Shaped(weft.Float32, 1),
			func(x *weft.Tensor) *weft.Tensor { return g.op.Apply(x.Add(closed)) })
	}()
	<-g.entered
	r.gives("GET /v2/health/live", "", 200, "")
	for _, request := range []string{"GET /v2/health/ready", "GET /health", "GET /v2/models/m/ready", inferOn("m")} {
		r.gives(request, "", 503, "not loaded yet")
	}
	close(g.open)
	<-loaded
	r.gives("GET /v2/health/ready", "", 200, "")
	r.gives("GET /v2/models/m/versions/1/ready", "", 200, "")
	r.gives("GET /v2/models/m/versions/2/ready", "", 404, "has version 1")
	r.gives("GET /v2/models/m", "", 200, `"inputs":[{"name":"x","datatype":"FP32","shape":[1]}]`)
	r.gives("GET /v2/models/m/infer", "", 405, "must be POST")
	r.gives("GET /v3", "", 404, "nothing at")
}

func TestAKeyGuardsAllButHealth(t *testing.T) {
	r := newRig(t, server.Config{APIKey: "secret"}).withToys()
	for _, request := range []string{
		"GET /v2", "GET /v2/models/FP32", inferOn("FP32"), "GET /v1/models", "POST /v1/embeddings",
		"POST /v1/chat/completions", "POST /rerank", "GET /metrics", "POST /v2/repository/index", "GET /other",
	} {
		for _, given := range []string{"", "secret", "Bearer secre", "Bearer secrets", "Basic secret"} {
			r.gives(request, "", 401, "API key", "Authorization", given)
		}
	}
	r.gives("GET /v1/models", "", 200, `"id":"encoder"`, "Authorization", "bearer secret")
	r.gives("GET /v2/health/ready", "", 200, "")
}

func TestNoRequestLoadsAModelOrAddsAMetric(t *testing.T) {
	r, dir := newRig(t, server.Config{}).withToys(), t.TempDir()
	must(0, toy.Write(dir, toy.Tokens("input_ids"), toy.Encoder, nil))
	r.gives("POST /v1/embeddings", fmt.Sprintf(`{"model": %q, "input": "a"}`, dir), 404, "there is no model")
	r.gives(inferOn(url.PathEscape(dir)), "{}", 404, "there is no model")
	r.gives("POST /v2/repository/models/stranger/load", "{}", 403, "cannot load")
	if text := r.ask(t.Context(), "GET /metrics", ""); strings.Contains(text, filepath.Base(filepath.Dir(dir))) {
		t.Error(text)
	}
	if got := r.metric(`weft_requests_total{model="",endpoint="infer",code="404"}`); got != 1 {
		t.Errorf("the count is %v", got)
	}
}
