package onnx

import "testing"

// LimitModelBytes lowers the size of the largest model file until a test ends.
func LimitModelBytes(t *testing.T, most int64) {
	before := maxModelBytes
	maxModelBytes = most
	t.Cleanup(func() { maxModelBytes = before })
}
