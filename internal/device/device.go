// Package device is the contract between the engine and the things that
// compute: a few kinds of [Task], and the [Device] that runs them.
package device

import (
	"context"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/kernel"
)

// Device owns memory and runs tasks. It is safe for concurrent use.
type Device interface {
	// Name is what the device was opened by, such as "cpu" or "cuda:1".
	Name() string
	// Describe tells people what the device is, with its instruction set.
	Describe() string
	// Admit returns an error if the device could never hold n elements.
	Admit(t dtype.Type, n int) error
	// Alloc returns uncleared memory for n elements.
	Alloc(t dtype.Type, n int) (array.Storage, error)
	// Do runs a task once, on the storage that its operands carry.
	Do(ctx context.Context, t *Task) error
	// Prepare readies a task to run many times. It ignores the operands' storage.
	Prepare(t *Task) (Runner, error)
}

// Host is a device that works in the process's own memory. Storage is an address
// there, so a caller may move an operand by moving its address.
type Host interface {
	Device
	// Afford returns an error unless so many bytes can be allocated now, beside
	// those that are in use.
	Afford(bytes int) error
	// Serial returns the device limited to one thread, for tasks that run inside a
	// parallel loop.
	Serial() Host
	// Executor returns the device's threads, for loops of the caller's own.
	Executor(ctx context.Context) Executor
	// MakeDefault makes it the device for work that has not been given one.
	MakeDefault()
}

// Remote is a device whose memory is not the host's. Its storage is a [Buffer],
// except that strings stay on the host. It queues tasks, and takes no Weights.
type Remote interface {
	Device
	// Upload copies a dense host array to the device.
	Upload(a array.Array) (array.Array, error)
	// Download copies a dense array of the device to the host.
	Download(a array.Array) (array.Array, error)
	// Wait returns when the tasks that were queued before it have finished.
	Wait() error
}

// Buffer is the memory of a [Remote] device.
type Buffer interface {
	// Release frees the memory without waiting for the collector. Tasks that have
	// been queued are not affected, and later ones fail.
	Release()
	// Err returns an error if the memory has been released.
	Err() error
}

// Release releases storage if it is a [Buffer].
func Release(s array.Storage) {
	if b, ok := s.Remote.(Buffer); ok {
		b.Release()
	}
}

// Released returns an error if storage is a [Buffer] that has been released.
func Released(s array.Storage) error {
	if b, ok := s.Remote.(Buffer); ok {
		return b.Err()
	}
	return nil
}

// Wait returns when d has finished its tasks, which a host device always has.
func Wait(d Device) error {
	if remote, ok := d.(Remote); ok {
		return remote.Wait()
	}
	return nil
}

// Detour is the runner of a task for which a [Remote] device has no kernel. It
// copies the operands to the host, and the output back.
type Detour interface {
	Runner
	OnHost()
}

// Runner is a prepared task. It is safe for concurrent use.
type Runner interface {
	// Run takes the storage of each operand, in the task's order.
	Run(ctx context.Context, data []array.Storage) error
}

// New returns a dense, uncleared array on d.
func New(d Device, t dtype.Type, dims []int) (array.Array, error) {
	storage, err := d.Alloc(t, shape.Size(dims))
	return array.Array{DType: t, Layout: shape.Dense(dims), Storage: storage}, err
}

// Copy returns the task that broadcasts and casts src into dst. Both are complex, or neither is.
func Copy(dst, src array.Array) *Task {
	if dst.DType.IsComplex() {
		dst, src = dst.Pairs(), src.Pairs()
	}
	return &Task{
		Kind:     Map,
		Program:  kernel.Copy(src.DType, dst.DType),
		Operands: []array.Array{dst, src.View(src.BroadcastTo(dst.Shape))},
	}
}

// Clone returns a dense copy of an array of d.
func Clone(d Device, a array.Array) (array.Array, error) {
	clone, err := New(d, a.DType, a.Shape)
	if err != nil {
		return clone, err
	}
	return clone, d.Do(context.Background(), Copy(clone, a))
}

// Dense returns an array of d as it is if it is dense, and otherwise a copy.
func Dense(d Device, a array.Array) (array.Array, error) {
	if a.IsDense() {
		return a, nil
	}
	return Clone(d, a)
}
