package expr

import (
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// instruction replaces the top arity values of the stack with one: the result of do,
// an attribute, or the value of a name. A store moves the top value to a name.
type instruction struct {
	at          position
	arity       int
	do          action
	field, name string
	store       bool
}

// action computes a value from others. It must not keep args, which is part of the stack.
type action func(args []any) (any, error)

// machine is one evaluation.
type machine struct {
	in       weft.Values
	assigned map[string]any
	// foreign holds the traced inputs, behind which lie nodes that the caller recorded.
	foreign map[*graph.Value]bool
	// mostItems bounds the lists and tuples that have names, which each step could double.
	mostItems int
}

// leastItems is what a list may hold however short the source is.
const leastItems = 1 << 16

func (m *machine) run(code []instruction) ([]*graph.Value, error) {
	if len(code) == 0 {
		return nil, fault.New(fault.Argument, "the expression was not made by Parse")
	}
	m.foreign, m.mostItems = map[*graph.Value]bool{}, max(len(code), leastItems)
	stack := make([]any, 0, 8)
	for _, ins := range code {
		base := len(stack) - ins.arity
		result, err := m.execute(ins, stack[base:])
		if err != nil {
			return nil, graph.Locate(ins.at.String(), err)
		}
		clear(stack[base:]) // Or the stack would keep large intermediate results alive.
		stack = stack[:base]
		if !ins.store {
			stack = append(stack, result)
		}
	}
	last := code[len(code)-1].at
	values, err := results(unnamed(stack[0]))
	if err != nil {
		return nil, graph.Locate(last.String(), err)
	}
	m.label(last, values...)
	return values, nil
}

func (m *machine) execute(ins instruction, args []any) (any, error) {
	var result any
	var err error
	switch {
	case ins.store:
		return nil, m.assign(ins.name, args[0])
	case ins.name != "":
		return m.lookup(ins.name)
	case ins.field != "":
		result, err = field(args[0], ins.field)
	default:
		for i, arg := range args {
			args[i] = unnamed(arg)
		}
		result, err = ins.do(args)
	}
	if err != nil {
		return nil, err
	}
	switch r := unnamed(result).(type) {
	case *graph.Value:
		m.label(ins.at, r)
		return r, r.Err()
	case tuple:
		// The results of one op share a node, so the first stands for all.
		if len(r) > 0 && isTensor(r[0]) {
			m.label(ins.at, r[0].(*graph.Value))
		}
	}
	return result, nil
}

func (m *machine) assign(name string, value any) error {
	if countItems(value, m.mostItems) > m.mostItems {
		return fault.New(fault.Limit, "a list or a tuple with a name may hold at most %d items", m.mostItems)
	}
	if m.assigned == nil {
		m.assigned = map[string]any{}
	}
	m.assigned[name] = value
	return nil
}

// countItems counts the members of nested lists and tuples, and stops once they are more than most.
func countItems(value any, most int) int {
	items, _ := members(value)
	n := len(items)
	for i := 0; i < len(items) && n <= most; i++ {
		n += countItems(items[i], most-n)
	}
	return n
}

func (m *machine) lookup(name string) (any, error) {
	if value, ok := m.assigned[name]; ok {
		return value, nil
	}
	if t, ok := m.in[name]; ok {
		v := graph.Operand(bridge.Value(t))
		if v.Traced() {
			m.foreign[v] = true
		}
		return v, v.Err()
	}
	if value, ok := constant(name); ok {
		return value, nil
	}
	return nil, unknownInput(name, slices.Sorted(maps.Keys(m.in)))
}

// label gives a position to the nodes that have just been recorded, for the errors
// and profiles of compiled code.
func (m *machine) label(at position, values ...*graph.Value) {
	if !graph.Recorded(values) {
		return
	}
	for _, n := range graph.History(values, func(v *graph.Value) bool { return m.foreign[v] || v.Node().Label != "" }) {
		n.Label = at.String()
	}
}

// results converts the value of a whole expression. A tuple of mere numbers, such
// as a shape, is one vector.
func results(value any) ([]*graph.Value, error) {
	items, ok := value.(tuple)
	if !ok || !slices.ContainsFunc(items, isArray) {
		items = tuple{value}
	}
	values := make([]*graph.Value, len(items))
	for i, item := range items {
		v := tensor(item)
		values[i] = v.As(v.DType())
	}
	return values, graph.FirstError(values)
}
