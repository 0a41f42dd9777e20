package device

// RowFuser is a device that can run several tasks as one, a row at a time.
type RowFuser interface {
	// FuseRows returns nil if the tasks are better run one after another.
	FuseRows(r *Rows) (Runner, error)
}

// Rows is Map and Reduce tasks with some axes in common, as in a softmax or a
// normalisation. At one position on those axes, a row, each task reads of the
// earlier ones' outputs only what they wrote for that row.
type Rows struct {
	Shape  []int // Of the common axes.
	Stages []Stage
	// Buffers is the number of buffers that the runner takes. Those with higher
	// numbers only pass between stages, and their layouts are for a single row.
	Buffers int
}

// Stage is one task of [Rows], cut down to the first row.
type Stage struct {
	Task *Task
	// For each operand: the number of its buffer, and its strides on the common axes.
	Buffers []int
	Strides [][]int
}
