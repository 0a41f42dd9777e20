package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

func newRun(s *shared) *cobra.Command {
	var profiled bool
	cmd := withAction(&cobra.Command{
		Use:   "run MODEL [INPUT...]",
		Short: "Run an ONNX model",
		Long: `Run an ONNX model.

Literals, CSV and plain JSON take the type of the model's input. A float64 file is
narrowed to a smaller float, with a note; a file of any other type must match.
"weft inspect MODEL" lists the inputs.

` + modelHelp + "\n\n" + inputHelp + "\n\n" + sequenceHelp,
		Example: `  weft run model.onnx features.csv
  weft run model.onnx input_ids=[[101,2023,102]] attention_mask=[[1,1,1]] --json
  weft run model.onnx inputs.npz -o outputs.npz --profile`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		if _, err := s.tensorOutput(); err != nil {
			return err
		}
		j, err := s.modelJob(ctx, args)
		if err != nil {
			return err
		}
		var steps []weft.Timing
		var opts []weft.RunOption
		if profiled {
			opts = append(opts, weft.Profile(&steps))
		}
		out, err := j.run(ctx, s, false, opts...)
		if err != nil {
			return err
		}
		g, _ := j.graph() // A model's graph is there once it has loaded.
		if err := s.writeTensors(out, portNames(g.Outputs())); err != nil || !profiled {
			return err
		}
		return writeAs(os.Stderr, profile(steps), false)
	})
	cmd.Flags().BoolVar(&profiled, "profile", false, "print the time per op and the slowest steps, on standard error")
	return cmd
}

// modelJob reads "MODEL INPUT...".
func (s *shared) modelJob(ctx context.Context, args []string) (*job, error) {
	g, in, err := s.loadModel(ctx, args[0], args[1:])
	if err != nil {
		return nil, err
	}
	return &job{
		in:    in,
		graph: func() (*weft.Graph, error) { return g, nil },
		eager: func(ctx context.Context) (weft.Values, error) { return g.Call(ctx, in) },
	}, nil
}

// loadModel returns a model and its inputs. An input that has an initializer is a
// constant, which is faster, unless the arguments give it.
func (s *shared) loadModel(ctx context.Context, model string, args []string) (*weft.Graph, weft.Values, error) {
	path, err := s.modelFile(ctx, model)
	if err != nil {
		return nil, nil, err
	}
	g, err := onnx.Load(path)
	if err != nil {
		return nil, nil, err
	}
	ns, required := needs{}, portNames(g.Inputs())
	for _, port := range g.Inputs() {
		ns = append(ns, need{name: port.Name, dtype: dtype.Type(port.Type.DType()), port: port.Type})
	}
	var defaulted []string
	for _, info := range bridge.Graph(g).Source.(*pb.Model).Graph.Inputs {
		if !slices.Contains(required, info.Name) && info.Type != nil && info.Type.Tensor != nil {
			t, _ := info.Type.Tensor.Element.DType() // An unknown type leaves the data as it is.
			ns, defaulted = append(ns, need{name: info.Name, dtype: t, optional: true}), append(defaulted, info.Name)
		}
	}
	in, err := modelInputs(ns, args)
	defaulted = slices.DeleteFunc(defaulted, func(name string) bool { return in[name] == nil })
	if err == nil && len(defaulted) > 0 {
		g, err = onnx.Load(path, onnx.KeepInputs(defaulted...))
	}
	return g, in, err
}
