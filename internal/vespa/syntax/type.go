// Package syntax is the notation of Vespa's tensor language: types and their
// rules, literals, the JSON forms, and the syntax of ranking expressions. It
// computes nothing; package algebra does.
package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
)

// MaxDims is the greatest number of dimensions. It leaves some of the engine's
// axes to the lambdas and generators that surround a tensor.
const MaxDims = 24

// The sizes of dimensions that are not bound.
const (
	Unbound = -1
	Mapped  = -2
)

// Dim is one dimension of a type.
type Dim struct {
	Name string
	Size int // At least 1, or Unbound, or Mapped.
}

func (d Dim) String() string {
	switch d.Size {
	case Mapped:
		return d.Name + "{}"
	case Unbound:
		return d.Name + "[]"
	default:
		return d.Name + "[" + strconv.Itoa(d.Size) + "]"
	}
}

// Type is a cell type and dimensions, sorted by name.
type Type struct {
	Cell dtype.Type
	Dims []Dim
}

// Number is the type without dimensions.
var Number = Type{Cell: dtype.Float64}

var cellNames = map[dtype.Type]string{
	dtype.Float64: "double", dtype.Float32: "float", dtype.BFloat16: "bfloat16", dtype.Int8: "int8",
}

// CellName returns Vespa's name for an element type, or "" if it has none.
func CellName(t dtype.Type) string { return cellNames[t] }

// ParseCell is the inverse of [CellName].
func ParseCell(name string) (dtype.Type, error) {
	for t, known := range cellNames {
		if name == known {
			return t, nil
		}
	}
	return dtype.Invalid, fault.New(fault.DType, "%.40q is not a cell type: use double, float, bfloat16 or int8", name)
}

// NewType sorts and checks dimensions. Without any, the cell type is double.
func NewType(cell dtype.Type, dims []Dim) (Type, error) {
	if len(dims) > MaxDims {
		return Type{}, fault.New(fault.Limit, "%d dimensions are above the limit of %d", len(dims), MaxDims)
	}
	dims = slices.SortedFunc(slices.Values(dims), func(a, b Dim) int { return strings.Compare(a.Name, b.Name) })
	for i, d := range dims {
		switch {
		case !IsName(d.Name):
			return Type{}, fault.New(fault.Argument, "%.40q cannot name a dimension", d.Name)
		case d.Size == 0:
			return Type{}, fault.New(fault.Shape, "dimension %s must have a size of at least 1", d.Name)
		case d.Size > maxSize:
			return Type{}, errSize
		case i > 0 && d.Name == dims[i-1].Name:
			return Type{}, fault.New(fault.Shape, "there are two dimensions named %s", d.Name)
		}
	}
	return Type{Dims: dims}.WithCell(cell), nil
}

func (t Type) String() string {
	dims := make([]string, len(t.Dims))
	for i, d := range t.Dims {
		dims[i] = d.String()
	}
	cell := ""
	if t.Cell != dtype.Float64 {
		cell = "<" + CellName(t.Cell) + ">"
	}
	return "tensor" + cell + "(" + strings.Join(dims, ",") + ")"
}

// IsNumber reports whether the type has no dimensions.
func (t Type) IsNumber() bool { return len(t.Dims) == 0 }

// Equal reports whether two types are the same.
func (t Type) Equal(u Type) bool { return t.Cell == u.Cell && slices.Equal(t.Dims, u.Dims) }

// Accepts reports whether a tensor of type u can stand for one of type t: a bound
// dimension can stand for an unbound one.
func (t Type) Accepts(u Type) bool {
	return t.Cell == u.Cell && slices.EqualFunc(t.Dims, u.Dims, func(want, got Dim) bool {
		return want == got || want == Dim{got.Name, Unbound} && got.Size != Mapped
	})
}

// Dim returns the dimension with a name, if there is one.
func (t Type) Dim(name string) (Dim, bool) {
	if i := Position(t.Dims, name); i >= 0 {
		return t.Dims[i], true
	}
	return Dim{}, false
}

// Position returns where the dimension with a name stands, or -1.
func Position(dims []Dim, name string) int {
	return slices.IndexFunc(dims, func(d Dim) bool { return d.Name == name })
}

// Names returns the names of dimensions.
func Names(dims []Dim) []string {
	names := make([]string, len(dims))
	for i, d := range dims {
		names[i] = d.Name
	}
	return names
}

// Sizes returns the sizes of dimensions.
func Sizes(dims []Dim) []int {
	sizes := make([]int, len(dims))
	for i, d := range dims {
		sizes[i] = d.Size
	}
	return sizes
}

// Mapped returns the dimensions that have labels.
func (t Type) Mapped() []Dim {
	return slices.DeleteFunc(slices.Clone(t.Dims), func(d Dim) bool { return d.Size != Mapped })
}

// Indexed returns the dimensions that have positions.
func (t Type) Indexed() []Dim { return indexed(t.Dims) }

func indexed(dims []Dim) []Dim {
	return slices.DeleteFunc(slices.Clone(dims), func(d Dim) bool { return d.Size == Mapped })
}

// WithCell returns the type with another cell type, unless it is a number.
func (t Type) WithCell(cell dtype.Type) Type {
	if t.IsNumber() {
		return Number
	}
	return Type{cell, t.Dims}
}

// Decayed returns the type of a computed result: its cells are at least floats.
func (t Type) Decayed() Type { return t.WithCell(dtype.Join(t.Cell, dtype.Float32)) }

// Without returns the type less some of its dimensions, each named once.
func (t Type) Without(names ...string) (Type, error) {
	dims := slices.Clone(t.Dims)
	for _, name := range names {
		i := Position(dims, name)
		if i >= 0 {
			dims = slices.Delete(dims, i, i+1)
		} else if _, ok := t.Dim(name); ok {
			return Type{}, fault.New(fault.Shape, "dimension %s is named twice", name)
		} else {
			return Type{}, fault.New(fault.Shape, "%s has no dimension %.40q", t, name)
		}
	}
	return Type{Dims: dims}.WithCell(t.Cell), nil
}

// Join returns the type of a join. A number has no say in the cell type.
func Join(t, u Type) (Type, error) {
	dims := slices.Clone(t.Dims)
	for _, d := range u.Dims {
		i := Position(dims, d.Name)
		switch {
		case i < 0:
			dims = append(dims, d)
		case d == dims[i]:
		case min(d.Size, dims[i].Size) == Unbound:
			dims[i].Size = max(d.Size, dims[i].Size)
		default:
			return Type{}, fault.New(fault.Shape, "%s and %s do not match: one has %s and the other %s",
				t, u, dims[i], d)
		}
	}
	cell := dtype.Float32
	for _, operand := range []Type{t, u} {
		if !operand.IsNumber() {
			cell = dtype.Join(cell, operand.Cell)
		}
	}
	return NewType(cell, dims)
}

// Concat returns the type of a concatenation along a dimension.
func Concat(t, u Type, name string) (Type, error) {
	along := Dim{Name: name}
	var others [2]Type
	for i, operand := range []Type{t, u} {
		others[i] = operand
		d, ok := operand.Dim(name)
		if ok {
			others[i], _ = operand.Without(name)
		}
		switch {
		case d.Size == Mapped:
			return Type{}, fault.New(fault.Shape, "dimension %s of %s is mapped, and an indexed one is needed",
				name, operand)
		case d.Size == Unbound || along.Size == Unbound:
			along.Size = Unbound
		default:
			along.Size += max(d.Size, 1)
		}
	}
	joined, err := Join(others[0], others[1])
	if err != nil {
		return Type{}, err
	}
	cell := dtype.Join(dtype.Join(t.Cell, u.Cell), dtype.Float32)
	if t.IsNumber() {
		cell = u.Cell
	} else if u.IsNumber() || t.Cell == u.Cell {
		cell = t.Cell
	}
	return NewType(cell, append(joined.Dims, along))
}

// maxSize is the greatest size of a dimension. Two of them add up within any int.
const maxSize = 1<<30 - 1

var errSize = fault.New(fault.Limit, "the size of a dimension is above the limit of %d", maxSize)

// ParseType reads a type such as "tensor<float>(k{},x[3])", or "double".
func ParseType(text string) (Type, error) {
	return parse(text, func(s *scanner) Type {
		if s.keyword("double") {
			return Number
		}
		t, _ := s.tensorType()
		return t
	})
}

func (s *scanner) tensorType() (t Type, written []Dim) {
	if !s.keyword("tensor") {
		s.expected("a type such as tensor<float>(x[3])")
	}
	return s.typeSuffix()
}

// typeSuffix reads what follows the word "tensor", and also returns the
// dimensions in the order in which they are written.
func (s *scanner) typeSuffix() (t Type, written []Dim) {
	var err error
	cell := dtype.Float64
	if s.accept("<") {
		cell, err = ParseCell(s.name())
		s.check(err)
		s.expect(">")
	}
	s.list("(", ")", func() {
		d := Dim{s.name(), Unbound}
		if s.accept("{") {
			d.Size = Mapped
			s.expect("}")
		} else if s.expect("["); !s.accept("]") {
			d.Size = s.size()
			s.expect("]")
		}
		written = append(written, d)
	})
	t, err = NewType(cell, written)
	if s.check(err); s.err != nil {
		return Number, nil // Parsing goes on, and needs the two to agree.
	}
	if t.Cell != cell {
		s.fail(fault.DType, "a tensor without dimensions is a double")
	}
	return t, written
}

func (s *scanner) size() int {
	digits := s.run(isDigit)
	if digits == "" {
		s.expected("a size")
	}
	n, err := strconv.Atoi(digits)
	if err != nil {
		s.check(errSize)
	}
	return n
}
