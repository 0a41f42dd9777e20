package gpu

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// job is the launches that carry out a task.
type job struct {
	device *Device
	// A launch names its memory by slots: first the task's operands, then scratch.
	operands int
	scratch  []int // In bytes.
	launches []launch
}

type launch struct {
	slots []int
	queue func(pointers []Memory) error
}

// operand is an array whose storage is a slot of a job.
type operand struct {
	shape.Layout
	dtype  dtype.Type
	slot   int
	shared bool // It is in the memory of a group instead.
	// position says that its elements are its own offsets, and that it has no storage.
	position bool
}

func operandsOf(t *device.Task) []operand {
	operands := make([]operand, len(t.Operands))
	for i, a := range t.Operands {
		operands[i] = operand{Layout: a.Layout, dtype: a.DType, slot: i, position: t.Positions().Has(i)}
	}
	return operands
}

// space returns the qualifier for a pointer to the operand.
func (o operand) space() string {
	if o.shared {
		return "LOCAL"
	}
	return "GLOBAL"
}

// errNoKernel is for a task that the device cannot run.
var errNoKernel = errors.New("no kernel")

// Prepare implements [device.Device].
func (d *Device) Prepare(t *device.Task) (device.Runner, error) {
	j := &job{device: d, operands: len(t.Operands)}
	if t.Operands[0].Size() == 0 {
		return j, nil
	}
	err := j.plan(t)
	if errors.Is(err, errNoKernel) {
		return &detour{d, t}, nil
	}
	return j, err
}

func (j *job) plan(t *device.Task) error {
	operands := operandsOf(t)
	if slices.ContainsFunc(operands, func(o operand) bool { return o.dtype == dtype.String || o.dtype.IsFloat8() }) {
		return errNoKernel
	}
	switch t.Kind {
	case device.Map:
		return j.planMap(t.Program, operands)
	case device.Reduce:
		return j.planReduce(t.Program, t.Fold, operands)
	case device.MatMul:
		return j.planMatMul(t.Program, operands)
	case device.Conv:
		return j.planProduct(t.Program, problemOf(t.Window, operands))
	case device.Gather:
		return j.planGather(t.Indexed, operands)
	case device.Scatter:
		return j.planScatter(t, operands)
	default:
		return errNoKernel
	}
}

// temporary returns a dense operand in memory that lasts for one run.
func (j *job) temporary(t dtype.Type, dims []int) operand {
	j.scratch = append(j.scratch, shape.Size(dims)*t.Size())
	return operand{Layout: shape.Dense(dims), dtype: t, slot: j.operands + len(j.scratch) - 1}
}

// add appends a launch of the source.
func (j *job) add(s *source, groups int) error {
	e := j.device.engine
	s.mustHold(groups * GroupSize)
	arguments := s.arguments()
	if len(arguments)+8*(len(s.parameters)+2) > e.info.MaxArguments || !e.info.Float64 && s.hasFloat64() {
		return errNoKernel
	}
	k, err := e.compile(s)
	if err != nil {
		return err
	}
	slots := make([]int, len(s.parameters))
	for i, o := range s.parameters {
		slots[i] = o.slot
	}
	canFail, indexed := s.canFail, s.indexed
	j.launches = append(j.launches, launch{slots, func(pointers []Memory) error {
		defer runtime.KeepAlive(k)
		if err := e.driver.Launch(k.Kernel, groups, append(pointers, e.failure), arguments); err != nil || !canFail {
			return err
		}
		return e.takeFailure(indexed)
	}})
	return nil
}

// Run implements [device.Runner].
func (j *job) Run(ctx context.Context, data []array.Storage) error {
	if err := ctx.Err(); err != nil || len(j.launches) == 0 {
		return err
	}
	data = slices.Clip(data)
	for _, bytes := range j.scratch {
		b, err := j.device.newBuffer(bytes)
		if err != nil {
			return err
		}
		defer b.Release()
		data = append(data, array.Storage{Remote: b})
	}
	for _, l := range j.launches {
		used := make([]array.Storage, len(l.slots))
		for i, slot := range l.slots {
			used[i] = data[slot]
		}
		if err := j.device.with(used, l.queue); err != nil {
			return err
		}
	}
	return nil
}

// compiled is a kernel that is unloaded once nothing refers to it.
type compiled struct{ Kernel }

func (e *engine) compile(s *source) (*compiled, error) {
	return e.kernels.GetOrMake(s.key(), func() (*compiled, error) {
		handle, err := e.driver.Compile(s.text())
		if err != nil {
			return nil, err
		}
		k := &compiled{handle}
		runtime.AddCleanup(k, func(handle Kernel) {
			// A device that fails here fails its next caller too.
			_ = e.with(nil, func([]Memory) error { return errors.Join(e.driver.Wait(), e.driver.Unload(handle)) })
		}, handle)
		return k, nil
	})
}

// A kernel reports a failure in two int64s: a code, and then the index if the
// code is badIndex. Any other code but zero is a [kernel.Routine] that can fail.
const (
	failureSize = 16
	badIndex    = -1
)

func (e *engine) clearFailure() error { return e.driver.Write(e.failure, 0, make([]byte, failureSize)) }

// takeFailure waits for the last launch, which indexes an axis of the given size
// if it indexes any, and returns what it reported.
func (e *engine) takeFailure(size int) error {
	report := make([]byte, failureSize)
	if err := e.driver.Read(report, e.failure, 0); err != nil {
		return err
	}
	code := int64(binary.LittleEndian.Uint64(report))
	if code == 0 {
		return nil
	}
	if err := e.clearFailure(); err != nil {
		return err
	}
	if code == badIndex {
		return device.IndexError(int64(binary.LittleEndian.Uint64(report[8:])), size)
	}
	return kernel.Routine(code).Failure()
}
