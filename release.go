package weft

import "github.com/weft/weft/internal/device"

// Release frees t's memory on a GPU now, where the garbage collector would do so
// later. Ops that have been called already are not affected. Using t afterwards,
// or any view of the same memory, is an error of the kind [ErrDevice].
//
// It does nothing to a tensor on the host, one that is being traced, or one that
// has been released.
func (t *Tensor) Release() { t.value().Release() }

// Wait returns when the device has finished all that it was given. Ops on a GPU
// only queue their work and reading a tensor waits by itself, so this is for timing.
func (d *Device) Wait() error {
	engine, err := d.open()
	if err != nil {
		return err
	}
	return device.Wait(engine)
}
