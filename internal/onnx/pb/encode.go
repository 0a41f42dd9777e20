package pb

import (
	"bytes"
	"math"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// Pieces returns the model as the consecutive parts of a file, which share its weights.
func (m *Model) Pieces() ([][]byte, error) {
	var e encoder
	e.message(reflect.ValueOf(m).Elem())
	return e.pieces, e.err
}

// Encode returns a model without held tensors as a file.
func (m *Model) Encode() []byte { return encodeFile(m) }

// Encode returns a tensor that is not held as a file.
func (t *Tensor) Encode() []byte { return encodeFile(t) }

// Encode returns a container without held tensors as a file.
func (c *Container) Encode() []byte { return encodeFile(c) }

func encodeFile(message any) []byte {
	var e encoder
	e.message(reflect.ValueOf(message).Elem())
	return bytes.Join(e.pieces, nil)
}

// encoder collects pieces, so that weights are copied once however deep they lie.
type encoder struct {
	pieces [][]byte
	size   int
	err    error
}

func (e *encoder) add(piece []byte) {
	e.pieces, e.size = append(e.pieces, piece), e.size+len(piece)
}

func (e *encoder) message(m reflect.Value) {
	if t, ok := m.Addr().Interface().(*Tensor); ok && (t.Held != nil || t.Block != nil) {
		a, err := t.Stored()
		if err != nil {
			e.err = err
			return
		}
		m = reflect.ValueOf(t.With(a)).Elem()
	}
	attribute, _ := m.Addr().Interface().(*Attribute)
	for i, number := range numbering(m.Type()) {
		if v := m.Field(i); !v.IsZero() || attribute != nil && attribute.keeps(v.Addr().Interface()) {
			e.field(number, v)
		}
	}
}

func (e *encoder) field(number protowire.Number, v reflect.Value) {
	v = reflect.Indirect(v)
	tag := protowire.AppendTag(nil, number, wireType(v.Type()))
	switch v.Kind() {
	case reflect.Struct:
		at, start := len(e.pieces), e.size
		e.add(nil)
		e.message(v)
		e.pieces[at] = protowire.AppendVarint(tag, uint64(e.size-start))
		e.size += len(e.pieces[at])
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			e.add(protowire.AppendVarint(tag, uint64(v.Len())))
			e.add(v.Bytes())
			return
		}
		for i := range v.Len() {
			e.field(number, v.Index(i))
		}
	case reflect.String:
		e.add(protowire.AppendString(tag, v.String()))
	case reflect.Float32:
		e.add(protowire.AppendFixed32(tag, math.Float32bits(float32(v.Float()))))
	case reflect.Float64:
		e.add(protowire.AppendFixed64(tag, math.Float64bits(v.Float())))
	default:
		e.add(protowire.AppendVarint(tag, uint64(v.Int())))
	}
}
