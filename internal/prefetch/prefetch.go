// Package prefetch asks the processor for memory ahead of its use. A frame touches more than the caches hold, in an
// order that hardware cannot guess, and waiting for one line at a time would be most of its cost.
package prefetch

import "unsafe"

// Value fetches what p points to.
func Value[T any](p *T) { lines(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// Slice fetches a slice's elements.
func Slice[T any](s []T) {
	if len(s) > 0 {
		lines(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// Bytes fetches so many bytes from p on.
func Bytes(p unsafe.Pointer, n uintptr) { lines(p, n) }
