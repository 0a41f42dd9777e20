package weftbeam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weft/weft"
	"github.com/weft/weft/beam/internal/worker"
	"github.com/weft/weft/score"
)

// Model says what [Infer] runs. Each worker's process loads it once, for all of its threads and transforms.
type Model struct {
	// Path is an .onnx file or a folder in Hugging Face's layout, or hf:ORG/NAME. A file or a folder
	// must be on each worker's disk, or in one of Beam's file systems, as gs://bucket/model.onnx is.
	Path string
	// Variant picks among a folder's files, as [github.com/weft/weft/hub.Variant] does.
	Variant string
	// Device is one for [weft.OpenDevice]. The default is "cpu".
	Device string
	// MaxBatch is the most rows in one run. The default is 256.
	MaxBatch int
}

// Infer runs a model on a collection of KV<K, [Row]>. Each row comes out once, with its key, its time and its
// window: in results as KV<K, [Row]>, or in failed as KV<K, [Failure]>. It panics on another type of collection.
//
// Rows of one shape in a bundle run together, as [score.Model.Run] describes. That holds only in the global
// window, because Beam's Go SDK cannot give a row that has waited its own.
//
// Its metrics, in the namespace "weft", are the counters rows, failed_rows and models_loaded, and the
// distributions batch_size and batch_microseconds.
func Infer(s beam.Scope, model Model, rows beam.PCollection) (results, failed beam.PCollection) {
	return beam.ParDo2(s.Scope("weftbeam.Infer"), &inferFn{Model: model}, rows)
}

type (
	emitResult  = func(beam.EventTime, beam.T, Row)
	emitFailure = func(beam.EventTime, beam.T, Failure)
)

func init() {
	register.DoFn7x1[context.Context, beam.Window, beam.EventTime, beam.T, Row, emitResult, emitFailure, error](
		new(inferFn))
	register.Emitter3[beam.EventTime, beam.T, Row]()
	register.Emitter3[beam.EventTime, beam.T, Failure]()
}

var (
	batchSize = beam.NewDistribution(worker.Namespace, "batch_size")
	batchTime = beam.NewDistribution(worker.Namespace, "batch_microseconds")
)

type inferFn struct {
	Model Model

	model    *score.Model
	waiting  []element
	elements int // In the tensors of those.
}

type element struct {
	time beam.EventTime
	key  beam.T
	row  Row
}

// mostElements ends a batch of large rows early.
const mostElements = 64 << 10

// StartBundle drops what a bundle that has failed has left, since the runner gives those rows again.
func (f *inferFn) StartBundle(ctx context.Context, _ emitResult, _ emitFailure) (err error) {
	f.waiting, f.elements = nil, 0
	f.model, err = worker.Load(ctx, worker.Spec{Path: f.Model.Path, Variant: f.Model.Variant, Device: f.Model.Device})
	return err
}

func (f *inferFn) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, key beam.T, row Row,
	emit emitResult, fail emitFailure) error {
	f.waiting = append(f.waiting, element{at, key, row})
	for _, x := range row {
		f.elements += x.Size()
	}
	if _, global := w.(window.GlobalWindow); global &&
		len(f.waiting) < cmp.Or(f.Model.MaxBatch, 256) && f.elements < mostElements {
		return nil
	}
	return f.FinishBundle(ctx, emit, fail)
}

func (f *inferFn) FinishBundle(ctx context.Context, emit emitResult, fail emitFailure) error {
	batches := map[string][]element{}
	for _, e := range f.waiting {
		key := e.row.signature()
		batches[key] = append(batches[key], e)
	}
	f.waiting, f.elements = nil, 0
	for _, batch := range batches {
		if err := f.run(ctx, batch, emit, fail); err != nil {
			return err
		}
	}
	return nil
}

// signature is equal for rows that can be stacked.
func (r Row) signature() string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(r)) {
		key = fmt.Appendf(key, "%q%d%d", name, r[name].DType(), r[name].Shape())
	}
	return string(key)
}

// run emits each row of a batch. If they fail together, it halves them until those at fault fail alone.
func (f *inferFn) run(ctx context.Context, batch []element, emit emitResult, fail emitFailure) error {
	in, parts, start := weft.Values{}, make([]*weft.Tensor, len(batch)), time.Now()
	for name := range batch[0].row {
		for i, e := range batch {
			parts[i] = e.row[name]
		}
		in[name] = weft.Stack(0, parts...)
	}
	out, err := f.model.Run(ctx, in)
	switch {
	case err == nil:
	case ctx.Err() != nil || errors.Is(err, weft.ErrDevice):
		return err
	case len(batch) == 1:
		worker.FailedRows.Inc(ctx, 1)
		// A tensor that carries an error cannot be encoded, and the reason has that error.
		row := maps.Clone(batch[0].row)
		maps.DeleteFunc(row, func(_ string, x *weft.Tensor) bool { return x.Err() != nil })
		fail(batch[0].time, batch[0].key, Failure{row, err.Error()})
		return nil
	default:
		half := len(batch) / 2
		return errors.Join(f.run(ctx, batch[:half], emit, fail), f.run(ctx, batch[half:], emit, fail))
	}
	batchTime.Update(ctx, time.Since(start).Microseconds())
	batchSize.Update(ctx, int64(len(batch)))
	worker.Rows.Inc(ctx, int64(len(batch)))
	for i, e := range batch {
		row := make(Row, len(out))
		for name, y := range out {
			row[name] = y.Slice(weft.At(i))
		}
		emit(e.time, e.key, row)
	}
	return nil
}
