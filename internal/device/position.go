package device

// OperandSet has a bit for each operand of a task.
type OperandSet uint32

// Has reports whether operand i is in the set.
func (s OperandSet) Has(i int) bool { return s>>(i&31)&1 != 0 }

// Positions returns the operands that are positions of the task's Program. They
// have a layout and no elements in memory.
func (t *Task) Positions() OperandSet {
	switch {
	case t.Program == nil:
		return 0
	case t.Kind == MatMul || t.Kind == Conv:
		return OperandSet(t.Program.Positions << 2) // Input 1 is operand 3.
	default:
		return OperandSet(t.Program.Positions << 1)
	}
}
