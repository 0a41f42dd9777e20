package chat

import "strings"

// block is statements with variables of their own: the template, one turn of a loop, or the body of a macro.
type block struct {
	body statement
	// mentioned holds the names that the block itself reads or sets.
	mentioned map[string]bool
	// fresh lists those that it sets, outside any if, before it reads them. Unless an enclosing block mentions
	// one too, Jinja2 hides the caller's variable of that name from the start of the block.
	fresh []string
}

type scope struct {
	block  *block // Nil for the caller's variables, and for those of a loop's condition.
	values map[string]any
	parent *scope
}

func (r *render) lookup(name string) any {
	for s := r.scope; s != nil; s = s.parent {
		r.spend(1+len(name), 1)
		if value, ok := s.values[name]; ok {
			return value
		}
	}
	if f, ok := globals[name]; ok {
		return f
	}
	return undefined{name}
}

// push opens a scope, which the caller closes by restoring the one before.
func (r *render) push(b *block) {
	r.spend(8, valueCost)
	r.scope = &scope{block: b, values: map[string]any{}, parent: r.scope}
}

func (r *render) set(name string, value any) {
	r.spend(len(name)+valueCost, 1)
	r.scope.values[name] = value
}

// run runs a block in a new scope, after bind, which may be nil, has set its parameters.
func (r *render) run(b *block, bind func()) flow {
	outer := r.scope
	r.push(b)
	for _, name := range b.fresh {
		s := outer
		for ; s != nil && (s.block == nil || !s.block.mentioned[name]); s = s.parent {
			r.spend(1+len(name), 1)
		}
		if s == nil {
			r.set(name, undefined{name})
		}
	}
	if bind != nil {
		bind()
	}
	next := b.body(r)
	r.scope = outer
	return next
}

// capture is run for the block's text.
func (r *render) capture(b *block, bind func()) (string, flow) {
	outer := r.out
	r.out = new(strings.Builder)
	next := r.run(b, bind)
	text := r.out.String()
	r.out = outer
	return text, next
}
