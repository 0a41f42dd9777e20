// Finetune trains some weights of an ONNX classifier, and saves the model with them.
//
// Without flags, from the repository's root, it trains the last layer of the classifier that
// examples/serve has. Without -data it makes up a task: to give random inputs the class
// after the one that the model gives them now.
//
//	go run ./examples/finetune -model resnet.onnx -list
//	go run ./examples/finetune -model resnet.onnx -weights fc.weight,fc.bias -logits logits \
//		-data flowers.npz -checkpoint run.safetensors -o flowers.onnx
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensorio"
)

const (
	batchSize = 32
	// The made-up task has so many examples, and this size for any other axis that is open.
	madeUpExamples, madeUpSize = 256, 32
	reported                   = 256 // The examples on which the loss is reported.
)

// job is what the flags ask for.
type job struct {
	model, weights, logits, data, checkpoint, output string
	steps                                            int
	rate                                             float64
}

// examples has the model's inputs and the right classes, along the first axis of each.
type examples struct {
	inputs weft.Values
	labels *weft.Tensor
}

// state is what a step changes, and so what a checkpoint holds.
type state struct {
	Weights   weft.Values
	Optimizer optim.State
}

// classifier is a graph whose only output is its logits.
type classifier struct{ *weft.Graph }

// logits runs the graph, with its own weights where none are given.
func (c classifier) logits(ctx context.Context, inputs, weights weft.Values) (*weft.Tensor, error) {
	in := maps.Clone(inputs)
	maps.Copy(in, weights)
	out, err := c.Call(ctx, in)
	return out[c.Outputs()[0].Name], err
}

func (c classifier) makeUpExamples(ctx context.Context) (examples, error) {
	inputs := weft.Values{}
	for seed, port := range c.Inputs() {
		if port.Value != nil {
			continue // It is a weight.
		}
		dims := []int{madeUpExamples}
		for axis, size := range port.Type.Shape() {
			if size < 0 {
				size = madeUpSize
			}
			if axis > 0 {
				dims = append(dims, size)
			}
		}
		inputs[port.Name] = weft.RandomUniform(seed, port.Type.DType(), dims...).Mul(2).Sub(1)
	}
	logits, err := c.logits(ctx, inputs, nil)
	return examples{inputs, logits.ArgMax(weft.Axes(-1)).Add(1).Remainder(logits.Dim(-1))}, err
}

func loadExamples(path string) (examples, error) {
	inputs, err := tensorio.Load(path)
	labels := inputs["labels"]
	if err == nil && labels == nil {
		err = fmt.Errorf("%s has no tensor named labels", path)
	}
	delete(inputs, "labels")
	return examples{inputs, labels}, err
}

// batch draws some of the examples, as the seed decides.
func (e examples) batch(seed *weft.Tensor) examples {
	rows := weft.RandomIntegers(seed, 0, e.labels.Size(), batchSize)
	return weft.Map(func(t *weft.Tensor) *weft.Tensor { return t.Take(rows, 0) }, e)
}

// train goes on until the state has taken the job's steps, and updates it in place.
func (j job) train(ctx context.Context, c classifier, adam optim.Optimizer[weft.Values], all examples, s state) error {
	var failure error // The model's own error says more than that of its nil result.
	step := weft.Compile(func(s state) (next state) {
		// The count of steps seeds the batch, so a resumed run sees the same batches.
		batch := all.batch(s.Optimizer.Steps)
		_, grads := weft.Grad(func(weights weft.Values) *weft.Tensor {
			var logits *weft.Tensor
			logits, failure = c.logits(ctx, batch.inputs, weights)
			return nn.CrossEntropy(logits, batch.labels)
		}, s.Weights)
		grads, _ = optim.ClipNorm(grads, 1)
		next.Weights, next.Optimizer = adam.Step(s.Weights, grads, s.Optimizer)
		return next
	})
	taken, err := weft.Item[int64](s.Optimizer.Steps)
	for ; err == nil && taken < int64(j.steps); taken++ {
		err = step.RunInto(ctx, s, s)
	}
	return cmp.Or(failure, err)
}

// report prints how the model does on the first examples.
func (c classifier) report(ctx context.Context, out io.Writer, when string, all examples, weights weft.Values) error {
	first := weft.Map(func(t *weft.Tensor) *weft.Tensor { return t.Slice(weft.Range(0, reported)) }, all)
	logits, err := c.logits(ctx, first.inputs, weights)
	if err != nil {
		return err
	}
	loss := nn.CrossEntropy(logits, first.labels)
	accuracy := logits.ArgMax(weft.Axes(-1)).Equal(first.labels).Mean().Mul(100)
	scores, err := weft.ToSlice[float64](weft.Stack(0, loss, accuracy).Cast(weft.Float64))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s: loss %.4f, accuracy %.1f%%\n", when, scores[0], scores[1])
	return nil
}

func (j job) run(ctx context.Context, out io.Writer) error {
	names := strings.Split(j.weights, ",")
	g, err := onnx.Load(j.model, onnx.KeepInputs(names...), onnx.KeepOutputs(j.logits))
	if err != nil {
		return err
	}
	weights, err := onnx.Weights(g, names...)
	if err != nil {
		return err
	}
	var c classifier
	if c.Graph, err = g.SelectOutputs(j.logits); err != nil {
		return err
	}
	var all examples
	if j.data != "" {
		all, err = loadExamples(j.data)
	} else {
		all, err = c.makeUpExamples(ctx)
	}
	if err != nil {
		return err
	}

	adam := optim.Adam[weft.Values](optim.WarmUp(10, j.rate))
	s := state{weft.Map((*weft.Tensor).Clone, weights), adam.Init(weights)}
	if _, err := os.Stat(j.checkpoint); !errors.Is(err, fs.ErrNotExist) {
		if s, err = tensorio.LoadStruct(j.checkpoint, s); err != nil {
			return err
		}
	}
	if err := c.report(ctx, out, "before", all, s.Weights); err != nil {
		return err
	}
	if err := j.train(ctx, c, adam, all, s); err != nil {
		return err
	}
	if err := j.save(s); err != nil {
		return err
	}
	return c.report(ctx, out, "after", all, s.Weights)
}

func (j job) save(s state) error {
	if j.checkpoint != "" {
		if err := tensorio.SaveStruct(j.checkpoint, s); err != nil {
			return err
		}
	}
	if j.output == "" {
		return nil
	}
	// This load has the model's own inputs and outputs, and the new weights as constants.
	tuned, err := onnx.Load(j.model, onnx.ReplaceWeights(s.Weights))
	if err != nil {
		return err
	}
	return onnx.Save(j.output, tuned)
}

func list(out io.Writer, model string) error {
	g, err := onnx.Load(model)
	if err != nil {
		return err
	}
	weights, err := onnx.Weights(g)
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		fmt.Fprintf(out, "%s: %s\n", name, weights[name].Type())
	}
	return err
}

func run(ctx context.Context, out io.Writer, args ...string) error {
	var j job
	flags := flag.NewFlagSet("finetune", flag.ExitOnError)
	flags.StringVar(&j.model, "model", "examples/serve/model.onnx", "the classifier's ONNX `file`")
	flags.StringVar(&j.weights, "weights", "constant_11,constant_13", "the weights to train, as `names` with commas")
	flags.StringVar(&j.logits, "logits", "add_14", "the `name` of the output or inner value that holds the logits")
	flags.StringVar(&j.data, "data", "", "an .npz or .safetensors `file` with the model's inputs, and labels")
	flags.StringVar(&j.checkpoint, "checkpoint", "", "a .safetensors `file` to resume from, if any, and save to")
	flags.StringVar(&j.output, "o", "", "save the tuned model to this ONNX `file`")
	flags.IntVar(&j.steps, "steps", 300, "the number of steps, with those of the checkpoint")
	flags.Float64Var(&j.rate, "rate", 0.05, "the learning rate")
	listing := flags.Bool("list", false, "only list the model's weights")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *listing {
		return list(out, j.model)
	}
	return j.run(ctx, out)
}

func main() {
	if err := run(context.Background(), os.Stdout, os.Args[1:]...); err != nil {
		log.Fatal(err)
	}
}
