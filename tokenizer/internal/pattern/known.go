package pattern

import (
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/tokenizer/internal/charset"
)

// The patterns of most language models, which are matched without a regular expression engine.
const (
	gpt2   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3 = beforeDigits + `\p{N}{1,3}` + afterDigits
	qwen   = beforeDigits + `\p{N}` + afterDigits

	beforeDigits = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|`
	afterDigits  = `| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// GPT2 matches the words of GPT-2.
func GPT2() Pattern { return tiling(newClasses(property("L"), property("N")).gpt2) }

func wellKnown(source string) Pattern {
	switch source {
	case gpt2:
		return GPT2()
	case llama3, qwen:
		c, digits := newClasses(property("L"), property("N")), 1
		if source == llama3 {
			digits = 3
		}
		return tiling(func(text []byte) int { return c.llama3(text, digits) })
	}
	return nil
}

// tiling is for patterns that match everywhere. The function gives the length of the match at the start of a text.
func tiling(first func(text []byte) int) Pattern {
	return func(s *Search, text []byte) error {
		for at := 0; at < len(text); {
			end := at + first(text[at:])
			s.add(at, end)
			at = end
		}
		return nil
	}
}

type class uint8

const (
	none class = iota // Past the end of the text.
	letter
	number
	space
	symbol
)

type classes struct {
	ascii            [utf8.RuneSelf]class
	letters, numbers charset.Set
}

func newClasses(letters, numbers charset.Set) *classes {
	c := &classes{letters: letters, numbers: numbers}
	for r := range c.ascii {
		c.ascii[r] = c.of(rune(r))
	}
	return c
}

func (c *classes) of(r rune) class {
	switch {
	case c.letters.Has(r):
		return letter
	case c.numbers.Has(r):
		return number
	case unicode.IsSpace(r):
		return space
	}
	return symbol
}

// at returns the class of the character at i, and where it ends.
func (c *classes) at(text []byte, i int) (class, int) {
	if i == len(text) {
		return none, i
	}
	if text[i] < utf8.RuneSelf {
		return c.ascii[text[i]], i + 1
	}
	r, size := utf8.DecodeRune(text[i:])
	return c.of(r), i + size
}

// run returns the end of the characters of one class that start at i.
func (c *classes) run(text []byte, i int, want class) int {
	for {
		got, end := c.at(text, i)
		if got != want {
			return i
		}
		i = end
	}
}

func (c *classes) gpt2(text []byte) int {
	if n := contraction(text, false); n > 0 {
		return n
	}
	first, end := c.at(text, 0)
	if text[0] == ' ' && len(text) > 1 {
		first, end = c.at(text, 1)
	}
	end = c.run(text, end, first)
	if first == space {
		return spareLastSpace(text, end)
	}
	return end
}

func (c *classes) llama3(text []byte, digits int) int {
	if n := contraction(text, true); n > 0 {
		return n
	}
	first, end := c.at(text, 0)
	second, after := c.at(text, end)
	switch {
	case first == number:
		for ; digits > 1 && second == number; digits-- {
			end = after
			second, after = c.at(text, end)
		}
		return end
	case first == letter || second == letter && !isNewline(text[0]):
		return c.run(text, end, letter)
	case first == symbol || second == symbol && text[0] == ' ':
		end = c.run(text, end, symbol)
		for end < len(text) && isNewline(text[end]) {
			end++
		}
		return end
	}
	end = c.run(text, end, space)
	for i := end; i > 0; i-- {
		if isNewline(text[i-1]) {
			return i
		}
	}
	return spareLastSpace(text, end)
}

func isNewline(b byte) bool { return b == '\r' || b == '\n' }

// spareLastSpace shortens a run of spaces, so that the word after it gets the last one.
func spareLastSpace(text []byte, end int) int {
	_, size := utf8.DecodeLastRune(text[:end])
	if end == len(text) || end == size {
		return end
	}
	return end - size
}

// contraction returns the length of the 's, 'll or the like that text starts with, or 0.
func contraction(text []byte, anyCase bool) int {
	if text[0] != '\'' {
		return 0
	}
	a, size := utf8.DecodeRune(text[1:])
	b, _ := utf8.DecodeRune(text[1+size:])
	if anyCase {
		a, b = unicode.ToLower(a), unicode.ToLower(b)
	}
	switch {
	case a == 's' || a == 't' || a == 'm' || a == 'd' || anyCase && a == 'ſ':
		return 1 + size
	case (a == 'r' || a == 'v') && b == 'e' || a == 'l' && b == 'l':
		return 3
	}
	return 0
}

// Words matches runs of word characters, and runs of the others that are not spaces.
func Words() Pattern {
	c := newClasses(charset.Named("split/word"), nil)
	return func(s *Search, text []byte) error {
		for at := 0; at < len(text); {
			first, end := c.at(text, at)
			end = c.run(text, end, first)
			if first != space {
				s.add(at, end)
			}
			at = end
		}
		return nil
	}
}
