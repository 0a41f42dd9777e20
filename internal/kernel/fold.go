package kernel

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
)

// Fold is the way in which a reduction combines values.
type Fold uint8

// The folds. NoFold overwrites the output instead of combining with it.
const (
	NoFold Fold = iota
	Sum
	Product
	Greatest
	Least
)

// Combine returns the fold of an accumulated value and a new one.
func (f Fold) Combine(acc, v Value) Value {
	switch f {
	case Sum:
		return acc.Add(v)
	case Product:
		return acc.Mul(v)
	case Greatest:
		return acc.Maximum(v)
	default:
		return acc.Minimum(v)
	}
}

// Program returns the program that combines two inputs of the wide type t.
func (f Fold) Program(t dtype.Type) *Program {
	var b Builder
	acc := b.Input(t)
	return b.Finish(f.Combine(acc, b.Input(t)), t)
}

// Identity returns the bits of the value of wide numeric type t that a fold
// starts from.
func (f Fold) Identity(t dtype.Type) uint64 {
	var identity any
	switch {
	case f == Sum:
		identity = 0
	case f == Product:
		identity = 1
	case t.IsFloat() && f == Greatest:
		identity = math.Inf(-1)
	case t.IsFloat():
		identity = math.Inf(1)
	case f == Greatest:
		identity, _ = t.Range()
	default:
		_, identity = t.Range()
	}
	return bitsOf(t, identity)
}
