package onnx_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

const (
	layerWidth  = 1024
	layersBytes = 2 * 4 * layerWidth * layerWidth
)

// twoLayers returns the file of a model with two square weights, one of them transposed.
func twoLayers() []byte {
	weight := func(seed int) *weft.Tensor { return weft.RandomNormal(seed, weft.Float32, layerWidth, layerWidth) }
	g := graphOf("x -> y", nodeOf("h = MatMul x a"), nodeOf("y = Gemm h b", "transB", 1))
	g.Inputs[0].Type = typeOf(float32Code, "batch", layerWidth)
	return modelOf(13, withConstants(g, weft.Values{"a": weight(1), "b": weight(2)})).Encode()
}

func rowsFor(batch int) weft.Values {
	return weft.Values{"x": weft.RandomNormal(batch, weft.Float32, batch, layerWidth)}
}

func TestAModelsWeightsAreHeldOnce(t *testing.T) {
	file := twoLayers()
	for _, keepGraph := range []bool{false, true} {
		before, g := spy.LiveBytes(), must(onnx.LoadBytes(file))
		p := must(g.Compile(t.Context()))
		if !keepGraph {
			g = nil
		}
		for _, batch := range []int{1, 40, 2} {
			must(p.Run(t.Context(), rowsFor(batch)))
			if live := spy.LiveBytes(p, g, file) - before; live > layersBytes*5/4 {
				t.Errorf("graph kept %v: after %d rows, weights of %d bytes leave %d",
					keepGraph, batch, layersBytes, live)
			}
		}
	}
}

func TestAFuncThatCallsAModelSharesItsWeights(t *testing.T) {
	g := must(onnx.LoadBytes(twoLayers()))
	before := spy.LiveBytes()
	f := weft.Compile(func(in weft.Values) weft.Values { return must(g.Call(t.Context(), in)) })
	for batch := 1; batch <= 64; batch++ {
		must(f.Run(t.Context(), rowsFor(batch)))
	}
	if live := spy.LiveBytes(f, g) - before; live > layersBytes/2 {
		t.Errorf("64 batch sizes leave %d bytes beyond the weights", live)
	}
}

func TestPackingWeightsLeavesTheGraphAsItWas(t *testing.T) {
	g, in := must(onnx.LoadBytes(twoLayers())), rowsFor(3)
	saved := func() []byte {
		path := filepath.Join(t.TempDir(), "model.onnx")
		check(t, onnx.Save(path, g))
		return must(os.ReadFile(path))
	}
	constants := func() (all []float32) {
		for _, node := range g.Nodes() {
			for _, port := range node.Inputs {
				if port.Value != nil {
					all = append(all, must(weft.ToSlice[float32](port.Value))...)
				}
			}
		}
		return all
	}
	file, values, want := saved(), constants(), spy.OutcomeOf(g.Call(t.Context(), in))
	for _, name := range []string{"cpu", "cpu", "portable"} {
		p := must(g.Compile(t.Context(), weft.On(devices[name])))
		check(t, spy.OutcomeOf(p.Run(t.Context(), in)).Match(want, 1e-5))
		spy.LiveBytes() // The plain weights are collected.
		if !bytes.Equal(saved(), file) {
			t.Errorf("after a run on %s, the graph is saved differently", name)
		}
		if !slices.Equal(constants(), values) || len(values) != layersBytes/4 {
			t.Errorf("after a run on %s, the nodes have other constants than their %d", name, len(values))
		}
		check(t, spy.OutcomeOf(g.Call(t.Context(), in)).Match(want, 0))
	}
}

func TestPreparingAQuantisedModelForcesNoCollection(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g := loadCase(t, "models/bert-int8-dynamic")
	must(must(g.Compile(t.Context())).Run(t.Context(), request(g, 1, 8, 0)))
	runtime.ReadMemStats(&after)
	if forced := after.NumForcedGC - before.NumForcedGC; forced > 0 {
		t.Errorf("%d collections were forced", forced)
	}
}

// Each constant is the one before plus 1, and is also added to the input.
func TestChainedConstantsFoldInLinearWork(t *testing.T) {
	for _, c := range []struct {
		size      int
		backwards bool
	}{{4, false}, {4, true}, {100, false}, {100, true}, {1000, false}, {1000, true}} {
		work := func(length int) int {
			constants := weft.Values{"c0": counting(c.size), "one": f32(1)}
			g := withConstants(graphOf(fmt.Sprint("x0 -> x", length)), constants)
			var uses []*pb.Node
			for i := range length {
				used := i + 1
				if c.backwards {
					used = length - i
				}
				g.Nodes = append(g.Nodes, nodeOf(fmt.Sprintf("c%d = Add c%d one", i+1, i)))
				uses = append(uses, nodeOf(fmt.Sprintf("x%d = Max x%d c%d", i+1, i, used)))
			}
			g.Nodes = append(g.Nodes, uses...)
			file := modelOf(13, g).Encode()
			return spy.AllocatedBytes(func() {
				p := must(must(onnx.LoadBytes(file)).Compile(t.Context()))
				got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"x0": counting(c.size)}))
				want := weft.Values{g.Outputs[0].Name: counting(c.size).Add(length)}
				check(t, got.Match(spy.Outcome{Values: want}, 0))
			})
		}
		if short, long := work(1000), work(4000); long > 5*short {
			t.Errorf("%+v: 1,000 constants allocate %d bytes, and 4,000 allocate %d", c, short, long)
		}
	}
}

func TestScatteringIntoADonatedCacheDoesNotCopyIt(t *testing.T) {
	for text, at := range map[string]*weft.Tensor{
		"y = ScatterND cache at row":     weft.From([][][]int64{{{0, 5}}}),
		"y = TensorScatter cache row at": i64(5),
	} {
		g := must(onnx.LoadBytes(modelOf(24, graphOf("cache at row -> y", nodeOf(text))).Encode()))
		written := func(rows int) int {
			p, cache, row := spy.On(g), counting(1, rows, 4), counting(1, 1, 4).Neg()
			want := weft.Values{"y": cache.With(row, weft.All(), weft.Range(5, 6))}
			got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"cache": cache, "at": at, "row": row}, true))
			record := p.Take() // The comparison runs on the result's device too.
			check(t, got.Match(spy.Outcome{Values: want}, 0))
			if &must(weft.View[float32](got.Values["y"]))[0] != &must(weft.View[float32](cache))[0] {
				t.Errorf("%s: the result has memory of its own", text)
			}
			return record.Written
		}
		if small, large := written(64), written(16384); small != large {
			t.Errorf("%s writes %d elements for 64 rows, and %d for 16,384", text, small, large)
		}
	}
}

func TestTheDefaultOfAnInputIsNeverDonated(t *testing.T) {
	g := graphOf("cache row -> y", nodeOf("y = ScatterND cache at row", "reduction", "add"))
	m := modelOf(18, withConstants(g, weft.Values{"cache": counting(100), "at": weft.From([][]int64{{5}})}))
	p := must(must(onnx.LoadBytes(m.Encode())).Compile(t.Context()))
	for range 2 {
		got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"row": f32(1)}, weft.Donate()))
		check(t, got.Match(spy.Outcome{Values: weft.Values{"y": counting(100).With(6, weft.At(5))}}, 0))
	}
}

func TestFloat32WeightsThatAreAllBFloat16AreHeldAsSuch(t *testing.T) {
	rounded := func(seed int) *weft.Tensor {
		return weft.RandomNormal(seed, weft.Float32, layerWidth, layerWidth).Cast(weft.BFloat16).Cast(weft.Float32)
	}
	// A column of zeros in x hides the one weight that keeps the second model wide.
	spoiled := func(w *weft.Tensor) *weft.Tensor { return w.With(0.1, weft.At(-1), weft.At(-1)) }
	var results []weft.Values
	for share, change := range map[int]func(*weft.Tensor) *weft.Tensor{2: (*weft.Tensor).Clone, 1: spoiled} {
		weights := weft.Values{"a": change(rounded(1)), "b": change(rounded(2))}
		file := modelOf(13, withConstants(
			graphOf("x -> y z", nodeOf("y = MatMul x a"), nodeOf("z = Gemm x b", "transB", 1)), weights)).Encode()
		before, g := spy.LiveBytes(), must(onnx.LoadBytes(file))
		p, all := must(g.Compile(t.Context())), weft.Values{}
		for _, batch := range []int{1, 3, 40} {
			x := rowsFor(batch)["x"].With(0, weft.All(), weft.At(-1))
			for name, y := range must(p.Run(t.Context(), weft.Values{"x": x})) {
				all[fmt.Sprint(name, batch)] = y
			}
		}
		want := layersBytes / share
		if live := spy.LiveBytes(p, g, file) - before; live < want*3/4 || live > want+layersBytes/4 {
			t.Errorf("the weights take %d bytes, want %d", live, want)
		}
		check(t, spy.OutcomeOf(onnx.Weights(g)).Match(spy.Outcome{Values: weights}, 0))
		results = append(results, all)
	}
	check(t, spy.Outcome{Values: results[0]}.Match(spy.Outcome{Values: results[1]}, 0))
}
