// Package format holds what the codecs of tensor files share: named arrays,
// the caller's request, checked reading of raw elements, and elements as text.
// Each codec is a package below this one.
package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Tensor is a host array and its name, which is empty if the file gives none.
// Writers take dense arrays.
type Tensor struct {
	Name string
	array.Array
}

// Only returns the tensor for a format that holds just one.
func Only(tensors []Tensor) (Tensor, error) {
	if len(tensors) != 1 {
		return Tensor{}, fault.New(fault.Argument,
			"this format holds one tensor, not %d: use .npz, .safetensors or .json", len(tensors))
	}
	return tensors[0], nil
}

// Named returns a copy of tensors for a format that needs names. One without a
// name becomes arr_0, as in NumPy, or the next such name that is free.
func Named(tensors []Tensor) []Tensor {
	named := slices.Clone(tensors)
	for i := range named {
		for n := 0; named[i].Name == ""; n++ {
			name := fmt.Sprint("arr_", n)
			if !slices.ContainsFunc(named, func(t Tensor) bool { return t.Name == name }) {
				named[i].Name = name
			}
		}
	}
	return named
}

// Request is what a caller wants of a file. The zero value asks for all of it.
type Request struct {
	// Key picks one tensor or column.
	Key string
	// Types gives the element types of untyped data by name, and under the
	// empty name for all the others.
	Types map[string]dtype.Type
	// Columns reads a table as named vectors, each of its own type.
	Columns bool
	// These apply to images: turn them as their EXIF data says, keep 16-bit samples,
	// and give a palette's indices rather than its colors.
	Upright, FullDepth, PaletteIndices bool
}

// Type returns the type to parse a tensor as, or Invalid to infer it.
func (r Request) Type(name string) dtype.Type {
	if t, ok := r.Types[name]; ok {
		return t
	}
	return r.Types[""]
}

// CheckKey returns an error if the request picks a tensor that is not among a file's names.
func (r Request) CheckKey(names []string) error {
	switch {
	case r.Key == "" || slices.Contains(names, r.Key):
		return nil
	case slices.Equal(names, []string{""}):
		return fault.New(fault.Argument,
			"there is no tensor %s: the file holds one tensor, without a name", Quote(r.Key))
	default:
		return fault.New(fault.Argument, "there is no tensor %s: the file holds %s", Quote(r.Key), List(names))
	}
}

// Collect reads those of a file's tensors that the request wants, in order.
func (r Request) Collect(names []string, read func(i int) (array.Array, error)) ([]Tensor, error) {
	if err := r.CheckKey(names); err != nil {
		return nil, err
	}
	var tensors []Tensor
	seen := map[string]bool{}
	for i, name := range names {
		if r.Key != "" && r.Key != name {
			continue
		}
		if seen[name] {
			return nil, fault.New(fault.Format, "two tensors are named %s", Quote(name))
		}
		seen[name] = true
		a, err := read(i)
		if err != nil {
			return nil, In(name, err)
		}
		tensors = append(tensors, Tensor{name, a})
	}
	return tensors, nil
}

// In adds the name of a tensor, if it has one, to an error, if there is one.
func In(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	return fmt.Errorf("tensor %s: %w", Quote(name), err)
}

// Alloc returns a dense, uncleared array, unless the host cannot hold it.
func Alloc(t dtype.Type, dims []int) (array.Array, error) {
	if err := graph.Admit(t, dims); err != nil {
		return array.Array{}, err
	}
	storage, err := graph.OrDefault(nil).Alloc(t, shape.Size(dims))
	return array.Array{DType: t, Layout: shape.Dense(dims), Storage: storage}, err
}

// Quote prepares text from a file for a message, which it keeps short.
func Quote(text string) string {
	const most = 60
	if len(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// List quotes the first few names for a message.
func List(names []string) string {
	const most = 8
	if len(names) == 0 {
		return "none"
	}
	var words []string
	for _, name := range names[:min(most, len(names))] {
		words = append(words, Quote(name))
	}
	if len(names) > most {
		words = append(words, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(words, ", ")
}

// ItemName returns the name that a file gives to a tensor of a sequence.
func ItemName(sequence string, i int) string { return sequence + "." + strconv.Itoa(i) }
