package cpu

import (
	"github.com/weft/weft/internal/kernel/jit"
	"github.com/weft/weft/internal/kernel/jit/arm64"
)

// nativeMachine returns NEON, which Go itself requires of an arm64 processor.
func nativeMachine() func() jit.Machine { return arm64.New }
