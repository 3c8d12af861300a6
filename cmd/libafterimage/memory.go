package main

// #include "bridge.h"
import "C"

import (
	"math"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/cmd/libafterimage/internal/describe"
	"github.com/afterimage/afterimage/geom"
)

const (
	leastBlock = 16 << 10
	// maxArena stops a program that reads for ever, and never ticks, before it has taken all the memory.
	maxArena = 2 << 30
	// maxCount bounds the items of one call, so that a negative or unset count is refused and not followed.
	maxCount = 1 << 24
)

// An arena holds what the library gives out, in C's memory. In the steady state it is one block, used again each tick.
type arena struct {
	blocks           []unsafe.Pointer
	next             unsafe.Pointer
	left, last, held uintptr
}

// Alloc implements layout.Memory.
func (a *arena) Alloc(size uintptr) unsafe.Pointer {
	const align = 8
	size = (max(size, 1) + align - 1) / align * align
	if size > a.left {
		a.grow(max(size, a.held, leastBlock))
	}
	p := a.next
	a.next, a.left = unsafe.Add(p, size), a.left-size
	return p
}

func (a *arena) grow(size uintptr) {
	if a.held+size > maxArena {
		fail(C.AFTERIMAGE_TOO_LARGE, "over %d GiB has been read since the last tick or update", maxArena>>30)
	}
	block := C.calloc(1, C.size_t(size)+1) // so that next never points past it
	if block == nil {
		fail(C.AFTERIMAGE_FAILED, "out of memory")
	}
	a.blocks, a.next, a.left, a.last, a.held = append(a.blocks, block), block, size, size, a.held+size
}

// reset keeps the last block, which is the largest, unless it has been mostly unused.
func (a *arena) reset() {
	if a.last-a.left < a.last/16 && a.last > leastBlock || len(a.blocks) == 0 {
		a.free()
		return
	}
	last := len(a.blocks) - 1
	for _, block := range a.blocks[:last] {
		C.free(block)
	}
	a.next = a.blocks[last]
	clear(unsafe.Slice((*byte)(a.next), a.last-a.left))
	a.blocks, a.left, a.held = append(a.blocks[:0], a.next), a.last, a.last
}

func (a *arena) free() {
	for _, block := range a.blocks {
		C.free(block)
	}
	*a = arena{}
}

func (a *arena) text(s string) *C.char {
	p := a.Alloc(uintptr(len(s)) + 1)
	copy(unsafe.Slice((*byte)(p), len(s)), s)
	return (*C.char)(p)
}

func allocate[T any](a *arena, count int) []T {
	var item T
	return unsafe.Slice((*T)(a.Alloc(uintptr(count)*unsafe.Sizeof(item))), count)
}

// A result is where the caller wants a value.
type result[T any] struct{ place *T }

func resultAt[T any](place *T, name string) result[T] {
	if place == nil {
		fail(C.AFTERIMAGE_INVALID, "%s is NULL", name)
	}
	return result[T]{place}
}

// sizedResult is for a struct that later versions may add to.
func sizedResult[T any](place *T, size C.size_t) result[T] {
	if want := unsafe.Sizeof(*place); uintptr(size) != want {
		fail(C.AFTERIMAGE_INVALID, "the size is %d, and the struct takes %d bytes", size, want)
	}
	return resultAt(place, "stats")
}

// set copies bytes. An assignment would show the collector whatever the caller had left there, as if it were pointers.
func (r result[T]) set(value T) {
	size := unsafe.Sizeof(value)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(r.place)), size), unsafe.Slice((*byte)(unsafe.Pointer(&value)), size))
}

// array takes the caller's array, for the length of the call.
func array[T any](data unsafe.Pointer, count C.size_t, name string) []T {
	if count > maxCount {
		fail(C.AFTERIMAGE_INVALID, "the count of %s is %d, over the limit of %d", name, count, maxCount)
	}
	if data == nil && count > 0 {
		fail(C.AFTERIMAGE_INVALID, "%s is NULL, and its count is %d", name, count)
	}
	return unsafe.Slice((*T)(data), count)
}

func idsOf(ids C.const_ids, count C.size_t) []uint64 {
	return array[uint64](unsafe.Pointer(ids), count, "ids")
}

func optionalText(text C.const_text) string { return C.GoString((*C.char)(text)) }

func textOf(text C.const_text, name string) string {
	if text == nil {
		fail(C.AFTERIMAGE_INVALID, "%s is NULL", name)
	}
	return optionalText(text)
}

func zonesOf(zones C.const_texts, count C.size_t) (names []string) {
	for _, zone := range array[C.const_text](unsafe.Pointer(zones), count, "zones") {
		names = append(names, textOf(zone, "a zone"))
	}
	return names
}

func durationOf(seconds C.double, name string) time.Duration {
	if !(seconds >= 0) || math.IsInf(float64(seconds), 0) {
		fail(C.AFTERIMAGE_INVALID, "the %s is %v; it must be finite and not negative", name, seconds)
	}
	return describe.Seconds(seconds).Duration()
}

func vecOf(v C.afterimage_vec3) geom.Vec3 {
	if sum := float64(v.x) + float64(v.y) + float64(v.z); math.IsNaN(sum) || math.IsInf(sum, 0) {
		fail(C.AFTERIMAGE_INVALID, "the point (%v, %v, %v) is not finite", v.x, v.y, v.z)
	}
	return geom.Vec3{X: float32(v.x), Y: float32(v.y), Z: float32(v.z)}
}

func radiusOf(radius C.float) float32 {
	if !(radius >= 0) {
		fail(C.AFTERIMAGE_INVALID, "the radius is %v; it must not be negative", radius)
	}
	return float32(radius)
}

func transformOf(t geom.Transform) C.afterimage_transform {
	return C.afterimage_transform{
		position: C.afterimage_vec3{C.float(t.Pos.X), C.float(t.Pos.Y), C.float(t.Pos.Z)},
		rotation: [4]C.float{C.float(t.Rot.X), C.float(t.Rot.Y), C.float(t.Rot.Z), C.float(t.Rot.W)},
	}
}
