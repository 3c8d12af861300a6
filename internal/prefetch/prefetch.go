// Package prefetch asks the processor for memory ahead of its use. A frame touches more than the caches hold, in an
// order that hardware cannot guess, and waiting for one line at a time would be most of its cost.
package prefetch

import "unsafe"

// Value fetches what p points to.
func Value[T any](p *T) { Of(p).Fetch() }

// Slice fetches a slice's elements.
func Slice[T any](s []T) {
	if len(s) > 0 {
		Elements(s).Fetch()
	}
}

// Each fetches the line in which s[index*stride] begins, for each index. One out of range does no harm.
func Each[T any](s []T, stride int, indexes []int32) {
	if len(s) > 0 && len(indexes) > 0 {
		each(unsafe.Pointer(&s[0]), uintptr(stride)*unsafe.Sizeof(s[0]), &indexes[0], len(indexes))
	}
}
