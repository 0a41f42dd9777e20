package main

import (
	"fmt"
	"io"

	"github.com/weft/weft/cmd/weft/internal/diagram"
)

var drawings = map[string]func(io.Writer, []diagram.Node) error{".svg": diagram.WriteSVG, ".dot": diagram.WriteDOT}

const (
	inputFill       = "#d5ecd4"
	outputFill      = "#fbe7c0"
	opFill          = "#e8eefa"
	unsupportedFill = "#f8c4c0"

	mostWeightsShown = 3
)

// diagram returns a box for each input, op and output. Weights are lines in the
// boxes of the ops that use them, or they would crowd out the flow of data.
func (o *outline) diagram() []diagram.Node {
	var nodes []diagram.Node
	maker := map[string]int{}
	add := func(n diagram.Node, in, out []string) {
		weights := 0
		for _, value := range in {
			if from, ok := maker[value]; ok && value != "" {
				n.From = append(n.From, from)
			} else if weight, ok := o.weights[value]; ok {
				if weights++; weights <= mostWeightsShown {
					n.Details = append(n.Details, "const "+weight)
				}
			}
		}
		if weights > mostWeightsShown {
			n.Details = append(n.Details, fmt.Sprintf("and %d more", weights-mostWeightsShown))
		}
		if len(out) > 0 && o.types[out[0]] != "" && n.Fill != inputFill {
			n.Details = append(n.Details, "→ "+o.types[out[0]])
		}
		for _, value := range out {
			maker[value] = len(nodes)
		}
		nodes = append(nodes, n)
	}
	for _, p := range o.Inputs {
		add(diagram.Node{Title: p.Name, Details: []string{p.typeName()}, Fill: inputFill}, nil, []string{p.value})
	}
	for _, step := range o.steps {
		n := diagram.Node{Title: step.op, Fill: opFill}
		if step.name != "" {
			n.Details = []string{step.name}
		}
		if step.unsupported {
			n.Details, n.Fill = append(n.Details, "not supported"), unsupportedFill
		}
		add(n, step.in, step.out)
	}
	for _, p := range o.Outputs {
		add(diagram.Node{Title: p.Name, Details: []string{p.typeName()}, Fill: outputFill}, []string{p.value}, nil)
	}
	return nodes
}
