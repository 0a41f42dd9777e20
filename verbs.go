package weft

import (
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"strings"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
)

// Format implements [fmt.Formatter]. The verbs %v and %s print [Tensor.String]. Any
// other, such as %.4f, %6d, %x or %q, applies with its flags to each element, as it
// does in a slice, and keeps that layout. A half float is formatted as a float32,
// and a complex number as 1+2j, with the verb applied to each part.
//
// %#v prints the Go call that makes the tensor, with its first 1000 elements.
func (t *Tensor) Format(f fmt.State, verb rune) {
	directive := fmt.FormatString(f, verb)
	switch {
	case verb == 'v' && f.Flag('#'):
		_, _ = io.WriteString(f, t.goSyntax()) // A Formatter cannot report an error.
	case verb == 'v' || verb == 's':
		fmt.Fprintf(f, directive, t.String())
	default:
		_, _ = io.WriteString(f, t.describe(func(a array.Array) string {
			p := newPrinter(a, func(a array.Array, offset int) string { return spellWith(directive, a, offset) })
			return p.layOut(false)
		}))
	}
}

func spellWith(directive string, a array.Array, offset int) string {
	if a.DType.IsNarrowFloat() {
		return fmt.Sprintf(directive, float32(a.Float(offset)))
	}
	word := fmt.Sprintf(directive, goElement(a, offset))
	if a.DType.IsComplex() && word[0] == '(' { // Otherwise it is fmt's complaint about the verb.
		return word[1:len(word)-len("i)")] + "j"
	}
	return word
}

var goTypes = [dtype.Count]reflect.Type{
	Bool: reflect.TypeFor[bool](), String: reflect.TypeFor[string](),
	Int8: reflect.TypeFor[int8](), Uint8: reflect.TypeFor[uint8](),
	Int16: reflect.TypeFor[int16](), Uint16: reflect.TypeFor[uint16](),
	Int32: reflect.TypeFor[int32](), Uint32: reflect.TypeFor[uint32](),
	Int64: reflect.TypeFor[int64](), Uint64: reflect.TypeFor[uint64](),
	Float16: reflect.TypeFor[float16.Float16](), BFloat16: reflect.TypeFor[BF16](),
	Float32: reflect.TypeFor[float32](), Float64: reflect.TypeFor[float64](),
	Complex64: reflect.TypeFor[complex64](), Complex128: reflect.TypeFor[complex128](),
}

// goElement returns the element at an offset as a value of its Go type.
func goElement(a array.Array, offset int) any {
	return reflect.NewAt(goTypes[a.DType], a.At(offset)).Elem().Interface()
}

func (t *Tensor) goSyntax() string {
	if t == nil {
		return "(*weft.Tensor)(nil)"
	}
	a, err := t.value().Array()
	if err != nil {
		return t.String()
	}
	if a.DType.IsFloat8() {
		name := strings.Replace(strings.ToUpper(a.DType.String()), "FLOAT", "Float", 1)
		return fmt.Sprintf("%s.Cast(weft.%s)", t.Cast(Float32).goSyntax(), name)
	}
	if len(a.Shape) == 0 {
		return fmt.Sprintf("weft.From(%s(%#v))", goTypes[a.DType], goElement(a, a.Offset))
	}
	var words []string
	for offset := range a.Offsets() {
		if len(words) == printedElements {
			words = append(words, fmt.Sprintf("/* and %d more */", a.Size()-printedElements))
			break
		}
		words = append(words, fmt.Sprintf("%#v", goElement(a, offset)))
	}
	sizes := strings.ReplaceAll(strings.Trim(shape.Format(a.Shape), "[]"), " ", ", ")
	return fmt.Sprintf("weft.FromSlice([]%s{%s}, %s)", goTypes[a.DType], strings.Join(words, ", "), sizes)
}

// LogValue implements [slog.LogValuer]. The value is one short line: the type, the
// shape, and the first and last three elements in row-major order.
func (t *Tensor) LogValue() slog.Value {
	if t == nil {
		return slog.AnyValue(nil)
	}
	return slog.StringValue(t.describe(func(a array.Array) string {
		var words []string
		for _, i := range keptPositions(a.Size(), min(a.Size(), 2*printedEdge)) {
			if i == gap {
				words = append(words, "...")
				continue
			}
			offset := a.Offset
			for axis := len(a.Shape) - 1; axis >= 0; axis-- {
				offset += i % a.Shape[axis] * a.Strides[axis]
				i /= a.Shape[axis]
			}
			words = append(words, spellBriefly(a, offset))
		}
		if len(a.Shape) == 0 {
			return " " + words[0]
		}
		return " [" + strings.Join(words, " ") + "]"
	}))
}
