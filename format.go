package weft

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The limits of printing.
const (
	printedElements = 1000
	printedEdge     = 3 // The positions kept at each end of a long axis.
	printedDigits   = 8
	printedRunes    = 60
	printedColumns  = 80
)

// String prints the element type, the shape and the elements, laid out as NumPy
// does. It is for people: it leaves out the middle of a tensor of more than 1000
// elements, and unless t is a scalar it rounds to 8 digits and shortens long
// strings. A complex number is written as 1+2j. It prints the error that t carries,
// and of a tracer only the type.
func (t *Tensor) String() string {
	return t.describe(func(a array.Array) string { return newPrinter(a, spellElement).layOut(a.DType.IsInexact()) })
}

// describe returns t's type followed by the text for its elements, if it has any.
func (t *Tensor) describe(elements func(array.Array) string) string {
	v, heading := t.value(), t.Type().String()
	if items, is := t.Sequence(); is {
		lines := []string{fmt.Sprintf("sequence of %d", len(items))}
		for _, item := range items {
			lines = append(lines, item.describe(elements))
		}
		return strings.Join(lines, "\n")
	}
	a, err := v.Array()
	switch {
	case v.Err() == nil && graph.NeedsData(err):
		return heading + " (traced)"
	case err != nil:
		return "error: " + err.Error()
	case a.Size() == 0:
		return heading + " []"
	}
	return heading + elements(a)
}

// gap stands for the positions of an axis that are left out.
const gap = -1

// shownPositions chooses what to print along each axis. While that is too much it
// shortens every long axis, and then cuts the outer ones to their first position.
func shownPositions(dims []int) [][]int {
	kept := slices.Clone(dims)
	tooMany := func() bool {
		count := 1
		for _, n := range kept {
			count *= n
		}
		return count > printedElements
	}
	if tooMany() {
		for axis, n := range kept {
			kept[axis] = min(n, 2*printedEdge)
		}
	}
	for _, most := range []int{2, 1} {
		for axis := 0; axis < len(kept) && tooMany(); axis++ {
			kept[axis] = min(kept[axis], most)
		}
	}
	shown := make([][]int, len(dims))
	for axis, n := range dims {
		shown[axis] = keptPositions(n, kept[axis])
	}
	return shown
}

// keptPositions returns so many of n positions, from both ends, with a gap for the rest.
func keptPositions(n, kept int) []int {
	var positions []int
	head := (kept + 1) / 2
	for i := range kept {
		if i >= head {
			i += n - kept
		}
		positions = append(positions, i)
	}
	if kept < n {
		positions = slices.Insert(positions, head, gap)
	}
	return positions
}

// speller returns the text for the element at an offset.
type speller func(a array.Array, offset int) string

type printer struct {
	a     array.Array
	shown [][]int
	words []string // The elements that are yet to be written.
	out   strings.Builder
}

func newPrinter(a array.Array, word speller) *printer {
	p := &printer{a: a, shown: shownPositions(a.Shape)}
	p.spell(0, a.Offset, word)
	return p
}

// layOut returns the text that follows the type, on its line if that is all one line.
func (p *printer) layOut(byPoints bool) string {
	p.align(byPoints)
	p.write(0)
	text := p.out.String()
	if len(p.shown) > 1 || strings.Contains(text, "\n") {
		return "\n" + text
	}
	return " " + text
}

// spell collects the words for the part of the array that starts at an offset.
func (p *printer) spell(axis, offset int, word speller) {
	if axis == len(p.shown) {
		p.words = append(p.words, word(p.a, offset))
		return
	}
	for _, i := range p.shown[axis] {
		if i != gap {
			p.spell(axis+1, offset+i*p.a.Strides[axis], word)
		}
	}
}

// imaginaryPart matches from the sign of an imaginary part, which may have an exponent, to the end.
var imaginaryPart = regexp.MustCompile(`[+-][^+-]+(e[+-]\d+)?j$`)

// align pads the words of a matrix to one width, with the starts of strings, and the
// points or else the ends of numbers, one below the other. The point of a complex
// number is the sign between its parts.
func (p *printer) align(byPoints bool) {
	if len(p.shown) < 2 && len(strings.Join(p.words, " ")) <= printedColumns-2 {
		return
	}
	measure := func(word string) (left, right int) {
		if p.a.DType == dtype.String {
			return 0, utf8.RuneCountInString(word)
		}
		point := strings.IndexAny(word, ".e")
		if p.a.DType.IsComplex() {
			point = len(word) - len(imaginaryPart.FindString(word))
		}
		if point >= 0 && byPoints {
			return point, len(word) - point
		}
		return utf8.RuneCountInString(word), 0
	}
	var left, right int
	for _, word := range p.words {
		l, r := measure(word)
		left, right = max(left, l), max(right, r)
	}
	for i, word := range p.words {
		l, r := measure(word)
		p.words[i] = strings.Repeat(" ", left-l) + word + strings.Repeat(" ", right-r)
	}
}

func (p *printer) write(axis int) {
	below := len(p.shown) - axis - 1
	if below < 0 {
		p.out.WriteString(p.words[0])
		p.words = p.words[1:]
		return
	}
	perLine := 1
	if width := utf8.RuneCountInString(p.words[0]); below == 0 {
		perLine = max(1, (printedColumns-axis-1)/(width+1))
		if axis == 0 && len(strings.Join(p.words, " ")) <= printedColumns-2 {
			perLine = math.MaxInt
		}
	}
	p.out.WriteByte('[')
	for n, i := range p.shown[axis] {
		switch {
		case n == 0:
		case n%perLine != 0:
			p.out.WriteByte(' ')
		default:
			p.out.WriteString(strings.Repeat("\n", min(max(below, 1), 2)) + strings.Repeat(" ", axis+1))
		}
		if i == gap {
			p.out.WriteString("...")
		} else {
			p.write(axis + 1)
		}
	}
	p.out.WriteByte(']')
}

func spellElement(a array.Array, offset int) string {
	whole := len(a.Shape) == 0
	switch {
	case a.DType.IsInexact() && whole:
		return spellInexact(a, offset, 17)
	case a.DType == dtype.String && whole:
		return strconv.Quote(a.Get(offset).(string))
	default:
		return spellBriefly(a, offset)
	}
}

func spellBriefly(a array.Array, offset int) string {
	switch {
	case a.DType.IsInexact():
		return spellInexact(a, offset, printedDigits)
	case a.DType == dtype.String:
		text := a.Get(offset).(string)
		if utf8.RuneCountInString(text) > printedRunes {
			return fmt.Sprintf("%.*q...", printedRunes, text)
		}
		return strconv.Quote(text)
	default:
		return fmt.Sprint(a.Get(offset))
	}
}

// spellInexact is [spellFloat] for a float, or for each part of a complex number.
func spellInexact(a array.Array, offset, most int) string {
	z, isComplex := a.Get(offset).(complex128)
	if !isComplex {
		return spellFloat(a.DType, a.Float(offset), most)
	}
	re, im := spellFloat(a.DType.Real(), real(z), most), spellFloat(a.DType.Real(), imag(z), most)
	if im[0] != '-' {
		im = "+" + im
	}
	return re + im + "j"
}

// spellFloat returns the fewest digits that read back as x in type t, or x rounded
// to most digits.
func spellFloat(t dtype.Type, x float64, most int) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	}
	short := x
	for digits := 1; digits <= most; digits++ {
		short, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // Overflow fails the test below.
		if array.Scalar(t, short).Float(0) == x {
			break
		}
	}
	if math.IsInf(short, 0) {
		return strconv.FormatFloat(x, 'e', most-1, 64)
	}
	if size := math.Abs(short); size != 0 && (size < 1e-4 || size >= 1e8) {
		return strconv.FormatFloat(short, 'e', -1, 64)
	}
	return strconv.FormatFloat(short, 'f', -1, 64)
}
