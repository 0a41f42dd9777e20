package graph

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
)

// Call is an op with its arguments.
type Call struct {
	Op *Op
	In []*Value // The operands, in the order of the parameters.
	// Attrs has an entry for each parameter: its value, or for a tensor parameter
	// the number of operands that it took. It is nil if each took just one.
	Attrs []any
	Env   *Env
}

// Env is what a caller lends to the ops that it calls. It may be nil.
type Env struct {
	Context context.Context
	// Compiled runs a subgraph as a program, on operands that are plain data.
	Compiled func(g *Graph, in []*Value) ([]*Value, error)
	// Fuse computes a call of a Fused op on data in one go, and as one node of any tape. It gives
	// neither results nor an error for a call that is better made op by op.
	Fuse func(c *Call) ([]*Value, error)
}

// Context returns the context that a long composite op must honour.
func (c *Call) Context() context.Context { return c.Env.context() }

func (e *Env) context() context.Context {
	if e == nil {
		return context.Background()
	}
	return e.Context
}

// Err returns the error of the environment's context.
func (e *Env) Err() error { return e.context().Err() }

// Run applies a subgraph: as a compiled program if that is possible, and
// otherwise node by node, so that it joins the trace of its operands.
func (c *Call) Run(g *Graph, in []*Value) ([]*Value, error) {
	plain := !slices.ContainsFunc(in, func(v *Value) bool { return v.flags&hasData == 0 || v.trace != nil })
	if plain && c.Env != nil && c.Env.Compiled != nil {
		return c.Env.Compiled(g, in)
	}
	return g.Call(c.Env, in)
}

func (c *Call) position(name string) int {
	i := slices.IndexFunc(c.Op.Params, func(p Param) bool { return p.Name == name })
	if i < 0 {
		panic("graph: " + c.Op.Name + " has no parameter " + name)
	}
	return i
}

// Attr returns a plain argument, or nil if it is absent.
func (c *Call) Attr(name string) any { return c.Attrs[c.position(name)] }

// Has reports whether a plain argument is present.
func (c *Call) Has(name string) bool { return c.Attr(name) != nil }

func attr[T any](c *Call, name string) T {
	value, _ := c.Attr(name).(T)
	return value
}

// Int returns an argument, or 0 if it is absent.
func (c *Call) Int(name string) int { return attr[int](c, name) }

// Ints returns an argument, or nil if it is absent. The caller must not change it.
func (c *Call) Ints(name string) []int { return attr[[]int](c, name) }

// Float returns an argument, or 0 if it is absent.
func (c *Call) Float(name string) float64 { return attr[float64](c, name) }

// Bool returns an argument, or false if it is absent.
func (c *Call) Bool(name string) bool { return attr[bool](c, name) }

// Text returns a string argument, or "" if it is absent.
func (c *Call) Text(name string) string { return attr[string](c, name) }

// DType returns an argument, or Invalid if it is absent.
func (c *Call) DType(name string) dtype.Type { return attr[dtype.Type](c, name) }

// Indices returns an argument. The caller must not change it.
func (c *Call) Indices(name string) []shape.Index { return attr[[]shape.Index](c, name) }

// Tensors returns the operands that were given for a tensor parameter.
func (c *Call) Tensors(name string) []*Value {
	at := c.position(name)
	if c.Attrs == nil {
		return c.In[at : at+1]
	}
	first := 0
	for i, p := range c.Op.Params[:at] {
		if p.IsTensor() {
			first += c.Attrs[i].(int)
		}
	}
	return c.In[first : first+c.Attrs[at].(int)]
}

// Tensor returns the operand for a tensor parameter, or nil if it is absent.
func (c *Call) Tensor(name string) *Value {
	if list := c.Tensors(name); len(list) > 0 {
		return list[0]
	}
	return nil
}
