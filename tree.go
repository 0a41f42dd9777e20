package weft

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
)

// maxTreeDepth bounds the nesting of a structure of tensors, and so catches cycles.
const maxTreeDepth = 64

var tensorType = reflect.TypeFor[*Tensor]()

// tree is what a structure of tensors consists of: a *Tensor, or structs, slices,
// arrays, maps, pointers and interfaces of such, with any plain fields between.
type tree struct {
	leaves []*graph.Value // The tensors that are not nil, in a fixed order.
	// key is equal for structures that differ only in their leaves.
	key []byte
	// names has the path to each leaf, if it was not nil at the start.
	names []string
	// pinned has the functions and channels whose addresses are in the key. Whoever
	// keeps the key keeps these, so that no other comes to have such an address.
	pinned []unsafe.Pointer
}

// flatten takes a structure apart.
func flatten[T any](structure T) (tree, error) {
	var t tree
	err := t.collect(&structure)
	return t, err
}

func (t *tree) collect(pointer any) error {
	if p, ok := pointer.(**Tensor); ok && t.names == nil {
		t.leaves = append(t.leaves, (*p).value())
		return nil
	}
	return t.walk(reflect.ValueOf(pointer).Elem(), "", 0)
}

func (t *tree) walk(v reflect.Value, path string, depth int) error {
	if depth > maxTreeDepth {
		return fault.New(fault.Limit, "the structure of tensors is cyclic, or nested more than %d deep", maxTreeDepth)
	}
	descend := func(child reflect.Value, name func() string) error {
		if t.names == nil {
			return t.walk(child, "", depth+1)
		}
		if path == "" {
			return t.walk(child, name(), depth+1)
		}
		return t.walk(child, path+"."+name(), depth+1)
	}
	switch kind := v.Kind(); {
	case depth > 0 && (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil():
		t.key = append(t.key, '0')
	case v.Type() == tensorType:
		t.key, t.leaves = append(t.key, 'T'), append(t.leaves, (*Tensor)(v.UnsafePointer()).value())
		if t.names != nil {
			t.names = append(t.names, path)
		}
	case kind == reflect.Pointer || kind == reflect.Interface:
		if v.IsNil() {
			return fault.New(fault.Argument, "the structure of tensors is nil")
		}
		t.key = strconv.AppendQuote(t.key, v.Elem().Type().String())
		return t.walk(v.Elem(), path, depth+1)
	case kind == reflect.Struct:
		v = addressable(v)
		for i := range v.NumField() {
			if err := descend(exposed(v.Field(i)), func() string { return v.Type().Field(i).Name }); err != nil {
				return err
			}
		}
	case kind == reflect.Slice || kind == reflect.Array:
		t.key = append(strconv.AppendInt(t.key, int64(v.Len()), 10), '[')
		for i := range v.Len() {
			if err := descend(v.Index(i), func() string { return strconv.Itoa(i) }); err != nil {
				return err
			}
		}
	case kind == reflect.Map:
		t.key = append(strconv.AppendInt(t.key, int64(v.Len()), 10), '{')
		for _, key := range sortedKeys(v) {
			if !key.Equal(key) {
				return fault.New(fault.Argument, "a map of tensors cannot have NaN in a key")
			}
			t.appendPlain(key)
			if err := descend(v.MapIndex(key), func() string { return fmt.Sprint(key) }); err != nil {
				return err
			}
		}
	case kind == reflect.Func || kind == reflect.Chan || kind == reflect.UnsafePointer:
		// Each is one pointer. For a function that is its closure, which reflect does not give.
		identity := *(*unsafe.Pointer)(addressable(v).Addr().UnsafePointer())
		t.key, t.pinned = fmt.Appendf(t.key, "%p,", identity), append(t.pinned, identity)
	default:
		t.appendPlain(v)
	}
	return nil
}

// addressable returns v, or a copy of it, as a variable.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

// exposed returns a variable without the restrictions on unexported fields, which count too.
func exposed(v reflect.Value) reflect.Value {
	if v.CanInterface() {
		return v
	}
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

func (t *tree) appendPlain(v reflect.Value) {
	if v.Kind() == reflect.String {
		t.key = append(append(strconv.AppendInt(t.key, int64(v.Len()), 10), '"'), v.String()...)
	} else {
		t.key = fmt.Appendf(t.key, "%#v,", v)
	}
}

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		if a.Kind() == reflect.String {
			return cmp.Compare(a.String(), b.String())
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	return keys
}

// rebuild returns a copy of a structure that flatten has accepted, with other leaves.
func rebuild[T any](structure T, leaves []*graph.Value) T {
	if p, ok := any(&structure).(**Tensor); ok {
		*p = tensor(leaves[0])
	} else {
		replaceLeaves(reflect.ValueOf(&structure).Elem(), leaves)
	}
	return structure
}

// replaceLeaves makes the addressable v a copy of itself with the first of the
// leaves in it, and returns the rest.
func replaceLeaves(v reflect.Value, leaves []*graph.Value) []*graph.Value {
	v = exposed(v)
	copyOf := func(original reflect.Value) reflect.Value {
		p := reflect.New(original.Type())
		p.Elem().Set(original)
		leaves = replaceLeaves(p.Elem(), leaves)
		return p
	}
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map) &&
		v.IsNil():
	case v.Type() == tensorType:
		v.Set(reflect.ValueOf(tensor(leaves[0])))
		return leaves[1:]
	case kind == reflect.Pointer:
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Interface:
		v.Set(copyOf(v.Elem()).Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			leaves = replaceLeaves(v.Field(i), leaves)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			leaves = replaceLeaves(v.Index(i), leaves)
		}
	case kind == reflect.Map:
		m := reflect.MakeMapWithSize(v.Type(), v.Len())
		for _, key := range sortedKeys(v) {
			m.SetMapIndex(key, copyOf(v.MapIndex(key)).Elem())
		}
		v.Set(m)
	}
	return leaves
}

// fill sets the tensors in the zero v. It stops at what may be recursive, whose nil tensors are errors too.
func fill(v reflect.Value, t *Tensor) {
	v = exposed(v)
	switch kind := v.Kind(); {
	case v.Type() == tensorType:
		v.Set(reflect.ValueOf(t))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), t)
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), t)
		}
	case kind == reflect.Slice && v.Type().Elem() == tensorType:
		v.Set(reflect.Append(v, reflect.ValueOf(t)))
	case kind == reflect.Map && v.Type().Elem() == tensorType:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.ValueOf(t))
	}
}
