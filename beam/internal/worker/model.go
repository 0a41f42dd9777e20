// Package worker holds what the transforms in one process share.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weft/weft"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/score"
)

// Namespace is that of all the metrics.
const Namespace = "weft"

// The counters.
var (
	Rows         = beam.NewCounter(Namespace, "rows")
	FailedRows   = beam.NewCounter(Namespace, "failed_rows")
	modelsLoaded = beam.NewCounter(Namespace, "models_loaded")
)

// Spec says which model is meant.
type Spec struct {
	Path, Variant, Device string
	MaxLength             int
}

// loaded has the models of the jobs that this process has worked on, which for a worker is one job.
var loaded = struct {
	sync.Mutex
	models map[Spec]*score.Model
}{models: map[Spec]*score.Model{}}

// Load returns the process's one copy of a model. After a failure, the next call tries again.
func Load(ctx context.Context, spec Spec) (*score.Model, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if m := loaded.models[spec]; m != nil {
		return m, nil
	}
	m, err := spec.open(ctx)
	if err != nil {
		return nil, err
	}
	loaded.models[spec] = m
	modelsLoaded.Inc(ctx, 1)
	return m, nil
}

func (s Spec) open(ctx context.Context) (*score.Model, error) {
	device, err := weft.OpenDevice(cmp.Or(s.Device, "cpu"))
	if err != nil {
		return nil, err
	}
	path := s.Path
	if IsRemote(path) {
		folder, err := os.MkdirTemp("", "weft-model-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder) // A model that is open needs its files no more.
		if path, err = fetchModel(ctx, path, folder); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Path, err)
		}
	}
	opened, err := pipeline.Open(ctx, path,
		pipeline.Hub(hub.Variant(s.Variant)), pipeline.Compile(weft.On(device)), pipeline.MaxLength(s.MaxLength))
	if err != nil {
		return nil, err
	}
	return score.New(ctx, opened, weft.On(device))
}
