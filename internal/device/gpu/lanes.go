package gpu

import (
	"fmt"
	"slices"
)

// widestAccess is the most bytes that a thread loads or stores at once.
const widestAccess = 16

// lanes is the neighbours along the innermost axis that one thread handles.
type lanes struct {
	width  int
	stride []int  // From one lane to the next, for each operand.
	packed []bool // Whether an operand's lanes are adjacent and aligned.
}

// laneCount returns how many lanes fill the widest access along an axis.
func laneCount(inner axis, operands []operand) int {
	largest := 0
	for i, o := range operands {
		if inner.Stride[i] == 1 && !o.position {
			largest = max(largest, o.dtype.Size())
		}
	}
	if largest == 0 {
		return 1
	}
	return widestAccess / largest
}

func oneLane(operands []operand) lanes {
	return lanes{1, make([]int, len(operands)), make([]bool, len(operands))}
}

// spread divides the innermost of the axes into lanes where it can, and returns
// the axes that are left. others are the further axes that the cursor moves along.
func spread(operands []operand, axes, others []axis) (lanes, []axis) {
	l, last := oneLane(operands), len(axes)-1
	if last < 0 {
		return l, axes
	}
	inner := axes[last]
	width := laneCount(inner, operands)
	for inner.Size%width != 0 {
		width /= 2
	}
	l.width, l.stride = width, inner.Stride
	axes = append(slices.Clone(axes[:last]), still(inner.Size/width, len(operands)))
	for i, o := range operands {
		axes[last].Stride[i] = inner.Stride[i] * width
		shifts := func(a axis) bool { return a.Stride[i]%width != 0 }
		aligned := o.Offset%width == 0 && !slices.ContainsFunc(axes, shifts) && !slices.ContainsFunc(others, shifts)
		l.packed[i] = inner.Stride[i] == 1 && aligned
	}
	return l, axes
}

// declare declares x followed by i, which holds the lanes of operand i. It returns
// an expression for lane l.
func (s *source) declare(l lanes, i int) string {
	t := s.operands[i].dtype
	s.line("typedef struct ALIGNED(%d) { %s v[%d]; } Lanes%d;\nLanes%[4]d x%[4]d;",
		l.width*t.Size(), storedType(t), l.width, i)
	return fmt.Sprintf("x%d.v[l]", i)
}

// move copies the lanes of operand i at a cursor, by a format that assigns
// between a variable and memory.
func (s *source) move(format string, l lanes, cursor string, i int) {
	if l.packed[i] {
		s.line(format, fmt.Sprint("x", i),
			fmt.Sprintf("*(%[3]s Lanes%[1]d*)(p%[1]d + %[2]s%[1]d)", i, cursor, s.operands[i].space()))
		return
	}
	s.line("EACH(l, %d)", l.width)
	s.line(format, fmt.Sprintf("x%d.v[l]", i),
		fmt.Sprintf("p%d[%s%[1]d + l * %[3]s]", i, cursor, s.stride(l.stride[i])))
}

// load is declare for lanes that are read at a cursor.
func (s *source) load(l lanes, cursor string, i int) string {
	if s.operands[i].position {
		return s.element(i, fmt.Sprintf("%s%d + l * %s", cursor, i, s.stride(l.stride[i])))
	}
	lane := s.declare(l, i)
	s.move("%s = %s;", l, cursor, i)
	return lane
}

// loadInputs loads each operand but the output.
func (s *source) loadInputs(l lanes, cursor string) []string {
	inputs := make([]string, len(s.operands)-1)
	for i := range inputs {
		inputs[i] = s.load(l, cursor, i+1)
	}
	return inputs
}

// store writes the lanes of the output, given an expression for lane l.
func (s *source) store(l lanes, cursor, value string) {
	s.line("EACH(l, %d) %s = %s;", l.width, s.declare(l, 0), value)
	s.move("%[2]s = %[1]s;", l, cursor, 0)
}
