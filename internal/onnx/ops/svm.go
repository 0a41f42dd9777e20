package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define(classical+"SVMRegressor", 1, "N -> float32", func(n *Node) kernel {
		vectors, oneClass, transform := n.int("n_supports", 0), n.flag("one_class", false), readTransform(n)
		similarity, weights, rho := supportKernel(n, vectors), matrixOf(n, "coefficients", 1), matrixOf(n, "rho", 1)
		return func(c *call) *value {
			scores := plus(op.Linear.Of(similarity(c.in[0]), weights), rho)
			if oneClass {
				return op.Where.Of(op.Greater.Of(scores, 0), 1, -1)
			}
			return transform.apply(scores)
		}
	})
	define(classical+"SVMClassifier", 1, "N -> _?, float32?", supportVectorClassifier)
}

// supportKernel reads the function that compares each sample with each support
// vector. A model without any is linear in the samples themselves.
func supportKernel(n *Node, count int) func(x *value) *value {
	kind, parameters := n.choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID"), make([]float64, 3)
	copy(parameters, doubles(n.floats("kernel_params")))
	gamma, offset, degree := parameters[0], parameters[1], parameters[2]
	rows := func(x *value) *value { return op.As(samples(x), dtype.Float32) }
	if count == 0 {
		n.ignore("support_vectors")
		return rows
	}
	vectors := matrixOf(n, "support_vectors", count)
	return func(x *value) *value {
		x = rows(x)
		products := checked(op.Linear.Of(x, vectors))
		switch kind {
		case "POLY":
			return op.Pow.Of(affine(products, gamma, offset), degree)
		case "SIGMOID":
			return op.Tanh.Of(affine(products, gamma, offset))
		case "RBF":
			return op.Exp.Of(op.Mul.Of(op.Sum.Of(op.SquaredDifference.Of(op.ExpandDims.Of(x, 1), vectors), 2), -gamma))
		default:
			return products
		}
	}
}

func supportVectorClassifier(n *Node) kernels {
	labels, transform, counts := classifierLabels(n, "classlabels_ints"), readTransform(n), n.ints("vectors_per_class")
	slopes, offsets, classes := constant(n.floats("prob_a")), constant(n.floats("prob_b")), labels.Shape()[0]
	starts := []int{0}
	for i, count := range counts {
		require(count >= 0 && count <= len(n.floats("support_vectors")),
			fault.Format, "vectors_per_class %v does not fit the support vectors", counts)
		starts = append(starts, starts[i]+count)
	}
	similarity, rho := supportKernel(n, starts[len(counts)]), matrixOf(n, "rho", 1)
	if starts[len(counts)] == 0 {
		weights := matrixOf(n, "coefficients", classes)
		return func(c *call) []*value {
			scores := plus(op.Linear.Of(similarity(c.in[0]), weights), rho)
			return []*value{bestLabel(labels, scores), transform.apply(scores)}
		}
	}
	require(len(counts) == classes && rho.Shape()[1] == classes*(classes-1)/2,
		fault.Format, "%d classes need as many vectors_per_class, and a rho for each pair", classes)
	weights, winners, losers := contests(n.floats("coefficients"), starts)
	calibrated := slopes.Shape()[0] > 0
	if classes == 2 && !calibrated && transform != "NONE" {
		// The lone score stands in the second column, though a positive one elects the first class.
		n.refuse("post_transform %s is ambiguous for two classes without prob_a and prob_b", transform)
	}
	return func(c *call) []*value {
		scores := plus(op.Linear.Of(similarity(c.in[0]), weights), rho)
		elected := op.Where.Of(op.Greater.Of(scores, 0), winners, losers)
		label := bestLabel(labels, op.Sum.Of(op.Equal.Of(op.ExpandDims.Of(elected, 2), op.Iota(classes)), 1))
		switch {
		case calibrated:
			scores = coupledProbabilities(op.Sigmoid.Of(op.Neg.Of(plus(op.Mul.Of(scores, slopes), offsets))), classes)
		case classes == 2:
			scores = op.Concat.Of([]*value{op.Neg.Of(scores), scores}, 1)
		}
		return []*value{label, transform.apply(scores)}
	}
}

// contests returns the weight of each support vector in the contest of each pair
// of classes, and the class that a positive score and any other votes for.
// starts has the first vector of each class, and then their number.
func contests(coefficients []float32, starts []int) (weights, positive, negative *value) {
	classes := len(starts) - 1
	vectors := starts[classes]
	require(len(coefficients) == (classes-1)*vectors,
		fault.Format, "%d coefficients do not suit %d classes and %d vectors", len(coefficients), classes, vectors)
	check(graph.Admit(dtype.Float32, []int{classes, classes, vectors}))
	matrix := make([]float32, 0, classes*(classes-1)/2*vectors)
	var firsts, seconds []int
	for i := range classes {
		for j := i + 1; j < classes; j++ {
			row := make([]float32, vectors)
			copy(row[starts[i]:starts[i+1]], coefficients[(j-1)*vectors+starts[i]:])
			copy(row[starts[j]:starts[j+1]], coefficients[i*vectors+starts[j]:])
			matrix, firsts, seconds = append(matrix, row...), append(firsts, i), append(seconds, j)
		}
	}
	return constant(matrix, len(firsts), vectors), indices(firsts), indices(seconds)
}

// coupledProbabilities turns the chance that the first of each pair of classes
// beats the second into the probability of each class.
func coupledProbabilities(pairwise *value, classes int) *value {
	pairwise = checked(op.Clip.Of(op.As(pairwise, dtype.Float64), 1e-7, 1-1e-7))
	dims := []int{pairwise.Shape()[0], classes}
	return rowwise(dtype.Float64, dims, func(x device.Executor, out array.Array, in []array.Array) error {
		chances := array.Elements[float64](in[0])
		q, err := device.Scratch[float64](x, classes*classes)
		if err != nil {
			return err
		}
		for p := range slices.Chunk(array.Elements[float64](out), classes) {
			if err := x.Context().Err(); err != nil {
				return err
			}
			clear(q)
			for i := range classes {
				for j := i + 1; j < classes; j++ {
					wins, loses := chances[0], 1-chances[0]
					q[i*classes+i] += loses * loses
					q[j*classes+j] += wins * wins
					q[i*classes+j], q[j*classes+i], chances = -wins*loses, -wins*loses, chances[1:]
				}
			}
			minimiseOnSimplex(p, q)
		}
		return nil
	}, pairwise)
}

// minimiseOnSimplex finds the distribution p with the least pᵀqp, by the second
// method of Wu, Lin and Weng (2004). It stops where LIBSVM does, which is early
// enough to show in the result.
func minimiseOnSimplex(p, q []float64) {
	k := len(p)
	qp := make([]float64, k)
	measure := func() (pqp float64) {
		for i := range p {
			qp[i] = 0
			for j := range p {
				qp[i] += q[i*k+j] * p[j]
			}
			pqp += p[i] * qp[i]
		}
		return pqp
	}
	copy(p, slices.Repeat([]float64{1 / float64(k)}, k))
	for range 100 {
		pqp := measure()
		if !slices.ContainsFunc(qp, func(v float64) bool { return math.Abs(v-pqp) >= 0.005/float64(k) }) {
			return
		}
		for i := range p {
			step := (pqp - qp[i]) / q[i*k+i]
			p[i] += step
			pqp = (pqp + step*(step*q[i*k+i]+2*qp[i])) / ((1 + step) * (1 + step))
			for j := range p {
				qp[j], p[j] = (qp[j]+step*q[i*k+j])/(1+step), p[j]/(1+step)
			}
		}
	}
}
