package score

import (
	"slices"
	"strconv"

	"github.com/weft/weft"
)

// layout is what all the rows of a job have in common.
type layout struct {
	inputs  []int      // The width of each.
	outputs [][]string // The columns of each.
}

// newLayout takes the matrices that some rows have for inputs and outputs.
func newLayout(m *Model, in weft.Values, out []*weft.Tensor, kept []string) *layout {
	l := new(layout)
	for _, p := range m.inputs {
		l.inputs = append(l.inputs, in[p.name].Shape()[1])
	}
	for i, p := range m.outputs {
		columns := p.columns(out[i].Shape()[1])
		// A table often holds the truth under the name that the model gives its guess.
		for slices.ContainsFunc(columns, func(name string) bool { return slices.Contains(kept, name) }) {
			p.name = "predicted_" + p.name
			columns = p.columns(len(columns))
		}
		l.outputs = append(l.outputs, columns)
	}
	return l
}

// columns names the elements of an output by their labels, or else by their positions.
func (p port) columns(width int) []string {
	if width == 1 && len(p.labels) != 1 {
		return []string{p.name}
	}
	names := make([]string, width)
	for i := range names {
		label := strconv.Itoa(i)
		if len(p.labels) == width {
			label = p.labels[i]
		}
		names[i] = p.name + "[" + label + "]"
	}
	return names
}

func (l *layout) elements() (n int) {
	for _, width := range l.inputs {
		n += width
	}
	for _, columns := range l.outputs {
		n += len(columns)
	}
	return n
}
