package ops

import (
	"encoding/json"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

// classical prefixes the operators for models other than neural networks.
const classical = "ai.onnx.ml:"

// These keys in a graph's metadata, followed by the name of an input or an output, have JSON lists.
const (
	// LabelsKey is for the columns of a matrix that stands for maps, or holds a classifier's scores.
	LabelsKey = "weft.labels."
	// CategoriesKey is for the texts that the model knows in an input.
	CategoriesKey = "weft.categories."
)

// noteLabels records the labels of a matrix, which are texts or else numbers, and returns how many there are.
func noteLabels(n *Node, matrix string, texts []string, numbers []int64) int {
	require(len(texts) > 0 != (len(numbers) > 0), fault.Format, "the labels must be either strings or integers")
	if !n.host.Note(LabelsKey+matrix, string(must(json.Marshal(either[any](len(texts) > 0, texts, numbers))))) {
		n.refuse("two lists of labels for %q are not supported", matrix)
	}
	return len(texts) + len(numbers)
}

func init() {
	define(classical+"ZipMap", 1, "float32 -> float32", func(n *Node) kernel {
		width := noteLabels(n, n.Proto.Outputs[0], n.texts("classlabels_strings"), n.int64s("classlabels_int64s"))
		return func(c *call) *value {
			x := samples(c.in[0])
			return sizedOr(x, "the scores", x.DType(), x.Shape()[0], width)
		}
	})
	define(classical+"LinearRegressor", 1, "N -> float32", func(n *Node) kernel {
		predict, transform := linearModel(n, n.int("targets", 1)), readTransform(n)
		return func(c *call) *value { return transform.apply(predict(c.in[0])) }
	})
	define(classical+"LinearClassifier", 1, "N -> _?, float32?", func(n *Node) kernels {
		n.ignore("multi_class") // It says how the model was trained.
		labels, transform := classifierLabels(n, "classlabels_ints"), readTransform(n)
		columns := either(n.given("intercepts"), len(n.floats("intercepts")), labels.Shape()[0])
		predict := linearModel(n, columns)
		if columns == 1 && labels.Shape()[0] == 2 {
			both := transform.forTwoClasses(n, transform != "NONE")
			return func(c *call) []*value {
				second := predict(c.in[0])
				return []*value{labelAbove(labels, second, 0), both(second)}
			}
		}
		return func(c *call) []*value {
			scores := predict(c.in[0])
			return []*value{bestLabel(labels, scores), transform.apply(scores)}
		}
	})
}

// samples returns the input of a model as a matrix with a row for each sample.
func samples(x *value) *value {
	if dims := ranked(x, "the input", 1, 2); len(dims) == 1 {
		return reshape(x, 1, dims[0])
	}
	return x
}

// matrixOf returns an attribute's values as a matrix with so many rows.
func matrixOf(n *Node, name string, rows int) *value {
	list := n.floats(name)
	require(rows > 0 && len(list) > 0 && len(list)%rows == 0,
		fault.Format, "the %d %s do not make %d rows", len(list), name, rows)
	return constant(list, rows, len(list)/rows)
}

// linearModel reads the coefficients and the intercepts for so many scores.
func linearModel(n *Node, scores int) func(x *value) *value {
	weights, intercepts := matrixOf(n, "coefficients", scores), n.floats("intercepts")
	return func(x *value) *value {
		return checked(op.Linear.Of(op.As(samples(x), dtype.Float32), weights,
			either[any](len(intercepts) > 0, constant(intercepts), nil)))
	}
}

// classifierLabels reads the labels of an operator whose first output is one of them.
// They are strings, or else the integers in the named attribute.
func classifierLabels(n *Node, integers string) *value {
	texts, numbers := n.texts("classlabels_strings"), n.int64s(integers)
	require(len(texts) > 0 != (len(numbers) > 0),
		fault.Format, "just one of classlabels_strings and %s must be given", integers)
	labels := either(len(texts) > 0, constant(texts), constant(numbers))
	n.gives(0, labels.DType())
	return labels
}

// bestLabel returns the label of the first greatest score in each row.
func bestLabel(labels, scores *value) *value { return op.Take.Of(labels, op.ArgMax.Of(scores, 1), 0) }

// labelAbove returns the second label where a column of scores exceeds a threshold, and elsewhere the first.
func labelAbove(labels, scores *value, threshold float64) *value {
	return op.Take.Of(labels, op.As(op.Greater.Of(pick(scores, 1, 0), threshold), dtype.Int64), 0)
}

// transform is what is done to a model's scores last.
type transform string

// transforms is in the order of their codes.
var transforms = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}

func readTransform(n *Node) transform { return transform(n.choice("post_transform", transforms...)) }

func (t transform) apply(scores *value) *value {
	// ONNX Runtime, against which converters are tested, does not normalise a lone score.
	if checked(scores).Shape()[1] == 1 && t != "PROBIT" {
		return scores
	}
	switch t {
	case "SOFTMAX":
		return op.Softmax.Of(scores, 1)
	case "LOGISTIC":
		return op.Sigmoid.Of(scores)
	case "SOFTMAX_ZERO":
		absent := op.LessEqual.Of(op.Abs.Of(scores), 1e-7)
		return op.Where.Of(absent, 0, op.Softmax.Of(op.Where.Of(absent, never, scores), 1))
	case "PROBIT":
		// ONNX's reference and its runtimes all use Winitzki's approximation of the inverse of erf.
		const a = 0.147
		x := affine(scores, 2, -1)
		log := op.Log1p.Of(op.Neg.Of(op.Square.Of(x)))
		mid := affine(log, 0.5, 2/(math.Pi*a))
		root := op.Sqrt.Of(op.Sub.Of(op.Square.Of(mid), op.Div.Of(log, a)))
		return op.CopySign.Of(op.Sqrt.Of(op.Mul.Of(op.Sub.Of(root, mid), 2)), x)
	default:
		return scores
	}
}

// forTwoClasses returns the function that gives the scores of two classes from a
// column for the second, which is a margin or else a probability.
func (t transform) forTwoClasses(n *Node, margin bool) func(second *value) *value {
	if t != "NONE" && t != "LOGISTIC" {
		n.refuse("post_transform %s is ambiguous where two classes have one score", t)
	}
	return func(second *value) *value {
		return t.apply(op.Concat.Of([]*value{op.Sub.Of(either(margin, 0, 1), second), second}, 1))
	}
}
