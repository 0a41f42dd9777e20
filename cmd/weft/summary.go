package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/bits"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/tensorio"
)

// dataFile returns the parts of the first argument of inspect, if that is FILE:key rather than
// MODEL or EXPR. A .pb file may be a model, and - before INPUTs is an expression.
func dataFile(args []string) (path, key string, ok bool) {
	path, key, ok = findFile(args[0])
	if !ok {
		path = args[0]
	}
	if path == standard {
		return path, key, len(args) == 1
	}
	f, err := tensorio.FormatOf(path)
	if err != nil {
		return path, key, ok && streams.format != "" && !strings.EqualFold(filepath.Ext(path), ".onnx")
	}
	return path, key, f != tensorio.TensorProto
}

// summary describes the tensors of a file.
type summary []tensorSummary

// tensorSummary has no numbers for text, for complex numbers, or where all elements are missing.
type tensorSummary struct {
	Name    string `json:"name"`
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Missing int    `json:"missing"` // NaNs, or empty strings.
	Min     number `json:"min"`
	Mean    number `json:"mean"`
	Max     number `json:"max"`
}

// number is an element as a file spells it, or empty for none.
type number string

func (n number) MarshalJSON() ([]byte, error) {
	switch {
	case n == "":
		return []byte("null"), nil
	case json.Valid([]byte(n)):
		return []byte(n), nil
	default:
		return json.Marshal(string(n)) // An infinity or a NaN.
	}
}

// brief rounds a float to what a table has room for.
func (n number) brief() string {
	if x, err := strconv.ParseFloat(string(n), 64); err == nil && strings.ContainsAny(string(n), ".e") {
		return strconv.FormatFloat(x, 'g', 7, 64)
	}
	return cmp.Or(string(n), "-")
}

func (s summary) text(w io.Writer) {
	fmt.Fprintln(w, "name\ttype\tmissing\tmin\tmean\tmax")
	for _, t := range s {
		name := strings.Join(strings.Fields(printable(t.Name)), " ")
		fmt.Fprintf(w, "%s\t%s%s\t%d\t%s\t%s\t%s\n",
			cmp.Or(name, "-"), t.DType, shape.Format(t.Shape), t.Missing, t.Min.brief(), t.Mean.brief(), t.Max.brief())
	}
}

func summariseFile(ctx context.Context, path, key string) (summary, error) {
	tensors, err := readInOrder(path, key)
	if err != nil {
		return nil, err
	}
	s := make(summary, len(tensors))
	for i, t := range tensors {
		if s[i], err = summarise(ctx, t.Array); err != nil {
			return nil, err
		}
		s[i].Name = t.Name
	}
	return s, nil
}

func readInOrder(path, key string) ([]format.Tensor, error) {
	if key == "" && isTable(path) {
		t, err := openTable(path, "")
		if err != nil {
			return nil, err
		}
		return t.read(func(int) bool { return true })
	}
	var names []string
	values, err := loadFile(path, key, tensorio.Columns(), tensorio.RecordOrder(&names))
	tensors := make([]format.Tensor, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		tensors[i].Name = names[i]
		tensors[i].Array, err = bridge.Value(values[names[i]]).Dense()
	}
	return tensors, err
}

// summarise reads the elements in place, since ops would widen a file's weights to copies.
func summarise(ctx context.Context, a array.Array) (tensorSummary, error) {
	const betweenChecks = 1 << 16
	s, t := tensorSummary{DType: a.DType.String(), Shape: append([]int{}, a.Shape...)}, a.DType
	less := func(i, j int) bool { return a.Int(i) < a.Int(j) }
	if t.IsFloat() {
		less = func(i, j int) bool { return a.Float(i) < a.Float(j) }
	} else if t.IsUnsigned() {
		less = func(i, j int) bool { return uint64(a.Int(i)) < uint64(a.Int(j)) }
	}
	// A power of two scales exactly, and this one keeps the sum of any floats finite.
	scale := math.Ldexp(1, -bits.Len(uint(a.Size())))
	least, greatest, sum := -1, -1, 0.0
	for n := range a.Size() {
		if n%betweenChecks == 0 && ctx.Err() != nil {
			return s, ctx.Err()
		}
		switch i := a.Offset + n; {
		case isMissing(a, i):
			s.Missing++
		case t != dtype.String && !t.IsComplex():
			if least < 0 || less(i, least) {
				least = i
			}
			if greatest < 0 || less(greatest, i) {
				greatest = i
			}
			sum += a.Float(i) * scale
		}
	}
	if least >= 0 {
		mean := array.Wrap([]float64{sum / float64(a.Size()-s.Missing) / scale}, nil)
		s.Min, s.Max = number(format.Append(nil, a, least)), number(format.Append(nil, a, greatest))
		s.Mean = number(format.Append(nil, mean, 0))
	}
	return s, nil
}

func isMissing(a array.Array, offset int) bool {
	switch t := a.DType; {
	case t == dtype.String:
		return a.Get(offset) == ""
	case t.IsComplex():
		z := a.Get(offset).(complex128)
		return math.IsNaN(real(z)) || math.IsNaN(imag(z))
	default:
		return t.IsFloat() && math.IsNaN(a.Float(offset))
	}
}
