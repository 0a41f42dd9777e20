package pb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
)

// MaxDepth is how deep messages may nest. A subgraph takes three levels.
const MaxDepth = 200

// window is how much of a file the decoder holds at once.
const window = 32 << 10

// lfsPointer starts the text that Git LFS leaves in place of a file.
const lfsPointer = "version https://git-lfs"

var (
	errWire = errors.New("a field is not encoded as its kind of value is")
	errDeep = fault.New(fault.Limit, "messages are nested more than %d deep", MaxDepth)
)

// ReadModel reads a model file of size bytes. The data of each tensor is an
// allocation of its own, so one can be dropped while the others live.
func ReadModel(r io.Reader, size int) (*Model, error) {
	m, err := readFile[Model](r, size, "model")
	if err == nil && m.Graph == nil {
		return nil, fault.New(fault.Format, "not an ONNX model: it has no graph")
	}
	return m, err
}

// ReadTensor reads a tensor file of size bytes.
func ReadTensor(r io.Reader, size int) (*Tensor, error) { return readFile[Tensor](r, size, "tensor") }

// DecodeContainer reads a file that holds a sequence or an optional.
func DecodeContainer(file []byte) (*Container, error) {
	return readFile[Container](bytes.NewReader(file), len(file), "sequence or optional")
}

// DecodeModel is [ReadModel] for a file in memory, which it does not share.
func DecodeModel(file []byte) (*Model, error) { return ReadModel(bytes.NewReader(file), len(file)) }

// DecodeTensor is [ReadTensor] for a file in memory, which it does not share.
func DecodeTensor(file []byte) (*Tensor, error) { return ReadTensor(bytes.NewReader(file), len(file)) }

// IsLFSPointer reports whether a file is the text that Git LFS leaves in place of one.
func IsLFSPointer(file io.ReaderAt) bool {
	start := make([]byte, len(lfsPointer))
	n, _ := file.ReadAt(start, 0) // A file that cannot be read fails when its data is wanted.
	return string(start[:n]) == lfsPointer
}

func readFile[M any](r io.Reader, size int, what string) (*M, error) {
	if size == 0 {
		return nil, fault.New(fault.Format, "not an ONNX %s: the file is empty", what)
	}
	d, m := decoder{bufio.NewReaderSize(r, min(max(size, len(lfsPointer)), window)), what == "model"}, new(M)
	start, err := d.Peek(min(size, len(lfsPointer)))
	if string(start) == lfsPointer {
		return nil, fault.New(fault.Format,
			"the file is a Git LFS pointer, not an ONNX %s: fetch it with git lfs pull", what)
	}
	if err == nil {
		err = d.message(size, reflect.ValueOf(m).Elem(), 0)
	}
	switch {
	case err == nil:
		return m, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.New(fault.Format, "the file is truncated, or is not an ONNX %s: a field runs past its end",
			what)
	case errors.Is(err, errWire):
		return nil, fault.New(fault.Format, "not an ONNX %s: the file is not a protocol buffer of that kind", what)
	default:
		return nil, err
	}
}

var numberings sync.Map

// numbering returns the number of each field of a message.
func numbering(t reflect.Type) []protowire.Number {
	if known, ok := numberings.Load(t); ok {
		return known.([]protowire.Number)
	}
	numbers := make([]protowire.Number, t.NumField())
	for i := range numbers {
		n, _ := strconv.Atoi(t.Field(i).Tag.Get("pb"))
		numbers[i] = protowire.Number(n)
	}
	numberings.Store(t, numbers)
	return numbers
}

// wireType returns how one value of type t is encoded.
func wireType(t reflect.Type) protowire.Type {
	switch t.Kind() {
	case reflect.Int32, reflect.Int64:
		return protowire.VarintType
	case reflect.Float32:
		return protowire.Fixed32Type
	case reflect.Float64:
		return protowire.Fixed64Type
	default:
		return protowire.BytesType
	}
}

// decoder reads a file once, from start to end. Each of its methods consumes the
// size bytes that it is given, and they are known to lie within the file.
type decoder struct {
	*bufio.Reader
	blocks bool // Large raw data goes into blocks.
}

func (d decoder) message(size int, m reflect.Value, depth int) error {
	if depth > MaxDepth {
		return errDeep
	}
	numbers := numbering(m.Type())
	for size > 0 {
		next, err := d.Peek(min(size, 2*binary.MaxVarintLen64))
		if err != nil {
			return err
		}
		f, err := parseField(next, size)
		if err != nil {
			return err
		}
		_, _ = d.Discard(f.header) // Those bytes are in the buffer.
		size -= f.header + f.size
		i := slices.Index(numbers, f.number)
		t, isTensor := m.Addr().Interface().(*Tensor)
		switch {
		case i < 0:
			_, err = d.Discard(f.size)
		case isTensor && d.blocks && f.size >= array.LeastOutside && m.Field(i).Addr().Interface() == &t.Raw:
			t.Block, err = ReadBlock(d.Reader, f.size)
		default:
			err = d.value(f.size, f.wire, m.Field(i), depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// field is one occurrence of a field: header bytes of tag and length, and then size bytes of value.
type field struct {
	number       protowire.Number
	wire         protowire.Type
	header, size int
}

// parseField reads the start of a field, in a message that has left bytes to go.
func parseField(start []byte, left int) (field, error) {
	number, wire, n := protowire.ConsumeTag(start)
	switch {
	case n < 0:
		return field{}, parseError(n)
	case wire == protowire.StartGroupType:
		return field{}, errWire
	case wire != protowire.BytesType:
		size := protowire.ConsumeFieldValue(number, wire, start[n:])
		return field{number, wire, n, size}, parseError(size)
	}
	size, prefix := protowire.ConsumeVarint(start[n:])
	if prefix >= 0 && size > uint64(left-n-prefix) {
		return field{}, io.ErrUnexpectedEOF
	}
	return field{number, wire, n + prefix, int(size)}, parseError(prefix)
}

// parseError returns the error, if any, that a length from protowire stands for.
func parseError(n int) error {
	err := protowire.ParseError(n)
	if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return errWire
}

// value stores one occurrence of a field in v, or appends it if v is a list.
func (d decoder) value(size int, wire protowire.Type, v reflect.Value, depth int) error {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			if err := afford(1, v.Type().Elem().Size()); err != nil {
				return err
			}
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	if wire != protowire.BytesType && v.Kind() == reflect.Slice {
		if wire != wireType(v.Type().Elem()) {
			return errWire
		}
	} else if wire != wireType(v.Type()) {
		return errWire
	}
	switch v.Kind() {
	case reflect.Slice:
		return d.list(size, wire, v, depth)
	case reflect.Struct:
		return d.message(size, v, depth+1)
	case reflect.String:
		text, err := d.bytes(size, func(n int) []byte { return make([]byte, n) })
		v.SetString(unsafe.String(unsafe.SliceData(text), len(text)))
		return err
	}
	number, _ := d.Peek(size) // It was measured in the buffer.
	if v.Kind() == reflect.Float32 {
		bits, _ := protowire.ConsumeFixed32(number)
		v.SetFloat(float64(math.Float32frombits(bits)))
	} else {
		n, _ := protowire.ConsumeVarint(number)
		v.SetInt(int64(n))
	}
	_, err := d.Discard(size)
	return err
}

func (d decoder) list(size int, wire protowire.Type, v reflect.Value, depth int) (err error) {
	switch list := v.Addr().Interface().(type) {
	case *[]byte:
		*list, err = d.bytes(size, array.Buffer)
		return err
	case *[]int64:
		return appendNumbers(d, size, list, 0, protowire.ConsumeVarint, func(n uint64) int64 { return int64(n) })
	case *[]float32:
		return appendNumbers(d, size, list, size/4, protowire.ConsumeFixed32, math.Float32frombits)
	case *[]float64:
		return appendNumbers(d, size, list, size/8, protowire.ConsumeFixed64, math.Float64frombits)
	}
	if v.Len() == v.Cap() {
		if err := afford(grown(v.Len()), v.Type().Elem().Size()); err != nil {
			return err
		}
		v.Grow(1)
	}
	v.SetLen(v.Len() + 1)
	return d.value(size, wire, v.Index(v.Len()-1), depth)
}

// bytes reads into new memory. What is larger than the window goes there straight from the file.
func (d decoder) bytes(size int, allocate func(n int) []byte) ([]byte, error) {
	if err := afford(size, 1); err != nil {
		return nil, err
	}
	data := allocate(size)[:size]
	_, err := io.ReadFull(d.Reader, data)
	return data, err
}

// ReadBlock reads so many bytes into a new block.
func ReadBlock(r io.Reader, size int) (*array.Block, error) {
	if err := afford(size, 1); err != nil {
		return nil, err
	}
	block := array.NewBlock(size)
	block.Pace()
	_, err := io.ReadFull(r, block.Bytes())
	return block, err
}

// appendNumbers appends a packed list, or one number, which reads the same. count is
// their number if that is known, and otherwise 0.
func appendNumbers[T, Bits any](
	d decoder, size int, list *[]T, count int, consume func([]byte) (Bits, int), value func(Bits) T,
) error {
	numbers := *list
	for size > 0 {
		data, err := d.Peek(min(size, window))
		if err != nil {
			return err
		}
		used, isLast := 0, len(data) == size
		// A number may straddle the end of the window, and then waits for the next one.
		for used < len(data) && (isLast || len(data)-used >= binary.MaxVarintLen64) {
			bits, n := consume(data[used:])
			if n < 0 {
				return parseError(n)
			}
			if len(numbers) == cap(numbers) {
				more := max(1, count-(len(numbers)-len(*list)))
				if err := afford(max(len(numbers)+more, grown(len(numbers))), unsafe.Sizeof(numbers[0])); err != nil {
					return err
				}
				numbers = slices.Grow(numbers, more)
			}
			numbers, used = append(numbers, value(bits)), used+n
		}
		_, _ = d.Discard(used) // Those bytes are in the buffer.
		size -= used
	}
	*list = numbers
	return nil
}

// grown returns about the capacity to which Go grows a long list that is full.
func grown(length int) int { return length + length/4 + 1 }

// afford checks an allocation. The size of the file does not bound their total
// well, as two bytes of it can stand for a struct of two hundred.
func afford(count int, each uintptr) error {
	if limit := memory.Available(); !memory.Fits(int64(count)*int64(each), limit) {
		return fault.New(fault.Limit, "the file cannot be decoded within the memory limit of %s", memory.Format(limit))
	}
	return nil
}
