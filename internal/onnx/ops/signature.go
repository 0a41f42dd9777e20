package ops

import (
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
)

// signature is the types of an operator's inputs and outputs, written as in
// "T, int, T? -> T, int64?". A term is one of these:
//
//	T U V   a tensor, of the same type wherever the letter occurs
//	N M     the same, of integers or floats
//	I J     the same, of integers
//	F G     the same, of floats; the kernel gets narrow floats as float32
//	int     a tensor of any integer type
//	int64   a tensor of that type, and likewise for the other types
//	_       any tensor; for an output, [Node.gives] may say of which type
//	seq     a sequence
//	any     a tensor, a sequence or an optional
//
// After a term, "?" makes it optional and "..." repeats it.
type signature struct{ in, out terms }

type terms []term

type term struct {
	name               string
	types              dtype.Set
	exact              dtype.Type
	optional, repeated bool
}

var classes = map[string]dtype.Set{
	"T": dtype.All, "U": dtype.All, "V": dtype.All, "N": dtype.Numbers, "M": dtype.Numbers,
	"I": dtype.Integers, "J": dtype.Integers, "F": dtype.Floats, "G": dtype.Floats,
	"int": dtype.Integers, "_": dtype.All, "seq": 0, "any": dtype.All,
}

func parseSignature(text string) signature {
	in, out, _ := strings.Cut(text, "->")
	return signature{parseTerms(in), parseTerms(out)}
}

func parseTerms(text string) (list terms) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		var t term
		word, t.repeated = strings.CutSuffix(word, "...")
		t.name, t.optional = strings.CutSuffix(word, "?")
		var known bool
		t.exact, known = dtype.Parse(t.name)
		if known {
			t.types = 1 << t.exact
		} else if t.types, known = classes[t.name]; !known {
			panic("onnx: " + word + " is not a term of a signature")
		}
		list = append(list, t)
	}
	return list
}

func (t term) variable() bool { return t.name[0] >= 'A' && t.name[0] <= 'Z' }

// at returns the term for a position that [terms.admit] has accepted.
func (list terms) at(i int) term { return list[min(i, len(list)-1)] }

// admit gives up unless a node's input or output names fit the terms.
func (list terms) admit(what string, names []string) {
	if len(list) == 0 || !list[len(list)-1].repeated {
		names = trimmed(names)
		require(len(names) <= len(list),
			fault.Format, "has %d %ss, and the operator has at most %d", len(names), what, len(list))
	}
	for i := range max(len(names), len(list)) {
		if !list.at(i).optional && (i >= len(names) || names[i] == "") {
			failf(fault.Format, "%s %d is missing", what, i)
		}
	}
}

// binding gives the type of each letter.
type binding ['Z' - 'A' + 1]dtype.Type

// bind notes the type of input i, if it is known, and gives up if it does not fit.
func (b *binding) bind(t term, i int, typ dtype.Type) {
	switch {
	case typ == dtype.Invalid:
	case t.name == "seq":
		failf(fault.DType, "input %d must be a sequence, not a tensor", i)
	case !t.types.Has(typ):
		failf(fault.DType, "input %d is %s, and the operator takes only %s there", i, typ, t.types)
	case !t.variable():
	case b.of(t) != dtype.Invalid && b.of(t) != typ:
		failf(fault.DType, "input %d is %s, and must be %s like an input before it", i, typ, b.of(t))
	default:
		b[t.name[0]-'A'] = typ
	}
}

// of returns the type of a term, or Invalid if that is open.
func (b *binding) of(t term) dtype.Type {
	if t.variable() {
		return b[t.name[0]-'A']
	}
	return t.exact
}
