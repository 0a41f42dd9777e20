package score

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// Model computes rows. It is safe for concurrent use.
type Model struct {
	inputs, outputs []port
	run             runner
	// rowsAtOnce is 0 where the width of a row decides.
	rowsAtOnce int
}

// port is an input or an output.
type port struct {
	name   string
	labels []string // For its elements, if the model has any.

	// These are for an input: its type in one row, and whether the model wants an axis for a batch before that.
	dtype      weft.DType
	sizes      []int
	batched    bool
	categories categories
}

// New compiles a model for rows. An embedder or a classifier of texts has one input, "text", and a cross-encoder
// "query" too. Any other has those of its graph, and runs through [weft.Graph.Vmap], so that no row affects another.
func New(ctx context.Context, model *pipeline.Model, opts ...weft.CompileOption) (*Model, error) {
	switch {
	case model == nil:
		return nil, failf(weft.ErrArgument, "the model is nil")
	case model.Embedder != nil:
		return embedding(model.Embedder), nil
	case model.Classifier != nil:
		return classifying(ctx, model)
	}
	run, err := compileRows(ctx, model.Graph, opts)
	if err != nil {
		return nil, err
	}
	m, metadata := &Model{run: run}, model.Graph.Metadata()
	for _, input := range model.Graph.Inputs() {
		p := port{name: input.Name, labels: listOf(metadata["weft.labels."+input.Name]), dtype: input.Type.DType()}
		if p.dtype == weft.String {
			p.categories = categoriesOf(listOf(metadata["weft.categories."+input.Name]))
		}
		p.sizes = input.Type.Shape()
		if p.sizes == nil {
			p.sizes = []int{-1, -1}
		}
		p.batched = len(p.sizes) > 0 && (p.sizes[0] < 0 || p.sizes[0] == 1)
		if p.batched {
			p.sizes = p.sizes[1:]
		}
		m.inputs = append(m.inputs, p)
	}
	for _, output := range model.Graph.Outputs() {
		m.outputs = append(m.outputs, port{name: output.Name, labels: listOf(metadata["weft.labels."+output.Name])})
	}
	return m, nil
}

// runner computes rows that are stacked along the first axis of each tensor.
type runner func(context.Context, weft.Values) (weft.Values, error)

func compileRows(ctx context.Context, g *weft.Graph, opts []weft.CompileOption) (runner, error) {
	mapped, err := g.Vmap()
	if err != nil {
		return nil, err
	}
	alone, err := g.Compile(ctx, opts...)
	if err != nil {
		return nil, err
	}
	together, err := mapped.Compile(ctx, opts...)
	first := g.Inputs()[0].Name // Vmap needs one.
	return func(ctx context.Context, in weft.Values) (weft.Values, error) {
		out, err := together.Run(ctx, in)
		if err != nil && in[first].Shape()[0] == 1 {
			// The model's own program names the node at fault.
			_, located := alone.Run(ctx, weft.Map(func(x *weft.Tensor) *weft.Tensor { return x.Squeeze(0) }, in))
			return nil, cmp.Or(located, err)
		}
		for name, y := range out {
			y = y.To(weft.From(0).Device())
			if y.Rank() > 1 && y.Shape()[1] == 1 {
				y = y.Squeeze(1)
			}
			out[name] = y
		}
		return out, err
	}, err
}

// listOf reads a list of labels from the metadata of a classical model.
func listOf(text string) (labels []string) {
	var items []json.RawMessage
	_ = json.Unmarshal([]byte(text), &items) // Most have none.
	for _, item := range items {
		label := string(item)
		_ = json.Unmarshal(item, &label) // An integer stays as it is written.
		labels = append(labels, label)
	}
	return labels
}

// Run computes some rows, which lie along the first axis of each input and output. That axis takes the place of
// the model's own for a batch. The elements of a row may also come flat, as [rows, width].
func (m *Model) Run(ctx context.Context, rows weft.Values) (weft.Values, error) {
	in := make(weft.Values, len(m.inputs))
	for _, p := range m.inputs {
		x, given := rows[p.name]
		switch {
		case !given:
			return nil, failf(weft.ErrArgument, "input %q is missing", p.name)
		case x.Err() != nil:
			return nil, x.Err()
		case x.Rank() == 0:
			return nil, failf(weft.ErrShape, "input %q has no axis for its rows", p.name)
		case x.Shape()[0] != rows[m.inputs[0].name].Shape()[0]:
			return nil, failf(weft.ErrShape, "input %q has another number of rows than %q", p.name, m.inputs[0].name)
		}
		sizes := x.Shape()
		if row := sizes[1:]; len(row) != len(p.sizes) {
			fitted, fits := p.fit(product(row))
			if !fits {
				return nil, failf(weft.ErrShape, "a row of input %q must have the shape %v, and has %v",
					p.name, p.sizes, row)
			}
			sizes = append(sizes[:1:1], fitted...)
		}
		if p.batched {
			sizes = slices.Insert(slices.Clone(sizes), 1, 1)
		}
		in[p.name] = x.Reshape(sizes...)
	}
	return m.run(ctx, in)
}

// fit returns the shape of a row that has so many elements, if there is just one such shape.
func (p port) fit(width int) (sizes []int, fits bool) {
	sizes = slices.Clone(p.sizes)
	if open := slices.Index(sizes, -1); open >= 0 {
		sizes[open] = 1
		sizes[open] = width / max(product(sizes), 1)
	}
	return sizes, !slices.Contains(sizes, -1) && product(sizes) == width
}

// width returns how many elements a row has, or -1 if the model leaves that open.
func (p port) width() int {
	if slices.Contains(p.sizes, -1) {
		return -1
	}
	return product(p.sizes)
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// failf returns an error that matches kind, and whose message is the formatted text alone.
func failf(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

type kinded struct{ kind, detail error }

func (e *kinded) Error() string   { return e.detail.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.detail} }
