package cpu

// SetDefault replaces the default device, so that d's limits also bound the reading
// of files and the making of constants. It is for a program that owns the process,
// to call before it starts any work.
func SetDefault(d *Device) { Default = func() *Device { return d } }
