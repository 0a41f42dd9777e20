package graph

import "slices"

// Plan starts a trace that expands ops into primitives. One goroutine uses it.
func Plan() *Trace { return newTrace(planning) }

// Placeholder returns a tracer of a known type that no node made.
func (t *Trace) Placeholder(typ Type) *Value {
	v := tracer(typ)
	v.trace = t
	return v
}

// Expanding notes the node of a graph that the ops which follow stand for.
func (t *Trace) Expanding(n *Node) { t.origin = n }

// deferred is the trace of constants whose computation is put off. It never closes.
var deferred = newTrace(deferring)

// Defer returns a stand-in for constant data. What is computed from such values
// and plain data alone is recorded, and evaluated only when it is read. That
// lets the compiler fold weights once for all shapes, and keep only their
// packed form.
func Defer(constant *Value) *Value {
	v := tracer(constant.Type())
	deferred.link(Call{Op: Identity, In: []*Value{constant}}, v)
	return v
}

// Static reports whether v is a constant whose computation has been put off.
func (v *Value) Static() bool { return v.trace == deferred }

// Evaluate computes a static value, and returns it as plain data.
func (v *Value) Evaluate() *Value { return v.evaluate(map[*Value]*Value{}) }

func (v *Value) evaluate(done map[*Value]*Value) *Value {
	if !v.Static() {
		return v.Detach()
	}
	if done[v] == nil {
		c := v.node.Call
		c.In = slices.Clone(c.In)
		for i, x := range c.In {
			c.In[i] = x.evaluate(done)
		}
		done[v] = c.Apply()[0]
	}
	return done[v]
}
