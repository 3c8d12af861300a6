//go:build !amd64

package prefetch

import "unsafe"

// Fetching early changes only speed, so elsewhere it is left out.
func lines(_, _ uintptr) {}

func each(unsafe.Pointer, uintptr, *int32, int) {}
func ends(*Span, int)                           {}
func middles(*Span, int)                        {}
