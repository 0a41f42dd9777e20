//go:build !linux && !darwin && !windows

package memory

func installed() int64 { return assumed }

func processLimit() int64 { return unlimited }

func growth() int64 { return unlimited }
