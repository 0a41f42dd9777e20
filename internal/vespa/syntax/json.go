package syntax

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
)

// ParseJSON reads any of the forms that Vespa's documents and constant files
// use. The type is the declared one, or that in the JSON; if both are given,
// they must be the same.
func ParseJSON(declared string, data []byte) (*Cells, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var root any
	if err := decoder.Decode(&root); err != nil {
		return nil, fault.New(fault.Format, "the tensor is not valid JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, fault.New(fault.Format, "there is text after the tensor's JSON")
	}
	fields, _ := root.(map[string]any)
	t, err := typeOf(declared, fields)
	if err != nil {
		return nil, err
	}
	b := NewBuilder(t)
	if err := b.document(root); err != nil {
		return nil, err
	}
	return b.Finish()
}

// typeOf settles the type, and takes it out of the fields. A field named "type"
// that holds no type is a label.
func typeOf(declared string, fields map[string]any) (Type, error) {
	text, _ := fields["type"].(string)
	stated, err := ParseType(text)
	if err == nil {
		delete(fields, "type")
	}
	switch {
	case declared == "" && text == "":
		return Type{}, fault.New(fault.Format, `the tensor's JSON has no "type", and none was declared`)
	case declared == "":
		return stated, err
	}
	t, declaredErr := ParseType(declared)
	if declaredErr == nil && err == nil && !t.Equal(stated) {
		return Type{}, fault.New(fault.DType, "the JSON holds a %s, not a %s", stated, t)
	}
	return t, declaredErr
}

// document reads a tensor with or without the field that names its form. Where
// the type allows it, such a field can also be a label.
func (b *Builder) document(root any) error {
	fields, _ := root.(map[string]any)
	if len(fields) == 1 {
		for _, form := range []string{"cells", "blocks", "values"} {
			content, ok := fields[form]
			items, listed := content.([]any)
			if listed && form == "cells" && (len(b.mapped) != 1 || hasAddresses(items)) {
				return b.addressed(items)
			}
			if ok && (len(b.mapped) != 1 || hasAddresses(content) || isObject(content)) {
				root = content
			}
		}
	}
	switch content := root.(type) {
	case map[string]any:
		if len(b.mapped) != 1 && len(content) > 0 {
			return fault.New(fault.Format,
				`%s needs one field, "cells", "blocks" or "values": labels can be keys only with one mapped dimension`,
				b.cells.Type)
		}
		for _, label := range slices.Sorted(maps.Keys(content)) {
			if err := b.denseJSON([]string{label}, content[label]); err != nil {
				return fmt.Errorf("label %.40q: %w", label, err)
			}
		}
		return nil
	case []any:
		if len(b.mapped) > 0 || len(content) > 0 && hasAddresses(content) {
			return b.addressed(content)
		}
	}
	if len(b.mapped) > 0 {
		return fault.New(fault.Format, "%s needs a JSON object or array", b.cells.Type)
	}
	return b.denseJSON(nil, root)
}

func isObject(v any) bool {
	_, ok := v.(map[string]any)
	return ok
}

// hasAddresses reports whether v is an array that may be one of cells or blocks.
func hasAddresses(v any) bool {
	items, ok := v.([]any)
	return ok && (len(items) == 0 || isObject(items[0]))
}

func (b *Builder) addressed(items []any) error {
	for i, item := range items {
		if err := b.addressedItem(item); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func (b *Builder) addressedItem(item any) error {
	fields, _ := item.(map[string]any)
	given, ok := fields["address"].(map[string]any)
	if !ok || len(fields) != 2 || fields["value"] == nil && fields["values"] == nil {
		return fault.New(fault.Format, `expected an object with "address" and either "value" or "values"`)
	}
	address := make(map[string]string, len(given))
	for name, label := range given {
		if address[name], ok = scalarText(label); !ok {
			return fault.New(fault.Format, "the label for %.40q is not a string", name)
		}
	}
	if fields["values"] != nil {
		labels, err := labelsAt(b.mapped, address)
		if err != nil {
			return err
		}
		return b.denseJSON(labels, fields["values"])
	}
	if err := b.addJSON(fields["value"]); err != nil {
		return err
	}
	return b.endCell(address)
}

func scalarText(v any) (string, bool) {
	if n, ok := v.(json.Number); ok {
		return n.String(), true
	}
	text, ok := v.(string)
	return text, ok
}

func (b *Builder) addJSON(v any) error {
	text, ok := scalarText(v)
	if !ok {
		return fault.New(fault.Format, "the value of a cell must be a number")
	}
	return b.addNumber(text)
}

func (b *Builder) denseJSON(labels []string, content any) error {
	if digits, ok := content.(string); ok && len(b.indexed) > 0 {
		return b.hexBlock(labels, digits)
	}
	var g grid
	if err := b.nestedJSON(&g, 0, content); err != nil {
		return err
	}
	return b.endGrid(labels, g)
}

func (b *Builder) nestedJSON(g *grid, depth int, content any) error {
	items, ok := content.([]any)
	if !ok {
		g.value(depth)
		return b.addJSON(content)
	}
	g.array(depth, len(items))
	for _, item := range items {
		if err := b.nestedJSON(g, depth+1, item); err != nil {
			return err
		}
	}
	return nil
}

// LongJSON returns the form that gives each cell with its address.
func (c *Cells) LongJSON() []byte {
	text := c.openJSON(`"cells":[`)
	for offset, labels := range c.Addresses() {
		text = append(comma(text, offset), `{"address":{`...)
		for i, d := range c.Type.Dims {
			text = appendString(append(appendString(comma(text, i), d.Name), ':'), labels[i])
		}
		text = append(c.appendJSON(append(text, `},"value":`...), offset), '}')
	}
	return append(text, "]}"...)
}

// ShortJSON returns the most compact form that the type allows, which is the
// one for constant files.
func (c *Cells) ShortJSON() []byte {
	switch mapped := c.Type.Mapped(); {
	case len(mapped) == 0 && len(c.Sizes) > 0 && len(c.Values) > 0:
		return append(appendNested(c.openJSON(`"values":`), c.Sizes, 0, c.appendJSON), '}')
	case len(mapped) != 1 || len(c.Values) == 0:
		return c.LongJSON()
	}
	text := c.openJSON(`"blocks":{`)
	if len(c.Sizes) == 0 {
		text = c.openJSON(`"cells":{`)
	}
	for block, label := range c.Labels[0] {
		text = append(appendString(comma(text, block), label), ':')
		text = appendNested(text, c.Sizes, block*(len(c.Values)/c.Blocks()), c.appendJSON)
	}
	return append(text, "}}"...)
}

func (c *Cells) openJSON(field string) []byte {
	return []byte(`{"type":"` + c.Type.String() + `",` + field)
}

// appendJSON writes a value as a double, so that a reader needs no rounding to
// get the cell's value.
func (c *Cells) appendJSON(text []byte, offset int) []byte {
	value := c.Values[offset]
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return appendString(text, FormatNumber(value, dtype.Float64))
	}
	return append(text, finiteText(value)...)
}

func appendString(text []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // Every string has a JSON form.
	return append(text, quoted...)
}
