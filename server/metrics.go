package server

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/weft/weft/server/internal/batch"
)

// The upper bounds of the histograms' buckets.
var (
	secondBuckets = []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120}
	batchBuckets  = []float64{1, 2, 4, 8, 16, 32, 64, 128, 256}
)

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// series names a metric with labels, which are pairs of a name and a value. No value may come from a request.
func series(name string, labels ...string) string {
	b := append(make([]byte, 0, 128), name...)
	for i, before := 0, byte('{'); i < len(labels); i, before = i+2, ',' {
		b = append(append(append(b, before), labels[i]...), '=', '"')
		b = append(append(b, labelEscaper.Replace(labels[i+1])...), '"')
	}
	return string(append(b, '}'))
}

// record counts a request that has ended, and logs it.
func (s *Server) record(c *call, endpoint string, f *failure, took time.Duration) {
	status, level := http.StatusOK, slog.LevelDebug
	if f != nil {
		status = f.status
	}
	s.metrics.GetOrCreateCounter(
		series("weft_requests_total", "model", c.model, "endpoint", endpoint, "code", strconv.Itoa(status))).Inc()
	if f == nil && c.model != "" {
		name := series("weft_request_duration_seconds", "model", c.model, "endpoint", endpoint)
		s.metrics.GetOrCreatePrometheusHistogramExt(name, secondBuckets).Update(took.Seconds())
	}
	if status == http.StatusInternalServerError {
		level = slog.LevelError
	}
	if !s.config.Logger.Enabled(c.ctx, level) {
		return
	}
	attrs := []any{"endpoint", endpoint, "model", c.model, "status", status, "took", took, "client", c.r.RemoteAddr}
	if f != nil && f.cause == nil {
		attrs = append(attrs, "error", f.message)
	} else if f != nil {
		attrs = append(attrs, "error", f.cause)
		if p, ok := errors.AsType[*batch.Panic](f.cause); ok {
			attrs = append(attrs, "stack", string(p.Stack))
		}
	}
	s.config.Logger.Log(c.ctx, level, "request", attrs...)
}

func (s *Server) countTokens(model, kind string, tokens int) {
	s.metrics.GetOrCreateCounter(series("weft_tokens_total", "model", model, "kind", kind)).Add(tokens)
}

func (s *Server) writeMetrics(c *call) error {
	var text bytes.Buffer
	s.metrics.WritePrometheus(&text)
	models := s.models.all()
	for _, m := range models {
		metrics.WriteGaugeUint64(&text, series("weft_queued_requests", "model", m.Name), uint64(m.waiting()))
	}
	for _, m := range models {
		metrics.WriteGaugeUint64(&text, series("weft_model_info", "model", m.Name, "version", m.version), 1)
	}
	metrics.WriteProcessMetrics(&text)
	return c.reply(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text.Bytes())
}
