package device

import (
	"context"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/parallel"
	"github.com/weft/weft/internal/base/shape"
)

// Scratch returns n zero elements that count against the memory limit. Go code gets
// from it every list that grows with its operands.
func Scratch[T any](x Executor, n int) (list []T, err error) {
	err = x.Reserve(n, int(unsafe.Sizeof(list[0])), func() unsafe.Pointer {
		list = make([]T, n)
		return unsafe.Pointer(unsafe.SliceData(list))
	})
	return list, err
}

// ScratchArray is [Scratch] for a dense array of numbers, which are not cleared.
func ScratchArray(x Executor, t dtype.Type, dims []int) (a array.Array, err error) {
	a.DType, a.Layout = t, shape.Dense(dims)
	err = x.Reserve(a.Size(), t.Size(), func() unsafe.Pointer {
		a.Storage = array.Alloc(t, a.Size())
		return a.Ptr
	})
	return a, err
}

// Afford returns an error unless the memory limit has room for count things of a size
// in bytes. It is for memory that other code is about to allocate, such as that of strings.
func Afford(x Executor, count, size int) error {
	return x.Reserve(count, size, func() unsafe.Pointer { return nil })
}

// Stretch is how many simple steps, of a few nanoseconds each, may go by between two
// looks at a context.
const Stretch = 1 << 16

// InOrder covers [0, n) with calls of body, one after another, and stops when the
// context ends. It is [Executor.For] for simple steps that depend on those before.
func InOrder(ctx context.Context, n int, body func(lo, hi int)) error {
	lo := 0
	for ; n-lo > Stretch; lo += Stretch {
		body(lo, lo+Stretch)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	body(lo, n)
	return nil
}

// Pace lets loops whose steps vary in cost stop when a context ends.
type Pace struct {
	ctx   context.Context
	steps int
}

// NewPace returns a pace for one goroutine.
func NewPace(ctx context.Context) *Pace { return &Pace{ctx: ctx} }

// Step notes so many simple steps, and now and then returns the context's error.
func (p *Pace) Step(steps int) error {
	if steps < Stretch-p.steps {
		p.steps += steps
		return nil
	}
	p.steps = 0
	parallel.Yield()
	return p.ctx.Err()
}

// Sort is [slices.SortFunc], but stops when the context ends.
func Sort[T any](ctx context.Context, list []T, compare func(a, b T) int) (err error) {
	pace := NewPace(ctx)
	slices.SortFunc(list, func(a, b T) int {
		if err != nil {
			return 0 // What is left looks sorted, and takes one pass.
		}
		err = pace.Step(1)
		return compare(a, b)
	})
	return err
}
