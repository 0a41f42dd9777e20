package kernel

import "github.com/weft/weft/internal/base/dtype"

// Recurrence is scalar work whose steps depend on those before. Its kernel takes
// one step for each row of a [Tile].
//
// A step reads cells, runs the program, and then writes cells. A cell that does not
// move carries what one step writes to the next. Operands that are written overlap no others.
type Recurrence struct {
	// Program has an input for each of Reads, and no strings or positions.
	Program *Program
	Reads   []Cell
	Writes  []Cell
	Results []int32 // For each of Writes, the instruction whose value it gets.
	// Moves says for each operand whether it advances by its RowStride after a step.
	Moves []bool
	// While says that the first of Writes is a bool, and that a step which makes it false is the last.
	While bool
}

// Cell is one element of an operand.
type Cell struct {
	Operand int
	Offset  int32 // In bytes.
	Type    dtype.Type
}

// RecurrenceBackend is a [Backend] that has kernels for recurrences.
type RecurrenceBackend interface {
	// Recurrence fails if the work is too large for one kernel.
	Recurrence(*Recurrence) (Kernel, error)
}
