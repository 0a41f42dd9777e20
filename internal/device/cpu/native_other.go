//go:build !amd64 && !arm64

package cpu

import "github.com/weft/weft/internal/kernel/jit"

func nativeMachine() func() jit.Machine { return nil }
