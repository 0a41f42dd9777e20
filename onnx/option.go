package onnx

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/ops"
)

// Option changes one load.
type Option struct{ apply func(*load.Config) }

// KeepInputs makes inputs of the named weights, with their data as defaults, so that
// a caller can replace or train them. Otherwise weights are constants, which is faster.
// A weight is an initializer or the tensor of a Constant node, outside any subgraph.
// Other names have no effect, so a list may also hold a model's ordinary inputs.
func KeepInputs(names ...string) Option {
	return Option{func(c *load.Config) { c.Inputs = append(c.Inputs, names...) }}
}

// KeepOutputs makes outputs of the named inner values, such as the features before a
// model's last layer. They follow the model's own outputs, which [weft.Graph.SelectOutputs]
// can drop. A name is that of a node's output outside any subgraph, of an input or of a weight.
func KeepOutputs(names ...string) Option {
	return Option{func(c *load.Config) { c.Outputs = append(c.Outputs, names...) }}
}

// ReplaceWeights gives the named weights other elements, which each load copies. [Save]
// then writes the model as it was, with those in place of its own.
//
// A name must be one that [Weights] lists, and the tensor must have that weight's type and
// shape. Weights of fewer than 8 bits cannot be replaced.
func ReplaceWeights(weights weft.Values) Option {
	return Option{func(c *load.Config) {
		for name, t := range weights {
			c.Weights[name] = bridge.Value(t.Clone())
		}
	}}
}

// CustomOperator supplies an operator, or replaces a built-in one. The default
// domain is "".
func CustomOperator(domain, opType string, operator Operator) Option {
	if operator == nil {
		return Option{}
	}
	return Option{func(c *load.Config) { c.Operators[ops.NameOf(domain, opType)] = ops.Custom(operator.bind) }}
}

// Operator computes the outputs of a node from its inputs, of which one that the
// node leaves out is nil. It must not write to them, and may be called from
// several goroutines.
//
// It is first called on traced tensors, once for each set of input shapes, and
// the ops that it applies are compiled with the rest of the model. If it needs
// their elements, it returns the error that reading them gives, and is then
// called with data on every run. A panic becomes an error that has its stack.
type Operator func(node Node, inputs []*weft.Tensor) ([]*weft.Tensor, error)

// Node describes one use of an [Operator].
type Node struct {
	Name    string
	Opset   int // Of the operator's domain.
	Outputs int // How many the operator must return.
	// Attributes holds an int64, a float32, a string, a slice of one of those, or
	// a *weft.Tensor for each name. The operator must not change it.
	Attributes map[string]any
}

func (o Operator) bind(n *ops.Node, attributes map[string]any) func([]*graph.Value) ([]*graph.Value, error) {
	for name, a := range attributes {
		if v, ok := a.(*graph.Value); ok {
			attributes[name] = bridge.Tensor(v)
		}
	}
	node := Node{Name: n.Proto.Name, Opset: n.Opset, Outputs: len(n.Proto.Outputs), Attributes: attributes}
	return func(in []*graph.Value) ([]*graph.Value, error) {
		inputs := make([]*weft.Tensor, len(n.Inputs))
		for i, v := range in[:min(len(in), len(inputs))] {
			inputs[i] = bridge.Tensor(v)
		}
		outputs, err := o(node, inputs)
		out := make([]*graph.Value, len(outputs))
		for i, t := range outputs {
			if t != nil {
				out[i] = graph.Operand(bridge.Value(t))
			}
		}
		return out, err
	}
}
