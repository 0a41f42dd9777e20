package graph

import (
	"cmp"

	"github.com/weft/weft/internal/base/shape"
)

// deferred is the trace of constants whose computation is put off. It never closes.
var deferred = newTrace(deferring)

// smallConstant is the size up to which a constant is used as plain data while
// planning, so that arithmetic on shapes and axes computes at once.
const smallConstant = shape.MaxRank

// Defer returns a stand-in for large constant data, and any other value as it is.
// What is computed from such values and plain data alone is recorded, and evaluated
// only when it is read. That lets the compiler fold weights once for all shapes,
// and keep only their packed form.
func Defer(v *Value) *Value {
	if v.trace != nil || v.flags&hasData == 0 || v.arr.Size() <= smallConstant {
		return v
	}
	y := tracer(v.Type())
	deferred.link(Call{Op: Identity, In: []*Value{v}}, y)
	return y
}

// Static reports whether v is a constant whose computation has been put off.
func (v *Value) Static() bool { return v.trace == deferred }

// Incidental reports whether a static value was made for particular sizes, and so
// is no weight that all plans need.
func (v *Value) Incidental() bool {
	if w := v.Weight(); w != nil {
		return w.incidental.Load()
	}
	return v.flags&incidental != 0
}

// Memo lends an evaluation the results of earlier ones.
type Memo interface {
	Get(v *Value) (result *Value, ok bool)
	Put(v, result *Value)
}

// Evaluate computes a constant, and returns it as plain data.
func (v *Value) Evaluate() *Value {
	if v.Foreseen() {
		return v.EvaluateWith(v.trace.plan)
	}
	return v.EvaluateWith(nil)
}

// Get implements [Memo].
func (p *planner) Get(v *Value) (*Value, bool) { return p.known[v], p.known[v] != nil }

// Put implements [Memo]. Ops read little but shapes, so only small results are kept.
func (p *planner) Put(v, result *Value) {
	if v.arr.Size() > smallConstant {
		return
	}
	if p.known == nil {
		p.known = map[*Value]*Value{}
	}
	p.known[v] = result
}

// EvaluateWith is [Value.Evaluate] with a memo, which may be nil. It lets go of
// each intermediate result after its last use.
func (v *Value) EvaluateWith(memo Memo) *Value {
	if y := v.atHand(memo != nil); y != nil {
		return y
	}
	done := map[*Value]*Value{}
	nodes := History([]*Value{v}, func(x *Value) bool {
		if memo != nil {
			if result, ok := memo.Get(x); ok {
				done[x] = result
			}
		}
		return x.flags&hasData != 0 || x.Weight() != nil || done[x] != nil
	})
	uses := map[*Value]int{}
	for _, n := range nodes {
		for _, x := range n.In {
			uses[x]++
		}
	}
	for _, n := range nodes {
		c := Call{Op: n.Op, Attrs: n.Attrs, In: make([]*Value, len(n.In))}
		for i, x := range n.In {
			c.In[i] = cmp.Or(done[x], x.atHand(memo != nil))
			uses[x]--
			if uses[x] == 0 {
				delete(done, x)
			}
		}
		y := c.Apply()[0]
		if y.err != nil {
			return y
		}
		done[n.Out[0]] = y
		if memo != nil {
			memo.Put(n.Out[0], y)
		}
		if p, ok := memo.(*planner); ok {
			p.log.computed(&c, y)
		}
	}
	return done[v]
}

// atHand returns a constant as plain data if that takes no op, and otherwise nil. Planning
// wants a weight just once, and eager code wants it again in each call.
func (v *Value) atHand(once bool) *Value {
	if w := v.Weight(); w != nil {
		return w.value(once)
	}
	if v.flags&hasData != 0 {
		return v.Detach()
	}
	return nil
}
