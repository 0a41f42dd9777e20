package memory

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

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

// processLimit returns what RLIMIT_AS and RLIMIT_DATA leave for the Go heap. The
// runtime's other reservations, more than a gigabyte, count against the first.
func processLimit() int64 {
	// The heap is mapped in arenas of 64 MiB, and threads and code need room too.
	const margin = 256 << 20
	limit := int64(unlimited)
	for resource, field := range map[int]int{unix.RLIMIT_AS: 0, unix.RLIMIT_DATA: 5} {
		var r unix.Rlimit
		if unix.Getrlimit(resource, &r) != nil || r.Cur >= unlimited {
			continue
		}
		pages, _ := readNumber(os.DirFS("/"), "proc/self/statm", field)
		left := int64(r.Cur) - max(0, pages*int64(os.Getpagesize())-readHeap().mapped)
		limit = min(limit, max(left-margin, left/2, 0))
	}
	return limit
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
