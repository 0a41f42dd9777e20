package tokenizer

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft"
)

// layout is what the post-processors make of a text or a pair. It is worked out once, while loading.
type layout []slot

// slot is a special token, or all the tokens of a text.
type slot struct {
	text       int // It is 0 or 1, or else specialSlot.
	id, typeID int64
	trims      []trim
}

const specialSlot = -1

// maxSlots bounds a layout, which a file could otherwise double with each post-processor.
const maxSlots = 1024

// trim takes a token's leading and trailing spaces off its offsets.
type trim struct {
	sparePrefix bool // The one space that may have been put before the text is left.
	atStart     bool // No special token comes before the slot.
}

// processor is a post-processor. It takes a layout for each text, but a template returns one for each of its items.
type processor func(layouts []layout, special bool) []layout

func (t *Tokenizer) readLayouts(root object) {
	var processors []processor
	for _, o := range components(root, "post_processor", "processors") {
		processors = append(processors, readProcessor(o))
	}
	for texts := range t.layouts {
		for special := range t.layouts[texts] {
			layouts := []layout{{{text: 0}}, {{text: 1, typeID: 1}}}[:texts+1]
			for _, process := range processors {
				if *root.err != nil {
					return
				}
				layouts = process(layouts, special == 1)
				if len(slices.Concat(layouts...)) > maxSlots {
					root.fail(weft.ErrLimit, "has a post_processor that lays out more than %d items", maxSlots)
				}
			}
			all := slices.Concat(layouts...)
			t.layouts[texts][special] = all
			t.trims = t.trims || slices.ContainsFunc(all, func(s slot) bool { return s.trims != nil })
		}
	}
}

func readProcessor(o object) processor {
	kind := o.kind("cls", "BertProcessing", "single", "TemplateProcessing")
	switch kind {
	case "ByteLevel":
		return readTrim(o)
	case "TemplateProcessing":
		return readTemplate(o)
	case "BertProcessing", "RobertaProcessing":
		// Python tells these two apart by their fields, whatever the type says.
		if o.has("trim_offsets") && o.has("add_prefix_space") {
			return readRoberta(o)
		}
		return readBert(o)
	}
	o.refuse(kind)
	return nil
}

func readTrim(o object) processor {
	on, sparePrefix := field[bool](o, "trim_offsets"), field[bool](o, "add_prefix_space")
	return func(layouts []layout, _ bool) []layout {
		for _, l := range layouts {
			for i := 0; on && i < len(l); i++ {
				l[i].trims = append(slices.Clip(l[i].trims), trim{sparePrefix, i == 0})
			}
		}
		return layouts
	}
}

// readMarker reads a pair of a token and its id.
func readMarker(o object, name string) layout {
	_, number := o.require(name).pair()
	var id uint32
	if json.Unmarshal(number, &id) != nil {
		o.fail(weft.ErrFormat, "has a %q that is not a token and an id", name)
	}
	return layout{{text: specialSlot, id: int64(id)}}
}

func readBert(o object) processor {
	cls, sep := readMarker(o, "cls"), readMarker(o, "sep")
	return func(layouts []layout, special bool) []layout {
		for i, l := range layouts {
			if special && i == 0 {
				layouts[i] = slices.Concat(cls, l, sep)
			} else if special {
				layouts[i] = slices.Concat(l, sep.withType(1))
			}
		}
		return layouts
	}
}

func readRoberta(o object) processor {
	cls, sep, trim := readMarker(o, "cls"), readMarker(o, "sep"), readTrim(o)
	return func(layouts []layout, special bool) []layout {
		opening := cls
		for i, l := range trim(layouts, special) {
			if special {
				l, opening = slices.Concat(opening, l, sep), sep
			}
			layouts[i] = l.withType(0)
		}
		return layouts
	}
}

func readTemplate(o object) processor {
	specials := o.object("special_tokens")
	var groups [2][]layout // The items of each template. The slot of a text stands for its layout so far.
	for i, name := range []string{"single", "pair"} {
		for _, item := range o.objects(name) {
			var group layout
			if item.has("Sequence") {
				item = item.object("Sequence")
				names := []string{"A", "B"}[:i+1]
				group = layout{{text: slices.Index(names, item.choice("id", names...))}}
			} else {
				item = item.object("SpecialToken")
				for _, id := range field[[]uint32](specials.object(field[string](item, "id")), "ids") {
					group = append(group, slot{text: specialSlot, id: int64(id)})
				}
			}
			groups[i] = append(groups[i], group.withType(int64(field[uint32](item, "type_id"))))
			if max(len(group), len(groups[i])) > maxSlots {
				o.fail(weft.ErrLimit, "lays out more than %d items", maxSlots)
				return nil
			}
		}
	}
	return func(layouts []layout, special bool) (out []layout) {
		if len(layouts) != 1 && len(layouts) != 2 {
			o.fail(weft.ErrUnsupported, "is a template that follows another")
			return nil
		}
		for _, group := range groups[len(layouts)-1] {
			if len(group) > 0 && group[0].text != specialSlot {
				out = append(out, layouts[group[0].text].withType(group[0].typeID))
			} else if special {
				out = append(out, slices.Clone(group))
			}
		}
		return out
	}
}

// withType returns a copy with another type id.
func (l layout) withType(typeID int64) layout {
	l = slices.Clone(l)
	for i := range l {
		l[i].typeID = typeID
	}
	return l
}

func (l layout) special() (count int) {
	for _, s := range l {
		if s.text == specialSlot {
			count++
		}
	}
	return count
}

// fill lays out the tokens of the texts.
func (l layout) fill(texts []string, tokens [2][]token, p padding) Encoding {
	length := l.special()
	for _, s := range l {
		if s.text != specialSlot {
			length += len(tokens[s.text])
		}
	}
	e, at := p.blank(length, p.target(length))
	for _, s := range l {
		if s.text == specialSlot {
			e.IDs[at], e.TypeIDs[at], e.Mask[at] = s.id, s.typeID, 1
			at++
			continue
		}
		for i, found := range tokens[s.text] {
			for _, t := range s.trims {
				found.span = t.apply(found, i, texts[s.text])
			}
			e.IDs[at], e.TypeIDs[at], e.Mask[at] = int64(found.id), s.typeID, 1
			e.Offsets[at] = [2]int{int(found.start), int(found.end)}
			at++
		}
	}
	return e
}

// countSpaces notes the spaces at each end of the token's spelling.
func (t *token) countSpaces(spelling string) {
	isSpace := func(r rune) bool { return r == spaceStandIn || unicode.IsSpace(r) }
	t.leading = int32(utf8.RuneCountInString(spelling[:len(spelling)-len(strings.TrimLeftFunc(spelling, isSpace))]))
	t.trailing = int32(utf8.RuneCountInString(spelling[len(strings.TrimRightFunc(spelling, isSpace)):]))
}

// apply moves each end of the i-th token inwards, by a character of the text for each space.
func (t trim) apply(found token, i int, text string) span {
	isFirst := t.atStart && i == 0 || found.start == 0
	if t.sparePrefix && isFirst && found.leading == 1 {
		found.leading = 0
	}
	for ; found.leading > 0 && found.start < found.end; found.leading-- {
		_, size := utf8.DecodeRuneInString(text[found.start:])
		found.start += int32(size)
	}
	end := found.end
	for range found.trailing {
		if end == 0 {
			return found.span
		}
		_, size := utf8.DecodeLastRuneInString(text[:end])
		end -= int32(size)
	}
	return span{found.start, max(end, found.start)}
}
