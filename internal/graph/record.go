package graph

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// Record starts a trace that builds a [Graph].
func Record() *Trace { return new(Captures).Record() }

// Symbol returns the size that stands for a name in this graph.
func (t *Trace) Symbol(name string) int {
	i := slices.Index(t.symbols, name)
	if i < 0 {
		i, t.symbols = len(t.symbols), append(t.symbols, name)
	}
	return shape.Symbol(i)
}

// Input adds an input to the graph and returns its tracer.
func (t *Trace) Input(name string, typ Type) *Value {
	v := t.Placeholder(typ)
	t.inputs = append(t.inputs, Port{Name: name, Value: v})
	return v
}

// Add records a call as it is, with results of the types in its op's Results.
// Its operands are tracers of t or frozen data. Importers use it, because it
// computes and infers nothing.
func (t *Trace) Add(c Call, label string) []*Value {
	out := tracers(c.Op.Results)
	t.link(c, out...).Label = label
	return out
}

func tracers(types []Type) []*Value {
	out := make([]*Value, len(types))
	for i, typ := range types {
		out[i] = tracer(typ)
	}
	return out
}

func (t *Trace) record(c *Call) ([]*Value, error) {
	if err := t.capture(c.In); err != nil {
		return nil, err
	}
	types, err := c.predict()
	if err != nil {
		return nil, err
	}
	out := tracers(types)
	n := t.link(*c, out...)
	n.site = new(site)
	n.site.capture()
	return out, nil
}

// predict infers the types of the results, as far as the operands allow.
func (c *Call) predict() ([]Type, error) {
	open := c.Op.Results
	if open == nil {
		open = slices.Repeat([]Type{Unknown}, max(1, len(c.Op.Fields)))
	}
	sized, ranked := true, true
	for _, v := range c.In {
		if v.DType() == dtype.Invalid {
			return open, nil
		}
		sized, ranked = sized && v.Type().Known(), ranked && v.flags&unranked == 0
	}
	switch {
	case c.Op.Declared || c.Op.Concrete && !sized && c.Op.Infer == nil && c.Op.InferAll == nil ||
		c.Op.NeedsRank && !ranked:
		return open, nil
	case !ranked:
		return c.predictUnranked()
	case c.Op.InferAll != nil:
		if err := c.checkType(); err != nil {
			return nil, err
		}
		return c.Op.InferAll(c)
	case c.Op.Infer != nil || c.Op.Element != nil && !c.onComplex():
		typ, sig, err := c.infer()
		if err == nil && c.Op.Element != nil {
			trial := Call{Op: c.Op, In: slices.Clone(c.In)}
			err = trial.settle(typ, sig)
		}
		return []Type{typ}, err
	}
	out, err := c.compose(nil) // The nodes that this records are dropped.
	if NeedsData(err) {
		return open, nil
	}
	return TypesOf(out), err
}

// TypesOf returns the type of each value. That of a sequence is unknown.
func TypesOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type()
		if v.items != nil {
			types[i] = Unknown
		}
	}
	return types
}

// predictUnranked infers types where the rank of an operand is not known, by
// supposing ranks. No element type depends on a rank. A shape is kept only if it
// is the same for the least rank that the op accepts and for a very high one.
func (c *Call) predictUnranked() ([]Type, error) {
	suppose := func(rank int) ([]Type, error) {
		trial := *c
		trial.In = slices.Clone(c.In)
		for i, v := range c.In {
			if v.flags&unranked != 0 {
				trial.In[i] = v.trace.Placeholder(Type{
					DType: v.DType(), Shape: slices.Repeat([]int{shape.Unknown}, rank),
				})
			}
		}
		return trial.predict()
	}
	high, highErr := suppose(shape.MaxRank / 2)
	for rank := range shape.MaxRank {
		types, err := suppose(rank)
		if err != nil {
			continue
		}
		types = slices.Clone(types)
		for i := range types {
			if highErr != nil || len(high) != len(types) || !slices.Equal(types[i].Shape, high[i].Shape) {
				types[i] = Type{DType: types[i].DType, Unranked: true}
			}
		}
		return types, nil
	}
	return nil, highErr
}

// Finish closes the trace and returns the graph that computes the outputs.
func (t *Trace) Finish(outputs []Port) (*Graph, error) {
	defer t.Close()
	values := make([]*Value, len(outputs))
	for i, port := range outputs {
		values[i] = Operand(port.Value)
	}
	if err := cmp.Or(FirstError(values), t.Misuse().LostWrite); err != nil {
		return nil, err
	}
	if joined, err := join(append(values, t.Placeholder(Unknown))); err != nil {
		return nil, err
	} else if joined != t {
		return nil, errCaptured
	}
	for i, port := range t.inputs {
		if slices.ContainsFunc(t.inputs[:i], func(p Port) bool { return p.Name == port.Name }) {
			return nil, fault.New(fault.Argument, "two inputs are named %q", port.Name)
		}
	}
	if err := t.capture(values); err != nil {
		return nil, err
	}
	g := &Graph{Inputs: t.inputs, Outputs: slices.Clone(outputs), Symbols: t.symbols}
	for i, v := range values {
		g.Outputs[i].Value = v
	}
	return g, g.number(History(values, (*Value).Constant))
}

// Extract returns, as a graph of its own, the part of a history that leads from
// leaves to outputs. Its inputs are the leaves and then the returned values,
// which are the traced ones that the part uses besides.
func Extract(leaves, outputs []*Value) (*Graph, []*Value, error) {
	nodes, inside := Dependents(leaves, outputs)
	var used []*Value
	use := func(values []*Value) {
		for _, v := range values {
			if v.trace != nil && !inside[v] {
				inside[v], used = true, append(used, v)
			}
		}
	}
	for _, n := range nodes {
		use(n.In)
	}
	use(outputs)
	g := &Graph{Inputs: unnamed(slices.Concat(leaves, used)), Outputs: unnamed(outputs), Extracted: true}
	return g, used, g.number(nodes)
}

func unnamed(values []*Value) []Port {
	ports := make([]Port, len(values))
	for i, v := range values {
		ports[i].Value = v
	}
	return ports
}
