package replica

import (
	"unsafe"
)

// A few bytes on the wire can stand for megabytes of zeros, or for a record of each of thousands of entities. So a
// Replica counts what packets make it hold and do, whatever their size.

const (
	// DefaultMaxBytes is what a Replica may hold unless told otherwise.
	DefaultMaxBytes = 1 << 30
	// entityBytes is the cost of an appearance with no samples, and of whatever draws it.
	entityBytes = 1024
	// recordWork is the Work of a record with no blobs.
	recordWork = 256
)

// usage is a Replica's count of its costs, in bytes.
type usage struct {
	// MaxBytes bounds what is held, and the work of one packet.
	MaxBytes int64
	MaxSlots int
	// Work grows with all that is decoded. The caller may reset it between packets.
	Work int64

	held, workBefore int64
}

func (u *usage) exceeded() bool { return u.held > u.MaxBytes || u.Work-u.workBefore > u.MaxBytes }

// recount brings the bytes held for an entity up to date.
func (u *usage) recount(e *Entity) {
	size := entityBytes + int64(cap(e.Samples))*int64(unsafe.Sizeof(Sample{})) + 4*int64(cap(e.rows))
	var before *Extras
	for i := range e.Samples {
		size += e.Samples[i].Extras.bytesBeyond(before) + blobBytesBeyond(e.Samples[i].Blobs(), before.blobs())
		before = e.Samples[i].Extras
	}
	u.held, e.heldBytes = u.held+size-e.heldBytes, size
}

// bytesBeyond returns the bytes that x does not share with another, which may be nil. It leaves out the blobs.
func (x *Extras) bytesBeyond(other *Extras) int64 {
	if x == other || x == nil {
		return 0
	}
	if other == nil {
		other = &Extras{}
	}
	return int64(unsafe.Sizeof(*x)) + 8*int64(len(x.Blobs)) + unshared(x.Initial, other.Initial) +
		4*unshared(x.Refs, other.Refs)
}

// blobBytesBeyond returns the bytes that blobs do not share with others.
func blobBytesBeyond(blobs, others []*Blob) (size int64) {
	for i, b := range blobs {
		other := &Blob{}
		if i < len(others) {
			other = others[i]
		}
		if b != other {
			size += int64(unsafe.Sizeof(*b)) + unshared(b.keyframe, other.keyframe) + int64(cap(b.patch)+len(b.cached))
		}
	}
	return size
}

// unshared returns the length of s, or 0 if it starts where other does.
func unshared[T any](s, other []T) int64 {
	if unsafe.SliceData(s) == unsafe.SliceData(other) {
		return 0
	}
	return int64(len(s))
}
