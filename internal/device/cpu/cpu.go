// Package cpu is the host's devices, "cpu" and "portable". It plans loops, cuts
// them into cache-sized tiles and spreads those over the cores. The two devices
// differ only in the backend that makes their innermost kernels.
//
// How a task is cut depends on its shapes alone wherever that affects rounding,
// so no result depends on the number of threads.
package cpu

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/base/parallel"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Device is a host device.
type Device struct {
	name    string
	kernels *kernels
	threads int // Zero follows GOMAXPROCS.
	budget  *memory.Budget
	err     error // Why the default device, which nobody opens, refuses all work.
}

func init() {
	device.Register("cpu", device.Driver{Open: func(_ int, opts device.Options) (device.Device, error) {
		k, err := nativeKernels()
		if err != nil {
			return nil, err
		}
		return open("cpu", k, opts), nil
	}})
	device.Register("portable", device.Driver{Open: func(_ int, opts device.Options) (device.Device, error) {
		return open("portable", portableKernels(), opts), nil
	}})
}

func open(name string, k *kernels, opts device.Options) *Device {
	limit := opts.MemoryLimit
	if limit == 0 {
		limit = memory.Available()
	}
	return &Device{name: name, kernels: k, threads: opts.Threads, budget: memory.NewBudget(limit)}
}

// Name implements [device.Device].
func (d *Device) Name() string { return d.name }

// Describe implements [device.Device].
func (d *Device) Describe() string {
	threads := runtime.GOMAXPROCS(0)
	if d.threads > 0 {
		threads = min(threads, d.threads)
	}
	return fmt.Sprintf("%s, threads: %d", d.kernels.Name(), threads)
}

// Admit implements [device.Device]. Every tensor passes here, so it is also where a broken default device refuses work.
func (d *Device) Admit(t dtype.Type, n int) error {
	if bytes := int64(n) * int64(t.Size()); bytes > d.budget.Limit() {
		return fault.New(fault.Limit, "%d elements of %s need %s, and the memory limit is %s",
			n, t, memory.Format(bytes), memory.Format(d.budget.Limit()))
	}
	return d.err
}

// Alloc implements [device.Device].
func (d *Device) Alloc(t dtype.Type, n int) (storage array.Storage, err error) {
	err = d.allocate(t, n, func() unsafe.Pointer {
		storage = array.Alloc(t, n)
		return storage.Ptr
	})
	return storage, err
}

// allocate calls get if there is room for n elements, which count for as long as its result lives.
func (d *Device) allocate(t dtype.Type, n int, get func() unsafe.Pointer) error {
	if err := d.Admit(t, n); err != nil {
		return err
	}
	if bytes := int64(n) * int64(t.Size()); !d.budget.Allocate(bytes, get) {
		return fault.New(fault.Limit, "%d elements of %s need %s, which is more than is left of the memory limit of %s",
			n, t, memory.Format(bytes), memory.Format(d.budget.Limit()))
	}
	return nil
}

// Afford implements [device.Host].
func (d *Device) Afford(bytes int) error {
	if !d.budget.Fits(int64(bytes)) {
		return d.errNoRoom(int64(bytes))
	}
	return nil
}

func (d *Device) errNoRoom(bytes int64) error {
	return fault.New(fault.Limit, "%s are needed, which is more than is left of the memory limit of %s",
		memory.Format(bytes), memory.Format(d.budget.Limit()))
}

// Prepare implements [device.Device].
func (d *Device) Prepare(t *device.Task) (device.Runner, error) {
	s, err := d.plan(t)
	if m, ok := s.(*mapping); ok && m.isOneCall() {
		return m.asOneCall(t.Program), nil
	}
	return &runner{d, s}, err
}

// Serial implements [device.Host].
func (d *Device) Serial() device.Host {
	serial := *d
	serial.threads = 1
	return &serial
}

// Executor implements [device.Host].
func (d *Device) Executor(ctx context.Context) device.Executor { return d.executor(ctx) }

// step is a planned task.
type step interface {
	run(x executor, data []array.Storage) error
}

type runner struct {
	device *Device
	step   step
}

func (r *runner) Run(ctx context.Context, data []array.Storage) error {
	return r.step.run(r.device.executor(ctx), data)
}

func (d *Device) plan(t *device.Task) (step, error) {
	if t.Operands[0].Size() == 0 {
		return nothing{}, nil
	}
	switch t.Kind {
	case device.Map:
		return planMapping(d.kernels, t), nil
	case device.Reduce:
		return d.planReduction(t), nil
	case device.MatMul, device.Conv:
		return d.planAnyProduct(t)
	case device.Gather, device.Scatter:
		if t.NeedsTotals() {
			return planScatterSum(t), nil
		}
		return planIndexed(t), nil
	default:
		return routine{t}, nil
	}
}

type nothing struct{}

func (nothing) run(executor, []array.Storage) error { return nil }

type routine struct{ task *device.Task }

func (r routine) run(x executor, data []array.Storage) error {
	operands := make([]array.Array, len(data))
	for i, a := range r.task.Operands {
		a.Storage = data[i]
		operands[i] = a
	}
	return r.task.Routine(x, operands)
}

// executor is the context, the threads and the memory of one run of a step.
type executor struct {
	ctx     context.Context
	threads int
	device  *Device
}

func (d *Device) executor(ctx context.Context) executor {
	if d.threads == 0 {
		return executor{ctx, maxThreads, d}
	}
	return executor{ctx, d.threads, d}
}

const (
	maxThreads = 1 << 10
	// chunkTime is the work, in nanoseconds, that a thread claims at once.
	chunkTime = 20_000
)

func (x executor) Context() context.Context { return x.ctx }

func (x executor) Backend() kernel.Backend { return x.device.kernels.Backend }

func (x executor) Do(t *device.Task) error { return x.device.Do(x.ctx, t) }

func (x executor) Reserve(count, size int, allocate func() unsafe.Pointer) error {
	bytes := int64(math.MaxInt64)
	if int64(count) <= bytes/int64(max(size, 1)) {
		bytes = int64(count) * int64(size)
	}
	if !x.device.budget.Allocate(bytes, allocate) {
		return x.device.errNoRoom(bytes)
	}
	return nil
}

func (x executor) For(n, cost int, body func(lo, hi int) error) error {
	return x.split(n, float64(cost), body)
}

// inline reports whether n items of this cost are best run by a plain call, which
// spares the closure that split takes.
func (x executor) inline(n int, cost float64) bool {
	work := float64(n) * cost
	return n == 1 || work <= chunkTime/8 || x.threads == 1 && work < 4*chunkTime
}

// split is For with a cost that may be under a nanosecond.
func (x executor) split(n int, cost float64, body func(lo, hi int) error) error {
	work := float64(n) * cost
	each := max(1, int(min(float64(n), min(chunkTime, max(work/32, chunkTime/8))/cost)))
	if n <= each {
		return body(0, n)
	}
	return parallel.For(x.ctx, x.threads, ceilDiv(n, each), time.Duration(min(work, 1e15)), func(chunk int) error {
		return body(chunk*each, min(n, (chunk+1)*each))
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// divide returns a/b and a%b, and spares the division where a is less than b.
func divide(a, b int) (quotient, remainder int) {
	if a < b {
		return 0, a
	}
	return a / b, a % b
}

func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// evenBlock returns the least block size, a multiple of unit, that cuts n into
// as few blocks as limit does.
func evenBlock(n, limit, unit int) int {
	if n <= limit {
		return n
	}
	return roundUp(ceilDiv(n, ceilDiv(n, max(unit, limit/unit*unit))), unit)
}
