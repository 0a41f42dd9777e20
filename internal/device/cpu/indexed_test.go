package cpu_test

import (
	"errors"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// movesRows checks a Gather or a Scatter of count rows, each with one index into a table of size rows.
// It then spoils an index, and requires an error.
func (r trial) movesRows(kind device.Kind, fold kernel.Fold, t dtype.Type, size, count, width int) {
	// Each row is followed by a gap, which must stay as it is.
	spaced := func(rows int) array.Array {
		l := shape.Dense([]int{rows, width + 1}).Narrow(1, 0, width)
		return r.operand(t, []int{rows * (width + 1)}, 100).View(l)
	}
	table, rows, indices := spaced(size), spaced(count), array.Zeros(dtype.Int64, []int{count, 1})
	inTable, inRows := numbers(table), numbers(rows)
	for i := range count {
		at := r.IntN(size)
		indices.Set(i, int64(at-pick(r, 0, size)))
		for j := range width {
			if cell := &inTable[at*width+j]; kind == device.Gather {
				inRows[i*width+j] = *cell
			} else {
				*cell = folds[fold](*cell, inRows[i*width+j])
			}
		}
	}
	first := table.View(table.Narrow(0, 0, 1).BroadcastTo(rows.Shape))
	task := &device.Task{
		Kind: kind, Fold: fold, Indexed: device.Axis{Size: size, Stride: table.Strides[0]},
		Operands: []array.Array{first, rows, indices.View(indices.BroadcastTo(rows.Shape))},
	}
	if kind == device.Gather {
		task.Operands[0], task.Operands[1] = rows, first
		r.expect(task, rows, inRows)
	} else {
		r.expect(task, table, inTable)
	}
	indices.Set(r.IntN(count), int64(pick(r, size, -size-1)))
	if err := r.run(r.open("cpu", 5), task); !errors.Is(err, fault.Index) {
		r.Errorf("the error is %v\n%s", err, describe(task))
	}
}

func TestShortRowsAreMovedWholeAndTheirIndicesChecked(t *testing.T) {
	trials(t, 2, func(r trial) {
		for _, element := range []dtype.Type{dtype.Uint8, dtype.Int16, dtype.Float32, dtype.Int64} {
			for width := 4; width*element.Size() <= 40; width++ {
				r.movesRows(device.Gather, kernel.NoFold, element, 9, 20, width)
				r.movesRows(device.Scatter, kernel.NoFold, element, 9, 20, width)
			}
		}
	})
}

func TestScatteredRowsAddUpWhetherHitOnceOrOften(t *testing.T) {
	trials(t, 1, func(r trial) {
		for _, element := range []dtype.Type{dtype.Float32, dtype.Float64} {
			for _, c := range []struct{ size, count, width int }{
				{3, 200, 16}, {150, 151, 15}, {150, 151, 16}, {1000, 140, 33}, {200, 400, 300},
			} {
				r.movesRows(device.Scatter, kernel.Sum, element, c.size, c.count, c.width)
			}
		}
	})
}
