package memory

import "golang.org/x/sys/unix"

func installed() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return assumed
	}
	return int64(size)
}

func processLimit() int64 { return unlimited }

func growth() int64 { return unlimited }
