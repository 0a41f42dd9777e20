package weft_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
)

const mebibyte = 1 << 20

func TestAFuncHoldsItsWeightsOnceForAllBatchSizes(t *testing.T) {
	const in, out = 1024, 2048
	batches := 64
	if testing.Short() {
		batches = 4
	}
	w := weft.RandomUniform(1, weft.Float32, in, out)
	transposed := w.Transpose().Clone()
	model := graphOf(t, weft.Shaped(weft.Float32, "batch", in), func(x tensor) tensor { return x.MatMul(w) })
	want := weft.Values{"y": w.Sum(weft.Axes(0))}
	for name, fn := range map[string]func(tensor) tensor{
		"captured": func(x tensor) tensor { return x.MatMul(w) },
		"a view":   func(x tensor) tensor { return x.MatMul(transposed.Transpose()) },
		"derived":  func(x tensor) tensor { return x.MatMul(w.Abs()) },
		"a graph":  calling(t, model),
	} {
		t.Run(name, func(t *testing.T) {
			before, f := spy.LiveBytes(), weft.Compile(fn)
			for batch := 1; batch <= batches; batch++ {
				y, err := f.Run(t.Context(), weft.Ones(weft.Float32, batch, in))
				noError(t, err)
				last := spy.Outcome{Values: weft.Values{"y": y.Slice(weft.At(-1))}}
				noError(t, last.Match(spy.Outcome{Values: want}, 1e-5))
			}
			// One copy takes 8 MiB.
			if live := spy.LiveBytes(f) - before; live > 14*mebibyte {
				t.Errorf("%d batch sizes leave %d bytes", batches, live)
			}
		})
	}
}

func TestConstantsOfEachShapeAreBoundedInBytes(t *testing.T) {
	const shapes, table = 100, mebibyte / 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // The collector is then marking nearly all the time.
	for name, use := range map[string]func(x, table tensor) tensor{
		"read":   func(x, table tensor) tensor { return x.Sum().Add(table).Max() },
		"packed": func(x, table tensor) tensor { return x.Sum().BroadcastTo(256).MatMul(table.Reshape(256, -1)).Max() },
	} {
		before := spy.LiveBytes()
		f := weft.Compile(func(x tensor) tensor { return use(x, weft.Full(x.Size(), weft.Float64, table)) })
		for n := 1; n <= shapes; n++ {
			x := weft.Ones(weft.Float64, n)
			got, err := f.Run(t.Context(), x)
			noError(t, err)
			wantSame(t, got, use(x, weft.Full(n, weft.Float64, table)))
		}
		if live := spy.LiveBytes(f) - before; live > 32*mebibyte {
			t.Errorf("%s: %d tables of 1 MiB leave %d bytes", name, shapes, live)
		}
	}
}

func TestAPlanKeepsNoInputAlive(t *testing.T) {
	for name, view := range map[string]func(tensor) tensor{
		"whole":      func(x tensor) tensor { return x },
		"columns":    func(x tensor) tensor { return x.Slice(weft.All(), weft.Range(0, 9)) },
		"transposed": func(x tensor) tensor { return x.Transpose() },
	} {
		before, f := spy.LiveBytes(), weft.Compile(func(x tensor) tensor { return x.Sum() })
		_, err := f.Run(t.Context(), view(weft.Ones(weft.Float64, 1024, 1024).Neg()))
		noError(t, err)
		if live := spy.LiveBytes(f) - before; live > 4*mebibyte {
			t.Errorf("%s: a run on 8 MiB leaves %d bytes", name, live)
		}
	}
}

func TestOutputsBeyondTheLimitAreRefusedBeforeAnyIsAllocated(t *testing.T) {
	d, err := weft.OpenDevice("cpu", weft.MemoryLimit(500e6))
	noError(t, err)
	f := weft.Compile(func(x tensor) (out []tensor) {
		for i := range 60 {
			out = append(out, x.BroadcastTo(48*mebibyte/8).Add(i))
		}
		return out
	}, weft.On(d))
	bytes := spy.AllocatedBytes(func() { _, err = f.Run(t.Context(), vec(1)) })
	wantFailure(t, err, weft.ErrLimit, "outputs")
	if bytes > 16*mebibyte {
		t.Errorf("the refused run allocated %d bytes", bytes)
	}
}

func TestLargeTensorsLeaveNoHugePageAdviceOnTheHeap(t *testing.T) {
	for _, size := range []int{600_000, 8 * mebibyte} {
		data, err := weft.View[uint8](weft.Ones(weft.Uint8, size).Add(1))
		noError(t, err)
		flags := flagsOfMapping(t, uint64(uintptr(unsafe.Pointer(&data[size/2]))))
		if slices.Contains(flags, "hg") {
			t.Errorf("the memory of a tensor of %d bytes has the flags %v", size, flags)
		}
		runtime.KeepAlive(data)
	}
}

// flagsOfMapping returns the VmFlags of the mapping that holds an address.
func flagsOfMapping(t *testing.T, address uint64) []string {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("the system does not list the flags of mappings")
	}
	inside := false
	for line := range strings.Lines(string(maps)) {
		var from, to uint64
		if _, err := fmt.Sscanf(line, "%x-%x ", &from, &to); err == nil {
			inside = from <= address && address < to
		} else if flags, ok := strings.CutPrefix(line, "VmFlags:"); ok && inside {
			return strings.Fields(flags)
		}
	}
	t.Skipf("no flags are listed for %#x", address)
	return nil
}
