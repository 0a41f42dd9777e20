package factor

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// leastTask is the steps from which a task of the device takes less time than a loop in Go.
const leastTask = 2048

// merge is what a product does to the matrix that it goes into.
type merge int8

const (
	replacing   merge = 0
	adding      merge = 1
	subtracting merge = -1
)

// multiply sets c to a·b. Neither factor overlaps c, here and in [subtract].
func multiply[T scalar](w *work, c, a, b matrix[T]) { product(w, c, a, b, replacing) }

// subtract takes a·b from c.
func subtract[T scalar](w *work, c, a, b matrix[T]) { product(w, c, a, b, subtracting) }

func product[T scalar](w *work, c, a, b matrix[T], how merge) {
	if c.across != 1 && c.down == 1 {
		c, a, b = c.transposed(), b.transposed(), a.transposed() // The device writes rows.
	}
	if steps := float64(c.rows) * float64(c.cols) * float64(a.cols); steps < leastTask {
		w.spend(int(steps))
		productInGo(&c, &a, &b, how)
		return
	}
	w.spend(leastTask)
	if !isComplex[T]() {
		realProduct(w, c.array(), a.array(), b.array(), how)
		return
	}
	// Each part of c takes two real products, in which a conjugate only changes a sign.
	sign := func(m matrix[T], part int) merge {
		if m.conjugated && part == 1 {
			return -1
		}
		return 1
	}
	if how == replacing {
		check(w.x.Do(device.Copy(c.array(), array.Zeros(dtype.Complex128, nil))))
		how = adding
	}
	for i := range 2 {
		for j := range 2 {
			times := how * sign(a, i) * sign(b, j) * sign(c, i^j) * merge(1-2*(i&j))
			realProduct(w, c.array().Part(i^j), a.array().Part(i), b.array().Part(j), times)
		}
	}
}

func productInGo[T scalar](c, a, b *matrix[T], how merge) {
	left, right, across, down := a.data, b.data, a.across, b.down
	for i := range c.rows {
		for j := range c.cols {
			var sum T
			if isComplex[T]() {
				for k := range a.cols {
					sum += a.at(i, k) * b.at(k, j)
				}
			} else {
				for k, p, q := a.cols, a.offset+i*a.down, b.offset+j*b.across; k > 0; k, p, q = k-1, p+across, q+down {
					sum += left[p] * right[q]
				}
			}
			if how == subtracting {
				sum = c.at(i, j) - sum
			}
			c.set(i, j, sum)
		}
	}
}

func realProduct(w *work, c, a, b array.Array, how merge) {
	task := &device.Task{Kind: device.MatMul, Operands: []array.Array{c, a, b}}
	thin := min(c.Shape[0], c.Shape[1]) == 1 // Tiles would be mostly empty.
	switch {
	case how == replacing && thin:
		task = device.ProductAsReduction(task)
	case how == replacing:
	case thin:
		sums, err := device.ScratchArray(w.x, c.DType, c.Shape)
		check(err)
		realProduct(w, sums, a, b, replacing)
		task = &device.Task{Kind: device.Map, Program: merging(c.DType, how), Operands: []array.Array{c, sums, c}}
	default:
		task.Program, task.Operands = merging(c.DType, how), append(task.Operands, c)
	}
	check(w.x.Do(task))
}

type mergeKey struct {
	t   dtype.Type
	how merge
}

var merges = cache.New[mergeKey, *kernel.Program](4)

// merging returns the program that adds its first input to its second, or subtracts it.
func merging(t dtype.Type, how merge) *kernel.Program {
	program, _ := merges.GetOrMake(mergeKey{t, how}, func() (*kernel.Program, error) {
		var b kernel.Builder
		sum, old := b.Input(t), b.Input(t)
		if how == adding {
			return b.Finish(old.Add(sum), t), nil
		}
		return b.Finish(old.Sub(sum), t), nil
	})
	return program
}
