package chat

import "math"

// loop is the variable of that name. A loop's condition is tried on an item only when the item is needed, because
// the body may change what the condition reads.
type loop struct {
	items, pending []any
	admits         func(item any) bool // Nil if there is no condition.
	index          int
	last           any // The arguments of the last call of changed.
}

func (l *loop) has(index int) bool {
	if l.admits == nil {
		l.items = l.pending
		return index < len(l.items)
	}
	for index >= len(l.items) && len(l.pending) > 0 {
		item := l.pending[0]
		l.pending = l.pending[1:]
		if l.admits(item) {
			l.items = append(l.items, item)
		}
	}
	return index < len(l.items)
}

func (l *loop) length() int {
	l.has(math.MaxInt)
	return len(l.items)
}

func (l *loop) attribute(name string) any {
	switch name {
	case "index":
		return l.index + 1
	case "index0":
		return l.index
	case "revindex":
		return l.length() - l.index
	case "revindex0":
		return l.length() - l.index - 1
	case "first":
		return l.index == 0
	case "last":
		return !l.has(l.index + 1)
	case "length":
		return l.length()
	case "depth":
		return 1
	case "depth0":
		return 0
	case "previtem":
		if l.index > 0 {
			return l.items[l.index-1]
		}
	case "nextitem":
		if l.has(l.index + 1) {
			return l.items[l.index+1]
		}
	case "cycle":
		return function(func(_ *render, a arguments) any {
			if len(a.values) == 0 || a.names != nil {
				invalid("cycle takes the values to cycle through")
			}
			return a.values[l.index%len(a.values)]
		})
	case "changed":
		return function(func(r *render, a arguments) any {
			last := l.last
			l.last = tupleOf(a.values...)
			return !r.equal(last, l.last)
		})
	}
	return undefined{name}
}
