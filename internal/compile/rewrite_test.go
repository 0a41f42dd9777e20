package compile_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/device"
)

func TestArgMaxOfLongLinesFindsTheFirstGreatestOrNaN(t *testing.T) {
	const rows, cols = 300, 301
	random := rand.New(rand.NewPCG(3, 4))
	data := make([]float32, rows*cols)
	for i := range data {
		data[i] = float32(random.IntN(100))
		if random.IntN(1000) == 0 {
			data[i] = float32(math.NaN())
		}
	}
	var want []int64
	for line := range slices.Chunk(data, cols) {
		at := slices.IndexFunc(line, func(x float32) bool { return math.IsNaN(float64(x)) })
		if at < 0 {
			at = slices.Index(line, slices.Max(line))
		}
		want = append(want, int64(at))
	}
	x := weft.Wrap(data, rows, cols)
	for name, found := range map[string]*weft.Tensor{
		"rows":    x.ArgMax(weft.Axes(1)),
		"columns": x.Neg().Transpose().Clone().ArgMin(weft.Axes(0)),
	} {
		if got, err := weft.ToSlice[int64](found); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
	}
}

// Division of a converted integer by a fixed number avoids the divider, and must
// still round as Go's own division does.
func TestScalingIntegersRoundsAsDivisionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	integers := []int32{0, 1, -1, math.MaxInt32, math.MinInt32}
	for len(integers) < 2000 {
		integers = append(integers, int32(random.Uint32())>>random.IntN(31))
	}
	divisors := []float32{255, -3, 0, 0x1.fffffep7, 1e-38, 1e38, float32(math.Inf(1))}
	for len(divisors) < 200 {
		divisors = append(divisors, float32(math.Ldexp(random.Float64()-0.5, random.IntN(100)-50)))
	}
	got, err := weft.ToSlice[float32](weft.Wrap(integers).Div(weft.Wrap(divisors, -1, 1)))
	if err != nil {
		t.Fatal(err)
	}
	for i, q := range got {
		x, d := float32(integers[i%len(integers)]), divisors[i/len(integers)]
		if want := x / d; math.Float32bits(q) != math.Float32bits(want) &&
			!(math.IsNaN(float64(q)) && math.IsNaN(float64(want))) {
			t.Fatalf("%v / %v is %v, want %v", x, d, q, want)
		}
	}
}

func TestResultTooLargeForTheCachesIsWrittenWhole(t *testing.T) {
	const rows, cols = 1601, 4096
	column, row := weft.Arange(0, rows*cols, cols).Cast(weft.Int32), weft.Arange(0, cols, 1).Cast(weft.Int32)
	got, err := weft.View[int32](column.Reshape(-1, 1).Add(row))
	if err != nil {
		t.Fatal(err)
	}
	for i, x := range got {
		if int(x) != i {
			t.Fatalf("element %d is %d", i, x)
		}
	}
}

func TestRepeatedHeadsAreReadInPlace(t *testing.T) {
	const groups, repeats, length, features = 2, 3, 64, width / 2
	s := spyOn(t, func(x tensor) tensor {
		keys := x.Reshape(groups, 1, length, features)
		repeated := keys.BroadcastTo(groups, repeats, length, features).Reshape(groups*repeats, length, features)
		queries := x.Reshape(-1, 1, features).Slice(weft.Range(0, groups*repeats))
		return queries.MatMul(repeated.MatrixTranspose())
	})
	if written := s.record(matrix(1, length, width)).Written; written > 2*groups*repeats*length {
		t.Errorf("%d elements are written for %d scores", written, groups*repeats*length)
	}
}

func TestAScaleOfTheKeysMovesToAFewQueries(t *testing.T) {
	const heads, length = 3, 64
	s := spyOn(t, func(x tensor) tensor {
		queries := x.Reshape(-1, 1, width).Slice(weft.Range(0, heads))
		return queries.MatMul(x.Reshape(heads, length, width).MatrixTranspose().Mul(0.25))
	})
	if written := s.record(matrix(1, heads*length, width)).Written; written > heads*(length+width) {
		t.Errorf("%d elements are written for %d scores", written, heads*length)
	}
}

func TestASliceOfRowsMovesBeforeTheirProduct(t *testing.T) {
	const rows, cols = 24, 40
	w, bias := matrix(1, width, cols), matrix(2, 1, cols)
	product := func(x tensor) tensor { return x.MatMul(w) }
	inBatches := func(x tensor) tensor { return x.Reshape(2, -1, width).MatMul(w) }
	first, last, odd := weft.Range(0, 1), weft.At(-1), weft.Range(1, rows).Step(2)
	for name, c := range map[string]struct {
		rows int
		fn   func(tensor) tensor
	}{
		"one":             {1, func(x tensor) tensor { return product(x).Slice(last) }},
		"backwards":       {8, func(x tensor) tensor { return product(x).Slice(weft.All().Step(-3)) }},
		"of each batch":   {2, func(x tensor) tensor { return inBatches(x).Add(bias).Slice(weft.All(), last) }},
		"a batch":         {12, func(x tensor) tensor { return inBatches(x).Slice(last) }},
		"reshaped":        {4, func(x tensor) tensor { return product(x).Reshape(-1, 4, cols).Slice(last) }},
		"capped":          {12, func(x tensor) tensor { return product(x).Div(30).Tanh().Mul(30).Slice(odd) }},
		"scaled by row":   {12, func(x tensor) tensor { return x.Slice(weft.All(), first).Mul(product(x)).Slice(odd) }},
		"columns":         {rows, func(x tensor) tensor { return product(x).Slice(weft.All(), last) }},
		"in other rows":   {rows, func(x tensor) tensor { return product(x).Reshape(-1, cols/2).Slice(last) }},
		"also used whole": {rows, func(x tensor) tensor { y := product(x); return y.Sub(y.Slice(last)) }},
	} {
		s, results := spyOn(t, c.fn), 0
		s.tolerance = 1e-4
		for _, task := range s.run(matrix(3, rows, width)) {
			if task.Kind == device.MatMul {
				results += task.Operands[0].Size()
			}
		}
		if results != c.rows*cols {
			t.Errorf("%s: products give %d results, want %d rows of %d", name, results, c.rows, cols)
		}
	}
}
