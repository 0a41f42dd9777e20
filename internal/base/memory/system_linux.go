package memory

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

func installed() int64 {
	physical := int64(assumed)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		physical = int64(info.Totalram) * int64(info.Unit)
	}
	return min(physical, cgroupLimit(os.DirFS("/")))
}

// cgroupLimit returns the least limit of the process's control group and of
// those above it. In a container the top of the tree is the container's own group.
func cgroupLimit(root fs.FS) int64 {
	limit := int64(unlimited)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // Without it there is no limit.
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for dir := path.Join("/", group); ; dir = path.Dir(dir) {
			if n, ok := readNumber(root, path.Join(mount, dir, file), 0); ok {
				limit = min(limit, n)
			}
			if dir == "/" {
				break
			}
		}
	}
	return limit
}

// resource is a limit on what a process maps, with the word of /proc/self/statm that counts against it.
type resource struct{ id, word int }

var addressSpace, dataSegments = resource{unix.RLIMIT_AS, 0}, resource{unix.RLIMIT_DATA, 5}

// left returns the bytes that the process can still map.
func (r resource) left() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(r.id, &limit) != nil || limit.Cur >= unlimited {
		return unlimited
	}
	pages, _ := readNumber(os.DirFS("/"), "proc/self/statm", r.word)
	return int64(limit.Cur) - pages*int64(os.Getpagesize())
}

// processLimit returns what RLIMIT_AS and RLIMIT_DATA leave for the Go heap. The
// runtime's other reservations, more than a gigabyte, count against the first.
func processLimit() int64 {
	// Threads and code need room too.
	const margin = 256 << 20
	left := min(addressSpace.left(), dataSegments.left())
	if left == unlimited {
		return unlimited
	}
	left += readHeap().mapped
	return max(left-margin, left/2, 0)
}

var capped = sync.OnceValue(func() bool { return processLimit() != unlimited })

// growth returns the bytes by which the heap can grow at this moment. That changes
// outside Go's view: where the C library is linked, each new thread maps 72 MiB.
func growth() int64 {
	const (
		arena    = 64 << 20 // The heap reserves address space in multiples of this.
		stacks   = 24 << 20 // For a few more threads.
		headroom = 12 << 20 // For the allocations that nothing checks.
	)
	if !capped() {
		return unlimited
	}
	reservable := (addressSpace.left() - stacks) / arena * arena
	if reservable <= 0 {
		maps, _ := os.ReadFile("/proc/self/maps") // Without it nothing is known to be reserved.
		reservable = reservedAfter(string(maps), uint64(uintptr(unsafe.Pointer(unsafe.SliceData(maps)))))
	}
	return max(min(reservable, dataSegments.left())-headroom, 0)
}

// reservedAfter returns the size of the reservation that ends the run of adjacent
// mappings in which an address lies. For the heap, that is the rest of its last arena.
func reservedAfter(maps string, address uint64) (size int64) {
	for line := range strings.Lines(maps) {
		var start, end uint64
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		if err != nil || address < start || address >= end {
			continue
		}
		size, address = 0, end
		if access == "---p" {
			size = int64(end - start)
		}
	}
	return size
}

// readNumber returns a word of a file, if it is there and is a number.
func readNumber(root fs.FS, name string, word int) (int64, bool) {
	text, err := fs.ReadFile(root, name)
	words := strings.Fields(string(text))
	if err != nil || word >= len(words) {
		return 0, false
	}
	n, err := strconv.ParseInt(words[word], 10, 64)
	return n, err == nil
}
