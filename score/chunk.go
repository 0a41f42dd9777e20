package score

import (
	"cmp"
	"context"
	"errors"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
)

// chunk is some rows on their way from a table to the output.
type chunk struct {
	model  *Model
	format table.Format
	binding
	layout *layout // If it is nil, the first good row sets it.
	rows   *table.Rows
	share  float64

	// These are final once done is closed.
	done       chan struct{}
	blocks     []*table.Block
	failures   map[int]error // By row, of those that could be read.
	nearMisses []nearMiss
	err        error // One that no row is to blame for.
}

func (c *chunk) score(ctx context.Context) {
	defer close(c.done)
	in, err := c.inputs()
	var good []int
	for row := range c.rows.Len() {
		if c.rows.Err(row) == nil {
			good = append(good, row)
		}
	}
	c.failures = map[int]error{}
	if err == nil && len(good) > 0 {
		err = c.bisect(ctx, in, good)
	}
	c.err = cmp.Or(ctx.Err(), err)
	if c.err == nil {
		c.findNearMisses(in)
	}
}

// scoreNothing makes a block without rows.
func (c *chunk) scoreNothing(ctx context.Context) error {
	in, err := c.inputs()
	if err != nil {
		return err
	}
	for _, p := range c.model.inputs {
		if p.width() < 0 {
			in[p.name] = weft.Zeros(p.dtype, 0, len(c.feeds[p.name]))
		}
	}
	out, err := c.run(ctx, in, nil)
	if err != nil {
		return err
	}
	return c.encode(out, nil)
}

func (c *chunk) inputs() (in weft.Values, err error) {
	in = make(weft.Values, len(c.model.inputs))
	for i, p := range c.model.inputs {
		width := p.width()
		if c.layout != nil {
			width = c.layout.inputs[i]
		}
		if in[p.name], err = c.rows.Tensor(p.dtype, width, c.feeds[p.name]...); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// bisect scores some rows. If they fail together, it halves them until those at fault fail alone.
func (c *chunk) bisect(ctx context.Context, in weft.Values, rows []int) error {
	out, err := c.run(ctx, in, rows)
	if err == nil {
		// Only a cell that the output cannot hold is a row's fault.
		if err = c.encode(out, rows); !errors.Is(err, weft.ErrFormat) && !errors.Is(err, weft.ErrDType) {
			return err
		}
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, weft.ErrDevice):
		return err
	case len(rows) == 1:
		c.failures[rows[0]] = err
		return nil
	}
	if err := c.bisect(ctx, in, rows[:len(rows)/2]); err != nil {
		return err
	}
	return c.bisect(ctx, in, rows[len(rows)/2:])
}

// run returns a matrix for each output.
func (c *chunk) run(ctx context.Context, in weft.Values, rows []int) ([]*weft.Tensor, error) {
	if len(rows) < c.rows.Len() {
		picked := weft.From(rows)
		in = weft.Map(func(x *weft.Tensor) *weft.Tensor { return x.Take(picked, 0) }, in)
	}
	named, err := c.model.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	out := make([]*weft.Tensor, len(c.model.outputs))
	for i, p := range c.model.outputs {
		y := named[p.name]
		out[i] = y.Reshape(len(rows), product(y.Shape()[1:]))
	}
	if c.layout == nil {
		c.layout = newLayout(c.model, in, out, c.keptAs)
	}
	for i, y := range out {
		if got, want := y.Shape()[1], len(c.layout.outputs[i]); got != want {
			return nil, failf(weft.ErrShape, "output %q has %d elements, and the first row has given it %d columns",
				c.model.outputs[i].name, got, want)
		}
	}
	return out, nil
}

func (c *chunk) encode(out []*weft.Tensor, rows []int) error {
	var columns []table.Cells
	for i, name := range c.kept {
		columns = append(columns, c.rows.Cells(name, rows).As(c.keptAs[i]))
	}
	for i, y := range out {
		for element, name := range c.layout.outputs[i] {
			columns = append(columns, table.CellsOf(name, y.Slice(weft.All(), weft.At(element))))
		}
	}
	block, err := c.format.Encode(columns...)
	if err == nil {
		c.blocks = append(c.blocks, block)
	}
	return err
}
