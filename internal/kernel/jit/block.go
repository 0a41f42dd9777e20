package jit

import (
	"math"
	"slices"
)

// Value is a vector in a [Block].
type Value int32

// Operand is an argument as an instruction finds it: in a register, or else at Mem.
type Operand struct {
	Reg      Vec
	Mem      Mem
	InMemory bool
}

// Form says how an instruction uses its registers.
type Form uint8

// The flags of a form. Without any, all arguments are in registers, and the
// result may share the register of any of them.
const (
	// Folds lets the last argument stay in memory.
	Folds Form = 1 << iota
	// Tied has the result overwrite the first argument, which is copied if need be.
	Tied
	// Commutes lets the first two arguments change places.
	Commutes
	// Void is for an instruction without a result.
	Void
)

// Block is straight-line vector code in single assignment. Registers are
// allocated when it is emitted, by evicting the value that is needed last.
type Block struct {
	m      Machine
	work   *workArea
	values []value
	code   []instruction
	homed  map[Mem]Value
	pinned []Vec
	bypass bool // The stores that are added go past the caches.
}

type value struct {
	home    Mem // Where it can be loaded from, if hasHome.
	hasHome bool
	reg     Vec   // Where it is, or noVec.
	wants   Vec   // The pinned register that it should end in, or noVec.
	uses    []int // The instructions that have yet to read it.
}

const noVec Vec = -1

type instruction struct {
	form   Form
	args   []Value
	result Value
	emit   func(dst Vec, src []Operand)
}

func (b *Block) newValue() Value {
	b.values = append(b.values, value{reg: noVec, wants: noVec})
	return Value(len(b.values) - 1)
}

// Add appends an instruction and returns its result. emit encodes it, once the
// registers are known.
func (b *Block) Add(form Form, emit func(dst Vec, src []Operand), args ...Value) Value {
	result := b.newValue()
	b.code = append(b.code, instruction{form, slices.Clone(args), result, emit})
	return result
}

// At returns the vector in memory at an address, which is read when it is needed.
// The block must not write there before its last use.
func (b *Block) At(m Mem) Value {
	v, ok := b.homed[m]
	if !ok {
		v = b.newValue()
		b.values[v].home, b.values[v].hasHome, b.homed[m] = m, true, v
	}
	return v
}

// Splat returns the constant whose lanes, of the given size, all hold bits.
func (b *Block) Splat(size int, bits uint64) Value {
	return b.At(b.m.Constant(littleEndian(bits, size)))
}

// InMemory reports whether v has an address, so that folding it saves a load.
func (b *Block) InMemory(v Value) bool { return b.values[v].hasHome }

// Store stores a whole vector.
func (b *Block) Store(dst Mem, x Value) {
	store := b.m.Store
	if b.bypass {
		store = b.m.StoreBypassing
	}
	b.Add(Void, func(_ Vec, src []Operand) { store(dst, src[0].Reg) }, x)
}

func (b *Block) broadcast(src Mem, size int) Value {
	return b.Add(0, func(dst Vec, _ []Operand) { b.m.Broadcast(dst, src, size) })
}

// pin returns the value that a register holds from one block to the next.
func (b *Block) pin(r Vec) Value {
	v := b.newValue()
	b.values[v].reg, b.pinned = r, append(b.pinned, r)
	return v
}

// leave puts x in a pinned register, whose old value has had its last use.
func (b *Block) leave(r Vec, x Value) {
	b.values[x].wants = r
	b.Add(Void, func(_ Vec, src []Operand) {
		if src[0].Reg != r {
			b.m.Move(r, src[0].Reg)
		}
	}, x)
}

// allocator emits a block.
type allocator struct {
	*Block
	holds  []Value // For each register, or -1.
	locked uint64  // The registers that the current instruction needs.
}

// emit allocates registers and encodes the block.
func (b *Block) emit() {
	defer b.work.rewind(b.work.used) // Spills last only as long as the block.
	a := allocator{Block: b, holds: slices.Repeat([]Value{-1}, b.m.Traits().Vecs)}
	for i, v := range b.values {
		if v.reg != noVec {
			a.holds[v.reg] = Value(i)
		}
	}
	// Going backward drops what nothing uses, and leaves each value's next use last.
	for i, in := range slices.Backward(b.code) {
		if in.form&Void != 0 || len(b.values[in.result].uses) > 0 {
			for _, arg := range in.args {
				b.values[arg].uses = append(b.values[arg].uses, i)
			}
		}
	}
	for i := range b.code {
		if in := &b.code[i]; in.form&Void != 0 || len(b.values[in.result].uses) > 0 {
			a.instruction(i, in)
		}
	}
}

func (a *allocator) dies(v Value, at int) bool { return a.values[v].uses[0] == at }

func (a *allocator) instruction(at int, in *instruction) {
	args := in.args
	reusable := func(v Value) bool { return a.dies(v, at) && a.values[v].reg != noVec }
	if in.form&Commutes != 0 && !reusable(args[0]) && reusable(args[1]) {
		args[0], args[1] = args[1], args[0]
	}
	a.locked = 0
	for _, v := range args {
		if r := a.values[v].reg; r != noVec {
			a.locked |= 1 << r
		}
	}
	src := make([]Operand, len(args))
	for i, v := range args {
		x := &a.values[v]
		// A value in memory gets a register if one is free and it will be used again.
		stays := in.form&Folds != 0 && i == len(args)-1 && (len(x.uses) == 1 || a.spare() < 3)
		if x.reg == noVec && (stays || in.form&Tied != 0 && i == 0) {
			src[i] = Operand{Mem: x.home, InMemory: true}
			continue
		}
		if x.reg == noVec {
			a.assign(v, a.take(noVec))
			a.m.Load(x.reg, x.home)
		}
		src[i] = Operand{Reg: x.reg}
	}
	dst := noVec
	if in.form&Tied != 0 {
		dst = a.tie(at, in, &src[0])
	}
	for _, v := range args {
		x := &a.values[v]
		x.uses = x.uses[:len(x.uses)-1]
		if len(x.uses) == 0 && x.reg != noVec {
			a.locked &^= 1 << x.reg
			a.holds[x.reg], x.reg = -1, noVec
		}
	}
	if in.form&Void == 0 {
		if dst == noVec {
			dst = a.take(a.values[in.result].wants)
		}
		a.assign(in.result, dst)
	}
	in.emit(dst, src)
}

// tie returns a register that holds the first argument and may be overwritten.
func (a *allocator) tie(at int, in *instruction, first *Operand) Vec {
	if !first.InMemory && a.dies(in.args[0], at) &&
		(!slices.Contains(a.pinned, first.Reg) || first.Reg == a.values[in.result].wants) {
		return first.Reg
	}
	dst := a.take(noVec)
	if first.InMemory {
		a.m.Load(dst, first.Mem)
	} else {
		a.m.Move(dst, first.Reg)
	}
	*first = Operand{Reg: dst}
	return dst
}

func (a *allocator) assign(v Value, r Vec) {
	a.holds[r], a.values[v].reg = v, r
	a.locked |= 1 << r
}

func (a *allocator) spare() (n int) {
	for r, v := range a.holds {
		if v < 0 && !slices.Contains(a.pinned, Vec(r)) {
			n++
		}
	}
	return n
}

// take returns a free register, which is wanted if that is free.
func (a *allocator) take(wanted Vec) Vec {
	if wanted != noVec && a.holds[wanted] < 0 {
		return wanted
	}
	victim, distance := noVec, -1
	for i, v := range a.holds {
		r := Vec(i)
		if a.locked>>r&1 != 0 || slices.Contains(a.pinned, r) {
			continue
		}
		if v < 0 {
			return r
		}
		x := &a.values[v]
		next := x.uses[len(x.uses)-1]
		if x.hasHome {
			next += math.MaxInt32 / 2 // It needs no store, so it goes first.
		}
		if next > distance {
			victim, distance = r, next
		}
	}
	x := &a.values[a.holds[victim]]
	if !x.hasHome {
		x.home, x.hasHome = a.work.vector(), true
		a.m.Store(x.home, victim)
	}
	a.holds[victim], x.reg = -1, noVec
	return victim
}
