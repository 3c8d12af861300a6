//go:build !windows && (!unix || aix)

package atomicfile

import "os"

func lock(*os.File) error { return nil }
