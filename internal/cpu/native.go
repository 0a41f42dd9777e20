package cpu

import "github.com/weft/weft/internal/kernel"

func nativeBackend() kernel.Backend { return nil }
