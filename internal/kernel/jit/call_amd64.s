//go:build (unix || windows) && !purego

#include "textflag.h"

// func call(code unsafe.Pointer, f *kernel.Frame)
TEXT ·call(SB), 0, $16-16
	MOVQ code+0(FP), AX
	MOVQ f+8(FP), DI
	CALL AX
	VZEROUPPER
	RET
