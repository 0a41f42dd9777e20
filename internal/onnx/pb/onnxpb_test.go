package pb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
)

func elements(a array.Array) (list []any) {
	for i := range a.Size() {
		list = append(list, a.Get(i))
	}
	return list
}

// The files are written out by the rules of protocol buffers: 08 starts a size and 10 the type.
func TestTensorsDecodeFromEachField(t *testing.T) {
	for name, test := range map[string]struct {
		file string
		want []any
	}{
		"packed floats":   {"\x08\x02\x10\x01\x22\x08\x00\x00\x80\x3f\x00\x00\x00\xc0", []any{1.0, -2.0}},
		"unpacked floats": {"\x08\x02\x10\x01\x25\x00\x00\x80\x3f\x25\x00\x00\x00\xc0", []any{1.0, -2.0}},
		"unaligned raw":   {"\x10\x01\x42\x01x\x4a\x04\x00\x00\x80\x3f", []any{1.0}},
		"negative int8":   {"\x10\x03\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", []any{int64(-1)}},
		"float16 bits":    {"\x10\x0a\x28\x80\x78", []any{1.0}},
		"uint32":          {"\x10\x0c\x58\xff\xff\xff\xff\x0f", []any{uint64(1<<32 - 1)}},
		"strings":         {"\x08\x02\x10\x08\x32\x00\x32\x02hi", []any{"", "hi"}},
		"unknown field":   {"\x10\x07\xf8\x07\x01\x38\x05", []any{int64(5)}},
		"no elements":     {"\x08\x00\x10\x01", nil},
	} {
		proto, err := DecodeTensor([]byte(test.file))
		if err != nil {
			t.Fatal(name, err)
		}
		if a, err := proto.Array(); err != nil || !slices.Equal(elements(a), test.want) {
			t.Errorf("%s: got %v, %v, want %v", name, elements(a), err, test.want)
		}
	}
}

func TestRawBoolsBecomeZeroOrOne(t *testing.T) {
	a, err := (&Tensor{Type: DataTypeOf(dtype.Bool), Dims: []int64{2}, Raw: []byte{0, 255}}).Array()
	if err != nil || !bytes.Equal(a.Bytes(), []byte{0, 1}) {
		t.Errorf("got %v, %v", a.Bytes(), err)
	}
}

func TestRawDataDoesNotShareTheFile(t *testing.T) {
	file := []byte("\x08\x02\x10\x02\x4a\x02\x01\x02")
	proto, _ := DecodeTensor(file)
	clear(file)
	if a, err := proto.Array(); err != nil || !bytes.Equal(a.Bytes(), []byte{1, 2}) || &a.Bytes()[0] != &proto.Raw[0] {
		t.Errorf("got %v, %v", a.Bytes(), err)
	}
}

func TestFieldsLongerThanTheWindowAreReadWhole(t *testing.T) {
	want := Tensor{Name: strings.Repeat("name", window), Raw: bytes.Repeat([]byte{1, 2, 3}, window)}
	file := want.Encode()
	var varints, floats []byte
	for i := range window {
		n, x := int64(i)<<(i%64), float32(i)
		want.Int64s, want.Floats = append(want.Int64s, n), append(want.Floats, x)
		varints = binary.AppendUvarint(varints, uint64(n))
		floats = binary.LittleEndian.AppendUint32(floats, math.Float32bits(x))
	}
	const int64Data, floatData, docString = 7, 4, 12
	for number, packed := range map[protowire.Number][]byte{int64Data: varints, floatData: floats, docString: floats} {
		file = protowire.AppendBytes(protowire.AppendTag(file, number, protowire.BytesType), packed)
	}
	got, err := ReadTensor(iotest.HalfReader(bytes.NewReader(file)), len(file))
	if err != nil || !reflect.DeepEqual(got, &want) {
		t.Errorf("the tensor differs, or gives %v", err)
	}
}

func TestFileThatEndsEarlyOrFailsIsAnError(t *testing.T) {
	file := (&Tensor{Dims: []int64{300}, Type: 2, Name: "a name", Raw: make([]byte, 300)}).Encode()
	broken := errors.New("the disk is broken")
	for end := range len(file) {
		if _, err := ReadTensor(bytes.NewReader(file[:end]), len(file)); !errors.Is(err, fault.Format) {
			t.Fatalf("ending at %d gives %v", end, err)
		}
		r := io.MultiReader(bytes.NewReader(file[:end]), iotest.ErrReader(broken))
		if _, err := ReadTensor(r, len(file)); !errors.Is(err, broken) {
			t.Fatalf("failing at %d gives %v", end, err)
		}
	}
}

func TestClaimedSizesAreCheckedAgainstTheData(t *testing.T) {
	for _, test := range []struct {
		tensor Tensor
		kind   error
	}{
		{Tensor{Type: 1, Dims: []int64{1 << 24}, Raw: make([]byte, 4)}, fault.Format},
		{Tensor{Type: 3, Dims: []int64{1 << 24}}, fault.Format},
		{Tensor{Type: 1, Dims: []int64{1 << 32, 1 << 32}}, fault.Limit},
		{Tensor{Type: 1, Dims: []int64{-1}}, fault.Shape},
		{Tensor{Type: 14}, fault.Unsupported},
	} {
		if _, err := test.tensor.Array(); !errors.Is(err, test.kind) {
			t.Errorf("%v%v gives %v, want %v", test.tensor.Type, test.tensor.Dims, err, test.kind)
		}
	}
}

func TestSparseIndicesArePositionsOrCoordinates(t *testing.T) {
	dense := func(dims []int, indices ...int64) (array.Array, error) {
		values := FromArray("", array.Wrap([]float32{5, 6}, []int{2}))
		s := SparseTensor{values, FromArray("", array.Wrap(indices, dims)), []int64{2, 2}}
		return s.Array(func(dtype.Type, []int) error { return nil })
	}
	flat, _ := dense([]int{2}, 1, 2)
	rows, _ := dense([]int{2, 2}, 0, 1, 1, 0)
	if want := []any{0.0, 5.0, 6.0, 0.0}; !slices.Equal(elements(flat), want) || !slices.Equal(elements(rows), want) {
		t.Errorf("got %v and %v, want %v", elements(flat), elements(rows), want)
	}
	if _, err := dense([]int{2, 2}, 0, 2, 1, 0); !errors.Is(err, fault.Format) {
		t.Errorf("a coordinate out of range gives %v", err)
	}
}

func TestEncodingKeepsZerosThatMeanSomething(t *testing.T) {
	m := &Model{Graph: &Graph{
		Nodes: []*Node{{Inputs: []string{""}, Attributes: []*Attribute{{Name: "a", Kind: KindInt}}}},
	}}
	const want = "\x3a\x0e\x0a\x0c\x0a\x00\x2a\x08\x0a\x01a\x18\x00\xa0\x01\x02"
	if got := m.Encode(); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if back, err := DecodeModel([]byte(want)); err != nil || !reflect.DeepEqual(back, m) {
		t.Errorf("reading it back gives %v, %v", back, err)
	}
}
