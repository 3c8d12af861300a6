package replica

import (
	"fmt"
	"unsafe"
)

// A few bytes on the wire can stand for megabytes of zeros, or for a record of each of thousands of entities. So a
// Replica counts what packets make it hold and do, whatever their size.

const (
	// DefaultMaxBytes is what a Replica may hold unless told otherwise.
	DefaultMaxBytes = 1 << 30
	// entityBytes stands for an appearance, and for whatever draws it.
	entityBytes = 1024
	// recordWork is the Work of a record with no blobs.
	recordWork = 256
)

// A Meter is a Replica's count of its costs, in bytes.
type Meter struct {
	// MaxBytes bounds what is held, and the work of one packet.
	MaxBytes int64
	// Work grows with all that is decoded. The caller may reset it between packets.
	Work int64

	held, workBefore int64
}

func (m *Meter) exceeded() bool { return m.held > m.MaxBytes || m.Work-m.workBefore > m.MaxBytes }

func (m *Meter) err() error {
	return fmt.Errorf("the server's entities take over %d bytes on this client; see ClientConfig.MaxStateBytes", m.MaxBytes)
}

// weigh counts an entity anew.
func (m *Meter) weigh(e *Entity) {
	size := entityBytes + int64(cap(e.Samples))*int64(unsafe.Sizeof(Sample{})) + 4*int64(cap(e.rows))
	var before *Extras
	for i := range e.Samples {
		size += e.Samples[i].Extras.beyond(before) + blobsBeyond(e.Samples[i].Blobs(), before.blobs())
		before = e.Samples[i].Extras
	}
	m.held, e.weight = m.held+size-e.weight, size
}

// forget is for an entity that can no longer be found.
func (m *Meter) forget(e *Entity) { m.held, e.weight = m.held-e.weight, 0 }

// beyond returns the bytes that x does not share with another, which may be nil. It leaves out the blobs.
func (x *Extras) beyond(other *Extras) int64 {
	if x == other || x == nil {
		return 0
	}
	if other == nil {
		other = &Extras{}
	}
	return int64(unsafe.Sizeof(*x)) + 8*int64(len(x.Blobs)) + unshared(x.Initial, other.Initial) +
		4*unshared(x.Refs, other.Refs)
}

// blobsBeyond returns the bytes that blobs do not share with others.
func blobsBeyond(blobs, others []*Blob) (size int64) {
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

func unshared[T any](s, other []T) int64 {
	if unsafe.SliceData(s) == unsafe.SliceData(other) {
		return 0
	}
	return int64(len(s))
}
