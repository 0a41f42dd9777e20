package server

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/weft/weft"
)

// headerLength has the size of the JSON, where binary data follows that.
const headerLength = "Inference-Header-Content-Length"

func (s *Server) inferREST(c *call) error {
	m, err := c.findInPath()
	if err != nil {
		return err
	}
	if m.tensors.Len() >= s.config.MaxQueue {
		return errBusy // Decoding is most of what a refusal would cost.
	}
	body, err := c.body(math.MaxInt64)
	if err != nil {
		return err
	}
	size := len(body)
	if given := c.r.Header.Get(headerLength); given != "" {
		if size, err = strconv.Atoi(given); err != nil || size < 0 || size > len(body) {
			return badRequest("%s is %.20q, and the body has %d bytes", headerLength, given, len(body))
		}
	}
	d := restDecoder{call: c, scanner: scanner{text: bytes.TrimPrefix(body[:size], byteOrderMark)}, raw: body[size:]}
	request, err := d.request()
	if err != nil {
		return err
	}
	outputs, err := c.infer(m, request)
	if err != nil {
		return err
	}
	return c.replyOutputs(m, request.id, outputs)
}

// restDecoder reads a request in JSON, with Triton's extension for binary data.
type restDecoder struct {
	call *call
	scanner
	raw []byte // The binary data that no input has taken yet.
}

func (d *restDecoder) request() (*inference, error) {
	r := new(inference)
	var undecided []int // The outputs that do not say whether they are binary.
	d.object(func(key string) {
		switch key {
		case "id":
			if d.peek() == 'n' {
				d.skip()
			} else {
				r.id = d.string()
			}
		case "parameters":
			d.parameters(map[string]func(){
				"binary_data_output": func() { r.binary = d.bool() },
				"timeout":            func() { r.timeout = microseconds(d.integer()) },
			})
		case "inputs":
			d.list(func() {
				r.inputs = append(r.inputs, d.input())
				d.checkCount(len(r.inputs))
			})
		case "outputs":
			d.list(func() {
				out, decided := d.output()
				if !decided {
					undecided = append(undecided, len(r.outputs))
				}
				r.outputs = append(r.outputs, out)
				d.checkCount(len(r.outputs))
			})
		default:
			d.skip()
		}
	})
	for _, i := range undecided {
		r.outputs[i].binary = r.binary
	}
	if d.end() == nil && len(d.raw) > 0 {
		return nil, badRequest("%d bytes of binary data belong to no input", len(d.raw))
	}
	return r, d.err
}

func (d *restDecoder) checkCount(tensors int) {
	if tensors > maxTensors {
		d.err = cmp.Or(d.err, error(errTensors))
	}
}

// parameters reads those that are known. The protocol lets a server pass over the others.
func (d *restDecoder) parameters(known map[string]func()) {
	d.object(func(key string) {
		if read := known[key]; read != nil {
			read()
		} else if d.skip(); d.err == nil {
			d.err = checkParameter(key)
		}
	})
}

func (d *restDecoder) output() (out output, decided bool) {
	d.object(func(key string) {
		switch key {
		case "name":
			out.name = d.string()
		case "parameters":
			d.parameters(map[string]func(){"binary_data": func() { out.binary, decided = d.bool(), true }})
		default:
			d.skip()
		}
	})
	return out, decided
}

func (d *restDecoder) input() (in input) {
	// The data may come before its type, so it is only found here, and read later.
	var data *scanner
	rawSize, shaped := int64(-1), false
	d.object(func(key string) {
		switch key {
		case "name":
			in.name = d.string()
		case "datatype":
			in.datatype = d.string()
		case "shape":
			in.shape, shaped = d.shape(), true
		case "parameters":
			d.parameters(map[string]func(){"binary_data_size": func() { rawSize = d.integer() }})
		case "data":
			start := d.scanner
			d.skipData()
			start.text, data = d.text[:d.at], &start
		default:
			d.skip()
		}
	})
	switch {
	case !shaped:
		d.fail("input %.80q has no shape", in.name)
	case (data == nil) == (rawSize < 0):
		d.fail("input %.80q must have either data or a binary_data_size", in.name)
	case rawSize > int64(len(d.raw)):
		d.fail("input %.80q has a binary_data_size of %d, and %d bytes are left after the %s",
			in.name, rawSize, len(d.raw), headerLength)
	case data == nil:
		in.elements, d.raw = d.call.rawElements(d.raw[:rawSize]), d.raw[rawSize:]
	default:
		in.elements = func(t *datatype, count int) (*weft.Tensor, error) {
			if err := d.call.hold(t.size * min(count, len(data.text)-data.at)); err != nil {
				return nil, err
			}
			return t.fromJSON(data, in.shape, count)
		}
	}
	return in
}

// skipData passes a flat list of numbers at the speed of a search. Reading it later finds any fault in it.
func (d *restDecoder) skipData() {
	if d.peek() == '[' {
		list, _, closed := bytes.Cut(d.text[d.at+1:], []byte("]"))
		if closed && bytes.IndexByte(list, '[') < 0 && bytes.IndexByte(list, '"') < 0 {
			d.at += len(list) + len("[]")
			return
		}
	}
	d.skip()
}

func (d *restDecoder) shape() (sizes []int) {
	d.list(func() {
		sizes = append(sizes, sizeOf(d.integer()))
		if len(sizes) > maxRank {
			d.err = cmp.Or(d.err, error(errRank))
		}
	})
	return sizes
}

func (c *call) replyOutputs(m *model, id string, outputs []output) (err error) {
	text := append(make([]byte, 0, 256), `{"model_name":`...)
	text = append(appendString(text, m.Name), `,"model_version":"`+m.version+`"`...)
	if id != "" {
		text = appendString(append(text, `,"id":`...), id)
	}
	var raw []byte
	anyBinary := false
	text = appendList(append(text, `,"outputs":`...), outputs, func(text []byte, out output) []byte {
		text = appendString(append(text, `{"name":`...), out.name)
		text = append(text, `,"datatype":"`+out.datatype.name+`","shape":`...)
		text = appendList(text, out.tensor.Shape(), appendInteger)
		var failed error
		if before := len(raw); out.binary {
			raw, failed = out.datatype.appendRaw(raw, out.tensor)
			text = append(appendInteger(append(text, `,"parameters":{"binary_data_size":`...), len(raw)-before), '}')
		} else {
			text, failed = out.datatype.appendJSON(append(text, `,"data":`...), out.tensor)
		}
		err, anyBinary = cmp.Or(err, failed), anyBinary || out.binary
		return append(text, '}')
	})
	text = append(text, '}')
	switch {
	case err != nil:
		return err
	case !anyBinary:
		return c.reply(http.StatusOK, jsonType, text)
	}
	c.w.Header().Set(headerLength, strconv.Itoa(len(text)))
	return c.reply(http.StatusOK, "application/octet-stream", text, raw)
}
