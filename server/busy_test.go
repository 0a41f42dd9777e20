package server_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/server"
)

// gate is an op that gives its operand. If that starts with closed, it first waits until it is opened or cancelled.
type gate struct {
	op                       weft.Op
	entered, cancelled, open chan struct{}
}

const closed = 1234

func newGate() *gate {
	g := &gate{entered: make(chan struct{}, 1000), cancelled: make(chan struct{}, 1000), open: make(chan struct{})}
	g.op = weft.Op{
		Name: "gate", Infer: func(in []weft.Type) (weft.Type, error) { return in[0], nil },
		Run: func(ctx context.Context, in []*weft.Tensor) (*weft.Tensor, error) {
			switch must(weft.View[float32](in[0]))[0] {
			case closed:
				g.entered <- struct{}{}
				select {
				case <-g.open:
				case <-ctx.Done():
					g.cancelled <- struct{}{}
					return nil, ctx.Err()
				}
			case -closed:
				panic("private detail")
			}
			return in[0].Clone(), nil
		},
	}
	return g
}

// gated adds the model "m", which takes rows of a width through the gate, and then through fn.
func (g *gate) gated(r rig, width int, fn func(*weft.Tensor) *weft.Tensor) rig {
	return r.unary("m", weft.Shaped(weft.Float32, "n", width),
		func(x *weft.Tensor) *weft.Tensor { return fn(g.op.Apply(x)) })
}

func row(width int, values ...float32) string {
	values = append(values, make([]float32, width-len(values))...)
	return input("FP32", fmt.Sprintf("[1, %d]", width), strings.ReplaceAll(fmt.Sprint(values), " ", ","))
}

// whileBusy holds a model's workers at the gate until some requests are waiting, and returns the answers to those.
func (g *gate) whileBusy(r rig, width int, bodies []string, then func()) []string {
	var calls sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		calls.Go(func() { r.ask(r.t.Context(), inferOn("m"), row(width, closed)) })
		<-g.entered
	}
	answers := make([]string, len(bodies))
	for i, body := range bodies {
		calls.Go(func() { answers[i] = r.ask(r.t.Context(), inferOn("m"), body) })
	}
	eventually(r.t, "all are waiting",
		func() bool { return int(r.metric(`weft_queued_requests{model="m"}`)) == len(bodies) })
	then()
	close(g.open)
	calls.Wait()
	return answers
}

func TestEachAnswerInABatchIsTheOneAlone(t *testing.T) {
	const width, requests = 40, 60
	layer := func(x *weft.Tensor, seed, in, out int) *weft.Tensor {
		return x.MatMul(weft.RandomNormal(seed, weft.Float32, in, out)).Maximum(0)
	}
	for name, model := range map[string]func(*weft.Tensor) *weft.Tensor{
		"an MLP": func(x *weft.Tensor) *weft.Tensor { return layer(layer(x, 1, width, 300), 2, 300, 7) },
		"mixing rows": func(x *weft.Tensor) *weft.Tensor {
			return x.Sub(x.Max(weft.Axes(0))).Add(x.Max()).Mul(x.Dim(0))
		},
	} {
		g := newGate()
		r := g.gated(newRig(t, server.Config{}), width, model)
		bodies := make([]string, requests)
		for i := range bodies {
			data := must(json.Marshal(must(weft.ToSlice[float32](weft.RandomNormal(i, weft.Float32, 2*width)))))
			bodies[i] = input("FP32", fmt.Sprintf("[2, %d]", width), string(data))
		}
		answers := g.whileBusy(r, width, bodies, func() {})
		if runs := r.metric(`weft_batch_size_count{model="m"}`); int(runs) != runtime.GOMAXPROCS(0)+1 {
			t.Errorf("%s: there have been %v runs", name, runs)
		}
		for i, body := range bodies {
			r.gives(inferOn("m"), body, 200, answers[i])
		}
	}
}

func TestABadRequestInABatchFailsAlone(t *testing.T) {
	g := newGate()
	r := g.gated(newRig(t, server.Config{}), 2, func(x *weft.Tensor) *weft.Tensor {
		return weft.From([]int{10, 20}).Take(x.Slice(weft.All(), weft.At(1)).Cast(weft.Int64), 0)
	})
	answers := g.whileBusy(r, 2, []string{row(2, 0, 1), row(2, 0, 5), row(2, -closed), row(3), row(2, 0, 0)}, func() {})
	wants(t, answers[0], 200, `"data":[20]`)
	wants(t, answers[1], 400, "5")
	wants(t, answers[2], 500, `{"error":"the server has failed: its log has the cause"}`)
	wants(t, answers[3], 400, "[1 3]")
	wants(t, answers[4], 200, `"data":[10]`)
}

func same(x *weft.Tensor) *weft.Tensor { return x }

func TestAFullQueueRefusesAndRecovers(t *testing.T) {
	g := newGate()
	r := g.gated(newRig(t, server.Config{MaxQueue: 2}), 1, same)
	answers := g.whileBusy(r, 1, []string{row(1, 1), row(1, 2)}, func() {
		r.gives(inferOn("m"), row(1, 3), 429, "try again")
		r.gives("GET /v2/health/ready", "", 200, "")
	})
	wants(t, answers[1], 200, "[2.0]")
	r.gives(inferOn("m"), row(1, 3), 200, "[3.0]")
}

func TestADeadlineOrALostClientStopsTheRun(t *testing.T) {
	g := newGate()
	r := g.gated(newRig(t, server.Config{}), 1, same)
	r.gives(inferOn("m"), `{"parameters": {"timeout": 20000},`+row(1, closed)[1:], 504, "deadline")
	hasty := g.gated(newRig(t, server.Config{Timeout: 20 * time.Millisecond}), 1, same)
	hasty.gives(inferOn("m"), row(1, closed), 504, "deadline")

	g = newGate()
	address, _ := g.gated(r, 1, same).listen(nil)
	conn := must(net.Dial("tcp", address))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s",
		inferOn("m"), len(row(1, closed)), row(1, closed))
	<-g.entered
	conn.Close()
	<-g.cancelled
}

func TestASlowClientIsDroppedAndASlowModelIsNot(t *testing.T) {
	const patience = 200 * time.Millisecond
	g := newGate()
	address, _ := g.gated(newRig(t, server.Config{ClientTimeout: patience}), 1, same).listen(nil)
	slowModel := make(chan string)
	go func() {
		slowModel <- answerOf(http.Post("http://"+address+"/v2/models/m/infer", "", strings.NewReader(row(1, closed))))
	}()
	<-g.entered
	for sent, want := range map[string]string{
		"POST /v2/models/m/infer HTTP/1.1\r\nHost: a\r\n":                              "",
		"POST /v2/models/m/infer HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{":    "408 Request Timeout",
		"POST /v2/models/none/infer HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{": "",
	} {
		conn := must(net.Dial("tcp", address))
		must(0, conn.SetDeadline(time.Now().Add(time.Minute)))
		must(io.WriteString(conn, sent))
		if got, err := io.ReadAll(conn); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q gives %q, %v", sent, got, err)
		}
		conn.Close()
	}
	close(g.open)
	wants(t, <-slowModel, 200, "[1234.0]")
}

func TestBodiesInProgressShareABudget(t *testing.T) {
	r := newRig(t, server.Config{MaxBody: 8 << 20}).withToys()
	big := `{"input": "a"}` + strings.Repeat(" ", 8<<20-20) // With what it may become, this counts as 136 MiB.
	stalled, release := make(chan struct{}), make(chan struct{})
	first := make(chan struct{})
	go func() {
		defer close(first)
		w := stallingWriter{httptest.NewRecorder(), stalled, release}
		r.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/embeddings", strings.NewReader(big)))
	}()
	<-stalled
	r.gives("POST /v1/embeddings", big, 429, "try again")
	r.gives("POST /v1/embeddings", `{"input": "a"}`, 200, "embedding")
	close(release)
	<-first
	r.gives("POST /v1/embeddings", big, 200, "embedding")
}

func TestAnswersThatWaitForTheirClientsShareTheBudget(t *testing.T) {
	r := newRig(t, server.Config{MaxBody: 1 << 10})
	r.unary("m", weft.Shaped(weft.Uint8, 1), func(x *weft.Tensor) *weft.Tensor {
		return x.BroadcastTo(130 << 20)
	})
	head := binaryInput("UINT8", "[1]", 1)
	request := httptest.NewRequest(http.MethodPost, "/v2/models/m/infer", strings.NewReader(head+"a"))
	request.Header.Set(lengthHeader, fmt.Sprint(len(head)))
	w := stallingWriter{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}
	go r.ServeHTTP(w, request)
	<-w.stalled
	defer close(w.release)
	r.gives(inferOn("m"), head+"a", 429, "try again", lengthHeader, fmt.Sprint(len(head)))
}

// stallingWriter is a client that does not take its answer.
type stallingWriter struct {
	http.ResponseWriter
	stalled, release chan struct{}
}

func (w stallingWriter) WriteHeader(int) {
	close(w.stalled)
	<-w.release
}

func TestAServerThatStopsAnswersWhatItHas(t *testing.T) {
	sample := httptest.NewUnstartedServer(nil)
	sample.EnableHTTP2 = true
	sample.StartTLS() // Only its certificate and its client are wanted.
	sample.Close()
	g := newGate()
	r := g.gated(newRig(t, server.Config{}), 1, same)
	address, stop := r.listen(&tls.Config{Certificates: sample.TLS.Certificates})
	answer, stopped := make(chan string), make(chan error)
	go func() {
		answer <- answerOf(sample.Client().Post("https://"+address+"/v2/models/m/infer", "",
			strings.NewReader(row(1, closed))))
	}()
	<-g.entered
	go func() { stopped <- stop() }()
	eventually(t, "it is not ready", func() bool {
		return strings.HasPrefix(r.ask(t.Context(), "GET /health", ""), "503")
	})
	close(g.open)
	wants(t, <-answer, 200, "[1234.0]")
	if err := <-stopped; err != nil {
		t.Error(err)
	}

	g = newGate()
	address, stop = g.gated(newRig(t, server.Config{DrainTimeout: time.Millisecond}), 1, same).listen(nil)
	go func() {
		answerOf(http.Post("http://"+address+"/v2/models/m/infer", "", strings.NewReader(row(1, closed))))
	}()
	<-g.entered
	if err := stop(); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Error(err)
	}
	<-g.cancelled
}
