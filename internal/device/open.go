package device

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

// Options configure a device. A zero stands for the default.
type Options struct {
	Threads     int
	MemoryLimit int64
}

// Driver opens the devices of one family.
type Driver struct {
	// Count returns how many devices there are. It is nil for a family that is
	// one device, named without an index.
	Count func() (int, error)
	Open  func(index int, opts Options) (Device, error)
}

var drivers = map[string]Driver{}

// Register adds a family of devices. It is called during initialisation.
func Register(family string, d Driver) { drivers[family] = d }

// Open returns the device with a name such as "cpu" or "cuda:1".
func Open(name string, opts Options) (Device, error) {
	family, number, indexed := strings.Cut(name, ":")
	d, ok := drivers[family]
	if !ok {
		return nil, fault.New(fault.Device,
			"unknown device %q: this build has %s "+
				"(cuda and opencl need package gpu, or the command built with -tags gpu)",
			name, strings.Join(slices.Sorted(maps.Keys(drivers)), ", "))
	}
	index, err := strconv.Atoi(number)
	if indexed && (err != nil || index < 0) {
		return nil, fault.New(fault.Device, "device %q: the index must be a number from 0", name)
	}
	count := 1
	if d.Count != nil {
		if count, err = d.Count(); err != nil {
			return nil, fault.New(fault.Device, "device %q: %w", name, err)
		}
	}
	if index >= count {
		return nil, fault.New(fault.Device, "device %q does not exist: this machine has %d of its kind", name, count)
	}
	return d.Open(index, opts)
}

// Names lists the devices that this machine has.
func Names() []string {
	var names []string
	for _, family := range slices.Sorted(maps.Keys(drivers)) {
		if drivers[family].Count == nil {
			names = append(names, family)
			continue
		}
		count, _ := drivers[family].Count() // A family without its driver has no devices.
		for i := range count {
			names = append(names, family+":"+strconv.Itoa(i))
		}
	}
	return names
}
