package shape

import (
	"fmt"

	"github.com/weft/weft/internal/base/fault"
)

// Broadcast returns the shape that all the given shapes stretch to.
func Broadcast(shapes ...[]int) ([]int, error) {
	rank := 0
	for _, s := range shapes {
		rank = max(rank, len(s))
	}
	dims := make([]int, rank)
	for back := 1; back <= rank; back++ {
		size, from := 1, 0
		for i, s := range shapes {
			if len(s) < back {
				continue
			}
			// Size 1 yields to any size, 0 included, so this is not a maximum.
			switch n := s[len(s)-back]; {
			case n == 1 || n == size:
			case size == 1 || size < 0 && n >= 0:
				size, from = n, i
			case size < 0:
				size = Unknown // Either of two different symbols may turn out to be 1.
			case n >= 0:
				return nil, fault.New(fault.Shape, "cannot broadcast %s with %s: %s is %d in one and %d in the other",
					Format(shapes[from]), Format(s), axisFromEnd(back), size, n)
			}
		}
		dims[rank-back] = size
	}
	return dims, nil
}

// Stretches reports whether from is certain to broadcast to to, which has no fewer axes.
func Stretches(from, to []int) bool {
	for i, n := range from {
		if n != 1 && n != to[len(to)-len(from)+i] {
			return false
		}
	}
	return true
}

// CheckStretch returns an error unless from broadcasts to exactly the shape to.
func CheckStretch(from, to []int) error {
	if len(from) > len(to) {
		return fault.New(fault.Shape, "cannot broadcast %s to %s, which has fewer axes", Format(from), Format(to))
	}
	for back := 1; back <= len(from); back++ {
		have, want := from[len(from)-back], to[len(to)-back]
		if _, ok := Unify(have, want); !ok && have != 1 {
			allowed := "1"
			if want != 1 {
				allowed = fmt.Sprintf("%d or 1", want)
			}
			return fault.New(fault.Shape, "cannot broadcast %s to %s: %s is %d and would have to be %s",
				Format(from), Format(to), axisFromEnd(back), have, allowed)
		}
	}
	return nil
}

func axisFromEnd(back int) string {
	if back == 1 {
		return "the last axis"
	}
	return fmt.Sprintf("axis -%d", back)
}
