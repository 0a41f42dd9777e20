package tokenizer

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/tokenizer/internal/pattern"
)

// maxComponents bounds the normalisers of a file, and each of the other kinds. Real files have a handful.
const maxComponents = 256

// components returns what a section of the file has, with each Sequence replaced by its members.
func components(root object, section, members string) (all []object) {
	if !root.has(section) {
		return nil
	}
	pending := []object{root.object(section)}
	for seen := 0; len(pending) > 0; seen++ {
		o := pending[0]
		pending = pending[1:]
		switch {
		case seen == maxComponents:
			root.fail(weft.ErrLimit, "has more than %d %s", maxComponents, members)
			return nil
		case optional(o, "type", "") == "Sequence" || !o.has("type") && o.has(members):
			pending = slices.Concat(o.objects(members), pending)
		default:
			all = append(all, o)
		}
	}
	return all
}

func readAll(root object, section, members string, read func(object) []step) (steps []step) {
	for _, o := range components(root, section, members) {
		steps = append(steps, read(o)...)
	}
	return steps
}

// kind returns a component's type. Old files name none, and then a field tells: clues are pairs of a field and
// the type that has it, and the first that fits wins.
func (o object) kind(clues ...string) string {
	for clue := range slices.Chunk(clues, 2) {
		if !o.has("type") && o.has(clue[0]) {
			return clue[1]
		}
	}
	return field[string](o, "type")
}

func (o object) refuse(kind string) { o.fail(weft.ErrUnsupported, "has the type %q", kind) }

// pattern reads a string or a regular expression. The second result is the string, if it is one.
func (o object) pattern() (pattern.Pattern, string) {
	source := o.object("pattern")
	if !source.has("Regex") {
		literal := field[string](source, "String")
		return pattern.Literal(literal), literal
	}
	p, err := pattern.Regexp(field[string](source, "Regex"))
	if err != nil {
		o.record(fmt.Errorf("%s: %w", o.path, err))
	}
	return p, ""
}
