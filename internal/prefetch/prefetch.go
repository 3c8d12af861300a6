// Package prefetch asks the processor for memory ahead of its use. A frame touches more than the caches hold, in an
// order that hardware cannot guess, and waiting for one line at a time would be most of its cost.
//
// A fetch changes only speed, whatever its address. Start reading at List.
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

// A Span is a stretch of memory. It keeps nothing alive, since fetching from any address is harmless.
type Span struct{ at, bytes uintptr }

// Start returns the span of a value's first bytes.
func Start[T any](p *T, bytes uintptr) Span { return Span{uintptr(unsafe.Pointer(p)), bytes} }

// Of returns the span of a value.
func Of[T any](p *T) Span { return Start(p, unsafe.Sizeof(*p)) }

// Elements returns the span of a slice's elements.
func Elements[T any](s []T) Span {
	return Start(unsafe.SliceData(s), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Behind returns the span of the start of the value that an interface holds.
func Behind[I any](held I) Span { return Span{(*[2]uintptr)(unsafe.Pointer(&held))[1], lineBytes} }

// Fetch asks for one span alone.
func (s Span) Fetch() { lines(s.at, s.bytes) }

// Part returns so many of its bytes, from an offset.
func (s Span) Part(offset, bytes uintptr) Span { return Span{s.at + offset, bytes} }

const (
	lineBytes = 64
	listSize  = 256
)

// A List fetches scattered spans together. The processor stalls on a fetch until it has translated the address, which
// for a page that it has not seen lately takes as long as a miss. Back to back, those waits overlap.
// A List that overflows drops some spans.
type List struct {
	all, long     [listSize]Span
	count, longs  uint8
	longsFinished uint8
}

// Add lists a span.
func (l *List) Add(s Span) {
	l.all[l.count], l.long[l.longs] = s, s
	l.count, l.longs = l.count+oneIf(s.bytes > 0), l.longs+oneIf(s.bytes > lineBytes)
}

// AddShort is a cheaper Add, for a span that is not empty and at most a cache line long.
func (l *List) AddShort(s Span) {
	l.all[l.count] = s
	l.count++
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// Begin fetches both ends of the spans that were added since the last Begin.
func (l *List) Begin() {
	if l.count > 0 {
		ends(&l.all[0], int(l.count))
	}
	l.count = 0
}

// Continue fetches the middles of 1/parts of the unfinished spans. A processor has only so many lines under way,
// so it pays to do other work in between.
func (l *List) Continue(parts int) {
	if left := l.longs - l.longsFinished; left > 0 {
		n := (uint32(left) + uint32(parts) - 1) / uint32(parts)
		middles(&l.long[l.longsFinished], min(int(n), listSize-int(l.longsFinished)))
		l.longsFinished += uint8(n)
	}
	if l.longsFinished == l.longs {
		l.longs, l.longsFinished = 0, 0
	}
}

// Fetch fetches the whole of every span.
func (l *List) Fetch() {
	l.Begin()
	l.Continue(1)
}
