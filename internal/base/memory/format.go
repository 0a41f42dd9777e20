package memory

import "fmt"

// Format prints a number of bytes in binary units, as in "1.5 GiB".
func Format(bytes int64) string {
	size, unit := float64(bytes), 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.4g %s", size, [...]string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}[unit])
}
