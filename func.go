package weft

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The graphs of a Func take at most traceBytes together, or as much as keptTraces of
// the largest, if that is more.
const traceBytes, keptTraces = 4 << 20, 16

// maxEagerShapes is how many sets of inputs a Func remembers that it cannot compile for.
const maxEagerShapes = 4096

// Func is a compiled Go function. It is safe for concurrent use.
type Func[In, Out any] struct {
	fn func(In) Out
	// All the traces have the same captured tensors, packed weights and budget for plans.
	target
	captures graph.Captures
	traces   *cache.Map[string, *traced[Out]]
	// handOver gives the results of an eager call of fn to the caller, as a run does its own.
	handOver func() *Func[Out, Out]
}

// traced is a function compiled for one structure of inputs.
type traced[Out any] struct {
	program *compile.Program // Nil if the function has to be called for each run.
	result  Out              // Gives the structure of the outputs.
	key     string
	pinned  []unsafe.Pointer // See [tree.pinned].
}

func (t *traced[Out]) bytes() int {
	if t.program == nil {
		return traceBytes / maxEagerShapes
	}
	nodes, constants := t.program.Bytes()
	return nodes + constants
}

// Compile returns fn as a function that fuses its ops and plans its memory.
//
// In and Out are *Tensor, or structs, slices and maps of tensors. fn is called
// with tracers, which have types and shapes but no data, once for each new set
// of input types, shapes and plain fields. Without [On], it runs where its inputs are.
//
// A tensor that fn captures is copied when fn first uses it, and keeps that value
// for every shape, unless only one later trace uses it and the next 16 do not. Pass
// one that changes as an input. What fn computes from captured tensors alone is
// computed whenever fn is called, from what they hold then.
//
// If fn asks for a [Tensor.Shape] or a [Tensor.Size] that depends on data, as after a
// mask, no one trace can serve. Each run then calls fn on the inputs themselves, op by
// op. [Tensor.Dim] gives such a size in compiled code.
func Compile[In, Out any](fn func(In) Out, opts ...CompileOption) *Func[In, Out] {
	return newFunc(fn, targetOf(opts))
}

func newFunc[In, Out any](fn func(In) Out, target target) *Func[In, Out] {
	return &Func[In, Out]{
		fn: fn, target: target, traces: cache.Sized[string](traceBytes, (*traced[Out]).bytes),
		handOver: sync.OnceValue(func() *Func[Out, Out] { return newFunc(func(out Out) Out { return out }, target) }),
	}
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
	if t.program == nil {
		return f.handOver().Run(ctx, f.eagerly(in, inputs))
	}
	results, err := t.program.Run(ctx, inputs.leaves, runOptions(opts, nil))
	if err != nil {
		return out, err
	}
	return rebuild(t.result, results), nil
}

// RunInto is [Func.Run] that writes the outputs into the tensors of dst, which
// have their types and shapes, and no element in common. Steady runs allocate nothing
// large.
//
// Destinations may be inputs. Those are written last, and either all or none: a run
// that fails or is cancelled leaves them as they were, unless they were donated.
func (f *Func[In, Out]) RunInto(ctx context.Context, dst Out, in In, opts ...RunOption) error {
	err := f.runInto(ctx, dst, in, opts)
	if err != nil {
		noteLostWrite(err, dst, in)
	}
	return err
}

func (f *Func[In, Out]) runInto(ctx context.Context, dst Out, in In, opts []RunOption) error {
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
	if t.program == nil {
		out := f.eagerly(in, inputs)
		if err := ctx.Err(); err != nil {
			return err
		}
		return f.handOver().runInto(context.WithoutCancel(ctx), dst, out, nil)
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

// eagerly calls the function on its inputs, on the device that it was compiled for.
func (f *Func[In, Out]) eagerly(in In, inputs tree) Out {
	leaves := slices.Clone(inputs.leaves)
	for i, v := range leaves {
		if f.device != nil {
			leaves[i] = v.To(f.device)
		}
	}
	return f.fn(rebuild(in, leaves))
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
		return f.trace(in, inputs, d)
	})
}

// follow calls fn, and reports whether all the sizes that it asked for were known.
// If they were not, neither its result nor a panic means anything.
func follow(trace *graph.Trace, fn func()) (followed bool) {
	defer func() {
		misuse := trace.Misuse()
		followed = misuse.Size == nil && misuse.Shape == nil
		if !followed {
			_ = recover() // A panic that is real comes again when fn is called with data.
		}
	}()
	fn()
	return true
}

func (f *Func[In, Out]) trace(in In, inputs tree, d device.Device) (*traced[Out], error) {
	trace := f.captures.Record()
	defer trace.Close()
	tracers := make([]*graph.Value, len(inputs.leaves))
	for i, v := range inputs.leaves {
		tracers[i] = trace.Input(strconv.Itoa(i), v.Type())
	}
	var result Out
	if !follow(trace, func() { result = f.fn(rebuild(in, tracers)) }) {
		return &traced[Out]{pinned: inputs.pinned}, nil
	}
	outputs, err := flatten(result)
	if err != nil {
		return nil, err
	}
	named, err := flattenNamed(result)
	if err != nil {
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
	t := &traced[Out]{program: f.shared.Program(g, d), key: string(outputs.key), pinned: inputs.pinned}
	t.result = rebuild(result, g.OutputValues())
	nodes, _ := t.program.Bytes()
	f.traces.Widen(keptTraces*nodes, 2)
	return t, nil
}
