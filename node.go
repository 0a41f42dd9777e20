package weft

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/graph"
)

// Node describes one op of a graph.
type Node struct {
	Op string
	// Source is the line that called the op, or its place in an expression or a model.
	Source string
	// Inputs and Outputs are the values that it takes and gives. The graph's inputs
	// go by their own names, results by numbers such as "%3", and constants by none.
	Inputs, Outputs []Port
	// Attributes are its other arguments, each as in "axis=[1]".
	Attributes []string
}

// Nodes lists the graph's ops in the order in which they run. An op that is
// composed of others, such as softmax, is one node.
func (g *Graph) Nodes() []Node {
	slots := g.slots()
	nodes := make([]Node, len(g.engine().Steps))
	for i, step := range g.engine().Steps {
		n := Node{Op: step.Op.Name, Source: step.Where(), Outputs: slots[step.First:][:len(step.Out):len(step.Out)]}
		for _, slot := range step.Args {
			n.Inputs = append(n.Inputs, slots[slot])
		}
		for j, p := range step.Op.Params {
			if !p.IsTensor() && p.Kind != graph.OpaqueParam && step.Attrs[j] != nil {
				format := "%s=%v"
				if p.Kind == graph.StringParam {
					format = "%s=%q"
				}
				n.Attributes = append(n.Attributes, fmt.Sprintf(format, p.Name, step.Attrs[j]))
			}
		}
		nodes[i] = n
	}
	return nodes
}

// slots describes every value of the graph.
func (g *Graph) slots() []Port {
	e := g.engine()
	ports := make([]Port, e.Slots)
	copy(ports, g.Inputs())
	for slot, v := range e.Constants {
		ports[slot] = Port{Type: publicType(v.Type(), nil), Value: tensor(v.Evaluate())}
	}
	count := 0
	for _, step := range e.Steps {
		for i, v := range step.Out {
			ports[step.First+i] = Port{Name: "%" + strconv.Itoa(count), Type: publicType(v.Type(), e.Symbols)}
			count++
		}
	}
	return ports
}

// String lists the graph's inputs, its nodes and its outputs, one to a line.
func (g *Graph) String() string {
	var lines []string
	for _, port := range g.Inputs() {
		lines = append(lines, fmt.Sprintf("input %q: %s", port.Name, port.Type))
	}
	slots := g.slots()
	for i, n := range g.Nodes() {
		var results, args []string
		for _, port := range n.Outputs {
			results = append(results, fmt.Sprintf("%s: %s", port.Name, port.Type))
		}
		for _, slot := range g.engine().Steps[i].Args {
			args = append(args, g.mention(slots, slot))
		}
		operands := strings.Join(append(args, n.Attributes...), ", ")
		lines = append(lines, fmt.Sprintf("%s = %s(%s)", strings.Join(results, ", "), n.Op, operands))
	}
	for i, port := range g.Outputs() {
		lines = append(lines, fmt.Sprintf("output %q: %s = %s",
			port.Name, port.Type, g.mention(slots, g.engine().Results[i])))
	}
	return strings.Join(lines, "\n")
}

// mention refers to a value in a listing, where a scalar constant stands for itself.
func (g *Graph) mention(slots []Port, slot int) string {
	port := slots[slot]
	switch {
	case slot < len(g.engine().Inputs):
		return strconv.Quote(port.Name)
	case port.Value == nil:
		return port.Name
	}
	if a, err := port.Value.value().Array(); err == nil && len(a.Shape) == 0 {
		return spellElement(a, a.Offset)
	}
	return "constant " + port.Type.String()
}
