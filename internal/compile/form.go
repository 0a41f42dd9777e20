package compile

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// form is how a value can be had: from memory, or by elementwise work that has
// not been scheduled yet. It is immutable, and broadcasts to whatever uses it.
type form struct {
	// In memory:
	buffer *buffer
	layout shape.Layout

	// Otherwise:
	program *kernel.Program
	args    []*form
	origin  *graph.Node

	reads []*form // The distinct forms in memory that it is made from.
	cost  int
}

func leaf(buf *buffer, l shape.Layout) *form {
	f := &form{buffer: buf, layout: l}
	f.reads = []*form{f}
	return f
}

func compute(p *kernel.Program, origin *graph.Node, args []*form) *form {
	f := &form{program: p, args: args, origin: origin, cost: p.Cost() - len(args) - 1}
	f.cost = max(f.cost, 1)
	for _, arg := range args {
		f.cost += arg.cost
		for _, read := range arg.reads {
			if f.find(read) < 0 {
				f.reads = append(f.reads, read)
			}
		}
	}
	return f
}

// find returns the position in f.reads of the memory that read stands for, or -1.
func (f *form) find(read *form) int {
	return slices.IndexFunc(f.reads, func(r *form) bool {
		return r.buffer == read.buffer && r.layout.Equal(read.layout)
	})
}

// extent returns the number of distinct elements of a form in memory.
func (f *form) extent() int {
	n := 1
	for i, size := range f.layout.Shape {
		if f.layout.Strides[i] != 0 {
			n *= size
		}
	}
	return n
}

// maxCost bounds a kernel's code, and the work that fusion can repeat.
const maxCost = 800

// fits reports whether one kernel can compute the form.
func (f *form) fits() bool {
	streams := 1
	for _, read := range f.reads {
		if read.extent() > 1 {
			streams++
		}
	}
	return streams <= kernel.MaxStreams && len(f.reads) < kernel.MaxOperands && f.cost <= maxCost
}

// largest returns the read with the most elements; of equals, the first.
func (f *form) largest() *form {
	return slices.MaxFunc(f.reads, func(a, b *form) int { return a.extent() - b.extent() })
}

// viewed returns the form, of shape dims, under a view. A view of elementwise
// work is that work on views, so it is the reads that change.
func (f *form) viewed(dims []int, view func(shape.Layout) (shape.Layout, bool)) (*form, bool) {
	done := map[*form]*form{}
	ok := true
	var walk func(f *form) *form
	walk = func(f *form) *form {
		switch {
		case done[f] != nil:
		case f.buffer != nil:
			l, possible := view(f.layout.BroadcastTo(dims))
			done[f], ok = leaf(f.buffer, l), ok && possible
		default:
			args := make([]*form, len(f.args))
			for i, arg := range f.args {
				args[i] = walk(arg)
			}
			done[f] = compute(f.program, f.origin, args)
		}
		return done[f]
	}
	return walk(f), ok
}

// fusions keeps fused programs by their structure, since a model repeats a few
// of them in every layer and for every shape.
var fusions = cache.New[string, *kernel.Program](1024)

// fuse returns the one program that computes the form from its reads, and the
// nodes that went into it.
func (f *form) fuse(out dtype.Type) (*kernel.Program, []*graph.Node) {
	// Each form gets a position: first the reads, then the work, operands first.
	key := []byte{byte(out)}
	for _, read := range f.reads {
		key = append(key, byte(read.buffer.dtype))
		if read.buffer.role == positions {
			key = append(key, 0xff)
		}
	}
	key = append(key, byte(dtype.Invalid))
	var work []*form
	var operands [][]int
	var origins []*graph.Node
	var position func(g *form) int
	position = func(g *form) int {
		if g.buffer != nil {
			return f.find(g)
		}
		if i := slices.Index(work, g); i >= 0 {
			return len(f.reads) + i
		}
		args := make([]int, len(g.args))
		for i, arg := range g.args {
			args[i] = position(arg)
		}
		key = binary.AppendUvarint(key, g.program.Serial)
		for _, arg := range args {
			key = binary.AppendUvarint(key, uint64(arg))
		}
		origins = append(origins, g.origin)
		if g.program.CanFail() {
			origins = slices.Insert(origins, 0, g.origin) // A failure is laid on the first.
		}
		work, operands = append(work, g), append(operands, args)
		return len(f.reads) + len(work) - 1
	}
	result := position(f)
	program, _ := fusions.GetOrMake(string(key), func() (*kernel.Program, error) {
		var b kernel.Builder
		var values []kernel.Value
		for _, read := range f.reads {
			if read.buffer.role == positions {
				values = append(values, b.Position())
			} else {
				values = append(values, b.Input(read.buffer.dtype))
			}
		}
		for i, g := range work {
			args := make([]kernel.Value, len(operands[i]))
			for j, arg := range operands[i] {
				args[j] = values[arg]
			}
			values = append(values, b.Inline(g.program, args, nil))
		}
		return b.Finish(values[result].Cast(f.dtype(), out), out), nil
	})
	return program, origins
}

func (f *form) dtype() dtype.Type {
	if f.buffer != nil {
		return f.buffer.dtype
	}
	return f.program.Output
}
