//go:build unix && !purego

#include "textflag.h"

// The instruction cache needs no flush here. Code is written to fresh pages that
// have never been executable, and never changes afterward. The operating system
// makes both caches coherent, on all cores, when it first maps a page for
// execution, which is also all that loading a shared library relies on.

// func call(code unsafe.Pointer, f *kernel.Frame)
TEXT ·call(SB), 0, $16-16
	MOVD code+0(FP), R16
	MOVD f+8(FP), R0
	CALL (R16)
	RET
