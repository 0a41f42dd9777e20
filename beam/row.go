package weftbeam

import (
	"encoding/json"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weft/weft"
)

// Row is the inputs or the outputs of a model for one example, by name and without the axis of a batch.
// A model of texts takes one string, named "text", and a cross-encoder takes "query" too.
// Like any element, a row must not be changed once it is emitted.
type Row map[string]*weft.Tensor

// Failure is a row that the model has refused, with the reason.
type Failure struct {
	Row   Row
	Error string
}

// Between workers, a tensor has weft's JSON form, which is exact and which later releases read.
func init() {
	beam.RegisterCoder(reflect.TypeFor[Row](), encodeRow, decodeRow)
	beam.RegisterCoder(reflect.TypeFor[Failure](), encodeFailure, decodeFailure)
}

func encodeRow(r Row) ([]byte, error)         { return json.Marshal(r) }
func encodeFailure(f Failure) ([]byte, error) { return json.Marshal(f) }

func decodeRow(text []byte) (r Row, err error) {
	err = json.Unmarshal(text, &r)
	return r, err
}

func decodeFailure(text []byte) (f Failure, err error) {
	err = json.Unmarshal(text, &f)
	return f, err
}
