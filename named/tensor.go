// Package named is algebra over named dimensions, dense and sparse: the tensor
// language of the Vespa search engine, as Go calls and as ranking expressions.
//
// A type such as tensor<float>(token{},x[128]) has a cell type (double, float,
// bfloat16 or int8) and dimensions. A mapped dimension, token{}, has string
// labels. An indexed one has positions, and is bound, x[128], or unbound, x[].
// Functions match dimensions by name, never by position, and size 1 does not stretch.
//
// As in package weft, errors are values: a call that fails returns a tensor that
// carries the error, and later calls pass it on. Tensors are never changed, unless
// by unmarshalling into one, and are safe for concurrent use.
package named

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/algebra"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Tensor is a tensor with named dimensions, or an error.
type Tensor struct{ inner *algebra.Tensor }

func (t *Tensor) unwrap() *algebra.Tensor {
	if t == nil || t.inner == nil {
		return algebra.Failed(graph.Blame("", fault.New(fault.Argument, "the tensor is nil")))
	}
	return t.inner
}

// result wraps what a function made of operands. An error that is not theirs
// gets the function's name and the caller's line.
func result(function string, t *algebra.Tensor, operands ...*Tensor) *Tensor {
	if t.Err() == nil {
		return &Tensor{t}
	}
	for _, operand := range operands {
		if operand.Err() != nil {
			return &Tensor{operand.unwrap()}
		}
	}
	return failed(function, t.Err())
}

func failed(function string, err error) *Tensor {
	return &Tensor{algebra.Failed(graph.Blame(function, err))}
}

func fromCells(cells *syntax.Cells, err error) *Tensor {
	if err != nil {
		return &Tensor{algebra.Failed(err)}
	}
	return &Tensor{algebra.FromCells(cells)}
}

// Number returns a tensor without dimensions.
func Number(x float64) *Tensor { return &Tensor{algebra.Number(x)} }

// Parse reads a literal such as "tensor(k{},x[2]):{a:[1,2],b:[3,4]}", or a number.
func Parse(literal string) *Tensor { return fromCells(syntax.ParseLiteral(literal)) }

// ParseJSON reads any of the JSON forms of Vespa's documents, results and
// constant files. typ may be empty if the JSON has a "type".
func ParseJSON(typ string, data []byte) *Tensor { return fromCells(syntax.ParseJSON(typ, data)) }

// Cell is one value, with its label in each dimension. The label in an indexed
// dimension is the position, in decimal.
type Cell struct {
	Address map[string]string
	Value   float64
}

// FromCells returns a tensor of a type. Cells that are left out of a dense block
// are 0, and of two cells with one address the later stands.
func FromCells(typ string, cells ...Cell) *Tensor {
	t, err := syntax.ParseType(typ)
	if err != nil {
		return failed("from_cells", err)
	}
	b := syntax.NewBuilder(t)
	for _, cell := range cells {
		if err := b.Set(cell.Address, cell.Value); err != nil {
			return failed("from_cells", err)
		}
	}
	return fromCells(b.Finish())
}

// FromDense names the axes of x, which has float64, float32, bfloat16 or int8
// elements. It shares x's memory.
func FromDense(x *weft.Tensor, dims ...string) *Tensor { return fromAxes("from_dense", x, nil, dims) }

// FromBlocks is [FromDense] with the first axis as a mapped dimension, which has
// a different label for each position.
func FromBlocks(x *weft.Tensor, mapped string, labels []string, dims ...string) *Tensor {
	column := graph.Frozen(array.Wrap(slices.Clone(labels), []int{len(labels)}))
	return fromAxes("from_blocks", x, []*graph.Value{column}, append([]string{mapped}, dims...))
}

func fromAxes(function string, x *weft.Tensor, labels []*graph.Value, names []string) *Tensor {
	v := graph.Operand(bridge.Value(x))
	if v.Err() != nil {
		return &Tensor{algebra.Failed(v.Err())}
	}
	typ, err := typeOfAxes(v, labels, names)
	if err != nil {
		return failed(function, err)
	}
	order := shape.Iota(len(labels))
	for _, d := range typ.Indexed() {
		order = append(order, slices.Index(names, d.Name))
	}
	return result(function, algebra.FromParts(typ, labels, op.Transpose.Of(op.As(v, typ.Cell), order)))
}

func typeOfAxes(v *graph.Value, labels []*graph.Value, names []string) (syntax.Type, error) {
	switch {
	case len(names) != v.Rank() || !v.Type().Known():
		return syntax.Type{}, fault.New(fault.Shape,
			"needs one name for each axis of a known shape, not %q for %s", names, shape.Format(v.Shape()))
	case syntax.CellName(v.DType()) == "":
		return syntax.Type{}, fault.New(fault.DType,
			"cells cannot be %s: cast to float64, float32, bfloat16 or int8", v.DType())
	}
	dims := make([]syntax.Dim, len(names))
	for i, name := range names {
		dims[i] = syntax.Dim{Name: name, Size: v.Shape()[i]}
	}
	if labels != nil {
		if n := labels[0].Shape()[0]; n != dims[0].Size {
			return syntax.Type{}, fault.New(fault.Shape, "there are %d labels for %d blocks", n, dims[0].Size)
		}
		if distinct, _ := algebra.Distinct(labels); !distinct {
			return syntax.Type{}, fault.New(fault.Argument, "two blocks have the same label")
		}
		dims[0].Size = syntax.Mapped
	}
	return syntax.NewType(v.DType(), dims)
}

// Err returns the error that t carries.
func (t *Tensor) Err() error { return t.unwrap().Err() }

// Type returns the type in Vespa's notation, or "" if t carries an error.
func (t *Tensor) Type() string {
	if t.Err() != nil {
		return ""
	}
	return t.inner.Type().String()
}

// Dense returns the cells as a positional tensor, which may share t's memory and
// must not be written to. Its axes are all the indexed dimensions, in the given
// order or else sorted by name. If there are mapped dimensions, an axis of blocks
// comes first, in the order of [Tensor.Labels].
func (t *Tensor) Dense(dims ...string) *weft.Tensor {
	if err := t.Err(); err != nil {
		return bridge.Tensor(graph.Carry(err))
	}
	labels, cells := t.inner.Parts()
	if len(dims) == 0 {
		return bridge.Tensor(cells)
	}
	names := syntax.Names(t.inner.Type().Indexed())
	if !slices.Equal(slices.Sorted(slices.Values(dims)), names) {
		return bridge.Tensor(graph.Failed("dense",
			fault.New(fault.Shape, "%q are not the indexed dimensions of %s", dims, t.Type())))
	}
	blocks := min(len(labels), 1)
	order := shape.Iota(blocks)
	for _, name := range dims {
		order = append(order, blocks+slices.Index(names, name))
	}
	return bridge.Tensor(op.Transpose.Of(cells, order))
}

// Labels returns each block's label in a mapped dimension.
func (t *Tensor) Labels(dim string) ([]string, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	i := syntax.Position(t.inner.Type().Mapped(), dim)
	if i < 0 {
		return nil, fault.New(fault.Shape, "%s has no mapped dimension %q", t.Type(), dim)
	}
	labels, _ := t.inner.Parts()
	return weft.ToSlice[string](bridge.Tensor(labels[i]))
}

// Cells returns a copy of every cell.
func (t *Tensor) Cells() ([]Cell, error) {
	content, err := t.unwrap().Cells()
	if err != nil {
		return nil, err
	}
	cells := make([]Cell, len(content.Values))
	for offset, labels := range content.Addresses() {
		cells[offset] = Cell{make(map[string]string, len(labels)), content.Values[offset]}
		for i, d := range content.Type.Dims {
			cells[offset].Address[d.Name] = labels[i]
		}
	}
	return cells, nil
}

// Item returns the value of a tensor without dimensions.
func (t *Tensor) Item() (float64, error) {
	if t.Err() == nil && !t.inner.Type().IsNumber() {
		return 0, fault.New(fault.Shape, "a %s is not a number", t.Type())
	}
	return weft.Item[float64](t.Dense())
}

// String returns a literal that [Parse] reads, or the error that t carries.
func (t *Tensor) String() string {
	content, err := t.unwrap().Cells()
	if err != nil {
		return "error: " + err.Error()
	}
	return content.String()
}

// MarshalJSON returns Vespa's long form: the type, and each cell with its address.
func (t *Tensor) MarshalJSON() ([]byte, error) { return t.encode((*syntax.Cells).LongJSON) }

// ShortJSON returns the most compact of Vespa's forms that the type allows.
func (t *Tensor) ShortJSON() ([]byte, error) { return t.encode((*syntax.Cells).ShortJSON) }

func (t *Tensor) encode(form func(*syntax.Cells) []byte) ([]byte, error) {
	content, err := t.unwrap().Cells()
	if err != nil {
		return nil, err
	}
	return form(content), nil
}

// Cast changes the cell type to weft.Float64, Float32, BFloat16 or Int8. The last
// two drop bits, and do not round.
func (t *Tensor) Cast(cell weft.DType) *Tensor {
	return result("cell_cast", algebra.Cast(t.unwrap(), dtype.Type(cell)), t)
}
