//go:build !unix

package arraytest

import "testing"

// Guarded returns at least size bytes, which on this platform have no guards.
func Guarded(_ testing.TB, size int) []byte { return make([]byte, max(8, (size+7)&^7)) }
