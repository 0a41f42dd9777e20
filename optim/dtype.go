package optim

import "github.com/weft/weft"

// isNarrow reports whether a type is a float of fewer than 32 bits.
func isNarrow(d weft.DType) bool {
	switch d {
	case weft.Float16, weft.BFloat16,
		weft.Float8E4M3FN, weft.Float8E4M3FNUZ, weft.Float8E5M2, weft.Float8E5M2FNUZ, weft.Float8E8M0:
		return true
	}
	return false
}

func isComplex(d weft.DType) bool { return d == weft.Complex64 || d == weft.Complex128 }

// realType returns the type of a parameter's magnitudes and rates, or 0 if it is not updated.
func realType(d weft.DType) weft.DType {
	switch {
	case d == weft.Float64, d == weft.Complex128:
		return weft.Float64
	case d == weft.Float32, d == weft.Complex64, isNarrow(d):
		return weft.Float32
	}
	return 0
}

// workingType returns the type in which a parameter is updated, or 0 if it is not.
func workingType(d weft.DType) weft.DType {
	if isComplex(d) {
		return d
	}
	return realType(d)
}

// as is a cast that shares a tensor which has the type already.
func as(t *weft.Tensor, d weft.DType) *weft.Tensor {
	if t.DType() == d {
		return t
	}
	return t.Cast(d)
}
