package op_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// hosts returns the host with one thread and with several.
func hosts(t *testing.T) []device.Device {
	var devices []device.Device
	for _, threads := range []int{1, 3} {
		d, err := device.Open("cpu", device.Options{Threads: threads})
		if err != nil {
			t.Fatal(err)
		}
		devices = append(devices, d)
	}
	return devices
}

// eachLine checks an op along axis 1 against what plain Go code makes of each line.
// The shapes reach past each size at which a routine changes its method.
func eachLine(t *testing.T, types []dtype.Type, apply func(x *value) *value, want func(line []float64) []float64) {
	t.Helper()
	r := rand.New(rand.NewPCG(3, 4))
	for _, dims := range [][]int{{2, 5, 1}, {3, 64, 1}, {2, 65, 2}, {1, 1500, 1}, {2, 19, 257}, {40, 300, 1}} {
		for _, typ := range types {
			data := make([]float64, shape.Size(dims))
			special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0}
			for i := range data {
				data[i] = math.Ldexp(float64(r.IntN(41)-20), r.IntN(16)-2)
				if r.IntN(dims[1]) == 0 {
					data[i] = special[r.IntN(len(special))]
				}
			}
			x := op.Cast.Of(graph.FromArray(array.Wrap(data, dims)), typ)
			var wanted []float64
			for line := range slices.Chunk(numbers(t, op.MatrixTranspose.Of(x)), dims[1]) {
				wanted = append(wanted, want(line)...)
			}
			for _, d := range hosts(t) {
				got := numbers(t, op.MatrixTranspose.Of(apply(x.To(d))))
				if !slices.EqualFunc(got, wanted, func(a, b float64) bool { return nanLast(a, b) == 0 }) {
					t.Errorf("the result is wrong for %s%v", typ, dims)
				}
			}
		}
	}
}

func nanLast(a, b float64) int { return cmp.Compare(-b, -a) }

// stableOrder is the positions that sort a line, ascending if sign is 1 and descending if it is -1.
func stableOrder(line []float64, sign int) []float64 {
	order := make([]float64, len(line))
	for i := range order {
		order[i] = float64(i)
	}
	slices.SortStableFunc(order, func(i, j float64) int { return sign * nanLast(line[int(i)], line[int(j)]) })
	return order
}

func TestSortsAreStableWithNaNGreatest(t *testing.T) {
	for sign, descending := range map[int]bool{1: false, -1: true} {
		eachLine(t, dtype.Numeric.Types(),
			func(x *value) *value { return op.ArgSort.Of(x, 1, descending) },
			func(line []float64) []float64 { return stableOrder(line, sign) })
	}
}

var someTypes = []dtype.Type{dtype.Bool, dtype.Int16, dtype.Float32, dtype.Float64}

func TestTopKIsTheStartOfTheSort(t *testing.T) {
	eachLine(t, someTypes,
		func(x *value) *value { return graph.Results(op.TopK.All(x, 1+x.Shape()[1]/10, 1), 2)[1] },
		func(line []float64) []float64 { return stableOrder(line, -1)[:1+len(line)/10] })
}

func TestArgMaxAndArgMinFindTheFirstExtremeOrNaN(t *testing.T) {
	for o, extreme := range map[*graph.Op]func([]float64) float64{
		&op.ArgMax: slices.Max[[]float64], &op.ArgMin: slices.Min[[]float64],
	} {
		eachLine(t, someTypes,
			func(x *value) *value { return o.Of(x, 1, true) },
			func(line []float64) []float64 {
				return []float64{float64(max(slices.IndexFunc(line, math.IsNaN), slices.Index(line, extreme(line))))}
			})
	}
}

func TestCumulativeSumsRunAlongAnyAxis(t *testing.T) {
	eachLine(t, []dtype.Type{dtype.Bool, dtype.Int16, dtype.Uint8, dtype.Float64},
		func(x *value) *value { return op.CumSum.Of(x, 1) },
		func(line []float64) []float64 {
			for i := 1; i < len(line); i++ {
				line[i] += line[i-1] // The elements have so few bits that this is exact.
			}
			return line
		})
}

func TestLongCumulativeSumsStayAccurate(t *testing.T) {
	const n = 1 << 20
	for _, tenth := range []*value{of(float32(0.1)), of(0.1)} {
		sums := op.CumSum.Of(op.BroadcastTo.Of(tenth, []int{n, 2}), 0)
		// A product with a power of two is exact.
		err := difference(op.Narrow(sums, 0, n-1, n), op.BroadcastTo.Of(op.Mul.Of(tenth, n), []int{1, 2}), 1e-15)
		if err != nil {
			t.Errorf("%s: %v", tenth.DType(), err)
		}
	}
}
