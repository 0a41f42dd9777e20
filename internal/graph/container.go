package graph

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
)

// Container is the type of a port that is a sequence of tensors, an optional tensor, or an optional sequence.
type Container struct {
	Sequence, Optional bool
	Element            Type // Of each tensor.
}

// None is the empty optional. One that is not empty is its content.
var None = Sequence([]*Value{Sequence(nil)})

// IsNone reports whether v is an empty optional: a sequence within a sequence, which nothing else makes.
func (v *Value) IsNone() bool {
	return v.items != nil && slices.ContainsFunc(*v.items, func(item *Value) bool { return item.items != nil })
}

// Format prints the type, given that of its element.
func (c *Container) Format(element string) string {
	if c.Sequence {
		element = "sequence of " + element
	}
	if c.Optional {
		element = "optional " + element
	}
	return element
}

// FormatPort prints the type of a port.
func (g *Graph) FormatPort(p Port) string {
	if p.Container == nil {
		return g.Format(p.Value.Type())
	}
	return p.Container.Format(g.Format(p.Container.Element))
}

// checkContainer is [Graph.Check] for one input, where the port or the value is no plain tensor.
func (g *Graph) checkContainer(p Port, v *Value) error {
	items, isList := v.Items()
	switch c := p.Container; {
	case c == nil && p.Value.Type().Unranked && (!p.Value.DType().Valid() || g.Name == ""):
		return nil // It takes anything, as those of a subgraph do.
	case !isList && !v.DType().Valid(), c != nil && c.Optional && v.IsNone():
		return nil
	case c != nil && c.Sequence && !isList:
		return fault.New(fault.DType, "input %q must be a %s, not a tensor", p.Name, g.FormatPort(p))
	case c == nil || c.Sequence != isList || v.IsNone():
		return fault.New(fault.DType, "input %q must be %s, not a sequence", p.Name, g.FormatPort(p))
	case !isList:
		items = []*Value{v}
	}
	one := Graph{Inputs: []Port{{Name: p.Name, Value: tracer(p.Container.Element)}}, Symbols: g.Symbols, Loose: true}
	for _, item := range items {
		if err := one.Check([]*Value{item}); err != nil {
			return err
		}
	}
	return nil
}
