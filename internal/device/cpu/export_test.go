package cpu

// Generated returns the number of kernels that the device "cpu" holds.
func Generated() int { return nativeKernels().loops.Len() + nativeKernels().multiplies.Len() }
