package graph

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Op is the one definition of an operation.
//
// An op is a composite, written with other ops, or a primitive with one result
// and exactly one of Element, View, Reinterpret, Fold, Parts, Tasks and Routine. Rules other
// than Infer and Compose see only sizes that are known.
type Op struct {
	Name     string
	Synonyms []string
	Doc      string // One line. An op without it is internal: users cannot name it.
	Params   []Param
	// Fields names the results of an op that has several, if the Array API or NumPy does.
	Fields []string
	// Types is what the first operand may be, or for an elementwise op the
	// promoted operands. Zero allows all.
	Types dtype.Set

	// Infer is the shape rule. Sizes may be symbolic, but every rank is known.
	// An elementwise op needs none, and neither does a composite whose Compose
	// can run.
	Infer func(c *Call) (Type, error)

	// InferAll is Infer for a composite with several results.
	InferAll func(c *Call) ([]Type, error)
	// Grad returns the gradient for operand i, given the result y and its
	// gradient g, or nil for zero. It may be left broadcast and in any float type.
	Grad func(c *Call, y, g *Value, i int) *Value
	// Grads is Grad for all operands at once.
	Grads func(c *Call, y, g *Value) []*Value

	// Pullback is Grads for an op with several results.
	Pullback PullbackRule

	// Compose computes the result with other ops, and ComposeAll several results.
	// It may read an operand's data, and then passes on the error if there is none.
	Compose    func(c *Call) *Value
	ComposeAll func(c *Call) []*Value
	// Complex takes the place of the op's definition in a call that involves a complex type, and
	// is written with other ops. Only views and routines take complex numbers without it.
	Complex func(c *Call) *Value
	// Fused says that a large eager call of Compose is worth compiling, because op
	// by op it would make large intermediates.
	Fused bool
	// OwnNode says that on a tape a Fused op chooses by itself whether to be one node.
	OwnNode bool
	// Intermediate returns the elements in the largest intermediate of a Fused op
	// where that may be far larger than the operands. It may be nil.
	Intermediate func(c *Call) int
	// Generates says that the result, whose type Infer gives, may be far larger
	// than the operands.
	Generates bool
	// Concrete says that the composite needs every size to be known. Until they
	// are, and while it lacks data, its result has the type that Infer gives, or
	// else those in Results, or else is one value of unknown type.
	Concrete bool
	Results  []Type
	// Decides says that the composite needs the data of its first operand, one bool, to choose
	// between branches that are too large to plan both.
	Decides bool
	// Declared says that Results is all there is to know, so nothing is inferred.
	Declared bool
	// NeedsRank says that Infer must not be tried on ranks that are only supposed.
	NeedsRank bool
	// Postponed is recorded in this op's place when a plain argument is a tracer. It
	// takes the same arguments as operands, and so can infer more than an opaque call.
	Postponed *Op

	Element *Element
	// View returns the layout of the result in the buffer of operand 0, which has
	// layout l. It returns false if it needs the operand to be dense first.
	View func(c *Call, l shape.Layout, result []int) (shape.Layout, bool)
	// Reinterpret is View for a result of another type, which the compiler must rewrite.
	Reinterpret func(c *Call, a array.Array) (array.Array, bool)
	// Fold reduces operand 0 over the axes in the parameter "axis".
	Fold kernel.Fold
	// Parts lists the copies that fill a result of layout l, in order.
	Parts func(c *Call, l shape.Layout) []Part
	// Tasks lists what fills out. It may change the layouts of the arrays that it
	// is given, but not look at their storage.
	Tasks func(c *Call, out array.Array, in []array.Array) []*device.Task
	// Routine fills out in Go. All the arrays are dense and on the host.
	Routine func(c *Call, x device.Executor, out array.Array, in []array.Array) error
	// Stacks says that the routine takes a stack of its one operand, and gives the stack of the results.
	Stacks bool

	// Control is set for a loop or a branch, which stays one node in a plan.
	Control *Control

	// Source is for the importer that made the op.
	Source any
}

// PullbackRule returns the gradient for each operand that is wanted, or just one
// value that carries an error. A result without a gradient has a nil one.
type PullbackRule func(c *Call, results, grads []*Value, wanted []bool) []*Value

// Composite reports whether the op is written with other ops.
func (o *Op) Composite() bool { return o.Compose != nil || o.ComposeAll != nil }

// Element defines an op that broadcasts up to three operands and computes each
// element from theirs.
type Element struct {
	// Promote chooses the types.
	Promote func(c *Call) (Signature, error)
	// Lower computes the result from the operands, cast as Promote says. It need
	// not narrow the result. t is the type to which the last operand was cast.
	Lower func(t dtype.Type, x []kernel.Value) kernel.Value
}

// Signature is the types of one use of an elementwise op.
type Signature struct {
	Operands [3]dtype.Type
	Result   dtype.Type
}

// Part copies operand In, broadcast and cast, to a window of the result.
type Part struct {
	In     int
	Window shape.Layout
}

// Identity is the view that changes nothing. Its gradient is the identity too.
var Identity = &Op{
	Name:   "identity",
	Doc:    "x itself.",
	Params: []Param{Tensor("x")},
	Infer:  SameType,
	View:   SameView,
	Grad:   func(_ *Call, _, g *Value, _ int) *Value { return g },
}

// SameType is the shape rule of an op whose result is like its first operand.
func SameType(c *Call) (Type, error) { return c.In[0].Type(), nil }

// SameView is the view rule of an op that returns its first operand.
func SameView(_ *Call, l shape.Layout, _ []int) (shape.Layout, bool) { return l, true }
