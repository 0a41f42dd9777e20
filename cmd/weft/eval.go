package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/tensorio"
)

const (
	gradHelp  = "compute the gradient of sum(EXPR) for the input `NAME`"
	eagerHelp = "run op by op, without compiling"
)

func newEval(s *shared) *cobra.Command {
	var wrt string
	var eager bool
	cmd := withAction(&cobra.Command{
		Use:   "eval EXPR [INPUT...]",
		Short: "Evaluate an expression",
		Long: `Evaluate an expression.

EXPR has Python's syntax and NumPy's broadcasting; "weft ops" lists its functions.
It may be NumPy source, with np. and steps such as "d = x - x.mean(); d @ d", or -
to read that from standard input. The headings of a .csv or .tsv FILE are inputs,
in any letter case and without their spaces and signs: "Unit price" is unit_price.

` + inputHelp,
		Example: `  weft eval 'a + b' a=[[1],[2]] b=[10,20,30]
  weft eval '(x - mean(x)) / std(x)' x=prices.csv:close -o z.npy
  weft eval 'np.percentile(price * qty, [5, 95])' sales.csv
  cat sales.csv | weft eval 'price * qty' - -o -
  weft eval 'softmax(q @ k.mT, axis=-1)' tensors.npz --json
  weft eval 'tanh(w * 2)' w=[0.0,0.5] --grad w`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		if _, err := s.tensorOutput(); err != nil {
			return err
		}
		j, err := expressionJob(args, wrt)
		if err != nil {
			return err
		}
		out, err := j.run(ctx, s, eager)
		if err != nil {
			return err
		}
		return s.writeTensors(out, resultNames(len(out)))
	})
	cmd.Flags().StringVar(&wrt, "grad", "", gradHelp)
	cmd.Flags().BoolVar(&eager, "eager", false, eagerHelp)
	return cmd
}

// resultNames names the results of an expression, if there are several.
func resultNames(n int) []string {
	if n == 1 {
		return []string{tensorio.Unnamed}
	}
	names := make([]string, n)
	for i := range names {
		names[i] = "result_" + strconv.Itoa(i)
	}
	return names
}

// expressionJob reads "EXPR INPUT...". If wrt is set, the job is the gradient for that input.
func expressionJob(args []string, wrt string) (*job, error) {
	e, err := parseExpression(args[0])
	if err != nil {
		return nil, err
	}
	in, tables, err := expressionInputs(e, args[1:])
	if err == nil {
		err = checkHeadings(e, in, tables)
	}
	if err != nil {
		return nil, err
	}
	fn := e.EvalAll
	if wrt != "" {
		switch x := in[wrt]; {
		case x == nil:
			return nil, fmt.Errorf("--grad: there is no input %q", wrt)
		case !dtype.Type(x.DType()).IsInexact():
			return nil, fmt.Errorf("--grad: input %q is %s, and only floats have gradients (write 1.0 for 1)",
				wrt, x.DType())
		}
		fn = gradient(e, wrt)
	}
	j := &job{in: in}
	j.eager = func(context.Context) (weft.Values, error) { return byName(fn(in)) }
	j.graph = func() (g *weft.Graph, err error) {
		var failure error
		g, err = weft.NewGraph(typesOf(in), func(tracers weft.Values) (out weft.Values) {
			out, failure = byName(fn(tracers))
			return out
		})
		return g, cmp.Or(failure, err)
	}
	return j, nil
}

func gradient(e *expr.Expr, wrt string) func(weft.Values) ([]*weft.Tensor, error) {
	return func(in weft.Values) ([]*weft.Tensor, error) {
		_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
			watched := maps.Clone(in)
			watched[wrt] = x
			return e.Eval(watched).Sum()
		}, in[wrt])
		return []*weft.Tensor{grad}, grad.Err()
	}
}

func byName(results []*weft.Tensor, err error) (weft.Values, error) {
	values := weft.Values{}
	for i, name := range resultNames(len(results)) {
		values[name] = results[i]
	}
	return values, err
}
