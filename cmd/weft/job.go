package main

import (
	"context"

	"github.com/weft/weft"
)

// job is an expression or a model, with its inputs.
type job struct {
	in weft.Values
	// graph returns the computation for the compiler, and eager does it op by op.
	graph func() (*weft.Graph, error)
	eager func(ctx context.Context) (weft.Values, error)
}

// place moves the inputs to a device.
func (j *job) place(d *weft.Device) error {
	for name, t := range j.in {
		j.in[name] = t.To(d)
		if j.in[name].Err() != nil {
			return j.in[name].Err()
		}
	}
	return nil
}

func (j *job) compile(ctx context.Context, s *shared) (*weft.Program, error) {
	g, err := j.graph()
	if err != nil {
		return nil, err
	}
	return g.Compile(ctx, s.compileOptions()...)
}

// run computes the outputs once. Options apply to compiled code alone.
func (j *job) run(ctx context.Context, s *shared, eager bool, opts ...weft.RunOption) (weft.Values, error) {
	if err := j.place(s.device); err != nil {
		return nil, err
	}
	if eager {
		return j.eager(ctx)
	}
	p, err := j.compile(ctx, s)
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, j.in, opts...)
}

func portNames(ports []weft.Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}

func typesOf(values weft.Values) weft.Types {
	types := weft.Types{}
	for name, t := range values {
		types[name] = t.Type()
	}
	return types
}
