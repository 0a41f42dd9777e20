package tensorio_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/tensorio"
)

var allFormats = []tensorio.Format{
	tensorio.NPY, tensorio.NPZ, tensorio.Safetensors, tensorio.CSV, tensorio.TSV,
	tensorio.JSON, tensorio.TensorProto, tensorio.PNG, tensorio.JPEG, tensorio.WebP,
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// describe prints values without the help of any codec, as in "x=int8[2] [1 2]".
func describe(values weft.Values) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		a := must(bridge.Value(values[name]).Array())
		var elements []any
		for offset := range a.Offsets() {
			elements = append(elements, a.Get(offset))
		}
		parts = append(parts, strings.TrimPrefix(fmt.Sprintf("%s=%s%v %v", name, a.DType, a.Shape, elements), "="))
	}
	return strings.Join(parts, "; ")
}

func alone(t *weft.Tensor) weft.Values { return weft.Values{tensorio.Unnamed: t} }

func encode(f tensorio.Format, values weft.Values, opts ...tensorio.WriteOption) string {
	var b strings.Builder
	return must(&b, tensorio.Write(&b, f, values, opts...)).String()
}

func checkRead(t *testing.T, f tensorio.Format, file, want string, opts ...tensorio.ReadOption) {
	t.Helper()
	values, err := tensorio.Read(strings.NewReader(file), f, opts...)
	if got := describe(values); err != nil || got != want {
		t.Errorf("%s %.200q:\ngot  %s, %v\nwant %s", f, file, got, err, want)
	}
}

func checkError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) || len(err.Error()) > 400 {
		t.Errorf("got the error %.500v, want a short one of the kind %q with %q", err, kind, words)
	}
}

func checkRefusal(t *testing.T, f tensorio.Format, file string, kind error, words string, opts ...tensorio.ReadOption) {
	t.Helper()
	_, err := tensorio.Read(strings.NewReader(file), f, opts...)
	checkError(t, err, kind, words)
}

// extremes returns a matrix of each type, under the type's name.
func extremes() weft.Values {
	floats := weft.FromSlice([]float64{math.Copysign(0, -1), 0.1, math.NaN(), math.Inf(1), math.Inf(-1), -6e-8}, 2, 3)
	complexes, values := weft.Complex(floats, floats.Flip()), weft.Values{}
	for _, t := range []*weft.Tensor{
		weft.From([][]bool{{true, false}, {false, true}}),
		weft.From([][]int8{{math.MinInt8, math.MaxInt8}}), weft.From([][]uint8{{0, math.MaxUint8}}),
		weft.From([][]int16{{math.MinInt16, math.MaxInt16}}), weft.From([][]uint16{{0, math.MaxUint16}}),
		weft.From([][]int32{{math.MinInt32, math.MaxInt32}}), weft.From([][]uint32{{0, math.MaxUint32}}),
		weft.From([][]int64{{math.MinInt64, math.MaxInt64}}), weft.From([][]uint64{{0, math.MaxUint64}}),
		floats.Cast(weft.Float16), floats.Cast(weft.BFloat16), floats.Cast(weft.Float32), floats,
		complexes.Cast(weft.Complex64), complexes,
		weft.From([][]string{{"Zoë 😀", ""}, {`a,"b"`, "two\nlines"}}),
	} {
		values[t.DType().String()] = t
	}
	return values
}

// lacking has the types that a format cannot hold.
var lacking = map[tensorio.Format][]weft.DType{
	tensorio.Safetensors: {weft.String, weft.Complex128},
	tensorio.CSV:         {weft.Complex64, weft.Complex128},
	tensorio.TSV:         {weft.Complex64, weft.Complex128},
}

func TestEveryTypeAndShapeSurvivesEveryFormat(t *testing.T) {
	for _, f := range allFormats[:7] {
		table := f == tensorio.CSV || f == tensorio.TSV
		for _, x := range extremes() {
			if slices.Contains(lacking[f], x.DType()) {
				continue
			}
			views := []*weft.Tensor{x, x.Transpose(), x.Slice(weft.Range(-1, weft.End))}
			if !table {
				views = append(views, x.Slice(weft.At(0), weft.At(1)), x.Slice(weft.Range(0, 0)), x.Slice(weft.At(0)))
			}
			for _, view := range views {
				name, want := "x", view
				if table || f == tensorio.NPY {
					name = tensorio.Unnamed
				}
				if x.DType() == weft.BFloat16 && (f == tensorio.NPY || f == tensorio.NPZ) {
					want = view.Cast(weft.Float32)
				}
				checkRead(t, f, encode(f, weft.Values{name: view}),
					describe(weft.Values{name: want}), tensorio.ParseAs(x.DType()))
			}
		}
	}
}

func TestSharedCases(t *testing.T) {
	root := os.Getenv("WEFT_CASES")
	if root == "" {
		t.Skip("WEFT_CASES does not name the folder of cases")
	}
	paths := must(filepath.Glob(filepath.Join(root, "pitfalls", "files", "*")))
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		if strings.HasSuffix(path, ".want.json") {
			continue
		}
		wanted := must(os.ReadFile(strings.TrimSuffix(path, filepath.Ext(path)) + ".want.json"))
		loaded := encode(tensorio.JSON, must(tensorio.Load(path)))
		var got, want any
		err := errors.Join(json.Unmarshal([]byte(loaded), &got), json.Unmarshal(wanted, &want))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, %v, want %s", path, loaded, err, wanted)
		}
	}
}

func TestNamesAreSelectedAndKeepTheirOrder(t *testing.T) {
	values := weft.Values{"a": weft.From(1), "b/c:0": weft.From(2), "z": weft.From(3)}
	for _, f := range []tensorio.Format{tensorio.NPZ, tensorio.JSON} {
		var order []string
		checkRead(t, f, encode(f, values, tensorio.InOrder("z", "absent", "z")),
			describe(values), tensorio.RecordOrder(&order))
		if !slices.Equal(order, []string{"z", "a", "b/c:0"}) {
			t.Errorf("%s: the order is %q", f, order)
		}
	}
	for _, f := range []tensorio.Format{tensorio.NPZ, tensorio.JSON, tensorio.Safetensors} {
		checkRead(t, f, encode(f, values), "b/c:0=int64[] [2]", tensorio.Select("b/c:0"))
		checkRefusal(t, f, encode(f, values),
			weft.ErrArgument, `no tensor "q": the file holds "a", "b/c:0", "z"`, tensorio.Select("q"))
	}
	taken := weft.Values{tensorio.Unnamed: weft.From(1), "arr_0": weft.From(2)}
	checkRead(t, tensorio.NPZ, encode(tensorio.NPZ, taken), "arr_0=int64[] [2]; arr_1=int64[] [1]")
}

func TestReadTakesStreamsAndStartsWhereTheReaderStands(t *testing.T) {
	file := encode(tensorio.NPZ, weft.Values{"x": weft.From(7)})
	advanced := strings.NewReader("??" + file)
	must(advanced.Seek(2, io.SeekStart))
	for _, r := range []io.Reader{bytes.NewBufferString(file), advanced} {
		if got := describe(must(tensorio.Read(r, tensorio.NPZ))); got != "x=int64[] [7]" {
			t.Errorf("%T: got %s", r, got)
		}
	}
}

func TestFailedSaveLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.NPZ")
	if err := tensorio.Save(path, weft.Values{"a": weft.From(1), "b": weft.From(2)}); err != nil {
		t.Fatal(err)
	}
	err := tensorio.Save(path, weft.Values{"a": weft.Zeros(weft.Int8, 1<<20), "b": weft.From("\x00")})
	checkError(t, err, weft.ErrUnsupported, `out.NPZ: tensor "b": NumPy cannot hold`)
	if got := describe(alone(must(tensorio.LoadTensor(path, tensorio.Select("b"))))); got != "int64[] [2]" {
		t.Errorf("got %s", got)
	}
	_, err = tensorio.LoadTensor(path)
	checkError(t, err, weft.ErrArgument, `holds "a", "b": pick one`)
}

func TestWriteRefusesWhatAFormatCannotHold(t *testing.T) {
	x := weft.From([]int{1, 2})
	for _, c := range []struct {
		format tensorio.Format
		values weft.Values
		kind   error
		words  string
	}{
		{tensorio.NPY, weft.Values{"a": x, "b": x}, weft.ErrArgument, "one tensor, not 2"},
		{tensorio.TensorProto, nil, weft.ErrArgument, "one tensor, not 0"},
		{tensorio.Safetensors, alone(weft.From("a")), weft.ErrUnsupported, "strings"},
		{tensorio.Safetensors, alone(weft.From(1i)), weft.ErrUnsupported, "cannot hold complex128"},
		{tensorio.CSV, weft.Values{"z": weft.From(1i)}, weft.ErrUnsupported, `"z": a table cannot hold complex128`},
		{tensorio.Safetensors, weft.Values{"__metadata__": x}, weft.ErrUnsupported, "the name"},
		{tensorio.JSON, alone(weft.From("\xff")), weft.ErrUnsupported, "not UTF-8"},
		{tensorio.JSON, weft.Values{"a": nil}, weft.ErrArgument, "nil"},
		{tensorio.JSON, alone(x.Reshape(3)), weft.ErrShape, "reshape"},
		{tensorio.CSV, alone(x.Reshape(1, 1, 2)), weft.ErrShape, "more than two axes"},
		{tensorio.CSV, weft.Values{"a": x, "b": weft.From(1)}, weft.ErrShape, `"b" has 1 rows`},
		{tensorio.CSV, nil, weft.ErrShape, "one column"},
		{tensorio.PNG, alone(x), weft.ErrUnsupported, "read but not written"},
		{"xlsx", alone(x), weft.ErrUnsupported, "csv"},
	} {
		checkError(t, tensorio.Write(io.Discard, c.format, c.values), c.kind, c.words)
	}
}

func TestFilesWithoutDataAreRefusedInEveryFormat(t *testing.T) {
	for _, f := range allFormats {
		checkRefusal(t, f, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
			weft.ErrFormat, "Git LFS pointer")
		checkRefusal(t, f, "", weft.ErrFormat, "empty")
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	x := weft.Values{"x": weft.From([]float32{1, 2, 3})}
	for _, f := range []tensorio.Format{
		tensorio.NPY, tensorio.NPZ, tensorio.Safetensors, tensorio.JSON, tensorio.TensorProto,
	} {
		file := strings.TrimSuffix(encode(f, x), "\n")
		for n := range len(file) {
			if values, err := tensorio.Read(strings.NewReader(file[:n]), f); err == nil {
				t.Errorf("%s cut to %d bytes gives %s", f, n, describe(values))
			}
		}
	}
}

func Example() {
	file := strings.NewReader("Prices\n\nitem;price\ntea;2,5\ncake;\njam;4\n")
	values, err := tensorio.Read(file, tensorio.CSV, tensorio.Select("price"), tensorio.ParseAs(weft.Float32))
	if err == nil {
		err = tensorio.Write(os.Stdout, tensorio.JSON, values)
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output: {"price": {"dtype": "float32", "shape": [3], "data": [2.5, "nan", 4.0]}}
}
