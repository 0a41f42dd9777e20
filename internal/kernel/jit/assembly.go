package jit

import "bytes"

// poolAlignment keeps each constant within one cache line.
const poolAlignment = 64

// Assembly is the part of a [Machine] that no instruction set decides: the code so
// far, its labels, and the pool of constants that will follow it. The zero Assembly is empty.
type Assembly struct {
	Code []byte

	labels     []int
	references []reference
	pool       []byte
	constants  map[string]int // The offset of each vector in the pool.
}

// reference is a place in the code that is to hold the distance to a target.
type reference struct {
	at     int
	origin int // Where the distance is counted from.
	target int // A label, or an offset in the pool.
	inPool bool
}

// NewLabel implements [Machine].
func (a *Assembly) NewLabel() Label {
	const unbound = -1
	a.labels = append(a.labels, unbound)
	return Label(len(a.labels) - 1)
}

// Bind implements [Machine].
func (a *Assembly) Bind(l Label) { a.labels[l] = len(a.Code) }

// Pooled returns the address of a vector of size bytes that repeats a pattern.
// Equal vectors are stored once.
func (a *Assembly) Pooled(pattern []byte, size int) Mem {
	vector := string(bytes.Repeat(pattern, size/len(pattern)))
	offset, ok := a.constants[vector]
	if !ok {
		if a.constants == nil {
			a.constants = map[string]int{}
		}
		offset = len(a.pool)
		a.constants[vector] = offset
		a.pool = append(a.pool, vector...)
	}
	return Mem{Base: Pool, Disp: offset}
}

// ReferToLabel notes that the next bytes of the code hold the distance to a label,
// counted from the point that is ahead bytes past their start.
func (a *Assembly) ReferToLabel(l Label, ahead int) { a.refer(int(l), false, ahead) }

// ReferToPool is [Assembly.ReferToLabel] for an offset in the pool.
func (a *Assembly) ReferToPool(offset, ahead int) { a.refer(offset, true, ahead) }

func (a *Assembly) refer(target int, inPool bool, ahead int) {
	at := len(a.Code)
	a.references = append(a.references, reference{at: at, origin: at + ahead, target: target, inPool: inPool})
}

// Link returns the code followed by the pool, and the offset of each label. The gap
// between the two is filled with trap. patch writes a distance in bytes into the
// code of a reference.
func (a *Assembly) Link(trap byte, patch func(code []byte, distance int)) (code []byte, offsets []int) {
	gap := -len(a.Code) & (poolAlignment - 1)
	code = append(a.Code, bytes.Repeat([]byte{trap}, gap)...)
	for _, r := range a.references {
		target := len(code) + r.target
		if !r.inPool {
			target = a.labels[r.target]
		}
		patch(code[r.at:], target-r.origin)
	}
	return append(code, a.pool...), a.labels
}
