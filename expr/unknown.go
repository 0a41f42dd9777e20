package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

func unknownFunction(name string) error {
	var names []string
	for _, o := range op.Registered() {
		if o.Doc != "" {
			names = append(append(names, o.Name), o.Synonyms...)
		}
	}
	hint := suggest(name[strings.LastIndex(name, ".")+1:], append(names, op.NumPyNames()...))
	if strings.HasPrefix(name, "np.random.") {
		hint = "; random numbers come from a seed, as in random_normal(7, [2, 3])"
	}
	return fault.New(fault.Unsupported, "there is no function %s%s", quote(name), hint)
}

func unknownConstant(name string) error {
	if isFunction(name) {
		return fault.New(fault.Argument, "the function %s needs brackets and arguments", quote(name))
	}
	hint := suggest(strings.TrimPrefix(name, "np."), slices.Sorted(maps.Keys(constants)))
	return fault.New(fault.Argument, "there is no constant %s%s", quote(name), hint)
}

func unknownInput(name string, given []string) error {
	hint := suggest(name, slices.Concat(given, []string{"True", "False", "None", "inf", "nan", "newaxis"}))
	if hint == "" && len(given) > 0 {
		hint = fmt.Sprintf("; the inputs are %.40q", given[:min(len(given), 20)])
	}
	return fault.New(fault.Argument, "there is no input %s%s", quote(name), hint)
}

func unknownAttribute(name string) error {
	hint := suggest(name, slices.Sorted(maps.Keys(attributes)))
	if isFunction(name) {
		hint = "; a method needs brackets, as in " + name + "()"
	}
	return fault.New(fault.Argument, "there is no attribute %s%s", quote(name), hint)
}

func unknownKeyword(f function, name string) error {
	params := make([]string, len(f.Formals))
	for i, p := range f.Formals {
		params[i] = p.Name
	}
	hint := suggest(name, params)
	if hint == "" {
		hint = "; its parameters are " + strings.Join(params, ", ")
	}
	return fault.New(fault.Argument, "%s has no parameter %s%s", f.Op.Name, quote(name), hint)
}

// suggest ends a message with the nearest of the names, if it is a likely slip.
func suggest(name string, names []string) string {
	hint, least := "", min(len(name)/3, 2)+1
	for _, candidate := range names {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			hint, least = "; did you mean "+quote(candidate)+"?", d
		}
	}
	return hint
}

// distance counts the insertions, deletions, replacements and swaps of neighbours
// that turn a into b.
func distance(a, b string) int {
	var older, old []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(old[j], row[j-1], older[j-2])
			default:
				row[j] = 1 + min(old[j], row[j-1], old[j-1])
			}
		}
		older, old = old, row
	}
	return old[len(b)]
}
