// Package charset classifies characters as Python's tokenizers does.
//
// That library is built on several versions of Unicode at once: 8 for BERT's
// punctuation and accents, 9 for normal forms and scripts, and 16 or later for
// the rest. Go's tables are of yet another version, which changes with the
// toolchain, so the classes are recorded in tables.txt, and parsed on first use.
package charset

import (
	_ "embed"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

//go:embed tables.txt
var tables string

// Table gives a number to some characters.
type Table []entry

type entry struct{ first, last, value rune }

// TableNamed parses a table of tables.txt. It is empty if there is none of that name.
func TableNamed(name string) (t Table) {
	_, rest, _ := strings.Cut(tables, "#"+name+"\n")
	body, _, _ := strings.Cut(rest, "#")
	number := func(digits string) rune {
		n, _ := strconv.ParseInt(digits, 16, 32) // An absent value is 0.
		return rune(n)
	}
	for field := range strings.FieldsSeq(body) {
		run, value, _ := strings.Cut(field, ":")
		first, last, _ := strings.Cut(run, "-")
		t = append(t, entry{number(first), max(number(first), number(last)), number(value)})
	}
	return t
}

// Value returns the number of r, or 0.
func (t Table) Value(r rune) rune {
	i := sort.Search(len(t), func(i int) bool { return t[i].last >= r })
	if i == len(t) || t[i].first > r {
		return 0
	}
	return t[i].value
}

// Set is a set of characters, with a bit for each up to its last.
type Set []uint64

var sets sync.Map

// Named returns the characters of a table, or nil if there is none of that name. The result is shared.
func Named(name string) Set {
	if s, ok := sets.Load(name); ok {
		return s.(Set)
	}
	var s Set
	for _, e := range TableNamed(name) {
		s.Add(e.first, e.last)
	}
	if s != nil {
		sets.Store(name, s)
	}
	return s
}

// Of returns the set of some ranges, each given by its first and last character.
func Of(bounds ...rune) (s Set) {
	for pair := range slices.Chunk(bounds, 2) {
		s.Add(pair[0], pair[1])
	}
	return s
}

// Has reports whether r is in the set.
func (s Set) Has(r rune) bool {
	i := uint(r) / 64
	return i < uint(len(s)) && s[i]>>(uint(r)%64)&1 != 0
}

func (s *Set) grow(words int) {
	*s = append(*s, make(Set, max(0, words-len(*s)))...)
}

// Add adds the characters from first to last.
func (s *Set) Add(first, last rune) {
	s.grow(int(last/64) + 1)
	for first <= last {
		count := min(64-first%64, last-first+1)
		(*s)[first/64] |= (1<<count - 1) << (first % 64)
		first += count
	}
}

// AddSet adds the characters of another set.
func (s *Set) AddSet(other Set) {
	s.grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// Complement returns a new set of all other characters.
func (s Set) Complement() Set {
	rest := Of(0, unicode.MaxRune)
	for i, word := range s {
		rest[i] &^= word
	}
	return rest
}

// Ranges yields the first and last character of each run, in order.
func (s Set) Ranges() iter.Seq2[rune, rune] {
	return func(yield func(rune, rune) bool) {
		first, inside := rune(0), uint64(0)
		for i, word := range s {
			for edges := word ^ (word<<1 | inside); edges != 0; edges &= edges - 1 {
				r := rune(64*i + bits.TrailingZeros64(edges))
				if inside == 1 && !yield(first, r-1) {
					return
				}
				first, inside = r, inside^1
			}
		}
		if inside == 1 {
			yield(first, rune(64*len(s)-1))
		}
	}
}
