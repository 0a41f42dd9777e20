package load

import (
	"encoding/json"
	"slices"

	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// noteLabels adds what a classical model's nodes say about its inputs and outputs.
func noteLabels(metadata map[string]string, g *pb.Graph) {
	if !slices.ContainsFunc(g.Nodes, func(n *pb.Node) bool { return n.Domain == "ai.onnx.ml" }) {
		return
	}
	nodes, _ := SortNodes(g.Nodes) // The graph has been loaded, so it has an order.
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *pb.Node) bool { return len(n.Inputs)*len(n.Outputs) == 0 })
	noteClasses(metadata, g, nodes)
	noteCategories(metadata, g, nodes)
}

// noteCategories adds the texts that each input is compared with, where it is only moved on its way to an encoder.
func noteCategories(metadata map[string]string, g *pb.Graph, nodes []*pb.Node) {
	const most = 1 << 16
	known := map[string][]string{}
	note := func(value string, texts []string) {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known[value], texts))))
		known[value] = all[:min(len(all), most+1)]
	}
	for _, n := range slices.Backward(nodes) {
		switch n.OpType {
		case "OneHotEncoder", "CategoryMapper", "LabelEncoder":
			for _, a := range n.Attributes {
				if a.Name == "cats_strings" || a.Name == "keys_strings" {
					note(n.Inputs[0], a.Texts)
				}
			}
		case "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Gather", "ArrayFeatureExtractor":
			note(n.Inputs[0], known[n.Outputs[0]])
		case "Concat":
			for _, part := range n.Inputs {
				note(part, known[n.Outputs[0]])
			}
		}
	}
	for _, input := range g.Inputs {
		if texts := known[input.Name]; len(texts) > 0 && len(texts) <= most {
			list, _ := json.Marshal(texts) // Strings cannot fail.
			metadata[ops.CategoriesKey+input.Name] = string(list)
		}
	}
}

// noteClasses adds the labels of each output that holds a classifier's scores, as a ZipMap would.
func noteClasses(metadata map[string]string, g *pb.Graph, nodes []*pb.Node) {
	labels := map[string]string{}
	for _, n := range nodes {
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
