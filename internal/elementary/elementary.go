// Package elementary writes the elementary functions in the kernel IR.
package elementary
