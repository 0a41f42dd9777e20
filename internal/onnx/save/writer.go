package save

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

// writer adds nodes to an ONNX graph. It keeps the first error, so that forms need not pass it on.
type writer struct {
	source    *graph.Graph
	trace     *graph.Trace
	root, out *pb.Graph         // The model's graph, and the one that is being written.
	terms     map[*value]term   // The traced values that have been written.
	loaded    map[*value]*value // The data of static values.
	// Constants are stored in the root, and expanded where they are first used.
	stored, expanded map[storedAs]term
	taken            map[string]bool // The names of the inputs and outputs.
	serial           int
	err              error
}

func newWriter(g *graph.Graph, trace *graph.Trace) *writer {
	root := &pb.Graph{Name: cmp.Or(g.Name, "graph")}
	return &writer{
		source: g, trace: trace, root: root, out: root, terms: map[*value]term{}, loaded: map[*value]*value{},
		stored: map[storedAs]term{}, expanded: map[storedAs]term{}, taken: map[string]bool{},
	}
}

// term is a value in the ONNX graph.
type term struct {
	name string
	t    dtype.Type
}

type storedAs struct {
	constant *value
	t        dtype.Type
}

// attrs are a node's attributes, as names and values in turn.
type attrs []any

func (w *writer) refuse(reason string) {
	w.err = cmp.Or(w.err, fault.New(fault.Unsupported, "cannot be saved %s", reason))
}

func (w *writer) fresh(stem string) string {
	for {
		w.serial++
		if name := fmt.Sprintf("%s_%d", strings.ToLower(stem), w.serial); !w.taken[name] {
			return name
		}
	}
}

// named returns a tracer for a value of the ONNX graph.
func (w *writer) named(name string, t graph.Type) *value {
	v := w.trace.Placeholder(t)
	w.terms[v] = term{name, t.DType}
	return v
}

// data returns a static value as plain data, which is the same each time, and any other as it is.
func (w *writer) data(v *value) *value {
	if v.Static() && w.loaded[v] == nil {
		w.loaded[v] = v.Evaluate()
	}
	return cmp.Or(w.loaded[v], v)
}

func (w *writer) store(in *pb.Graph, name string, constant *value) term {
	a, err := constant.Dense()
	if w.err = cmp.Or(w.err, err); err == nil {
		in.Initializers = append(in.Initializers, pb.FromArray(name, a))
	}
	return term{name, constant.DType()}
}

func (w *writer) term(v *value) term { return w.as(v, v.DType()) }

// as returns a value in type t. A constant is converted now and stored once, and
// what it only repeats is not stored at all.
func (w *writer) as(v *value, t dtype.Type) term {
	a, constant := v.Data()
	if !constant {
		return w.cast(w.terms[v], t)
	}
	key, compact := storedAs{v, t}, graph.OnDevice(a.View(a.Compact()), v.Device())
	if _, ok := w.stored[key]; !ok {
		w.stored[key] = w.store(w.root, w.fresh("constant"), op.As(compact, t))
	}
	if slices.Equal(compact.Shape(), v.Shape()) {
		return w.stored[key]
	}
	if _, ok := w.expanded[key]; !ok {
		w.expanded[key] = w.cast(w.node("Expand", w.stored[key], v.Shape()), t)
	}
	return w.expanded[key]
}

// carrier returns the type in which runtimes have kernels to compute on elements of type t.
func carrier(t dtype.Type) dtype.Type {
	switch {
	case t.IsNarrowFloat():
		return dtype.Float32
	case t == dtype.Uint32:
		return dtype.Int64
	case t != dtype.String && t.Size() < 4:
		return dtype.Int32
	default:
		return t
	}
}

// carried returns a value as type t, held in the carrier of that type.
func (w *writer) carried(v *value, t dtype.Type) term { return w.cast(w.as(v, t), carrier(t)) }

// cast converts as weft does. ONNX leaves open what a float out of an integer's range becomes.
func (w *writer) cast(x term, t dtype.Type) term {
	if !x.t.IsFloat() || !t.IsInteger() {
		return w.convert(x, t)
	}
	x = w.convert(x, carrier(x.t))
	least, greatest := t.Range()
	inside := w.node("Where", w.node("Greater", x, least), w.convert(x, carrier(t)),
		w.node("Where", w.node("IsNaN", x), w.number(0, carrier(t)), least))
	return w.convert(w.node("Where", w.node("GreaterOrEqual", x, float64(greatest)), greatest, inside), t)
}

func (w *writer) convert(x term, t dtype.Type) term {
	if x.t == t {
		return x
	}
	return term{w.emit("Cast", []string{x.name}, attrs{"to", int(pb.DataTypeOf(t))}, 1)[0], t}
}

func (w *writer) number(n any, t dtype.Type) term {
	if i, ok := n.(int); ok {
		n = int64(i)
	}
	return w.store(w.out, w.fresh("constant"), graph.FromArray(array.Scalar(t, n)))
}

// standIns lists, for types that ONNX Runtime has no kernel of some operators in,
// the type that does their work. Between 64-bit integers nothing is lost.
var standIns = []struct {
	from, to  dtype.Type
	operators string
}{
	{dtype.Float64, dtype.Float32, "Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cosh Erf Sinh"},
	{dtype.Uint64, dtype.Int64, "CumSum Einsum Neg Pow Range ReduceProd ReduceSum Where"},
	{dtype.BFloat16, dtype.Float32, "Expand Tile"},
}

// node adds an operator with one output, which has the type of its first operand
// that is not a condition, unless the operator fixes another.
//
// An argument is a term, a []int for an int64 vector, attrs, or a number, which takes that same type.
func (w *writer) node(opType string, args ...any) term {
	first := slices.IndexFunc(args, func(arg any) bool {
		x, ok := arg.(term)
		return ok && (opType != "Where" || x.t != dtype.Bool)
	})
	given := args[first].(term).t
	t := given
	for _, s := range standIns {
		if s.from == given && slices.Contains(strings.Fields(s.operators), opType) {
			t = s.to
		}
	}
	var inputs []string
	var attributes attrs
	for _, arg := range args {
		switch x := arg.(type) {
		case term:
			if x.t == given {
				x = w.convert(x, t)
			}
			inputs = append(inputs, x.name)
		case []int:
			inputs = append(inputs, w.vector(x).name)
		case attrs:
			attributes = append(attributes, x...)
		default:
			inputs = append(inputs, w.convert(w.number(x, given), t).name)
		}
	}
	name := w.emit(opType, inputs, attributes, 1)[0]
	switch opType {
	case "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN":
		return term{name, dtype.Bool}
	case "Shape", "Size", "ArgMax", "ArgMin", "NonZero":
		return term{name, dtype.Int64}
	default:
		return w.convert(term{name, t}, given)
	}
}

// wide returns a size or an index as ONNX holds it. The ends of int stand for those of int64.
func wide(n int) int64 {
	switch n {
	case math.MaxInt:
		return math.MaxInt64
	case math.MinInt:
		return math.MinInt64
	default:
		return int64(n)
	}
}

func (w *writer) vector(list []int) term {
	return w.store(w.out, w.fresh("constant"), graph.FromArray(array.Wrap(each(list, wide), []int{len(list)})))
}

func (w *writer) emit(opType string, inputs []string, attributes attrs, outputs int) []string {
	n := &pb.Node{OpType: opType, Inputs: inputs}
	for range outputs {
		n.Outputs = append(n.Outputs, w.fresh(opType))
	}
	for pair := range slices.Chunk(attributes, 2) {
		a := &pb.Attribute{Name: pair[0].(string), Kind: pb.KindInt}
		switch v := pair[1].(type) {
		case bool:
			if v {
				a.Int = 1
			}
		case int:
			a.Int = int64(v)
		case float64:
			a.Kind, a.Float = pb.KindFloat, float32(v)
		case string:
			a.Kind, a.Text = pb.KindText, v
		case []int:
			a.Kind, a.Ints = pb.KindInts, each(v, wide)
		case *pb.Graph:
			a.Kind, a.Graph = pb.KindGraph, v
		}
		n.Attributes = append(n.Attributes, a)
	}
	n.Name, w.out.Nodes = n.Outputs[0], append(w.out.Nodes, n)
	return n.Outputs
}
