//go:build !unix

package bench

import "time"

func processCPU() (used time.Duration, known bool) { return 0, false }
