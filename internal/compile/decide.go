package compile

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// An input may choose between large branches, as use_cache_branch does in a merged decoder.
// Its value then joins the signature, and the branch that it takes is planned with the rest
// of the graph, where it would otherwise run between two plans.

// decision is the value of such an input.
type decision struct {
	input int
	holds bool
}

// decidingInputs returns the inputs of a graph that choose between large branches.
func decidingInputs(g *graph.Graph) (inputs []int) {
	for _, step := range g.Steps {
		if step.Op.Decides && step.Args[0] < len(g.Inputs) && !slices.Contains(inputs, step.Args[0]) {
			inputs = append(inputs, step.Args[0])
		}
	}
	return inputs
}

// decide reads those of the deciding inputs that are one bool on the host.
func (p *Program) decide(in []*graph.Value) (decisions []decision) {
	for _, i := range p.deciding {
		if a, ok := in[i].Data(); ok && a.Remote == nil && a.DType == dtype.Bool && a.Size() == 1 {
			decisions = append(decisions, decision{i, a.Int(a.Offset) != 0})
		}
	}
	return decisions
}

func appendDecisions(key []byte, decisions []decision) []byte {
	for _, d := range decisions {
		mark := byte('f')
		if d.holds {
			mark = 't'
		}
		key = binary.AppendUvarint(append(key, mark), uint64(d.input))
	}
	return key
}

// constant returns what stands for the input in a replay.
func (d decision) constant(dims []int) *graph.Value {
	return graph.Frozen(array.Wrap([]bool{d.holds}, dims))
}
