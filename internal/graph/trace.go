package graph

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// mode is what a trace is for. Where traces meet, the later mode takes over.
type mode uint8

const (
	taping mode = iota
	deferring
	planning
	recording
)

// Trace is the scope of a family of traced values. The history itself is in the
// values, which point to the nodes that made them.
type Trace struct {
	mode   mode
	serial uint64
	closed atomic.Bool
	// outer is an older tape that has met this one, and keeps it in scope.
	outer atomic.Pointer[Trace]
	// nested says that the trace is the body of a loop or a branch, which may use
	// the values of older traces.
	nested  bool
	misuses *misuses

	plan *planner // Of a planning trace.

	// Of a recording trace:
	snapshots *snapshots
	inputs    []Port
	symbols   []string

	mu       sync.Mutex
	captured map[*Value]*Value // Of a tape.
}

// serials orders traces and nodes by their creation.
var serials atomic.Uint64

func newTrace(m mode) *Trace { return &Trace{mode: m, serial: serials.Add(1), misuses: new(misuses)} }

// Close ends the trace. Using one of its values after that is an error.
func (t *Trace) Close() {
	t.closed.Store(true)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.captured, t.snapshots = nil, nil // Values outlive their trace, and must not keep these alive.
}

func (t *Trace) escaped() bool {
	for ; t != nil && t.closed.Load(); t = t.outer.Load() {
		if t.outer.Load() == nil {
			return true
		}
	}
	return false
}

// join returns the trace that an op on these operands belongs to, or nil.
func join(values []*Value) (*Trace, error) {
	var t *Trace
	for _, v := range values {
		u := v.trace
		if u == nil || u == t {
			continue
		}
		if u.escaped() {
			return nil, errEscaped
		}
		if t == nil || u.outranks(t) {
			t, u = u, t
		}
		switch {
		case u == nil || u.mode == deferring || t.encloses(u):
		case u.mode != taping || t.mode != deferring && u.serial < t.serial:
			return nil, errCaptured
		default:
			u.outer.Store(t)
		}
	}
	return t, nil
}

// encloses reports whether t is a body that takes the values of u as operands.
func (t *Trace) encloses(u *Trace) bool { return t.nested && u.serial < t.serial }

// outranks reports whether an op on values of both traces belongs to t.
func (t *Trace) outranks(u *Trace) bool {
	if t.encloses(u) || u.encloses(t) {
		return t.encloses(u)
	}
	return t.mode > u.mode || t.mode == u.mode && t.serial < u.serial
}

var errCaptured = fault.New(fault.Trace, "a function that is being compiled uses a tensor traced outside it; "+
	"pass that tensor as an input")

// Node is one application of an op to traced values.
type Node struct {
	Call
	Out       []*Value
	Signature Signature // Of an elementwise primitive that is not merely recorded.
	// Origin is the node of a graph that this one was planned for.
	Origin *Node
	// Label names the node in errors and profiles. Whoever records the node may
	// set it before the graph is finished.
	Label  string
	Serial uint64
	site   *site
}

// Where returns the label, or else the line that recorded the node.
func (n *Node) Where() string {
	if n.Label == "" && n.site != nil {
		return n.site.String()
	}
	return n.Label
}

func tracer(t Type) *Value {
	v := &Value{arr: array.Array{DType: t.DType, Layout: shape.Layout{Shape: t.Shape}}}
	if t.Unranked {
		v.flags = unranked
	}
	return v
}

// link makes new values the results of a call in the trace.
func (t *Trace) link(c Call, out ...*Value) *Node {
	c.Env = nil
	n := &Node{Call: c, Out: out, Serial: serials.Add(1)}
	if t.plan != nil {
		n.Origin = t.plan.origin
	}
	for _, v := range out {
		v.trace, v.node = t, n
	}
	return n
}

// Detach returns the data of a value that has some, without its history.
func (v *Value) Detach() *Value { return &Value{arr: v.arr, flags: v.flags, device: v.device} }

// Recorded reports whether any of the values is a tracer of a graph that is
// being recorded.
func Recorded(values []*Value) bool {
	return slices.ContainsFunc(values, func(v *Value) bool { return v.trace != nil && v.trace.mode == recording })
}

// Escaped returns an error if any of the values has outlived its trace.
func Escaped(values []*Value) error {
	if slices.ContainsFunc(values, func(v *Value) bool { return v.trace.escaped() }) {
		return errEscaped
	}
	return nil
}

// History returns the nodes that lead to the values, oldest first. It does not
// look at or behind a value for which stop holds.
func History(values []*Value, stop func(*Value) bool) []*Node {
	var nodes []*Node
	seen := map[*Node]bool{}
	for pending := slices.Clone(values); len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if v.node != nil && !seen[v.node] && !stop(v) {
			seen[v.node] = true
			nodes = append(nodes, v.node)
			pending = append(pending, v.node.In...)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Serial, b.Serial) })
	return nodes
}

// Dependents returns the nodes that lead from leaves to outputs, oldest first,
// and the values that depend on the leaves, themselves included.
func Dependents(leaves, outputs []*Value) ([]*Node, map[*Value]bool) {
	depends := map[*Value]bool{}
	newest := uint64(0)
	for _, leaf := range leaves {
		depends[leaf], newest = true, max(newest, leaf.node.Serial)
	}
	var nodes []*Node
	for _, n := range History(outputs, func(v *Value) bool { return v.node.Serial <= newest }) {
		if slices.ContainsFunc(n.In, func(v *Value) bool { return depends[v] }) {
			nodes = append(nodes, n)
			for _, v := range n.Out {
				depends[v] = true
			}
		}
	}
	return nodes, depends
}
