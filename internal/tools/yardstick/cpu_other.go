//go:build !unix

package yardstick

import "time"

func processCPU() (used time.Duration, known bool) { return 0, false }
