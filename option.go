package weft

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// CompileOption is an option of [Compile] and [Graph.Compile].
type CompileOption interface{ adjust(*target) }

// target is what the options of a compilation come to.
type target struct {
	device device.Device // Nil if none was chosen.
	shared *compile.Shared
	err    error
}

func targetOf(opts []CompileOption) target {
	t := target{shared: compile.NewShared()}
	for _, o := range opts {
		if o != nil {
			o.adjust(&t)
		}
	}
	return t
}

type on struct{ device *Device }

func (o on) adjust(t *target) {
	d, err := o.device.open()
	t.device, t.err = d, cmp.Or(t.err, err)
}

// On compiles for a device. Inputs on the host are moved there, and outputs stay there.
func On(d *Device) CompileOption { return on{d} }

type noWinograd struct{}

func (noWinograd) adjust(t *target) { t.shared.NoWinograd = true }

// NoWinograd makes each output of a convolution depend on its own window alone.
//
// Without it, a large convolution with three taps and constant weights computes four
// neighbouring outputs together, in about half the time. Their rounding error then
// follows the largest input of all four windows. Use it for data with outliers, such
// as a value of -3.4e38 or NaN that marks a missing pixel.
func NoWinograd() CompileOption { return noWinograd{} }

// RunOption is an option of one run of a [Func] or a [Program].
type RunOption interface{ adjust(*compile.Options) }

// Timing is the time that one step of a run took.
type Timing struct {
	Ops      []string // The ops that were fused into the step.
	Source   string   // The [Node.Source] of the first of them.
	Duration time.Duration
	// OnHost says that a program on a GPU needed the CPU for the step, because the
	// op has no GPU kernel or because what follows depends on its operands' values.
	OnHost bool
}

type profile struct{ steps *[]Timing }

func (p profile) adjust(o *compile.Options) {
	if p.steps != nil {
		o.Profile = func(t compile.Timing) {
			*p.steps = append(*p.steps, Timing{Ops: t.Ops, Source: t.Where, Duration: t.Time, OnHost: t.OnHost})
		}
	}
}

// Profile appends the time of each step of the run to *steps. On a GPU it waits
// for each step, so the run as a whole is slower.
func Profile(steps *[]Timing) RunOption { return profile{steps} }

type donation struct{ tensors []*Tensor }

func (d donation) adjust(o *compile.Options) {
	if len(d.tensors) == 0 {
		o.DonatesAll = true
		return
	}
	earlier := o.Donated
	o.Donated = func(v *graph.Value) bool {
		return slices.Contains(d.tensors, tensor(v)) || earlier != nil && earlier(v)
	}
}

// Donate gives the memory of some inputs to the run. Without arguments, or with an
// empty list, it gives that of all.
//
// An output that updates a donated input, as [Tensor.With] does, is written in place.
// One that continues it, as [Concat] does, grows like a Go slice: it has spare
// capacity, which a later run uses if that output is donated in turn. Such an output
// may not be dense, so read it with [ToSlice] rather than [View]. To go on from its
// first positions only, pass a slice of it, and donate both the slice and the whole.
//
// The elements of a donated tensor, and of its views, are unspecified afterwards,
// even if the run fails. Donation never changes a result: where it does not apply, as
// for memory that two inputs share, the run copies as usual.
func Donate(inputs ...*Tensor) RunOption { return donation{inputs} }

func runOptions(opts []RunOption, into []*graph.Value) compile.Options {
	if len(opts) == 0 {
		return compile.Options{Into: into}
	}
	options := &compile.Options{Into: into}
	for _, o := range opts {
		if o != nil {
			o.adjust(options)
		}
	}
	return *options
}
