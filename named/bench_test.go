package named

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weft/weft"
)

func uniform(seed uint64, dims ...int) *weft.Tensor {
	size := 1
	for _, n := range dims {
		size *= n
	}
	random, data := rand.New(rand.NewPCG(seed, 0)), make([]float32, size)
	for i := range data {
		data[i] = random.Float32()*2 - 1
	}
	return weft.Wrap(data, dims...)
}

func numbered(first, count int) []string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = strconv.Itoa(first + i)
	}
	return labels
}

const maxSim = "sum(reduce(sum(query(qt) * attribute(dt), x), max, dt), qt)"

func tokens(q, d *weft.Tensor) Values {
	return Values{
		"query(qt)":     FromBlocks(q, "qt", numbered(0, q.Shape()[0]), "x"),
		"attribute(dt)": FromBlocks(d, "dt", numbered(0, d.Shape()[0]), "x"),
	}
}

func plainMaxSim(in [2]*weft.Tensor) *weft.Tensor {
	return in[0].MatMul(in[1].Transpose()).Max(weft.Axes(1)).Sum()
}

func compileFor(tb testing.TB, expression string, in Values) *Program {
	tb.Helper()
	types := map[string]string{}
	for name, t := range in {
		types[name] = t.Type()
	}
	p, err := Compile(expression, types)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func benchmarkRuns(b *testing.B, expression string, inputs ...Values) {
	p, random := compileFor(b, expression, inputs[0]), rand.New(rand.NewPCG(0, 0))
	for b.Loop() {
		if _, err := p.Run(b.Context(), inputs[random.IntN(len(inputs))]); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMaxSim(b *testing.B) {
	plain := [2]*weft.Tensor{uniform(1, 32, 128), uniform(2, 128, 128)}
	b.Run("named", func(b *testing.B) { benchmarkRuns(b, maxSim, tokens(plain[0], plain[1])) })
	b.Run("named-200-lengths", func(b *testing.B) {
		documents := make([]Values, 200)
		for i := range documents {
			documents[i] = tokens(plain[0], uniform(2, 28+i, 128))
		}
		benchmarkRuns(b, maxSim, documents...)
	})
	b.Run("plain-eager", func(b *testing.B) {
		for b.Loop() {
			if err := plainMaxSim(plain).Err(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("plain-compiled", func(b *testing.B) {
		f := weft.Compile(plainMaxSim)
		for b.Loop() {
			if _, err := f.Run(b.Context(), plain); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkSparseDot multiplies two vectors that share half their labels.
func BenchmarkSparseDot(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			benchmarkRuns(b, "sum(a * b)", Values{
				"a": FromBlocks(uniform(1, n), "k", numbered(0, n)),
				"b": FromBlocks(uniform(2, n), "k", numbered(n/2, n)),
			})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(n), "ns/cell")
		})
	}
}
