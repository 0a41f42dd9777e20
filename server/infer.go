package server

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/weft/weft"
)

// inference is a request of the Open Inference Protocol, whichever way it has come.
type inference struct {
	id      string
	timeout time.Duration // It is 0 without one.
	inputs  []input
	outputs []output // With none, all are wanted.
	binary  bool     // That of each output that does not say.
}

type input struct {
	name, datatype string
	shape          []int
	// elements makes a vector of the data, which must have so many.
	elements func(d *datatype, count int) (*weft.Tensor, error)
}

type output struct {
	name   string
	binary bool
	// These are the result.
	datatype *datatype
	tensor   *weft.Tensor
}

const (
	maxRank    = 16
	maxTensors = 4096 // Inputs, and outputs.
)

var (
	errRank    = badRequest("a shape has more than %d axes", maxRank)
	errTensors = badRequest("the request has more than %d inputs or outputs", maxTensors)
)

// checkParameter refuses those of Triton's parameters that would change the meaning of a request.
func checkParameter(name string) error {
	switch name {
	case "classification", "shared_memory_region", "sequence_id":
		return badRequest("the parameter %s is not supported", name)
	default:
		return nil
	}
}

func microseconds(n int64) time.Duration {
	const year = 365 * 24 * time.Hour
	return time.Duration(min(n, year.Microseconds())) * time.Microsecond
}

// sizeOf keeps a size that an int cannot hold beyond any limit.
func sizeOf(n int64) int { return int(min(max(n, math.MinInt), math.MaxInt)) }

// rawElements is [input.elements] for the raw form.
func (c *call) rawElements(raw []byte) func(*datatype, int) (*weft.Tensor, error) {
	return func(d *datatype, count int) (*weft.Tensor, error) {
		size := len(raw)
		if d.dtype == weft.String {
			size += d.size * min(count, len(raw)/4)
		}
		if err := c.hold(size); err != nil {
			return nil, err
		}
		return d.fromRaw(raw, count)
	}
}

// infer returns the outputs that a request wants.
func (c *call) infer(m *model, request *inference) ([]output, error) {
	outputs, err := m.wanted(request)
	if err != nil {
		return nil, err
	}
	values, size := make(weft.Values, len(request.inputs)), 0
	for _, in := range request.inputs {
		switch {
		case !hasPort(m.inputs, in.name):
			return nil, badRequest("model %q has no input %.80q", m.Name, in.name)
		case values[in.name] != nil:
			return nil, badRequest("input %q is given twice", in.name)
		}
		if values[in.name], err = c.tensor(in); err != nil {
			return nil, fmt.Errorf("input %.80q: %w", in.name, err)
		}
		size += values[in.name].Size()
	}
	if len(values) != len(m.inputs) {
		size = batchSize + 1 // A stack can leave no input out.
	}
	ctx := c.ctx
	if request.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.timeout)
		defer cancel()
	}
	results, err := m.tensors.Do(ctx, m.signature(values), size, values)
	if errors.Is(err, weft.ErrLimit) && c.take(0) > 0 {
		err = failf(http.StatusTooManyRequests, "%v; other requests hold memory too, so try again later", err)
	}
	if err != nil {
		return nil, err
	}
	return withResults(outputs, results)
}

func hasPort(ports []weft.Port, name string) bool {
	return slices.ContainsFunc(ports, func(port weft.Port) bool { return port.Name == name })
}

func (m *model) wanted(request *inference) ([]output, error) {
	if len(request.outputs) == 0 {
		outputs := make([]output, len(m.outputs))
		for i, port := range m.outputs {
			outputs[i] = output{name: port.Name, binary: request.binary}
		}
		return outputs, nil
	}
	for i, out := range request.outputs {
		switch {
		case !hasPort(m.outputs, out.name):
			return nil, badRequest("model %q has no output %.80q", m.Name, out.name)
		case slices.ContainsFunc(request.outputs[:i], func(earlier output) bool { return earlier.name == out.name }):
			return nil, badRequest("output %q is asked for twice", out.name)
		}
	}
	return request.outputs, nil
}

func (c *call) tensor(in input) (*weft.Tensor, error) {
	d := datatypeNamed(in.datatype)
	if d == nil {
		return nil, badRequest("%.20q is not a datatype, such as FP32, INT64 or BYTES", in.datatype)
	}
	// An empty tensor needs no data, so its other sizes are bounded as if it did.
	count, extent, limit := 1, int64(1), min(c.server.config.MaxBody, math.MaxInt32)
	for _, size := range in.shape {
		if size < 0 {
			return nil, badRequest("the shape %v has a negative size", in.shape)
		}
		count, extent = count*size, extent*min(int64(max(size, 1)), limit+1)
		if extent > limit {
			return nil, badRequest("the shape %v is larger than the limit of %d elements", in.shape, limit)
		}
	}
	vector, err := in.elements(d, count)
	if err != nil {
		return nil, err
	}
	x := vector.Reshape(in.shape...)
	return x, x.Err()
}

// signature is equal for requests that can be stacked.
func (m *model) signature(in weft.Values) string {
	key := make([]byte, 0, 64)
	for _, port := range m.inputs {
		if x := in[port.Name]; x != nil {
			key = append(key, byte(x.DType()), byte(x.Rank()))
			for _, size := range x.Shape() {
				key = binary.AppendUvarint(key, uint64(size))
			}
		}
		key = append(key, 0)
	}
	return string(key)
}

// withResults fills in the outputs, and leaves out each optional one that is empty.
func withResults(outputs []output, results weft.Values) ([]output, error) {
	outputs = slices.DeleteFunc(outputs, func(out output) bool { return results[out.name] == nil })
	for i, out := range outputs {
		y := results[out.name]
		outputs[i].tensor, outputs[i].datatype = y, datatypeOf(y.DType())
		if _, isSequence := y.Sequence(); isSequence || outputs[i].datatype == nil {
			return nil, badRequest("output %q is %s, which the protocol cannot carry: ask for the others",
				out.name, y.Type())
		}
	}
	return outputs, nil
}
