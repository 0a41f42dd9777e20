package memory

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestCgroupLimitIsTheLeastOnTheWayUp(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		100: {
			"proc/self/cgroup":             "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/memory.max":   "100\n",
			"sys/fs/cgroup/memory.max":     "900\n",
		},
		200: {
			"proc/self/cgroup":                           "5:cpu:/\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n",
		},

		unlimited: {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestReservationAfterTheHeapIsFound(t *testing.T) {
	const maps = `1000-2000 ---p 0 00:00 0
2000-5000 rw-p 0 00:00 0
5000-6000 rw-p 0 00:00 0
6000-8000 ---p 0 00:00 0
9000-a000 rw-p 0 00:00 0
b000-f000 ---p 0 00:00 0
`
	for address, want := range map[uint64]int64{0x2800: 0x2000, 0x9000: 0, 0x8800: 0} {
		if got := reservedAfter(maps, address); got != want {
			t.Errorf("%#x: got %#x, want %#x", address, got, want)
		}
	}
}

// The test runs itself under a cap, where an allocation that fails is fatal.
func TestFitsRefusesBeforeACappedProcessDies(t *testing.T) {
	const variable, room = "WEFT_TEST_CAP", 1 << 30
	name := os.Getenv(variable)
	if name == "" {
		for _, name := range []string{"address", "data", "address in small blocks"} {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+name)
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%.500s", name, err, out)
			}
		}
		return
	}
	resource, field := unix.RLIMIT_AS, 0
	if name == "data" {
		resource, field = unix.RLIMIT_DATA, 5
	}
	block := 100 << 20
	if strings.HasSuffix(name, "small blocks") {
		block = 1 << 20
	}
	pages, _ := readNumber(os.DirFS("/"), "proc/self/statm", field)
	limit := uint64(pages)*uint64(os.Getpagesize()) + room
	if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	var held []*strings.Builder
	for Fits(int64(block), Available()) && len(held) <= room/block {
		held = append(held, new(strings.Builder))
		held[len(held)-1].Grow(block)
	}
	if total := len(held) * block; total < room/2 || total > room {
		t.Errorf("%d bytes fit in %d", total, room)
	}
	runtime.KeepAlive(held)
}
