package weft

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Map returns a copy of a structure in which each tensor t is fn(t).
//
// T is *Tensor, or a struct, slice or map of tensors, as for [Grad]. Nil tensors stay nil,
// and other fields pass through. fn meets the tensors in the same order every time.
func Map[T any](fn func(*Tensor) *Tensor, structure T) T {
	if fn == nil {
		return MapN(nil, structure)
	}
	return MapN(func(ts []*Tensor) *Tensor { return fn(ts[0]) }, structure)
}

// MapN is [Map] for several structures: fn gets the tensor that each of them has at one
// place. They must all have tensors at the same places, or else every tensor of the
// result carries an error. The other fields are those of the first.
func MapN[T any](fn func([]*Tensor) *Tensor, structures ...T) T {
	if len(structures) == 0 {
		return failure[T](graph.Blame("map", fault.New(fault.Argument, "there is no structure")))
	}
	first, err := flattenNamed(structures[0])
	if err != nil {
		return failure[T](graph.Blame("map", err))
	}
	trees := []tree{first}
	for _, structure := range structures[1:] {
		other, invalid := flattenNamed(structure)
		if invalid == nil && !slices.Equal(other.names, first.names) {
			invalid = cmp.Or(compareNames(other.names, first.names),
				fault.New(fault.Argument, "the structures have their tensors in different orders"))
		}
		trees, err = append(trees, other), cmp.Or(err, invalid)
	}
	if err = cmp.Or(err, required(fn != nil)); err != nil {
		return rebuild(structures[0], failAll(first.leaves, graph.Blame("map", err)))
	}
	results := make([]*graph.Value, len(first.leaves))
	for i := range results {
		operands := make([]*Tensor, len(trees))
		for j, t := range trees {
			operands[j] = tensor(t.leaves[i])
		}
		results[i] = fn(operands).value()
	}
	return rebuild(structures[0], results)
}

// Flatten returns the tensors of a structure by name. It shares them, and leaves out nil
// tensors and all other fields. T is as for [Map].
//
// A name is the path to a tensor, with dots between its parts, as in "Layers.0.Weight".
// A part is the name of a field, exported or not, an index, or a map's key as fmt.Sprint
// prints it. So [Values] keep their names, and a lone tensor has the empty one. It is an
// error for two tensors to get the same name. Names are the same in every version.
func Flatten[T any](structure T) (Values, error) {
	t, err := flattenDistinct(structure)
	if err != nil {
		return nil, graph.Blame("flatten", err)
	}
	named := make(Values, len(t.leaves))
	for i, name := range t.names {
		named[name] = tensor(t.leaves[i])
	}
	return named, nil
}

// Unflatten is the inverse of [Flatten]. It returns a copy of like that shares the given
// tensors, whatever their types and shapes. The error lists missing and extra names.
func Unflatten[T any](like T, named Values) (structure T, err error) {
	t, err := flattenDistinct(like)
	if err == nil {
		err = compareNames(slices.Sorted(maps.Keys(named)), t.names)
	}
	if err != nil {
		return structure, graph.Blame("unflatten", err)
	}
	for i, name := range t.names {
		t.leaves[i] = named[name].value()
	}
	return rebuild(like, t.leaves), nil
}

// flattenNamed is [flatten] that also gives the path to each leaf.
func flattenNamed[T any](structure T) (tree, error) {
	t := tree{names: []string{}}
	err := t.collect(&structure)
	return t, err
}

// flattenDistinct is [flattenNamed] that refuses two leaves with the same path, which
// keys with dots in them can cause.
func flattenDistinct[T any](structure T) (tree, error) {
	t, err := flattenNamed(structure)
	seen := make(map[string]bool, len(t.names))
	for _, name := range t.names {
		if seen[name] && err == nil {
			err = fault.New(fault.Argument, "two tensors of the structure have the name %q", name)
		}
		seen[name] = true
	}
	return t, err
}

// compareNames returns an error that lists the names which are in only one of two lists.
func compareNames(given, wanted []string) error {
	var problems []string
	note := func(what string, names, others []string) {
		others = slices.Sorted(slices.Values(others))
		only := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, found := slices.BinarySearch(others, name)
			return found
		})
		if len(only) > 0 {
			problems = append(problems, what+": "+format.List(only))
		}
	}
	note("missing tensors", wanted, given)
	note("extra tensors", given, wanted)
	if problems == nil {
		return nil
	}
	return fault.New(fault.Argument, "%s", strings.Join(problems, "; "))
}
