package weftbeam_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/memfs"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weft/weft"
	weftbeam "github.com/weft/weft/beam"
	"github.com/weft/weft/beam/internal/isolated"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/onnx"
)

func TestMain(m *testing.M) {
	isolated.Enter()
	ptest.Main(m)
}

func init() {
	register.Function2x0(makeRows)
	register.Function4x1(describeResult)
	register.Function2x1(describeFailure)
	register.Function1x2(makeText)
	register.Function2x1(describeVector)
	register.Emitter3[beam.EventTime, int, weftbeam.Row]()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// saveModel writes a model that mixes its rows: it adds its greatest input to a lookup, which fails from 3 on.
func saveModel(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "model.onnx")
	g := must(weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Int64, "n", "m")}, func(in weft.Values) weft.Values {
		return weft.Values{"y": weft.From([]int{10, 20, 30}).Take(in["x"], 0).Add(in["x"].Max())}
	}))
	must(0, onnx.Save(path, g))
	return path
}

// makeRows emits rows of two lengths, of which every hundredth is bad. A key is also the time, in milliseconds.
func makeRows(count int, emit func(beam.EventTime, int, weftbeam.Row)) {
	for key := range count {
		x := weft.Full(key%3, weft.Int64, 1+key%2)
		if key%100 == 99 {
			x = x.Add(3)
		}
		emit(beam.EventTime(key), key, weftbeam.Row{"x": x})
	}
}

func describeResult(w beam.Window, at beam.EventTime, key int, row weftbeam.Row) string {
	end := int64(-1)
	if _, global := w.(window.GlobalWindow); !global {
		end = w.MaxTimestamp().Milliseconds()
	}
	return fmt.Sprint(key, at.Milliseconds(), end, must(weft.ToSlice[int64](row["y"])))
}

func describeFailure(key int, f weftbeam.Failure) string {
	return fmt.Sprint(key, must(weft.ToSlice[int64](f.Row["x"])), strings.Contains(f.Error, "Gather"))
}

func TestEachRowComesOutOnceWithItsKeyTimeAndWindow(t *testing.T) {
	const count, span = 1000, 50
	model := weftbeam.Model{Path: saveModel(t), MaxBatch: 40}
	p, s := beam.NewPipelineWithRoot()
	rows := beam.ParDo(s, makeRows, beam.Create(s, count))
	for _, windowed := range []bool{false, true} {
		var results, failures []any
		for key := range count {
			end, n := -1, 1+key%2
			if windowed {
				end = key/span*span + span - 1
			}
			if key%100 == 99 {
				failures = append(failures, fmt.Sprint(key, slices.Repeat([]int{key%3 + 3}, n), true))
			} else {
				results = append(results, fmt.Sprint(key, key, end, slices.Repeat([]int{10 + key%3*11}, n)))
			}
		}
		if windowed {
			rows = beam.WindowInto(s, window.NewFixedWindows(span*time.Millisecond), rows)
		}
		good, bad := weftbeam.Infer(s, model, rows)
		equals := func(describe any, got beam.PCollection, want []any) {
			if !windowed {
				got = beam.Reshuffle(s, got) // It sends the rows through their coders.
			}
			passert.Equals(s, beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, describe, got)), want...)
		}
		equals(describeResult, good, results)
		equals(describeFailure, bad, failures)
	}
	all, counts, largest := ptest.RunAndValidate(t, p).Metrics().AllMetrics(), map[string]int64{}, int64(0)
	for _, c := range all.Counters() {
		counts[c.Key.Namespace+"."+c.Key.Name] += c.Result()
	}
	for _, d := range all.Distributions() {
		if d.Key.Name == "batch_size" {
			largest = max(largest, d.Result().Max)
		}
	}
	if counts["weft.rows"] != 1980 || counts["weft.failed_rows"] != 20 || counts["weft.models_loaded"] != 1 ||
		largest != 20 {
		t.Errorf("the counts are %v, and the largest batch has %d rows", counts, largest)
	}
}

func makeText(text string) (int, weftbeam.Row) {
	return len(text), weftbeam.Row{"text": weft.From(text)}
}

func TestAModelOfTextsComesFromOneOfBeamsFileSystems(t *testing.T) {
	dir := t.TempDir()
	pooled := toy.Files{
		"modules.json":  `[{"path": "", "type": "a.Transformer"}, {"path": "p", "type": "a.Pooling"}]`,
		"p/config.json": `{"pooling_mode_max_tokens": true}`,
	}
	must(0, toy.Write(dir, toy.Tokens("input_ids", "attention_mask"), toy.Encoder, pooled))
	for _, name := range []string{"model.onnx", "tokenizer.json", "modules.json", "p/config.json"} {
		memfs.Write("memfs://models/toy/"+name, must(os.ReadFile(filepath.Join(dir, name))))
	}
	p, s := beam.NewPipelineWithRoot()
	good, _ := weftbeam.Infer(s, weftbeam.Model{Path: "memfs://models/toy"},
		beam.ParDo(s, makeText, beam.Create(s, "a", "b c")))
	passert.Equals(s, beam.ParDo(s, describeVector, good), "1 [4 2]", "3 [6 3]")
	ptest.RunAndValidate(t, p)
}

func describeVector(key int, row weftbeam.Row) string {
	return fmt.Sprint(key, " ", must(weft.ToSlice[float32](row["embedding"])))
}
