package load

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/onnx/pb"
)

// SortNodes puts each node after those that it depends on, and keeps an order
// that is right already. The search has its own stack, as a chain can be long.
func SortNodes(nodes []*pb.Node) ([]*pb.Node, error) {
	producer := make(map[string]int, len(nodes))
	for i, n := range nodes {
		for _, name := range n.Outputs {
			producer[name] = i
		}
	}
	delete(producer, "")
	type visit struct {
		node  int
		needs []string
	}
	entered, placed := make([]bool, len(nodes)), make([]bool, len(nodes))
	sorted := make([]*pb.Node, 0, len(nodes))
	var path []visit
	enter := func(i int) {
		if !entered[i] {
			entered[i], path = true, append(path, visit{i, Needs(nodes[i])})
		}
	}
	for first := range nodes {
		for enter(first); len(path) > 0; {
			top := &path[len(path)-1]
			if len(top.needs) == 0 {
				placed[top.node], sorted, path = true, append(sorted, nodes[top.node]), path[:len(path)-1]
				continue
			}
			name := top.needs[0]
			top.needs = top.needs[1:]
			if i, ok := producer[name]; ok && entered[i] && !placed[i] {
				return nil, fault.New(fault.Format, "the graph has a cycle: %s depends on its own output %q",
					describe("", nodes[i]), name)
			} else if ok {
				enter(i)
			}
		}
	}
	return sorted, nil
}

// Needs returns the names that a node uses, in its subgraphs too.
func Needs(n *pb.Node) []string {
	names := slices.Clip(n.Inputs)
	for _, a := range n.Attributes {
		if a.Graph != nil {
			names = append(names, freeNames(a.Graph)...)
		}
	}
	return names
}

// freeNames returns the names that a graph uses and does not define.
func freeNames(g *pb.Graph) []string {
	var used []string
	defined := map[string]bool{}
	for _, n := range g.Nodes {
		used = append(used, Needs(n)...)
		for _, name := range n.Outputs {
			defined[name] = true
		}
	}
	for _, info := range g.Outputs {
		used = append(used, info.Name)
	}
	for _, info := range g.Inputs {
		defined[info.Name] = true
	}
	for _, t := range g.Initializers {
		defined[t.Name] = true
	}
	return slices.DeleteFunc(used, func(name string) bool { return defined[name] })
}
