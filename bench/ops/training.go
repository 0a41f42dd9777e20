package main

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
)

// outcome is what a step of training computes.
type outcome struct {
	Loss                *weft.Tensor
	Gradients, Improved weft.Values
}

// lossOf returns a row's steps and expression as a function, which adds the steps to its values.
func lossOf(r row) func(weft.Values) *weft.Tensor {
	names, steps := make([]string, len(r.Steps)), make([]*expr.Expr, len(r.Steps))
	for i, step := range r.Steps {
		name, source, _ := strings.Cut(step, " = ")
		names[i], steps[i] = name, must(expr.Parse(source))
	}
	loss := must(expr.Parse(r.Expr))
	return func(values weft.Values) *weft.Tensor {
		for i, step := range steps {
			values[names[i]] = step.Eval(values)
		}
		return loss.Eval(values)
	}
}

func measureTraining(r row, in weft.Values, duration time.Duration) *figures {
	loss := lossOf(r)
	step := func(in weft.Values) outcome {
		parameters, o := weft.Values{}, outcome{Improved: weft.Values{}}
		for _, name := range r.Wrt {
			parameters[name] = in[name]
		}
		o.Loss, o.Gradients = weft.Grad(func(parameters weft.Values) *weft.Tensor {
			values := maps.Clone(in)
			maps.Copy(values, parameters)
			return loss(values)
		}, parameters)
		for name, g := range o.Gradients {
			if r.Rate != 0 {
				o.Improved[name] = in[name].Sub(g.Mul(r.Rate))
			}
		}
		return o
	}
	ctx, compiled := context.Background(), weft.Compile(step)
	out := must(compiled.Run(ctx, in))
	f := &figures{
		Compiled: leastTime(duration, func() error { return compiled.RunInto(ctx, out, in) }),
		Eager:    leastTime(duration, func() error { return step(in).Loss.Err() }),
	}
	for _, g := range out.Gradients {
		f.add(g)
	}
	return f
}
