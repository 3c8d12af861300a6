package replica

import (
	"slices"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// An Entity is one appearance of a server's entity: from coming into view to leaving it.
type Entity struct {
	// Samples is in frame order. It is empty if only the departure has arrived.
	Samples []Sample
	rows    []int32
	Type    *Type
	// User is for whoever draws the entity. While it is set, the entity can be found by its slot after it has left.
	User any

	Slot int
	// Left is the frame of the departure, or 0.
	Left int64

	// A packet that only moves the entity reads nothing below.

	Destroyed bool
	// Retired is set once it has left the screen, which a predicted entity does ahead of the render time.
	Retired bool

	Born     int64
	Origin   int64  // see wire.RecordHeader
	Identity uint64 // only in a region
	// ShownAs is the ID that it has had on screen, or 0.
	ShownAs uint64

	heldBytes   int64 // as last counted
	leftArrival link.Arrival
	earlier     *Entity // the appearance before it in the same slot
}

// A Sample is an entity's state in one frame.
type Sample struct {
	Frame          int64
	Extras         *Extras // nil if the type has none
	arrival        link.Arrival
	OldestBaseline int64
	index          uint16 // in Samples, and so of its row
	Viewer         schema.Viewer
	// Onset, unless 0, says that extrapolating the sample before was good enough until that many frames before this.
	Onset     uint8
	Delegated bool
	Asleep    bool // see wire.RecordHeader
	// Plain says that it has no Onset, and that only its motions differ from those of the sample before.
	Plain bool
}

// Blobs returns the sample's blobs.
func (s *Sample) Blobs() []*Blob { return s.Extras.blobs() }

// AppendBlobs appends the content of each of the sample's blobs.
func (s *Sample) AppendBlobs(dst [][]byte) [][]byte {
	for _, b := range s.Blobs() {
		dst = append(dst, b.Bytes())
	}
	return dst
}

// Extras are the parts of a sample that are not lanes. They never change, and samples share them.
type Extras struct {
	Blobs   []*Blob
	Initial []byte
	// Refs are slots plus one, as they were in RefsFrame.
	Refs      []uint32
	RefsFrame int64
}

func (x *Extras) blobs() []*Blob {
	if x == nil {
		return nil
	}
	return x.Blobs
}

// A Type is an entity type, ready for decoding.
type Type struct {
	*schema.Type
	Index   int
	Layouts [schema.Viewers]*schema.Layout
	// FieldBits, if set, adds up what each top-level field has cost.
	FieldBits []float64

	width int // of its widest row
	// keep is how many acknowledged samples the server may still build on.
	keep int
}

func newType(index int, described *schema.Type) *Type {
	t := &Type{Type: described, Index: index, keep: codec.MaxBasis}
	for v := range t.Layouts {
		l := described.Layout(schema.Viewer(v))
		t.Layouts[v], t.width = l, max(t.width, l.Width())
		if wire.MaxRecordBytes(l) > wire.InlineBytes {
			t.keep = wire.TransferLag + 2
		}
	}
	return t
}

// Layout returns the layout of a sample's row.
func (e *Entity) Layout(s *Sample) *schema.Layout { return e.Type.Layouts[s.Viewer] }

// Teleports returns a sample's count of teleports and changes of parent.
func (e *Entity) Teleports(s *Sample) uint32 { return e.Layout(s).Status(e.Row(s)).Teleports() }

// Row returns a sample's lanes, valid until the next packet.
func (e *Entity) Row(s *Sample) []int32 { return e.rowAt(int(s.index)) }

// NewestRows returns the rows of the last n samples, end to end, valid until the next packet.
func (e *Entity) NewestRows(n int) []int32 {
	return e.rows[(len(e.Samples)-n)*e.Type.width : len(e.Samples)*e.Type.width]
}

func (e *Entity) rowAt(i int) []int32 { return e.rows[i*e.Type.width:][:e.Type.width] }

// Prefetch loads the newest samples and rows into the cache, with the room for the next.
func (e *Entity) Prefetch(count int) {
	if n := len(e.Samples); n > 0 {
		to := min(n+1, cap(e.Samples))
		prefetch.Slice(e.Samples[max(n-count, 0):to])
		prefetch.Slice(e.rows[max(n-count, 0)*e.Type.width : to*e.Type.width])
	}
}

// Search returns the index of the newest sample that is no later than a frame, or -1.
func (e *Entity) Search(frame int64) int {
	i := len(e.Samples) - 1
	for i >= 0 && e.Samples[i].Frame > frame {
		i--
	}
	return i
}

// restsBefore reports whether the last sample before a frame is at rest.
func (e *Entity) restsBefore(frame int64) bool {
	i := e.Search(frame - 1)
	return i >= 0 && e.Layout(&e.Samples[i]).Status(e.rowAt(i)).Resting()
}

// newestExtras returns those of the newest sample, if there is one.
func (e *Entity) newestExtras() *Extras {
	if len(e.Samples) == 0 {
		return nil
	}
	return e.Samples[len(e.Samples)-1].Extras
}

// knownBefore returns the index of the newest sample below i that had arrived by then, or -1.
func (e *Entity) knownBefore(i int, by link.Arrival) int {
	i--
	for i >= 0 && e.Samples[i].arrival > by {
		i--
	}
	return i
}

// maxSamples is more than any window of packets can hold of one entity.
const maxSamples = 4 * link.Window

// add stores a sample, for which there must be room.
func (e *Entity) add(s *Sample, row []int32) {
	i := e.Search(s.Frame) + 1
	if i > 0 && e.Samples[i-1].Frame == s.Frame {
		return
	}
	l := e.Layout(s)
	s.index, s.Plain = uint16(i), false
	if i > 0 {
		before, was := &e.Samples[i-1], e.rowAt(i-1)
		alike := s.Viewer == before.Viewer && s.OldestBaseline == before.OldestBaseline && l.Status(row) == l.Status(was)
		s.Plain = alike && s.Onset == 0 && s.Extras == before.Extras &&
			slices.Equal(row[l.MotionLanes:len(l.Lanes)], was[l.MotionLanes:len(l.Lanes)])
	}
	if i < len(e.Samples) {
		copy(e.rows[(i+1)*e.Type.width:], e.rows[i*e.Type.width:])
		e.Samples[i].Plain = false
		e.Samples = slices.Insert(e.Samples, i, *s)
		e.renumber(i)
	} else {
		e.Samples = append(e.Samples, *s)
	}
	copy(e.rowAt(i), row)
}

// renumber points samples at their rows, which lie in the same order, so that the newest share a few cache lines.
func (e *Entity) renumber(from int) {
	for i := from; i < len(e.Samples); i++ {
		e.Samples[i].index = uint16(i)
	}
}

// makeRoom drops what neither the server can build on nor the screen needs, and grows if that frees too little.
func (e *Entity) makeRoom(horizon link.Arrival, drawnFrame int64) {
	oldest := len(e.Samples)
	for range e.Type.keep {
		oldest = max(e.knownBefore(oldest, horizon), 0)
	}
	// A server whose frames lie far ahead of the screen must not pin the rest.
	oldest = max(min(oldest, e.Search(drawnFrame)-1), min(oldest, len(e.Samples)-maxSamples/2), 0)

	if size := len(e.Samples); oldest <= size/4 {
		grown := max(2*size, 2)
		e.rows = slices.Grow(e.rows, (grown-size)*e.Type.width)[:grown*e.Type.width]
		e.Samples = append(make([]Sample, 0, grown), e.Samples...)
		return
	}
	copy(e.rows, e.rows[oldest*e.Type.width:])
	e.Samples = slices.Delete(e.Samples, 0, oldest)
	e.renumber(0)
}
