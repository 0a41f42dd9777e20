package server

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is a protocol buffer in its wire format. Requests are read field by field, because generated code
// would make all of one into Go values before any limit could be applied.
type message []byte

func (m message) bytes(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

func (m message) text(number protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, number, protowire.BytesType), value)
}

func (m message) integer(number protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
}

func (m message) flag(number protowire.Number, value bool) message {
	return m.integer(number, int(protowire.EncodeBool(value)))
}

func (m message) integers(number protowire.Number, values []int) message {
	for _, value := range values {
		m = m.integer(number, value)
	}
	return m
}

// field is one field of a message. Its value is in content if it has a length, and else in word.
type field struct {
	number  protowire.Number
	kind    protowire.Type
	word    uint64
	content []byte
}

// wireReader reads messages, and keeps the first error. After one, it yields nothing.
type wireReader struct{ err error }

func (r *wireReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

var errWire = badRequest("the request is not a valid protocol buffer")

func (r *wireReader) fields(m []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(m) > 0 && r.err == nil {
			var f field
			var n int
			f.number, f.kind, n = protowire.ConsumeTag(m)
			if n >= 0 {
				m = m[n:]
				n = f.consume(m)
			}
			if n < 0 {
				r.fail(errWire)
				return
			}
			m = m[n:]
			if !yield(f) {
				return
			}
		}
	}
}

// consume reads a value of the field's kind, and returns its size, or less than 0 if it is not valid.
func (f *field) consume(m []byte) (n int) {
	switch f.kind {
	case protowire.VarintType:
		f.word, n = protowire.ConsumeVarint(m)
	case protowire.Fixed64Type:
		f.word, n = protowire.ConsumeFixed64(m)
	case protowire.Fixed32Type:
		var word uint32
		word, n = protowire.ConsumeFixed32(m)
		f.word = uint64(word)
	case protowire.BytesType:
		f.content, n = protowire.ConsumeBytes(m)
	default:
		n = -1 // The protocol has no groups.
	}
	return n
}

// words yields the numbers of a kind in one occurrence of a repeated field, which may be packed.
func (r *wireReader) words(f field, kind protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.kind == kind {
			yield(f.word)
			return
		}
		if f.kind != protowire.BytesType {
			r.fail(errWire)
		}
		for item, packed := (field{kind: kind}), f.content; len(packed) > 0 && r.err == nil; {
			n := item.consume(packed)
			if n < 0 {
				r.fail(errWire)
				return
			}
			packed = packed[n:]
			if !yield(item.word) {
				return
			}
		}
	}
}
