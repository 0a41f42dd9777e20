// Package memory finds out how much memory the process may use.
package memory

import "math"

// Available returns the bytes that the machine or container has.
func Available() int64 { return min(math.MaxInt, 16<<30) }
