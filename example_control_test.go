package weft_test

import (
	"context"
	"fmt"

	"github.com/weft/weft"
)

func ExampleScan() {
	// Each step adds the interest and a deposit to the balance.
	last, balances := weft.Scan(func(balance, deposit *weft.Tensor) (*weft.Tensor, *weft.Tensor) {
		balance = balance.Mul(1.5).Add(deposit)
		return balance, balance
	}, weft.From(0.0), weft.From([]float64{8, 0, 2}))
	fmt.Println(weft.Item[float64](last))
	fmt.Println(weft.ToSlice[float64](balances))
	// Output:
	// 20 <nil>
	// [8 12 20] <nil>
}

func ExampleWhile() {
	type pair struct{ A, B *weft.Tensor }
	gcd := weft.Compile(func(p pair) *weft.Tensor {
		return weft.While(
			func(p pair) *weft.Tensor { return p.B.Greater(0) },
			func(p pair) pair { return pair{p.B, p.A.Remainder(p.B)} },
			p).A
	})
	divisor, err := gcd.Run(context.Background(), pair{weft.From(1071), weft.From(462)})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(weft.Item[int64](divisor))
	// Output: 21 <nil>
}

func ExampleCond() {
	prices := weft.From([]float64{3, 5})
	lookUp := weft.Compile(func(i *weft.Tensor) *weft.Tensor {
		return weft.Cond(i.Less(2),
			func(i *weft.Tensor) *weft.Tensor { return prices.Take(i, 0) },
			func(*weft.Tensor) *weft.Tensor { return weft.From(0.0) },
			i)
	})
	for _, i := range []int{1, 7} {
		price, err := lookUp.Run(context.Background(), weft.From(i))
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(weft.Item[float64](price))
	}
	// Output:
	// 5 <nil>
	// 0 <nil>
}
