package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/onnx/load"
)

func newInspect(s *shared) *cobra.Command {
	return withAction(&cobra.Command{
		Use:   "inspect MODEL|FILE|EXPR [INPUT...]",
		Short: "Describe a model, a data file or an expression",
		Long: `Show the inputs, outputs, ops and weights of an ONNX model or an expression, and
all that weft does not support in it. INPUTs give an expression its types. With a
GPU for --device, it also lists the steps that would run on the CPU.

With -o FILE.svg it draws the graph, and with -o FILE.dot it writes it for Graphviz.

For a FILE of data, or - for standard input, it shows each tensor or column: its
type, its shape, how much of it is missing, and the min, mean and max of the rest.

` + modelHelp,
		Example: `  weft inspect model.onnx
  weft inspect model.onnx -o graph.svg
  weft inspect sales.csv
  weft inspect 'softmax(a @ b)' 'a=ones([2, 3])' b=b.npy --json`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		if path, key, ok := dataFile(args); ok && !isOnHub(args[0]) {
			if len(args) > 1 {
				return fmt.Errorf("unexpected argument %q: a data file is inspected by itself", args[1])
			}
			r, err := summariseFile(ctx, path, key)
			if err != nil {
				return err
			}
			return s.writeReport(r)
		}
		o, err := s.readOutline(ctx, args)
		if err != nil {
			return err
		}
		draw, ok := drawings[s.outputExtension()]
		if !ok {
			if !s.onHost() {
				o.OnHost = hostSteps(ctx, s, args)
			}
			return s.writeReport(o, ".svg", ".dot")
		}
		return s.toOutput(func(w io.Writer) error { return draw(w, o.diagram()) })
	})
}

func (s *shared) readOutline(ctx context.Context, args []string) (*outline, error) {
	if isModel(ctx, args) {
		if len(args) > 1 {
			return nil, fmt.Errorf("unexpected argument %q: a model states the types of its inputs", args[1])
		}
		path, err := s.modelFile(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return modelOutline(path)
	}
	g, err := expressionGraph(args)
	if err != nil {
		return nil, err
	}
	return graphOutline(g), nil
}

// expressionGraph reads "EXPR INPUT...", where the inputs only give types.
func expressionGraph(args []string) (*weft.Graph, error) {
	e, err := parseExpression(args[0])
	if err != nil {
		return nil, err
	}
	like, _, err := expressionInputs(e, args[1:])
	if err != nil {
		return nil, err
	}
	return e.Graph(typesOf(like))
}

// outline is the structure of a model or an expression.
type outline struct {
	Producer    string            `json:"producer,omitempty"`
	Opsets      map[string]int64  `json:"opsets,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Inputs      []port            `json:"inputs"`
	Outputs     []port            `json:"outputs"`
	Nodes       int               `json:"nodes"` // With those of subgraphs.
	Ops         map[string]int    `json:"ops"`
	Parameters  int64             `json:"parameters"`
	WeightBytes int64             `json:"weight_bytes"`
	Unsupported []string          `json:"unsupported"`
	OnHost      []string          `json:"on_cpu,omitzero"` // Nil unless the device is a GPU.

	refusals []load.Refusal    // What Unsupported lists.
	steps    []outlineStep     // Each after those that it uses.
	types    map[string]string // Of the values for which one is known.
	weights  map[string]string // A short description of each constant.
}

type port struct {
	Name  string `json:"name"`
	DType string `json:"dtype"`
	// Shape holds a number, a name or nil for each axis. It is nil if the rank is open.
	Shape []any `json:"shape"`

	value string // The key of the value.
}

type outlineStep struct {
	op, name    string
	in, out     []string
	unsupported bool
}

func newOutline() *outline {
	return &outline{
		Inputs: []port{}, Outputs: []port{}, Ops: map[string]int{}, Unsupported: []string{},
		types: map[string]string{}, weights: map[string]string{},
	}
}

// typeName prints the port's type, as in "float32[batch 3]".
func (p port) typeName() string {
	if p.Shape == nil {
		return p.DType
	}
	sizes := make([]string, len(p.Shape))
	for i, size := range p.Shape {
		sizes[i] = "?"
		if size != nil {
			sizes[i] = fmt.Sprint(size)
		}
	}
	return p.DType + "[" + strings.Join(sizes, " ") + "]"
}

func (o *outline) text(w io.Writer) {
	section := func(title string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(w, "%s\t%s\n", title, printable(line))
			title = ""
		}
	}
	ports := func(list []port) (lines []string) {
		for _, p := range list {
			lines = append(lines, p.Name+"\t"+p.typeName())
		}
		return lines
	}
	var opsets, metadata, ops []string
	for _, domain := range slices.Sorted(maps.Keys(o.Opsets)) {
		opsets = append(opsets, fmt.Sprint(domain, " ", o.Opsets[domain]))
	}
	for _, key := range slices.Sorted(maps.Keys(o.Metadata)) {
		metadata = append(metadata, fmt.Sprintf("%s: %.60q", key, o.Metadata[key]))
	}
	for _, name := range largestFirst(o.Ops) {
		ops = append(ops, fmt.Sprint(name, "\t", o.Ops[name]))
	}
	if o.Producer != "" {
		section("producer", []string{o.Producer})
	}
	section("opsets", opsets)
	section("metadata", metadata)
	section("inputs", ports(o.Inputs))
	section("outputs", ports(o.Outputs))
	section("weights", []string{fmt.Sprintf("%d values, %s", o.Parameters, memory.Format(o.WeightBytes))})
	section("nodes", []string{fmt.Sprint(o.Nodes)})
	section("ops", ops)
	if section("on the CPU", o.OnHost); o.OnHost != nil && len(o.OnHost) == 0 {
		section("on the CPU", []string{"nothing"})
	}
	if section("unsupported", load.Summary(o.refusals)); len(o.Unsupported) == 0 {
		section("unsupported", []string{"nothing"})
	}
}
