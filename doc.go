// Package weft is a tensor engine that needs no cgo, no shared library and no
// build flag.
//
// Ops are methods that chain, broadcast and promote as NumPy's and JAX's do. An
// operand is a [*Tensor] or anything that [From] takes.
//
//	z := x.Sub(x.Mean(weft.Axes(0))).Div(x.Std(weft.Axes(0)))
//	outliers, err := weft.Item[int64](z.Abs().Greater(3).Sum())
//
// They compute at once. The same code is differentiated by [Grad], fused into
// machine code by [Compile], mapped over a batch by [Vmap], and kept as a value by
// [NewGraph]. These compose in any order, and compiling never changes the bits of an
// elementwise result. Packages linalg, fft, nn and optim build on them.
//
// # Errors
//
// An op that fails returns a tensor that carries the error, and later ops pass it
// on, so a chain needs one check. [Tensor.Err] and every way out for data return
// it. It names the op, the cause and the caller's line, and matches [ErrShape],
// [ErrDType] or another kind under [errors.Is]. A nil tensor is an error too. Bad
// input never panics.
//
// # Sharing
//
// The result of an op has memory of its own, unless the op is a view, such as
// [Tensor.Slice], [Tensor.Reshape], [Tensor.Transpose] and [Tensor.BroadcastTo].
// [Wrap] and [View] share memory with a Go slice; [From], [FromSlice], [ToSlice]
// and [ToNested] copy it. [ItemAt], [Elements] and [Tensor.Rows] read it in place.
// The outputs of compiled code belong to the caller.
//
// Only [Tensor.Assign], RunInto and a run with [Donate] write to a tensor. The first
// two act as if their sources had been copied first, and refuse a write that would be
// lost or would land twice.
//
// # Printing and marshalling
//
// A tensor prints with fmt's verbs, as in %.4f, and is logged by slog as one short line.
// It goes through encoding/json and encoding/gob, alone or inside other values: see
// [Tensor.MarshalJSON], [Tensor.UnmarshalJSON] and [Tensor.MarshalBinary].
//
// # Tracing
//
// [Grad], [Vmap], [Compile] and their kin call a function with traced tensors,
// which note the ops applied to them. There is no global mode. Under Compile and
// NewGraph they have a type and a shape but no data, so Go code cannot branch on
// their values; [Where], [Cond], [While] and [Scan] can. A plain tensor that meets
// a traced one is copied as a constant. Using a traced tensor after its function has
// returned is an [ErrTrace].
//
// # Concurrency
//
// Any number of goroutines may read a tensor and apply ops to it, but as with a
// slice, none may while one writes to it. A [Graph], a [Func], a [Program] and a
// [Device] are safe for concurrent use. Large ops use all cores, and no result
// depends on how many there are.
package weft
