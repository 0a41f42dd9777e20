package onnx_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// decoder feeds a model with a cache of keys and values one token after another.
type decoder struct {
	program *weft.Program
	past    weft.Values
	length  int
}

func newDecoder(tb testing.TB, path string) *decoder {
	tb.Helper()
	g := must(onnx.Load(path))
	d := &decoder{program: must(g.Compile(tb.Context())), past: weft.Values{}}
	for _, port := range g.Inputs() {
		if dims := port.Type.Shape(); strings.HasPrefix(port.Name, "past_key_values") {
			d.past[port.Name] = weft.Zeros(weft.Float32, 1, dims[1], 0, dims[3])
		}
	}
	return d
}

// inputs returns those for the next token.
func (d *decoder) inputs() weft.Values {
	in := maps.Clone(d.past)
	in["input_ids"] = weft.From([][]int64{{int64(d.length * 7 % 50)}})
	in["position_ids"] = weft.From([][]int64{{int64(d.length % 64)}})
	in["attention_mask"] = weft.Ones(weft.Int64, 1, d.length+1)
	return in
}

// advance takes the cache from the outputs for a token.
func (d *decoder) advance(out weft.Values) {
	for name := range d.past {
		d.past[name] = out[strings.Replace(name, "past_key_values", "present", 1)]
	}
	d.length++
}

// BenchmarkDecoding reports the median time of a token at a new length. Without donation it
// also reports that of the same token again, and once more, by when its plan is kept. It runs
// the model that WEFT_DECODER names, or else a small one from the conformance data.
func BenchmarkDecoding(b *testing.B) {
	path := os.Getenv("WEFT_DECODER")
	if path == "" {
		path = caseFolder(b, "models/llama-kv-dynamo-op23/model.onnx")
	}
	b.Run("copied", func(b *testing.B) { timeTokens(b, path, []string{"ns/new", "ns/again", "ns/kept"}) })
	b.Run("donated", func(b *testing.B) { timeTokens(b, path, []string{"ns/new"}, weft.Donate()) })
}

// timeTokens runs each token once for each unit, and starts a new program now and then.
func timeTokens(b *testing.B, path string, units []string, opts ...weft.RunOption) {
	const longest = 256
	d, times := newDecoder(b, path), make([][]time.Duration, len(units))
	for b.Loop() {
		if d.length == longest {
			d = newDecoder(b, path)
		}
		in := d.inputs()
		var out weft.Values
		for i := range times {
			began := time.Now()
			out = must(d.program.Run(b.Context(), in, opts...))
			times[i] = append(times[i], time.Since(began))
		}
		d.advance(out)
	}
	for i, unit := range units {
		slices.Sort(times[i])
		b.ReportMetric(float64(times[i][len(times[i])/2]), unit)
	}
	b.ReportMetric(0, "ns/op")
}
