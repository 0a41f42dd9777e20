package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// graphOutline describes a recorded graph. Its values are keyed by their slots.
func graphOutline(recorded *weft.Graph) *outline {
	g, o := bridge.Graph(recorded), newOutline()
	for slot, p := range g.Inputs {
		o.Inputs = append(o.Inputs, valuePort(p.Name, slot, p.Value))
	}
	for i, p := range g.Outputs {
		o.Outputs = append(o.Outputs, valuePort(p.Name, g.Results[i], p.Value))
	}
	for slot, v := range g.Constants {
		p := valuePort("", slot, v)
		o.addWeight(p.value, p.typeName(), int64(shape.Size(v.Shape())), v.DType())
		if shape.Size(v.Shape()) == 1 {
			o.showValue(p.value, v.Array)
		}
	}
	for _, s := range g.Steps {
		step := outlineStep{op: s.Op.Name}
		for _, slot := range s.Args {
			step.in = append(step.in, strconv.Itoa(slot))
		}
		for i, v := range s.Out {
			p := valuePort("", s.First+i, v)
			step.out = append(step.out, p.value)
			if v.DType() != dtype.Invalid {
				o.types[p.value] = p.typeName()
			}
		}
		o.steps = append(o.steps, step)
		o.count(step.op)
	}
	return o
}

func valuePort(name string, slot int, v *graph.Value) port {
	p := port{Name: name, DType: "any", value: strconv.Itoa(slot)}
	if v.DType() != dtype.Invalid {
		p.DType = v.DType().String()
	}
	if !v.Type().Unranked {
		p.Shape = make([]any, v.Rank())
	}
	for axis, n := range v.Shape() {
		if n >= 0 {
			p.Shape[axis] = n
		}
	}
	return p
}

func (o *outline) count(op string) {
	o.Ops[op]++
	o.Nodes++
}

func (o *outline) addWeight(key, description string, elements int64, t dtype.Type) {
	o.weights[key] = description
	o.Parameters += elements
	if t.Valid() && t != dtype.String {
		o.WeightBytes += elements * int64(t.Size())
	}
}

// showValue describes a weight of one number by that number, if it is at hand.
func (o *outline) showValue(key string, read func() (array.Array, error)) {
	if a, err := read(); err == nil && a.DType != dtype.String {
		o.weights[key] = string(format.Append(nil, a, a.Offset))
	}
}

// modelOutline describes a model as its file has it, even if it does not load.
func modelOutline(path string) (*outline, error) {
	model, unsupported, err := decodeModel(path)
	if err != nil {
		return nil, err
	}
	o, refused := newOutline(), map[[2]string]bool{}
	for _, item := range unsupported {
		o.Unsupported, refused[[2]string{item.OpType, item.Node}] = append(o.Unsupported, item.String()), true
		o.refusals = append(o.refusals, load.Refusal(item))
	}
	o.Producer = strings.TrimSpace(model.ProducerName + " " + model.ProducerVersion)
	o.Opsets, o.Metadata = map[string]int64{}, map[string]string{}
	for _, opset := range model.Opsets {
		o.Opsets[cmp.Or(opset.Domain, "ai.onnx")] = opset.Version
	}
	for _, entry := range model.Metadata {
		o.Metadata[entry.Key] = entry.Value
	}
	o.tally(model.Graph)
	for _, info := range model.Graph.Inputs {
		if _, constant := o.weights[info.Name]; !constant {
			o.Inputs = append(o.Inputs, declaredPort(info))
		}
	}
	for _, info := range model.Graph.Outputs {
		o.Outputs = append(o.Outputs, declaredPort(info))
	}
	for _, info := range model.Graph.Values {
		o.types[info.Name] = declaredPort(info).typeName()
	}
	nodes, err := load.SortNodes(model.Graph.Nodes)
	for _, n := range nodes {
		if n.OpType != "Constant" {
			o.steps = append(o.steps, outlineStep{
				n.OpType, n.Name, load.Needs(n), n.Outputs, refused[[2]string{n.OpType, n.Name}],
			})
		}
	}
	return o, err
}

func decodeModel(path string) (*pb.Model, []onnx.Unsupported, error) {
	g, err := onnx.Load(path)
	if err == nil {
		return bridge.Graph(g).Source.(*pb.Model), nil, nil
	}
	unsupported, ok := errors.AsType[*onnx.UnsupportedError](err)
	if !ok {
		return nil, nil, err
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	model, err := pb.DecodeModel(file)
	return model, unsupported.Items, err
}

// tally counts the ops and the weights of a graph and its subgraphs.
func (o *outline) tally(g *pb.Graph) {
	add := func(name string, t *pb.Tensor) {
		element, _ := t.Type.DType() // One that weft lacks is listed as unsupported.
		count := int64(1)
		for _, n := range t.Dims {
			count *= n
		}
		o.addWeight(name, fmt.Sprintf("%s%d", t.Type, t.Dims), count, element)
		if count == 1 {
			o.showValue(name, t.Array)
		}
	}
	for _, t := range g.Initializers {
		add(t.Name, t)
	}
	for _, n := range g.Nodes {
		o.count(n.OpType)
		for _, a := range n.Attributes {
			if n.OpType == "Constant" && a.Tensor != nil && len(n.Outputs) > 0 {
				add(n.Outputs[0], a.Tensor)
			}
			for _, sub := range slices.Concat(a.Graphs, []*pb.Graph{a.Graph}) {
				if sub != nil {
					o.tally(sub)
				}
			}
		}
	}
}

func declaredPort(info *pb.ValueInfo) port {
	p := port{Name: info.Name, DType: "any", value: info.Name}
	switch t := cmp.Or(info.Type, &pb.Type{}); {
	case t.Sequence != nil:
		p.DType = "sequence"
	case t.Map != nil:
		p.DType = "map"
	case t.Optional != nil:
		p.DType = "optional"
	case t.Tensor != nil:
		p.DType = t.Tensor.Element.String()
		if t.Tensor.Shape == nil {
			break
		}
		p.Shape = make([]any, len(t.Tensor.Shape.Dims))
		for axis, dim := range t.Tensor.Shape.Dims {
			if dim.Size != nil && *dim.Size >= 0 {
				p.Shape[axis] = *dim.Size
			} else if dim.Name != "" {
				p.Shape[axis] = dim.Name
			}
		}
	}
	return p
}
