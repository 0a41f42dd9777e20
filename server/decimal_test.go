package server

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// agrees reports whether parseDecimal takes a text, and holds that it then gives what strconv does.
func agrees(t *testing.T, text string) bool {
	got, n := parseDecimal([]byte(text))
	if n == 0 {
		return false
	}
	want, err := strconv.ParseFloat(text[:n], 32)
	if err != nil || math.Float32bits(got) != math.Float32bits(float32(want)) || !endsWord[text[n]] {
		t.Fatalf("%q gives %v for %q, want %v, %v", text, got, text[:n], want, err)
	}
	return true
}

func TestDecimalsAreRoundedAsStrconvDoes(t *testing.T) {
	const count = 100_000
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range count {
		x := float32(random.NormFloat64() * math.Pow10(random.IntN(8)-2))
		if agrees(t, strconv.FormatFloat(float64(x), 'f', -1, 64)+",") {
			taken++
		}
		// Two roundings go wrong just beside the middle of two floats.
		middle := (float64(x) + float64(math.Nextafter32(x, 0))) / 2
		agrees(t, strconv.FormatFloat(middle, 'f', random.IntN(20), 64)+"]")
	}
	if taken < count*9/10 {
		t.Errorf("only %d of %d are taken", taken, count)
	}
}

func FuzzDecimal(f *testing.F) {
	for _, text := range []string{
		"-0.0,", "16777217]", "0.1234567890123456789 ", "1.e5,", "-,", "18446744073709551616.5,",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}
