package tensorjson

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Encode writes a host array in the typed form, on one line that it does not end.
func Encode(w io.Writer, a array.Array) error {
	b := bufio.NewWriter(w)
	fmt.Fprintf(b, `{"dtype": "%s", "shape": %s, "data": [`,
		a.DType, strings.ReplaceAll(fmt.Sprint(a.Shape), " ", ", "))
	separator := ""
	for offset := range a.Offsets() {
		text, err := appendElement(append(b.AvailableBuffer(), separator...), a, offset)
		if err == nil {
			_, err = b.Write(text)
		}
		if err != nil {
			return err
		}
		separator = ", "
	}
	fmt.Fprint(b, "]}")
	return b.Flush()
}

// Marshal is [Encode] to memory, within the memory limit.
func Marshal(a array.Array) ([]byte, error) {
	var text admitted
	if err := text.reserve(a.Size() * len("0, ")); err != nil {
		return nil, err
	}
	err := Encode(&text, a)
	return text, err
}

// admitted is a buffer that asks for memory before it grows.
type admitted []byte

func (b *admitted) reserve(capacity int) error {
	if err := graph.Admit(dtype.Uint8, []int{capacity}); err != nil {
		return fmt.Errorf("the JSON is too large: %w", err)
	}
	*b = append(make([]byte, 0, capacity), *b...)
	return nil
}

func (b *admitted) Write(p []byte) (int, error) {
	if need := len(*b) + len(p); need > cap(*b) {
		if err := b.reserve(need + len(*b)/2); err != nil {
			return 0, err
		}
	}
	*b = append(*b, p...)
	return len(p), nil
}

// EncodeAll writes a document: a lone tensor without a name as it is, and
// anything else as an object.
func EncodeAll(w io.Writer, tensors []format.Tensor) error {
	if len(tensors) == 1 && tensors[0].Name == "" {
		if err := Encode(w, tensors[0].Array); err != nil {
			return err
		}
		_, err := io.WriteString(w, "\n")
		return err
	}
	b := bufio.NewWriter(w)
	fmt.Fprint(b, "{")
	for i, t := range tensors {
		if i > 0 {
			fmt.Fprint(b, ",\n ")
		}
		key, err := appendString(nil, t.Name)
		if err == nil {
			fmt.Fprintf(b, "%s: ", key)
			err = Encode(b, t.Array)
		}
		if err != nil {
			return format.In(t.Name, err)
		}
	}
	fmt.Fprint(b, "}\n")
	return b.Flush()
}

func appendElement(dst []byte, a array.Array, offset int) ([]byte, error) {
	switch {
	case a.DType == dtype.String:
		return appendString(dst, a.Get(offset).(string))
	case a.DType.IsComplex():
		parts := array.Array{DType: a.DType.Real(), Storage: a.Storage}
		dst = appendReal(append(dst, '['), parts, 2*offset)
		return append(appendReal(append(dst, ", "...), parts, 2*offset+1), ']'), nil
	default:
		return appendReal(dst, a, offset), nil
	}
}

func appendReal(dst []byte, a array.Array, offset int) []byte {
	if a.DType.IsFloat() && !(math.Abs(a.Float(offset)) <= math.MaxFloat64) {
		return append(format.Append(append(dst, '"'), a, offset), '"')
	}
	return format.Append(dst, a, offset)
}

func appendString(dst []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return nil, fault.New(fault.Unsupported, "JSON cannot hold the string %s, which is not UTF-8", format.Quote(s))
	}
	quoted, err := json.Marshal(s)
	return append(dst, quoted...), err
}
