// Package pb is ONNX's file format: its protocol buffer messages as plain
// structs, and the conversion of its tensors to and from arrays.
//
// A field's tag is its number in onnx.proto. Fields that do not bear on what a
// model computes, such as training and sharding notes, are skipped.
package pb

import (
	"github.com/weft/weft/internal/base/array"
)

// Model is a ModelProto.
type Model struct {
	IRVersion       int64       `pb:"1"`
	ProducerName    string      `pb:"2"`
	ProducerVersion string      `pb:"3"`
	Domain          string      `pb:"4"`
	Version         int64       `pb:"5"`
	Doc             string      `pb:"6"`
	Graph           *Graph      `pb:"7"`
	Opsets          []*Opset    `pb:"8"`
	Metadata        []*Entry    `pb:"14"`
	Functions       []*Function `pb:"25"`
}

// Opset is an OperatorSetIdProto.
type Opset struct {
	Domain  string `pb:"1"`
	Version int64  `pb:"2"`
}

// Entry is a StringStringEntryProto.
type Entry struct {
	Key   string `pb:"1"`
	Value string `pb:"2"`
}

// Graph is a GraphProto.
type Graph struct {
	Nodes              []*Node         `pb:"1"`
	Name               string          `pb:"2"`
	Initializers       []*Tensor       `pb:"5"`
	Doc                string          `pb:"10"`
	Inputs             []*ValueInfo    `pb:"11"`
	Outputs            []*ValueInfo    `pb:"12"`
	Values             []*ValueInfo    `pb:"13"`
	SparseInitializers []*SparseTensor `pb:"15"`
	Metadata           []*Entry        `pb:"16"`
}

// Function is a FunctionProto.
type Function struct {
	Name       string       `pb:"1"`
	Inputs     []string     `pb:"4"`
	Outputs    []string     `pb:"5"`
	Attributes []string     `pb:"6"` // Those without a default.
	Nodes      []*Node      `pb:"7"`
	Opsets     []*Opset     `pb:"9"`
	Domain     string       `pb:"10"`
	Defaults   []*Attribute `pb:"11"`
	Overload   string       `pb:"13"`
}

// Node is a NodeProto. An empty name stands for an input or output that is left out.
type Node struct {
	Inputs     []string     `pb:"1"`
	Outputs    []string     `pb:"2"`
	Name       string       `pb:"3"`
	OpType     string       `pb:"4"`
	Attributes []*Attribute `pb:"5"`
	Domain     string       `pb:"7"`
	Overload   string       `pb:"8"`
}

// Attribute is an AttributeProto. Its kind says which field holds the value.
type Attribute struct {
	Name    string        `pb:"1"`
	Float   float32       `pb:"2"`
	Int     int64         `pb:"3"`
	Text    string        `pb:"4"`
	Tensor  *Tensor       `pb:"5"`
	Graph   *Graph        `pb:"6"`
	Floats  []float32     `pb:"7"`
	Ints    []int64       `pb:"8"`
	Texts   []string      `pb:"9"`
	Tensors []*Tensor     `pb:"10"`
	Graphs  []*Graph      `pb:"11"`
	Type    *Type         `pb:"14"`
	Kind    AttributeKind `pb:"20"`
	Ref     string        `pb:"21"` // In a function, the caller's attribute that gives the value.
	Sparse  *SparseTensor `pb:"22"`
}

// AttributeKind is an AttributeProto.AttributeType.
type AttributeKind int32

// The kinds of attribute. Files of the first IR version have none.
const (
	KindFloat AttributeKind = iota + 1
	KindInt
	KindText
	KindTensor
	KindGraph
	KindFloats
	KindInts
	KindTexts
	KindTensors
	KindGraphs
	KindSparse
	KindSparses
	KindType
)

func (k AttributeKind) String() string {
	names := [...]string{
		"a float", "an integer", "a string", "a tensor", "a graph", "a list of floats", "a list of integers",
		"a list of strings", "a list of tensors", "a list of graphs", "a sparse tensor",
		"a list of sparse tensors", "a type",
	}
	if k < KindFloat || k > KindType {
		return "of an unknown kind"
	}
	return names[k-1]
}

// keeps reports whether a field is written even if it is zero. Readers take an
// attribute without its value for one that is absent.
func (a *Attribute) keeps(field any) bool {
	return a.Kind == KindFloat && field == &a.Float ||
		a.Kind == KindInt && field == &a.Int ||
		a.Kind == KindText && field == &a.Text
}

// ValueInfo is a ValueInfoProto.
type ValueInfo struct {
	Name string `pb:"1"`
	Type *Type  `pb:"2"`
}

// Type is a TypeProto. At most one field is set.
type Type struct {
	Tensor   *TensorType    `pb:"1"`
	Sequence *ContainerType `pb:"4"`
	Map      *MapType       `pb:"5"`
	Opaque   *struct{}      `pb:"7"`
	Sparse   *TensorType    `pb:"8"`
	Optional *ContainerType `pb:"9"`
}

// TensorType is a TypeProto.Tensor. Without a shape, the rank is not known.
type TensorType struct {
	Element DataType `pb:"1"`
	Shape   *Shape   `pb:"2"`
}

// ContainerType is a TypeProto.Sequence or a TypeProto.Optional.
type ContainerType struct {
	Element *Type `pb:"1"`
}

// MapType is a TypeProto.Map.
type MapType struct {
	Key   DataType `pb:"1"`
	Value *Type    `pb:"2"`
}

// Shape is a TensorShapeProto.
type Shape struct {
	Dims []*Dim `pb:"1"`
}

// Dim is a TensorShapeProto.Dimension: a size, a name, or neither.
type Dim struct {
	Size *int64 `pb:"1"`
	Name string `pb:"2"`
}

// Tensor is a TensorProto.
type Tensor struct {
	Dims     []int64   `pb:"1"`
	Type     DataType  `pb:"2"`
	Segment  *struct{} `pb:"3"`
	Floats   []float32 `pb:"4"`
	Int32s   []int64   `pb:"5"`
	Strings  []string  `pb:"6"`
	Int64s   []int64   `pb:"7"`
	Name     string    `pb:"8"`
	Raw      []byte    `pb:"9"`
	Doubles  []float64 `pb:"10"`
	Uint64s  []int64   `pb:"11"`
	External []*Entry  `pb:"13"`
	Location int32     `pb:"14"` // It is ExternalLocation if the data is in another file.

	// Block, if set, has a large Raw of a model, so that it can become a weight where it lies.
	Block *array.Block
	// Held, if set, returns the stored data, which someone else keeps in place of Raw.
	Held func() (array.Array, error)
}

// ExternalLocation is the location of a tensor whose data is in another file.
const ExternalLocation = 1

// SparseTensor is a SparseTensorProto.
type SparseTensor struct {
	Values  *Tensor `pb:"1"`
	Indices *Tensor `pb:"2"`
	Dims    []int64 `pb:"3"`
}

// Container is a SequenceProto or an OptionalProto, whose fields have the same numbers.
type Container struct {
	Name      string       `pb:"1"`
	Kind      int32        `pb:"2"` // Of what it holds, such as TensorKind.
	Tensors   []*Tensor    `pb:"3"`
	Sequences []*Container `pb:"5"`
}

// TensorKind is the kind of a [Container] that holds tensors.
const TensorKind = 1
