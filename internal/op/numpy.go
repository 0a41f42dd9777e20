package op

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weft/weft/internal/graph"
)

// Signature is a way to call an op.
type Signature struct {
	Op      *graph.Op
	Formals []Formal
	// Flattens says that axis=None stands for the operands as vectors.
	Flattens bool
	// A list of tensors is Variadic if each is an argument, and a Sequence if it is one argument, for
	// which a tensor stands with its rows. Otherwise it may be given in either way.
	Variadic, Sequence bool
}

// Formal is a parameter of a [Signature].
type Formal struct {
	Name    string
	Param   int // The op's parameter that takes the argument, or -1 if it has none.
	Default any // Nil leaves it to the op.
}

// OwnSignature returns the op's own signature.
func OwnSignature(o *graph.Op) Signature {
	s := Signature{Op: o}
	for i, p := range o.Params {
		s.Formals = append(s.Formals, Formal{Name: p.Name, Param: i})
	}
	return s
}

// numPySignatures lists the functions of NumPy that an op computes under other parameters. A formal
// goes to the op's parameter of its name, or to the one after its colon. The first goes to the
// first. It may have a default after "=", and "axis?" is an axis for which None flattens.
var numPySignatures = []struct {
	names   string
	op      *graph.Op
	formals string
}{
	{"add.accumulate", &CumSum, "array axis=0 dtype out"},
	{"add.reduce", &Sum, "array axis=0 dtype out keepdims initial where"},
	{"all", &All, "a axis out keepdims"},
	{"angle", &numPyAngle, "z deg"},
	{"any", &Any, "a axis out keepdims"},
	{"argmax", &ArgMax, "a axis out keepdims"},
	{"argmin", &ArgMin, "a axis out keepdims"},
	{"argsort", &ArgSort, "a axis? kind order"},
	{"array", &numPyArray, "object dtype ndmin"},
	{"asarray asanyarray ascontiguousarray", &AsArray, "a dtype order"},
	{"broadcast_to", &BroadcastTo, "array shape subok"},
	{"concatenate concat", &Concat, "arrays axis? out"},
	{"copy", &Clone, "a order subok"},
	{"cumprod", &CumProd, "a axis dtype out"},
	{"cumsum", &CumSum, "a axis dtype out"},
	{"diagonal", &Diagonal, "a offset axis1=0 axis2=1"},
	{"eye", &Eye, "N M:n_cols k dtype order"},
	{"fabs", &numPyFabs, "x out"},
	{"flip", &Flip, "m axis"},
	{"identity", &Eye, "n dtype"},
	{"isin", &IsIn, "element test_elements:x2 assume_unique invert"},
	{"linspace", &numPyLinspace, "start stop num endpoint retstep dtype axis"},
	{"logical_and.reduce", &All, "array axis=0"},
	{"logical_or.reduce", &Any, "array axis=0"},
	{"max amax", &Max, "a axis out keepdims initial where"},
	{"maximum.accumulate", &numPyRunningMax, "array axis dtype out"},
	{"maximum.reduce", &Max, "array axis=0 dtype out keepdims initial where"},
	{"mean", &Mean, "a axis dtype out keepdims"},
	{"median", &Median, "a axis out overwrite_input keepdims"},
	{"min amin", &Min, "a axis out keepdims initial where"},
	{"minimum.accumulate", &numPyRunningMin, "array axis dtype out"},
	{"minimum.reduce", &Min, "array axis=0 dtype out keepdims initial where"},
	{"multiply.accumulate", &CumProd, "array axis=0 dtype out"},
	{"multiply.reduce", &Prod, "array axis=0 dtype out keepdims initial where"},
	{"nanargmax", &NanArgMax, "a axis out keepdims"},
	{"nanargmin", &NanArgMin, "a axis out keepdims"},
	{"nanmax", &NanMax, "a axis out keepdims"},
	{"nanmean", &NanMean, "a axis dtype out keepdims"},
	{"nanmedian", &NanMedian, "a axis out overwrite_input keepdims"},
	{"nanmin", &NanMin, "a axis out keepdims"},
	{"nanpercentile", &NanPercentile, "a q axis out overwrite_input method keepdims"},
	{"nanprod", &NanProd, "a axis dtype out keepdims"},
	{"nanquantile", &NanQuantile, "a q axis out overwrite_input method keepdims"},
	{"nanstd", &NanStd, "a axis dtype out ddof keepdims"},
	{"nansum", &NanSum, "a axis dtype out keepdims"},
	{"nanvar", &NanVar, "a axis dtype out ddof keepdims"},
	{"pad", &Pad, "array pad_width mode constant_values"},
	{"percentile", &Percentile, "a q axis out overwrite_input method keepdims"},
	{"polyfit", &numPyPolyFit, "x y deg"},
	{"prod", &Prod, "a axis dtype out keepdims initial where"},
	{"ptp", &PeakToPeak, "a axis out keepdims"},
	{"put", &Put, "a ind:indices v:values mode"},
	{"put_along_axis", &PutAlongAxis, "arr indices values axis"},
	{"quantile", &Quantile, "a q axis out overwrite_input method keepdims"},
	{"ravel flatten", &Flatten, "a order"},
	{"reciprocal", &numPyReciprocal, "x out"},
	{"reshape", &Reshape, "a shape order"},
	{"rint", &numPyRint, "x out"},
	{"round around", &numPyRound, "a decimals out"},
	{"searchsorted", &SearchSorted, "a v:x2 side sorter"},
	{"select", &numPySelect, "condlist choicelist default"},
	{"sort", &Sort, "a axis? kind order"},
	{"split", &Split, "ary indices_or_sections axis"},
	{"std", &Std, "a axis dtype out ddof:correction keepdims"},
	{"sum", &Sum, "a axis dtype out keepdims initial where"},
	{"take", &Take, "a indices axis out mode"},
	{"take_along_axis", &TakeAlongAxis, "arr indices axis?"},
	{"tile", &Tile, "A reps:repetitions"},
	{"trace", &numPyTrace, "a offset axis1 axis2 dtype out"},
	{"tril", &Tril, "m k"},
	{"triu", &Triu, "m k"},
	{"unique", &numPyUnique, "ar return_index return_inverse return_counts axis equal_nan"},
	{"var", &Var, "a axis dtype out ddof:correction keepdims"},
}

// These name the ops whose list of tensors NumPy takes in only one way.
var (
	variadic  = strings.Fields("broadcast_arrays broadcast_shapes einsum gradient meshgrid result_type")
	sequences = strings.Fields("column_stack concat dstack hstack select stack vstack")
)

// NumPySignature returns the signature of a function such as "np.sum" or "np.linalg.trace". Where
// NumPy's parameters are those of the op that [Lookup] finds, it is that op's own.
func NumPySignature(name string) (Signature, bool) {
	s, ok := findSignature(name)
	if ok {
		s.Variadic, s.Sequence = slices.Contains(variadic, s.Op.Name), slices.Contains(sequences, s.Op.Name)
	}
	return s, ok
}

// signatureByName waits for its first use, by when every op has been defined.
var signatureByName = sync.OnceValue(func() map[string]Signature {
	all := map[string]Signature{}
	for _, entry := range numPySignatures {
		for name := range strings.FieldsSeq(entry.names) {
			all[canonical("np."+name)] = parseSignature(entry.op, entry.formals)
		}
	}
	return all
})

func findSignature(name string) (Signature, bool) {
	if s, ok := signatureByName()[canonical(name)]; ok {
		return s, true
	}
	ufunc, outer := strings.CutSuffix(name, ".outer")
	if o, ok := Lookup(ufunc); ok && outer && slices.Equal(o.Params, Add.Params) && o.Element != nil {
		return OwnSignature(outerOf(o)), true
	}
	o, ok := Lookup(name)
	if !ok {
		return Signature{}, false
	}
	return OwnSignature(o), true
}

// NumPyNames returns the names of the functions that have a signature other than an op's own.
func NumPyNames() (names []string) {
	for _, entry := range numPySignatures {
		names = append(names, strings.Fields(entry.names)...)
	}
	return names
}

func parseSignature(o *graph.Op, formals string) Signature {
	s := Signature{Op: o}
	for i, text := range strings.Fields(formals) {
		text, flattens := strings.CutSuffix(text, "?")
		text, usual, _ := strings.Cut(text, "=")
		name, target, renamed := strings.Cut(text, ":")
		if !renamed {
			target = name
		}
		f := Formal{Name: name}
		if i > 0 {
			f.Param = slices.IndexFunc(o.Params, func(p graph.Param) bool { return p.Name == target })
		}
		if n, err := strconv.Atoi(usual); err == nil {
			f.Default = n
		}
		s.Formals, s.Flattens = append(s.Formals, f), s.Flattens || flattens
	}
	return s
}
