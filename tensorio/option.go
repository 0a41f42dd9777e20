package tensorio

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/format"
)

// ReadOption configures [Load], [LoadTensor], [Read] and [FromImage].
type ReadOption interface{ configure(*reading) }

type readOption func(*reading)

func (o readOption) configure(r *reading) { o(r) }

type reading struct {
	format.Request
	order *[]string
}

func readingOf(opts []ReadOption) reading {
	how := reading{Request: format.Request{Types: map[string]dtype.Type{}}}
	for _, opt := range opts {
		if opt != nil {
			opt.configure(&how)
		}
	}
	return how
}

// Select reads only the tensor with this name, and returns it under that name.
// In CSV and TSV it picks a column, as a vector: by its heading or, if none
// matches, by its position from 0. The empty key selects everything.
func Select(key string) ReadOption {
	return readOption(func(r *reading) { r.Key = key })
}

// Columns reads CSV and TSV as a vector for each column, under its heading, or under its
// position from 0 if there is no header. Each is bool, int64, float64 with NaN for a missing
// cell, or string. A column that a number would not hold as it is written is string, as are
// those with "007", with "$5" or with an integer beyond int64. [ParseAs] overrules that, and
// [Select] picks one column. Other formats are read as usual.
func Columns() ReadOption { return readOption(func(r *reading) { r.Columns = true }) }

// ParseAs gives the element type of data that states none: CSV, TSV and plain
// JSON lists. It applies to the named tensors, or without names to all others.
// Integers are exact and floats are rounded; a value that does not fit is an
// error. Data that states its type keeps it.
func ParseAs(t weft.DType, names ...string) ReadOption {
	if len(names) == 0 {
		names = []string{Unnamed}
	}
	return readOption(func(r *reading) {
		for _, name := range names {
			r.Types[name] = dtype.Type(t)
		}
	})
}

// Upright turns and mirrors an image as its EXIF orientation says, which is how
// viewers show it. Without it, a photo from a phone often lies on its side.
func Upright() ReadOption { return readOption(func(r *reading) { r.Upright = true }) }

// FullDepth reads a 16-bit PNG, such as a depth map, as uint16. Without it, each
// sample keeps only its high byte. Other images stay uint8.
func FullDepth() ReadOption { return readOption(func(r *reading) { r.FullDepth = true }) }

// PaletteIndices reads a PNG with a palette, such as a mask of labels, as its indices
// in one channel rather than as colors. A gray image is read as usual, and one with
// colors but no palette is an error.
func PaletteIndices() ReadOption { return readOption(func(r *reading) { r.PaletteIndices = true }) }

// RecordOrder stores the names of the tensors that are read, in the file's order.
func RecordOrder(names *[]string) ReadOption {
	return readOption(func(r *reading) { r.order = names })
}

// WriteOption configures [Save] and [Write].
type WriteOption interface{ configure(*writing) }

type writeOption func(*writing)

func (o writeOption) configure(w *writing) { o(w) }

type writing struct{ order []string }

// InOrder writes the tensors with these names first, in this order. All others
// are sorted by name.
func InOrder(names ...string) WriteOption {
	return writeOption(func(w *writing) { w.order = names })
}
