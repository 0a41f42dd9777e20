package graph

import "slices"

// Log is what a plan has made of the sizes of its inputs on its way to primitives.
// Comparing the logs for several sizes shows how it depends on them.
type Log struct {
	// Computed has the calls that were computed from sizes, with plain operands
	// and results. One without operands stands for reading sizes.
	Computed []*Node
	Steps    []LoggedStep
	// Choices has the arguments of [Value.Choose].
	Choices []int
}

// LoggedStep is one step of a graph that was replayed.
type LoggedStep struct {
	Sizes   []*Value // The operands that were sizes, as plain data.
	Results []*Value
}

// KeepLog starts the log of a planning trace.
func (t *Trace) KeepLog() *Log {
	t.plan.log = new(Log)
	return t.plan.log
}

// Choose says that what an op makes of v holds only for sizes that give the same
// choice, which must never turn as they grow. An op that takes a remainder by a size
// passes the quotient, since remainders can agree at some sizes by chance.
func (v *Value) Choose(choice int) {
	if v.trace.lazy() && v.trace.plan.log != nil {
		v.trace.plan.log.Choices = append(v.trace.plan.log.Choices, choice)
	}
}

func (l *Log) computed(c *Call, results ...*Value) {
	if l == nil {
		return
	}
	n := &Node{Call: Call{Op: c.Op, Attrs: c.Attrs, In: detached(c.In)}, Out: detached(results)}
	l.Computed = append(l.Computed, n)
}

func detached(values []*Value) []*Value {
	plain := make([]*Value, len(values))
	for i, v := range values {
		plain[i] = v.Detach()
	}
	return plain
}

// lookedUp notes a step that has made short plain data of sizes. No primitive of the
// plan shows how, as when a size picks an element of a short table.
func (l *Log) lookedUp(c *Call, results []*Value) {
	lacksData := func(v *Value) bool { return v.flags&hasData == 0 }
	isOther := func(v *Value) bool { return v.trace != nil || lacksData(v) || v.arr.Size() > smallConstant }
	if l != nil && !slices.ContainsFunc(c.In, lacksData) && !slices.ContainsFunc(results, isOther) {
		l.computed(c, results...)
	}
}

func (l *Log) replayed(sizes, results []*Value) {
	if l == nil {
		return
	}
	step := LoggedStep{Results: results}
	for _, v := range sizes {
		if v.Foreseen() {
			v = v.trace.plan.known[v]
		}
		if v != nil {
			step.Sizes = append(step.Sizes, v.Detach())
		}
	}
	l.Steps = append(l.Steps, step)
}
