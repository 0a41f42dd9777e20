package order

import (
	"sync"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// keying is the programs that take the numbers of one type to keys, and back. A key is a
// uint32 or a uint64. Keys are equal for numbers that are, and for all NaNs.
type keying struct {
	key, number *kernel.Program
	// word takes a number, its position, the least key, and how far to move the rest
	// of a key down and then up.
	word *kernel.Program
}

type keyingKey struct {
	t          dtype.Type
	descending bool
}

var keyings = cache.New[keyingKey, *keying](2 * int(dtype.Count))

func keyingOf(t dtype.Type, descending bool) *keying {
	k, _ := keyings.GetOrMake(keyingKey{t, descending}, func() (*keying, error) {
		return newKeying(t, descending), nil
	})
	return k
}

func newKeying(t dtype.Type, descending bool) *keying {
	keys := dtype.Uint32
	if t.Size() == 8 {
		keys = dtype.Uint64
	}
	directed := func(key kernel.Value) kernel.Value {
		if descending {
			return key.Xor(-1)
		}
		return key
	}
	var to, from, ranked kernel.Builder
	key, position := directed(keyOf(ranked.Input(t), t, keys)).Convert(dtype.Uint64), ranked.Position()
	least, down, up := ranked.Input(dtype.Uint64), ranked.Input(dtype.Uint64), ranked.Input(dtype.Uint64)
	return &keying{
		key:    to.Finish(directed(keyOf(to.Input(t), t, keys)), keys),
		number: from.Finish(numberOf(directed(from.Input(keys)), t), t),
		word:   ranked.Finish(key.Sub(least).Shr(down).Shl(up).Or(position.Bitcast(dtype.Uint64)), dtype.Uint64),
	}
}

// keyOf negates the magnitude of a float. Unlike inverting it, that joins the two zeros
// and leaves clear the low bits of a number that was widened, so that a sort skips them.
func keyOf(v kernel.Value, t, keys dtype.Type) kernel.Value {
	switch {
	case t == dtype.Bool:
		return v.Cast(t, keys)
	case t.IsInteger():
		least, _ := t.Range()
		return v.Bitcast(keys).Sub(least)
	default:
		v = v.IsNaN().Select(quietNaN(v), v)
		magnitude := v.Abs().Bitcast(keys)
		return v.Lt(0).Select(magnitude.Neg(), magnitude).Add(signOf(t))
	}
}

func numberOf(key kernel.Value, t dtype.Type) kernel.Value {
	switch {
	case t == dtype.Bool:
		return key.Ne(0)
	case t.IsInteger():
		least, _ := t.Range()
		return key.Add(least).Bitcast(t.Wide())
	default:
		offset := key.Sub(signOf(t))
		return key.Lt(signOf(t)).Select(offset.Neg().Or(signOf(t)), offset).Bitcast(t)
	}
}

func signOf(t dtype.Type) uint64 { return 1 << (t.Bits() - 1) }

// quietNaN returns the positive NaN without a payload, in the type of v.
func quietNaN(v kernel.Value) kernel.Value {
	if v.Type() == dtype.Float32 {
		return v.Builder().Bits(dtype.Float32, 0x7fc0<<16)
	}
	return v.Builder().Bits(dtype.Float64, 0x7ff8<<48)
}

// losing has the program that gives 1 for a float whose bits cannot be had from its key.
var losing = map[dtype.Type]func() *kernel.Program{
	dtype.Float32: sync.OnceValue(func() *kernel.Program { return newLosing(dtype.Float32, dtype.Uint32) }),
	dtype.Float64: sync.OnceValue(func() *kernel.Program { return newLosing(dtype.Float64, dtype.Uint64) }),
}

func newLosing(t, keys dtype.Type) *kernel.Program {
	var b kernel.Builder
	v := b.Input(t)
	plain := v.IsNaN().Select(quietNaN(v), v.Add(0)) // Adding 0 takes the sign from -0.
	return b.Finish(plain.Bitcast(keys).Ne(v.Bitcast(keys)).Cast(dtype.Bool, dtype.Uint32), dtype.Uint32)
}

// foldAll returns the least or the greatest of the unsigned numbers that a program makes of a matrix.
func foldAll(x device.Executor, fold kernel.Fold, p *kernel.Program, in array.Array) (uint64, error) {
	result := make([]uint64, 1)
	out := array.Wrap(result, []int{1, 1})
	err := x.Do(&device.Task{Kind: device.Reduce, Fold: fold, Program: p, Operands: []array.Array{out, in}})
	return result[0], err
}

// apply stores the results of a program. Its inputs broadcast to the output.
func apply(x device.Executor, p *kernel.Program, out array.Array, in ...array.Array) error {
	operands := append(make([]array.Array, 0, 1+len(in)), out)
	for _, a := range in {
		operands = append(operands, a.View(a.BroadcastTo(out.Shape)))
	}
	return x.Do(&device.Task{Kind: device.Map, Program: p, Operands: operands})
}

// positionsUpTo returns the operand for a position that counts along rows of n.
func positionsUpTo(n int) array.Array {
	return array.Array{DType: dtype.Int64, Layout: shape.Dense([]int{n})}
}
