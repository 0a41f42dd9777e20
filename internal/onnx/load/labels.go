package load

import (
	"encoding/json"
	"slices"

	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// noteClasses adds the labels of each output that holds a classifier's scores, as a ZipMap would.
func noteClasses(metadata map[string]string, g *pb.Graph) {
	nodes, _ := SortNodes(g.Nodes) // The graph has been loaded, so it has an order.
	labels := map[string]string{}
	for _, n := range nodes {
		if len(n.Inputs) == 0 || len(n.Outputs) == 0 {
			continue
		}
		switch n.OpType {
		case "Identity", "Cast", "Softmax", "Normalizer":
			labels[n.Outputs[0]] = labels[n.Inputs[0]]
		case "SVMClassifier":
			if !slices.ContainsFunc(n.Attributes, func(a *pb.Attribute) bool { return a.Name == "prob_a" }) {
				continue // Its scores are for pairs of classes.
			}
			fallthrough
		case "LinearClassifier", "TreeEnsembleClassifier":
			if len(n.Outputs) > 1 {
				labels[n.Outputs[1]] = classesOf(n)
			}
		}
	}
	for _, output := range g.Outputs {
		if list := labels[output.Name]; list != "" {
			metadata[ops.LabelsKey+output.Name] = list
		}
	}
}

// classesOf returns a classifier's labels as a JSON list.
func classesOf(n *pb.Node) string {
	var list []byte // Neither type can fail to marshal.
	for _, a := range n.Attributes {
		switch {
		case a.Name == "classlabels_strings" && len(a.Texts) > 0:
			list, _ = json.Marshal(a.Texts)
		case (a.Name == "classlabels_ints" || a.Name == "classlabels_int64s") && len(a.Ints) > 0:
			list, _ = json.Marshal(a.Ints)
		}
	}
	return string(list)
}
