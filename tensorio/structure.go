package tensorio

import (
	"errors"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
)

// maxMismatches is how many tensors of the wrong type or shape an error names.
const maxMismatches = 8

// SaveStruct is [Save] for a struct, slice or map of tensors, such as a model's parameters
// and its optimiser's state. They get the names that [weft.Flatten] gives, and fields
// that are not tensors are left out. For a checkpoint, use a path that ends in .safetensors.
func SaveStruct[T any](path string, structure T) error {
	values, err := weft.Flatten(structure)
	if err != nil {
		return err
	}
	return Save(path, values)
}

// LoadStruct is the inverse of [SaveStruct]. It returns a copy of like with the file's
// tensors, each on the device of the one that it replaces.
//
// The file must have just the tensors that like has, in their types and shapes. The error
// names those that are missing, extra or different.
func LoadStruct[T any](path string, like T) (structure T, err error) {
	wanted, err := weft.Flatten(like)
	if err != nil {
		return structure, err
	}
	found, err := Load(path)
	if err != nil {
		return structure, err
	}
	if wanted[Unnamed] != nil {
		restoreUnnamed(found, wanted)
	}
	var problems []error
	for _, name := range ordered(found, nil) {
		if wanted[name] == nil {
			continue
		}
		found[name], err = inPlaceOf(wanted[name], narrowed(found[name], wanted[name].DType()))
		if err != nil && len(problems) < maxMismatches {
			problems = append(problems, format.In(name, err))
		}
	}
	loaded, err := weft.Unflatten(like, found)
	if err := errors.Join(append(problems, err)...); err != nil {
		return structure, inFile(path, err)
	}
	return loaded, nil
}

// restoreUnnamed takes back the name that a file gives to the one wanted tensor that has none.
func restoreUnnamed(found, wanted weft.Values) {
	var tensors []format.Tensor
	for _, name := range ordered(wanted, nil) {
		tensors = append(tensors, format.Tensor{Name: name})
	}
	if given := format.Named(tensors)[0].Name; found[given] != nil && found[Unnamed] == nil {
		found[Unnamed] = found[given]
		delete(found, given)
	}
}

// narrowed takes back the float32 as which NumPy's formats hold a type that they lack, if that rounds nothing.
func narrowed(t *weft.Tensor, d weft.DType) *weft.Tensor {
	if t.DType() != weft.Float32 || d != weft.BFloat16 && !dtype.Type(d).IsFloat8() {
		return t
	}
	narrow := t.Cast(d)
	if exact, _ := weft.Item[bool](narrow.Cast(weft.Float32).Equal(t).Or(t.IsNaN()).All()); exact {
		return narrow
	}
	return t
}

// inPlaceOf returns t on the device of old, whose type and shape it must have.
func inPlaceOf(old, t *weft.Tensor) (*weft.Tensor, error) {
	var kind error
	switch {
	case old.Err() != nil:
		return t, old.Err()
	case t.DType() != old.DType():
		kind = fault.DType
	case !slices.Equal(t.Shape(), old.Shape()):
		kind = fault.Shape
	case bridge.Value(old).Device() == nil:
		return t, nil
	default:
		t = t.To(old.Device())
		return t, t.Err()
	}
	return t, fault.New(kind, "the file has %s, and the structure %s", t.Type(), old.Type())
}
