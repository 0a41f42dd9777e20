package vespa

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/internal/vespa/syntax"
)

// parts holds the subexpressions of a profile, each of which refers only to
// earlier ones. Which of them become functions is decided once all are known.
type parts struct {
	dims   *solver
	origin *graph.Node // What is being translated.
	all    []part
}

type part struct {
	text    string
	origin  *graph.Node
	shared  bool // It must be computed only once.
	costly  bool // It is a matrix product, which is not worth repeating to spare a function.
	feature bool // It is a name already.

	// A slice has the text of its operand, and its coordinates.
	sliced  string
	address []string

	// A constant has data, with an axis for each dimension.
	data *graph.Value
	dims []dim
	cell dtype.Type
}

var placeholder = regexp.MustCompile(`[@$][0-9]+`)

func (ps *parts) add(p part) string {
	p.origin = ps.origin
	ps.all = append(ps.all, p)
	return "@" + strconv.Itoa(len(ps.all)-1)
}

// part adds a subexpression, and returns the text that stands for it.
func (ps *parts) part(format string, args ...any) string {
	return ps.add(part{text: fmt.Sprintf(format, args...)})
}

func (ps *parts) feature(name string) string { return ps.add(part{text: name, feature: true}) }

func (ps *parts) file(data *graph.Value, dims []dim, cell dtype.Type) string {
	return ps.add(part{feature: true, data: data, dims: dims, cell: cell})
}

// mentioned returns the parts that a text refers to, once for each time.
func mentioned(text string) (numbers []int) {
	for _, match := range placeholder.FindAllString(text, -1) {
		if n, _ := strconv.Atoi(match[1:]); match[0] == '@' {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// at returns the part that the text of a term refers to. For a number, that is a part of no profile.
func (ps *parts) at(text string) *part {
	if numbers := mentioned(text); len(numbers) > 0 {
		return &ps.all[numbers[0]]
	}
	return new(part)
}

// addressed returns the operand and the whole address for a slice of a text. Vespa cannot
// parse one address after another, so a slice of a slice is a slice of its operand.
func (ps *parts) addressed(text string, address []string) (string, []string) {
	if p := ps.at(text); p.sliced != "" {
		return p.sliced, slices.Concat(p.address, address)
	}
	return text, address
}

// slice adds a part that picks labels of a tensor.
func (ps *parts) slice(text string, address []string) string {
	text, address = ps.addressed(text, address)
	return ps.add(part{text: text + "{" + list(address) + "}", sliced: text, address: address})
}

// resolve replaces the placeholders in a text, whose parts are resolved already.
func (ps *parts) resolve(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		n, _ := strconv.Atoi(match[1:])
		if match[0] == '@' {
			return ps.all[n].text
		}
		return rankprofile.Dim(ps.dims.number(dim(n)))
	})
}

// write names the outputs, and adds them to a profile with all that they need.
func (ps *parts) write(into *rankprofile.Profile, outputs []rankprofile.Function) error {
	var names namespace
	name := func(hint string) string { return names.add(into.Name + "_" + hint) }
	for i, f := range outputs {
		outputs[i].Name = name(f.Port.Name)
	}
	uses, files := ps.uses(outputs), map[[sha256.Size]byte]string{}
	named, err := ps.functions(outputs, uses)
	if err != nil {
		return err
	}
	for i := range ps.all {
		p, hint := &ps.all[i], "value"
		if uses[i] == 0 {
			continue
		}
		if p.origin != nil {
			hint = hintFor(p.origin)
		}
		p.text = ps.resolve(p.text)
		switch {
		case p.data != nil:
			cells, err := ps.cells(p)
			if err != nil {
				return err
			}
			key := fingerprint(cells)
			if files[key] == "" {
				files[key] = name(hint + "_constant")
				into.Constants = append(into.Constants, rankprofile.Constant{Name: files[key], Cells: cells})
			}
			p.text = "constant(" + files[key] + ")"
		case named[i]:
			f := rankprofile.Function{Name: name(hint), Expression: p.text}
			into.Functions, p.text = append(into.Functions, f), f.Name
		}
	}
	for _, f := range outputs {
		f.Expression = ps.resolve(f.Expression)
		into.Functions = append(into.Functions, f)
	}
	return nil
}

// fingerprint is equal for equal constants, such as the weights of each step of a loop.
func fingerprint(c *syntax.Cells) [sha256.Size]byte {
	data, _ := binary.Append([]byte(c.Type.String()), binary.LittleEndian, c.Values) // Floats have a fixed size.
	return sha256.Sum256(data)
}

// cells lays a constant out in the order that the names of its dimensions have.
func (ps *parts) cells(p *part) (*syntax.Cells, error) {
	dims := make([]syntax.Dim, len(p.dims))
	for axis, d := range p.dims {
		dims[axis] = syntax.Dim{Name: rankprofile.Dim(ps.dims.number(d)), Size: p.data.Shape()[axis]}
	}
	typ, err := syntax.NewType(p.cell, dims)
	if err != nil {
		return nil, err
	}
	order := make([]int, len(dims))
	for i, d := range typ.Dims {
		order[i] = syntax.Position(dims, d.Name)
	}
	values, err := op.Transpose.Of(p.data, order).Floats()
	return &syntax.Cells{Type: typ, Sizes: syntax.Sizes(typ.Dims), Values: values}, err
}
