package compile

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// readers counts the operands that read each buffer.
func readers(steps []*step) map[*buffer]int {
	count := map[*buffer]int{}
	for _, s := range steps {
		read := s.buffers
		if s.chain == nil {
			read = read[1:]
		}
		for _, buf := range read {
			count[buf]++
		}
	}
	return count
}

// fuseEpilogues merges each product into the elementwise step that alone reads
// it, which then runs on each tile while that is in cache.
func fuseEpilogues(steps []*step) []*step {
	reads := readers(steps)
	products := map[*buffer]int{}
	for i, s := range steps {
		if out := s.buffers[0]; out.product && out.role == temporary && reads[out] == 1 {
			products[out] = i
		}
		if s.task.Kind != device.Map {
			continue
		}
		latest, operand := -1, 0
		for j, buf := range s.buffers[1:] {
			if at, ok := products[buf]; ok && at > latest {
				latest, operand = at, j+1
			}
		}
		if latest < 0 {
			continue
		}
		switch fused := withEpilogue(steps[latest], s, operand); {
		case fused == nil:
		case !steps[latest].condenses():
			steps[latest], steps[i] = nil, fused
		case s.mayPrecede(steps[latest+1 : i]):
			steps[latest], steps[i] = fused, nil
		}
	}
	return slices.DeleteFunc(steps, func(s *step) bool { return s == nil })
}

// condenses reports whether the step is a matrix product that makes a small result of
// a large temporary. Put off, it would leave the chain that spares storing that.
func (s *step) condenses() bool {
	const ratio = 8
	out, left := s.buffers[0], s.buffers[1]
	large := left.role == temporary && left.bytes() > maxBlockBytes
	return s.task.Kind == device.MatMul && !s.packed && large && left.size/ratio > out.size
}

// mayPrecede reports whether the step can run before some earlier ones, of which any may be nil.
func (s *step) mayPrecede(earlier []*step) bool {
	out := s.buffers[0]
	uses := func(buf *buffer) bool { return slices.Contains(s.buffers, buf) }
	conflicts := func(e *step) bool {
		if e == nil {
			return false
		}
		return out.within != nil || slices.Contains(e.buffers, out) || slices.ContainsFunc(e.writes(), uses)
	}
	return !slices.ContainsFunc(earlier, conflicts)
}

// withEpilogue returns the step that does both a product and the Map that reads
// it as the given operand, or nil if they do not line up.
func withEpilogue(product, m *step, operand int) *step {
	result, read := product.task.Operands[0], m.task.Operands[operand]
	if read.Size() != result.Size() || len(m.buffers)+len(product.buffers)-2 > kernel.MaxOperands ||
		m.task.Program.HasStrings() {
		return nil
	}
	// The Map may see the product through reshapes and transposes. In the order of
	// memory, the two differ at most by a reshape.
	from, to := read.Order(), result.Order()
	operands := make([]array.Array, len(m.task.Operands))
	for i, a := range m.task.Operands {
		l, ok := a.Permute(from).Reshape(shape.Pick(result.Shape, to))
		if !ok {
			return nil
		}
		operands[i] = a.View(l.Permute(op.Inverse(to)))
	}
	if !operands[operand].Equal(result.Layout) {
		return nil
	}
	task := *product.task
	task.Program = withInputFirst(m.task.Program, operand-1)
	task.Operands = aroundFactors(task.Operands, operands, operand)
	return &step{
		task:    &task,
		packed:  product.packed,
		buffers: aroundFactors(product.buffers, m.buffers, operand),
		origins: slices.Concat(product.origins, m.origins),
	}
}

// aroundFactors joins the operands of a product and of the Map that reads it as one of its own.
func aroundFactors[T any](product, m []T, read int) []T {
	return slices.Concat(m[:1], product[1:3], m[1:read], m[read+1:], product[3:])
}

// withInputFirst returns p with one of its inputs moved to the front.
func withInputFirst(p *kernel.Program, first int) *kernel.Program {
	if first == 0 {
		return p
	}
	moved, _ := fusions.GetOrMake(fmt.Sprint("first ", p.Serial, first), func() (*kernel.Program, error) {
		var b kernel.Builder
		inputs := make([]kernel.Value, len(p.Inputs))
		inputs[first] = b.InputOf(p, first)
		for i := range p.Inputs {
			if i != first {
				inputs[i] = b.InputOf(p, i)
			}
		}
		return b.Finish(b.Inline(p, inputs, nil), p.Output), nil
	})
	return moved
}
