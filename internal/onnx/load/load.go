// Package load turns an ONNX model into a graph: it resolves names, orders
// nodes, inlines functions and fetches external data. It computes nothing.
package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// Config is what a load needs besides the model.
type Config struct {
	Name      string // For the graph and its errors.
	Folder    Folder // Where external data is. It may be nil.
	Operators map[ops.Name]*ops.Operator
	// Inputs names the weights that are to be inputs, with their data as the default.
	Inputs []string
	// Outputs names the inner values that are to be outputs too.
	Outputs []string
	// Weights take the place of the model's own. Nobody else has their data.
	Weights map[string]*graph.Value
}

// loader is the state of one load.
type loader struct {
	Config
	functions  map[functionName]*pb.Function
	inlining   map[*pb.Function]bool
	expansions map[*pb.Function]int
	inlined    int // The number of nodes that functions have added.
	external   *externalData
	held       map[*pb.Tensor]*graph.Value
	symbols    map[string]int
	varying    ops.Operand       // An input of the model.
	notes      map[string]string // What nodes add to the metadata.
	refusals   []Refusal
	refused    map[Refusal]bool
}

// Load returns the graph of a model, whose tensors it shares. Without a graph it
// returns all that is not supported, or else an error.
func Load(model *pb.Model, config Config) (*graph.Graph, []Refusal, error) {
	l := &loader{
		Config:     config,
		functions:  map[functionName]*pb.Function{},
		inlining:   map[*pb.Function]bool{},
		expansions: map[*pb.Function]int{},
		external:   newExternalData(config.Folder),
		symbols:    map[string]int{},
		notes:      map[string]string{},
		refused:    map[Refusal]bool{},
		held:       map[*pb.Tensor]*graph.Value{},
	}
	defer l.external.finish()
	for _, f := range model.Functions {
		l.functions[functionName{ops.NameOf(f.Domain, f.Name), f.Overload}] = f
	}
	if err := replaceWeights(model.Graph, config.Weights); err != nil {
		return nil, nil, err
	}
	exposeWeights(model.Graph, config.Inputs)
	if err := exposeValues(model.Graph, config.Outputs); err != nil {
		return nil, nil, err
	}
	opsets := map[string]int{}
	if model.IRVersion < 3 {
		opsets[""] = 1 // Opsets are younger than the format.
	}
	root := l.newScope(newFrame(nil), nil, withOpsets(opsets, model.Opsets))
	g, err := root.build(model.Graph)
	// Whatever follows a refused node is loaded on a guess, so its errors do not count.
	if len(l.refusals) > 0 {
		return nil, l.refusals, nil
	}
	if err != nil {
		return nil, nil, err
	}
	g.Name, g.Loose, g.Metadata, g.Source = config.Name, true, map[string]string{}, model
	noteLabels(g.Metadata, model.Graph)
	for _, entry := range model.Metadata {
		g.Metadata[entry.Key] = entry.Value
	}
	maps.Copy(g.Metadata, l.notes)
	return g, nil, nil
}

// build loads the graph that the scope is for.
func (s *scope) build(proto *pb.Graph) (*graph.Graph, error) {
	if err := s.addInitializers(proto); err != nil {
		return nil, err
	}
	initial := maps.Clone(s.values)
	inputs, err := s.addInputs(proto.Inputs)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.declare("value", proto.Values), s.declare("output", proto.Outputs)); err != nil {
		return nil, err
	}
	if err := s.addNodes(proto.Nodes); err != nil {
		return nil, err
	}
	outputs := make([]graph.Port, len(proto.Outputs))
	for i, info := range proto.Outputs {
		found, err := s.lookup(info.Name)
		if err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
		outputs[i] = graph.Port{Name: info.Name, Value: found.Value}
	}
	g, err := s.frame.trace.Finish(outputs)
	if err != nil {
		return nil, err
	}
	for i, info := range inputs {
		if v := initial[info.Name].Value; v != nil {
			g.Inputs[i].Default = v.Evaluate()
		}
	}
	if s.parent == nil {
		s.describeContainers(g.Inputs, inputs)
		s.describeContainers(g.Outputs, proto.Outputs)
	}
	return g, nil
}

func (s *scope) addInitializers(proto *pb.Graph) error {
	add := func(t *pb.Tensor, v *graph.Value, err error) error {
		if err != nil {
			v = s.frame.trace.Placeholder(graph.Unknown)
		}
		s.values[t.Name] = ops.Operand{Value: v, Static: true, Packing: t.Type.Packing()}
		return s.tolerate(named("initializer", t.Name), err)
	}
	for _, t := range proto.Initializers {
		v, err := s.Weight(t)
		if err := add(t, v, err); err != nil {
			return err
		}
	}
	for _, t := range proto.SparseInitializers {
		if t.Values == nil {
			return fault.New(fault.Format, "a sparse initializer has no values")
		}
		v, err := s.Sparse(t)
		if err := add(t.Values, v, err); err != nil {
			return err
		}
	}
	return nil
}

// addInputs returns the inputs that it adds. One that has an
// initializer is a constant unless the caller asks for it, since only constants
// are folded and packed ahead of a run.
func (s *scope) addInputs(listed []*pb.ValueInfo) (inputs []*pb.ValueInfo, err error) {
	root := s.parent == nil
	for _, info := range listed {
		initial, initialized := s.values[info.Name]
		if initial.Static && (!root || !slices.Contains(s.Inputs, info.Name)) {
			continue
		}
		if initialized && !initial.Static {
			return nil, fault.New(fault.Format, "two inputs are named %q", info.Name)
		}
		typ, err := s.inputType(info.Type)
		if err := s.tolerate(named("input", info.Name), err); err != nil {
			return nil, err
		}
		if !root {
			typ = graph.Type{DType: typ.DType, Unranked: true} // What a loop carries may change its shape.
		}
		s.values[info.Name] = ops.Operand{Value: s.frame.input(info.Name, typ), Packing: info.Type.Packing()}
		inputs = append(inputs, info)
		if root && s.varying.Value == nil {
			s.varying = s.values[info.Name]
		}
	}
	return inputs, nil
}

// declare notes the types that the model states for values.
func (s *scope) declare(kind string, infos []*pb.ValueInfo) error {
	for _, info := range infos {
		typ, err := s.typeOf(info.Type, s.parent == nil && kind == "output")
		s.declared[info.Name] = declaration{typ, info.Type.Packing()}
		if err != nil {
			if err := s.tolerate(named(kind, info.Name), err); err != nil {
				return err
			}
		}
	}
	return nil
}
