package gpu

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

func (j *job) planMap(p *kernel.Program, operands []operand) error {
	axes := sortedBy(axesOf(operands[0].Shape, operands), outputStep)
	if len(axes) != 1 || axes[0].size <= smallTask {
		return j.addMap(p, operands, axes)
	}
	// The end of an odd length is left to a second launch, so that the rest is packed.
	whole := axes[0]
	odd := whole.size % laneCount(whole, operands)
	if err := j.addMap(p, operands, []axis{{whole.size - odd, whole.stride}}); err != nil || odd == 0 {
		return err
	}
	operands = slices.Clone(operands)
	for i := range operands {
		operands[i].Offset += (whole.size - odd) * whole.stride[i]
	}
	return j.addMap(p, operands, []axis{{odd, whole.stride}})
}

func (j *job) addMap(p *kernel.Program, operands []operand, axes []axis) error {
	s := newSource(operands, countOf(axes))
	l := oneLane(operands)
	if !s.small {
		l, axes = spread(operands, axes, nil)
	}
	groups := s.thread(countOf(axes))
	s.walk("e", "o", "i", axes)
	s.store(l, "e", s.call(p, s.loadInputs(l, "e")...))
	return j.add(s, groups)
}

// maxLiteral is the most bytes that are uploaded as the arguments of a kernel. A
// copy would wait for the queue, as every eager op with a Go number then would.
const maxLiteral = 64

// storeLiteral fills the start of a new buffer, whose block has room for maxLiteral bytes.
func (d *Device) storeLiteral(dst array.Storage, data []byte) error {
	var padded [maxLiteral]byte
	copy(padded[:], data)
	s := newSource([]operand{{dtype: dtype.Uint32}}, 1)
	groups := s.thread(1)
	for i := range maxLiteral / 4 {
		s.line("p0[%d] = %s;", i, s.arg(int(binary.LittleEndian.Uint32(padded[4*i:]))))
	}
	s.wide = false // The arguments are only copied.
	j := &job{device: d, operands: 1}
	if err := j.add(s, groups); err != nil {
		return err
	}
	return j.Run(context.Background(), []array.Storage{dst})
}
