//go:build !amd64

package prefetch

import "unsafe"

// Fetching early changes only speed, so elsewhere it is left out.
func lines(unsafe.Pointer, uintptr) {}
