package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/weft/weft"
)

func Example() {
	x := weft.From([][]float32{{1, 10}, {3, 30}})
	fmt.Println(x.Sub(x.Mean(weft.Axes(0))).Div(x.Std(weft.Axes(0))))
	// Output:
	// float32[2 2]
	// [[-1 -1]
	//  [ 1  1]]
}

func ExampleWrap() {
	data := []int32{1, 2, 3, 4}
	x := weft.Wrap(data, 2, 2)
	data[0] = 100
	total, err := weft.Item[int64](x.Sum())
	fmt.Println(total, err)
	// Output: 109 <nil>
}

func ExampleToSlice() {
	x := weft.FromSlice([]float64{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(weft.ToSlice[float64](x.Transpose()))
	// Output: [1 4 2 5 3 6] <nil>
}

func ExampleTensor_Err() {
	y := weft.Zeros(weft.Float32, 2, 3).Add([]float32{1, 2, 3, 4}).Exp().Sum()
	fmt.Println(errors.Is(y.Err(), weft.ErrShape))
	fmt.Println(errors.Unwrap(y.Err())) // The whole error starts with the line and the op.
	// Output:
	// true
	// cannot broadcast [2 3] with [4]: the last axis is 3 in one and 4 in the other
}

func ExampleTensor_Assign() {
	x := weft.Zeros(weft.Int8, 2, 3)
	if err := x.Slice(weft.All(), weft.Range(1, 3)).Assign([]int8{7, 8}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x)
	// Output:
	// int8[2 3]
	// [[0 7 8]
	//  [0 7 8]]
}

func ExampleTensor_With() {
	x := weft.From([]string{"a", "b", "c"})
	fmt.Println(x.With("z", weft.At(-1)), x)
	// Output: string[3] ["a" "b" "z"] string[3] ["a" "b" "c"]
}

func ExampleWhere() {
	x := weft.From([]float32{-1.5, 0, 2})
	fmt.Println(weft.Where(x.Less(0), x.Mul(0.5), x))
	// Output: float32[3] [-0.75 0 2]
}

func ExampleOpenDevice() {
	device, err := weft.OpenDevice("portable", weft.Threads(1))
	if err != nil {
		log.Fatal(err)
	}
	y := weft.From([]float32{4, 9}).To(device).Sqrt()
	fmt.Println(y, y.Device().Name())
	// Output: float32[2] [2 3] portable
}

func ExampleGrad() {
	type line struct{ Slope, Offset *weft.Tensor }
	x, y := weft.From([]float64{1, 2}), weft.From([]float64{3, 5})
	loss, grad := weft.Grad(func(p line) *weft.Tensor {
		return x.Mul(p.Slope).Add(p.Offset).Sub(y).Square().Mean()
	}, line{weft.From(1.0), weft.From(0.0)})
	fmt.Println(loss, grad.Slope, grad.Offset)
	// Output: float64[] 6.5 float64[] -8 float64[] -5
}

func ExampleAux() {
	var misses *weft.Tensor
	_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
		misses = x.Sub(1)
		return misses.Square().Sum()
	}, weft.From([]float64{0, 4}), weft.Aux(&misses))
	fmt.Println(misses, grad)
	// Output: float64[2] [-1 3] float64[2] [-2 6]
}

func ExampleVJP() {
	y, pullback := weft.VJP((*weft.Tensor).Square, weft.From([]float64{1, 2, 3}))
	fmt.Println(y, pullback(weft.From([]float64{0, 1, 10})))
	// Output: float64[3] [1 4 9] float64[3] [0 4 60]
}

// A straight-through estimator rounds, and differentiates as if it had not.
func ExampleCustomGrad() {
	pass := func(_ []*weft.Tensor, _, grad *weft.Tensor) []*weft.Tensor { return []*weft.Tensor{grad} }
	fmt.Println(weft.Grad(func(x *weft.Tensor) *weft.Tensor {
		return weft.CustomGrad(x.Round(), pass, x).Square()
	}, weft.From(2.7)))
	// Output: float64[] 9 float64[] 6
}

func ExampleCompile() {
	type point struct{ X, Y *weft.Tensor }
	length := weft.Compile(func(p point) *weft.Tensor { return p.X.Square().Add(p.Y.Square()).Sqrt() })
	fmt.Println(length.Run(context.Background(), point{weft.From([]float32{3, 5}), weft.From([]float32{4, 12})}))
	// Output: float32[2] [5 13] <nil>
}

// Newton's method for √2 updates its estimate in place.
func ExampleFunc_RunInto() {
	step := weft.Compile(func(x *weft.Tensor) *weft.Tensor {
		miss, slope := weft.Grad(func(x *weft.Tensor) *weft.Tensor { return x.Square().Sub(2) }, x)
		return x.Sub(miss.Div(slope))
	})
	x := weft.From([]float32{1})
	for range 5 {
		if err := step.RunInto(context.Background(), x, x); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(x)
	// Output: float32[1] [1.4142135]
}

func ExampleNewGraph() {
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float32, "batch", 2)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["x"].Mul(2).Sum(weft.Axes(1))}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g)

	ctx := context.Background()
	program, err := g.Compile(ctx)
	if err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(ctx, weft.Values{"x": weft.From([][]float32{{1, 2}, {3, 4}})})
	fmt.Println(out["y"], err)
	// Output:
	// input "x": float32[batch 2]
	// %0: float32[batch 2] = multiply("x", 2)
	// %1: float32[batch] = sum(%0, axis=[1], keepdims=false)
	// output "y": float32[batch] = %1
	// float32[2] [6 14] <nil>
}

func ExampleGraph_Bind() {
	g, err := weft.NewGraph(weft.Types{"x": weft.Unranked(weft.Int32)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["x"].Greater([]int32{1, 2, 3})}
	})
	if err != nil {
		log.Fatal(err)
	}
	bound, err := g.Bind(weft.Types{"x": weft.Shaped(weft.Int32, "rows", 1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Outputs()[0].Type, bound.Outputs()[0].Type)

	_, err = g.Bind(weft.Types{"x": weft.Shaped(weft.Int32, 2)})
	fmt.Println(errors.Is(err, weft.ErrShape))
	// Output:
	// bool[...] bool[rows 3]
	// true
}

func ExampleOp() {
	gamma := weft.Op{
		Name:  "gamma",
		Infer: func(in []weft.Type) (weft.Type, error) { return in[0], nil },
		Run: func(_ context.Context, in []*weft.Tensor) (*weft.Tensor, error) {
			data, err := weft.ToSlice[float64](in[0])
			for i, x := range data {
				data[i] = math.Gamma(x)
			}
			return weft.Wrap(data).Reshape(in[0].Shape()...), err
		},
	}
	factorial := weft.Compile(func(n *weft.Tensor) *weft.Tensor { return gamma.Apply(n.Add(1)) })
	fmt.Println(factorial.Run(context.Background(), weft.From([]float64{3, 5})))
	// Output: float64[2] [6 120] <nil>
}
