// Package portable executes kernels in plain Go, on any platform.
//
// It interprets a program one instruction at a time over a batch of lanes, so
// that the cost of dispatch is shared and the values stay in cache. Elementwise
// results have the same bits as those of generated code.
package portable

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// lanes is the number of elements that an instruction handles at once.
const lanes = 256

// machine holds the registers of one run, and the batch that it is at.
type machine struct {
	numbers [][lanes]uint64
	texts   [][lanes]string
	n       int                                // Lanes in use.
	at      [kernel.MaxOperands]unsafe.Pointer // Each operand's first element in the batch.
	tile    *kernel.Tile
	err     error
}

var machines = sync.Pool{New: func() any { return new(machine) }}

// register names a vector of lanes. Strings have negative numbers.
type register int

func view[T any](m *machine, r register) []T {
	if r < 0 {
		return unsafe.Slice((*T)(unsafe.Pointer(&m.texts[^r])), m.n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&m.numbers[r])), m.n)
}

type step func(m *machine)

type loop struct {
	operands       int
	numbers, texts int    // Registers of each kind.
	setup, body    []step // Run once for a tile, and once for each batch.
}

// Compile returns the kernel for a loop.
func Compile(spec *kernel.Loop) kernel.Kernel {
	p := kernel.InBytes(spec.Program)
	if spec.Fold != kernel.NoFold && spec.Access[0].Streams() {
		p = accumulating(p, spec.Fold)
	}
	l := &loop{operands: len(spec.Program.Inputs) + 1}
	lastUse := make([]int, len(p.Code))
	for i := range p.Code {
		for _, arg := range p.Code[i].Uses() {
			lastUse[arg] = i
		}
	}
	registers := make([]register, len(p.Code))
	var free []register
	for i, in := range p.Code {
		switch {
		case in.Type == dtype.String:
			registers[i] = ^register(l.texts)
			l.texts++
		case len(free) > 0 && in.Op != kernel.Const:
			registers[i], free = free[len(free)-1], free[:len(free)-1]
		default:
			registers[i] = register(l.numbers)
			l.numbers++
		}
		var args [4]register
		for j, arg := range in.Uses() {
			args[j] = registers[arg]
			if lastUse[arg] == i && args[j] >= 0 && p.Code[arg].Op != kernel.Const {
				free, lastUse[arg] = append(free, args[j]), 0
			}
		}
		switch in.Op {
		case kernel.Const:
			l.setup = append(l.setup, constant(in, registers[i]))
		case kernel.Load:
			// The extra input of an accumulating program wraps round to the output.
			l.body = append(l.body, load(p.Inputs[in.Imm], registers[i], (int(in.Imm)+1)%l.operands))
		default:
			l.body = append(l.body, instruction(p, in, registers[i], args))
		}
	}
	if result := registers[p.Result()]; spec.Access[0].Streams() {
		l.body = append(l.body, store(p.Output, result))
	} else {
		l.body = append(l.body, foldRow(spec.Fold, p.Output, result))
	}
	return l
}

// accumulating returns a program that folds p's result into one more input.
func accumulating(p *kernel.Program, fold kernel.Fold) *kernel.Program {
	var b kernel.Builder
	inputs := make([]kernel.Value, len(p.Inputs))
	for i := range inputs {
		inputs[i] = b.InputOf(p, i)
	}
	return b.Finish(fold.Combine(b.Input(p.Output), b.Inline(p, inputs, nil)), p.Output)
}

func (l *loop) Run(f *kernel.Frame) error {
	m := machines.Get().(*machine)
	if len(m.numbers) < l.numbers {
		m.numbers = make([][lanes]uint64, l.numbers)
	}
	m.texts, m.tile, m.n = make([][lanes]string, l.texts), &f.Tile, min(lanes, f.Cols)
	m.run(l.setup)
	for row := 0; row < f.Rows && m.err == nil; row++ {
		for col := 0; col < f.Cols; col += lanes {
			m.n = min(lanes, f.Cols-col)
			for i, o := range f.Operands[:l.operands] {
				m.at[i] = unsafe.Add(o.Ptr, row*o.RowStride+col*o.ColStride)
			}
			m.run(l.body)
		}
	}
	err := m.err
	*m = machine{numbers: m.numbers}
	machines.Put(m)
	return err
}

func (m *machine) run(steps []step) {
	for _, s := range steps {
		s(m)
	}
}
