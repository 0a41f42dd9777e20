package memory

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// usualCache stands in where the system does not say.
const usualCache = 32 << 20

var lastCache = sync.OnceValue(func() int { return largestCache(os.DirFS("/")) })

// LastCache returns the bytes of the last-level cache that a core uses.
func LastCache() int { return lastCache() }

// largestCache reads what Linux has found out from the processor.
func largestCache(root fs.FS) int {
	largest := 0
	files, _ := fs.Glob(root, "sys/devices/system/cpu/cpu0/cache/index*/size") // The pattern is valid.
	for _, file := range files {
		var kibibytes int
		text, _ := fs.ReadFile(root, file)
		if _, err := fmt.Sscanf(string(text), "%dK", &kibibytes); err == nil {
			largest = max(largest, kibibytes<<10)
		}
	}
	if largest == 0 {
		return usualCache
	}
	return largest
}
