package weft_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
)

// hardValues returns tensors of every type with its hardest values, in several layouts.
func hardValues(t testing.TB) (all []tensor) {
	portable, err := weft.OpenDevice("portable")
	noError(t, err)
	nan, inf, zero := math.Float64frombits(0x7ff8<<48), math.Inf(1), math.Copysign(0, -1)
	for _, x := range []tensor{
		weft.From([]bool{true, false, false, true}),
		weft.From([]int8{math.MinInt8, math.MaxInt8}), weft.From([]uint8{0, math.MaxUint8}),
		weft.From([]int16{math.MinInt16, math.MaxInt16}), weft.From([]uint16{0, math.MaxUint16}),
		weft.From([]int32{math.MinInt32, math.MaxInt32}), weft.From([]uint32{0, math.MaxUint32}),
		weft.From([]int64{math.MinInt64, math.MaxInt64 - 1}), weft.From([]uint64{1<<53 + 1, math.MaxUint64}),
		weft.From([]float16.Float16{0x8000, 1, 0x7bff, 0x7c00, 0xfc00, 0x7e00}),
		weft.From([]weft.BF16{0x8000, 1, 0x7f7f, 0x7f80, 0xff80, 0x7fc0}),
		vec(zero, 0.1, nan, -inf, math.SmallestNonzeroFloat32, math.MaxFloat32).Cast(weft.Float32),
		vec(zero, 0.1, nan, inf, math.SmallestNonzeroFloat64, math.MaxFloat64),
		weft.From([]complex128{complex(zero, nan), complex(inf, 0.1), 1, -2i}).Cast(weft.Complex64),
		weft.From([]complex128{complex(nan, zero), complex(math.MaxFloat64, -inf), 0.1, math.Pi * 1i}),
		weft.From([]string{"", "nan", "NaN", "<\"\\\x00\n", "Zoë 😀", "null"}),
	} {
		m := x.Reshape(2, -1)
		all = append(all, x, m.Transpose(), m.Flip(1), x.Slice(weft.At(1)), m.Slice(weft.Range(0, 0)),
			x.BroadcastTo(3, x.Size()), m.To(portable))
	}
	return all
}

func wantIdentical(t testing.TB, got, want tensor) {
	t.Helper()
	content := func(x tensor) any {
		if texts, err := weft.ToSlice[string](x); err == nil {
			return texts
		}
		a, err := bridge.Value(x).Dense()
		noError(t, err)
		return a.Bytes()
	}
	if got.Type().String() != want.Type().String() || !reflect.DeepEqual(content(got), content(want)) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

type record struct {
	Pointer, Absent tensor
	Value           weft.Tensor
	List            []tensor
	ByName          weft.Values
}

func TestEveryBitSurvivesJSONAndGob(t *testing.T) {
	for name, carry := range map[string]func(from, to *record){
		"json": func(from, to *record) {
			data, err := json.Marshal(*from)
			noError(t, err)
			noError(t, json.Unmarshal(data, to))
		},
		"gob": func(from, to *record) {
			var stream bytes.Buffer
			noError(t, gob.NewEncoder(&stream).Encode(from))
			noError(t, gob.NewDecoder(&stream).Decode(to))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var back record // Each round decodes into the tensors of the last.
			for _, x := range hardValues(t) {
				carry(&record{Pointer: x, Value: *x, List: []tensor{x}, ByName: weft.Values{"x": x}}, &back)
				for _, got := range []tensor{back.Pointer, &back.Value, back.List[0], back.ByName["x"]} {
					wantIdentical(t, got, x)
				}
				if back.Absent != nil {
					t.Fatalf("nil came back as %v", back.Absent)
				}
			}
		})
	}
}

func TestJSONIsTheFormOfFiles(t *testing.T) {
	x := weft.From([][]float32{{1.5, float32(math.NaN())}, {3, 4}}).Transpose()
	data, err := json.Marshal([]any{x, weft.Tensor{}, tensor(nil)})
	noError(t, err)
	if want := `[{"dtype":"float32","shape":[2,2],"data":[1.5,3.0,"nan",4.0]},null,null]`; string(data) != want {
		t.Errorf("got %s, want %s", data, want)
	}
}

func TestJSONTakesPlainListsAndNull(t *testing.T) {
	var got record
	const plain = `{"Pointer": null, "Value": null, "List": [[[1], [2]], 0.5, ["a"], [true]]}`
	noError(t, json.Unmarshal([]byte(plain), &got))
	for i, want := range []any{[][]int64{{1}, {2}}, 0.5, []string{"a"}, []bool{true}} {
		wantIdentical(t, got.List[i], weft.From(want))
	}
	wantFailure(t, got.Pointer.Err(), weft.ErrArgument, "nil")
	wantFailure(t, got.Value.Err(), weft.ErrArgument, "nil")
}

func TestBadJSONLeavesTheTensorAsItWas(t *testing.T) {
	x := vec(1, 2)
	for text, kind := range map[string]error{
		``: weft.ErrFormat, `[1,`: weft.ErrFormat, `{}`: weft.ErrFormat, `{"a": [1]}`: weft.ErrFormat,
		`[[1], []]`: weft.ErrShape,
		`{"dtype": "int8", "shape": [2], "data": [1, 128]}`:                    weft.ErrDType,
		`{"dtype": "int8", "shape": [1000000], "data": [1]}`:                   weft.ErrShape,
		`{"dtype": "int8", "shape": [2000000000, 2000000000, 9], "data": [1]}`: weft.ErrLimit,
	} {
		wantFailure(t, x.UnmarshalJSON([]byte(text)), kind)
		wantNumbers(t, x, 1, 2)
	}
}

func TestBinaryIsAnONNXTensor(t *testing.T) {
	// The fields are dims, data_type 1 (float32) and raw_data: a NaN with a payload, and 1.
	const file = "\x08\x02\x10\x01\x4a\x08\x01\x00\xc0\xff\x00\x00\x80\x3f"
	want := weft.From([]float32{math.Float32frombits(0xffc00001), 1})
	data, err := want.MarshalBinary()
	if err != nil || string(data) != file {
		t.Fatalf("got %q, %v", data, err)
	}
	var got weft.Tensor
	noError(t, got.UnmarshalBinary(data))
	for n := range data {
		if got.UnmarshalBinary(data[:n]) == nil {
			t.Errorf("the first %d bytes give %v", n, &got)
		}
	}
	clear(data)
	wantIdentical(t, &got, want)
}

func TestMarshallingFailsWithTheTensorsError(t *testing.T) {
	check := func(x tensor, kind error) {
		t.Helper()
		_, err := json.Marshal(record{Pointer: x})
		wantFailure(t, err, kind)
		wantFailure(t, gob.NewEncoder(new(bytes.Buffer)).Encode(x), kind)
	}
	check(vec(1, 2).Reshape(3), weft.ErrShape)
	var escaped tensor
	ranCompiled(t, func(x tensor) tensor {
		check(x, weft.ErrTrace)
		escaped = x
		return x
	}, vec(1))
	check(escaped, weft.ErrTrace)
	_, err := tensor(nil).MarshalBinary()
	wantFailure(t, err, weft.ErrArgument, "nil")
	_, err = json.Marshal(weft.From("\xff"))
	wantFailure(t, err, weft.ErrUnsupported, "UTF-8")
}

func TestMarshallingKeepsToTheMemoryLimit(t *testing.T) {
	large, err := weft.Zeros(weft.Uint8, 2<<20).MarshalBinary()
	noError(t, err)
	usual := vec().Device()
	small, err := weft.OpenDevice("cpu", weft.MemoryLimit(1<<20))
	noError(t, err)
	noError(t, weft.SetDefaultDevice(small))
	defer func() { noError(t, weft.SetDefaultDevice(usual)) }()

	for _, x := range []tensor{vec(1).BroadcastTo(1 << 26), weft.From(strings.Repeat("a", 1<<16)).BroadcastTo(100)} {
		_, err = x.MarshalJSON()
		wantFailure(t, err, weft.ErrLimit)
		_, err = x.MarshalBinary()
		wantFailure(t, err, weft.ErrLimit)
	}
	wantFailure(t, new(weft.Tensor).UnmarshalBinary(large), weft.ErrLimit)
	wantFailure(t, json.Unmarshal([]byte("["+strings.Repeat("0,", 1<<17)+"0]"), new(weft.Tensor)), weft.ErrLimit)
}

func TestUnmarshallingLeavesWhatSharedTheOldMemory(t *testing.T) {
	data := []float64{1, 2}
	x := weft.Wrap(data)
	others := []tensor{
		weft.Wrap(data), x.Reshape(2), x.Slice(), x.Squeeze(), x.Transpose(), x.BroadcastTo(2), x.Flatten(0, 0),
		x.Cast(weft.Float64), x.To(x.Device()), x.Split(1, 0)[0], weft.BroadcastArrays(x)[0], weft.Einsum("i", x),
	}
	for _, text := range []string{"[3.0, 4.0]", "[[5]]"} {
		noError(t, json.Unmarshal([]byte(text), x))
		for _, other := range others {
			wantIdentical(t, other, vec(1, 2))
		}
	}
	wantIdentical(t, x, weft.From([][]int64{{5}}))
}

func TestUnmarshallingRefusesWhatTheEngineHolds(t *testing.T) {
	fill := func(x tensor) error { return x.UnmarshalJSON([]byte("7")) }
	wantFailure(t, fill(nil), weft.ErrArgument, "nil")
	wantFailure(t, fill(vec(1, 2).Reshape(3)), weft.ErrShape)
	g := graphOf(t, weft.Shaped(weft.Float64, 2), func(x tensor) tensor {
		wantFailure(t, fill(x), weft.ErrTrace)
		return x.Mul(vec(2, 3))
	})
	wantFailure(t, fill(g.Nodes()[0].Inputs[1].Value), weft.ErrReadOnly)
}

func TestAReplacedTensorDoesNotConfuseCompiledCode(t *testing.T) {
	w := counted(1 << 16).Clone()
	tail := w.Slice(weft.Range(-2, weft.End))
	f := weft.Compile(func(x tensor) tensor { return x.Mul(tail).Add(w.Slice(weft.Range(0, 2))) })
	wantNumbers(t, onRows(t, f, 1, 2), 65534, 65536)
	// With the same type and shape it keeps its first value, as after Assign.
	data, err := w.Neg().MarshalBinary()
	noError(t, err)
	noError(t, w.UnmarshalBinary(data))
	wantNumbers(t, onRows(t, f, 2, 2), 65534, 65536)
	// Otherwise it is another tensor, and its old view lies far beyond its end.
	noError(t, json.Unmarshal([]byte("[10, 20]"), w))
	wantNumbers(t, onRows(t, f, 3, 2), 65544, 65555)
}

func TestAReplacedTensorDoesNotConfuseAGradient(t *testing.T) {
	w := weft.From([]int8{-1})
	_, grad := weft.Grad(func(x tensor) tensor {
		x = x.Mul(w)
		noError(t, json.Unmarshal([]byte(`{"dtype": "uint8", "shape": [1], "data": [255]}`), w))
		return x.Mul(w).Sum()
	}, vec(1))
	wantNumbers(t, grad, -255)
}

func TestATypeSurvivesJSON(t *testing.T) {
	for text, typ := range map[string]weft.Type{
		`{"dtype":"float32","shape":["batch",null,3,0]}`: weft.Shaped(weft.Float32, "batch", -1, 3, 0),
		`{"dtype":"string","shape":[]}`:                  weft.Shaped(weft.String),
		`{"dtype":"int8","shape":null}`:                  weft.Unranked(weft.Int8),
		`{"dtype":null,"shape":null}`:                    {},
	} {
		data, err := json.Marshal(typ)
		var back weft.Type
		noError(t, json.Unmarshal([]byte(text), &back))
		if err != nil || string(data) != text || back.String() != typ.String() {
			t.Errorf("%v gives %s, %v, and comes back as %v", typ, data, err, back)
		}
	}
	_, err := json.Marshal(weft.Shaped(weft.Int8, 1.5))
	wantFailure(t, err, weft.ErrArgument)
	for text, kind := range map[string]error{
		`3`: weft.ErrFormat, `{"dtype": "real"}`: weft.ErrDType,
		`{"shape": [1.5]}`: weft.ErrArgument, `{"shape": [-2]}`: weft.ErrArgument, `{"shape": [[1]]}`: weft.ErrArgument,
	} {
		wantFailure(t, json.Unmarshal([]byte(text), new(weft.Type)), kind)
	}
}

// FuzzUnmarshalBinary holds that no input panics, and that what is read is written and read again unchanged.
func FuzzUnmarshalBinary(f *testing.F) {
	for _, x := range hardValues(f) {
		data, err := x.MarshalBinary()
		noError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var x, back weft.Tensor
		if x.UnmarshalBinary(data) != nil {
			return
		}
		data, err := x.MarshalBinary()
		noError(t, err)
		noError(t, back.UnmarshalBinary(data))
		wantIdentical(t, &back, &x)
	})
}
