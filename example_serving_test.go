package weft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft"
)

func ExampleDonate() {
	type step struct{ Cache, Position, Row *weft.Tensor }
	write := weft.Compile(func(s step) *weft.Tensor { return s.Cache.With(s.Row, weft.Window(s.Position, 1)) })

	cache := weft.Zeros(weft.Int64, 3, 2)
	for position := range 2 {
		// The result has the memory of the cache, whose other rows are not copied.
		in := step{cache, weft.From(position), weft.From([]int{position + 1, 7})}
		updated, err := write.Run(context.Background(), in, weft.Donate(cache))
		if err != nil {
			log.Fatal(err)
		}
		cache = updated
	}
	fmt.Println(weft.ToSlice[int64](cache))
	// Output: [1 7 2 7 0 0] <nil>
}

func ExampleProgram_Warm() {
	ctx := context.Background()
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float64, "batch", 2)}, func(in weft.Values) weft.Values {
		return weft.Values{"score": in["x"].MatMul([]float64{10, 1})}
	})
	if err != nil {
		log.Fatal(err)
	}
	program, err := g.Compile(ctx)
	if err != nil {
		log.Fatal(err)
	}
	// The first request of one row then waits for no planning.
	if err := program.Warm(ctx, weft.Types{"x": weft.Shaped(weft.Float64, 1, 2)}); err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(ctx, weft.Values{"x": weft.From([][]float64{{4, 2}})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weft.Item[float64](out["score"]))
	// Output: 42 <nil>
}
