package weft_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/testing/spy"
)

// onEachDevice runs a test on the hosts, and on any GPU whose package is linked in.
func onEachDevice(t *testing.T, test func(*testing.T, *weft.Device)) {
	for _, name := range weft.DeviceNames() {
		d, err := weft.OpenDevice(name)
		noError(t, err)
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

// sameMemory reports whether two tensors start at the same place.
func sameMemory(a, b tensor) bool {
	x, _ := bridge.Value(a).Data()
	y, _ := bridge.Value(b).Data()
	if x.Remote != nil {
		return x.Remote == y.Remote
	}
	return x.At(x.Offset) == y.At(y.Offset)
}

// rowUpdates write a row of a matrix at a position, which is a scalar.
var rowUpdates = map[string]func(cache, row, at tensor) tensor{
	"At":     func(cache, row, _ tensor) tensor { return cache.With(row, weft.At(2)) },
	"Range":  func(cache, row, _ tensor) tensor { return cache.With(row.Mul(2), weft.Range(1, 3)) },
	"Window": func(cache, row, at tensor) tensor { return cache.With(row, weft.Window(at, 1)) },
	"Pick":   func(cache, row, at tensor) tensor { return cache.With(row, weft.Pick(at.Reshape(1))) },
	"Put":    func(cache, row, at tensor) tensor { return cache.PutAlongAxis(at.BroadcastTo(1, 4), row, 0) },
	"twice": func(cache, row, at tensor) tensor {
		return cache.With(row, weft.Window(at, 1)).With(row.Neg(), weft.Window(at.Add(1), 1))
	},
	"reshaped": func(cache, row, at tensor) tensor {
		return cache.Reshape(-1).With(row, weft.Window(at.Mul(4), 4)).Reshape(-1, 4)
	},
}

func TestAnUpdateOfADonatedInputIsWrittenInPlace(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *weft.Device) {
		for name, update := range rowUpdates {
			f := weft.Compile(func(in []tensor) tensor { return update(in[0], in[1], in[2]) }, weft.On(d))
			cache, row, at := counted(6, 4).To(d), vec(-1, -2, -3, -4), weft.From(3)
			want := update(counted(6, 4), row, at)

			kept, err := f.Run(t.Context(), []tensor{cache, row, at}, weft.Donate(row))
			noError(t, err)
			wantSame(t, kept, want.To(d))
			wantSame(t, cache, counted(6, 4).To(d))

			got, err := f.Run(t.Context(), []tensor{cache, row, at}, weft.Donate(cache))
			noError(t, err)
			wantSame(t, got, want.To(d))
			if !sameMemory(got, cache) {
				t.Errorf("%s: the result has memory of its own", name)
			}
		}
	})
}

func TestTheWorkOfADonatedUpdateIsIndependentOfTheCache(t *testing.T) {
	types := weft.Types{
		"cache": weft.Shaped(weft.Float64, "rows", 4),
		"row":   weft.Shaped(weft.Float64, 4),
		"at":    weft.Shaped(weft.Int64),
	}
	for name, update := range rowUpdates {
		g, err := weft.NewGraph(types, func(in weft.Values) weft.Values {
			return weft.Values{"y": update(in["cache"], in["row"], in["at"])}
		})
		noError(t, err)
		work := func(rows int) [2]int {
			p := spy.On(g)
			in := weft.Values{"cache": counted(rows, 4), "row": counted(4), "at": weft.From(3)}
			_, err := p.Run(t.Context(), in, true)
			noError(t, err)
			record := p.Take()
			return [2]int{record.Written, record.Allocated}
		}
		if small, large := work(64), work(16384); small != large || small[0] == 0 {
			t.Errorf("%s: the elements written and bytes allocated are %v for 64 rows, and %v for 16,384",
				name, small, large)
		}
	}
}

func TestDonationNeverChangesAResult(t *testing.T) {
	set := func(x tensor) tensor { return x.With(-1, weft.At(1)) }
	functions := map[string]func(a, b tensor) []tensor{
		"update":                func(a, b tensor) []tensor { return []tensor{set(a), b} },
		"both updated":          func(a, b tensor) []tensor { return []tensor{set(a), b.With(a.Sum(), weft.At(2))} },
		"old value read later":  func(a, b tensor) []tensor { return []tensor{set(a).Add(a), b} },
		"old value summed":      func(a, b tensor) []tensor { return []tensor{set(a), a.Sum().Add(b)} },
		"old value returned":    func(a, _ tensor) []tensor { return []tensor{set(a), a} },
		"old value first":       func(a, _ tensor) []tensor { return []tensor{a, set(a)} },
		"returned twice":        func(a, _ tensor) []tensor { return []tensor{set(a), set(a), a.Flip(0)} },
		"two versions":          func(a, _ tensor) []tensor { return []tensor{set(a), a.With(-2, weft.At(0))} },
		"each version returned": func(a, _ tensor) []tensor { return []tensor{set(a), set(a).With(-2, weft.At(0))} },
		"from itself":           func(a, _ tensor) []tensor { return []tensor{a.With(a.Flip(0), weft.All())} },
		"shifted": func(a, _ tensor) []tensor {
			return []tensor{a.With(a.Slice(weft.Range(0, 3)), weft.Range(1, 4))}
		},
		"update read": func(a, b tensor) []tensor { return []tensor{set(a).MatMul(b), set(a).Transpose()} },
		"swapped":     func(a, b tensor) []tensor { return []tensor{b, a} },
		"joined": func(a, b tensor) []tensor {
			return []tensor{weft.Concat(0, a, b), weft.Concat(1, a, a), a}
		},
		"joined and set": func(a, b tensor) []tensor {
			return []tensor{weft.Concat(1, a, b), set(a), set(weft.Concat(1, a, b))}
		},
		"shape from data": func(a, b tensor) []tensor { return []tensor{set(a), b.Unique(), a.Sum(), set(b)} },
		"positions picked": func(a, b tensor) []tensor {
			return []tensor{a.With(b, weft.Pick(a.ArgMin(weft.Axes(1))))}
		},
	}
	inputs := map[string]func(x tensor) (a, b tensor){
		"apart": func(x tensor) (a, b tensor) { return x.Slice(weft.Range(0, 4)), x.Slice(weft.Range(4, 8)) },
		"own": func(x tensor) (a, b tensor) {
			return x.Slice(weft.Range(0, 4)).Clone(), x.Slice(weft.Range(4, 8)).Neg()
		},
		"overlapping": func(x tensor) (a, b tensor) { return x.Slice(weft.Range(0, 4)), x.Slice(weft.Range(1, 5)) },
		"one tensor": func(x tensor) (a, b tensor) {
			a = x.Slice(weft.Range(0, 4)).Clone()
			return a, a
		},
		"strided": func(x tensor) (a, b tensor) {
			return x.Slice(weft.All().Step(2)), x.Slice(weft.All().Step(-2)).Clone()
		},
		"broadcast": func(x tensor) (a, b tensor) {
			return x.Slice(weft.At(0)).BroadcastTo(4, 4), x.Slice(weft.Range(4, 8))
		},
	}
	onEachDevice(t, func(t *testing.T, d *weft.Device) {
		for name, fn := range functions {
			f := weft.Compile(func(in []tensor) []tensor { return fn(in[0], in[1]) }, weft.On(d))
			for kind, split := range inputs {
				t.Run(name+"/"+kind, func(t *testing.T) {
					a, b := split(counted(8, 4).To(d))
					got, err := f.Run(t.Context(), []tensor{a, b}, weft.Donate())
					noError(t, err)
					// The caller owns each output, so a write to one changes no other.
					for i, want := range fn(split(counted(8, 4))) {
						wantSame(t, got[i], want.To(d))
						noError(t, got[i].Assign(99))
					}
				})
			}
		}
	})
}

func TestReadOnlyMemoryIsNeverTaken(t *testing.T) {
	f := weft.Compile(func(x tensor) tensor { return x.With(-1, weft.At(0)) })
	picked := counted(8).Slice(weft.Pick([]int{3, 4}))
	got, err := f.Run(t.Context(), picked, weft.Donate())
	noError(t, err)
	wantNumbers(t, got, -1, 4)
	wantNumbers(t, picked, 3, 4)
}

func TestADonatedViewIsWrittenOnlyWithinItself(t *testing.T) {
	f := weft.Compile(func(x tensor) []tensor { return []tensor{weft.Concat(0, x, vec(-1))} })
	whole := counted(5)
	got, err := f.Run(t.Context(), whole.Slice(weft.Range(1, 3)), weft.Donate())
	noError(t, err)
	wantNumbers(t, got[0], 1, 2, -1)
	wantNumbers(t, whole.Slice(weft.Pick([]int{0, 3, 4})), 0, 3, 4)
}

// appending returns a program that joins a row to a past along the middle axis, and reads the result.
func appending(t *testing.T, element weft.DType, d *weft.Device) func(_, _ tensor, _ ...weft.RunOption) weft.Values {
	types := weft.Types{"past": weft.Shaped(element, 2, "n", 3), "row": weft.Shaped(element, 2, 1, 3)}
	g, err := weft.NewGraph(types, func(in weft.Values) weft.Values {
		present := weft.Concat(1, in["past"], in["row"])
		return weft.Values{"present": present, "matches": present.Equal(in["row"]).Sum(weft.Axes(1))}
	})
	noError(t, err)
	p, err := g.Compile(t.Context(), weft.On(d))
	noError(t, err)
	return func(past, row tensor, opts ...weft.RunOption) weft.Values {
		out, err := p.Run(t.Context(), weft.Values{"past": past, "row": row}, opts...)
		noError(t, err)
		return out
	}
}

func TestADonatedPastGrowsInPlace(t *testing.T) {
	const tokens = 900
	rows := map[weft.DType]func(i int) tensor{
		weft.Float64: func(i int) tensor { return counted(2, 1, 3).Add(i % 7) },
		weft.String:  func(i int) tensor { return weft.From(fmt.Sprint("token ", i%7)).BroadcastTo(2, 1, 3) },
	}
	onEachDevice(t, func(t *testing.T, d *weft.Device) {
		for element, row := range rows {
			run := appending(t, element, d)
			past, want, moves := weft.Zeros(element, 2, 0, 3), weft.Zeros(element, 2, 0, 3), 0
			for i := range tokens {
				out := run(past, row(i), weft.Donate(past))
				if i == 0 || !sameMemory(out["present"], past) {
					moves++
				}
				past, want = out["present"], weft.Concat(1, want, row(i))
				wantNumbers(t, past.Equal(want.To(d)).All(), 1)
				wantSame(t, out["matches"], want.Equal(row(i)).Sum(weft.Axes(1)).To(d))
			}
			if onHost := slices.Contains([]string{"cpu", "portable"}, d.Name()); onHost && moves > 3 {
				t.Errorf("%v: the cache moved %d times in %d tokens", element, moves, tokens)
			}
		}
	})
}

func TestTwoContinuationsOfOnePastStayApart(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *weft.Device) {
		run, row := appending(t, weft.Float64, d), func(x int) tensor { return weft.Full(x, weft.Float64, 2, 1, 3) }
		past := run(counted(2, 4, 3), row(1), weft.Donate())["present"]
		var got []tensor
		for x, opts := range [][]weft.RunOption{nil, {weft.Donate()}, {weft.Donate()}, nil} {
			got = append(got, run(past, row(x), opts...)["present"])
		}
		for x, present := range got {
			wantSame(t, present, weft.Concat(1, counted(2, 4, 3), row(1), row(x)).To(d))
		}
	})
}

func TestASliceGrowsOverItsWholeOnlyIfThatIsDonatedToo(t *testing.T) {
	host, err := weft.OpenDevice("cpu")
	noError(t, err)
	run, row := appending(t, weft.Float64, host), weft.Full(-1, weft.Float64, 2, 1, 3)
	for name, c := range map[string]struct {
		first, end     int
		whole, inPlace bool
	}{
		"the start":       {0, 3, true, true},
		"nothing":         {0, 0, true, true},
		"the start alone": {0, 3, false, false},
		"the middle":      {1, 3, true, false},
	} {
		whole := run(counted(2, 4, 3), row.Neg(), weft.Donate())["present"]
		cut, rest := whole.Slice(weft.All(), weft.Range(c.first, c.end)), whole.Slice(weft.All(), weft.Range(c.end, 5))
		want, wantRest, donation := weft.Concat(1, cut, row), rest.Clone(), weft.Donate()
		if c.whole {
			donation = weft.Donate(cut, whole)
		}
		got := run(cut, row, donation)["present"]
		wantSame(t, got, want)
		if sameMemory(got, whole) != c.inPlace {
			t.Errorf("%s: in place is %v", name, !c.inPlace)
		}
		if !c.whole {
			wantSame(t, rest, wantRest)
		}
	}
}

func TestDonatedStringsAreUpdatedInPlace(t *testing.T) {
	words := weft.FromSlice([]string{"a", "b", "c"})
	f := weft.Compile(func(x tensor) tensor { return x.With("z", weft.At(1)) })
	got, err := f.Run(t.Context(), words, weft.Donate())
	noError(t, err)
	if list, _ := weft.ToSlice[string](got); !slices.Equal(list, []string{"a", "z", "c"}) || !sameMemory(got, words) {
		t.Errorf("got %q, in the input's memory: %v", list, sameMemory(got, words))
	}
}

func TestRunIntoTakesDonatedInputs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *weft.Device) {
		f := weft.Compile(func(in []tensor) []tensor {
			return []tensor{in[0].With(-1, weft.At(1)), in[1].Neg(), weft.Concat(0, in[2], in[1])}
		}, weft.On(d))
		fresh := func(n int) tensor { return weft.Zeros(weft.Float64, n).To(d) }
		for name, destinations := range map[string]func(a, b tensor) []tensor{
			"own":      func(a, b tensor) []tensor { return []tensor{a, b, fresh(4)} },
			"swapped":  func(a, b tensor) []tensor { return []tensor{b, a, fresh(4)} },
			"reversed": func(a, b tensor) []tensor { return []tensor{a.Flip(0), b, fresh(4).Flip(0)} },
			"new":      func(_, _ tensor) []tensor { return []tensor{fresh(3), fresh(3), fresh(4)} },
		} {
			t.Run(name, func(t *testing.T) {
				a, b := vec(1, 2, 3).To(d), vec(4, 5, 6).To(d)
				dst := destinations(a, b)
				noError(t, f.RunInto(t.Context(), dst, []tensor{a, b, vec(7).To(d)}, weft.Donate()))
				wantNumbers(t, dst[0], 1, -1, 3)
				wantNumbers(t, dst[1], -4, -5, -6)
				wantNumbers(t, dst[2], 7, 4, 5, 6)
			})
		}
	})
}

// BenchmarkCacheRow writes one row of a donated cache, whose length should not matter.
func BenchmarkCacheRow(b *testing.B) {
	write := weft.Compile(func(in [3]tensor) tensor { return in[0].With(in[1], weft.Window(in[2], 1)) })
	for _, rows := range []int{64, 16384} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			in := [3]tensor{weft.Zeros(weft.Float32, rows, 512), weft.Ones(weft.Float32, 512), weft.From(rows / 2)}
			for b.Loop() {
				var err error
				if in[0], err = write.Run(b.Context(), in, weft.Donate(in[0])); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
