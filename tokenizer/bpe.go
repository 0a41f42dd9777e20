package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/weft/weft"
)

// bpe starts from a word's characters, and merges neighbours in the order of a list.
type bpe struct {
	ids            map[string]int32
	ranks          map[uint64]int32 // The place in the list of a pair of ids.
	merged         []int32          // What each merge of the list gives.
	prefix, suffix string
	bytes          byteTokens
	unknown        int32

	dropUnknown, fuseUnknown, wholeWords bool
}

func pairOf(left, right int32) uint64 { return uint64(left)<<32 | uint64(right) }

func (v *vocabulary) readBPE(o object) model {
	if dropout := optional(o, "dropout", 0.0); dropout != 0 {
		o.fail(weft.ErrUnsupported, "has the dropout %v, which makes tokens random; set it to null", dropout)
	}
	v.readIDs(o)
	m := &bpe{
		ids: v.ids, ranks: make(map[uint64]int32, o.require("merges").count()), bytes: v.byteTokens(o),
		prefix: optional(o, "continuing_subword_prefix", ""), suffix: optional(o, "end_of_word_suffix", ""),
		unknown: v.id(optional(o, "unk_token", "")), dropUnknown: !o.has("unk_token"),
		fuseUnknown: optional(o, "fuse_unk", false), wholeWords: optional(o, "ignore_merges", false),
	}
	for entry := range o.list("merges") {
		var left, right string
		line, ok := entry.text()
		if strings.HasPrefix(line, "#version") {
			continue
		}
		if ok {
			left, right, ok = strings.Cut(line, " ")
			ok = ok && !strings.Contains(right, " ")
		} else {
			first, second := entry.pair()
			left, _ = first.text()
			right, ok = second.text()
			ok = ok && first.is('"')
		}
		if !ok || len(right) < len(m.prefix) {
			o.fail(weft.ErrFormat, "has the merge %.80s, which is not two tokens", entry)
			return nil
		}
		a, b, both := v.id(left), v.id(right), v.id(left+right[len(m.prefix):])
		if min(a, b, both) == noToken {
			o.fail(weft.ErrFormat, "merges %q and %q, and its vocabulary lacks one of them or the result", left, right)
			return nil
		}
		m.ranks[pairOf(a, b)] = int32(len(m.merged))
		m.merged = append(m.merged, both)
	}
	return m
}

// symbol is a token of a word that is being merged, in a linked list.
type symbol struct {
	id, length     int32
	previous, next int32
	becomes        int32 // What it and the next one merge into, or noToken.
}

func (m *bpe) tokenize(parts []part, word []byte, s *scratch) ([]part, bool) {
	if m.wholeWords {
		if id, ok := m.ids[string(word)]; ok {
			return wholeWord(parts, word, id)
		}
	}
	if !m.spell(word, s) {
		return nil, false
	}
	m.merge(s)
	// Offsets are sums of lengths, as in Python, so they slip after a dropped character. Bytes that spell a prefix
	// or a suffix would run past the word.
	size, at := int32(len(word)), int32(0)
	for i := int32(0); int(i) < len(s.symbols); i = s.symbols[i].next {
		end := at + s.symbols[i].length
		parts = append(parts, part{s.symbols[i].id, span{min(at, size-1), min(end, size)}})
		at = end
	}
	return parts, true
}

// spell makes the symbols of a word's characters.
func (m *bpe) spell(word []byte, s *scratch) bool {
	s.symbols = s.symbols[:0]
	add := func(id int32, length int) {
		i := int32(len(s.symbols))
		s.symbols = append(s.symbols, symbol{id, int32(length), i - 1, i + 1, noToken})
	}
	unknown := 0 // The bytes of an unknown token that is held back. Python puts fallback bytes ahead of it.
	release := func() {
		if unknown > 0 {
			add(m.unknown, unknown)
		}
		unknown = 0
	}
	for at := 0; at < len(word); {
		_, size := utf8.DecodeRune(word[at:])
		s.spelling = s.spelling[:0]
		if at > 0 {
			s.spelling = append(s.spelling, m.prefix...)
		}
		s.spelling = append(s.spelling, word[at:at+size]...)
		at += size
		if at == len(word) {
			s.spelling = append(s.spelling, m.suffix...)
		}
		id, known := m.ids[string(s.spelling)]
		switch {
		case known:
			release()
			add(id, size)
		case m.bytes.cover(s.spelling):
			for _, b := range s.spelling {
				add(m.bytes[b], 1)
			}
		case m.dropUnknown:
		case m.unknown == noToken:
			return false
		case m.fuseUnknown:
			unknown += size
		default:
			release()
			unknown = size
		}
	}
	release()
	return true
}

// merge applies the earliest merge of the list, at its leftmost place, until none applies.
func (m *bpe) merge(s *scratch) {
	symbols, end := s.symbols, int32(len(s.symbols))
	consider := func(i int32) {
		if i < 0 {
			return
		}
		left := &symbols[i]
		left.becomes = noToken
		if left.next == end {
			return
		}
		if rank, ok := m.ranks[pairOf(left.id, symbols[left.next].id)]; ok {
			left.becomes = m.merged[rank]
			s.queue.push(pairOf(rank, i))
		}
	}
	for i := range end {
		consider(i)
	}
	for len(s.queue) > 0 {
		first := s.queue.pop()
		i := int32(uint32(first))
		left := &symbols[i]
		if left.becomes != m.merged[first>>32] {
			continue // One of the two has merged with another since.
		}
		right := &symbols[left.next]
		left.id, left.length, left.next = left.becomes, left.length+right.length, right.next
		right.becomes = noToken
		if left.next != end {
			symbols[left.next].previous = i
		}
		consider(left.previous)
		consider(i)
	}
}

// mergeQueue is a binary heap of pairs of a rank and a place. That of container/heap would allocate for each.
type mergeQueue []uint64

func (q *mergeQueue) push(x uint64) {
	*q = append(*q, x)
	heap, i := *q, len(*q)-1
	for ; i > 0 && heap[(i-1)/2] > x; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = x
}

func (q *mergeQueue) pop() uint64 {
	heap, n := *q, len(*q)-1
	least, x, i := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1] < heap[child] {
			child++
		}
		if heap[child] >= x {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *q = x, heap[:n]
	return least
}
