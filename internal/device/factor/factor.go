// Package factor is the host's factorisations of matrices, and its solvers.
//
// Each algorithm is written once for real and complex numbers, and is arranged so that nearly all of
// its arithmetic is in products, which run on the device's own kernels and threads. Operands are dense,
// with the matrices of a batch along their leading axes, and of float32, float64 or complex128.
package factor

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// work is the state of one goroutine. Its methods give up by a panic, which [attempt] recovers,
// so that the algorithms read as they do on paper.
type work struct {
	x    device.Executor
	pace device.Pace
}

// abort carries an error out of an algorithm.
type abort struct{ err error }

// defect is what is wrong with one matrix, as in "is singular".
type defect string

func (d defect) Error() string { return string(d) }

const (
	singular    defect = "is singular"
	indefinite  defect = "is not positive definite"
	notFinite   defect = "holds NaN or an infinity"
	unconverged defect = "has eigenvalues or singular values that do not converge"
)

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// spend notes so many simple steps, and gives up if the context has ended.
func (w *work) spend(steps int) { check(w.pace.Step(steps)) }

// scratch returns n zeros that count against the memory limit.
func scratch[E any](w *work, n int) []E {
	list, err := device.Scratch[E](w.x, n)
	check(err)
	return list
}

// attempt calls f with the state for this goroutine, and returns the error with which it gives up, if any.
func attempt(x device.Executor, f func(w *work)) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			panic(r)
		}
	}()
	f(&work{x, *device.NewPace(x.Context())})
	return nil
}

// inOrder shares n jobs of about so many multiplications among the threads, which begin them in order.
func inOrder(w *work, n int, steps float64, do func(w *work, i int)) {
	var begun atomic.Int64
	check(w.x.For(n, int(min(steps/8, 1e9)), func(lo, hi int) error {
		return attempt(w.x, func(w *work) {
			for range hi - lo {
				do(w, int(begun.Add(1))-1)
			}
		})
	}))
}

// eachMatrix calls do for each position in a batch, where it takes about so many multiplications. Of the
// defects that come up it reports the first, with its place.
func eachMatrix(x device.Executor, batch []int, steps float64, do func(w *work, i int)) error {
	var mu sync.Mutex
	var found defect
	first := math.MaxInt
	err := x.For(shape.Size(batch), 10+int(min(steps, 1e9)), func(i, end int) error {
		err := attempt(x, func(w *work) {
			for ; i < end; i++ {
				do(w, i)
			}
		})
		d, defective := err.(defect) //nolint:errorlint // Nothing wraps one.
		if !defective {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if i < first {
			found, first = d, i
		}
		return nil
	})
	switch {
	case err != nil || found == "":
		return err
	case len(batch) == 0:
		return fault.New(fault.Arithmetic, "the matrix %s", found)
	}
	place := make([]int, len(batch))
	for axis, n := range slices.Backward(batch) {
		place[axis], first = first%n, first/n
	}
	return fault.New(fault.Arithmetic, "the matrix at %v in the batch %s", place, found)
}

// batchOf returns the leading axes of a batch of matrices, and the rough steps that factorising one takes.
func batchOf(a array.Array) (batch []int, steps float64) {
	rank := len(a.Shape) - 2
	m, n := float64(a.Shape[rank]), float64(a.Shape[rank+1])
	return a.Shape[:rank], m * n * min(m, n)
}

// byType calls the instance of a function for an element type.
func byType[F any](t dtype.Type, single, double, doubleComplex F) F {
	switch t {
	case dtype.Float32:
		return single
	case dtype.Float64:
		return double
	default:
		return doubleComplex
	}
}
