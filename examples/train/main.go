// Train fits a small classifier to three spirals that it draws itself.
//
// The whole training step, with its gradient and the optimiser, is one compiled
// function that updates the parameters in place.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/optim"
)

const (
	classes  = 3
	examples = 600
	rate     = 0.03
)

// spirals returns points of shape [examples, 2], and the arm that each lies on.
func spirals(seed int) (points, labels *weft.Tensor) {
	labels = weft.RandomIntegers(seed, 0, classes, examples)
	radius := weft.RandomUniform(seed+1, weft.Float32, examples).Mul(0.9).Add(0.1)
	noise := weft.RandomNormal(seed+2, weft.Float32, examples).Mul(0.25)
	angle := weft.AddN(labels.Cast(weft.Float32).Mul(2*math.Pi/classes), radius.Mul(6), noise)
	return weft.Stack(1, angle.Cos().Mul(radius), angle.Sin().Mul(radius)), labels
}

type layer struct{ Weight, Bias *weft.Tensor }

type model []layer

func newModel(seed int, widths ...int) (m model) {
	for i, outputs := range widths[1:] {
		m = append(m, layer{nn.HeNormal(seed+i, weft.Float32, outputs, widths[i]), weft.Zeros(weft.Float32, outputs)})
	}
	return m
}

func (m model) logits(x *weft.Tensor) *weft.Tensor {
	for i, l := range m {
		if i > 0 {
			x = x.Relu()
		}
		x = nn.Linear(x, l.Weight, nn.Bias(l.Bias))
	}
	return x
}

// state is what a step of training changes.
type state struct {
	Model     model
	Optimizer optim.State
	Loss      *weft.Tensor
}

func train(ctx context.Context, out io.Writer, steps int) (model, error) {
	points, labels := spirals(10)
	adam := optim.Adam[model](optim.Cosine(rate, 0, steps))
	step := weft.Compile(func(s state) (next state) {
		var grad model
		next.Loss, grad = weft.Grad(func(m model) *weft.Tensor {
			return nn.CrossEntropy(m.logits(points), labels)
		}, s.Model)
		next.Model, next.Optimizer = adam.Step(s.Model, grad, s.Optimizer)
		return next
	})
	m := newModel(0, 2, 32, 32, classes)
	s := state{m, adam.Init(m), weft.Zeros(weft.Float32)}
	for i := range steps {
		if err := step.RunInto(ctx, s, s); err != nil {
			return nil, err
		}
		if i%100 == 0 {
			loss, err := weft.Item[float32](s.Loss)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(out, "step %3d: loss %.4f\n", i, loss)
		}
	}
	return s.Model, nil
}

// run trains a model, prints its accuracy on new points, and saves it if there is a path.
func run(ctx context.Context, out io.Writer, steps int, path string) error {
	m, err := train(ctx, out, steps)
	if err != nil {
		return err
	}
	points, labels := spirals(20)
	accuracy, err := weft.Item[float32](m.logits(points).ArgMax(weft.Axes(1)).Equal(labels).Mean())
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "accuracy on new points: %.1f%%\n", 100*accuracy)
	if path == "" {
		return nil
	}
	inputs := weft.Types{"points": weft.Shaped(weft.Float32, "batch", 2)}
	g, err := weft.NewGraph(inputs, func(in weft.Values) weft.Values {
		return weft.Values{"probabilities": m.logits(in["points"]).Softmax(-1)}
	})
	if err != nil {
		return err
	}
	return onnx.Save(path, g)
}

func main() {
	steps := flag.Int("steps", 500, "the number of training steps")
	path := flag.String("o", "", "save the trained model to this ONNX `file`")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *steps, *path); err != nil {
		log.Fatal(err)
	}
}
