package world

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/quantize"
	"github.com/afterimage/afterimage/internal/server/history"
)

// The public history lacks hidden fields, spawn fields and references. Lag compensation needs those too, so they have a
// track of their own, from which no packet is built. After the layout's row come parentLanes, and after its blobs one
// that holds all references, if there are any but the parent.

const parentLanes = 2

type withheldLayout struct {
	*bind.Projection
	binding  *bind.Binding
	pool     *history.Pool
	zero     []int32
	refsBlob bool
}

// newWithheldLayout returns nil for a type that withholds nothing.
func newWithheldLayout(b *bind.Binding, frames int) *withheldLayout {
	l := &withheldLayout{Projection: b.Withheld(), binding: b}
	blobs, attachable := len(l.Layout.Blobs), b.For(schema.Stranger).Layout.Attachable
	if len(l.Layout.Lanes)+blobs+b.MaxRefs() == 0 {
		return nil
	}
	if l.refsBlob = b.MaxRefs() > 1 || b.MaxRefs() == 1 && !attachable; l.refsBlob {
		blobs++
	}
	l.zero = append(l.ZeroRow(), make([]int32, 1+parentLanes)...)
	l.pool = history.NewPool(len(l.zero), blobs, frames)
	return l
}

func (c *Capturer) captureWithheld(e *Entity, frame int64) {
	l := e.Kind.withheld
	if e.withheld == nil {
		e.withheld = new(history.Track)
	}
	track, last := e.withheld, l.zero
	if track.IsOpen() {
		last = track.Row(track.Newest())
	}
	c.row, c.changed = append(c.row[:0], last...), c.changed[:0]
	l.Quantize(e.Value, c.row, nil)
	l.Layout.SetStatus(c.row, schema.NewStatus(e.teleports, true))
	c.row[l.Layout.Width()], c.row[l.Layout.Width()+1] = quantize.Split(int64(idOf(e.Parent())))
	blobsChanged := c.captureBlobs(e, track, l.Projection, nil)
	if l.refsBlob {
		blobsChanged = c.captureAllRefs(e) || blobsChanged
	}
	if !track.IsOpen() {
		track.Open(l.pool, frame, c.row, c.changed)
	} else if blobsChanged || !slices.Equal(c.row, last) {
		track.Push(frame, c.row, c.changed)
	}
}

func (c *Capturer) captureAllRefs(e *Entity) (changed bool) {
	c.refs, c.packedRefs = e.Kind.withheld.binding.AppendRefs(c.refs[:0], e.Value), append(c.packedRefs[:0], 0)
	for _, id := range c.refs {
		c.packedRefs = binary.LittleEndian.AppendUint64(c.packedRefs, id)
	}
	if e.withheld.IsOpen() && bytes.Equal(c.packedRefs, e.withheld.Blobs()[len(c.changed)]) {
		c.changed = append(c.changed, nil)
		return false
	}
	c.changed = append(c.changed, c.packedRefs)
	return true
}

// Withheld returns the history of the entity's withheld fields, or nil if its type has none.
func (e *Entity) Withheld() (*history.Track, *bind.Projection) {
	if e.withheld == nil {
		return nil, nil
	}
	return e.withheld, e.Kind.withheld.Projection
}

// LastCaptured returns a new value with the fields of every audience as they were captured, but for references.
func (e *Entity) LastCaptured() unsafe.Pointer {
	value := e.Kind.Binding.New(1)
	write := func(track *history.Track, p *bind.Projection) {
		p.SetRow(value, track.Row(track.Newest()))
		for i := range p.Layout.Blobs {
			_ = p.SetBlob(value, i, track.Blobs()[i]) // the capture packed it
		}
	}
	if e.Public.IsOpen() {
		write(&e.Public.Track, e.Kind.Public().Projection)
	}
	if e.withheld != nil {
		write(e.Withheld())
	}
	return value
}

// ParentIn returns the ID of the parent in a row of that history.
func (e *Entity) ParentIn(row []int32) uint64 {
	return uint64(quantize.Join(row[len(row)-2], row[len(row)-1]))
}

// RestoreRefs sets a value's references from a parent and the blobs of that history. Its containers must be set already.
func (e *Entity) RestoreRefs(value unsafe.Pointer, parent uint64, blobs [][]byte) {
	l := e.Kind.withheld
	if l.refsBlob {
		var refs []uint64
		for packed := range slices.Chunk(blobs[len(blobs)-1][1:], 8) {
			refs = append(refs, binary.LittleEndian.Uint64(packed))
		}
		l.binding.SetRefs(value, refs)
	}
	if public := e.Kind.Public(); public.Attachable {
		*public.Projection.Parent(value) = parent
	}
}
