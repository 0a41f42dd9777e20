package tensorio_test

import (
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

var jsonFiles = map[string]string{
	`7`:                               "int64[] [7]",
	"\ufeff [[1, 2],\r\n[3, 4]]\n":    "int64[2 2] [1 2 3 4]",
	`[9007199254740993]`:              "int64[1] [9007199254740993]",
	`[1, 2.0, 1e2, -0.0]`:             "float64[4] [1 2 100 -0]",
	`[1, "nan", null, "-inf", "inf"]`: "float64[5] [1 NaN NaN -Inf +Inf]",
	`[1, NaN, Infinity,-Infinity]`:    "float64[4] [1 NaN +Inf -Inf]",
	`{"NaN": NaN, "b": "Infinity?"}`:  "NaN=float64[] [NaN]; b=string[] [Infinity?]",
	`[true, false]`:                   "bool[2] [true false]",
	`["a]\"", "nan", "\u00e9"]`:       `string[3] [a]" nan é]`,
	`[[], []]`:                        "float64[2 0] []",
	`{}`:                              "",
	`{"shape": [2], "data": [1.5]}`:   "data=float64[1] [1.5]; shape=int64[1] [2]",
	typed("uint64", "", "18446744073709551615"):            "uint64[] [18446744073709551615]",
	typed("int8", "2, 1", "[1], [-128]"):                   "int8[2 1] [1 -128]",
	typed("int64", "2", "1e3, 9007199254740993.0"):         "int64[2] [1000 9007199254740993]",
	typed("complex64", "2", `[1, -2.5], ["nan", "-inf"]`):  "complex64[2] [(1-2.5i) (NaN-Infi)]",
	typed("complex128", "2, 1", "[[1, 2]], [[3, 4]]"):      "complex128[2 1] [(1+2i) (3+4i)]",
	`{"a": ` + typed("string", "1", `"inf"`) + `, "b": 2}`: "a=string[1] [inf]; b=int64[] [2]",
}

func typed(dtype, dims, data string) string {
	return `{"dtype": "` + dtype + `", "shape": [` + dims + `], "data": [` + data + `]}`
}

func TestJSONForms(t *testing.T) {
	for file, want := range jsonFiles {
		checkRead(t, tensorio.JSON, file, want)
	}
}

func TestParseAsTypesOnlyUntypedData(t *testing.T) {
	file := `{"a": [1], "b": [1], "c": ` + typed("int8", "", "1") + `}`
	checkRead(t, tensorio.JSON, file, "a=bool[1] [true]; b=float16[1] [1]; c=int8[] [1]",
		tensorio.ParseAs(weft.Bool, "a"), tensorio.ParseAs(weft.Float16))
	checkRefusal(t, tensorio.JSON, file, weft.ErrDType, "ParseAs", tensorio.ParseAs(99))
}

func TestUntypedNumbersAreNotGuessedToBePairs(t *testing.T) {
	for f, file := range map[tensorio.Format]string{tensorio.JSON: "[[1, 2]]", tensorio.CSV: "1,2\n"} {
		checkRefusal(t, f, file, weft.ErrDType, "read the parts as floats", tensorio.ParseAs(weft.Complex64))
	}
}

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	for dtype, values := range map[string][]string{
		"bool":  {"2", "-1", "0.5"},
		"int8":  {"128", "-129", "1.5", `"nan"`, "null", `"1"`, "NaN", "-Infinity"},
		"uint8": {"256", "-1"},
		"int64": {
			"9223372036854775808", "-9223372036854775809", "1.0000000000000000001", "1e999999999", "1e-999999999",
		},
		"uint64":  {"18446744073709551616", "1e20"},
		"float16": {"65520"},
		"float32": {"1e39"},
		"float64": {"1e309", `"a"`},
		"string":  {"1", "null", "NaN"},
	} {
		for _, value := range values {
			checkRefusal(t, tensorio.JSON, typed(dtype, "1", value), weft.ErrDType, "element 0")
		}
	}
}

func TestJSONRefusals(t *testing.T) {
	for _, c := range []struct {
		file  string
		kind  error
		words string
	}{
		{strings.Repeat("[", 50_000), weft.ErrLimit, "nested deeper"},
		{strings.Repeat("[", 33) + strings.Repeat("]", 33), weft.ErrLimit, "nested deeper"},
		{"[1,\n2,\n]", weft.ErrFormat, "line 3"},
		{"[1] [2]", weft.ErrFormat, "line 1"},
		{"[NaN,\n-NaN]", weft.ErrFormat, "line 2"},
		{"[1NaN]", weft.ErrFormat, "line 1"},
		{"[--Infinity]", weft.ErrFormat, "line 1"},
		{"{NaN: 1}", weft.ErrFormat, "line 1"},
		{`["\NaN"]`, weft.ErrFormat, "line 1"},
		{`[NaN, "a"]`, weft.ErrDType, "never mix"},
		{"[\"\xe9\"]", weft.ErrFormat, "UTF-8"},
		{"[[1], [2, 3]]", weft.ErrShape, "ragged"},
		{"[[], 1]", weft.ErrShape, "ragged"},
		{"[1, [2]]", weft.ErrShape, "ragged"},
		{`[1, "a"]`, weft.ErrDType, "never mix"},
		{`[{"a": 1}]`, weft.ErrFormat, "holds an object"},
		{`{"a": 1, "a": 2}`, weft.ErrFormat, `two tensors are named "a"`},
		{`{"dtype": "int8", "data": [1]}`, weft.ErrFormat, `has "dtype", "data"`},
		{typed("complex32", "1", "1"), weft.ErrDType, "complex32"},
		{typed("complex64", "1", "1"), weft.ErrShape, "[re, im]"},
		{typed("complex64", "2", "1, 2"), weft.ErrShape, "has 2 elements"},
		{typed("complex64", "2", "[1, 2], 3"), weft.ErrShape, "ragged"},
		{typed("int8", "100000000", "1"), weft.ErrShape, "100000000 elements"},
		{typed("int8", "2, 1", "[1, 2]"), weft.ErrShape, "[1 2]"},
		{typed("int8", "-1", "1"), weft.ErrShape, "negative"},
		{typed("int8", "null", ""), weft.ErrFormat, "list of sizes"},
	} {
		checkRefusal(t, tensorio.JSON, c.file, c.kind, c.words)
	}
}

func TestJSONHasTheShortestDigitsOfEachType(t *testing.T) {
	x := weft.From([]float64{0.1, math.Copysign(0, -1), 3, 1.0 / 3, math.Inf(-1), 2e-5})
	for dtype, data := range map[weft.DType]string{
		weft.Float64:  `0.1, -0.0, 3.0, 0.3333333333333333, "-inf", 2e-05`,
		weft.Float32:  `0.1, -0.0, 3.0, 0.33333334, "-inf", 2e-05`,
		weft.Float16:  `0.099975586, -0.0, 3.0, 0.33325195, "-inf", 2.002716e-05`,
		weft.BFloat16: `0.100097656, -0.0, 3.0, 0.33398438, "-inf", 2.002716e-05`,
	} {
		got, want := encode(tensorio.JSON, alone(x.Cast(dtype))), typed(dtype.String(), "6", data)+"\n"
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryHalfFloatSurvivesText(t *testing.T) {
	bits := make([]byte, 0, 2<<16)
	for i := range 1 << 16 {
		bits = append(bits, byte(i), byte(i>>8))
	}
	for _, code := range []string{"F16", "BF16"} {
		file := safetensorsFile(`{"x":{"dtype":"`+code+`","shape":[65536],"data_offsets":[0,131072]}}`, string(bits))
		values := must(tensorio.Read(strings.NewReader(file), tensorio.Safetensors))
		back := must(tensorio.Read(strings.NewReader(encode(tensorio.JSON, values)), tensorio.JSON))
		if describe(back) != describe(values) {
			t.Errorf("a value of %s changed", code)
		}
	}
}
