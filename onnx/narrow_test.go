package onnx_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/arraytest"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

// draft draws a model from x to y that has narrow weights. The oracle for it is a call op by
// op, which widens them first and shares no kernel with the compiled form.
type draft struct {
	*rand.Rand
	graph *pb.Graph
	row   []int // The shape of x after its first axis.
}

// The codes of narrow types. Those of integers are in the order int8, uint8, int4, uint4, int2, uint2.
var (
	integerCodes = []pb.DataType{3, 2, 22, 21, 26, 25}
	narrowFloats = []weft.DType{weft.Float16, weft.BFloat16, weft.Float8E4M3FN, weft.Float8E5M2FNUZ}
)

func oneOf[T any](l *draft, choices ...T) T { return choices[l.IntN(len(choices))] }

func (l *draft) add(text string, attributes ...any) {
	l.graph.Nodes = append(l.graph.Nodes, nodeOf(text, attributes...))
}

func (l *draft) set(name string, t *weft.Tensor) { withConstants(l.graph, weft.Values{name: t}) }

// codes adds a constant of random bits, and returns its name.
func (l *draft) codes(name string, t pb.DataType, dims ...int) string {
	per := t.Packing().PerByte()
	constant := &pb.Tensor{Name: name, Type: t, Raw: make([]byte, (shape.Size(dims)+per-1)/per)}
	for i := range constant.Raw {
		constant.Raw[i] = byte(l.Uint32())
	}
	for _, n := range dims {
		constant.Dims = append(constant.Dims, int64(n))
	}
	l.graph.Initializers = append(l.graph.Initializers, constant)
	return name
}

func (l *draft) normal(dims ...int) *weft.Tensor {
	return weft.RandomNormal(l.IntN(1000), weft.Float32, dims...)
}

// widen makes w of floats, or of integers with one scale or with one for each position along an axis.
func (l *draft) widen(dims []int, axis int, symmetric bool) {
	if l.IntN(3) == 0 {
		l.set("stored", l.normal(dims...).Cast(oneOf(l, narrowFloats...)))
		l.add("w = Cast stored", "to", float32Code)
		return
	}
	l.dequantize(oneOf(l, integerCodes...), dims, oneOf(l, nil, dims[axis:axis+1]), symmetric, "axis", axis)
}

func (l *draft) dequantize(t pb.DataType, dims, each []int, symmetric bool, attributes ...any) {
	zero := "_"
	if !symmetric {
		zero = l.codes("zero", t, each...)
	}
	l.set("scale", l.normal(each...).Div(64))
	l.add("w = DequantizeLinear "+l.codes("stored", t, dims...)+" scale "+zero, attributes...)
}

// inBytes makes h, which is x rounded to bytes.
func (l *draft) inBytes() {
	l.set("step", weft.From(float32(1.0/32)))
	l.add("q = QuantizeLinear x step " + l.codes("middle", oneOf(l, integerCodes[:2]...)))
	l.add("h = DequantizeLinear q step middle")
}

// matrix draws the sizes of a product, and returns the shape of its weights, the axis of those
// that is summed over, and the function that adds the product with a value.
func (l *draft) matrix() (dims []int, summed int, times func(x string)) {
	depth, columns, transposed := oneOf(l, 64, 96, 147, 832), oneOf(l, 17, 24, 40, 100), l.IntN(2)
	l.row, dims = []int{depth}, []int{depth, columns}
	if transposed == 1 {
		slices.Reverse(dims)
	}
	return dims, transposed, func(x string) { l.add("y = Gemm "+x+" w", "transB", transposed) }
}

func (l *draft) filters(groups, channels int) (dims []int, convolve func(x string)) {
	l.row = []int{groups * channels, 5, 6}
	return []int{oneOf(l, 24, 40) * groups / min(groups, 2), channels, 3, 3}, func(x string) {
		l.add("y = Conv "+x+" w", "group", groups, "pads", []int64{1, 0, 1, 2}, "strides", []int64{2, 2})
	}
}

var layers = map[string]func(*draft){
	"matrix": func(l *draft) {
		dims, _, times := l.matrix()
		if axis := l.IntN(2); dims[axis] == l.row[0] {
			l.widen(dims, axis, true)
		} else {
			l.widen(dims, axis, l.IntN(2) == 0)
		}
		times("x")
	},
	"blocks": func(l *draft) {
		dims, summed, times := l.matrix()
		block, each := oneOf(l, 16, 32, 48, 128), slices.Clone(dims)
		each[summed] = (dims[summed] + block - 1) / block
		l.dequantize(oneOf(l, integerCodes...), dims, each, l.IntN(2) == 0, "axis", summed, "block_size", block)
		times("x")
	},
	"matrices": func(l *draft) {
		l.row = []int{3, 2, oneOf(l, 30, 64)}
		l.widen([]int{3, l.row[2], 20}, oneOf(l, 0, 2), true)
		l.add("y = MatMul x w")
	},
	"repeated codes": func(l *draft) {
		l.row = []int{128}
		l.set("times", i64(2, 1))
		l.add("stored = Tile " + l.codes("half", integerCodes[0], 64, 40) + " times")
		l.add("w = Cast stored", "to", float32Code)
		l.add("y = MatMul x w")
	},
	"repeated scales": func(l *draft) {
		l.row = []int{32}
		withConstants(l.graph, weft.Values{"few": l.normal(64, 1), "pairs": i64(64, 2), "flat": i64(128)})
		l.add("twice = Expand few pairs")
		l.add("scale = Reshape twice flat")
		l.add("w = DequantizeLinear " + l.codes("stored", integerCodes[0], 32, 128) + " scale")
		l.add("y = MatMul x w")
	},
	"MatMulNBits": func(l *draft) {
		l.matrix()
		bits, block, columns := oneOf(l, 2, 4, 8), oneOf(l, 16, 32, 128), oneOf(l, 72, 100, 200)
		blocks := (l.row[0] + block - 1) / block
		l.codes("stored", 2, columns, blocks, block*bits/8)
		l.codes("zero", 2, columns, (blocks*bits+7)/8)
		l.set("scale", l.normal(columns, blocks).Div(64))
		l.add("y = com.microsoft:MatMulNBits x stored scale "+oneOf(l, "_", "zero"),
			"K", l.row[0], "N", columns, "bits", bits, "block_size", block, "accuracy_level", oneOf(l, 0, 4))
	},
	"MatMulBnb4": func(l *draft) {
		l.row = []int{oneOf(l, 64, 448)}
		l.set("scale", l.normal(l.row[0]*40/64))
		l.add("y = com.microsoft:MatMulBnb4 x "+l.codes("stored", 2, l.row[0]*40/2)+" scale",
			"K", l.row[0], "N", 40, "block_size", 64, "quant_type", l.IntN(2))
	},
	"convolution": func(l *draft) {
		dims, convolve := l.filters(oneOf(l, 1, 2), oneOf(l, 7, 16))
		l.widen(dims, 0, true)
		convolve("x")
	},
	"matrix of bytes": func(l *draft) {
		dims, summed, times := l.matrix()
		l.inBytes()
		l.dequantize(oneOf(l, integerCodes[:2]...), dims, dims[1-summed:2-summed], l.IntN(2) == 0, "axis", 1-summed)
		times("h")
	},
	"convolution of bytes": func(l *draft) {
		groups := oneOf(l, 1, 2, 5)
		dims, convolve := l.filters(groups, []int{1 + l.IntN(5), 16, 1}[min(groups-1, 2)])
		dims[0] -= dims[0] % groups
		l.inBytes()
		l.dequantize(oneOf(l, integerCodes[:2]...), dims, dims[:1], l.IntN(2) == 0, "axis", 0)
		convolve("h")
	},
}

// eachLayer runs a test on models of every kind, each with an input.
func eachLayer(t *testing.T, trials int, test func(t *testing.T, file []byte, x *weft.Tensor)) {
	for name, draw := range layers {
		for seed := range arraytest.Trials(trials) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				l := &draft{Rand: rand.New(rand.NewPCG(uint64(seed), 14)), graph: graphOf("x -> y")}
				draw(l)
				rows := oneOf(l, 1, 2, 3, 5, 7, 13, 70)
				test(t, modelOf(25, l.graph).Encode(), l.normal(append([]int{rows}, l.row...)...))
			})
		}
	}
}

func TestNarrowWeightsAreMultipliedAsTheyAreStored(t *testing.T) {
	eachLayer(t, 40, func(t *testing.T, file []byte, x *weft.Tensor) {
		g, in := must(onnx.LoadBytes(file)), weft.Values{"x": x}
		want := spy.OutcomeOf(g.Call(t.Context(), in))
		check(t, want.Err)
		portable, watched := must(g.Compile(t.Context(), weft.On(devices["portable"]))), spy.On(g)
		check(t, spy.OutcomeOf(portable.Run(t.Context(), in)).Match(want, 1e-5))
		check(t, spy.OutcomeOf(watched.Run(t.Context(), in, false)).Match(want, 1e-5))
		products := slices.DeleteFunc(watched.Take().Prepared, func(task *device.Task) bool {
			return task.Kind != device.MatMul && task.Kind != device.Conv
		})
		if len(products) == 0 {
			t.Error("there is no product")
		}
		for _, task := range products {
			if weights := task.Operands[2].DType; weights.Size() > 2 {
				t.Errorf("a product reads weights of %s", weights)
			}
		}
	})
}

func TestARowHasTheSameBitsInAnyBatch(t *testing.T) {
	test := func(t *testing.T, file []byte, x *weft.Tensor) {
		p := must(must(onnx.LoadBytes(file)).Compile(t.Context()))
		all := must(p.Run(t.Context(), weft.Values{"x": x}))["y"]
		for _, rows := range []int{1, 2, 4} {
			last := weft.Range(-rows, weft.End)
			got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"x": x.Slice(last)}))
			check(t, got.Match(spy.Outcome{Values: weft.Values{"y": all.Slice(last)}}, 0))
		}
	}
	eachLayer(t, 12, test)
	test(t, twoLayers(), rowsFor(70)["x"])
}

func TestASliceOfTheResultHasTheSameBitsAsInTheWhole(t *testing.T) {
	eachLayer(t, 12, func(t *testing.T, file []byte, x *weft.Tensor) {
		g, in := must(onnx.LoadBytes(file)), weft.Values{"x": x}
		all := must(must(g.Compile(t.Context())).Run(t.Context(), in))["y"]
		for _, rows := range []weft.Index{weft.At(-1), weft.All().Step(-2)} {
			sliced := weft.Compile(func(in weft.Values) weft.Values {
				return weft.Values{"y": must(g.Call(t.Context(), in))["y"].Slice(rows)}
			})
			got := spy.OutcomeOf(sliced.Run(t.Context(), in))
			check(t, got.Match(spy.Outcome{Values: weft.Values{"y": all.Slice(rows)}}, 0))
		}
	})
}

func TestPackedNarrowWeightsAreSavedAsTheyCame(t *testing.T) {
	eachLayer(t, 12, func(t *testing.T, file []byte, x *weft.Tensor) {
		saved := func(g *weft.Graph) []byte {
			path := filepath.Join(t.TempDir(), "model.onnx")
			check(t, onnx.Save(path, g))
			return must(os.ReadFile(path))
		}
		g := must(onnx.LoadBytes(file))
		must(must(g.Compile(t.Context())).Run(t.Context(), weft.Values{"x": x}))
		spy.LiveBytes() // The plain weights are collected.
		if got := saved(g); !bytes.Equal(got, saved(must(onnx.LoadBytes(file)))) || len(got) > len(file)+200 {
			t.Errorf("a run changes the file, or it has grown from %d bytes to %d", len(file), len(got))
		}
	})
}

// Processors that add two products of bytes in 16 bits saturate on these.
func TestTheGreatestBytesDoNotSaturate(t *testing.T) {
	const depth = 512
	for _, weight := range []int{64, -64, 65, 127, -128} {
		g := withConstants(graphOf("x -> y", nodeOf("y = MatMulInteger x w")),
			weft.Values{"w": weft.Full(weight, weft.Int8, depth, 40).Clone()})
		gives(t, modelOf(13, g), weft.Values{"x": weft.Full(255, weft.Uint8, 9, depth)},
			weft.Values{"y": weft.Full(255*weight*depth, weft.Int32, 9, 40)})
	}
}

// Most weights are small, as with one scale for all, so sums stay in 16 bits for several steps.
func TestFewGreatBytesAmongSmallOnesDoNotSaturate(t *testing.T) {
	for seed := range arraytest.Trials(30) {
		l := &draft{Rand: rand.New(rand.NewPCG(uint64(seed), 15))}
		batch, rows, depth, columns := oneOf(l, 1, 3), oneOf(l, 1, 2, 3, 13), oneOf(l, 70, 3201), oneOf(l, 24, 100)
		small := l.normal(batch, depth, columns).Mul(oneOf(l, 3, 12, 20)).Add(oneOf(l, -5, 0, 5))
		great := l.normal(batch, 1, columns).Add(l.normal(depth, 1)).Greater(3.2)
		w := weft.Where(great, oneOf(l, -128, 127), small).Cast(weft.Int8)
		x := l.normal(batch, rows, depth).Add(1).Mul(1000).Cast(weft.Uint8)
		g := withConstants(graphOf("x -> y", nodeOf("y = MatMulInteger x w")), weft.Values{"w": w})
		want := x.Cast(weft.Float64).MatMul(w.Cast(weft.Float64)).Cast(weft.Int32)
		gives(t, modelOf(13, g), weft.Values{"x": x}, weft.Values{"y": want})
	}
}

func TestANarrowTableIsHeldAndReadInItsOwnWidth(t *testing.T) {
	const words, width = 4096, 1024
	for _, code := range []pb.DataType{integerCodes[0], integerCodes[2], integerCodes[5]} {
		l := &draft{Rand: rand.New(rand.NewPCG(1, 14)), graph: graphOf("x ids -> y rows")}
		l.dequantize(code, []int{words, width}, []int{words, width / 64}, false, "axis", 1, "block_size", 64)
		l.add("rows = Gather w ids")
		l.add("v = DequantizeLinear "+l.codes("other", code, words, width)+" scale", "axis", 1, "block_size", 64)
		l.add("y = Gemm x v", "transB", 1)
		file := modelOf(25, l.graph).Encode()
		in := weft.Values{"x": l.normal(3, width), "ids": i64(7, 0, -1)}
		want := spy.OutcomeOf(must(onnx.LoadBytes(file)).Call(t.Context(), in))
		// Generating code and each thread's scratch memory do not grow with the table.
		onTwo := weft.On(must(weft.OpenDevice("cpu", weft.Threads(2))))
		compile := func() *weft.Program { return must(must(onnx.LoadBytes(file)).Compile(t.Context(), onTwo)) }
		must(compile().Run(t.Context(), in))
		before := spy.LiveBytes()
		p := compile()
		allocated := spy.AllocatedBytes(func() { check(t, spy.OutcomeOf(p.Run(t.Context(), in)).Match(want, 1e-5)) })
		if live := spy.LiveBytes(p, file) - before; live > len(file)*6/5 || allocated > words*width {
			t.Errorf("%s: a file of %d bytes leaves %d, and a run allocates %d", code, len(file), live, allocated)
		}
	}
}

func TestAZeroPointOfFourBitsKeepsItsRangeWhateverMakesIt(t *testing.T) {
	zero := pb.Attribute{Kind: pb.KindTensor, Tensor: &pb.Tensor{Type: integerCodes[2], Raw: []byte{0}}}
	branch := graphOf("-> z", nodeOf("z = Constant", "value", zero))
	branch.Outputs[0].Type = typeOf(integerCodes[2])
	for _, maker := range []*pb.Node{
		nodeOf("zero = If yes", "then_branch", branch, "else_branch", branch),
		nodeOf("zero = ConstantOfShape dims", "value", zero),
	} {
		g := withConstants(graphOf("x -> y", maker, nodeOf("y = QuantizeLinear x one zero")),
			weft.Values{"yes": weft.From(true), "dims": i64(1), "one": f32(1)})
		gives(t, modelOf(21, g), weft.Values{"x": f32(100, -100, 3)}, weft.Values{"y": weft.From([]int8{7, -8, 3})})
	}
}

func TestWhatOnlyLooksQuantisedKeepsItsMeaning(t *testing.T) {
	const int16Code, bfloat16Code = 5, 16
	// factor casts bytes to a type, takes a number off them or multiplies them by it, and gives float32.
	factor := func(l *draft, name, bytes string, via int, operator string, number *weft.Tensor) {
		l.set(name+"0", number)
		l.add(name+"1 = Cast "+bytes, "to", via)
		l.add(fmt.Sprintf("%s2 = %s %[1]s1 %[1]s0", name, operator))
		l.add(name+" = Cast "+name+"2", "to", float32Code)
	}
	row, matrix, long := counting(1, 64), counting(64, 40).Remainder(99), weft.Full(-128, weft.Int8, 2, 20_000)
	for name, c := range map[string]struct {
		via      int
		operator string
		number   *weft.Tensor
		x, w     *weft.Tensor
	}{
		"padding that is no code": {float32Code, "Sub", f32(128), counting(1, 1, 2), counting(40, 1, 3)},
		"sums that pass int32":    {float32Code, "Sub", f32(255), long, long.Transpose()},
		"rounded factors":         {bfloat16Code, "Mul", f32(0.013).Cast(weft.BFloat16), row, matrix},
		"differences that wrap":   {int16Code, "Sub", i64(32767).Cast(weft.Int16), row, matrix.Neg()},
		"differences that round":  {bfloat16Code, "Sub", f32(1000).Cast(weft.BFloat16), row, matrix},
	} {
		t.Run(name, func(t *testing.T) {
			l := &draft{graph: graphOf("x -> y")}
			l.set("w", c.w.Cast(weft.Int8))
			factor(l, "a", "x", c.via, c.operator, c.number)
			factor(l, "b", "w", c.via, c.operator, c.number)
			if c.w.Rank() == 3 {
				l.add("y = Conv a b", "pads", []int64{1, 1})
			} else {
				l.add("y = MatMul a b")
			}
			g, in := must(onnx.LoadBytes(modelOf(21, l.graph).Encode())), weft.Values{"x": c.x.Cast(weft.Int8)}
			want := spy.OutcomeOf(g.Call(t.Context(), in))
			check(t, want.Err)
			check(t, spy.OutcomeOf(must(g.Compile(t.Context())).Run(t.Context(), in)).Match(want, 1e-5))
		})
	}
}
