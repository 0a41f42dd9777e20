package graph

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// Of applies an op that has one result. See [Op.Bind] for the arguments.
func (o *Op) Of(args ...any) *Value { return o.All(args...)[0] }

// All applies an op and returns its results. On failure there is just one, which
// carries the error; [Results] evens that out.
func (o *Op) All(args ...any) []*Value { return o.Under(nil, args...) }

// Under is [Op.All] for a caller that has an environment to lend.
func (o *Op) Under(env *Env, args ...any) []*Value {
	// One allocation holds the call, and the lists of most.
	room := new(struct {
		Call
		in  [3]*Value
		out [1]*Value
	})
	c := &room.Call
	c.Op, c.In, c.Env = o, room.in[:0], env
	err := c.bind(args)
	switch {
	case NeedsData(err):
		return o.postpone(slices.Clone(args))
	case err == nil:
		return c.apply(room.out[:0])
	case FirstError(c.In) != nil:
		return []*Value{Carry(FirstError(c.In))}
	default:
		return []*Value{Failed(o.Name, err)}
	}
}

// Results returns values as they are, or n times the error that one carries.
func Results(values []*Value, n int) []*Value {
	if err := FirstError(values); err != nil {
		return slices.Repeat([]*Value{Carry(err)}, n)
	}
	return values
}

// postpone records a call with a plain argument that is a tracer, as a composite
// op that reads the argument when there is data.
func (o *Op) postpone(args []any) []*Value {
	var in []*Value
	replaceValues(args, func(v *Value) *Value {
		in = append(in, Operand(v))
		return v
	})
	if t, _ := join(in); t == nil || t.mode != recording {
		return []*Value{Failed(o.Name, ErrNeedsData)}
	}
	if o.Postponed != nil {
		return o.Postponed.All(args...)
	}
	late := &Op{Name: o.Name, Concrete: true, Results: o.Results}
	if o.View != nil {
		late.Results = []Type{{DType: in[0].DType(), Unranked: true}}
	}
	late.ComposeAll = func(c *Call) []*Value {
		next := 0
		bound, err := o.Bind(replaceValues(args, func(*Value) *Value {
			next++
			return c.In[next-1]
		})...)
		if err != nil {
			return []*Value{Carry(err)}
		}
		return bound.Apply()
	}
	return (&Call{Op: late, In: in}).Apply()
}

func replaceValues(args []any, replace func(*Value) *Value) []any {
	replaced := slices.Clone(args)
	for i, arg := range args {
		switch x := arg.(type) {
		case *Value:
			replaced[i] = replace(x)
		case []any:
			replaced[i] = replaceValues(x, replace)
		case []*Value:
			list := make([]*Value, len(x))
			for j, v := range x {
				list[j] = replace(v)
			}
			replaced[i] = list
		}
	}
	return replaced
}

// Apply carries out the call, as the trace of its operands directs. It takes
// over c.In.
func (c *Call) Apply() []*Value { return c.apply(nil) }

// apply may put a single result in the memory of an empty list.
func (c *Call) apply(empty []*Value) []*Value {
	if err := FirstError(c.In); err != nil {
		return []*Value{Carry(err)}
	}
	t, err := join(c.In)
	var out []*Value
	switch {
	case err != nil:
	case t != nil && t.mode == recording:
		out, err = t.record(c)
	case c.Op.Composite() || c.onComplex():
		fused := c.Op.Fused || c.Op.Element != nil
		if (t == nil || t.mode == taping && !c.Op.OwnNode) && fused && c.Env != nil && c.Env.Fuse != nil {
			out, err = c.Env.Fuse(c)
		}
		if out == nil && err == nil {
			out, err = c.compose(empty)
		}
	default:
		out = append(empty, nil)
		out[0], err = c.primitive(t)
	}
	if err != nil {
		if c.Op.Name == "" {
			return []*Value{Carry(err)} // A nameless op only wraps others, whose errors stand.
		}
		return []*Value{Failed(c.Op.Name, err)}
	}
	return out
}

func (c *Call) compose(out []*Value) ([]*Value, error) {
	if err := c.checkType(); err != nil {
		return nil, err
	}
	switch {
	case c.onComplex():
		out = append(out, c.Op.Complex(c))
	case c.Op.Compose != nil:
		out = append(out, c.Op.Compose(c))
	default:
		out = c.Op.ComposeAll(c)
	}
	return out, FirstError(out)
}

// onComplex reports whether the call is one for [Op.Complex].
func (c *Call) onComplex() bool {
	return c.Op.Complex != nil && (slices.ContainsFunc(c.In, (*Value).IsComplex) ||
		slices.ContainsFunc(c.Attrs, func(attr any) bool {
			t, _ := attr.(dtype.Type)
			return t.IsComplex()
		}))
}

func (c *Call) primitive(t *Trace) (*Value, error) {
	if slices.ContainsFunc(c.In, func(v *Value) bool { return v.items != nil }) {
		return nil, errSequence
	}
	// Arithmetic on bare numbers stays bare, but a cast, whose attribute names a type, does not.
	allBare := c.Op.Element != nil && c.Attrs == nil &&
		!slices.ContainsFunc(c.In, func(v *Value) bool { return !v.Bare() })
	typ, sig, err := c.infer()
	if err != nil {
		return nil, err
	}
	if o := c.Op; o.View == nil && o.Reinterpret == nil && o.Routine == nil &&
		(typ.DType.IsComplex() || slices.ContainsFunc(c.In, (*Value).IsComplex)) {
		return nil, errComplex
	}
	if err := c.settle(typ, sig); err != nil {
		return nil, err
	}
	if t != nil && t.mode != taping {
		return t.stage(c, typ, sig)
	}
	if t != nil {
		if err := t.capture(c.In); err != nil {
			return nil, err
		}
	}
	y, err := c.compute(typ, sig)
	switch {
	case err != nil:
		return nil, err
	case t != nil:
		t.link(*c, y).Signature = sig
	case allBare:
		y.flags |= bare | frozen
	}
	return y, nil
}

// settle gives the bare operands of a primitive their types.
func (c *Call) settle(result Type, sig Signature) error {
	for i, v := range c.In {
		switch {
		case c.Op.Element != nil:
			c.In[i] = v.As(sig.Operands[i])
		case c.Op.Parts != nil:
			c.In[i] = v.As(result.DType)
		default:
			c.In[i] = v.As(v.DType())
		}
	}
	return FirstError(c.In)
}

func (c *Call) checkType() error {
	if len(c.In) == 0 {
		return nil
	}
	return c.Op.Allow(c.In[0].DType())
}

// Allow returns an error unless the op is defined on elements of type t.
func (o *Op) Allow(t dtype.Type) error {
	if o.Types == 0 || o.Types.Has(t) {
		return nil
	}
	return fault.New(fault.DType, "not defined for %s, only for %s", t, o.Types)
}

// infer runs the shape rule. The signature is only for an elementwise op.
func (c *Call) infer() (typ Type, sig Signature, err error) {
	if c.Op.Element == nil {
		if err = c.checkType(); err == nil {
			typ, err = c.Op.Infer(c)
		}
	} else if sig, err = c.Op.Element.Promote(c); err == nil {
		typ.DType = sig.Result
		typ.Shape, err = Broadcast(c.In...)
	}
	if err == nil {
		err = shape.CheckLimits(typ.Shape)
	}
	return typ, sig, err
}

// Broadcast returns the shape that the values stretch to.
func Broadcast(values ...*Value) ([]int, error) {
	if len(values) == 0 {
		return nil, nil
	}
	// Usually one of them has that shape already.
	widest := slices.MaxFunc(values, func(a, b *Value) int { return a.Rank() - b.Rank() }).Shape()
	if !slices.ContainsFunc(values, func(v *Value) bool { return !shape.Stretches(v.Shape(), widest) }) {
		return widest, nil
	}
	shapes := make([][]int, len(values))
	for i, v := range values {
		shapes[i] = v.Shape()
	}
	return shape.Broadcast(shapes...)
}
