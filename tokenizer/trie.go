package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// trie finds the keys that a text starts with. Node 0 is the root, and as nobody's child it also means none.
type trie struct {
	nodes  []trieNode
	labels []byte     // The byte that leads to each node.
	top    [256]int32 // The root's children.
}

type trieNode struct {
	first, end int32 // Its children.
	value      int32 // It is -1 unless a key ends here.
}

func newTrie(values map[string]int32) *trie {
	type entry struct {
		head  uint64 // The start of the key, which spares most comparisons a visit to its bytes.
		key   string
		value int32
	}
	entries := make([]entry, 0, len(values))
	for key, value := range values {
		var head [8]byte
		copy(head[:], key)
		entries = append(entries, entry{binary.BigEndian.Uint64(head[:]), key, value})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return strings.Compare(a.key, b.key)
	})

	// Published vocabularies have two to four nodes for each key.
	t := &trie{nodes: make([]trieNode, 1, 1+3*len(entries)), labels: make([]byte, 1, 1+3*len(entries))}
	t.nodes[0].value = -1
	// Each job is a node that has no children yet, with the entries below it.
	type job struct{ node, depth, start, end int }
	for jobs := []job{{end: len(entries)}}; len(jobs) > 0; {
		j := jobs[len(jobs)-1]
		jobs = jobs[:len(jobs)-1]
		if j.start < j.end && len(entries[j.start].key) == j.depth {
			t.nodes[j.node].value = entries[j.start].value
			j.start++
		}
		t.nodes[j.node].first = int32(len(t.nodes))
		for start := j.start; start < j.end; {
			label, end := entries[start].key[j.depth], start+1
			for end < j.end && entries[end].key[j.depth] == label {
				end++
			}
			if j.node == 0 {
				t.top[label] = int32(len(t.nodes))
			}
			jobs = append(jobs, job{len(t.nodes), j.depth + 1, start, end})
			t.nodes, t.labels = append(t.nodes, trieNode{value: -1}), append(t.labels, label)
			start = end
		}
		t.nodes[j.node].end = int32(len(t.nodes))
	}
	return t
}

func (t *trie) child(node int32, label byte) int32 {
	if node == 0 {
		return t.top[label]
	}
	n := t.nodes[node]
	i := bytes.IndexByte(t.labels[n.first:n.end], label)
	if i < 0 {
		return 0
	}
	return n.first + int32(i)
}

// longest returns the value and length of the longest key that text starts with. The length is 0 if there is none.
func (t *trie) longest(text []byte) (value int32, length int) {
	node := int32(0)
	for i, b := range text {
		node = t.child(node, b)
		if node == 0 {
			break
		}
		if v := t.nodes[node].value; v >= 0 {
			value, length = v, i+1
		}
	}
	return value, length
}
