//go:build !unix || aix

package hub

import "os"

func tryLock(*os.File) (held, busy bool) { return false, false }
