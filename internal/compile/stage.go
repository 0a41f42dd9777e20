package compile

import (
	"context"
	"math/bits"
	"sort"
)

// stage serves some distances of a [span] with one plan, which has the memory for the greatest
// of them. Binding then changes neither the steps nor the place of a buffer. That is so unless
// late steps form chains, whose blocks follow from the sizes. Then a stage has no plan.
type stage struct {
	plan *plan
	// What binding changes in it: the runners of steps, and entries of the table.
	steps    []lateStep
	literals []lateLiteral
}

type lateStep struct{ step, task int }

type lateLiteral struct {
	entry int
	numbers
}

// lastShort returns the greatest distance at which all late buffers are too small for a chain.
func (s *span) lastShort() int {
	return s.lo - 1 + sort.Search(s.hi-s.lo+1, func(i int) bool {
		for buf, curves := range s.buffers {
			if buf.role != fixed && curves[0].at(s.lo+i)*buf.dtype.Size() >= worthChaining {
				return true
			}
		}
		return false
	})
}

// stageFor returns the stage that serves a distance.
func (s *span) stageFor(ctx context.Context, p *Program, d int) (*stage, error) {
	i, end := 0, s.shortEnd
	if d > end {
		i = bits.Len(uint(d - s.lo + 1))
		end = min(s.lo+1<<i-2, s.hi)
	}
	slot := &s.stages[i]
	slot.Lock()
	defer slot.Unlock()
	if slot.stage != nil {
		return slot.stage, nil
	}
	made := s.newStage(p.assembler(ctx, p.constants.Folder()), end)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slot.stage = made
	return made, nil
}

// newStage returns the stage that ends at a distance. What cannot be assembled for that one,
// as for lack of memory, is left to each distance by itself.
func (s *span) newStage(a *assembler, end int) *stage {
	st := new(stage)
	for buf, curves := range s.buffers {
		if buf.role != fixed && curves[0].at(end) < curves[0].at(s.lo) {
			return st
		}
	}
	d, buffers := s.at(end)
	if d.chainLateSteps(); len(d.steps) < len(s.draft.steps) || a.assemble(d) != nil {
		return st
	}
	st.plan = a.plan
	for i, step := range s.draft.steps {
		if step.late {
			st.steps = append(st.steps, lateStep{i, s.taskOf[step]})
		}
	}
	for buf, curves := range s.buffers {
		if buf.role == fixed {
			st.literals = append(st.literals, lateLiteral{a.entries[buffers[buf]], numbers{buf.literal, curves}})
		}
	}
	return st
}

func (d *draft) chainLateSteps() { d.steps = formChains(d.steps, func(s *step) bool { return s.late }) }
