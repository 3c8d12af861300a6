package prefetch

import "unsafe"

func lines(p, bytes uintptr)

//go:noescape
func each(p unsafe.Pointer, stride uintptr, indexes *int32, n int)

//go:noescape
func ends(spans *Span, n int)

//go:noescape
func middles(spans *Span, n int)
