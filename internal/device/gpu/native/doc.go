// Package native holds the drivers of package gpu, which call CUDA and OpenCL
// through libraries that they load at run time. It is empty on platforms where
// that needs cgo.
//
// The functions of a library are the fields of a struct, each tagged with its
// symbol, so that a test can hold them against the vendor's headers.
package native
