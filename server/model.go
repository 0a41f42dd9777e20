package server

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/server/internal/batch"
)

// model is one version of a model, ready for requests.
type model struct {
	pipeline.Model
	version string
	source  string // What has been given to Load. It is empty after Add.
	loaded  time.Time
	// cold says why the model has not run on zeros. That alone does not make it broken.
	cold error

	inputs, outputs []weft.Port
	tensors         *batch.Queue[weft.Values, weft.Values]
	embeddings      *batch.Queue[[]string, embedded]
	// tasks are chats and rankings, which share no run.
	tasks *batch.Queue[func(context.Context) error, struct{}]
}

// batchSize is the most elements, or bytes of text, in a batch. A larger request gains nothing from company.
const batchSize = 64 << 10

// prepare compiles a model, and runs it once in each way that requests will.
func (s *Server) prepare(ctx context.Context, opened *pipeline.Model, version, source string) (*model, error) {
	if name := opened.Name; name == "" || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
		return nil, fmt.Errorf("%w: %q cannot be the name of a model in a URL", weft.ErrArgument, name)
	}
	m := &model{
		Model: *opened, version: version, source: source, loaded: time.Now(),
		inputs: opened.Graph.Inputs(), outputs: opened.Graph.Outputs(),
	}
	tensors, err := compileTensors(ctx, m.Graph, s.config.Compile)
	if err != nil {
		return nil, err
	}
	joinsTexts := false
	switch {
	case m.Embedder != nil:
		joinsTexts, err = embedsApart(ctx, m.Embedder)
	case m.Reranker != nil:
		_, err = m.Reranker.Rerank(ctx, sampleTexts[0], sampleTexts)
	case m.Generator == nil: // A generator runs when it is opened.
		m.cold = tensors.warm(ctx, m.inputs)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	m.tensors = newQueue(s, m, tensors.stacked != nil, tensors.run)
	m.embeddings = newQueue(s, m, joinsTexts, m.embedAll)
	m.tasks = newQueue(s, m, false, func(ctx context.Context, tasks []func(context.Context) error) ([]struct{}, error) {
		return []struct{}{{}}, tasks[0](ctx)
	})
	return m, nil
}

func newQueue[In, Out any](s *Server, m *model, batches bool,
	run func(context.Context, []In) ([]Out, error)) *batch.Queue[In, Out] {
	limits := batch.Limits{Workers: runtime.GOMAXPROCS(0), Waiting: s.config.MaxQueue, Jobs: 1, Size: batchSize}
	if batches {
		limits.Jobs = s.config.MaxBatch
	}
	sizes := s.metrics.GetOrCreatePrometheusHistogramExt(series("weft_batch_size", "model", m.Name), batchBuckets)
	return batch.New(limits, func(ctx context.Context, in []In) ([]Out, error) {
		sizes.Update(float64(len(in)))
		return run(ctx, in)
	})
}

func (m *model) waiting() int { return m.tensors.Len() + m.embeddings.Len() + m.tasks.Len() }

// do runs a task in its turn, and returns when it has ended.
func (m *model) do(ctx context.Context, task func(context.Context) error) error {
	_, err := m.tasks.Do(ctx, "", 0, task)
	return err
}

func (m *model) embeds() bool  { return m.Embedder != nil }
func (m *model) reranks() bool { return m.Reranker != nil }
func (m *model) chats() bool   { return m.Generator != nil && m.Generator.Chats() }

// cannot says why the model is not fit for a task on texts.
func (m *model) cannot(task string) error {
	switch {
	case m.NoText != nil:
		return fmt.Errorf("model %q cannot %s: %w", m.Name, task, m.NoText)
	case m.Generator != nil && task == "chat":
		return fmt.Errorf("model %q cannot chat: it has no chat template", m.Name)
	default:
		return fmt.Errorf("model %q cannot %s", m.Name, task)
	}
}

// fallsShortOf says what a new version cannot do that the old one can, as when some of its files have not arrived.
// Going back to an earlier version is always meant.
func (m *model) fallsShortOf(old *model) (err error) {
	switch {
	case compareVersions(m.version, old.version) < 0:
	case m.cold != nil && old.cold == nil:
		err = fmt.Errorf("it fails on zeros: %w", m.cold)
	case old.embeds() && !m.embeds():
		err = m.cannot("embed")
	case old.reranks() && !m.reranks():
		err = m.cannot("rerank")
	case old.chats() && !m.chats():
		err = m.cannot("chat")
	}
	if err != nil {
		return fmt.Errorf("unlike version %s, %w", old.version, err)
	}
	return nil
}
