package graph

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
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
	// origin is the node of a graph that a plan is expanding.
	origin *Node

	mu       sync.Mutex
	captured map[*Value]*Value
	inputs   []Port
	symbols  []string
}

// serials orders traces and nodes by their creation.
var serials atomic.Uint64

func newTrace(m mode) *Trace { return &Trace{mode: m, serial: serials.Add(1)} }

// Close ends the trace. Using one of its values after that is an error.
func (t *Trace) Close() { t.closed.Store(true) }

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
		if t == nil || u.mode > t.mode || u.mode == t.mode && u.serial < t.serial {
			t, u = u, t
		}
		switch {
		case u == nil || u.mode == deferring:
		case u.mode != taping || t.mode != deferring && u.serial < t.serial:
			return nil, errCaptured
		default:
			u.outer.Store(t)
		}
	}
	return t, nil
}

var errCaptured = fault.New(fault.Trace, "a function that is being compiled uses a tensor traced outside it; pass that tensor as an input")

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
	v := &Value{arr: array.Array{DType: t.DType}}
	if v.arr.Shape = t.Shape; t.Unranked {
		v.flags = unranked
	}
	return v
}

// link makes new values the results of a call in the trace.
func (t *Trace) link(c Call, out ...*Value) *Node {
	c.Env = nil
	n := &Node{Call: c, Out: out, Origin: t.origin, Serial: serials.Add(1)}
	for _, v := range out {
		v.trace, v.node = t, n
	}
	return n
}

// capture replaces each operand that is plain data with a frozen copy, so that
// a later write to the tensor cannot change what was traced.
func (t *Trace) capture(operands []*Value) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, v := range operands {
		if v.trace != nil || v.flags&(hasData|frozen) != hasData {
			continue
		}
		held := t.captured[v]
		if held == nil || !sameElements(held.arr, v.arr) {
			var err error
			if held, err = v.freeze(); err != nil {
				return err
			}
			if t.captured == nil {
				t.captured = map[*Value]*Value{}
			}
			t.captured[v] = held
		}
		operands[i] = held
	}
	return nil
}

// freeze returns a copy of v's data that nobody else can write to.
func (v *Value) freeze() (*Value, error) {
	if v.flags&frozen != 0 {
		return v.Detach(), nil
	}
	a, err := device.Clone(OrDefault(v.device), v.arr.View(v.arr.Compact()))
	return &Value{arr: a.View(a.BroadcastTo(v.Shape())), flags: hasData | readOnly | frozen, device: v.device}, err
}

// sameElements reports whether two arrays are equal, where that is cheap to tell.
func sameElements(a, b array.Array) bool {
	switch {
	case b.Remote != nil || !a.IsDense() || !b.IsDense():
		return false
	case a.DType == dtype.String:
		return slices.Equal(array.Elements[string](a), array.Elements[string](b))
	default:
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
}

// Detach returns the data of a value that has some, without its history.
func (v *Value) Detach() *Value { return &Value{arr: v.arr, flags: v.flags, device: v.device} }

// Tape is the scope of one differentiation.
type Tape struct {
	// Leaves stand for the watched values. What is computed from them has a
	// history that leads back to them.
	Leaves []*Value
	own    *Trace // Nil if the tape is part of another trace.
}

// Watch starts a differentiation with respect to values. It joins their trace,
// or that of the others that the computation is known to use.
func Watch(values, others []*Value) (*Tape, error) {
	t, err := join(slices.Concat(values, others))
	if err != nil {
		return nil, err
	}
	tape := &Tape{Leaves: make([]*Value, len(values))}
	if t == nil {
		t = newTrace(taping)
		tape.own = t
	}
	for i, v := range values {
		v = v.As(v.DType())
		if tape.Leaves[i] = tracer(v.Type()); t.mode == taping {
			tape.Leaves[i] = v.Detach()
		}
		t.link(Call{Op: Identity, In: []*Value{v}}, tape.Leaves[i])
	}
	return tape, nil
}

// Close ends the differentiation. Those of the given results that belong to no
// enclosing trace become plain data.
func (t *Tape) Close(results ...[]*Value) {
	if t.own == nil {
		return
	}
	var live []**Value
	for _, list := range results {
		for i, v := range list {
			if !v.trace.escaped() {
				live = append(live, &list[i])
			}
		}
	}
	t.own.Close()
	for _, p := range live {
		if v := *p; v.trace == t.own || v.trace.escaped() {
			*p = v.Detach()
		}
	}
}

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
