package dtype

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/fault"
)

// The table of jax.numpy.promote_types. The first row names the columns.
const promotions = `
b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
i8  i8  i16 i32 i64 i16 i32 i64 f64 f16 bf  f32 f64
i16 i16 i16 i32 i64 i16 i32 i64 f64 f16 bf  f32 f64
i32 i32 i32 i32 i64 i32 i32 i64 f64 f16 bf  f32 f64
i64 i64 i64 i64 i64 i64 i64 i64 f64 f16 bf  f32 f64
u8  i16 i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
u16 i32 i32 i32 i64 u16 u16 u32 u64 f16 bf  f32 f64
u32 i64 i64 i64 i64 u32 u32 u32 u64 f16 bf  f32 f64
u64 f64 f64 f64 f64 u64 u64 u64 u64 f16 bf  f32 f64
f16 f16 f16 f16 f16 f16 f16 f16 f16 f16 f32 f32 f64
bf  bf  bf  bf  bf  bf  bf  bf  bf  f32 bf  f32 f64
f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f64
f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64`

// parseRow reads types in the spelling of the promotion table.
func parseRow(row string) []Type {
	short := map[string]Type{
		"b": Bool, "i8": Int8, "i16": Int16, "i32": Int32, "i64": Int64, "u8": Uint8, "u16": Uint16,
		"u32": Uint32, "u64": Uint64, "f16": Float16, "bf": BFloat16, "f32": Float32, "f64": Float64,
	}
	var types []Type
	for _, word := range strings.Fields(row) {
		types = append(types, short[word])
	}
	return types
}

func TestPromotionIsJAXs(t *testing.T) {
	table, types := parseRow(promotions), (Numeric &^ Float8s).Types()
	for i, a := range types {
		for j, b := range types {
			if got, err := Promote(a, b); got != table[i*len(types)+j] || err != nil {
				t.Errorf("%s with %s: got %s, %v, want %s", a, b, got, err, table[i*len(types)+j])
			}
		}
	}
}

func TestPromotionIgnoresOrder(t *testing.T) {
	for _, a := range Numeric.Types() {
		for _, b := range Numeric.Types() {
			for _, c := range Numeric.Types() {
				want, _ := Promote(a, b, c)
				swapped, _ := Promote(b, a, c)
				rotated, _ := Promote(b, c, a)
				if swapped != want || rotated != want {
					t.Errorf("%s, %s, %s promote to %s, %s and %s", a, b, c, want, swapped, rotated)
				}
			}
		}
	}
	if got, _ := Promote(Uint64, Int8, Float16); got != Float16 {
		t.Errorf("integers that join in float64 did not yield to float16: got %s", got)
	}
}

func TestAFloat8YieldsToAnyFloatThatHoldsIt(t *testing.T) {
	for _, c := range [][3]Type{
		{Float8E4M3FN, Int64, Float8E4M3FN}, {Float8E5M2, Float16, Float16}, {Float8E4M3FN, BFloat16, BFloat16},
		{Float8E8M0, Float16, Float32}, {Float8E4M3FN, Float8E4M3FNUZ, Float32}, {Float8E5M2, Float64, Float64},
	} {
		if got, _ := Promote(c[0], c[1]); got != c[2] {
			t.Errorf("%s with %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestStringsMixOnlyWithStrings(t *testing.T) {
	if got, err := Promote(String, String); got != String || err != nil {
		t.Errorf("two strings: got %s, %v", got, err)
	}
	for _, number := range Numeric.Types() {
		_, promoted := Promote(number, String)
		_, bare := String.WithBare(number)
		if !errors.Is(promoted, fault.DType) || !errors.Is(bare, fault.DType) {
			t.Errorf("string with %s: got %v and %v", number, promoted, bare)
		}
	}
}

func TestDerivedTypes(t *testing.T) {
	withBare := func(bare Type) func(Type) Type {
		return func(t Type) Type { result, _ := t.WithBare(bare); return result }
	}
	for _, c := range []struct {
		name string
		f    func(Type) Type
		want string
	}{
		{"a bare bool", withBare(Bool), "b i8 i16 i32 i64 u8 u16 u32 u64 f16 bf f32 f64"},
		{"a bare integer", withBare(Int64), "i64 i8 i16 i32 i64 u8 u16 u32 u64 f16 bf f32 f64"},
		{"a bare float", withBare(Float64), "f32 f32 f32 f32 f64 f32 f32 f32 f64 f16 bf f32 f64"},
		{"Total", Type.Total, "i64 i64 i64 i64 i64 u64 u64 u64 u64 f16 bf f32 f64"},
		{"Wide", Type.Wide, "b i32 i32 i32 i64 u32 u32 u32 u64 f32 f32 f32 f64"},
	} {
		for i, from := range (Numeric &^ Float8s).Types() {
			if got, want := c.f(from), parseRow(c.want)[i]; got != want {
				t.Errorf("%s, %s: got %s, want %s", from, c.name, got, want)
			}
		}
	}
}

func TestReleasedTypesKeepTheirNumbersAndSizes(t *testing.T) {
	released := "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 string"
	sizes := []int{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, strconv.IntSize / 4}
	for i, name := range strings.Fields(released) {
		if typ := Type(i + 1); typ.String() != name || typ.Size() != sizes[i] {
			t.Errorf("type %d is %s, of %d bytes", i+1, typ, typ.Size())
		}
	}
	for n := range math.MaxUint8 + 1 {
		if typ := Type(n); typ.Valid() != (n > 0 && n < Count) || (All|Complexes).Has(typ) != typ.Valid() {
			t.Errorf("type %d and the table disagree", n)
		}
	}
}

func TestNewRowPromotesByItsBitsAndNotByItsNumber(t *testing.T) {
	const e4m3, e5m2 = Type(Count), Type(Count + 1)
	table[e4m3], table[e5m2] = row{"e4m3", 1, float, Float32, 4, 4}, row{"e5m2", 1, float, Float32, 3, 5}
	defer clear(table[Count:])
	for other, want := range map[Type]Type{Int64: e4m3, Float16: Float16, BFloat16: BFloat16, Float64: Float64} {
		if got, _ := Promote(e4m3, other); got != want {
			t.Errorf("with %s: got %s, want %s", other, got, want)
		}
	}
	if got := Join(e4m3, e5m2); got.Size() != 2 {
		t.Errorf("the two join in %s", got)
	}
}

func TestParseAcceptsExactlyTheNames(t *testing.T) {
	for _, want := range All.Types() {
		if got, ok := Parse(want.String()); got != want || !ok {
			t.Errorf("%s parses as %s, %v", want, got, ok)
		}
	}
	for _, name := range []string{"", "invalid", "float", "Int8"} {
		if got, ok := Parse(name); ok {
			t.Errorf("%q parses as %s", name, got)
		}
	}
}

func TestHalvesRoundOnceToNearestEven(t *testing.T) {
	for half, c := range map[Type]struct{ fraction, least, infinity int }{
		Float16: {10, -24, 0x7c00}, BFloat16: {7, -133, 0x7f80},
	} {
		value := func(bits int) float64 {
			binade := max(bits>>c.fraction-1, 0)
			return math.Ldexp(float64(bits-binade<<c.fraction), binade+c.least)
		}
		for bits := range c.infinity {
			if got := HalfToFloat32(half, uint16(bits)); float64(got) != value(bits) {
				t.Fatalf("%s %#x is %v, want %v", half, bits, got, value(bits))
			}
			tie := (value(bits) + value(bits+1)) / 2
			for x, want := range map[float64]int{
				value(bits): bits, math.Nextafter(tie, 0): bits,
				tie: bits + bits&1, math.Nextafter(tie, 2*tie): bits + 1,
			} {
				up, down := HalfFromFloat64(half, x), HalfFromFloat64(half, -x)
				if int(up) != want || down != up|0x8000 {
					t.Fatalf("±%v as %s is %#x and %#x, want %#x", x, half, up, down, want)
				}
			}
		}
		if got := HalfFromFloat64(half, math.NaN()); int(got&0x7fff) <= c.infinity {
			t.Errorf("NaN as %s is %#x", half, got)
		}
	}
}
