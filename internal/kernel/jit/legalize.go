package jit

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// legalize returns the loop's program with the conversions that the machine lacks
// spelled out, and with cheaper forms of the same results.
func legalize(m Selector, spec *kernel.Loop) *kernel.Program {
	p := kernel.InBytes(spec.Program)
	var b kernel.Builder
	values := b.InlineAll(p, inputsOf(&b, p), func(in kernel.Instr, args []kernel.Value) (kernel.Value, bool) {
		if in.Op == kernel.Div && in.Type == dtype.Float32 && isInteger(p, in.Args[0]) && isFixed(spec, in.Args[1]) {
			return divideInteger(args[0], args[1]), true
		}
		return spellOut(m, in, args)
	})
	result := p.Result()
	if last := p.Code[result]; last.Op == kernel.RoundHalf && p.Output == dtype.Float16 {
		result = last.Args[0] // The store rounds in the same way.
	}
	return b.Finish(values[result], p.Output)
}

// legalizeAll is legalize for a program with several results, whose positions it takes and returns.
func legalizeAll(m Selector, p *kernel.Program, results []int32) (*kernel.Program, []int32) {
	var b kernel.Builder
	values := b.InlineAll(p, inputsOf(&b, p), func(in kernel.Instr, args []kernel.Value) (kernel.Value, bool) {
		return spellOut(m, in, args)
	})
	kept := make([]kernel.Value, len(results))
	for i, result := range results {
		kept[i] = values[result]
	}
	return b.FinishAll(kept)
}

func inputsOf(b *kernel.Builder, p *kernel.Program) []kernel.Value {
	inputs := make([]kernel.Value, len(p.Inputs))
	for i := range inputs {
		inputs[i] = b.InputOf(p, i)
	}
	return inputs
}

// spellOut rewrites an instruction that the machine may lack.
func spellOut(m Selector, in kernel.Instr, args []kernel.Value) (kernel.Value, bool) {
	if in.Op != kernel.Convert {
		return kernel.Value{}, false
	}
	return convert(m, args[0], in.Type), true
}

// isInteger reports whether a float was converted from an integer.
func isInteger(p *kernel.Program, i int32) bool {
	return p.Code[i].Op == kernel.Convert && p.Code[p.Code[i].Args[0]].Type.IsInteger()
}

// isFixed reports whether a value is an input that is the same along a row.
func isFixed(spec *kernel.Loop, i int32) bool {
	in := &spec.Program.Code[i]
	return in.Op == kernel.Load && !spec.Access[in.Imm+1].Streams()
}

// divideInteger returns x / d without the divider, which bounds loops that scale
// pixels or samples. Multiplying by the rounded reciprocal and correcting once by
// the exact residual rounds as division does (Markstein), provided that nothing
// overflows or underflows. For a whole number x, that depends on d alone.
func divideInteger(x, d kernel.Value) kernel.Value {
	reciprocal := d.Like(1).Div(d)
	estimate := x.Mul(reciprocal)
	quotient := estimate.FMA(d.Neg(), x).FMA(reciprocal, estimate)
	moderate := d.Abs().Ge(0x1p-40).And(d.Abs().Le(0x1p40))
	return moderate.Not().Call(kernel.Ratio, x, d, quotient)
}
