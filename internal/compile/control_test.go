package compile_test

import (
	"testing"

	"github.com/weft/weft"
)

func TestALoopUpdatesWhatItCarriesInPlace(t *testing.T) {
	const rows = 300
	tasks := spyOn(t, func(x tensor) tensor {
		filled, _ := weft.Scan(func(table, i tensor) (tensor, tensor) {
			return table.With(table.Slice(weft.Window(i.Sub(1), 1)).Sin(), weft.Window(i, 1)), nil
		}, x, weft.Arange(1, 20, 1))
		return filled
	}).run(matrix(1, rows, width))
	copies := 0
	for _, task := range tasks {
		if len(task.Operands) == 2 && task.Operands[1].Size() == rows*width {
			copies++
		}
	}
	if copies != 1 {
		t.Errorf("the table is copied by %d tasks, want only the one before the loop", copies)
	}
}
