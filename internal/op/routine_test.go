package op_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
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
	shapes := [][]int{
		{2, 5, 1}, {3, 64, 1}, {2, 65, 2}, {1, 1500, 1}, {3, 4500, 1}, {2, 19, 257}, {40, 300, 1}, {9, 1, 1},
	}
	for _, dims := range shapes {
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

// The lengths reach the network, the insertion sort and each level of the radix sort.
func TestSortsKeepTheBitsOfEveryElement(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	draws := map[string]func(i int) uint64{
		"any bits":   func(int) uint64 { return r.Uint64() },
		"few values": func(int) uint64 { return uint64(r.IntN(3)) * 0x8000_0000_8000_0000 },
		"a cluster":  func(i int) uint64 { return (1<<62|1<<30)*uint64(min(i, 1)) + r.Uint64N(1<<r.IntN(20)) },
		"falling":    func(i int) uint64 { return -uint64(i) },
	}
	for name, draw := range draws {
		for _, dims := range [][]int{{1, 20}, {2, 700}, {11, 37}, {5, 2049}, {1, 150_000}} {
			for _, typ := range []dtype.Type{dtype.Int8, dtype.Uint32, dtype.Int64, dtype.Float32, dtype.Float64} {
				var data []byte
				for i := range shape.Size(dims) {
					data = append(data, binary.LittleEndian.AppendUint64(nil, draw(i))[:typ.Size()]...)
				}
				if x, descending := array.WrapAs(typ, data, dims), r.IntN(2) == 0; !sortsStably(t, x, descending) {
					t.Errorf("%s: %s%v is not sorted, with descending %v", name, typ, dims, descending)
				}
			}
		}
	}
}

// sortsStably checks that the positions of each row's ranking are those of elements
// in stable order, and that the sort and the first few have the same elements.
func sortsStably(t *testing.T, x array.Array, descending bool) bool {
	v, n := graph.FromArray(x), x.Shape[1]
	ranking := op.ArgSort.Of(v, 1, descending)
	order := numbers(t, ranking)
	for i := range order {
		if i%n == 0 {
			continue
		}
		a, b := i/n*n+int(order[i-1]), i/n*n+int(order[i])
		sign := nanLast(x.Float(a), x.Float(b))
		if x.DType == dtype.Int64 {
			sign = cmp.Compare(x.Get(a).(int64), x.Get(b).(int64))
		}
		if descending {
			sign = -sign
		}
		if cmp.Or(sign, a-b) >= 0 {
			return false
		}
	}
	same := func(got, want *value) bool {
		a, _ := got.Dense()
		b, _ := want.Dense()
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	k := 1 + n/100
	return same(op.Sort.Of(v, 1, descending), op.Gather.Of(v, ranking, 1)) &&
		same(op.TopK.All(v, k, 1, descending)[1], op.Narrow(ranking, 1, 0, k))
}

func TestSearchesAgreeWithComparingEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	pool := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0}
	for range 40 {
		pool = append(pool, float64(r.IntN(200)-100))
	}
	for _, typ := range []dtype.Type{dtype.Bool, dtype.Int8, dtype.Int64, dtype.Float16, dtype.Float32, dtype.Float64} {
		some := func(n int) *value {
			return op.Cast.Of(vectorOf(n, func(int) float64 { return pool[r.IntN(len(pool))] }), typ)
		}
		for size := range 70 {
			table, values := op.Sort.Of(some(size)), some(130)
			left := numbers(t, op.SearchSorted.Of(table, values))
			right := numbers(t, op.SearchSorted.Of(table, values, "right"))
			members, found := numbers(t, table), numbers(t, op.IsIn.Of(values, table))
			for i, v := range numbers(t, values) {
				var want [3]float64 // How many members are less, equal and greater.
				for _, member := range members {
					want[1+nanLast(member, v)]++
				}
				if left[i] != want[0] || right[i] != want[0]+want[1] || (found[i] == 1) != slices.Contains(members, v) {
					t.Fatalf("%s %v in %v: left %v, right %v, found %v", typ, v, members, left[i], right[i], found[i])
				}
			}
		}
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
