package server

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft"
)

// inferGRPC answers a ModelInferRequest. Its outputs are always raw, as Triton's are.
func inferGRPC(c *call, encoded message) (message, error) {
	m, err := c.findInMessage(encoded)
	if err != nil {
		return nil, err
	}
	d := grpcDecoder{call: c}
	request := d.request(encoded)
	if d.err != nil {
		return nil, d.err
	}
	outputs, err := c.infer(m, request)
	if err != nil {
		return nil, err
	}
	answer := make(message, 0, 256).text(1, m.Name).text(2, m.version).text(3, request.id)
	for _, out := range outputs {
		raw, err := out.datatype.appendRaw(nil, out.tensor)
		if err != nil {
			return nil, err
		}
		answer = answer.bytes(5, tensorMetadata{out.name, out.datatype.name, out.tensor.Shape()}.encode()).bytes(6, raw)
	}
	return answer, nil
}

type grpcDecoder struct {
	call *call
	wireReader
}

func (d *grpcDecoder) request(encoded message) *inference {
	r := new(inference)
	var raws [][]byte
	anyContents := false
	for f := range d.fields(encoded) {
		switch f.number {
		case 3:
			r.id = string(f.content)
		case 4:
			if key, value := d.parameter(f.content); key == "timeout" {
				r.timeout = microseconds(int64(value))
			}
		case 5:
			in, hasContents := d.input(f.content)
			r.inputs, anyContents = append(r.inputs, in), anyContents || hasContents
		case 6:
			r.outputs = append(r.outputs, d.output(f.content))
		case 7:
			raws = append(raws, f.content)
		}
		if max(len(r.inputs), len(r.outputs), len(raws)) > maxTensors {
			d.fail(errTensors)
		}
	}
	if len(raws) > 0 && (anyContents || len(raws) != len(r.inputs)) {
		d.fail(badRequest("raw_input_contents must have the data of all the %d inputs, or of none", len(r.inputs)))
		return r
	}
	for i, raw := range raws {
		r.inputs[i].elements = d.call.rawElements(raw)
	}
	return r
}

// parameter reads an entry of a map of InferParameter. Of the values, only an integer is of use.
func (d *grpcDecoder) parameter(entry []byte) (key string, value uint64) {
	for f := range d.fields(entry) {
		switch f.number {
		case 1:
			key = string(f.content)
		case 2:
			for choice := range d.fields(f.content) {
				if choice.kind == protowire.VarintType {
					value = choice.word
				}
			}
		}
	}
	d.fail(checkParameter(key))
	return key, value
}

func (d *grpcDecoder) output(encoded []byte) (out output) {
	for f := range d.fields(encoded) {
		switch f.number {
		case 1:
			out.name = string(f.content)
		case 2:
			d.parameter(f.content)
		}
	}
	return out
}

func (d *grpcDecoder) input(encoded []byte) (in input, hasContents bool) {
	var contents []byte
	for f := range d.fields(encoded) {
		switch f.number {
		case 1:
			in.name = string(f.content)
		case 2:
			in.datatype = string(f.content)
		case 3:
			for size := range d.words(f, protowire.VarintType) {
				in.shape = append(in.shape, sizeOf(int64(size)))
				if len(in.shape) > maxRank {
					d.fail(errRank)
				}
			}
		case 4:
			d.parameter(f.content)
		case 5:
			contents = f.content
		}
	}
	in.elements = func(t *datatype, count int) (*weft.Tensor, error) { return d.elements(contents, t, count) }
	return in, len(contents) > 0
}

// elements reads an InferTensorContents.
func (d *grpcDecoder) elements(contents []byte, t *datatype, count int) (*weft.Tensor, error) {
	if t.contents == 0 {
		return nil, badRequest("the data of %s must be in raw_input_contents", t.name)
	}
	room, kind := min(count, len(contents)), protowire.VarintType
	switch t.dtype {
	case weft.Float32:
		kind = protowire.Fixed32Type
	case weft.Float64:
		kind = protowire.Fixed64Type
	}
	d.fail(d.call.hold((8 + t.size) * room))
	var words []uint64
	var texts []string
	found := 0
	for f := range d.fields(contents) {
		switch {
		case int(f.number) != t.contents:
			d.fail(badRequest("the contents are in another field than that of %s", t.name))
		case t.dtype == weft.String:
			found++
			if found <= count {
				texts = append(texts, string(f.content))
			}
		default:
			for word := range d.words(f, kind) {
				found++
				if found <= count {
					words = append(words, word)
				}
			}
		}
	}
	switch {
	case d.err != nil:
		return nil, d.err
	case found != count:
		return nil, badRequest("the contents have %d elements, and the shape needs %d", found, count)
	case t.dtype == weft.String:
		return weft.Wrap(texts), nil
	default:
		return t.fromWords(words)
	}
}
