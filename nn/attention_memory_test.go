//go:build !race

// The race detector empties pools at random, so scratch memory would be allocated again and again.

package nn_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/nn"
)

const mebibyte = 1 << 20

// allocates requires f to allocate at most so many bytes in all, on two threads and with empty pools.
func allocates(t *testing.T, what string, most int, f func()) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	spy.LiveBytes()
	got := spy.AllocatedBytes(f)
	t.Logf("%s: %d MiB", what, got/mebibyte)
	if got > most {
		t.Errorf("%s allocates more than %d MiB", what, most/mebibyte)
	}
}

// bounded runs f eagerly and compiled, each within so many bytes, and returns both results.
func bounded[Out any](t *testing.T, most int, f func([]tensor) Out, in []tensor) (results [2]Out) {
	t.Helper()
	allocates(t, "eager", most, func() { results[0] = f(in) })
	allocates(t, "compiled", most, func() {
		var err error
		if results[1], err = weft.Compile(f).Run(t.Context(), in); err != nil {
			t.Fatal(err)
		}
	})
	return results
}

func lastRows(x tensor, n int) tensor {
	length := x.Shape()[2]
	return x.Slice(weft.All(), weft.All(), weft.Range(length-n, length))
}

func TestAttentionTakesMemoryLinearInTheLength(t *testing.T) {
	needsSpeed(t)
	for name, c := range map[string]struct {
		batch, heads, groups, length, features int
		dtype                                  weft.DType
		causal, padded                         bool
		mebibytes                              int
	}{
		"narrow":  {1, 1, 1, 4001, 16, weft.Float32, false, false, 16},
		"batch":   {2, 1, 1, 6000, 32, weft.Float32, false, true, 24},
		"wide":    {1, 1, 1, 6007, 128, weft.Float32, true, false, 32},
		"half":    {1, 4, 4, 3001, 32, weft.Float16, true, true, 24},
		"grouped": {1, 16, 4, 2003, 16, weft.Float32, true, true, 16},
		"longest": {1, 1, 1, 20000, 16, weft.Float32, true, false, 48},
	} {
		t.Run(name, func(t *testing.T) {
			const checked = 3
			kv := []int{c.batch, c.groups, c.length, c.features}
			q := normal(1, c.batch, c.heads, c.length, c.features)
			in := casts([]tensor{q, normal(2, kv...), normal(3, kv...)}, c.dtype)
			padding, sees := normal(4, c.batch, 1, 1, c.length).Greater(0), weft.From(true)
			var opts []nn.Option
			if c.causal {
				opts, sees = append(opts, nn.Causal()), upTo(checked, c.length, c.length-checked)
			}
			if c.padded {
				opts, sees = append(opts, nn.Mask(padding)), weft.Where(padding, sees, false)
			}
			want := textbook(casts([]tensor{lastRows(in[0], checked), in[1], in[2]}, weft.Float64), sees)
			attention := func(in []tensor) tensor { return nn.Attention(in[0], in[1], in[2], opts...) }
			share := map[weft.DType]float64{weft.Float32: 1e-5, weft.Float16: 1e-3}[c.dtype]
			for _, y := range bounded(t, c.mebibytes*mebibyte, attention, in) {
				alike(t, "the last rows", lastRows(y, checked), want, share)
			}
		})
	}
}

func TestAttentionThatIsWrittenOutIsCompiledToLinearMemory(t *testing.T) {
	needsSpeed(t)
	const length = 6001
	for name, prepare := range map[string]func(q, k tensor) (tensor, tensor){
		"as they are":    func(q, k tensor) (tensor, tensor) { return q, k },
		"computed keys":  func(q, k tensor) (tensor, tensor) { return q, k.Tanh() },
		"both computed":  func(q, k tensor) (tensor, tensor) { return q.Tanh(), k.Tanh() },
		"self-attention": func(q, _ tensor) (tensor, tensor) { return q.Tanh(), q.Tanh() },
	} {
		in := []tensor{normal(1, 1, 2, length, 16), normal(2, 1, 2, length, 16), normal(3, 1, 2, length, 16)}
		f := weft.Compile(func(in []tensor) tensor {
			q, k := prepare(in[0], in[1])
			return q.MatMul(k.MatrixTranspose()).Div(4).Softmax(-1).MatMul(in[2])
		})
		allocates(t, name, 24*mebibyte, func() {
			y, err := f.Run(t.Context(), in)
			if err != nil {
				t.Fatal(err)
			}
			q, k := prepare(in[0], in[1])
			want := textbook(casts([]tensor{lastRows(q, 1), k, in[2]}, weft.Float64), weft.From(true))
			alike(t, name, lastRows(y, 1), want, 1e-5)
		})
	}
}

func TestTheGradientOfAttentionTakesMemoryLinearInTheLength(t *testing.T) {
	needsSpeed(t)
	for name, c := range map[string]struct {
		heads, groups, length, features int
		biased                          bool
		mebibytes                       int
	}{
		"causal":  {8, 8, 4096, 64, false, 126}, // With its inputs, 150.
		"grouped": {8, 2, 2001, 16, true, 64},
		"longest": {1, 1, 9001, 16, true, 80},
	} {
		t.Run(name, func(t *testing.T) {
			kv := []int{1, c.groups, c.length, c.features}
			q := normal(1, 1, c.heads, c.length, c.features)
			in := []tensor{q, normal(2, kv...), normal(3, kv...), normal(4, c.length)}
			gradients := func(in []tensor) []tensor {
				_, grads := weft.Grad(func(in []tensor) tensor {
					if c.biased {
						return nn.Attention(in[0], in[1], in[2], nn.Causal(), nn.Mask(in[3]))
					}
					return nn.Attention(in[0], in[1], in[2], nn.Causal())
				}, in)
				return grads
			}
			// Only the last query sees the last key, so it alone decides the gradients of both.
			last := casts([]tensor{lastRows(in[0], 1), in[1], in[2], in[3].Mul(c.biased)}, weft.Float64)
			_, want := weft.Grad(func(in []tensor) tensor { return textbook(in, weft.From(true)) }, last)
			for _, grads := range bounded(t, c.mebibytes*mebibyte, gradients, in) {
				for i := range 3 {
					alike(t, "the last row", lastRows(grads[i], 1), lastRows(want[i], 1), 1e-4)
				}
			}
		})
	}
}

func TestEachGradientOfAttentionAloneTakesLinearMemory(t *testing.T) {
	needsSpeed(t)
	const length = 4001
	all := []tensor{normal(1, 1, 1, length, 8), normal(2, 1, 1, length, 8), normal(3, 1, 1, length, 8)}
	attention := func(in []tensor) tensor { return nn.Attention(in[0], in[1], in[2], nn.Causal()) }
	_, want := weft.Grad(attention, all)
	for i := range all {
		// The others are captured, and so are constants of the compiled function.
		alone := func(x []tensor) tensor { return attention(slices.Replace(slices.Clone(all), i, i+1, x[0])) }
		gradient := func(x []tensor) tensor {
			_, grads := weft.Grad(alone, x)
			return grads[0]
		}
		for _, got := range bounded(t, 40*mebibyte, gradient, all[i:i+1]) {
			alike(t, "alone", got, want[i], 1e-5)
		}
	}
}

func TestCausalAttentionKeepsNoMaskForALength(t *testing.T) {
	needsSpeed(t)
	attention := func(x tensor) tensor { return nn.Attention(x, x, x, nn.Causal()) }
	compiled, before := weft.Compile(attention), spy.LiveBytes()
	for length := 1024; length < 2024; length += 10 {
		x := normal(length, 1, 1, length, 8)
		y, err := compiled.Run(t.Context(), x)
		if err != nil {
			t.Fatal(err)
		}
		alike(t, "compiled", y, attention(x), 1e-6)
	}
	// The masks of either kind of call would take over 200 MiB, even as bools.
	kept := spy.LiveBytes(compiled) - before
	t.Logf("%d KiB are kept", kept>>10)
	if kept > 16*mebibyte {
		t.Error("memory grows with the lengths")
	}
}
