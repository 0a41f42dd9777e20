package onnx_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// noise returns seeded float64s from -1 to 1, as a slice and as a tensor.
func noise(seed uint64, dims ...int) ([]float64, *weft.Tensor) {
	t, r := weft.Zeros(weft.Float64, dims...), rand.New(rand.NewPCG(seed, 1))
	values := must(weft.View[float64](t))
	for i := range values {
		values[i] = 2*r.Float64() - 1
	}
	return values, t
}

func dot(a, b []float64) (sum float64) {
	for i := range b {
		sum += a[i] * b[i]
	}
	return sum
}

// TestRecurrentOperatorsMatchPlainLoops runs both ways over sequences of different lengths.
func TestRecurrentOperatorsMatchPlainLoops(t *testing.T) {
	const steps, batch, features, hidden = 4, 3, 2, 5
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	// A rule updates the state h and the memory c, given each gate's term from the input and from a state.
	type terms struct {
		input func(gate, unit int) float64
		state func(gate, unit int, h []float64) float64
	}
	gru := func(linearFirst bool) func(terms, int, []float64, []float64) float64 {
		return func(of terms, u int, h, _ []float64) float64 {
			gate := func(g, u int) float64 { return sigmoid(of.input(g, u) + of.state(g, u, h)) }
			reset := make([]float64, hidden)
			for i := range reset {
				reset[i] = gate(1, i) * h[i]
			}
			past := of.state(2, u, reset)
			if linearFirst {
				past = gate(1, u) * of.state(2, u, h)
			}
			return (1-gate(0, u))*math.Tanh(of.input(2, u)+past) + gate(0, u)*h[u]
		}
	}
	for _, c := range []struct {
		name       string
		gates      int
		attributes []any
		rule       func(of terms, unit int, h, c []float64) float64
	}{
		{"RNN", 1, []any{"clip", 0.5}, func(of terms, u int, h, _ []float64) float64 {
			return math.Tanh(min(max(of.input(0, u)+of.state(0, u, h), -0.5), 0.5))
		}},
		{"GRU", 3, nil, gru(false)},
		{"GRU", 3, []any{"linear_before_reset", 1}, gru(true)},
		{"LSTM", 4, nil, func(of terms, u int, h, c []float64) float64 {
			sum := func(g int) float64 { return of.input(g, u) + of.state(g, u, h) }
			c[u] = sigmoid(sum(2))*c[u] + sigmoid(sum(0))*math.Tanh(sum(3))
			return sigmoid(sum(1)) * math.Tanh(c[u])
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows, lengths := c.gates*hidden, []int32{4, 1, 3}
			x, xs := noise(1, steps, batch, features)
			w, ws := noise(2, 2, rows, features)
			r, rs := noise(3, 2, rows, hidden)
			b, bs := noise(4, 2, 2*rows)
			y, last := make([]float64, steps*2*batch*hidden), make([]float64, 2*batch*hidden)
			for pass := range 2 * batch {
				way, sequence := pass/batch, pass%batch
				h, memory := last[pass*hidden:][:hidden], make([]float64, hidden)
				for i := range int(lengths[sequence]) {
					step := i + way*(int(lengths[sequence])-1-2*i)
					of := terms{func(g, u int) float64 {
						return dot(w[(way*rows+g*hidden+u)*features:], x[(step*batch+sequence)*features:][:features]) +
							b[2*way*rows+g*hidden+u]
					}, func(g, u int, h []float64) float64 {
						return dot(r[(way*rows+g*hidden+u)*hidden:], h) + b[(2*way+1)*rows+g*hidden+u]
					}}
					next := y[(step*2*batch+pass)*hidden:][:hidden]
					for u := range next {
						next[u] = c.rule(of, u, h, memory)
					}
					copy(h, next)
				}
			}
			node := nodeOf("y h = "+c.name+" x w r b lengths", append(c.attributes, "direction", "bidirectional")...)
			m, in, want := row(14, node, xs, ws, rs, bs, weft.FromSlice(lengths),
				weft.FromSlice(y).Reshape(steps, 2, batch, hidden),
				weft.FromSlice(last).Reshape(2, batch, hidden)).model(false)
			gives(t, m, in, want)
			in["lengths"] = weft.From([]int32{4, -1, 3})
			fails(t, runError(t, m, in), weft.ErrIndex, c.name)
		})
	}
}

func TestFourierTransformMatchesItsDefinitionForEveryKindOfLength(t *testing.T) {
	for _, n := range []int{1, 12, 131, 300} {
		x, xs := noise(5, 1, n, 2)
		y := make([]float64, 2*n)
		for i := range n * n {
			j, k := i/n, i%n
			sin, cos := math.Sincos(-2 * math.Pi * float64(j*k) / float64(n))
			y[2*k] += x[2*j]*cos - x[2*j+1]*sin
			y[2*k+1] += x[2*j]*sin + x[2*j+1]*cos
		}
		ys := weft.FromSlice(y).Reshape(1, n, 2)
		row(20, nodeOf("y = DFT x"), xs, ys).holds(t)
		row(17, nodeOf("y = DFT x", "inverse", 1), ys, xs).holds(t)
	}
}
