package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// Graph is a recorded computation. Whoever made it may set the descriptive
// fields; once it is shared it does not change.
//
// Every value has a slot: the inputs have the first ones.
type Graph struct {
	Inputs, Outputs []Port
	Steps           []Step
	Constants       map[int]*Value // By slot. They are frozen or static.
	Results         []int          // The slot of each output.
	Slots           int

	Symbols []string // The names of symbolic sizes.
	// Loose lets one symbol have different sizes, as model files commonly do.
	Loose bool
	// Extracted says that the steps are the user's own, taken from a larger graph, so
	// that a plan names them and not the node that calls them.
	Extracted bool
	Name      string // Where the graph came from, for errors.
	Metadata  map[string]string
	Source    any // For the importer that made the graph.
}

// Handle is a finished graph without its fields. The public type is defined on it.
type Handle struct{ graph Graph }

// Handle returns the handle of a graph that will not change any more.
func (g *Graph) Handle() *Handle { return &Handle{*g} }

// Graph returns the graph behind a handle, or nil for a nil handle.
func (h *Handle) Graph() *Graph {
	if h == nil {
		return nil
	}
	return &h.graph
}

// Port is a named input or output. Its value only gives the type.
type Port struct {
	Name    string
	Value   *Value
	Default *Value // For an input that may be left out.
	// Container is set if the port is a sequence or an optional. Its value then has no type.
	Container *Container
}

// Step is a node with the slots of its values.
type Step struct {
	*Node
	Args  []int
	First int   // The slot of the first result. The others follow it.
	Frees []int // The slots that nothing later needs.
}

// number gives the values of the graph their slots.
func (g *Graph) number(nodes []*Node) error {
	slots := make(map[*Value]int, len(nodes))
	add := func(v *Value) {
		slots[v] = g.Slots
		g.Slots++
	}
	g.Constants = map[int]*Value{}
	slotsOf := func(values []*Value) (found []int, err error) {
		found = make([]int, len(values))
		for i, v := range values {
			if _, ok := slots[v]; !ok {
				if g.Constants[g.Slots], err = constantOf(v); err != nil {
					return nil, err
				}
				add(v)
			}
			found[i] = slots[v]
		}
		return found, nil
	}
	for _, port := range g.Inputs {
		add(port.Value)
	}
	g.Steps = make([]Step, len(nodes))
	for i, n := range nodes {
		args, err := slotsOf(n.In)
		if err != nil {
			return err
		}
		g.Steps[i] = Step{Node: n, Args: args, First: g.Slots}
		for _, v := range n.Out {
			add(v)
		}
	}
	outputs := make([]*Value, len(g.Outputs))
	for i, port := range g.Outputs {
		outputs[i] = port.Value
	}
	var err error
	if g.Results, err = slotsOf(outputs); err != nil {
		return err
	}
	g.findLastUses()
	return nil
}

func constantOf(v *Value) (*Value, error) {
	switch {
	case v.Static():
		return v, nil
	case v.flags&hasData != 0:
		return v.freeze()
	default:
		return nil, errCaptured
	}
}

func (g *Graph) findLastUses() {
	needed := make([]bool, g.Slots)
	for _, slot := range g.Results {
		needed[slot] = true
	}
	for i := len(g.Steps) - 1; i >= 0; i-- {
		s := &g.Steps[i]
		for _, slot := range s.Args {
			if !needed[slot] {
				needed[slot], s.Frees = true, append(s.Frees, slot)
			}
		}
	}
}

// OutputValues returns the value of each output, which only gives its type.
func (g *Graph) OutputValues() []*Value {
	out := make([]*Value, len(g.Outputs))
	for i, port := range g.Outputs {
		out[i] = port.Value
	}
	return out
}

// Nodes returns the number of steps, with those of the bodies inside them.
func (g *Graph) Nodes() int {
	n := len(g.Steps)
	for _, s := range g.Steps {
		if s.Op.Control != nil {
			for _, body := range s.Op.Control.Bodies {
				n += body.Nodes()
			}
		}
	}
	return n
}

// Start returns the slots of a replay, with the inputs and constants in place.
func (g *Graph) Start(in []*Value) []*Value {
	slots := make([]*Value, g.Slots)
	copy(slots, in)
	for slot, v := range g.Constants {
		slots[slot] = v
	}
	return slots
}

// DeferConstants readies the slots that [Graph.Start] returned for planning.
func (g *Graph) DeferConstants(slots []*Value) {
	for slot, v := range g.Constants {
		slots[slot] = Defer(v)
	}
}

// LoadConstants readies the slots that [Graph.Start] returned for computing at once.
func (g *Graph) LoadConstants(slots []*Value) {
	for slot, v := range g.Constants {
		if v.Static() {
			slots[slot] = v.Evaluate()
		}
	}
}

// Apply replays the step on the values in slots, and leaves its results there.
func (s *Step) Apply(env *Env, slots []*Value) error {
	in := make([]*Value, len(s.Args))
	for i, slot := range s.Args {
		in[i] = slots[slot]
	}
	out, err := s.Results(env, in)
	if err != nil {
		return err
	}
	copy(slots[s.First:], out)
	for _, slot := range s.Frees {
		slots[slot] = nil
	}
	return nil
}

// Results applies the step's op to other operands, which it takes over.
func (s *Step) Results(env *Env, in []*Value) ([]*Value, error) {
	t, _ := join(in) // The call reports any error.
	var sizes []*Value
	for _, v := range in {
		if v.FromSizes() {
			sizes = append(sizes, v)
		}
	}
	var operands []*Value
	if sizes != nil {
		operands = slices.Clone(in)
	}
	out := (&Call{Op: s.Op, Attrs: s.Attrs, Env: env, In: in}).Apply()
	if err := FirstError(out); err != nil {
		return nil, s.Blame(err)
	}
	if len(out) != len(s.Out) {
		return nil, s.Blame(Blame(s.Op.Name, fault.New(fault.Shape,
			"gives %d results now, and gave %d when it was recorded", len(out), len(s.Out))))
	}
	if t.lazy() {
		if sizes != nil {
			t.plan.log.lookedUp(&Call{Op: s.Op, Attrs: s.Attrs, In: operands}, out)
		}
		t.markSized(out, sizes != nil)
		t.plan.log.replayed(sizes, out)
	}
	if len(out) > 0 && Recorded(out[:1]) && out[0].node != nil && out[0].node.Op == s.Op {
		out[0].node.Label, out[0].node.site = s.Label, s.site
	}
	return out, nil
}

// Blame attributes a failure to the node, unless it already names one of a subgraph.
func (n *Node) Blame(err error) error {
	if Located(err) {
		return err
	}
	return located{Locate(n.Where(), err)}
}

// Located reports whether an error has been laid on a node.
func Located(err error) bool {
	_, is := err.(located) //nolint:errorlint // Only the outermost error counts.
	return is
}

// located marks an error that names its node.
type located struct{ error }

func (e located) Unwrap() error { return e.error }

// Call replays the graph on values, one for each input, which it does not check.
func (g *Graph) Call(env *Env, in []*Value) ([]*Value, error) {
	if err := FirstError(in); err != nil {
		return nil, err
	}
	slots := g.Start(in)
	t, _ := join(in) // The first step reports any error.
	switch {
	case t == nil || t.mode == taping:
		g.LoadConstants(slots)
	case t.mode != recording:
		g.DeferConstants(slots)
	}
	named := g.Extracted && t != nil && t.plan != nil
	if named {
		defer t.Expanding(t.plan.origin)
	}
	for i := range g.Steps {
		s := &g.Steps[i]
		if named {
			t.Expanding(s.Node)
		}
		if err := env.Err(); err != nil {
			return nil, err
		}
		if s.Op == Counting && t.lazy() {
			slots[s.First] = t.iota(s.Int("n")) // It has no operand to bring it into the plan.
		} else if err := s.Apply(env, slots); err != nil {
			return nil, err
		}
	}
	return g.Collect(slots), nil
}

// Collect returns the outputs from the slots of a finished replay.
func (g *Graph) Collect(slots []*Value) []*Value {
	out := make([]*Value, len(g.Results))
	for i, slot := range g.Results {
		out[i] = slots[slot]
	}
	return out
}

// Arrange returns named values in the order of the inputs, with the defaults of
// those that are left out. An optional is empty if it is left out or nil.
func Arrange[T comparable](g *Graph, named map[string]T, value func(T) *Value) ([]*Value, error) {
	in := make([]*Value, len(g.Inputs))
	count := len(named)
	for i, port := range g.Inputs {
		v, ok := named[port.Name]
		switch {
		case port.Container != nil && port.Container.Optional && v == *new(T):
			in[i] = None
			if ok {
				count--
			}
		case ok:
			in[i] = Operand(value(v))
			count--
		case port.Default != nil:
			in[i] = port.Default
		default:
			return nil, fault.New(fault.Argument, "input %q is missing: it must be %s",
				port.Name, g.FormatPort(port))
		}
	}
	if count > 0 {
		names := make([]string, len(g.Inputs))
		for i, port := range g.Inputs {
			names[i] = port.Name
		}
		extra := slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool {
			return slices.Contains(names, name)
		})
		return nil, fault.New(fault.Argument, "there is no input %q: the inputs are %q", extra[0], names)
	}
	return in, FirstError(in)
}

// Check returns an error unless the values can be the graph's inputs.
func (g *Graph) Check(in []*Value) error {
	type binding struct{ size, input int }
	bound := map[int]binding{}
	for i, port := range g.Inputs {
		if _, isList := in[i].Items(); isList || port.Container != nil {
			if err := g.checkContainer(port, in[i]); err != nil {
				return err
			}
			continue
		}
		want, got := port.Value.Type(), in[i].Type()
		mismatch := func(kind error, detail string) error {
			return fault.New(kind, "input %q must be %s, not %s%s",
				port.Name, g.Format(want), new(Graph).Format(got), detail)
		}
		switch {
		case want.DType != got.DType && want.DType != dtype.Invalid && got.DType != dtype.Invalid:
			return mismatch(fault.DType, "")
		case want.Unranked || got.Unranked:
			continue
		case len(want.Shape) != len(got.Shape):
			return mismatch(fault.Shape, "")
		}
		for axis, size := range want.Shape {
			have := got.Shape[axis]
			symbol, symbolic := shape.SymbolIndex(size)
			earlier, seen := bound[symbol]
			switch {
			case have < 0:
			case size >= 0 && size != have:
				return mismatch(fault.Shape, "")
			case symbolic && seen && earlier.size != have && !g.Loose:
				return mismatch(fault.Shape, fmt.Sprintf(": input %q has %s = %d",
					g.Inputs[earlier.input].Name, g.Symbols[symbol], earlier.size))
			case symbolic:
				bound[symbol] = binding{have, i}
			}
		}
	}
	return nil
}

// Format prints a type with the names of the graph's symbols, as in "float32[batch 3]".
func (g *Graph) Format(t Type) string {
	name := t.DType.String()
	if t.DType == dtype.Invalid {
		name = "?"
	}
	if t.Unranked {
		return name + "[...]"
	}
	sizes := make([]string, len(t.Shape))
	for i, n := range t.Shape {
		sizes[i] = strings.Trim(shape.Format(t.Shape[i:i+1]), "[]")
		if symbol, ok := shape.SymbolIndex(n); ok && symbol < len(g.Symbols) {
			sizes[i] = g.Symbols[symbol]
		}
	}
	return name + "[" + strings.Join(sizes, " ") + "]"
}
