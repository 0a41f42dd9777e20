package weft

import "github.com/weft/weft/internal/base/fault"

// The kinds of error, for [errors.Is]. All of weft's packages report these.
var (
	// ErrShape is for sizes, ranks or axes that do not fit.
	ErrShape = fault.Shape
	// ErrDType is for an element type that an op does not take, and for a bare
	// number that does not fit one.
	ErrDType = fault.DType
	// ErrIndex is for an index outside its axis.
	ErrIndex = fault.Index
	// ErrArgument is for any other argument that is wrong or missing.
	ErrArgument = fault.Argument
	// ErrArithmetic is for integer division by zero and negative integer powers.
	ErrArithmetic = fault.Arithmetic
	// ErrReadOnly is for a write that would be lost or would land twice.
	ErrReadOnly = fault.ReadOnly
	// ErrTrace is for reading or writing a traced tensor, and for using one after
	// its function has returned.
	ErrTrace = fault.Trace
	// ErrDevice is for a device that is missing or fails, and for operands on
	// different devices.
	ErrDevice = fault.Device
	// ErrLimit is for a rank, a depth, a count or an amount of memory that is too large.
	ErrLimit = fault.Limit
	// ErrUnsupported is for valid input that weft cannot handle.
	ErrUnsupported = fault.Unsupported
	// ErrFormat is for a file or an expression that is malformed.
	ErrFormat = fault.Format
)
