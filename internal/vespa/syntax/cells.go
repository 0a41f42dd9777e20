package syntax

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Cells is the content of a tensor, as plain data.
type Cells struct {
	Type   Type
	Labels [][]string // For each mapped dimension, the label of each block.
	Sizes  []int      // Of the indexed dimensions, unbound ones included.
	Values []float64  // Block after block, each in row-major order.
	// Computed holds, by offset, the cells of a literal that are expressions.
	Computed map[int]*Expr
}

// Blocks returns the number of dense blocks.
func (c *Cells) Blocks() int {
	if len(c.Labels) == 0 {
		return 1
	}
	return len(c.Labels[0])
}

// Addresses yields the offset of each cell with its label in each dimension.
// The slice is reused.
func (c *Cells) Addresses() iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		address := make([]string, len(c.Type.Dims))
		for offset := range c.Values {
			rest, mapped, indexed := offset, len(c.Labels), len(c.Sizes)
			for i, d := range slices.Backward(c.Type.Dims) {
				if d.Size == Mapped {
					mapped--
					address[i] = c.Labels[mapped][offset/shape.Size(c.Sizes)]
				} else {
					indexed--
					address[i], rest = strconv.Itoa(rest%c.Sizes[indexed]), rest/c.Sizes[indexed]
				}
			}
			if !yield(offset, address) {
				return
			}
		}
	}
}

// Key joins labels into a string that no other list of as many labels has.
func Key(labels []string) string {
	if len(labels) == 1 {
		return labels[0]
	}
	key := make([]byte, 0, 64)
	for _, label := range labels {
		key = append(binary.AppendUvarint(key, uint64(len(label))), label...)
	}
	return string(key)
}

// Builder gathers cells in any order. The last value for an address stands.
type Builder struct {
	cells           Cells
	mapped, indexed []Dim
	nesting         []int // The indexed dimensions, in the order in which arrays nest.
	blocks          map[string]int
	// The sizes of unbound dimensions are known only at the end, so until then
	// values are kept as they came, and the pieces say where they belong.
	values   []float64
	computed map[int]*Expr
	pieces   []piece
}

// piece is a box of cells in one block.
type piece struct {
	block  int
	corner []int // Nil for the origin.
	extent []int // In the order of nesting. Nil for one cell.
}

// NewBuilder returns an empty builder, for arrays that nest in sorted order.
func NewBuilder(t Type) *Builder { return newBuilder(t, t.Dims) }

func newBuilder(t Type, written []Dim) *Builder {
	b := &Builder{mapped: t.Mapped(), indexed: t.Indexed(), blocks: map[string]int{}, computed: map[int]*Expr{}}
	b.cells = Cells{Type: t, Labels: make([][]string, len(b.mapped)), Sizes: Sizes(b.indexed)}
	for i, n := range b.cells.Sizes {
		b.cells.Sizes[i] = max(n, 0)
	}
	for _, d := range indexed(written) {
		b.nesting = append(b.nesting, Position(b.indexed, d.Name))
	}
	return b
}

// block returns the number of the block with these labels, adding it if it is new.
func (b *Builder) block(labels []string) int {
	key := Key(labels)
	n, ok := b.blocks[key]
	if !ok {
		n = len(b.blocks)
		b.blocks[key] = n
		for i, label := range labels {
			b.cells.Labels[i] = append(b.cells.Labels[i], label)
		}
	}
	return n
}

// Set gives the cell at an address its value.
func (b *Builder) Set(address map[string]string, value float64) error {
	b.values = append(b.values, value)
	return b.endCell(address)
}

// endCell says where the latest value belongs.
func (b *Builder) endCell(address map[string]string) error {
	labels, err := labelsAt(b.cells.Type.Dims, address)
	if err != nil {
		return err
	}
	var corner []int
	var sparse []string
	for i, d := range b.cells.Type.Dims {
		if d.Size == Mapped {
			sparse = append(sparse, labels[i])
			continue
		}
		n, err := Index(d, labels[i])
		if err != nil {
			return err
		}
		b.cells.Sizes[len(corner)] = max(b.cells.Sizes[len(corner)], n+1)
		corner = append(corner, n)
	}
	b.pieces = append(b.pieces, piece{block: b.block(sparse), corner: corner})
	return nil
}

// labelsAt returns an address's label for each dimension. It must have no others.
func labelsAt(dims []Dim, address map[string]string) ([]string, error) {
	labels := make([]string, len(dims))
	for i, d := range dims {
		var ok bool
		if labels[i], ok = address[d.Name]; !ok {
			return nil, fault.New(fault.Format, "an address has no label for dimension %s", d.Name)
		}
	}
	if len(address) > len(dims) {
		return nil, fault.New(fault.Format, "an address has labels for other dimensions than %v", Names(dims))
	}
	return labels, nil
}

// Index returns the position that a label stands for in an indexed dimension.
func Index(d Dim, label string) (int, error) {
	n, err := strconv.Atoi(label)
	if err != nil || n < 0 || n >= maxSize || d.Size != Unbound && n >= d.Size {
		return 0, fault.New(fault.Index, "%.40q is not an index of %s", label, d)
	}
	return n, nil
}

// endBlock says that the latest values, which nest as extent says or are flat,
// are the block with these labels.
func (b *Builder) endBlock(labels []string, extent []int) error {
	want := shape.Pick(Sizes(b.indexed), b.nesting)
	if len(extent) == 1 && len(want) != 1 {
		if dims, err := shape.Reshape(extent, want); err == nil {
			extent = dims
		}
	}
	if !slices.EqualFunc(extent, want, func(n, size int) bool { return n == size || size == Unbound }) {
		return fault.New(fault.Shape, "values of shape %v do not fit %s", extent, b.cells.Type)
	}
	for i, axis := range b.nesting {
		b.cells.Sizes[axis] = max(b.cells.Sizes[axis], extent[i])
	}
	b.pieces = append(b.pieces, piece{block: b.block(labels), extent: extent})
	return nil
}

// grid checks that nested arrays are rectangular, as their parts go by.
type grid struct {
	extent []int
	rank   int // One more than the depth of the values, once there is one.
	ragged bool
}

func (g *grid) value(depth int) {
	g.ragged = g.ragged || g.rank != 0 && g.rank != depth+1
	g.rank = depth + 1
}

func (g *grid) array(depth, length int) {
	for len(g.extent) <= depth {
		g.extent = append(g.extent, -1)
	}
	g.ragged = g.ragged || g.extent[depth] >= 0 && g.extent[depth] != length
	g.extent[depth] = length
}

// endGrid is [Builder.endBlock] for nested arrays.
func (b *Builder) endGrid(labels []string, g grid) error {
	switch {
	case len(g.extent) > MaxDims:
		return fault.New(fault.Limit, "arrays nest more than %d deep", MaxDims)
	case g.ragged || g.rank != 0 && g.rank != len(g.extent)+1:
		return fault.New(fault.Shape, "nested arrays differ in length or in depth")
	}
	return b.endBlock(labels, g.extent)
}

// hexBlock adds a block of big-endian cells. They may be narrower than the
// tensor's own, which the length shows.
func (b *Builder) hexBlock(labels []string, digits string) error {
	data, err := hex.DecodeString(digits)
	if err != nil {
		return fault.New(fault.Format, "%.20q is neither an array nor pairs of hex digits", digits)
	}
	t, sizes := b.cells.Type, Sizes(b.indexed)
	width := t.Cell.Size()
	if shape.Known(sizes) && shape.CheckLimits(sizes) == nil {
		width = len(data) / shape.Size(sizes)
	}
	if width == 0 || t.Cell.Size()%width != 0 || len(data)%width != 0 {
		return fault.New(fault.Shape, "%d hex digits do not fit %s", len(digits), t)
	}
	for cell := range slices.Chunk(data, width) {
		value := float64(int8(cell[0]))
		switch width {
		case 2:
			value = float64(dtype.HalfToFloat32(dtype.BFloat16, binary.BigEndian.Uint16(cell)))
		case 4:
			value = float64(math.Float32frombits(binary.BigEndian.Uint32(cell)))
		case 8:
			value = math.Float64frombits(binary.BigEndian.Uint64(cell))
		}
		b.values = append(b.values, value)
	}
	return b.endBlock(labels, []int{len(data) / width})
}

// addNumber adds a value from its text, which may spell infinity or NaN.
func (b *Builder) addNumber(text string) error {
	value, err := parseNumber(text)
	b.values = append(b.values, value)
	return err
}

func parseNumber(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fault.New(fault.Format, "%.20q is not a number", text)
	}
	return value, nil
}

// maxOmitted is how many cells may be zero because nothing gives them a value.
// It stops a few bytes of text from claiming gigabytes.
const maxOmitted = 1 << 24

// Finish returns the cells. Those that were not given are 0.
func (b *Builder) Finish() (*Cells, error) {
	c := &b.cells
	dims := append([]int{c.Blocks()}, c.Sizes...)
	if err := graph.Admit(dtype.Float64, dims); err != nil {
		return nil, err
	}
	if omitted := shape.Size(dims) - len(b.values); omitted > maxOmitted {
		return nil, fault.New(fault.Limit, "%d omitted cells are above the limit of %d", omitted, maxOmitted)
	}
	all := array.Zeros(dtype.Float64, dims)
	c.Values, c.Computed = array.Elements[float64](all), map[int]*Expr{}
	strides, next := shape.Pick(all.Strides[1:], b.nesting), 0
	var fill func(offset int, extent []int)
	fill = func(offset int, extent []int) {
		if len(extent) > 0 {
			for i := range extent[0] {
				fill(offset+i*strides[len(strides)-len(extent)], extent[1:])
			}
			return
		}
		c.Values[offset] = b.values[next]
		if delete(c.Computed, offset); b.computed[next] != nil {
			c.Computed[offset] = b.computed[next]
		}
		next++
	}
	for _, p := range b.pieces {
		offset := p.block * all.Strides[0]
		for axis, i := range p.corner {
			offset += i * all.Strides[1+axis]
		}
		fill(offset, p.extent)
	}
	return c, nil
}
