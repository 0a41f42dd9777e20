package kernel

import (
	"fmt"
	"math"

	"github.com/weft/weft/internal/base/dtype"
)

// Builder assembles a [Program], sharing equal instructions. The zero value is
// ready to use. A type error is a fault in weft, and panics.
type Builder struct {
	inputs    []dtype.Type
	positions uint32
	code      []Instr
	seen      map[Instr]int32
}

// Value is the result of an instruction in a [Builder].
//
// Where its methods take an operand of type any, that is a Value of the same
// type, or a Go number, which becomes a constant of that type.
type Value struct {
	b  *Builder
	id int32
}

// Input adds an input of type t and loads it.
func (b *Builder) Input(t dtype.Type) Value {
	b.inputs = append(b.inputs, t)
	return b.Emit(Load, t.Wide(), uint64(len(b.inputs)-1))
}

// Position adds an int64 input that takes no memory: each element is its own
// offset in the operand's layout. An operand's storage is empty, or else on the
// host the address of one int64, which is added to every element.
func (b *Builder) Position() Value {
	b.positions |= 1 << len(b.inputs)
	return b.Input(dtype.Int64)
}

// InputOf adds an input of the same kind as input i of another program.
func (b *Builder) InputOf(p *Program, i int) Value {
	if p.IsPosition(i) {
		return b.Position()
	}
	return b.Input(p.Inputs[i])
}

// Bits returns the constant of wide type t with the given bits.
func (b *Builder) Bits(t dtype.Type, bits uint64) Value {
	if t.Size() == 4 {
		bits &= math.MaxUint32
	}
	return b.Emit(Const, t, bits)
}

// Const returns a bool, int, int64, uint64 or float64 as a constant of wide type t.
func (b *Builder) Const(t dtype.Type, number any) Value { return b.Bits(t, bitsOf(t, number)) }

// bitsOf returns the bits of the constant that [Builder.Const] makes.
func bitsOf(t dtype.Type, number any) uint64 {
	var bits uint64
	var value float64
	switch n := number.(type) {
	case bool:
		if n {
			bits, value = 1, 1
		}
	case int:
		bits, value = uint64(n), float64(n)
	case int64:
		bits, value = uint64(n), float64(n)
	case uint64:
		bits, value = n, float64(n)
	case float64:
		bits, value = uint64(int64(n)), n
	default:
		panic(fmt.Sprintf("kernel: constant of type %T", number))
	}
	switch t {
	case dtype.Float32:
		bits = uint64(math.Float32bits(float32(value)))
	case dtype.Float64:
		bits = math.Float64bits(value)
	}
	if t.Size() == 4 {
		bits &= math.MaxUint32
	}
	return bits
}

// Emit adds an instruction as it is given, unless an equal one exists.
func (b *Builder) Emit(op Op, t dtype.Type, imm uint64, args ...Value) Value {
	in := Instr{Op: op, Type: t, Imm: imm}
	for i, arg := range args {
		in.Args[i] = arg.id
	}
	id, ok := b.seen[in]
	if !ok {
		if b.seen == nil {
			b.seen = map[Instr]int32{}
		}
		id = int32(len(b.code))
		b.code, b.seen[in] = append(b.code, in), id
	}
	return Value{b, id}
}

// Finish returns the program that stores result as type out, without the
// instructions that result does not need.
func (b *Builder) Finish(result Value, out dtype.Type) *Program {
	result.mustBe(out.Wide())
	p, _ := b.finish(out, result)
	return p
}

// FinishAll returns a program with several results and no output, for a
// [Recurrence], and the position of each result in its code.
func (b *Builder) FinishAll(results []Value) (*Program, []int32) {
	return b.finish(dtype.Invalid, results...)
}

func (b *Builder) finish(out dtype.Type, results ...Value) (*Program, []int32) {
	live := make([]bool, len(b.code))
	for _, v := range results {
		live[v.id] = true
	}
	for i := len(live) - 1; i >= 0; i-- {
		if live[i] {
			for _, arg := range b.code[i].Uses() {
				live[arg] = true
			}
		}
	}
	p := &Program{Inputs: b.inputs, Positions: b.positions, Output: out}
	moved := make([]int32, len(live))
	for i, in := range b.code {
		if live[i] {
			for j, arg := range in.Uses() {
				in.Args[j] = moved[arg]
			}
			moved[i] = int32(len(p.Code))
			p.Code = append(p.Code, in)
		}
	}
	p.seal()
	positions := make([]int32, len(results))
	for i, v := range results {
		positions[i] = moved[v.id]
	}
	return p, positions
}

// Rewrite returns what stands in for an instruction, if anything does.
type Rewrite func(in Instr, args []Value) (Value, bool)

// Inline repeats p's instructions on the given inputs and returns its result.
// rewrite may be nil.
func (b *Builder) Inline(p *Program, inputs []Value, rewrite Rewrite) Value {
	return b.InlineAll(p, inputs, rewrite)[p.Result()]
}

// InlineAll is [Builder.Inline], but returns the value of every instruction.
func (b *Builder) InlineAll(p *Program, inputs []Value, rewrite Rewrite) []Value {
	values := make([]Value, len(p.Code))
	for i, in := range p.Code {
		if in.Op == Load {
			values[i] = inputs[in.Imm]
			continue
		}
		args := make([]Value, 0, len(in.Args))
		for _, arg := range in.Uses() {
			args = append(args, values[arg])
		}
		replaced := false
		if rewrite != nil {
			values[i], replaced = rewrite(in, args)
		}
		if !replaced {
			values[i] = b.Emit(in.Op, in.Type, in.Imm, args...)
		}
	}
	return values
}

// Type returns the wide type of v.
func (v Value) Type() dtype.Type { return v.b.code[v.id].Type }

// Builder returns the builder that v belongs to.
func (v Value) Builder() *Builder { return v.b }

// Constant returns the bits of v, if it is a constant.
func (v Value) Constant() (bits uint64, ok bool) {
	in := &v.b.code[v.id]
	return in.Imm, in.Op == Const
}

// Like returns an operand as a value of v's type.
func (v Value) Like(operand any) Value {
	if w, ok := operand.(Value); ok {
		w.mustBe(v.Type())
		return w
	}
	return v.b.Const(v.Type(), operand)
}

func (v Value) mustBe(t dtype.Type) {
	if v.Type() != t {
		panic(fmt.Sprintf("kernel: a %s value stands where %s is needed", v.Type(), t))
	}
}
