package expr_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/op"
)

// awkward holds arguments of every kind, with the edges of each.
var awkward = strings.Split(`a;a;a;v;n;a[None];a[None, None];a[:0];a[:, :0];a > 1;v.astype(uint8);a[0, 0];`+
	`0;1;2;-1;-7;2**62;-2**63;0.5;nan;None;True;"x";["p", "q"];int8;[];[0];[1, 0];[2, 2];[-1, 2**40];[a, a];(v, n)`,
	";")

func TestNoCallOfAnyFunctionPanics(t *testing.T) {
	limitMemory(t)
	random := rand.New(rand.NewPCG(1, 2))
	arities := map[string]int{"len": 1, "int": 1, "float": 1, "bool": 1, "item": 1, "np.add.outer": 2}
	for _, o := range op.Registered() {
		if o.Doc != "" {
			arities[o.Name] = len(o.Params)
		}
	}
	for _, name := range op.NumPyNames() {
		s, _ := op.NumPySignature("np." + name)
		arities["np."+name] = len(s.Formals)
	}
	for _, name := range slices.Sorted(maps.Keys(arities)) {
		for range 100 {
			args := make([]string, 1+random.IntN(max(arities[name], 1)))
			for i := range args {
				args[i] = awkward[random.IntN(len(awkward))]
			}
			source := name + "(" + strings.Join(args, ", ") + ")"
			func() {
				defer func() {
					if r := recover(); r != nil {
						t.Errorf("%s: %v", source, r)
					}
				}()
				e := parse(t, source)
				_, _ = e.EvalAll(inputs())
				_, _ = compiled(t, e, inputs())
			}()
		}
	}
}
