package graph

// Log is what a plan has made of the sizes of its inputs on its way to primitives.
// Comparing the logs for several sizes shows how it depends on them.
type Log struct {
	// Computed has the primitives that were computed from sizes, with plain
	// operands and one result. One without operands stands for reading sizes.
	Computed []*Node
	Steps    []LoggedStep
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

func (l *Log) computed(c *Call, y *Value) {
	if l == nil {
		return
	}
	n := &Node{Call: Call{Op: c.Op, Attrs: c.Attrs}, Out: []*Value{y.Detach()}}
	for _, v := range c.In {
		n.In = append(n.In, v.Detach())
	}
	l.Computed = append(l.Computed, n)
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
