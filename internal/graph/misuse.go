package graph

import "sync"

// Misuse is what the Go code under a trace has done that the trace cannot follow.
// That code may drop an error or compute with a size of -1, so the trace keeps
// the fact for whoever started it.
type Misuse struct {
	// LostWrite is the error of the first write that was refused because of a tracer.
	LostWrite error
	// Size and Shape are the first times that Go code was told -1 for a number of
	// elements, and for the size of an axis or nothing for a rank.
	Size, Shape *Guess
}

// Guess is a time when Go code asked for a size that was not known.
type Guess struct {
	Where  string
	Serial uint64 // Nodes with a greater one came later.
}

// misuses is shared by a trace and the bodies inside it.
type misuses struct {
	mu sync.Mutex
	Misuse
}

// Misuse returns what has been noted so far.
func (t *Trace) Misuse() Misuse {
	t.misuses.mu.Lock()
	defer t.misuses.mu.Unlock()
	return t.misuses.Misuse
}

// note applies a change to the misuses of v's trace, if it has one of its own.
func (v *Value) note(change func(*Misuse)) {
	if v.trace == nil || v.trace == deferred {
		return
	}
	m := v.trace.misuses
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.Misuse)
}

// NoteLostWrite tells the traces of the values that a write has failed with err.
func NoteLostWrite(err error, values ...*Value) {
	for _, v := range values {
		if v != nil {
			v.note(func(m *Misuse) {
				if m.LostWrite == nil {
					m.LostWrite = err
				}
			})
		}
	}
}

// MisuseOf returns what has been noted in the trace that an op on the values would join.
func MisuseOf(values ...*Value) Misuse {
	t, _ := join(values) // The op reports any error.
	if t == nil {
		return Misuse{}
	}
	return t.Misuse()
}

// NoteUnknownSize tells v's trace that Go code has asked for v's number of elements in vain.
func (v *Value) NoteUnknownSize() { v.note(func(m *Misuse) { guess(&m.Size) }) }

// NoteUnknownShape is [Value.NoteUnknownSize] for v's shape or rank.
func (v *Value) NoteUnknownShape() { v.note(func(m *Misuse) { guess(&m.Shape) }) }

func guess(first **Guess) {
	if *first == nil {
		var site site
		site.capture()
		*first = &Guess{Where: site.String(), Serial: serials.Add(1)}
	}
}
