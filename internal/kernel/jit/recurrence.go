package jit

import "github.com/weft/weft/internal/kernel"

// recurrenceGenerator generates a [kernel.Recurrence]. Its steps are the rows of a
// tile, so each value fills a vector and takes the same instructions as in a loop.
type recurrenceGenerator struct {
	programGenerator
	spec     *kernel.Recurrence
	results  []int32
	pointers []Mem               // For each operand, holds its address in the current step.
	carried  map[kernel.Cell]Mem // The vectors that stand for cells until the last step.
}

// Recurrence implements [kernel.RecurrenceBackend].
func (b *Backend) Recurrence(spec *kernel.Recurrence) (kernel.Kernel, error) {
	g := &recurrenceGenerator{spec: spec, carried: map[kernel.Cell]Mem{}}
	g.generator, g.calls.uniform = newGenerator(b.newMachine()), true
	for _, cell := range spec.Writes {
		if !spec.Moves[cell.Operand] {
			g.carried[cell] = g.work.vector()
		}
	}
	program, results := legalizeAll(g.Machine, spec.Program, spec.Results)
	g.start(program, g.levelOf)
	g.results = results
	for _, result := range results {
		g.hoisted[result] = true
	}
	g.generate()
	return g.kernel()
}

func (g *recurrenceGenerator) levelOf(input int) level {
	cell := g.spec.Reads[input]
	if _, carried := g.carried[cell]; carried || g.spec.Moves[cell.Operand] {
		return eachRow
	}
	return eachTile
}

func (g *recurrenceGenerator) generate() {
	for i := range g.spec.Moves {
		g.pointers = append(g.pointers, g.copyOf(pointerOf(i), g.scratch))
	}
	homes := g.hoist(eachTile, nil, g.load)
	g.eachCarried(func(l *lowering, cell kernel.Cell, home Mem) { l.b.Store(home, g.loadCell(l, cell).first()) })

	left, done := g.newReg(), g.NewLabel()
	g.LoadInt(left, tileRows, wordSize)
	g.whileAtLeast(left, 1, func() {
		g.step(homes, done)
		for i, moves := range g.spec.Moves {
			if moves {
				g.advance(g.pointers[i], i)
			}
		}
	})
	g.Bind(done)
	g.eachCarried(func(l *lowering, cell kernel.Cell, home Mem) { g.storeCell(l, cell, l.b.At(home)) })
}

// eachCarried generates a block with what f adds for each carried cell.
func (g *recurrenceGenerator) eachCarried(f func(l *lowering, cell kernel.Cell, home Mem)) {
	l := g.newLowering(1)
	for _, cell := range g.spec.Writes {
		if home, carried := g.carried[cell]; carried {
			f(l, cell, home)
		}
	}
	l.b.emit()
}

// step generates one step, which jumps to done if it is the last of a While.
func (g *recurrenceGenerator) step(homes map[int32]Mem, done Label) {
	l := g.newLowering(1)
	valueOf := g.evaluate(l, eachRow, homes, g.load)
	for i, cell := range g.spec.Writes {
		x := valueOf(g.results[i]).first()
		if home, carried := g.carried[cell]; carried {
			l.b.Store(home, x)
		} else {
			g.storeCell(l, cell, x)
		}
	}
	if g.spec.While {
		l.b.Add(Void, func(_ Vec, src []Operand) {
			goesOn := g.NewLabel()
			g.BranchIfAny(src[0].Reg, goesOn)
			g.Jump(done)
			g.Bind(goesOn)
		}, valueOf(g.results[0]).first())
	}
	l.b.emit()
}

func (g *recurrenceGenerator) load(l *lowering, input int) *lanes {
	cell := g.spec.Reads[input]
	home, carried := g.carried[cell]
	if !carried {
		return g.loadCell(l, cell)
	}
	// It is read now, since the step may overwrite it before it is stored as another cell's value.
	return uniform(l.b.Add(0, func(dst Vec, _ []Operand) { g.Load(dst, home) }))
}

func (g *recurrenceGenerator) loadCell(l *lowering, cell kernel.Cell) *lanes {
	return g.loadElement(l, cell.Type, g.pointers[cell.Operand], int(cell.Offset))
}

func (g *recurrenceGenerator) storeCell(l *lowering, cell kernel.Cell, x Value) {
	g.storeElement(l, cell.Type, g.pointers[cell.Operand], int(cell.Offset), x)
}
