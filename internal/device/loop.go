package device

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
)

// LoopFuser is a [Host] that can run many steps of a small loop as one task.
type LoopFuser interface {
	// FuseLoop returns nil if the tasks are better run one after another.
	FuseLoop(l *Loop) (FusedLoop, error)
}

// Loop is tasks that run in order, again and again.
type Loop struct {
	Stages  []Stage // Without strides.
	Buffers []LoopBuffer
	// While says that buffer 0 is a carried bool, and that steps are taken only while it holds.
	While bool
}

// LoopBuffer is a block of memory as one step of a [Loop] sees it.
type LoopBuffer struct {
	Role  LoopRole
	DType dtype.Type
	Size  int // The elements of one that is carried or stacked, which is dense.
	Next  int // The buffer in which a step leaves the next value of one that is carried.
	// Data returns the elements of one that is known. It may have to compute them.
	Data func() (array.Storage, error)
}

// LoopRole says where the elements of a [LoopBuffer] come from, and where they go.
type LoopRole uint8

// The roles. A runner has memory for those from Fixed on.
const (
	Local   LoopRole = iota // It lasts for one step, or is a position.
	Known                   // It is the same in every run.
	Fixed                   // It is the same in every step.
	Carried                 // It holds the first value before a run, and the last one afterwards.
	Sliced                  // Each step reads another.
	Stacked                 // Each step writes another.
)

// FusedLoop is a [Loop] that is ready for any number of steps.
type FusedLoop interface {
	// Runner returns the runner for so many steps, which a While ignores. It finds
	// each buffer that has memory by the walk of the same number.
	Runner(walks []Walk, steps int) Runner
	// Bytes estimates the memory that the loop keeps.
	Bytes() int
}

// Walk is where a buffer lies in the storage that a runner takes.
type Walk struct {
	Operand       int
	Start, Stride int // The bytes to it in the first step, and from one step to the next.
}
