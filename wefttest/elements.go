package wefttest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

type tolerance struct{ absolute, relative float64 }

func (tol tolerance) compare(got, want *weft.Tensor) error {
	if items, is := itemsOf(got); is {
		if wanted, also := itemsOf(want); also {
			return tol.compareAll(items, wanted)
		}
	}
	a, err := graph.Operand(bridge.Value(got)).Array()
	if err != nil {
		return fmt.Errorf("got an error: %w", err)
	}
	b, err := graph.Operand(bridge.Value(want)).Array()
	if err != nil {
		return fmt.Errorf("the wanted tensor is an error: %w", err)
	}
	if a.DType != b.DType || !slices.Equal(a.Shape, b.Shape) {
		return fmt.Errorf("got %s, want %s", got.Type(), want.Type())
	}
	var count, first, worst int
	var greatest float64
	for i := range a.Size() {
		gap, size := distance(a.Get(a.OffsetOf(i)), b.Get(b.OffsetOf(i)))
		if gap == 0 || gap <= tol.absolute+tol.relative*size && !math.IsInf(gap, 0) {
			continue
		}
		if count++; count == 1 {
			first = i
		}
		if gap > greatest {
			worst, greatest = i, gap
		}
	}
	if count == 0 {
		return nil
	}
	message := fmt.Sprintf("%d of the %d elements of %s differ", count, a.Size(), got.Type())
	message += "\nfirst at " + describe(a, b, first)
	if worst != first {
		message += "\nworst at " + describe(a, b, worst)
	}
	return errors.New(message)
}

// itemsOf names the tensors of a sequence by their positions.
func itemsOf(t *weft.Tensor) (weft.Values, bool) {
	items, is := t.Sequence()
	named := weft.Values{}
	for i, item := range items {
		named[strconv.Itoa(i)] = item
	}
	return named, is
}

// distance returns how far apart two results of [array.Array.Get] are, and the magnitude of
// the wanted one. Where no tolerance could bridge them, the distance is infinite.
func distance(got, want any) (gap, size float64) {
	switch y := want.(type) {
	case int64:
		x := got.(int64)
		return float64(uint64(max(x, y) - min(x, y))), math.Abs(float64(y)) // The difference may wrap, and is exact.
	case uint64:
		x := got.(uint64)
		return float64(max(x, y) - min(x, y)), float64(y)
	case float64:
		return floatDistance(got.(float64), y)
	case complex128:
		x := got.(complex128)
		realGap, realSize := floatDistance(real(x), real(y))
		imagGap, imagSize := floatDistance(imag(x), imag(y))
		return math.Hypot(realGap, imagGap), math.Hypot(realSize, imagSize)
	}
	if got == want {
		return 0, 0
	}
	return math.Inf(1), 0
}

func floatDistance(x, y float64) (gap, size float64) {
	switch {
	case math.Abs(x) <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64:
		return math.Abs(x - y), math.Abs(y)
	case x == y || math.IsNaN(x) && math.IsNaN(y):
		return 0, 0
	default:
		return math.Inf(1), 0
	}
}

// describe gives the indices of the i-th elements, and their values.
func describe(got, want array.Array, i int) string {
	indices := make([]int, len(got.Shape))
	for axis, rest := len(indices)-1, i; axis >= 0; axis-- {
		indices[axis], rest = rest%got.Shape[axis], rest/got.Shape[axis]
	}
	spell := func(a array.Array) string {
		element := bridge.Tensor(graph.FromArray(a.View(shape.Layout{Offset: a.OffsetOf(i)})))
		return strings.TrimPrefix(element.String(), element.Type().String()+" ")
	}
	return fmt.Sprintf("%v: got %s, want %s", indices, spell(got), spell(want))
}
