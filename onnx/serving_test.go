package onnx_test

import (
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// encoder compiles the BERT-like model in the file that WEFT_ENCODER names.
func encoder(b *testing.B) *weft.Program {
	path := os.Getenv("WEFT_ENCODER")
	if path == "" {
		b.Skip("WEFT_ENCODER does not name a model; bench/run exports one")
	}
	g, err := onnx.Load(path)
	if err != nil {
		b.Fatal(err)
	}
	p, err := g.Compile(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return p
}

func encode(b *testing.B, p *weft.Program, batch, length int) {
	ones := weft.Ones(weft.Int64, batch, length)
	in := weft.Values{"input_ids": ones, "attention_mask": ones, "token_type_ids": ones}
	if _, err := p.Run(b.Context(), in); err != nil {
		b.Error(err)
	}
}

func BenchmarkCallers(b *testing.B) {
	p := encoder(b)
	encode(b, p, 1, 128)
	for _, callers := range []int{1, 16} {
		b.Run(strconv.Itoa(callers), func(b *testing.B) {
			var started atomic.Int64
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for started.Add(1) <= int64(b.N) {
						encode(b, p, 1, 128)
					}
				})
			}
			wg.Wait()
		})
	}
}

// BenchmarkRandomLengths meets more shapes than a program keeps plans for, and
// reports the greatest live heap in the first and the second half of its runs.
func BenchmarkRandomLengths(b *testing.B) {
	p := encoder(b)
	random := rand.New(rand.NewPCG(1, 2))
	var live [2]uint64
	for i := range b.N {
		encode(b, p, 1+random.IntN(3), 1+random.IntN(80))
		if i%100 == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			live[2*i/b.N] = max(live[2*i/b.N], stats.HeapAlloc)
		}
	}
	b.ReportMetric(float64(live[0]>>20), "MiB-early")
	b.ReportMetric(float64(live[1]>>20), "MiB-late")
}
