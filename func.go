package weft

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The graphs of a Func take at most traceBytes together, or as much as keptTraces of
// the largest, if that is more.
const traceBytes, keptTraces = 4 << 20, 16

// Func is a compiled Go function. It is safe for concurrent use.
type Func[In, Out any] struct {
	fn     func(In) Out
	device device.Device
	err    error
	traces *cache.Map[string, *traced[Out]]
	// All the traces have the same captured tensors, packed weights and budget for plans.
	captures graph.Captures
	shared   *compile.Shared
}

// traced is a function compiled for one structure of inputs.
type traced[Out any] struct {
	program *compile.Program
	result  Out // Gives the structure of the outputs.
	key     string
}

// Compile returns fn as a function that fuses its ops and plans its memory.
//
// In and Out are *Tensor, or structs, slices and maps of tensors. fn is called
// with tracers, which have types and shapes but no data, once for each new set
// of input types, shapes and plain fields. Without [On], it runs where its inputs are.
//
// A tensor that fn captures is copied when fn first uses it, and keeps that value
// for every shape. Pass one that changes as an input. What fn computes from captured
// tensors alone is computed whenever fn is called, from what they hold then.
func Compile[In, Out any](fn func(In) Out, opts ...CompileOption) *Func[In, Out] {
	f := &Func[In, Out]{fn: fn, shared: compile.NewShared()}
	f.traces = cache.Sized[string](traceBytes, func(t *traced[Out]) int {
		nodes, constants := t.program.Bytes()
		return nodes + constants
	})
	f.device, f.err = targetOf(opts)
	return f
}

// Run computes the outputs, which the caller owns. Given traced tensors, as
// inside [Grad] or another compiled function, it joins their trace.
func (f *Func[In, Out]) Run(ctx context.Context, in In, opts ...RunOption) (out Out, err error) {
	inputs, err := f.inputs(ctx, in)
	if err != nil {
		return out, err
	}
	if slices.ContainsFunc(inputs.leaves, (*graph.Value).Traced) {
		out = f.fn(in)
		outputs, err := flatten(out)
		return out, cmp.Or(err, graph.FirstError(outputs.leaves))
	}
	t, err := f.compiled(ctx, in, inputs)
	if err != nil {
		return out, err
	}
	results, err := t.program.Run(ctx, inputs.leaves, runOptions(opts, nil))
	if err != nil {
		return out, err
	}
	return rebuild(t.result, results), nil
}

// RunInto is [Func.Run] that writes the outputs into the tensors of dst, which
// have their types and shapes and may be inputs. Steady runs allocate nothing large.
func (f *Func[In, Out]) RunInto(ctx context.Context, dst Out, in In, opts ...RunOption) error {
	inputs, err := f.inputs(ctx, in)
	if err == nil {
		err = checkRun(ctx, inputs.leaves)
	}
	if err != nil {
		return err
	}
	t, err := f.compiled(ctx, in, inputs)
	if err != nil {
		return err
	}
	into, err := flatten(dst)
	if err != nil {
		return err
	}
	if string(into.key) != t.key {
		return fault.New(fault.Argument, "the destination differs in structure from what the function returns")
	}
	_, err = t.program.Run(ctx, inputs.leaves, runOptions(opts, into.leaves))
	return err
}

func (f *Func[In, Out]) inputs(ctx context.Context, in In) (tree, error) {
	switch {
	case f == nil || f.fn == nil:
		return tree{}, fault.New(fault.Argument, "the function is nil")
	case ctx == nil:
		return tree{}, errNilContext
	}
	inputs, err := flatten(in)
	return inputs, cmp.Or(f.err, err, graph.FirstError(inputs.leaves), graph.Escaped(inputs.leaves), ctx.Err())
}

func (f *Func[In, Out]) compiled(ctx context.Context, in In, inputs tree) (*traced[Out], error) {
	var buffer [128]byte
	key := compile.AppendSignature(append(buffer[:0], inputs.key...), inputs.leaves)
	d := f.device
	if d == nil {
		var err error
		if d, err = graph.DeviceOf(inputs.leaves); err != nil {
			return nil, err
		}
		if d != nil {
			key = append(append(key, d.Name()...), d.Describe()...)
		}
	}
	if t, ok := cache.GetBytes(f.traces, key); ok {
		return t, nil
	}
	return f.traces.GetOrMakeOnce(ctx, string(key), func() (*traced[Out], error) {
		return f.trace(in, inputs.leaves, d)
	})
}

func (f *Func[In, Out]) trace(in In, leaves []*graph.Value, d device.Device) (*traced[Out], error) {
	trace := f.captures.Record()
	defer trace.Close()
	tracers := make([]*graph.Value, len(leaves))
	for i, v := range leaves {
		tracers[i] = trace.Input(strconv.Itoa(i), v.Type())
	}
	result := f.fn(rebuild(in, tracers))
	outputs, err := flatten(result)
	if err != nil {
		return nil, err
	}
	named := tree{names: []string{}}
	if err := named.collect(&result); err != nil {
		return nil, err
	}
	ports := make([]graph.Port, len(outputs.leaves))
	for i, v := range outputs.leaves {
		ports[i] = graph.Port{Name: cmp.Or(named.names[i], "result"), Value: v}
	}
	g, err := trace.Finish(ports)
	if err != nil {
		return nil, err
	}
	t := &traced[Out]{program: f.shared.Program(g, d), key: string(outputs.key)}
	t.result = rebuild(result, g.OutputValues())
	nodes, _ := t.program.Bytes()
	f.traces.Widen(keptTraces*nodes, 2)
	return t, nil
}
