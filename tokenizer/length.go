package tokenizer

import (
	"fmt"

	"github.com/weft/weft"
)

type truncation struct {
	on, left bool
	length   int
	strategy string // As the file spells it.
}

// cut shortens one text's tokens, or a pair's, to leave room for some special tokens.
func (t truncation) cut(texts [][]token, special int) error {
	if !t.on {
		return nil
	}
	room := t.length - special
	if room < 0 {
		return fmt.Errorf("%w: cannot truncate to %d tokens, since %d special ones are added",
			weft.ErrArgument, t.length, special)
	}
	var keep [2]int
	for i, tokens := range texts {
		keep[i] = len(tokens)
	}
	excess := keep[0] + keep[1] - room
	switch {
	case excess <= 0:
		return nil
	case room == 0:
		keep = [2]int{}
	case t.strategy == "LongestFirst":
		short := 0
		if keep[0] > keep[1] {
			short = 1
		}
		keep[short] = min(keep[short], room/2)
		keep[1-short] = room - keep[short]
	default:
		only := 0
		if t.strategy == "OnlySecond" {
			only = 1
		}
		if keep[only] <= excess {
			return fmt.Errorf("%w: %d tokens must go, and the file's strategy %s cuts a text that has %d",
				weft.ErrArgument, excess, t.strategy, keep[only])
		}
		keep[only] -= excess
	}
	for i, tokens := range texts {
		if t.left {
			texts[i] = tokens[len(tokens)-keep[i]:]
		} else {
			texts[i] = tokens[:keep[i]]
		}
	}
	return nil
}

type padding struct {
	length, multiple int
	id, typeID       int64
	left             bool
}

// target returns the length to pad to, given that of the longest encoding.
func (p padding) target(longest int) int {
	length := p.length
	if length == Longest {
		length = longest
	}
	if p.multiple > 0 {
		length += (p.multiple - length%p.multiple) % p.multiple
	}
	return length
}

// blank returns an encoding of padding alone, with room for some tokens, and where those go.
func (p padding) blank(tokens, target int) (Encoding, int) {
	n := max(tokens, target)
	all := make([]int64, 3*n)
	e := Encoding{IDs: all[:n:n], TypeIDs: all[n : 2*n : 2*n], Mask: all[2*n:], Offsets: make([][2]int, n)}
	start, filler := 0, tokens
	if p.left {
		start, filler = n-tokens, 0
	}
	for i := range n - tokens {
		e.IDs[filler+i], e.TypeIDs[filler+i] = p.id, p.typeID
	}
	return e, start
}

// even pads the shorter encodings of a batch to the length of the longest.
func (p padding) even(batch []Encoding) {
	longest := 0
	for _, e := range batch {
		longest = max(longest, len(e.IDs))
	}
	for i, e := range batch {
		if len(e.IDs) == longest {
			continue
		}
		padded, at := p.blank(len(e.IDs), longest)
		copy(padded.IDs[at:], e.IDs)
		copy(padded.TypeIDs[at:], e.TypeIDs)
		copy(padded.Mask[at:], e.Mask)
		copy(padded.Offsets[at:], e.Offsets)
		batch[i] = padded
	}
}
